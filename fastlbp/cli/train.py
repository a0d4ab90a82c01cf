"""Train a recipe on labelled images, or a pixel classifier on strokes, and save the model.

The file holds no file name and no patient id. Use `fastlbp evaluate` to learn how good a recipe is.

  fastlbp train photos -o model.npz
  fastlbp train labels.csv --recipe bow-svm --set features=lbp,hog -o model.npz
  fastlbp train one.tif two.tif --strokes strokes -o pixels.npz
"""

import argparse

from fastlbp.cli.image_options import add_channel_axis, found_files
from fastlbp.cli.messages import complain, on_terminal, printable
from fastlbp.cli.recipe_options import add_dataset_and_recipe, make_recipe, read_dataset, use_jobs

_FOR_STROKES = "images", "output", "jobs", "regions", "channel_axis"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="a .npz file")
    add_dataset_and_recipe(parser, dest="images", nargs="+")
    pixels = parser.add_argument_group("a pixel classifier, for `fastlbp map --model`")
    words = "a label image for each image, under its name; DATASET is then images or their folders"
    pixels.add_argument("--strokes", dest="regions", metavar="FOLDER", help=words)
    add_channel_axis(pixels)
    parser.set_defaults(default_of=parser.get_default)


def run(args: argparse.Namespace) -> int:
    from fastlbp.workflow.outputs import check_model_name

    check_model_name(args.output)
    with use_jobs(args.jobs):
        status = _train_recipe(args) if args.regions is None else _train_pixels(args)
    print(f"Wrote the model to {printable(args.output)}")
    return status


def _train_recipe(args: argparse.Namespace) -> int:
    from fastlbp.io.atomic import check_output
    from fastlbp.workflow.model_files import save_model
    from fastlbp.workflow.models import train

    if len(args.images) > 1 or args.channel_axis is not None:
        raise ValueError("a recipe takes one dataset: images and --channel-axis need --strokes")
    (args.dataset,) = args.images
    model, dataset = make_recipe(args.recipe, args.set), read_dataset(args)
    check_output(args.output, [dataset.source, *dataset.paths])
    save_model(train(model, dataset, on_terminal()), args.output)
    print(printable(f"Trained {args.recipe} on {dataset.describe()}"))
    return 0


def _train_pixels(args: argparse.Namespace) -> int:
    from fastlbp.batch.file_lists import all_files
    from fastlbp.estimators.pixel_classifier import PixelClassifier
    from fastlbp.io.atomic import check_output
    from fastlbp.workflow.model_files import save_model

    if any(v != args.default_of(k) for k, v in vars(args).items() if k not in _FOR_STROKES):
        raise ValueError("--strokes takes none of the options of recipes and datasets")
    inputs = found_files(args)
    check_output(args.output, all_files(inputs))
    found = {head[0]: inputs.files_of(head)[2] for head in inputs.heads()}
    strokes = {image: file for image, file in found.items() if isinstance(file, str)}
    for image in sorted(found.keys() - strokes.keys()):
        complain(f"{image} is left out: {found[image]}")
    if not strokes:
        raise ValueError(f"no image in {', '.join(args.images)} has strokes in {args.regions}")
    if len(set(strokes.values())) < len(strokes):
        raise ValueError(f"{args.regions} holds the strokes of one image: give that, or a folder")
    model = PixelClassifier(channel_axis=args.channel_axis).fit(strokes.keys(), strokes.values())
    save_model(model, args.output)
    print(f"Learnt {len(model.classes_)} classes from the strokes of {len(strokes)} of the images")
    return int(len(strokes) < len(found))
