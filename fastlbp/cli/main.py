"""Fast texture features and classifiers for images, on ordinary CPUs."""

import argparse
import glob
import importlib
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from typing import NoReturn

import fastlbp
from fastlbp.cli.messages import complain
from fastlbp.io.errors import describe_error

# Each module has a docstring (its help), add_arguments(parser) and run(args) -> int.
COMMANDS = (
    "extract", "map", "evaluate", "train", "calibrate", "validate", "predict", "segment", "demo",
)  # fmt: skip

_SECONDS_TO_UNWIND = 0.6


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 if some images failed, 2 on an error, 130 after Ctrl-C."""
    words = sys.argv[1:] if argv is None else [str(word) for word in argv]
    try:
        if argv is None:
            _enforce_ctrl_c()
            if isinstance(sys.stdout, io.TextIOWrapper):  # No name may cost a run its results.
                sys.stdout.reconfigure(errors="backslashreplace")
        if not (words and words[0] in COMMANDS):
            _overview().parse_args(words or ["--help"])
        command = importlib.import_module(f"fastlbp.cli.{words[0]}")
        parser = argparse.ArgumentParser(
            f"fastlbp {words[0]}",
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(parser)
        # Intermixed parsing forgets a "--", after which names may start with a dash.
        parse = parser.parse_args if "--" in words else parser.parse_intermixed_args
        args = parse(words[1:])
        if isinstance(getattr(args, "images", None), list):
            args.images = [name for word in args.images for name in _expanded(word)]
        status: int = command.run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        if argv is None:
            _exit_interrupted()
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        complain(f"error: {describe_error(error)}")
        return 2


def _expanded(word: str) -> list[str]:
    """Expand ``*`` and ``?``, which the shells of Windows leave to the program."""
    if os.path.lexists(word):
        return [word]
    return sorted(glob.glob(word.replace("[", "[[]"))) or [word]  # noqa: PTH207


def _enforce_ctrl_c() -> None:
    """End the process even inside the compiler, which delays the exception or swallows it."""
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach())

    def watch() -> None:
        if any(signal.SIGINT in received for received in iter(lambda: signals.recv(64), b"")):
            time.sleep(_SECONDS_TO_UNWIND)
            _exit_interrupted()

    threading.Thread(target=watch, daemon=True).start()


def _exit_interrupted() -> NoReturn:
    try:
        sys.stdout.flush()
        print("\nfastlbp: interrupted", file=sys.stderr, flush=True)
    finally:
        os._exit(130)  # A normal exit would wait for the workers' images.


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fastlbp", description=__doc__)
    parser.add_argument("--version", action="version", version=f"fastlbp {fastlbp.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        text = importlib.import_module(f"fastlbp.cli.{name}").__doc__ or ""
        commands.add_parser(name, help=text.partition("\n")[0])
    return parser
