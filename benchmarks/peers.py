"""Ways to run either side, and HLBP written as well as other libraries allow."""

import contextlib
import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

import fastlbp
from fastlbp.cli.main import main
from fastlbp.reference.hlbp import SQUARE


def on_all_cores(function, items):
    """Give each thread one share, so that the peer pays for no hand-overs."""
    threads = fastlbp.get_num_threads()
    step = -(-len(items) // threads)
    shares = [items[start : start + step] for start in range(0, len(items), step)]
    with ThreadPoolExecutor(threads) as pool:
        done = pool.map(lambda share: [function(item) for item in share], shares)
        return [result for share in done for result in share]


def run_command(*words):
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(list(map(str, words))) == 0


def best_layout(image):
    """Return a plain copy for a peer, made before the timing. Our side keeps the awkward view."""
    return np.ascontiguousarray(image)


def max_pool_opencv(image, size):
    dilated = cv2.dilate(image, np.ones((size, size), np.uint8), anchor=(0, 0))
    return dilated[: image.shape[0] - size + 1, : image.shape[1] - size + 1]


def square_codes_opencv(image):
    rows, cols = image.shape
    codes, bits = np.zeros((2, rows - 2, cols - 2), np.uint8)
    for bit, (down, right) in enumerate(SQUARE):
        neighbour = image[1 + down : rows - 1 + down, 1 + right : cols - 1 + right]
        cv2.compare(neighbour, image[1:-1, 1:-1], cv2.CMP_GE, dst=bits)
        bits &= 1 << bit
        codes |= bits
    return codes


def hlbp_opencv(image, pool=4, levels=2, mask=None):
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    histograms = []
    for _ in range(levels):
        image = square_codes_opencv(max_pool_opencv(image, pool))
        if mask is not None:
            square = np.ones((pool + 2, pool + 2), np.uint8)
            mask = cv2.erode(mask, square, anchor=(0, 0))[: image.shape[0], : image.shape[1]]
        counts = cv2.calcHist([image], [0], mask, [256], [0, 256]).ravel().astype(np.float64)
        histograms.append(counts / counts.sum())
    return np.concatenate(histograms)


def assert_same_axial_bits(ours, theirs):
    """scikit-image interpolates diagonal neighbours, so only level 1's other bits can be equal."""
    axial = np.arange(256) & 0b0101_0101
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(np.bincount(axial, ours[:256]), np.bincount(axial, theirs[:256]))
