"""Measure a recipe on labelled images, by cross-validation.

The folds keep each patient, and copies of one image, on one side. Each figure comes with its 95%
interval. To test a trained model as it is, use `fastlbp validate`.

  fastlbp evaluate photos --report report.html
  fastlbp evaluate labels.csv --site clinic --folds site
  fastlbp evaluate grades.csv --positive 2,3,4 --by camera
  fastlbp evaluate labels.csv --recipe hlbp-svm --set kernel=linear --classes brvo normal
"""

import argparse

from fastlbp.cli.messages import on_terminal
from fastlbp.cli.recipe_options import add_dataset_and_recipe, make_recipe, read_dataset, use_jobs
from fastlbp.cli.result_options import add_result_options, check_result_options, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_and_recipe(parser)
    add = parser.add_argument_group("folds").add_argument
    add(
        "--folds",
        type=_folds,
        default=10,
        metavar="N",
        help='default: 10; "site" leaves out one site at a time',
    )
    add("--seed", type=int, default=0, metavar="N", help="of the folds; default: 0")
    add_result_options(parser)


def _folds(text: str) -> int | str:
    return int(text) if text.lstrip("+-").isdecimal() else text


def run(args: argparse.Namespace) -> int:
    from fastlbp.workflow.evaluation import evaluate

    model, dataset = make_recipe(args.recipe, args.set), read_dataset(args)
    check_result_options(args, dataset)
    with use_jobs(args.jobs):
        result = evaluate(
            model,
            dataset,
            folds=args.folds,
            positive=args.positive,
            random_state=args.seed,
            progress=on_terminal(),
        )
        show_result(result, args, dataset, "Recipe", " ".join([args.recipe, *args.set]))
    return 0
