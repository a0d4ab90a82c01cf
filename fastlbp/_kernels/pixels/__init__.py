"""Kernels of the pixel classifier."""
