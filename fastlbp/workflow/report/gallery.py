"""Pictures of the mistakes, and of the images that the model declined."""

import io
import itertools
from pathlib import Path
from typing import Any

import PIL.Image

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp.batch.mapping import Failure, map_images
from fastlbp.fundus.field import as_photograph
from fastlbp.fundus.overlay import draw_heat_map
from fastlbp.parts.inputs import as_image
from fastlbp.recipes.bit_depth import eight_bit
from fastlbp.workflow.explanation import explain
from fastlbp.workflow.report.markup import Markup, folded, note, picture, section, tag
from fastlbp.workflow.results import Evaluation, Prediction

MAX_THUMBNAILS = 200

_SHOWN_AT_FIRST = 12
_THUMBNAIL = 224


def mistakes(result: Evaluation) -> Markup:
    wrong = result.mistakes()
    wrong = wrong[: len(wrong) - result.ungradable]
    remark = "The surest mistakes come first." if wrong else "There are none."
    surest = wrong[:_SHOWN_AT_FIRST] if result.models else []
    if surest:
        remark += " Beside each, a heat map shows what spoke for the wrong class."
    heat_maps = run_each(lambda each: _heat_map(result, each), surest)
    return _gallery(
        "Misclassified images", remark, result, [(each, "") for each in wrong], heat_maps
    )


def ungradable(result: Evaluation) -> Markup | None:
    if not result.ungradable:
        return None
    remark = "The model gave these no class. Each has its reason below it."
    pairs = zip(result.predictions, result.reasons.tolist(), strict=True)
    declined = [(each, reason) for each, reason in pairs if reason]
    return _gallery("Ungradable images", remark, result, declined, [])


def _gallery(
    title: str,
    remark: str,
    result: Evaluation,
    predictions: list[tuple[Prediction, str]],
    heat_maps: list[bytes | None],
) -> Markup:
    shown = predictions[:MAX_THUMBNAILS]
    images = [_image_of(result, each) for each, _ in shown]
    outcomes = map_images(_thumbnail, images, on_error="yield")
    thumbnails = [None if isinstance(each, Failure) else each for each in outcomes]
    parts = zip(shown, thumbnails, itertools.chain(heat_maps, itertools.repeat(None)), strict=False)
    figures = [_figure(result, *each, *pictures) for each, *pictures in parts]
    first, more = figures[:_SHOWN_AT_FIRST], figures[_SHOWN_AT_FIRST:]
    return section(
        f"{title} ({len(predictions)})",
        note(remark),
        tag("div", *first, class_="gallery pairs" if heat_maps else "gallery"),
        folded(f"The next {len(more)}", tag("div", *more, class_="gallery")) if more else None,
    )


def _heat_map(result: Evaluation, prediction: Prediction) -> bytes | None:
    try:
        image = as_photograph(_image_of(result, prediction))
    except (OSError, ValueError):  # The file has gone since; its caption stays.
        return None
    shares = explain(result.models[prediction.fold], image, label=prediction.predicted)
    return _thumbnail(draw_heat_map(image, shares, _THUMBNAIL))


def _image_of(result: Evaluation, prediction: Prediction) -> Any:
    path = prediction.path
    return result.images[path] if isinstance(path, int) else path


def _figure(
    result: Evaluation,
    prediction: Prediction,
    reason: str,
    thumbnail: bytes | None,
    heat_map: bytes | None,
) -> Markup:
    path, label, predicted, score, fold = prediction
    name = f"image {path}" if isinstance(path, int) else "/".join(Path(path).parts[-2:])
    caption, details = [tag("b", label)], [f"fold {fold}"] * (len(result.folds) > 1)
    if reason:
        caption += [tag("span", " declined: "), tag("b", reason)]
    else:
        caption += [tag("span", " taken for "), tag("b", predicted)]
        details.insert(0, f"score {score:.3g}")
    return tag(
        "figure",
        thumbnail and picture(thumbnail, "jpeg", name),
        heat_map and picture(heat_map, "jpeg", f"heat map of {name}"),
        tag("figcaption", *caption, tag("small", name), tag("small", ", ".join(details))),
    )


def _thumbnail(image: Array) -> bytes:
    small, data = PIL.Image.fromarray(eight_bit(as_image(image))), io.BytesIO()
    small.thumbnail((_THUMBNAIL, _THUMBNAIL))
    small.save(data, "jpeg", quality=80)
    return data.getvalue()
