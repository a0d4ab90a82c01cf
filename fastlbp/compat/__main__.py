"""Run an unedited Python script or module with the drop-ins patched in."""

import argparse
import runpy
import sys
from pathlib import Path

from fastlbp.compat.patching import patch


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m fastlbp.compat", "%(prog)s [-h] (SCRIPT | -m MODULE) [ARGS ...]", __doc__
    )
    parser.add_argument("-m", action="store_true", help="run a module, as python -m does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.command:
        parser.error("name the script to run")
    target = options.command[0]
    if not (options.m or Path(target).exists()):
        parser.error(f"there is no script {target!r}")
    if not (options.m or sys.flags.safe_path):
        sys.path[0] = str(Path(target).resolve().parent)
    sys.argv[:] = options.command
    patch()
    if options.m:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(str(Path(target).absolute()), run_name="__main__")


if __name__ == "__main__":
    main()
