"""The options by which the commands for descriptors find their images, masks and bands."""

import argparse
from collections.abc import Collection, Iterable
from typing import Any

from fastlbp.cli.messages import complain


class Once(argparse.Action):
    """Refuses an option that serves all descriptors if it comes twice, as if for two of them."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if getattr(args, self.dest) not in (None, value):
            raise ValueError(f"{flag} serves all descriptors: give it once")
        setattr(args, self.dest, value)


def add_image_options(parser: argparse.ArgumentParser, images: str) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGES", help=images)
    add(
        "--masks",
        action=Once,
        metavar="FOLDER",
        help="a mask for each image, under its name, or with _mask",
    )
    add(
        "--channel",
        action=Once,
        type=_channel,
        help="describe one band (0, 1, ...), several (0,2) or 'each'",
    )
    add_channel_axis(parser)
    add("-j", "--jobs", "--n-jobs", type=int, help="threads; default, or -1: one for each core")


def add_channel_axis(parser: Any) -> None:
    words = "where bands lie; 0 for a TIFF's pages"
    parser.add_argument("--channel-axis", type=int, metavar="AXIS", help=words)


def found_files(args: argparse.Namespace, volume: bool = False) -> Any:
    """Return the images that a command was given, and say how many files were taken for masks."""
    from fastlbp.batch.file_lists import FoundFiles

    masks, regions = (getattr(args, name, None) for name in ("masks", "regions"))
    found = FoundFiles(args.images, masks, regions, volume)
    _count_masks(found.beside)
    return found


def passing_over_masks(paths: Iterable[str]) -> list[str]:
    """Return the images among the files that a folder holds, and count the masks beside them."""
    from fastlbp.io.folders import without_masks

    images, masks = without_masks(paths)
    _count_masks(masks)
    return images


def _count_masks(masks: Collection[str]) -> None:
    if masks:
        files = "1 file is a mask" if len(masks) == 1 else f"{len(masks)} files are masks"
        complain(f"{files} beside an image, such as {min(masks)}, and passed over as images")


def _channel(text: str) -> int | list[int] | str:
    numbers = [each.strip() for each in text.strip("[]()").split(",") if each.strip()]
    if not (numbers and all(map(str.isdecimal, numbers))):
        return text
    return list(map(int, numbers)) if "," in text else int(numbers[0])
