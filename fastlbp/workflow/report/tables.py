"""The confusion matrix, and the figures of sites, patients, thresholds, classes and folds."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastlbp.workflow.cohort import named_side
from fastlbp.workflow.figures import HEADLINE, TITLES, Figures
from fastlbp.workflow.report.markup import Markup, folded, grid, note, section, tag
from fastlbp.workflow.results import Evaluation
from fastlbp.workflow.summary import name_of, title_of

_MOST_CLASSES_WITH_WIDE_CELLS = 8
_OF_A_TEST = "sensitivity", "specificity", "ppv", "npv"
_PROBABILITIES = 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95


def value_and_interval(figures: Figures, name: str) -> list[Any]:
    value, _, interval = figures.cell(name).partition(" ")
    return [tag("b", value), " ", tag("small", interval.strip("()"))]


def confusion(result: Evaluation) -> Markup:
    is_dense = len(result.classes) > _MOST_CLASSES_WITH_WIDE_CELLS
    titles, table = list(result.classes), result.confusion
    if result.ungradable:
        titles.append("ungradable")
        table = np.column_stack([table, result.tested - table.sum(axis=1)])
    rows = []
    for name, counts in zip(result.classes, table.tolist(), strict=True):
        cells = [
            tag(
                "td",
                count,
                style=f"--share:{count / sum(counts):.2f}",
                class_="right" if other == name else "wrong",
                title=f"{name} taken for {other}",
            )
            if count
            else tag("td", "" if is_dense else 0)
            for other, count in zip(titles, counts, strict=True)
        ]
        rows.append([tag("th", name, scope="row"), *cells])
    return section(
        "Confusion matrix",
        grid(["", *titles], rows, "confusion dense" if is_dense else "confusion"),
        note("Rows are the true classes, and columns the predicted ones."),
    )


def parts_by(result: Evaluation, what: str, parts: Mapping[Any, Figures]) -> Markup | None:
    return section(f"By {what}", _headline(result, what, parts)) if parts else None


def patients(result: Evaluation) -> Markup | None:
    if (figures := result.by_patient()) is None:
        return None
    name = name_of(result.positive)
    rule = f"A patient counts as {name}, in truth or by the model, if any image does."
    if result.positive is None:
        rule = "A patient's images of one class get their commonest label; mean scores break ties."
    table = _headline(result, "Counting", {"patients": figures, "images": result})
    return section("By patient", table, note(rule))


def folds(result: Evaluation) -> Markup | None:
    parts = result.per_fold()
    return folded("Each fold", _headline(result, "Fold", parts)) if parts else None


def classes(result: Evaluation) -> Markup:
    parts = result.per_class()
    counts = {"Tested": result.tested.tolist()}
    return section(
        "Each class against the rest",
        _table("Class", parts, counts, {name: TITLES[name] for name in ("auc", *_OF_A_TEST)}),
        note("The predictive values hold only where each class is as common as it is here."),
    )


def thresholds(result: Evaluation) -> Markup:
    advice = note(
        "What a class would score if it were predicted from each threshold up. To give a model "
        "one, use fastlbp calibrate, and test it on other images than those that chose it."
    )
    if result.positive is not None:
        return section("Thresholds", _thresholds(result, result.positive), advice)
    tables = [_thresholds(result, name) for name in result.classes]
    return folded("Thresholds for each class", advice, *tables)


def _thresholds(result: Evaluation, label: Any) -> Markup:
    steps = set(_PROBABILITIES)
    if not result.outcomes.has_probabilities:
        scores = result.outcomes.score_of(named_side("label", label, result.classes))
        steps = {float(f"{step:.2g}") for step in np.quantile(scores, _PROBABILITIES)}
    if result.threshold is not None:
        steps.add(result.threshold)
    parts = {
        f"{step:.3g}" + " (used)" * (step == result.threshold): result.at_threshold(step, label)
        for step in sorted(steps)
    }
    titles = {name: f"{TITLES[name]} for {name_of(label)}" for name in _OF_A_TEST}
    return _table("Threshold", parts, {}, titles)


def _headline(result: Evaluation, what: str, parts: Mapping[Any, Figures]) -> Markup:
    counts = {"Tested": [each.tested.sum() for each in parts.values()]}
    if result.ungradable:
        counts["Ungradable"] = [each.ungradable for each in parts.values()]
    return _table(what, parts, counts, {name: title_of(result, name) for name in HEADLINE})


def _table(
    what: str,
    parts: Mapping[Any, Figures],
    counts: Mapping[str, Iterable[int]],
    titles: Mapping[str, str],
) -> Markup:
    rows = [
        [
            tag("th", key, scope="row"),
            *(tag("td", n, data_title=title) for title, n in zip(counts, numbers, strict=True)),
            *(
                tag("td", *value_and_interval(figures, name), data_title=title)
                for name, title in titles.items()
            ),
        ]
        for (key, figures), *numbers in zip(parts.items(), *counts.values(), strict=True)
    ]
    return grid([what, *counts, *titles.values()], rows, "figures")
