from .disc import OpticDisc, find_optic_disc
from .examination import Examination, examine
from .exudates import segment_exudates
from .field import field_of_view, standardize

__all__ = [
    "Examination",
    "OpticDisc",
    "examine",
    "field_of_view",
    "find_optic_disc",
    "segment_exudates",
    "standardize",
]
