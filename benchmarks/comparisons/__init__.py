"""Each module lists its rows in ``COMPARISONS``."""
