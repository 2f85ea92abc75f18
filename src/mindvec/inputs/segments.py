"""A text's tokens on disk under provisional ids, in segments that each have their own vocabulary.

Which words are kept is known only once all text is counted, and renumbering the ids is far cheaper
than reading the text again. A segment ends when its vocabulary is full, which bounds the memory.

A segment's int32 ids are followed by its words, which are sorted by their buckets:

    int64 [2, BUCKETS + 1]   where each bucket starts among the words, and in their listing
    int64 [words]            their counts
    int32 [words]            their ids
    bytes                    their listing
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.io.crc import crc32
from mindvec.kernels.counter import BUCKETS, TokenCounter, renumbered
from mindvec.kernels.layout import NO_WORD, Ids

MOST_WORDS, MOST_TEXT_BYTES = 1_500_000, 1 << 28  # of a segment, but for its last chunk
IDS_AT_ONCE = 1 << 20
_INDEX_BYTES = 16 * (BUCKETS + 1)


class Segment(NamedTuple):
    path: Path
    offset: int
    length: int  # of the ids, with a NO_WORD for each line feed
    words: int = 0

    def ids(self) -> Iterator[Ids]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for first in range(0, self.length, IDS_AT_ONCE):
                yield np.frombuffer(file.read(4 * min(IDS_AT_ONCE, self.length - first)), np.int32)

    def counted(self, buckets: range) -> tuple[bytes, NDArray[np.int64]]:
        """Returns the listing and the counts of the words in these buckets."""
        with self.path.open("rb", buffering=0) as file:
            index = np.frombuffer(self._read(file, 0, _INDEX_BYTES), np.int64).reshape(2, -1)
            (first, end), (start, stop) = index[:, [buckets.start, buckets.stop]].tolist()
            counts = self._read(file, _INDEX_BYTES + 8 * first, 8 * (end - first))
            listing = self._read(file, _INDEX_BYTES + 12 * self.words + start, stop - start)
        return listing, np.frombuffer(counts, np.int64)

    def ids_in(self, counter: TokenCounter) -> Ids:
        """Returns for each of the segment's ids that of the same word in `counter`, or NO_WORD."""
        with self.path.open("rb", buffering=0) as file:
            own = self._read(file, _INDEX_BYTES + 8 * self.words, 4 * self.words)
        found = np.empty(self.words, np.int32)
        found[np.frombuffer(own, np.int32)] = counter.find_listing(self.counted(range(BUCKETS))[0])
        return found

    def _read(self, file: IO[bytes], after_ids: int, size: int) -> bytes:
        return os.pread(file.fileno(), size, self.offset + 4 * self.length + after_ids)


class SegmentWriter:
    """Counts chunks of tokens into one file of segments."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.segments: list[tuple[int, int, int]] = []  # the fields that follow a Segment's path
        self.tokens = self.checksum = 0
        self._begin_segment()

    def add(self, chunk: bytes) -> None:
        self._write(self._counter.add(chunk))
        self._text_bytes += len(chunk)
        if len(self._counter) >= MOST_WORDS or self._text_bytes >= MOST_TEXT_BYTES:
            self.end_segment()

    def end_segment(self) -> None:
        counter, buckets = self._counter, self._counter.buckets()
        self.segments.append((self._offset, (self._file.tell() - self._offset) // 4, len(counter)))
        order = np.argsort(buckets, kind="stable").astype(np.int32)
        listing, counts = np.frombuffer(counter.listing(order), np.uint8), counter.counts()
        starts = np.append(0, np.bincount(buckets, minlength=BUCKETS).cumsum())
        byte_starts = np.append(0, np.flatnonzero(listing == ord(" ")) + 1)[starts]
        for array in (starts, byte_starts, counts[order], order, listing):
            self._write(array)
        self.tokens += int(counts.sum())
        self._begin_segment()

    def _begin_segment(self) -> None:
        self._counter, self._offset, self._text_bytes = TokenCounter(), self._file.tell(), 0

    def _write(self, array: NDArray[Any]) -> None:
        self.checksum = crc32(array.data, self.checksum)
        self._file.write(array.data)


Numbering = Callable[[Segment], Ids]
"""Gives a new id for each of a segment's ids, or NO_WORD for a word that is to be dropped."""


def renumbered_ids(
    segments: Iterable[Segment], numbering: Numbering, after_word: bool = False
) -> Iterator[Ids]:
    """Yields the kept words' new ids, with one NO_WORD after each line that keeps a word.

    `after_word` says that the first line has kept a word before these segments.
    """
    for segment in segments:
        new_ids = numbering(segment)
        for spooled in segment.ids():
            if len(ids := renumbered(spooled, new_ids, after_word)):
                after_word = bool(ids[-1] != NO_WORD)
                yield ids
