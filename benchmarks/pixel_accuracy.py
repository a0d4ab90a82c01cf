"""The pixel classifier's mean Dice, and its peer's: ``python -m benchmarks.pixel_accuracy``."""

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import f1_score

import fastlbp
from benchmarks.comparisons.pixels import Peer
from benchmarks.data import data_path, pixel_task


def mean_dice(model, train, test):
    model.fit(*train)
    truth = np.hstack([labels[labels > 0] for labels in test[1]])
    found = [model.predict(image)[labels > 0] for image, labels in zip(*test, strict=True)]
    return f1_score(truth, np.hstack(found), average="macro")


def new_mosaics(seed):
    """Return two mosaics of five random materials, from separate photographs of one brightness."""
    random, pair = np.random.default_rng(seed), []
    folders = random.choice(sorted(data_path("kth-tips").iterdir()), 5, replace=False)
    for half in 0, 1:
        sheets = []
        for folder in folders:
            tiles = (np.array(Image.open(p), float) for p in sorted(folder.glob("*scale_[3-7]_*")))
            tiles = [each * 120 / each.mean() for each in tiles if each.shape == (200, 200)]
            sheets.append(np.block(list(map(list, random.choice(tiles[half::2], (5, 5))))))
        noise = ndimage.gaussian_filter(random.normal(size=(5, 100, 100)), (0, 7, 7))
        truth = ndimage.zoom(noise, (1, 10, 10), order=1).argmax(axis=0)
        labels = (truth + 1) * (np.arange(1000) % 32 == 16)[:, None] if half == 0 else truth + 1
        pair.append(([np.choose(truth, sheets).clip(0, 255).astype(np.uint8)], [labels]))
    return pair


if __name__ == "__main__":
    models = fastlbp.PixelClassifier, Peer
    for task in "materials", "membranes", "vessels":
        splits = pixel_task(task, "train"), pixel_task(task, "test")
        print(task, *(f"{mean_dice(model(), *splits):.3f}" for model in models))
    scores = [[mean_dice(model(), *new_mosaics(n)) for model in models] for n in range(100, 110)]
    for name, summary in ("mean", np.mean), ("least", np.min), ("greatest", np.max):
        print(f"ten new mosaics, {name}", *(f"{each:.3f}" for each in summary(scores, axis=0)))
