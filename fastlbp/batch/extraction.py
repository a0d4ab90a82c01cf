"""Features of many images."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of
from fastlbp._runtime.pool import limit_threads
from fastlbp._runtime.signatures import public
from fastlbp.batch.chunks import thread_count
from fastlbp.batch.mapping import Failure, map_images, progress_bar, run_task
from fastlbp.batch.rows import Layout, RowMaker, is_small, row_maker, stacked
from fastlbp.batch.sources import count_of, items_of
from fastlbp.features.lbp.hlbp import hlbp
from fastlbp.parts.channels import Channel
from fastlbp.parts.scene import Shape

__all__ = ["Failure", "extract", "extract_with_shape", "map_images"]

_BLOCK_BYTES = 2**25
_dtype_of, _shape_of = operator.attrgetter("dtype"), operator.attrgetter("shape")


@public
def extract(
    images: Any,
    descriptor: str | Callable[..., Any] = hlbp,
    *,
    masks: Any = None,
    channel: Channel = None,
    channel_axis: int | None = None,
    on_error: str = "raise",
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    **options: Any,
) -> Array:
    """Compute one flat row of features for each image, in the input's order.

    Files are decoded and described on all cores, and only a few are in memory at a time.

    Parameters
    ----------
    images : iterable of arrays, paths or Pillow images, or array of shape (N, H, W[, C])
        They may differ in size. A three-axis array whose last axis is 1, 3 or 4 could be one
        image, and is refused.
    descriptor : callable or str
        One of ours or its name, or any ``function(image, **options)`` that returns numbers.
        That is called on each part's crop, from several threads at once.
    masks : iterable of masks or None, or one mask for all images, optional
        Each is an (H, W) array or a path, passed to the descriptor as a boolean ``mask=``.
    channel : int, list of ints or "each", optional
        Describe one band, or join the features of several.
    channel_axis : int, optional
        The axis of one image's bands, if the images do not name it.
    on_error : {"raise", "nan"}
        With "nan", an image that fails gets a row of NaN and a warning.
    n_jobs : int, optional
        The number of threads, by default ``get_num_threads()``. With ``executor``, the number
        of its workers to keep busy, by default 16.
    executor : concurrent.futures.Executor, optional
        Runs the work in chunks, such as Dask's ``client.get_executor()``. Its workers read
        the files themselves.
    progress : bool
        Show a progress bar.
    **options
        Passed to the descriptor. With ``volume=True``, each image and mask is a volume.

    Returns
    -------
    array of shape (N, features)

    Examples
    --------
    >>> patches = np.random.default_rng(0).integers(0, 256, (10, 32, 32), np.uint8)
    >>> fastlbp.extract(patches, pool=3).shape
    (10, 512)
    >>> fastlbp.extract([np.eye(2), np.eye(4)], np.mean)
    array([[0.5 ],
           [0.25]])
    """
    maker = row_maker(descriptor, channel, channel_axis, options)
    return extract_with_shape(maker, images, masks, on_error, n_jobs, executor, progress)[0]


def extract_with_shape(
    maker: RowMaker,
    images: Any,
    masks: Any,
    on_error: str,
    n_jobs: int | None,
    executor: Executor | None = None,
    progress: bool = False,
    fitted: Shape | None = None,
) -> tuple[Array, Shape | None]:
    """Return ``extract``'s result, and the shape of the image that set its columns.

    With ``fitted``, an image fails unless its columns are those of an image of that shape.
    """
    one_of("on_error", on_error, ("raise", "nan"))
    batch = maker.as_batch(images)
    if masks is not None:
        maker.selection.require_masks()
    layout = Layout(maker, fitted)
    if maker.takes_stacks and masks is None and executor is None and _is_stackable(batch):
        with limit_threads(thread_count(n_jobs)):
            features = _from_stack(maker, batch, progress)
        if features is not None and layout.allows(
            shape := maker.open(next(iter(batch))).pixels.shape
        ):
            return features, shape

    table = _Table(count_of(batch))
    failed: list[int] = []
    items = items_of(batch, masks, maker.ndim)
    outcomes = run_task(maker.make_rows, items, count_of(batch), n_jobs, executor, progress)
    with contextlib.closing(outcomes):
        for outcome in map(layout.admit, outcomes):
            if not isinstance(outcome, Failure):
                table.add(outcome.values[None])
                continue
            if on_error == "raise":
                raise outcome.error
            warnings.warn(f"{outcome}; its row is NaN", RuntimeWarning, stacklevel=3)
            failed.append(table.skip())
    if layout.first:
        return table.finish(failed), layout.first.image_shape
    columns = maker.columns(fitted) if fitted else maker.fixed_columns
    if failed and not columns:
        raise ValueError(f"all {len(failed)} images failed, so the length of a row is unknown")
    return np.full((len(failed), len(columns or ())), np.nan), None


def _is_stackable(batch: Iterable[Any]) -> bool:
    """Whether these are small images of one shape and dtype."""
    if type(batch) in (np.ndarray, np.memmap):
        assert isinstance(batch, np.ndarray)
        return batch.ndim in (3, 4) and batch.size > 0 and batch[0].nbytes <= _BLOCK_BYTES
    if not (isinstance(batch, list | tuple) and set(map(type, batch)) == {np.ndarray}):
        return False
    first = batch[0]
    return (
        is_small(first)
        and operator.countOf(map(_dtype_of, batch), first.dtype) == len(batch)
        and operator.countOf(map(_shape_of, batch), first.shape) == len(batch)
    )


def _from_stack(maker: RowMaker, stack: Any, progress: bool) -> Array | None:
    step, table = _BLOCK_BYTES // stack[0].nbytes, _Table(len(stack))
    with progress_bar(len(stack), progress) as advance:
        for start in range(0, len(stack), step):
            block = stack[start : start + step]
            rows = maker.stack_rows(
                np.asarray(block) if hasattr(block, "shape") else stacked(block)
            )
            if rows is None:
                return None
            advance(len(rows))
            if len(rows) == len(stack):
                return rows
            table.add(rows)
    return table.finish([])


class _Table:
    """The result, filled in place. Its dtype widens to hold every row exactly."""

    def __init__(self, expected: int | None) -> None:
        self.expected = expected or 0
        self.count = 0
        self.values: Array | None = None

    def add(self, rows: Array) -> None:
        stop = self.count + len(rows)
        if self.values is None:
            self.values = np.zeros((max(self.expected, stop), rows.shape[1]), rows.dtype)
        elif rows.dtype != self.values.dtype:
            self.values = self.values.astype(np.result_type(self.values, rows), copy=False)
        if stop > len(self.values):
            self.values.resize((stop + stop // 4, rows.shape[1]), refcheck=False)
        self.values[self.count : stop] = rows
        self.count = stop

    def skip(self) -> int:
        self.count += 1
        return self.count - 1

    def finish(self, failed: list[int]) -> Array:
        values = self.values
        assert values is not None
        values.resize((self.count, values.shape[1]), refcheck=False)
        if failed:
            values = values if values.dtype.kind == "f" else values.astype(np.float64)
            values[failed] = np.nan
        return values
