"""Train a recipe on labelled images, and save the model.

The file holds no file name and no patient id. Use `fastlbp evaluate` to learn how good it is.

  fastlbp train photos -o model.npz
  fastlbp train labels.csv --recipe bow-svm --set features=lbp,hog -o model.npz
"""

import argparse

from fastlbp.cli.messages import on_terminal, printable
from fastlbp.cli.recipe_options import add_dataset_and_recipe, make_recipe, read_dataset, use_jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="a .npz file")
    add_dataset_and_recipe(parser)


def run(args: argparse.Namespace) -> int:
    from fastlbp.io.atomic import check_output
    from fastlbp.workflow.model_files import save_model
    from fastlbp.workflow.models import train
    from fastlbp.workflow.outputs import check_model_name

    model, dataset = make_recipe(args.recipe, args.set), read_dataset(args)
    check_output(args.output, [dataset.source, *dataset.paths])
    check_model_name(args.output)
    with use_jobs(args.jobs):
        save_model(train(model, dataset, on_terminal()), args.output)
    print(printable(f"Trained {args.recipe} on {dataset.describe()}"))
    print(f"Wrote the model to {printable(args.output)}")
    return 0
