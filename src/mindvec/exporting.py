"""Exports vectors in the formats that other tools load."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mindvec import compression
from mindvec.errors import InputError
from mindvec.files import make_folder, user_path
from mindvec.vectors.binary_format import write_binary_vectors
from mindvec.vectors.npy_format import word_list_of, write_npy_vectors
from mindvec.vectors.projector_format import FILE_NAMES, write_projector_vectors
from mindvec.vectors.reordering import Vocabulary, reordered
from mindvec.vectors.text_format import write_text_vectors
from mindvec.vectors.word_vectors import WordVectors


def _write_mindir(vectors: WordVectors, path: Path) -> None:
    from mindvec.model.lookup import write_mindir_vectors  # the one format that needs MindSpore

    write_mindir_vectors(vectors, path)


# For each format: its writer, and the name of its file if the user gives none.
FORMATS: dict[str, tuple[Callable[[WordVectors, Path], None], str]] = {
    "text": (write_text_vectors, "vectors.txt"),
    "binary": (write_binary_vectors, "vectors.bin"),
    "glove": (partial(write_text_vectors, header=False), "vectors.glove.txt"),
    "npy": (write_npy_vectors, "vectors.npy"),
    "projector": (write_projector_vectors, "projector"),
    "mindir": (_write_mindir, "vectors.mindir"),
}
_BY_SUFFIX = {".bin": "binary", ".npy": "npy", ".mindir": "mindir"}


def export(
    vectors: WordVectors,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    padding: str | None = None,
    unknown: str | None = None,
) -> None:
    """Writes the vectors in one of FORMATS: by default that of the path's suffix, or else text.

    With a `vocabulary`, the rows are its words in its order. `padding` and `unknown` name a row of
    zeros and a row with the mean vector.
    """
    path = user_path(path)
    format = format_for(path, format)
    if any(option is not None for option in (vocabulary, padding, unknown)):
        words = vectors.words if vocabulary is None else vocabulary
        vectors = reordered(vectors, words, padding, unknown)
    if not vectors.matrix.size:
        raise InputError("there are no vectors to export")
    make_folder(path.parent)
    FORMATS[format][0](vectors, path)


def format_for(path: Path, format: str | None) -> str:
    """Returns the format to write, and refuses a path that does not suit that format."""
    is_compressed = path.suffix.lower() in compression.WRITERS
    suffix = (path.with_suffix("") if is_compressed else path).suffix.lower()
    format = format or _BY_SUFFIX.get(suffix, "text")
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    if (path.is_dir() and format != "projector") or suffix == ".ckpt":
        raise InputError(f"--output must name the {format} file to write, not {path}")
    if is_compressed and format not in ("text", "binary", "glove"):
        raise InputError(f"the {format} format cannot be compressed, as the name {path} asks")
    return format


def files_of(path: Path, format: str) -> list[Path]:
    """Lists the files that an export to the path writes."""
    if format == "projector":
        return [path / name for name in FILE_NAMES]
    return [path, word_list_of(path)] if format in ("npy", "mindir") else [path]
