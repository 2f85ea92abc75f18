"""`Source`: what text and event logs have in common. It yields tokens, in chunks of UTF-8."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from mindvec.io.files import CHUNK_BYTES

SAMPLE_LENGTH = 1 << 16
"""The bytes of tokens that `Source.hint` is given."""


class Source(Protocol):
    name: str
    nouns: tuple[str, str, str]  # what messages call a token, a sentence and the whole input

    def fingerprint(self) -> str | None:
        """Returns a hash that changes with the tokens, or None if the text cannot be reread."""

    def stamp(self) -> object:
        """Returns a cheap value that differs after any write to the text."""

    def chunks(self) -> Iterator[bytes]:
        """Yields the text in chunks. No token spans two chunks."""

    def hint(self, sample: str) -> str | None:
        """Returns advice if the sample of tokens suggests another tokenizer."""


class Piece(Protocol):
    """A part of a source that can be read by itself, also in another process."""

    size: int  # in bytes on disk
    findings: Any  # what reading found besides the tokens, fit for JSON

    def fingerprint(self) -> str | None: ...

    def state(self) -> str | None:
        """Returns a hash that changes with the tokens, without opening a file, if it can."""

    def read(self, on_bytes: Callable[[int], object]) -> Iterator[bytes]:
        """Yields chunks as `Source.chunks` does, and tells how many more bytes have been read."""


@runtime_checkable
class Divisible(Protocol):
    """A source whose text is that of its pieces, one after another."""

    def state(self) -> str | None:
        """See `Piece.state`."""

    def pieces(self) -> Sequence[Piece]:
        """Returns pieces that depend only on the text, and never on the machine."""

    def conclude(self, findings: Sequence[Any]) -> None:
        """Takes the findings of all pieces, and reports them."""


def hash_files(digest: hashlib._Hash, paths: Iterable[Path]) -> str:
    for path in paths:
        digest.update(f"\0{path.suffix} {path.stat().st_size}\0".encode(errors="replace"))
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                digest.update(data)
    return digest.hexdigest()


def stamp_of(paths: Iterable[Path]) -> object:
    """Returns a cheap value that changes when any of the files is written or replaced."""
    found = (path.stat() for path in paths if path.exists())
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found]


def wait_for_a_new_tick(paths: Iterable[Path]) -> None:
    """Makes sure that a further write would change `stamp_of`, although file times are coarse."""
    newest = max((path.stat().st_ctime_ns for path in paths if path.exists()), default=0)
    tick = 0.01 if newest % 10**9 else 2.0
    time.sleep(min(max(newest / 1e9 + tick - time.time(), 0), tick))
