"""The ROC curve and the calibration plot."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from fastlbp._runtime.arrays import Array
from fastlbp.workflow.figures import UNGRADABLE, Outcomes, Side
from fastlbp.workflow.report.markup import Markup, note, picture, section
from fastlbp.workflow.results import Evaluation
from fastlbp.workflow.summary import name_of

_BLUE, _ORANGE = "#1f6fb2", "#c2410c"
_FALSE_RATES = np.append(0, np.linspace(0, 1, 401))
_MOST_BINS, _LEAST_IN_A_BIN = 10, 10


def roc(result: Evaluation) -> Markup | None:
    """Draw the curve of all images over those of the folds, or the classes' mean over theirs."""
    if np.isnan(result.auc):
        return None
    outcomes, positive = result.outcomes, result.side
    if positive is None:
        areas = [each.auc for each in result.per_class().values()]
        thin = [_curve(outcomes, [at]) for at, area in enumerate(areas) if not np.isnan(area)]
        thick = np.mean(thin, axis=0)
        legend = "Thin: each class against the rest. Thick: their mean. "
    else:
        fold_of = np.array([each.fold for each in result.predictions])
        mixed = [fold for fold, each in enumerate(result.folds) if not np.isnan(each.auc)]
        thin = [_curve(outcomes.where(fold_of == fold), positive) for fold in mixed]
        thick = _curve(outcomes, positive)
        whole = "their mean" if result.folds_are_sites else "all images"
        legend = f"Thin: each fold. Thick: {whole}. " * (len(result.folds) > 1)
    figure, axes = _square("1 - specificity", "Sensitivity")
    for line in thin:
        axes.plot(_FALSE_RATES, line, color=_BLUE, alpha=0.2, linewidth=0.8)
    axes.plot(_FALSE_RATES, thick, color=_BLUE, linewidth=2.2)
    axes.plot(1 - result.specificity, result.sensitivity, "o", color=_ORANGE)
    return section(
        "ROC curve" + ("" if positive is None else f" for {name_of(result.positive)}"),
        _drawn(figure, f"ROC curve with an area of {result.auc:.3f}"),
        note(f"{legend}Dot: the labels given."),
    )


def calibration(result: Evaluation) -> Markup:
    """Draw how often a class was the true one, against the probability that it was given."""
    if not result.outcomes.has_probabilities:
        reason = "This model's scores are no probabilities, so it has no plot and no Brier score."
        return section("Calibration", note(reason))
    graded = result.outcomes.where(result.outcomes.predicted != UNGRADABLE)
    if result.side is None:
        chances = graded.scores[np.arange(len(graded.truth)), graded.predicted]
        is_right = graded.truth == graded.predicted
    else:
        chances, is_right = graded.score_of(result.side), np.isin(graded.truth, result.side)
    count = np.clip(len(chances) // _LEAST_IN_A_BIN, 2, _MOST_BINS)
    bins = [part for part in np.array_split(np.argsort(chances), count) if len(part)]
    figure, axes = _square("Probability given", "Share observed")
    shares = [is_right[part].mean() for part in bins]
    axes.plot([chances[part].mean() for part in bins], shares, "o-", color=_BLUE)
    name = "the predicted class" if result.positive is None else name_of(result.positive)
    return section(
        "Calibration",
        _drawn(figure, f"Calibration plot with a Brier score of {result.brier:.3f}"),
        note(
            f"Brier score {result.brier:.3f}; 0 is perfect. Each dot is an equal part of the "
            f"gradable images, sorted by the probability of {name}. True probabilities lie on the "
            "diagonal. Until it is calibrated, a recipe takes all classes as equally common."
        ),
    )


def _curve(outcomes: Outcomes, side: Side) -> Array:
    """Return the sensitivity at fixed false positive rates, as the mean over the strata."""
    curves = []
    for stratum in np.unique(outcomes.stratum):
        own = outcomes.where(outcomes.stratum == stratum)
        if (is_positive := np.isin(own.truth, side)).any() and not is_positive.all():
            false, true, _ = roc_curve(is_positive, own.score_of(side))
            curves.append(np.append(0, np.interp(_FALSE_RATES[1:], false, true)))
    return np.asarray(np.mean(curves, axis=0))


def _square(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((3.6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="#888")
    axes.set(xlabel=across, ylabel=up, aspect=1)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _drawn(figure: Figure, alt: str) -> Markup:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return picture(drawing.getvalue(), "svg+xml", alt)
