"""A band of 3x3 codes, with any border."""

from fastlbp._kernels.square import LANES, square_codes_run
from fastlbp._kernels.strips import drain_strip, fill_strip
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel


@kernel
def square_band(
    gray: Array,
    first: int,
    rows: int,
    margin: int,
    border: int,
    strip: Array,
    codes: Array,
    out: Array,
) -> None:
    """Write ``rows`` rows of codes to flat ``out``; the first square's top is row ``first``.

    ``strip`` and ``codes`` are scratch of one size, in the image's dtype and in bytes.
    """
    pitch = gray.shape[1] + 2 * margin
    cols = pitch - 2
    step = (strip.size - LANES) // pitch - 2
    for top in range(0, rows, step):
        tall = min(step, rows - top)
        fill_strip(gray, first + top, tall + 2, margin, border, strip)
        square_codes_run(strip, 0, pitch, codes, 0, max(tall * pitch - 2, LANES))
        drain_strip(codes, 0, pitch, tall, cols, out, top * cols)
