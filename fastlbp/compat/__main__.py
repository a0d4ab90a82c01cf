"""Run an unedited Python script or module with the drop-ins patched in, in its workers too."""

import argparse
import atexit
import contextlib
import io
import os
import pkgutil
import runpy
import sys
import tempfile
import types
from pathlib import Path

from fastlbp.compat.patching import patch, patched_names
from fastlbp.compat.tally import VARIABLE, report


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m fastlbp.compat",
        "%(prog)s [-h] [--report] (SCRIPT | -m MODULE) [ARGS ...]",
        __doc__,
    )
    parser.add_argument("--report", action="store_true", help="count the calls that were replaced")
    parser.add_argument("-m", action="store_true", help="run a module, as python -m does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.command:
        parser.error("name the script to run")
    target = options.command[0]
    if not (options.m or Path(target).exists()):
        parser.error(f"there is no script {target!r}")
    sys.argv[:] = options.command
    if options.report:
        _report_at_exit()
    patch()
    _patch_fresh_processes()
    _run(target, is_module=options.m)


def _run(target: str, *, is_module: bool) -> None:
    """Run a program as Python does, in a ``__main__`` that stays to the end.

    ``runpy``'s public functions take theirs away after its last line, when pools and exit handlers
    have yet to pickle its functions.
    """
    sys.modules["__main__"] = program = types.ModuleType("__main__")
    run_as_main, path = vars(runpy)["_run_module_as_main"], Path(target).absolute()
    if is_module:
        run_as_main(target)
    elif pkgutil.get_importer(str(path)):  # a folder or an archive
        sys.path[: not sys.flags.safe_path] = [str(path)]
        run_as_main("__main__", alter_argv=False)
    else:
        if not sys.flags.safe_path:
            sys.path[0] = str(path.resolve().parent)
        program.__file__, source = str(path), path.read_bytes()
        code = pkgutil.read_code(io.BytesIO(source)) or compile(source, path, "exec")
        exec(code, vars(program))


def _patch_fresh_processes() -> None:
    """multiprocessing, joblib and Dask each start workers their own way, but all pass these on."""
    startup = str(Path(__file__).with_name("startup"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")]))
    os.environ["FASTLBP_COMPAT_PREFIX"] = sys.prefix


def _report_at_exit() -> None:
    handle, path = tempfile.mkstemp(prefix="fastlbp-calls-")
    os.close(handle)
    os.environ[VARIABLE], parent = path, os.getpid()

    @atexit.register
    def print_report() -> None:
        if os.getpid() == parent:
            print(report(path, patched_names()), file=sys.stderr)
            with contextlib.suppress(OSError):  # Windows keeps a file that is still open.
                Path(path).unlink()


if __name__ == "__main__":
    main()
