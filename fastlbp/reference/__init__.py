"""Slow, plain NumPy definitions of every kernel. Nothing here imports the code that it checks."""

from .gray import to_gray
from .hlbp import hlbp, hlbp_maps, max_pool, square_codes

__all__ = ["hlbp", "hlbp_maps", "max_pool", "square_codes", "to_gray"]
