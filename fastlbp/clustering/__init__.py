"""The k-means and fuzzy c-means loops, on plain arrays."""
