"""Write a table with one row of features for each image, or for each of its regions or tiles.

A file that cannot be read is named and left out, and the status is then 1. After Ctrl-C, a kill
or a full disk, the same command skips the finished images that have not changed.

  fastlbp extract photos -o lbp.npz --descriptor lbp_histogram --radius 2 --mapping riu2
  fastlbp extract plate --regions masks -o cells.csv --descriptor intensity_statistics \\
      --descriptor glcm_features --bins 32
  fastlbp extract cases.csv -o tumours.csv --volume --descriptor radiomic_textures \\
      --value-range rounded --bin-width 25
  fastlbp extract slide.svs -o tiles.csv --descriptor lbp_histogram --cell 256 --row-per-part
"""

import argparse
import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from typing import Any

from fastlbp.cli.image_options import Once, add_image_options, found_files
from fastlbp.cli.messages import complain, on_terminal, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from fastlbp.cli.descriptor_options import add_descriptor_options
    from fastlbp.features.descriptors import all_descriptors

    images = (
        "image files, folders to search, or a table with the columns image, and mask or regions"
    )
    add_image_options(parser, images)
    add = parser.add_argument
    add("-o", "--output", required=True, help="a .csv, .npz or .parquet file")
    add(
        "--regions",
        action=Once,
        metavar="FOLDER",
        help="a label image for each image; gives a row a region",
    )
    add("--row-per-part", action="store_true", help="give each cell or window a row of its own")
    add("--encoding", help="of a table of cases that is not UTF-8, such as cp1252")
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    purpose = "default: hlbp. Repeat it for several, each followed by its own options"
    add_descriptor_options(parser, all_descriptors(), purpose)


def run(args: argparse.Namespace) -> int:
    from fastlbp.batch.file_lists import all_files
    from fastlbp.batch.journal import open_journal
    from fastlbp.batch.part_rows import PartTable
    from fastlbp.batch.resume import fill_journal, jobs_of, settings_of
    from fastlbp.datasets.dataset import refuse_replacing_labels
    from fastlbp.io.atomic import check_output, hidden_beside, replacing
    from fastlbp.io.feature_tables import writer_for

    maker, inputs = _maker_and_inputs(args)
    target = check_output(args.output, all_files(inputs))
    write = writer_for(args.output)
    if args.output.lower().endswith(".csv"):
        refuse_replacing_labels(args.output)

    with open_journal(
        hidden_beside(target, "resume"), settings_of(maker), jobs_of(inputs)
    ) as journal:
        if not journal.total:
            raise ValueError(f"there are no image files in {', '.join(args.images)}")
        if finished := len(journal):
            complain(f"resuming: skipping {finished} finished images of {journal.total}")
        with _workers(args.scheduler, args.jobs) as (executor, n_jobs):
            for failure in fill_journal(journal, maker, inputs, n_jobs, executor, on_terminal()):
                complain(failure)
        if not (first := journal.first()):
            raise ValueError(f"no image gave features, so {args.output} was not written")
        columns, failed = maker.columns(first[1]), journal.total - len(journal)
        journal.keys = dict.fromkeys(inputs.keys, str)
        table = PartTable(journal, maker.keys, len(columns)) if maker.keys else journal
        for image in table.images_without_rows() if isinstance(table, PartTable) else ():
            complain(f"{image}: its label image holds no region, so it has no row")
        with replacing(args.output, tag="extract") as draft:
            write(draft, columns, table)
        rows = len(table)

    size = f"{rows} row{'s' * (rows != 1)} of {len(columns)} feature{'s' * (len(columns) != 1)}"
    print(f"Wrote {size} to {printable(args.output)}")
    if failed:
        complain(f"{failed} of {journal.total} images failed and have no row")
    return int(failed > 0)


def _maker_and_inputs(args: argparse.Namespace) -> tuple[Any, Any]:
    from fastlbp.batch.part_rows import PartRows, RegionRows
    from fastlbp.batch.rows import RowMaker
    from fastlbp.cli.cases import SUFFIXES, Cases
    from fastlbp.cli.descriptor_options import chosen_descriptors
    from fastlbp.features.descriptors import all_descriptors
    from fastlbp.io.atomic import refuse_overwriting
    from fastlbp.parts.partitions import PartOptions

    wanted = chosen_descriptors(args, all_descriptors(), "hlbp")
    if args.row_per_part:  # The table has one kind of part, whichever descriptor it follows.
        parts = {k: v for _, own in wanted for k, v in own.items() if k in PartOptions._fields}
        wanted = [(declared, parts | own) for declared, own in wanted]
    arguments = wanted, args.channel, args.channel_axis
    maker = (PartRows if args.row_per_part else RowMaker)(*arguments)
    refuse_overwriting([args.output], args.images)
    if not any(name.lower().endswith(SUFFIXES) for name in args.images):
        inputs = found_files(args, maker.ndim == 3)
    elif len(args.images) > 1 or args.masks or args.regions:
        raise ValueError("a table of cases names all the images, masks and regions: give it alone")
    else:
        inputs = Cases(args.images[0], args.encoding)
    if inputs.has_masks:
        maker.selection.require_masks()
    return RegionRows(*arguments) if inputs.has_regions else maker, inputs


@contextlib.contextmanager
def _workers(address: str | None, jobs: int | None) -> Iterator[tuple[Executor | None, int | None]]:
    """Yield ``extract``'s ``executor`` and ``n_jobs``."""
    if address is None:
        yield None, jobs
        return
    from fastlbp.io.extras import import_extra

    if not address.strip():
        raise ValueError("--scheduler needs the address of a running Dask scheduler")
    distributed = import_extra("distributed", "dask")
    with distributed.Client(address, timeout=10, set_as_default=False) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            complain(f"waiting for a worker to join {address}")
        try:
            yield (
                client.get_executor(),
                (min(threads, 1024) or None) if jobs in (None, -1) else jobs,
            )
        except (distributed.KilledWorker, CancelledError) as error:
            cause = str(error) or "its scheduler may have stopped"
            raise OSError(f"the cluster at {address} gave up a task: {cause}") from error
