from .disc import OpticDisc, find_optic_disc
from .exudates import segment_exudates
from .field import field_of_view, standardize

__all__ = ["OpticDisc", "field_of_view", "find_optic_disc", "segment_exudates", "standardize"]
