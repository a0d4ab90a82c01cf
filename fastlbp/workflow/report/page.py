"""The page's order: the result, what may be wrong with it, how it came about, then the details."""

import math
from collections.abc import Mapping
from importlib import resources
from typing import Any

import fastlbp
from fastlbp.io.atomic import replacing
from fastlbp.io.csv_text import encode_text
from fastlbp.io.folders import PathLike
from fastlbp.workflow.report import gallery, plots, tables
from fastlbp.workflow.report.markup import Markup, note, tag
from fastlbp.workflow.results import Evaluation
from fastlbp.workflow.summary import facts_of, title_of

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CARDS = "auc", "sensitivity", "specificity", "balanced_accuracy", "accuracy"


def write_page(result: Evaluation, path: PathLike, title: str, by: Mapping[str, Any]) -> None:
    """Write the page, whole or not at all."""
    style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Markup(style)),
    ]
    facts = [[tag("dt", name), tag("dd", text)] for name, text in facts_of(result).items()]
    pictures = plots.roc(result), plots.calibration(result), tables.confusion(result)
    body = [
        tag("h1", title),
        _cards(result),
        note("The figures are of all tested images, and the ranges are their 95% intervals."),
        *(tag("p", caution, class_="caution") for caution in result.cautions()),
        tag("dl", *(part for fact in facts for part in fact)),
        tag("div", *pictures, class_="plots"),
        tables.parts_by(result, "site", result.per_site()),
        *(tables.parts_by(result, name, result.by(values)) for name, values in by.items()),
        tables.patients(result),
        tables.classes(result),
        tables.thresholds(result),
        tables.folds(result),
        gallery.mistakes(result),
        gallery.ungradable(result),
        tag("footer", f"fastlbp {fastlbp.__version__}. For research: this is no medical device."),
    ]
    page = tag("html", tag("head", *head), tag("body", *body), lang="en")
    with replacing(path) as draft:
        draft.write_bytes(encode_text(f"<!doctype html>\n{page}\n"))


def _cards(result: Evaluation) -> Markup:
    names = [*_CARDS, *["kappa"] * (not math.isnan(result.kappa))]
    cards = {title_of(result, name): tables.value_and_interval(result, name) for name in names}
    return tag(
        "div",
        *(tag("div", tag("span", title), *parts) for title, parts in cards.items()),
        class_="cards",
    )
