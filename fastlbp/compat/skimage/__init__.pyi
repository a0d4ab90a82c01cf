from ._hog import hog
from ._lbp import local_binary_pattern

__all__ = ["hog", "local_binary_pattern"]
