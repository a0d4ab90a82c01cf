"""What a new process pays before its first result: ``python -m benchmarks.first_call``."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_IMAGE = "numpy.random.default_rng(0).integers(0, 256, (256, 256, 3), 'uint8')"
CALLS = (
    "hlbp(gray)",
    "lbp_histogram(gray, radius=1, mapping='u2')",
    "ltp_histogram(gray)",
    "clbp_histogram(gray)",
    "lpq_histogram(gray)",
    "lbp_top(rgb)",
    "glcm_features(gray)",
    "glcm_features(gray, window=7)",
    "radiomic_textures(gray)",
    "gabor_energies(gray)",
    "histogram_distances(gray / 255)",
    "hog(gray)",
    "wavelet_energies(gray)",
    "texture_pyramid(rgb)",
    "intensity_statistics(gray)",
    "filter_maps(gray)",
    "PixelClassifier().fit(gray, gray // 100).predict(gray)",
    "KMeans(4).fit(rgb[0] / 255)",
)


def _seconds(script, cache):
    start = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    return time.perf_counter() - start


def _row(label, script):
    with tempfile.TemporaryDirectory() as cache:
        cold = _seconds(script, cache)
        warm = min(_seconds(script, cache) for _ in range(2))
        kernels = len(list(Path(cache).rglob("*.nbc")))
    return f"| `{label}` | {warm:.2f} | {cold:.2f} | {kernels} |"


def table():
    """Return a Markdown table of whole processes' times, the interpreter's start included."""
    setup = f"import fastlbp, numpy; rgb = {_IMAGE}; gray = rgb[..., 0]; "
    lines = [
        "| call | compiled before, s | nothing compiled, s | signatures |",
        "|---|--:|--:|--:|",
    ]
    lines.append(_row("import fastlbp", "import fastlbp"))
    lines += [_row(call, f"{setup}fastlbp.{call}") for call in CALLS]
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
