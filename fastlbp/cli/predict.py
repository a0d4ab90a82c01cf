"""Label images with a trained model.

The table has each image's path, its label, and a score for each class: a probability or, from
the SVM and SSIM recipes, a margin. An image that the model declines is labelled ungradable, has no
scores, and has a reason in the last column. A file that cannot be used is named and left out, and
the status is then 1.

  fastlbp predict model.npz new-photos
  fastlbp predict model.npz left.jpg right.jpg -o predictions.csv
  fastlbp predict model.npz visits.csv --explain heat-maps
"""

import argparse
import collections
import contextlib
import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import fastlbp
from fastlbp.cli.image_options import passing_over_masks
from fastlbp.cli.messages import complain, on_terminal, printable
from fastlbp.cli.recipe_options import add_jobs_option, use_jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "images", nargs="+", metavar="IMAGES", help="image files, folders, or tables that list them"
    )
    add("-o", "--output", metavar="FILE.csv", help="default: standard output")
    add(
        "--explain",
        type=Path,
        metavar="FOLDER",
        help="for the recipe fundus: draw over each gradable photograph what spoke for its label",
    )
    add_jobs_option(parser)
    add = parser.add_argument_group("reading a table").add_argument
    add("--root", metavar="FOLDER", help="where the images are; default: the table's folder")
    add("--path-column", metavar="NAME", help="the column of each image's file or id")
    add("--encoding", metavar="NAME", help="of a text table, such as cp1252; default: UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook in which several list images")


def add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `fastlbp train` or `save_model`")
    add("--no-color-check", action="store_true", help="label grey and oddly coloured images too")


def read_model(args: argparse.Namespace) -> Any:
    from fastlbp.recipes.prediction import steps_of
    from fastlbp.workflow.model_files import load_model
    from fastlbp.workflow.models import skip_color_check

    model = load_model(args.model)
    if isinstance(model, fastlbp.PixelClassifier):
        raise ValueError(f"{args.model} labels pixels, not whole images: use fastlbp map --model")
    if not hasattr(model, "classes_"):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which is no classifier")
    if args.no_color_check:
        skip_color_check(steps_of(model))
    return model


def run(args: argparse.Namespace) -> int:
    from fastlbp.batch.mapping import Failure
    from fastlbp.datasets.dataset import describe_counts
    from fastlbp.io.atomic import check_output
    from fastlbp.io.csv_text import write_csv
    from fastlbp.workflow.explanation import require_explainable
    from fastlbp.workflow.models import answer_each
    from fastlbp.workflow.outputs import check_predictions_name, plan_heat_maps

    model, paths = read_model(args), _find_paths(args)
    if args.output is not None:
        check_output(args.output, [args.model, *args.images, *paths])
        check_predictions_name(args.output)
    heat_maps = {}
    if args.explain is not None:
        require_explainable(model)
        heat_maps = plan_heat_maps(paths, args.explain)
    header = ["path", "label", *(f"score_{name}" for name in model.classes_), "reason"]
    failures, reasons = 0, collections.Counter[str]()

    def rows() -> Iterator[list[Any]]:
        nonlocal failures
        shows_bar = on_terminal() and bool(args.output or not sys.stdout.isatty())
        for path, answer in zip(paths, answer_each(model, paths, shows_bar), strict=True):
            if isinstance(answer, Failure):
                failures += 1
                complain(answer)
                heat_maps.pop(path, None)
            elif answer.reason:
                reasons[answer.reason] += 1
                heat_maps.pop(path, None)
                yield [path, answer.label, *[None] * len(answer.scores), answer.reason]
            else:
                yield [path, answer.label, *answer.scores, None]
        if failures == len(paths):
            raise ValueError("no image could be labelled")

    with use_jobs(args.jobs), _blaming_the_model(args.model):
        if args.output:
            write_csv(args.output, header, rows())
            print(f"Wrote {len(paths) - failures} labels to {printable(args.output)}")
        else:
            _print_table([header])
            _print_table(rows())
        if args.explain is not None:
            _write_heat_maps(model, heat_maps)
            complain(f"wrote {len(heat_maps)} heat maps into {args.explain}")
    if reasons:
        complain(
            f"ungradable: {reasons.total()} of {len(paths)} images: {describe_counts(reasons)}"
        )
    if failures:
        complain(f"{failures} of {len(paths)} images failed and have no row")
    return int(failures > 0)


@contextlib.contextmanager
def _blaming_the_model(name: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{name} is damaged: its parts do not fit together ({error})") from error


def _find_paths(args: argparse.Namespace) -> list[str]:
    from fastlbp.datasets.dataset import table_images
    from fastlbp.datasets.tables import TABLE_SUFFIXES
    from fastlbp.io.folders import find_images

    paths = []
    for source in args.images:
        if Path(source).suffix.lower() in TABLE_SUFFIXES and not Path(source).is_dir():
            paths += table_images(
                source,
                root=args.root,
                path=args.path_column,
                encoding=args.encoding,
                sheet=args.sheet,
            )
        else:
            paths += passing_over_masks(find_images(source))
    if not paths:
        raise ValueError(f"there are no image files in {', '.join(args.images)}")
    return paths


def _write_heat_maps(model: Any, files: dict[str, Path]) -> None:
    from tqdm import tqdm

    from fastlbp._runtime.pool import stream
    from fastlbp.fundus.overlay import draw_heat_map
    from fastlbp.fundus.result_files import stamped_png
    from fastlbp.io.atomic import replacing
    from fastlbp.io.images import read_image
    from fastlbp.io.stamps import stamp_of
    from fastlbp.workflow.explanation import explain

    def draw(path: str) -> bytes:
        image = read_image(path)
        return stamped_png(draw_heat_map(image, explain(model, image)), stamp_of(path))

    shown = tqdm(files.values(), unit=" heat maps", disable=not on_terminal())
    for file, picture in zip(shown, stream(draw, files), strict=True):
        with replacing(file) as draft:
            draft.write_bytes(picture)


def _print_table(rows: Iterable[list[Any]]) -> None:
    from fastlbp.io.csv_text import encode_row

    if not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As in every table, whatever the locale.
    for row in rows:
        line = encode_row(row).decode()
        print(printable(line) if sys.stdout.isatty() else line)
