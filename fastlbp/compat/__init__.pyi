from . import mahotas, skfuzzy, skimage
from .patching import patch, unpatch

__all__ = ["mahotas", "patch", "skfuzzy", "skimage", "unpatch"]
