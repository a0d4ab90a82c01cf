"""Arrays that are not in memory give the values of those that are, a block at a time."""

import threading
import tracemalloc

import dask.array
import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from tests.parts.chunked import Chunked
from tests.strategies import noise

IMAGE = noise((150, 201, 3), shades=7)
MASK = np.hypot(*np.indices((150, 201))) < 170
LABELS = np.arange(1, 13).reshape(3, 4).repeat(50, 0).repeat(51, 1)[:, :201] * 3
LABELS[::70, ::90] = 2  # It is scattered, and too large to read as one.
LABELS[:20, :20], LABELS[-30:, -30:] = 2, 2
DESCRIPTORS = {
    "lbp_histogram": {"radius": (1, 2), "mapping": "riu2"},
    "clbp_histogram": {},
    "hlbp": {"pool": 2},
    "color_moments": {},
    "wavelet_energies": {"wavelets": ("haar", "db2")},
    "gabor_energies": {"frequencies": 0.4, "orientations": 2},
    "glcm_features": {"value_range": "own", "bins": 5},
    "intensity_statistics": {},
}
WHERE = [
    {},
    {"mask": MASK, "channel": "each"},
    {"cell": 20},
    {"grid": (1, 2), "channel": [2, 1], "mask": MASK},
    {"window": 11, "step": 16, "mask": MASK},
    {"regions": LABELS},
    {"regions": LABELS, "mask": MASK, "channel": 1},
]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize("where", WHERE, ids="-".join)
def test_blocks_change_no_value(name, where):
    function, image, options = getattr(fastlbp, name), Chunked(IMAGE, (9, 13, 3)), DESCRIPTORS[name]
    unread = {k: Chunked(v, (31, 7)) if np.ndim(v) == 2 else v for k, v in where.items()}
    found, expected = function(image, **unread, **options), function(IMAGE, **where, **options)
    # Gabor's regions add the same responses in another order.
    slack = 1e-12 * (name == "gabor_energies" and "regions" in where)
    assert_allclose(found, expected, slack, strict=True)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", ["lbp_histogram", "hlbp", "glcm_features", "color_moments"])
@pytest.mark.parametrize("where", [{}, {"cell": 16}, {"window": 11, "step": 8}], ids="-".join)
def test_a_pass_decodes_each_chunk_once_whatever_its_shape(name, where):
    for chunks in (8, 8, 3), (150, 201, 3), (100, 120, 3), (1, 201, 3), (150, 2, 3), (40, 40, 1):
        image, mask = Chunked(IMAGE, chunks), Chunked(MASK, chunks[1::-1])
        getattr(fastlbp, name)(image, mask=mask, channel="each", **where)
        assert image.decodes.max() == mask.decodes.max() == 1, chunks


@pytest.mark.usefixtures("small_blocks")
def test_a_table_reads_its_picture_once_for_all_descriptors_and_bands():
    small = np.arange(1, 151).reshape(10, 15).repeat(15, 0).repeat(14, 1)[:, :201]
    image, labels, mask = (Chunked(each, (16, 16, 3)) for each in (IMAGE, small, MASK))
    wanted = ["lbp_histogram", "glcm_features", "intensity_statistics"]
    found = fastlbp.region_table(image, labels, wanted, mask=mask, channel="each")
    expected = fastlbp.region_table(IMAGE, small, wanted, mask=MASK, channel="each")
    np.testing.assert_equal(found, expected)
    assert (image.decodes.max(), mask.decodes.max()) == (1, 1)
    assert labels.decodes.max() == 2  # Once to find the boxes.
    assert image.largest < IMAGE.size / 10


@pytest.mark.usefixtures("small_blocks")
def test_a_lazy_mask_on_an_array_and_no_read_where_a_mask_is_empty():
    mask = Chunked(MASK, (64, 64))
    assert_array_equal(fastlbp.hlbp(IMAGE, mask=mask), fastlbp.hlbp(IMAGE, mask=MASK))
    assert mask.decodes.max() == 1
    image, corner = Chunked(IMAGE, (16, 16, 3)), np.pad(np.ones((9, 9)), ((0, 141), (0, 192)))
    fastlbp.lbp_histogram(image, mask=corner, window=3, mapping="riu2")
    assert not image.decodes[4:].any()


@pytest.mark.usefixtures("small_blocks")
def test_zarr_hdf5_and_dask(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        images = [
            file.create_dataset("chunked", data=IMAGE, chunks=(32, 48, 3)),
            file.create_dataset("plain", data=IMAGE),
            zarr.create_array({}, data=IMAGE, chunks=(64, 64, 3)),
            dask.array.from_array(IMAGE, ((100, 11, 39), (70, 131), 3)),
        ]
        assert_array_equal(fastlbp.extract(images), [fastlbp.hlbp(IMAGE)] * 4)
        for image in images:
            assert_array_equal(fastlbp.to_gray(image), fastlbp.to_gray(IMAGE))
            assert_array_equal(
                fastlbp.lbp_histogram(image, cell=50), fastlbp.lbp_histogram(IMAGE, cell=50)
            )


@pytest.mark.usefixtures("small_blocks")
def test_uneven_dask_chunks_are_computed_once():
    computed = []

    def note(block):
        computed.append(block.shape)
        return block

    uneven = dask.array.from_array(IMAGE, ((7, 60, 60, 23), (90, 21, 90), 3))
    fastlbp.lbp_histogram(uneven.map_blocks(note, meta=IMAGE[:0, :0]), cell=10, channel="each")
    assert len(computed) == 12


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("where", [{}, {"cell": 30}], ids=str)
def test_a_masked_dask_array_keeps_its_mask(where):
    masked = np.ma.MaskedArray(IMAGE[..., 0], ~MASK)
    found = fastlbp.color_moments(dask.array.from_array(masked, 50, asarray=False), **where)
    assert_array_equal(found, fastlbp.color_moments(IMAGE[..., 0], mask=MASK, **where))


@pytest.mark.usefixtures("small_blocks")
def test_no_two_threads_read_at_once_as_netcdf_requires():
    reading = threading.Lock()

    class Fragile(Chunked):
        def __getitem__(self, box):
            assert reading.acquire(blocking=False)
            threading.Event().wait(1e-4)
            reading.release()
            return super().__getitem__(box)

    images, masks = ([Fragile(each) for _ in range(4)] for each in (IMAGE, MASK))
    found = fastlbp.extract(images, masks=masks, n_jobs=4)
    assert_array_equal(found, [fastlbp.hlbp(IMAGE, mask=MASK)] * 4)


@pytest.mark.usefixtures("small_blocks")
def test_alpha_must_be_the_same_in_every_block():
    rgba = np.dstack([IMAGE, np.full(MASK.shape, 255, np.uint8)])
    assert_array_equal(fastlbp.color_moments(Chunked(rgba)), fastlbp.color_moments(IMAGE))
    rgba[96:, :, 3] = 0
    with pytest.raises(ValueError, match="fourth channel"):
        fastlbp.color_moments(Chunked(rgba, (16, 16, 4)), cell=16)


def test_values_that_a_reader_scales_are_refused():
    scaled = Chunked(IMAGE / 7)
    scaled.dtype = np.dtype(np.int16)  # As nibabel's proxy of a file with a slope says.
    with pytest.raises(TypeError, match="holds int16, but gives float64"):
        fastlbp.color_moments(scaled)


def peak_of(function, *arguments, **options):
    tracemalloc.start()
    try:
        return function(*arguments, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "where"), [("hlbp", {}), ("lbp_histogram", {"cell": 256})])
def test_memory_follows_the_block(name, where):
    image = Chunked(np.broadcast_to(np.uint8(7), (12_000, 12_000)), (64, 64))
    getattr(fastlbp, name)(IMAGE, mask=None)
    features, peak = peak_of(getattr(fastlbp, name), image, **where)
    assert (features[..., 255] == 1).all()
    assert peak < 20e6 + 16e6 * min(fastlbp.get_num_threads(), 8)


def test_cells_of_a_memory_map_do_not_copy_it(tmp_path):
    fastlbp.set_num_threads(2)
    image = np.memmap(tmp_path / "image", np.uint8, "w+", shape=(5000, 5001))
    options = {"cell": 64, "features": "contrast"}
    fastlbp.glcm_features(image[:200], **options)
    assert peak_of(fastlbp.glcm_features, image, **options)[1] < image.nbytes / 2
