"""Averages and energies of wavelet detail."""

from collections.abc import Sequence

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import descriptor
from fastlbp.features.gray import gray_rows
from fastlbp.features.inputs import ImageLike, as_image
from fastlbp.reference import wavelets as twin


def _columns(_shape: tuple[int, ...], *, wavelets: Sequence[str]) -> list[str]:
    return [
        f"{name}_{band}_{statistic}"
        for name in wavelets
        for band in ("horizontal", "vertical", "diagonal")
        for statistic in ("average", "energy")
    ]


@descriptor(transformer="WaveletEnergies", columns=_columns)
def wavelet_energies(
    image: ImageLike,
    *,
    wavelets: Sequence[str] = ("db3", "sym3", "bior3.3", "bior3.5", "bior3.7"),
) -> Array:
    """Compute the average and the energy of each wavelet's three detail bands.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    wavelets : sequence of str
        Names of PyWavelets' discrete wavelets.
    """
    return twin.wavelet_energies(gray_rows(as_image(image)), wavelets=wavelets)
