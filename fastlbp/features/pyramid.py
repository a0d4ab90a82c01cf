"""The texture pyramid."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import descriptor
from fastlbp.features.inputs import ImageLike, as_image, as_mask, mask_rows, require_finite

_STEPS = (0, 0.03, -0.03)
_RING = (1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2)
_CODES = np.arange(256, dtype=np.uint8)
_TURNS = np.unpackbits((_CODES ^ (_CODES << 1 | _CODES >> 7))[:, None], axis=1).sum(axis=1)
_RIU2 = np.where(_TURNS > 2, 9, np.unpackbits(_CODES[:, None], axis=1).sum(axis=1)).astype(int)


def _columns(_shape: tuple[int, ...]) -> list[str]:
    return [f"pyramid_{number}" for number in range(360)]


@descriptor(transformer="TexturePyramid", columns=_columns)
def texture_pyramid(image: ImageLike, *, mask: ImageLike | None = None) -> Array:
    """Count local ternary patterns of log colour at several scales."""
    pixels = as_image(image, 3, "texture_pyramid")
    inside = np.ones(pixels.shape[:2], bool)
    if mask is not None:
        inside = mask_rows(as_mask(mask, pixels)) != 0
    planes = np.where(inside, np.atleast_3d(pixels).transpose(2, 0, 1), 0).astype(np.float32)
    require_finite(planes)
    planes = np.log1p(np.abs(np.broadcast_to(planes, (3, *inside.shape))))
    out = np.zeros((4, 3, len(_STEPS), 10))
    for level in out:
        rows, cols = np.subtract(inside.shape, 2)
        if min(rows, cols) < 1:
            break
        windows = [np.s_[..., r : r + rows, c : c + cols] for r, c in _RING]
        valid = np.all([inside[at] for at in windows], axis=0) & inside[1:-1, 1:-1]
        for number, step in enumerate(_STEPS):
            limit = planes[:, 1:-1, 1:-1] + np.float32(step)
            codes = sum((planes[at] >= limit).view(np.uint8) << b for b, at in enumerate(windows))
            for channel, each in enumerate(codes):
                counts = np.bincount(_RIU2, np.bincount(each[valid], minlength=256))
                level[channel, number] = counts / max(counts.sum(), 1)
        quarters = [
            np.s_[..., r : rows + 1 + r : 2, c : cols + 1 + c : 2] for r, c in np.ndindex(2, 2)
        ]
        planes = sum(planes[at] for at in quarters) / 4
        inside = np.all([inside[at] for at in quarters], axis=0)
    return out.ravel()
