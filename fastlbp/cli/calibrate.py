"""Fit a trained model to another clinic, from a few of its labelled images.

The new model has that clinic's probabilities and threshold, and takes its cameras as familiar. Ten
images of each class are a start. Measure it with `fastlbp validate`, on other images.

  fastlbp calibrate model.npz local-photos -o local.npz
  fastlbp calibrate model.npz labels.csv -o local.npz --sensitivity 0.9 --prevalence 0.05
"""

import argparse

from fastlbp.cli.messages import on_terminal, printable
from fastlbp.cli.predict import add_model, read_model
from fastlbp.cli.recipe_options import add_dataset, read_dataset, use_jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_dataset(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE.npz", help="the new model")
    add = parser.add_argument_group("threshold and probabilities").add_argument
    add("--sensitivity", type=float, metavar="SHARE", help="to reach on new images, such as 0.9")
    add("--specificity", type=float, metavar="SHARE", help="to reach instead")
    add("--prevalence", type=float, metavar="SHARE", help="of positive images; changes no label")
    add("--positive", metavar="CLASSES", help="such as 2,3,4; default: all but the healthy one")


def run(args: argparse.Namespace) -> int:
    from fastlbp.io.atomic import check_output
    from fastlbp.workflow.calibration import calibrate
    from fastlbp.workflow.model_files import save_model
    from fastlbp.workflow.models import threshold_of
    from fastlbp.workflow.outputs import check_model_name
    from fastlbp.workflow.summary import name_of

    model, dataset = read_model(args), read_dataset(args)
    check_output(args.output, [args.model, dataset.source, *dataset.paths])
    check_model_name(args.output)
    with use_jobs(args.jobs):
        local = calibrate(
            model,
            dataset,
            sensitivity=args.sensitivity,
            specificity=args.specificity,
            prevalence=args.prevalence,
            positive=args.positive,
            progress=on_terminal(),
        )
    save_model(local, args.output)
    print(printable(f"Calibrated on {dataset.describe()}"))
    if threshold := threshold_of(local):
        positive, least = name_of(threshold[0]), threshold[1]
        print(printable(f"It predicts {positive} from a probability of {least:.3g}"))
    print(f"Wrote the model to {printable(args.output)}")
    return 0
