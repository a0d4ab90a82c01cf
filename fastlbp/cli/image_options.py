"""The options by which the commands for descriptors find their images, masks and bands."""

import argparse
from typing import Any

from fastlbp.cli.messages import complain


def add_image_options(parser: argparse.ArgumentParser, images: str) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGES", help=images)
    add("--masks", metavar="FOLDER", help="a mask for each image, under its name, or with _mask")
    add("--channel", type=_channel, help="describe one band (0, 1, ...), several (0,2) or 'each'")
    add("--channel-axis", type=int, metavar="AXIS", help="where bands lie; 0 for a TIFF's pages")
    add("-j", "--jobs", "--n-jobs", type=int, help="threads; default, or -1: one for each core")


def found_files(args: argparse.Namespace, volume: bool = False) -> Any:
    """Return the images that a command was given, and say how many files were taken for masks."""
    from fastlbp.batch.file_lists import FoundFiles

    masks, regions = (getattr(args, name, None) for name in ("masks", "regions"))
    found = FoundFiles(args.images, masks, regions, volume)
    if count := len(found.beside):
        files = "1 file is a mask" if count == 1 else f"{count} files are masks"
        complain(f"{files} beside an image, such as {min(found.beside)}, and passed over as images")
    return found


def _channel(text: str) -> int | list[int] | str:
    numbers = [each.strip() for each in text.strip("[]()").split(",") if each.strip()]
    if not (numbers and all(map(str.isdecimal, numbers))):
        return text
    return list(map(int, numbers)) if "," in text else int(numbers[0])
