"""What the kernels of the SVM and of ridge regression need of each pair of rows."""

import numpy as np

from fastlbp._runtime.arrays import Array


def pairs_of(kernel: str, rows: Array, others: Array) -> Array:
    """Return each pair's dot product for the kernel "linear", or else its squared distance."""
    products = rows @ others.T
    if kernel == "linear":
        return products
    return np.vecdot(rows, rows)[:, None] + np.vecdot(others, others) - 2 * products
