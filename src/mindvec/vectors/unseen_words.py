"""Vectors for words outside the vocabulary, from their character n-grams."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindvec.corpus.subwords import Hashes, SubwordIndex
from mindvec.errors import InputError
from mindvec.files import publishing_bytes
from mindvec.kernels.layout import Floats

FILE_NAME = "subwords.npz"
SUBWORDS_VERSION = 1


class SubwordRows(NamedTuple):
    hashes: Hashes
    rows: Floats
    offset: Floats  # that centering took off the words' vectors

    def write(self, path: Path) -> None:
        with publishing_bytes(path) as file:
            np.savez(file, version=SUBWORDS_VERSION, **self._asdict())

    @classmethod
    def read(cls, path: Path) -> SubwordRows:
        try:
            with np.load(path, allow_pickle=False) as stored:
                if stored["version"] > SUBWORDS_VERSION:
                    raise ValueError("its format version needs a newer mindvec")
                return cls(*(stored[name] for name in cls._fields))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the subwords in {path}: {error}") from None


class UnseenWords:
    """The rows are several times the vectors' size, so they are fetched on first use."""

    def __init__(self, fetch: Callable[[], SubwordRows]) -> None:
        self._fetch = fetch

    @cached_property
    def stored(self) -> SubwordRows:
        return self._fetch()

    def vector(self, word: str) -> Floats | None:
        """The mean of the word's n-grams that were trained, or None if none was."""
        rows = self._index.pieces([word]).rows
        return self.stored.rows[rows].mean(axis=0) - self.stored.offset if len(rows) else None

    @cached_property
    def _index(self) -> SubwordIndex:
        return SubwordIndex(self.stored.hashes)
