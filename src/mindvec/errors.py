"""The errors that mindvec raises on purpose. The command line prints them without a traceback."""

import difflib

ERROR_PREFIX = "mindvec: error: "
"""Starts a command's error line. The launcher looks for it in the ranks' logs."""


class MindvecError(Exception):
    """A failure during a run. The command exits with status 1."""


class InputError(MindvecError, ValueError):
    """A bad setting or input file. The command exits with status 2."""


class WriteError(MindvecError, OSError):
    """A file could not be written. Nothing of it is left, and earlier files are whole."""


class DivergedError(MindvecError):
    """Training blew up, so there are no vectors worth keeping."""


class NotInstalledError(MindvecError, ImportError):
    """A feature needs a package that the wheel mindvec-lookup leaves out."""


def suggestion(name: str, known: list[str]) -> str:
    """A clause that names the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def on_one_line(reason: object) -> str:
    """Returns the whole of another library's message, without its line breaks and rules."""
    return " ".join(word for word in str(reason).split() if not word.startswith("-----"))
