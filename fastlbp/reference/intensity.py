"""IBSI's statistics of intensities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gray import to_gray


def intensity_statistics(
    image: NDArray[Any],
    *,
    features: Sequence[str] | None = None,
    volume: bool = False,
    mask: NDArray[Any] | None = None,
) -> NDArray[np.float64]:
    """Return the 18 features, or some by name. A ratio to 0 is NaN or infinite."""
    gray = image if volume else to_gray(image)
    x = (gray.ravel() if mask is None else gray[mask != 0]).astype(np.float64)
    mean, variance, is_flat = x.mean(), x.var(), x.min() == x.max()
    p10, p25, median, p75, p90 = np.percentile(x, [10, 25, 50, 75, 90])
    inner = x[(p10 <= x) & (x <= p90)]
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "mean": mean,
            "variance": variance,
            "skewness": 0 if is_flat else np.mean((x - mean) ** 3) / variance**1.5,
            "kurtosis": 0 if is_flat else np.mean((x - mean) ** 4) / variance**2 - 3,
            "median": median,
            "minimum": x.min(),
            "percentile_10": p10,
            "percentile_90": p90,
            "maximum": x.max(),
            "interquartile_range": p75 - p25,
            "range": x.max() - x.min(),
            "mean_absolute_deviation": np.mean(abs(x - mean)),
            "robust_mean_absolute_deviation": (
                np.mean(abs(inner - inner.mean())) if inner.size else np.nan
            ),
            "median_absolute_deviation": np.mean(abs(x - median)),
            "coefficient_of_variation": np.sqrt(variance) / mean,
            "quartile_coefficient_of_dispersion": (p75 - p25) / (p75 + p25),
            "energy": np.sum(x**2),
            "root_mean_square": np.sqrt(np.mean(x**2)),
        }
    return np.array([found[name] for name in features or found], np.float64)
