"""Find the optic disc and hard exudates in fundus photographs.

Each photograph gets NAME_disc.png and NAME_exudates.png, masks of its own size, and
NAME_overlay.png, with the disc outlined in blue and the exudates in cyan. segments.csv has a row
for each. Where no disc is found, its mask is empty and its position is nan. A file that cannot be
read is named and left out, and the status is then 1.

  fastlbp segment photos -o results
  fastlbp segment left.jpg right.jpg -o results --method kmeans
"""

import argparse
import contextlib
from pathlib import Path

from fastlbp.cli.image_options import passing_over_masks
from fastlbp.cli.messages import complain, on_terminal, printable
from fastlbp.cli.recipe_options import add_jobs_option, use_jobs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGES", help="image files, or folders to search")
    add("-o", "--output", required=True, metavar="FOLDER", help="made if it does not exist")
    add("--method", default="fcm", choices=("fcm", "kmeans"), help="for exudates; default: fcm")
    add_jobs_option(parser)


def run(args: argparse.Namespace) -> int:
    from fastlbp.batch.mapping import progress_bar
    from fastlbp.fundus.result_files import TABLE, find_photographs, segment_into

    folder = Path(args.output)
    found, failures = find_photographs(args.images), 0
    photographs = {path: found[path] for path in passing_over_masks(found)}
    with (
        use_jobs(args.jobs),
        progress_bar(len(photographs), on_terminal()) as advance,
        contextlib.closing(segment_into(folder, photographs, args.method)) as outcomes,
    ):
        for failure in outcomes:
            advance(1)
            if failure:
                failures += 1
                complain(failure)
    if failures == len(photographs):
        raise ValueError("no image could be segmented")
    print(f"Segmented {len(photographs) - failures} photographs: see {printable(folder / TABLE)}")
    if failures:
        complain(f"{failures} of {len(photographs)} images failed")
    return int(failures > 0)
