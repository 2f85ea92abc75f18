"""Vectors for words outside the vocabulary, from their character n-grams."""

from __future__ import annotations

import io
import os
import threading
import weakref
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mindvec.corpus.subwords import LENGTHS, Hashes, SubwordIndex
from mindvec.errors import InputError
from mindvec.files import publishing_bytes
from mindvec.kernels.layout import Floats
from mindvec.objectives import MAX_NGRAM

FILE_NAME = "subwords.npz"
SUBWORDS_VERSION = 2

# By process id, because a forked child would wait forever for a lock that its parent held.
# Reentrant, because rotated subwords fetch their originals.
_fetch_locks: dict[int, threading.RLock] = {}


class SubwordRows(NamedTuple):
    hashes: Hashes
    rows: Floats
    offset: Floats  # the vector that centering subtracted from the word vectors
    lengths: range = LENGTHS

    def write(self, path: Path) -> None:
        """The default lengths are written as version 1, which earlier releases read too."""
        entries: dict[str, Any] = {"version": 1}
        if self.lengths != LENGTHS:
            entries = {"version": 2, "min_ngram": self.lengths[0], "max_ngram": self.lengths[-1]}
        with publishing_bytes(path) as file:
            np.savez(file, **entries, hashes=self.hashes, rows=self.rows, offset=self.offset)

    @classmethod
    def read(cls, path: Path, file: Any = None) -> SubwordRows:
        """Reads the archive at `path`, from `file` if it is open already."""
        try:
            with np.load(file or path, allow_pickle=False) as stored:
                if stored["version"] > SUBWORDS_VERSION:
                    raise ValueError("its format version needs a newer mindvec")
                lengths = LENGTHS
                if stored["version"] > 1:
                    lengths = range(stored["min_ngram"], stored["max_ngram"] + 1)
                if not 1 <= lengths.start < lengths.stop <= MAX_NGRAM + 1:
                    raise ValueError(f"its n-gram lengths are not from 1 to {MAX_NGRAM}")
                return cls(stored["hashes"], stored["rows"], stored["offset"], lengths)
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the subwords in {path}: {error}") from None


class UnseenWords:
    """The subword rows are several times the vectors' size, so they are fetched on first use."""

    _stored: SubwordRows | None = None
    _index: SubwordIndex | None = None

    def __init__(self, fetch: Callable[[], SubwordRows]) -> None:
        self._fetch = fetch

    @classmethod
    def open(cls, path: Path) -> UnseenWords:
        """Opens the archive now, so that a file that later takes its name is never read."""
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise InputError(f"cannot read the subwords in {path}: {error.strerror}") from None
        status = os.fstat(descriptor)

        def fetch() -> SubwordRows:
            return SubwordRows.read(path, _SharedFileReader(descriptor, status))

        weakref.finalize(fetch, os.close, descriptor)
        return cls(fetch)

    def __getstate__(self) -> dict[str, Any]:
        return {"_stored": self.stored}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle holds the rows with their index."""
        self._stored = state["_stored"] if "_stored" in state else state["_fetched"][0]

    @property
    def stored(self) -> SubwordRows:
        if self._stored is None:
            with _fetch_locks.setdefault(os.getpid(), threading.RLock()):
                if self._stored is None:
                    self._stored = self._fetch()
                    del self._fetch  # closes any file
        return self._stored

    def vector(self, word: str) -> Floats | None:
        """Returns the mean of the word's trained n-grams, or None if it has none."""
        stored = self.stored
        self._index = self._index or SubwordIndex(stored.hashes, stored.lengths)
        rows = self._index.subwords_of([word]).rows
        return stored.rows[rows].mean(axis=0) - stored.offset if len(rows) else None

    def rotated(self, rotation: Floats) -> UnseenWords:
        """Returns the same subwords with every vector multiplied by `rotation`."""

        def fetch() -> SubwordRows:
            hashes, rows, offset, lengths = self.stored
            return SubwordRows(hashes, rows @ rotation, offset @ rotation, lengths)

        return UnseenWords(fetch)


class _SharedFileReader(io.RawIOBase):
    """Reads an open file without moving the descriptor's position, which forked processes share."""

    def __init__(self, descriptor: int, status: os.stat_result) -> None:
        self._descriptor, self._status, self._position = descriptor, status, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (0, self._position, self._status.st_size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = os.pread(
            self._descriptor, self._status.st_size if size < 0 else size, self._position
        )
        now = os.fstat(self._descriptor)
        if (now.st_size, now.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns):
            raise ValueError(
                "the file was overwritten after the vectors were loaded. Load them again"
            )
        self._position += len(data)
        return data
