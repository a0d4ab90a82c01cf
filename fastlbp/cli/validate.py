"""Measure a trained model, as it is, on new labelled images.

An image that the model finds ungradable counts as wrong. Each figure comes with its 95% interval.

  fastlbp validate model.npz other-clinic --report report.html
"""

import argparse
import warnings

from fastlbp.cli.messages import on_terminal
from fastlbp.cli.predict import add_model, read_model
from fastlbp.cli.recipe_options import add_dataset, read_dataset, use_jobs
from fastlbp.cli.result_options import add_result_options, check_result_options, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_dataset(parser)
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    from fastlbp.workflow.evaluation import validate

    model, dataset = read_model(args), read_dataset(args)
    check_result_options(args, dataset, args.model)
    with use_jobs(args.jobs), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The model was trained")  # The summary says so.
        result = validate(model, dataset, positive=args.positive, progress=on_terminal())
        show_result(result, args, dataset, "File", args.model)
    return 0
