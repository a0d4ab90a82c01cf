"""Errors as text."""

import os


def describe_error(error: BaseException) -> str:
    """Return an error as one line, with the file first where it has one."""
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{os.fsdecode(error.filename)}: {error.strerror}"
    return " ".join(str(error).splitlines()) or type(error).__name__
