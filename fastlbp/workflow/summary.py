"""An evaluation in words: its facts and cautions, which the report shows too, and its summary."""

import collections
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlbp.datasets.dataset import describe_counts
from fastlbp.workflow.figures import HEADLINE, TITLES, Figures
from fastlbp.workflow.screening import highest_wins
from fastlbp.workflow.shortcuts import comes_near

if TYPE_CHECKING:
    from fastlbp.workflow.results import Evaluation

_ABOUT_A_CLASS = "sensitivity", "specificity", "ppv", "npv"
_MOST_CLASSES_IN_A_LINE = 6


def name_of(positive: Any) -> str:
    """Return "2, 3 or 4" for several classes, and a single one's name."""
    if not isinstance(positive, list):
        return str(positive)
    return f"{', '.join(map(str, positive[:-1]))} or {positive[-1]}"


def title_of(result: "Evaluation", figure: str) -> str:
    """Return a figure's title, with the classes that it is about."""
    if figure not in _ABOUT_A_CLASS:
        return TITLES[figure]
    if result.positive is None:
        return f"Mean {TITLES[figure].lower()}"
    return f"{TITLES[figure]} for {name_of(result.positive)}"


def facts_of(result: "Evaluation") -> dict[str, str]:
    """Say what was measured, and how."""
    images, classes = len({each.path for each in result.predictions}), np.sum(result.tested > 0)
    means = "none: the figures are means over the classes. Name one with positive= (--positive)"
    facts = {
        "Model": result.model_name,
        "Images": f"{images} in {classes} class{'es' * int(classes > 1)}, {result.method}",
        "Left out": describe_counts(result.left_out),
        "Grouping": result.grouping,
        "Positive class": means if result.positive is None else name_of(result.positive),
        "Threshold": _rule(result),
        "Seed": "" if result.seed is None else str(result.seed),
    }
    if result.folds_are_sites:
        mixed = sum(not math.isnan(each.auc) for each in result.folds)
        facts["Ranking"] = f"an AUC is the mean of the sites' own; {mixed} of them have one"
    if result.ungradable:
        counts = collections.Counter(filter(None, result.reasons.tolist()))
        causes = describe_counts(dict(counts.most_common()))
        facts["Ungradable"] = f"{result.ungradable} of {len(result.reasons)}, counted as wrong: "
        facts["Ungradable"] += causes
        if result.positive is not None:
            referred = result.if_referred()
            figures = (f"{name} {referred.cell(name)}" for name in _ABOUT_A_CLASS[:2])
            facts["If referred"] = f"{', '.join(figures)}, with the ungradable counted as positive"
    if result.shortcut and not math.isnan(result.shortcut.auc):
        cues = "the frame's size, the surround and the mean colour alone"
        facts["Shortcut AUC"] = f"{result.shortcut.cell('auc')}, from {cues}"
    return {title: text for title, text in facts.items() if text}


def cautions_of(result: "Evaluation") -> list[str]:
    """Say, in whole sentences, why the figures may promise too much."""
    cautions = []
    if result.trained_on:
        count, first = len(result.trained_on), result.trained_on[0]
        cautions.append(
            f"The model was trained or calibrated on {count} of these {len(result.predictions)} "
            f"images, so the figures flatter it. Leave those out: the first is {first!r}."
        )
    if result.shortcut and comes_near(result.shortcut, result.auc):
        cautions.append(
            "The model may have learnt a shortcut, such as the camera, and not what the images "
            "show: the frame's size, the surround and the mean colour alone reach an AUC of "
            f"{result.shortcut.auc:.3f}, against its {result.auc:.3f}. Test it on images whose "
            "classes were all taken in the same way."
        )
    return cautions


def summary_of(result: "Evaluation", by: Mapping[str, Any], more: Mapping[str, str]) -> list[str]:
    """Return the lines of the summary."""
    shown = [*HEADLINE, *["kappa"] * (not math.isnan(result.kappa))]
    figures = {title_of(result, name): result.cell(name) for name in shown}
    parts = [_listed({**more, **facts_of(result)}), _listed(figures)]
    parts += [[caution] for caution in cautions_of(result)]
    if result.positive is None:
        own = {name: TITLES[name] for name in HEADLINE[2:]}
        parts.append(_table("Class", result.per_class(), own))
    tables = [(name, result.by(values)) for name, values in by.items()]
    tables = [("Site", result.per_site()), *tables, ("Fold", result.per_fold())]
    titles = {name: title_of(result, name) for name in HEADLINE}
    parts += [_table(what, rows, titles) for what, rows in tables if rows]
    parts.append(_counts(result))
    return [line for part in parts for line in ("", *part)][1:]


def _rule(result: "Evaluation") -> str:
    if result.threshold is not None:
        score = "probability" if result.outcomes.has_probabilities else "score"
        return f"{name_of(result.positive)} from a {score} of {result.threshold:.3g}"
    return "none: the highest score wins" if highest_wins(result.outcomes) else "the model's own"


def _table(what: str, parts: Mapping[Any, Figures], titles: Mapping[str, str]) -> list[str]:
    rows = [
        [key, *(f"{getattr(each, name):.3f}".replace("nan", "n/a") for name in titles)]
        for key, each in parts.items()
    ]
    return _aligned([[what, *titles.values()], *rows])


def _counts(result: "Evaluation") -> list[str]:
    columns: dict[Any, Any] = dict(zip(result.classes, result.confusion.T, strict=True))
    corner = "True \\ predicted"
    if len(result.classes) > _MOST_CLASSES_IN_A_LINE:
        corner, columns = "Class", {"Tested": result.tested, "Right": result.confusion.diagonal()}
    if result.ungradable:
        columns["ungradable"] = result.tested - result.confusion.sum(axis=1)
    rows = zip(result.classes, *columns.values(), strict=True)
    return _aligned([[corner, *columns], *map(list, rows)])


def _listed(facts: Mapping[str, str]) -> list[str]:
    width = max(18, *map(len, facts))
    return [f"{title:<{width}} {text}" for title, text in facts.items()]


def _aligned(rows: list[list[Any]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join([str(name).ljust(widths[0]), *map(str.rjust, map(str, cells), widths[1:])])
        for name, *cells in rows
    ]
