"""What ``evaluate`` and ``validate`` share: printing a result, and writing its files."""

import argparse
from typing import TYPE_CHECKING

from fastlbp.cli.messages import printable

if TYPE_CHECKING:
    from fastlbp.datasets.dataset import Dataset
    from fastlbp.workflow.results import Evaluation


def add_result_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("results").add_argument
    add(
        "--positive",
        metavar="CLASSES",
        help="what sensitivity and AUC are about, as 2,3,4; default: of two, the one not healthy",
    )
    add("--by", action="append", default=[], metavar="COLUMN", help="add figures by its values")
    add("--report", metavar="FILE.html", help="write a page with figures, plots and mistakes")
    add("--predictions", metavar="FILE.csv", help="write each image's prediction and scores")


def check_result_options(args: argparse.Namespace, dataset: "Dataset", *inputs: str) -> None:
    """Refuse, before any work, absent columns and files that could or should not be written."""
    from fastlbp.io.atomic import check_output
    from fastlbp.workflow.outputs import check_predictions_name, check_report_name

    for output, check in (
        (args.report, check_report_name),
        (args.predictions, check_predictions_name),
    ):
        if output is not None:
            check_output(output, [*inputs, dataset.source, *dataset.paths])
            check(output)
    for name in args.by:
        dataset.column(name)


def show_result(
    result: "Evaluation", args: argparse.Namespace, dataset: "Dataset", kind: str, name: str
) -> None:
    """Print the summary of the recipe or model of this name, and write the files."""
    by = {column: dataset.column(column) for column in args.by}
    for line in result.summary(by=by, **{kind: name}):
        print(printable(line))
    if args.predictions:
        result.write_predictions(args.predictions)
        print(f"Wrote the predictions to {printable(args.predictions)}")
    if args.report:
        result.write_report(args.report, title=f"{name} on {args.dataset}", by=by)
        print(f"Wrote the report to {printable(args.report)}")
