"""Measure how often "fundus" and "texture" answer "ungradable", in per cent.

    python -m benchmarks.abstention

First, a model of ODIR's retinopathy meets real photographs. Half of the patients, and of JSIEC's
images, chose its constants and train it; the figures are of the other half.

Then each model learns from images drawn at random from one source, ten times over. It is asked
about the source's other images, those of other sites, spoilt copies of 60 images of the source,
and pictures of other things.
"""

import collections
import io
import zlib
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageFilter
from sklearn.base import clone

import fastlbp
from benchmarks.data import data_path

_DRAWS = 10
_PICTURES = (
    "astronaut camera cat cell checkerboard clock coffee coins colorwheel hubble_deep_field "
    "immunohistochemistry moon page rocket text"
)


def blurred(image, sigma=4):
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(sigma)))


def as_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(file))


SPOILERS = {
    "blurred": blurred,
    "blurred JPEG": lambda image: as_jpeg(blurred(image)),
    "bright": lambda image: np.minimum(image * 4.0, 255).astype(np.uint8),
    "dark": lambda image: image // 12,
}


def other_things():
    """Return pictures that are neither eyes nor materials, by name."""
    pictures = {name: getattr(skimage.data, name)() for name in _PICTURES.split()}
    rows, cols = np.ogrid[:512, :512]
    field = (np.hypot(rows - 255.5, cols - 255.5) < 250)[..., None]
    noise = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    return pictures | {
        "noise": noise,
        "grey noise": noise[..., 0],
        "black": np.zeros_like(noise),
        "white": np.full_like(noise, 255),
        "orange circle": field * np.uint8([220, 110, 40]),
        "round cat": field * np.asarray(Image.fromarray(pictures["cat"]).resize((512, 512))),
    }


def describe(name, dataset, sources):
    """Return the rows of the images, of other things, and of each source's spoilt copies."""
    features = fastlbp.recipe(name)[0]
    rows, spoilt = features.fit_transform(dataset.paths), {}
    for source in np.unique(sources):
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(sources == source))[:60]
        images = [fastlbp.read_image(dataset.paths[at]) for at in chosen]
        spoilt[source] = {
            how: features.transform(map(spoil, images)) for how, spoil in SPOILERS.items()
        }
    return rows, features.transform(list(other_things().values())), spoilt


def report(name, labels, sources, described, counts):
    rows, others, spoilt = described
    for source in spoilt:
        own = np.flatnonzero(sources == source)
        for count in [*counts, len(own) // 2]:
            shares = []
            for seed in range(_DRAWS):
                train, test = np.split(np.random.default_rng(seed).permutation(own), [count])
                step = clone(fastlbp.recipe(name)["familiarity"]).fit(rows[train], labels[train])
                asked = {"unseen": rows[test], "other sites": rows[sources != source]}
                asked |= spoilt[source] | {"other things": others}
                asked = {what: each for what, each in asked.items() if len(each)}
                shares.append([100 * np.mean(step.reasons(each) != "") for each in asked.values()])
            figures = zip(asked, np.mean(shares, axis=0), strict=True)
            print(f"{name}, {count} of {source}:", ", ".join(f"{k} {v:.1f}" for k, v in figures))


def held_out(dataset):
    """Return whether each image is in the half that chose no constant."""
    own = ["/".join(Path(path).parts[-2:]) for path in dataset.paths]
    names = own if dataset.groups is None else dataset.groups
    return np.array([zlib.crc32(name.encode()) % 2 == 1 for name in names])


def real_photographs():
    """Return the model's training images and labels, and the held-out paths of each kind."""
    sites, jsiec = (fastlbp.load_dataset(data_path(name)) for name in ("sites", "jsiec"))
    paths, is_held = np.array(sites.paths), held_out(sites)
    is_odir = (sites.sites == "odir") & (sites.labels != "brvo")
    others, labels = (np.array(each)[held_out(jsiec)] for each in (jsiec.paths, jsiec.labels))
    is_blurred = np.char.startswith(labels, "blur-fundus")
    drive = fastlbp.find_images(data_path("pixels/vessels"))
    kinds = {
        "JSIEC, blurred": others[is_blurred],
        "ODIR, normal": paths[is_held & is_odir & (sites.labels == "normal")],
        "ODIR, retinopathy": paths[is_held & is_odir & (sites.labels == "dr")],
        "JSIEC, myopia": others[labels == "pathological-myopia"],
        "JSIEC, normal": others[labels == "normal"],
        "JSIEC, all but the blurred": others[~is_blurred],
        "IDRiD": paths[is_held & (sites.sites == "idrid")],
        "DRIVE, not held out": [path for path in drive if "labels" not in Path(path).name],
    }
    return (paths[is_odir & ~is_held], sites.labels[is_odir & ~is_held]), kinds


if __name__ == "__main__":
    training, kinds = real_photographs()
    model = fastlbp.recipe("fundus").fit(*training)
    for kind, files in kinds.items():
        counts = collections.Counter(filter(None, model.reasons(files).tolist()))
        share = 100 * counts.total() / len(files)
        print(f"{kind}: {counts.total()} of {len(files)}, {share:.1f}", dict(counts))
    for recipe, folder in ("fundus", "sites"), ("texture", "kth-tips"):
        data = fastlbp.load_dataset(data_path(folder))
        sites = np.full(len(data.paths), folder) if data.sites is None else data.sites
        report(recipe, data.labels, sites, describe(recipe, data, sites), (20, 60))
