"""K-means, fuzzy c-means, the PNN and bags of words."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastlbp
from benchmarks.data import data_path, photograph
from benchmarks.table import Comparison, Contest

STEPS = 10


@functools.lru_cache(1)
def _photographs():
    return [fastlbp.read_image(path) for path in sorted(data_path("odir/normal").iterdir())[:200]]


@functools.lru_cache(1)
def _samples(kind, n, features, dtype):
    """Real LBP cells or pixels, or overlapping blobs of any width."""
    rng = np.random.default_rng(0)
    if kind == "LBP cells":
        cells = [fastlbp.lbp_histogram(each, mapping="u2", cell=16) for each in _photographs()]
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
    size = f"{n}x{features} {dtype} {kind}, {'examples' if contest is _pnn else 'k'}={k}"
    prepare = functools.partial(contest, peer, k, *data)
    return Comparison(operation, interface, size, peer, prepare, **marks)


def _fuzzy_row(interface, m, k, data, **marks):
    contest = functools.partial(_fuzzy, interface, m)
    return _row(f"fuzzy c-means m={m}", contest, "scikit-fuzzy", k, data, interface, **marks)


_CELLS = "LBP cells", 200_000, 59, "float32"
_PIXELS = [("pixels", 500_000, 3, dtype) for dtype in ("float32", "float64")]
_LLOYD, _ELKAN = "scikit-learn Lloyd", "scikit-learn Elkan"
_GRID = [
    (k, ("blobs", n, features, dtype))
    for n, features, k, dtype in [
        (1000, 1, 2, "float64"),
        (1000, 32, 16, "float32"),
        (1000, 512, 64, "float64"),
        (20_000, 8, 8, "float64"),
        (20_000, 128, 256, "float32"),
        (20_000, 512, 2, "float32"),
        (8000, 512, 1024, "float32"),
        (50_000, 3, 1024, "float32"),
        (100_000, 32, 32, "float64"),
        (2_000_000, 1, 2, "float32"),
        (2_000_000, 16, 8, "float32"),
    ]
]

COMPARISONS = [
    *(
        _row("k-means fit", _fit, p, 128, _CELLS, quick=p == _LLOYD)
        for p in (_LLOYD, _ELKAN, "faiss")
    ),
    *(
        _row("k-means predict", _predict, p, 128, _CELLS, quick=True)
        for p in ("scikit-learn", "faiss")
    ),
    _row("k-means++", _seed, "scikit-learn", 128, ("LBP cells", 50_000, 59, "float32"), "function"),
    *(_row("k-means fit", _fit, _LLOYD, 4, data, target=12, quick=True) for data in _PIXELS),
    *(_fuzzy_row("estimator", 2, 4, data, target=75, quick=data is _PIXELS[0]) for data in _PIXELS),
    _fuzzy_row("drop-in", 2, 4, _PIXELS[1], target=30),
    *(
        _fuzzy_row(interface, 1.5, k, ("blobs", n, features, "float64"))
        for n, features, k in [(1000, 2, 3), (50_000, 3, 8), (5000, 64, 32), (2000, 512, 16)]
        for interface in ("estimator", "drop-in")
    ),
    *(
        _row("PNN", _pnn, "NumPy", examples, ("blobs", n, features, dtype), quick=n == 5000)
        for n, examples, features in [
            (5000, 5000, 30),
            (100, 500, 30),
            (100_000, 200, 3),
            (1000, 2000, 512),
        ]
        for dtype in ("float32", "float64")
    ),
    *(
        Comparison(
            f"BagOfWords {descriptor}",
            "estimator",
            f"{n} of 512x512",
            "scikit-image + scikit-learn",
            functools.partial(_bag, descriptor, n),
            target=20,
        )
        for descriptor, n in [("lbp", 200), ("hog", 200)]
    ),
    *(
        row
        for k, data in _GRID
        for row in (
            _row("k-means fit", _fit, _LLOYD, k, data),
            _row("k-means predict", _predict, "scikit-learn", k, data),
            _row("k-means++", _seed, "scikit-learn", min(k, 128), data, "function"),
        )
    ),
]
