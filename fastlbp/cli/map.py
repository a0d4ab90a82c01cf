"""Write a map of texture or of classes for each image, of any size, as a file that viewers open.

A map of a GeoTIFF lies where its source does. A file that cannot be mapped is named and left out,
and the status is then 1.

  fastlbp map scene.tif -o contrast.tif --descriptor glcm_features --window 7 --features contrast
  fastlbp map slide.svs -o cells.npy --descriptor lbp_histogram --mapping riu2 --cell 64
  fastlbp map photos -o maps --descriptor filter_maps --scales 1,2,4
  fastlbp map slide.svs -o classes.tif --model pixels.npz
"""

import argparse
import functools
import os
from pathlib import Path
from typing import Any

from fastlbp.cli.image_options import add_image_options, found_files
from fastlbp.cli.messages import complain, on_terminal, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from fastlbp.cli.descriptor_options import add_descriptor_options

    add_image_options(parser, "image files, or folders to search")
    parser.add_argument(
        "-o", "--output", required=True, help="a .tif or .npy file for one image, or else a folder"
    )
    parser.add_argument("--model", help="from train --strokes: map each pixel's class")
    add_descriptor_options(parser, _descriptors(), "what to map")


def run(args: argparse.Namespace) -> int:
    from fastlbp._runtime.pool import limit_threads
    from fastlbp.batch.chunks import thread_count
    from fastlbp.batch.file_lists import lies_in
    from fastlbp.batch.mapping import Failure
    from fastlbp.batch.sources import present
    from fastlbp.io.atomic import refuse_overwriting
    from fastlbp.io.map_files import SUFFIXES, is_our_map

    mapper, ndim = _model_mapper(args) if args.model else _descriptor_mapper(args)
    inputs = found_files(args, ndim == 3)
    is_file = args.output.lower().endswith(SUFFIXES)
    # A second run must not take the first one's maps for images.
    images = [
        each
        for each in inputs.images()
        if is_file or not (lies_in(each, args.output) and is_our_map(each))
    ]
    outputs = _outputs(images, args.images, args.output, is_file)
    read = [file for image in images for file in inputs.files_of((image,))] + [args.model]
    refuse_overwriting(outputs, (file for file in read if isinstance(file, str)))

    failed = 0
    with limit_threads(thread_count(args.jobs, "--jobs")):
        for image, output in zip(images, outputs, strict=True):
            try:
                _, mask, _ = map(present, inputs.files_of((image,)))
                if not is_file:
                    Path(output).parent.mkdir(parents=True, exist_ok=True)
                with _progress_bar(output) as bar:
                    mapper(image, mask, output, advance=bar.update)
            except (ValueError, TypeError, OSError) as error:
                failure = Failure.of(image, error)
                if len(images) == 1:
                    raise
                complain(failure)
                failed += 1
    maps = len(images) - failed
    print(f"Wrote {maps} map{'s' * (maps != 1)} to {printable(args.output)}")
    if failed:
        complain(f"{failed} of {len(images)} images failed and have no map")
    return int(failed > 0)


def _descriptors() -> dict[str, Any]:
    from fastlbp.features.descriptors import all_descriptors
    from fastlbp.features.filters.maps import FILTER_MAPS

    with_parts = {
        name: each for name, each in all_descriptors().items() if each.measure.takes_masks
    }
    return with_parts | {FILTER_MAPS.name: FILTER_MAPS}


def _descriptor_mapper(args: argparse.Namespace) -> tuple[Any, int]:
    """Return what writes one map, and how many axes its pictures have."""
    from fastlbp.cli.descriptor_options import chosen_descriptors
    from fastlbp.parts.channels import checked_channels
    from fastlbp.parts.engine import describe_into, open_layers
    from fastlbp.parts.partitions import WHOLE

    chosen = chosen_descriptors(args, _descriptors())
    if len(chosen) != 1:
        raise ValueError("give one --descriptor, or a --model")
    measure, parts = chosen[0][0].configure(chosen[0][1])
    if (parts := measure.own_parts or parts) == WHOLE:
        raise ValueError("a map needs --window, --cell or --grid")
    channels = checked_channels(args.channel, args.channel_axis)

    def write(image: str, mask: Any, output: str, advance: Any) -> None:
        layers = open_layers(image, measure.ndim, channels, mask)
        describe_into(output, measure, layers, parts, advance)

    return write, measure.ndim


def _model_mapper(args: argparse.Namespace) -> tuple[Any, int]:
    from fastlbp.estimators.pixel_classifier import PixelClassifier, map_pixels
    from fastlbp.workflow.model_files import load_model

    if args.typed or args.channel is not None:
        raise ValueError("a model chooses its own features: leave out --descriptor and the like")
    if not isinstance(model := load_model(args.model), PixelClassifier):
        raise ValueError(f"{args.model} labels whole images, not pixels: use fastlbp predict")
    if args.channel_axis is not None:
        model.set_params(channel_axis=args.channel_axis)
    return functools.partial(map_pixels, model), 2


def _outputs(images: list[str], sources: list[str], output: str, is_file: bool) -> list[str]:
    """Name each image's map: as the image, in the sub-folders that it has under its source."""
    from fastlbp.batch.file_lists import lies_in
    from fastlbp.io.folders import name_stem

    if not images:
        raise ValueError(f"there are no image files in {', '.join(sources)}")
    if is_file:
        if len(images) > 1:
            raise ValueError(f"{output} can hold one map, not {len(images)}: give a folder")
        return [output]
    if Path(output).suffix and not Path(output).is_dir() and len(images) == 1:
        raise ValueError(f"cannot write {output}: a map's name must end in .tif or .npy")
    owners: dict[str, str] = {}
    folders = [source for source in sources if Path(source).is_dir()]
    for image in images:
        source = next((each for each in folders if lies_in(image, each)), image)
        below = Path(os.path.relpath(image, source)).parent
        name = str(Path(output, below, f"{name_stem(Path(image).absolute())}.tif"))
        if owners.setdefault(name, image) != image:
            raise ValueError(f"{owners[name]} and {image} would both be mapped to {name}")
    if len(owners) < len(images):
        raise ValueError("an image is listed twice")
    return list(owners)


def _progress_bar(output: str) -> Any:
    from tqdm import tqdm

    shown = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    name = printable(Path(output).name)
    return tqdm(desc=name, total=1.000001, bar_format=shown, disable=not on_terminal())
