"""K-means, fuzzy c-means, the PNN and bags of words."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import skimage.data

import fastlbp
from benchmarks.data import data_path, photograph
from benchmarks.table import Comparison, Contest
from fastlbp._kernels.clustering.tiles import tile_lanes, tile_row
from fastlbp._runtime.jit import kernel
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.simd.operations import multiply_add, total

STEPS = 10
_PICTURES = "retina", "brick", "grass", "gravel", "camera", "astronaut", "coffee", "chelsea"


@functools.lru_cache(1)
def _photographs():
    return [fastlbp.read_image(path) for path in sorted(data_path("odir/normal").iterdir())[:200]]


@functools.lru_cache(1)
def _samples(kind, n, features, dtype):
    """LBP cells of photographs, on 16 shifted grids; pixels; or overlapping blobs of any width."""
    rng = np.random.default_rng(0)
    if kind == "LBP cells":
        pictures = [fastlbp.to_gray(getattr(skimage.data, name)()) for name in _PICTURES]
        cells = [
            fastlbp.lbp_histogram(picture[top:, left:], mapping="u2", cell=16).ravel()
            for top, left in itertools.product(range(0, 16, 4), repeat=2)
            for picture in pictures
        ]
        return np.concatenate(cells, dtype=dtype).reshape(-1, features)[:n]
    if kind == "pixels":
        return photograph("1411x1411", dtype, color=True).reshape(-1, 3)[::3][:n].copy()
    means = rng.standard_normal((32, features), dtype)
    return means[rng.integers(0, 32, n)] + rng.standard_normal((n, features), dtype)


def _with_start(k, *data):
    """The start has no two rows alike, since libraries fill an empty cluster each their own way."""
    samples, rng = _samples(*data), np.random.default_rng(1)
    some = np.unique(samples[rng.choice(len(samples), min(8 * k, len(samples)), False)], axis=0)
    return samples, rng.permutation(some)[:k]


def _same_inertia(samples, tolerance):
    def check(ours, theirs):
        from sklearn.metrics import pairwise_distances_argmin_min

        some = samples[:: len(samples) // 20_000 + 1].astype(float)
        gaps = [pairwise_distances_argmin_min(some, each)[1] for each in (ours, theirs)]
        np.testing.assert_allclose(*np.square(gaps).sum(axis=1), rtol=tolerance, atol=1e-6)

    return check


def _fit(peer, k, *data):
    import faiss
    from sklearn.cluster import KMeans

    samples, start = _with_start(k, *data)
    options = {"init": start, "n_init": 1, "max_iter": STEPS, "tol": 0}

    def theirs():
        if peer != "faiss":
            return KMeans(k, algorithm=peer.split()[1].lower(), **options).fit(samples)
        model = faiss.Kmeans(samples.shape[1], k, niter=STEPS, max_points_per_centroid=len(samples))
        model.train(samples, init_centroids=start)
        model.assign(samples)
        return model

    same = _same_inertia(samples, 0.01)
    return Contest(
        lambda: fastlbp.KMeans(k, **options).fit(samples).cluster_centers_,
        theirs,
        lambda ours, model: same(
            ours, model.centroids if peer == "faiss" else model.cluster_centers_
        ),
    )


def _predict(peer, k, *data):
    import faiss
    from sklearn.cluster import KMeans

    samples, start = _with_start(k, *data)
    ours, theirs = (each(k, init=start, max_iter=1).fit(start) for each in (fastlbp.KMeans, KMeans))

    def check(ours, theirs):
        assert np.mean(ours == theirs) > 0.99

    return Contest(
        lambda: ours.predict(samples),
        (lambda: faiss.knn(samples, start, 1)[1][:, 0])
        if peer == "faiss"
        else (lambda: theirs.predict(samples)),
        check,
    )


def _transform(_peer, k, *data):
    from sklearn.cluster import KMeans

    samples, start = _with_start(k, *data)
    ours, theirs = (each(k, init=start, max_iter=1).fit(start) for each in (fastlbp.KMeans, KMeans))
    return Contest(
        lambda: ours.transform(samples),
        lambda: theirs.transform(samples),
        functools.partial(np.testing.assert_allclose, atol=1e-3),
    )


def _default_fit(_peer, k, *data):
    """Seeds and steps to convergence. The two stop together unless rounding parts their ways."""
    from sklearn.cluster import KMeans

    samples = _samples(*data)

    def fit(model):
        return model(k, random_state=0).fit(samples).cluster_centers_

    return Contest(lambda: fit(fastlbp.KMeans), lambda: fit(KMeans), _same_inertia(samples, 0.05))


@kernel
def _multiply_adds(values, steps):
    """Keep the multipliers busy, and never touch memory."""
    a, b, c = tile_row(values, 0), tile_row(values, 1), tile_row(values, 2)
    d, e, f = tile_row(values, 3), tile_row(values, 4), tile_row(values, 5)
    half = values[0, 0]
    for _ in range(steps // (6 * tile_lanes(values))):
        a, b, c = multiply_add(a, half, 1), multiply_add(b, half, 1), multiply_add(c, half, 1)
        d, e, f = multiply_add(d, half, 1), multiply_add(e, half, 1), multiply_add(f, half, 1)
    return total(a + b + c + d + e + f) / (6 * tile_lanes(values))


def _at_peak(contest, _peer, k, *data):
    """One multiply-add for each sample, centre and feature, at the cores' peak rate."""
    _, n, features, dtype = data
    ours, values = contest("scikit-learn", k, *data).ours, np.full(384, 0.5, dtype).reshape(6, -1)

    def peak():
        threads = fastlbp.get_num_threads()
        steps = [n * k * features // threads] * threads
        return run_each(functools.partial(_multiply_adds, values), steps)

    return Contest(ours, peak, lambda _, results: np.testing.assert_allclose(results, 2, 1e-6))


def _seed(_peer, k, *data):
    from sklearn.cluster import kmeans_plusplus

    from fastlbp.clustering.seeding import kmeans_plus_plus

    samples = _samples(*data)
    return Contest(
        lambda: kmeans_plus_plus(samples, k, np.random.RandomState(0)),
        lambda: kmeans_plusplus(samples, k, random_state=0)[0],
        _same_inertia(samples, 0.2),  # Rounding can change one draw, and so all that follow.
    )


def _fuzzy(interface, m, _peer, k, *data):
    import skfuzzy

    from fastlbp.clustering.fuzzy import memberships

    samples, start = _with_start(k, *data)
    model = fastlbp.FuzzyCMeans(k, m=m, init=start, max_iter=STEPS, tol=0)
    shares = np.ascontiguousarray(memberships(samples.astype(float), start, m).T)

    def run(cmeans):
        return cmeans(samples.T, k, m, 0, STEPS, init=shares)[0]

    return Contest(
        (lambda: model.fit(samples).cluster_centers_)
        if interface == "estimator"
        else (lambda: run(fastlbp.compat.skfuzzy.cmeans)),
        lambda: run(skfuzzy.cmeans),
        functools.partial(
            np.testing.assert_allclose, atol=1e-4 if interface == "estimator" else 1e-8
        ),
    )


def _pnn(_peer, n_examples, kind, n, features, dtype):
    import threadpoolctl

    samples = _samples(kind, n + n_examples, features, dtype)
    queries, examples = samples[:n], samples[n:]
    labels, sigma = np.arange(n_examples) % 2, features**0.5 / 2
    model = fastlbp.PNNClassifier(sigma).fit(examples, labels)
    # One product gives the exponents, but for a constant in each row.
    columns = np.vstack([examples.T, -np.square(examples).sum(axis=1) / 2]) / sigma**2
    shares = (np.eye(2)[labels] / np.bincount(labels)).astype(dtype)
    blas, step = threadpoolctl.ThreadpoolController(), max(16, 2**18 // n_examples)
    pool = ThreadPoolExecutor(fastlbp.get_num_threads())

    def chunk(rows):
        exponents = rows @ columns
        exponents -= exponents.max(axis=1, keepdims=True)
        scores = np.exp(exponents, out=exponents) @ shares
        return scores / scores.sum(axis=1, keepdims=True)

    def theirs():
        rows = np.hstack([queries, np.ones((n, 1), dtype)])
        with blas.limit(limits=1):
            return np.vstack(list(pool.map(chunk, np.split(rows, range(step, n, step)))))

    return Contest(
        lambda: model.predict_proba(queries),
        theirs,
        functools.partial(np.testing.assert_allclose, atol=1e-4),
    )


def _skimage_cells(descriptor, image):
    from skimage.feature import hog, local_binary_pattern

    if descriptor == "hog":
        return hog(image, cells_per_block=(2, 2), channel_axis=-1).reshape(-1, 36).astype("f4")
    codes = local_binary_pattern(fastlbp.to_gray(image), 8, 1, "nri_uniform").astype(int)
    rows, cols = (side // 16 for side in codes.shape)
    bins = codes.reshape(rows, 16, cols, 16) + 59 * np.arange(rows * cols).reshape(rows, 1, cols, 1)
    return (
        (np.bincount(bins.ravel(), minlength=rows * cols * 59) / 256).reshape(-1, 59).astype("f4")
    )


def _bag(descriptor, n):
    from sklearn.cluster import KMeans

    images = _photographs()[:n]

    def theirs():
        with ThreadPoolExecutor(fastlbp.get_num_threads()) as pool:
            cells = np.array(list(pool.map(functools.partial(_skimage_cells, descriptor), images)))
        rows = cells.reshape(-1, cells.shape[2])
        sample = np.random.default_rng(0).choice(rows, 128 * 256, replace=False)
        words = KMeans(128, max_iter=25, random_state=0).fit(sample).predict(rows).reshape(n, -1)
        return np.array([np.bincount(each, minlength=128) / each.size for each in words])

    def check(ours, theirs):
        """The words differ, but the same pairs of images must come out alike."""
        from scipy.spatial.distance import pdist

        assert ours.shape == theirs.shape
        assert np.corrcoef(pdist(ours**0.5), pdist(theirs**0.5))[0, 1] > 0.8

    return Contest(lambda: fastlbp.BagOfWords(descriptor).fit_transform(images), theirs, check)


def _row(operation, contest, peer, k, data, interface="estimator", **marks):
    kind, n, features, dtype = data
    size = f"{n}x{features} {dtype} {kind}, {'examples' if operation == 'PNN' else 'k'}={k}"
    prepare = functools.partial(contest, peer, k, *data)
    return Comparison(operation, interface, size, peer, prepare, **marks)


def _fuzzy_row(interface, m, k, data, **marks):
    contest = functools.partial(_fuzzy, interface, m)
    return _row(f"fuzzy c-means m={m}", contest, "scikit-fuzzy", k, data, interface, **marks)


_CELLS = "LBP cells", 200_000, 59, "float32"
_PIXELS = [("pixels", 500_000, 3, dtype) for dtype in ("float32", "float64")]
_LLOYD, _ELKAN = "scikit-learn Lloyd", "scikit-learn Elkan"


def _blobs(n, features, bits):
    return "blobs", n, features, f"float{bits}"


def _limit_row(operation, contest, k, data):
    at_peak = functools.partial(_at_peak, contest)
    return _row(
        operation,
        at_peak,
        "limit: peak arithmetic",
        k,
        data,
        differs="the peer only multiplies and adds",
    )


def _grid(operation, contest, peer, *cases, interface="estimator"):
    return [_row(operation, contest, peer, k, data, interface) for k, data in cases]


def _bag_row(descriptor, n):
    peer, prepare = "scikit-image + scikit-learn", functools.partial(_bag, descriptor, n)
    operation, differs = f"BagOfWords {descriptor}", "each side draws its own cells and words"
    return Comparison(operation, "estimator", f"{n} of 512x512", peer, prepare, differs=differs)


COMPARISONS = [
    *(_row("k-means fit", _fit, p, 128, _CELLS) for p in (_LLOYD, _ELKAN, "faiss")),
    *(_row("k-means predict", _predict, p, 128, _CELLS) for p in ("scikit-learn", "faiss")),
    _limit_row("k-means predict", _predict, 128, _CELLS),
    *(_row("k-means fit", _fit, _LLOYD, 4, data) for data in _PIXELS),
    *(_fuzzy_row("estimator", 2, 4, data) for data in _PIXELS),
    _fuzzy_row("drop-in", 2, 4, _PIXELS[1]),
    *(_row("PNN", _pnn, "NumPy", 5000, _blobs(5000, 30, bits)) for bits in (32, 64)),
    _bag_row("lbp", 200),
    _bag_row("hog", 200),
    *_grid(
        "k-means fit",
        _fit,
        _LLOYD,
        (16, _blobs(1000, 32, 32)),
        (64, _blobs(1000, 512, 64)),
        (2, _blobs(20_000, 512, 32)),
        (256, _blobs(20_000, 128, 32)),
        (1024, _blobs(8000, 512, 32)),
        (32, _blobs(100_000, 32, 64)),
        (8, _blobs(2_000_000, 16, 32)),
    ),
    *_grid(
        "k-means default fit",
        _default_fit,
        "scikit-learn",
        (8, _blobs(1000, 8, 64)),
        (64, ("LBP cells", 20_000, 59, "float64")),
        (1024, _blobs(10_000, 3, 32)),
        (2, _blobs(2_000_000, 1, 32)),
    ),
    *_grid(
        "k-means predict",
        _predict,
        "scikit-learn",
        (16, _blobs(1000, 32, 32)),
        (2, _blobs(20_000, 512, 32)),
        (1024, _blobs(50_000, 3, 64)),
        (8, _blobs(2_000_000, 16, 32)),
        (1024, _blobs(8000, 512, 32)),
    ),
    _limit_row("k-means predict", _predict, 1024, _blobs(8000, 512, 32)),
    *_grid(
        "k-means transform",
        _transform,
        "scikit-learn",
        (4, _PIXELS[1]),
        (128, _blobs(20_000, 64, 32)),
        (256, _blobs(5000, 128, 64)),
    ),
    *_grid(
        "k-means++",
        _seed,
        "scikit-learn",
        (64, _blobs(1000, 512, 64)),
        (32, _blobs(100_000, 32, 64)),
        interface="function",
    ),
    _fuzzy_row("estimator", 1.5, 3, _blobs(1000, 2, 64)),
    _fuzzy_row("estimator", 1.5, 32, _blobs(5000, 64, 64)),
    _fuzzy_row("drop-in", 1.5, 16, _blobs(2000, 512, 64)),
    *_grid(
        "PNN",
        _pnn,
        "NumPy",
        (500, _blobs(100, 30, 64)),
        (200, _blobs(100_000, 3, 32)),
        (2000, _blobs(1000, 512, 64)),
    ),
    _limit_row("PNN", _pnn, 2000, _blobs(1000, 512, 64)),
]
