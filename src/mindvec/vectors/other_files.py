"""Says what a file seems to be, when it was given as vectors and holds none that can be read."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path

from mindvec.errors import InputError

_CONVERT = "Build mindvec.WordVectors(words, matrix) from it in Python, and export that"

# By the first line that is not a row of vectors. The first pattern that matches is used.
_KINDS = {
    rb"(?i)\s*<(!doctype|html|head|body|\?xml|error|!--)": (
        "a web page, such as the error page of a failed download. Download the vectors again"
    ),
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    rb"\S*/annex/objects/": "a git-annex pointer. Fetch the file itself with `git annex get`",
    rb"\x89HDF": f"an HDF5 file. {_CONVERT}",
    rb"PAR1|ARROW1": f"a Parquet or Arrow table. {_CONVERT}",
    rb"SQLite format 3": f"an SQLite database, such as a Magnitude file. {_CONVERT}",
    rb"7z\xbc\xaf|Rar!": "a 7z or RAR archive. Unpack it, and give the vector file inside",
    rb".*[\0-\x08]": "a binary file of an unknown format",
    rb'\s*[\[{]\s*(["\[{]|$)': f"JSON. {_CONVERT}",
    rb'"[^"]+"([ \t]"[^"]+"){2}': "a table from R. Write it with quote=FALSE, col.names=FALSE",
    rb".*[\[(]\s*-?\d": "a table with brackets around its values. Remove them and any commas",
    rb"\S+(\s+-?\d+,\d+){2,}\s*$": "a table with decimal commas. Use decimal points",
    rb".*\d\"?[,;|] ?\"?-?\.?\d": (
        "a table with commas, semicolons or bars between its values. Use spaces or tabs"
    ),
    rb"[^\s,]*(,[^\s,]+){2,}\s*$": "a CSV table. Use spaces or tabs, and no column names",
}


def file_kind_hint(line: bytes) -> str:
    """Returns a sentence on what a file with this line seems to be, or else nothing."""
    kinds = (kind for pattern, kind in _KINDS.items() if re.match(pattern, line[:200]))
    return next((f". The file seems to be {kind}" for kind in kinds), "")


def quoted(line: bytes) -> str:
    text = line[:400].decode(errors="replace").rstrip()
    return repr(text[:60]) + ("..." if len(text) > 60 else "")


def refuse_archives_of_arrays(path: Path) -> None:
    """NumPy and PyTorch save zip archives, which hold no vector file to unpack."""
    try:
        with path.open("rb") as file:
            names = zipfile.ZipFile(file).namelist() if file.read(2) == b"PK" else []
    except (zipfile.BadZipFile, OSError):
        return
    if names and all(name.endswith(".npy") for name in names):
        arrays = ", ".join(name.removesuffix(".npy") for name in names[:10])
        raise InputError(
            f"{path} is a NumPy .npz archive, with the arrays {arrays}. Open it with numpy.load. "
            f"{_CONVERT}"
        )
    if any(name.endswith("/data.pkl") for name in names):
        raise InputError(f"{path} is a PyTorch file, whose pickle is never opened. {_CONVERT}")
