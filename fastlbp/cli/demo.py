"""Show HLBP on bundled pictures: its maps, a texture classifier, and its speed."""

import argparse
from pathlib import Path

from fastlbp.cli.messages import printable
from fastlbp.io.atomic import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default="fastlbp-demo.png", help="the picture (%(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    check_output(args.output)
    print("A first run compiles the kernels, which takes a few seconds.", flush=True)
    from fastlbp.workflow import demo

    demo.save_maps(args.output)
    print(f"HLBP's four maps of a retina: {printable(args.output)}", flush=True)
    accuracy, patches = demo.classify_textures()
    print(
        f"Brick, grass or gravel, by HLBP and an SVM: {accuracy:.1%} of {patches} patches "
        "from the unseen halves",
        flush=True,
    )
    ours, theirs = demo.time_hlbp()
    print(
        f"HLBP of 1411 x 1411 pixels: {ours * 1e3:.2f} ms; SciPy + scikit-image: "
        f"{theirs * 1e3:.0f} ms ({theirs / ours:.0f} times as long)"
    )
    return 0
