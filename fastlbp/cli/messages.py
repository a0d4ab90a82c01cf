"""What the commands say on the terminal."""

import sys


def printable(text: object) -> str:
    """Spell out control characters, with which a file's name could rewrite the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def complain(message: object) -> None:
    """Print one line on standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(f"fastlbp: {printable(message)}", sys.stderr)


def on_terminal() -> bool:
    """Whether somebody is there to see a progress bar."""
    return sys.stderr.isatty()
