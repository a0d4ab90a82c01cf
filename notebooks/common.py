"""What the three notebooks share: the dataset, and a way to show images."""

import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import fastlbp

_scratch = tempfile.TemporaryDirectory()


def open_dataset(source, classes, **lesions):
    """Load the user's dataset or, without one, 24 drawn eyes of which half have the lesions."""
    if source:
        return fastlbp.load_dataset(source, classes=classes)
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.synthetic_fundus import synthetic_eye

    for seed in range(24):
        path = Path(_scratch.name, "disease" if seed % 2 else "normal", f"{seed:02}.jpg")
        path.parent.mkdir(exist_ok=True)
        eye = synthetic_eye(seed=seed, **lesions if seed % 2 else {})
        Image.fromarray(eye.image).save(path, quality=95)
    return fastlbp.load_dataset(_scratch.name)


def show(images, titles, outlines=None):
    """Draw images in rows of four, each with the outline of a mask if given."""
    if not images:
        return
    rows = -(-len(images) // 4)
    _, grid = plt.subplots(rows, 4, figsize=(12, 3.3 * rows), squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for at, (axes, image, title) in enumerate(zip(grid.flat, images, titles, strict=False)):
        axes.imshow(image, cmap="gray")
        axes.set_title(title, fontsize=10, parse_math=False)
        if outlines and outlines[at].any():
            axes.contour(outlines[at], [0.5], colors="cyan", linewidths=0.8)
    plt.show()


def show_mistakes(result, most=12):
    """Draw the surest mistakes of an evaluation."""
    wrong = result.mistakes()
    print(f"{len(wrong)} of {len(result.predictions)} images are misclassified")
    show(
        [fastlbp.read_image(each.path) for each in wrong[:most]],
        [f"{each.label} taken for {each.predicted}" for each in wrong[:most]],
    )
