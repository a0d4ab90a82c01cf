"""Arguments that the commands for models share: dataset, recipe, threads."""

import argparse
import inspect
import warnings
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from fastlbp.cli.messages import complain

if TYPE_CHECKING:
    from fastlbp.datasets.dataset import Dataset

_RECIPES = (
    "fundus (ours, for fundus photographs; the default), texture (ours, for other images), or "
    "adapted from papers, hlbp-svm, bow-svm, wavelet-pnn or wavelet-ssim"
)


def add_dataset_and_recipe(parser: argparse.ArgumentParser, **positional: Any) -> None:
    parser.add_argument("--recipe", default="fundus", metavar="NAME", help=_RECIPES)
    add_set_option(parser)
    add_dataset(parser, **positional)


def add_dataset(parser: argparse.ArgumentParser, dest: str = "dataset", nargs: Any = None) -> None:
    """Add the dataset, the options for reading it, and the number of threads."""
    parser.add_argument(
        dest,
        nargs=nargs,
        metavar="DATASET",
        help="a label table (CSV or .xlsx), a folder that holds one, or a folder of class folders",
    )
    add_jobs_option(parser)
    add = parser.add_argument_group("reading the dataset").add_argument
    add("--classes", nargs="+", metavar="NAME", help="keep only these classes")
    add("--root", metavar="FOLDER", help="where the images are; default: the table's folder")
    patient = 'patient; or "folder", if each sub-folder of a class is one'
    for role, what in ("path", "file or id"), ("label", "class"), ("group", patient):
        add(f"--{role}-column", metavar="NAME", help=f"the column of each image's {what}")
    add("--site-column", "--site", metavar="NAME", help="the column of each image's clinic")
    add("--no-groups", action="store_true", help="take each image for its own patient")
    add("--encoding", metavar="NAME", help="of a text table, such as cp1252; default: UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook in which several hold labels")


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="threads; default, or -1: one for each core"
    )


def use_jobs(jobs: int | None) -> AbstractContextManager[None]:
    from fastlbp._runtime.pool import limit_threads
    from fastlbp.batch.chunks import thread_count

    return limit_threads(thread_count(jobs, "--jobs"))


def add_set_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="OPTION=VALUE",
        help="an option of the recipe, such as size=384, kernel=linear or features=lbp,hog",
    )


def make_recipe(name: str, settings: list[str]) -> Any:
    """Return the recipe, with each typed value read as its option's annotation asks."""
    from fastlbp.cli.descriptor_options import parse_value
    from fastlbp.recipes.catalog import RECIPES, recipe

    known = inspect.signature(RECIPES[name]).parameters if name in RECIPES else {}
    options = {}
    for setting in settings:
        key, _, text = setting.partition("=")
        key = key.strip().replace("-", "_")
        try:
            options[key] = parse_value(text, known[key].annotation) if key in known else text
        except ValueError:
            example = f"{key}={known[key].default}"
            raise ValueError(f"--set {setting} is no value like {example}") from None
    return recipe(name, **options)


def read_dataset(args: argparse.Namespace) -> "Dataset":
    from fastlbp.datasets.dataset import load_dataset

    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        dataset = load_dataset(
            args.dataset,
            root=args.root,
            path=args.path_column,
            label=args.label_column,
            group=False if args.no_groups else args.group_column,
            site=args.site_column,
            classes=args.classes,
            encoding=args.encoding,
            sheet=args.sheet,
        )
    for remark in remarks:
        complain(remark.message)
    return dataset
