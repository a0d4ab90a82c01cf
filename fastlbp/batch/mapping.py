"""Streaming any function over a batch of images."""

import contextlib
import dataclasses
import functools
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

from fastlbp._runtime.options import one_of
from fastlbp.batch.chunks import Task, run_chunks
from fastlbp.batch.sources import Item, as_batch, count_of, items_of, present, require_one_image
from fastlbp.io.errors import describe_error
from fastlbp.io.images import stored_pixels


class _Origin(Exception):
    """Where an error was first raised, as text. Its live traceback would hold the pixels."""


@dataclasses.dataclass(frozen=True)
class Failure:
    """Stands in for the result of an image that failed. As text, it names the file and cause."""

    message: str
    error: Exception

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, name: str, error: Exception) -> "Failure":
        if error.__traceback__:
            origin = _Origin("\n" + "".join(traceback.format_exception(error)).rstrip())
            error.__traceback__, error.__context__, error.__cause__ = None, None, origin
        cause = describe_error(error)
        message = cause if cause.startswith(f"{name}: ") else f"{name}: {cause}"
        if type(error) in (ValueError, TypeError):
            error.args = (message,)
        elif name not in str(error):
            error.add_note(f"while working on {name}")
        return cls(message, error)


def map_images(
    function: Callable[..., Any],
    images: Any,
    *,
    load: Callable[[Any], Any] = stored_pixels,
    on_error: str = "raise",
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Generator[Any]:
    """Yield ``function(pixels)`` for each image, in order, holding only a few at a time.

    The arguments are ``extract``'s. ``load`` gives an image's pixels, by default as stored.
    An error names its file; with ``on_error="yield"``, a ``Failure`` is yielded in its place.

    Examples
    --------
    >>> list(map_images(np.shape, [np.zeros((2, 5)), np.zeros((4, 4, 3))]))
    [(2, 5), (4, 4, 3)]
    """
    one_of("on_error", on_error, ("raise", "yield"))
    task = functools.partial(_apply_to_each, function, load)
    batch = as_batch(images)
    outcomes = run_task(
        task, items_of(batch, None, read=load), count_of(batch), n_jobs, executor, progress
    )
    return outcomes if on_error == "yield" else _raising(outcomes)


def run_task(
    task: Task,
    items: Iterator[Item],
    total: int | None,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool,
) -> Generator[Any]:
    """Yield a task's outcome for each of ``total`` items."""
    chunks = run_chunks(task, items, total, n_jobs, executor)
    with contextlib.closing(chunks), progress_bar(total, progress) as advance:
        for outcomes in chunks:
            advance(len(outcomes))
            yield from outcomes


@contextlib.contextmanager
def progress_bar(total: int | None, shown: bool) -> Generator[Callable[[int], Any]]:
    """Yield the function that counts finished images."""
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=" images") as bar:
        yield bar.update


def _apply_to_each(
    function: Callable[..., Any], load: Callable[[Any], Any], items: Iterable[Item]
) -> list[Any]:
    outcomes = []
    for item in items:
        try:
            require_one_image(item.image, (pixels := load(present(item.image))).shape)
            outcomes.append(function(pixels))
            del pixels  # The next image can then have its memory.
        except Exception as error:
            outcomes.append(Failure.of(item.name, error))
    return outcomes


def _raising(outcomes: Generator[Any]) -> Generator[Any]:
    with contextlib.closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                raise outcome.error
            yield outcome
