"""The arrays that Python and the kernels exchange. csrc/common/mindvec.h has the same constants."""

from __future__ import annotations

import contextlib
import mmap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]

NO_WORD = -1
"""Marks a line's end in a block of tokens, and an empty slot in a window."""

MAX_CONTEXTS = 10
"""The most contexts that share one draw of negatives."""

SPARE_OWNERS = 256
"""The padding of `SubwordLists` belongs to this many places."""

ROW_MULTIPLE = 16
"""The floats in a cache line. The kernel's tables have a multiple of this many columns."""


class Blocks(NamedTuple):
    """Blocks of the corpus. A row holds a block's own tokens, with `halo` more on either side."""

    tokens: Ids  # [blocks, halo + own + halo]
    indices: Ids  # [blocks]: each block's place in the corpus
    halo: int


class Samples(NamedTuple):
    """Windows, whose contexts are each scored against the window's center and negatives."""

    contexts: Ids  # [windows, slots], filled from the left and padded with NO_WORD
    centers: Ids  # [windows]
    negatives: Ids  # [windows, negatives]

    @classmethod
    def blank(cls, count: int, slots: int, negatives: int) -> Samples:
        """Returns uninitialised arrays for `count` windows."""
        shapes = (count, slots), (count,), (count, negatives)
        return cls(*(np.empty(shape, np.int32) for shape in shapes))


class Panels(NamedTuple):
    """Panels of neighbouring windows, which list each context once and share their negatives."""

    contexts: Ids  # [panels, width]; a spare slot holds some valid id and makes no pair
    outputs: Ids  # [panels, height + negatives]: the windows' centers, and then the negatives
    pairs: NDArray[np.uint8]  # [panels, width, height]: how often a context is in a center's window


class PanelLists(NamedTuple):
    """What is known of a batch of panels as a whole.

    An id's *first* is the place in the flattened batch where that id first occurs. Summing values
    by their firsts gives each word's sum, in an array whose size does not depend on the vocabulary.
    """

    context_firsts: Ids  # [panels * width]
    output_firsts: Ids  # [panels * (height + negatives)]
    window_shares: Floats  # [panels, height]: 1 / the rows in CBOW's mean, or 0 for padding
    load_factors: Floats  # [panels, height + negatives, 1]: the panel's repetition / the cap
    pair_count: Floats  # [1]


class SubwordLists(NamedTuple):
    """The subwords of a batch's distinct contexts, padded to a fixed capacity."""

    subword_rows: Ids  # [capacity]
    subword_firsts: Ids  # [capacity]
    subword_owners: Ids  # [capacity]: the context's first, or for padding a place past all contexts
    word_shares: Floats  # [panels, width]: 1 / the rows whose mean is that context's input


class WordSubwords(NamedTuple):
    """Word w is built of its own row and the subword rows `rows[starts[w] : starts[w + 1]]`."""

    starts: Ids  # [words + 1]
    rows: Ids

    def summed_by_subword(self, word_values: NDArray[Any]) -> NDArray[Any]:
        """Returns for each subword the sum of the values of the words that have it."""
        return np.bincount(self.rows, np.repeat(word_values, np.diff(self.starts)))


class Anchors(NamedTuple):
    """L2-SP: each pair adds, for its input row, strength / 2 * |row - start|^2 to the loss."""

    start: Floats  # [words, columns]
    strengths: Floats  # [words]: 0 leaves a row free, and infinity freezes it


class Method(NamedTuple):
    """How the CPU kernel trains. With unshared negatives, it trains only plain skip-gram."""

    shares_negatives: bool = False
    is_cbow: bool = False
    is_lockstep: bool = False  # several threads give the same bytes in every run
    smoothing: float = 0.0
    fixed_one: int = 0  # the int16 value that represents 1.0, or 0 for float tables
    has_bands: bool = False  # draws skip-gram's pairs as csrc/cpu/bands.h does


@dataclass(frozen=True)
class Tally:
    """The loss and the counts of training, as sums that add across steps."""

    loss: float = 0.0
    pairs: float = 0.0
    words: float = 0.0  # before subsampling
    terms: tuple[float, ...] = ()  # with several loss terms: their sums, then their counts

    @classmethod
    def from_sums(cls, sums: Sequence[float]) -> Tally:
        return replace(cls(*sums[:3]), terms=tuple(sums[3:]))  # type: ignore[arg-type]

    @property
    def sums(self) -> list[float]:
        return [self.loss, self.pairs, self.words, *self.terms]

    def __add__(self, other: Tally) -> Tally:
        return self.from_sums(list(map(sum, zip_longest(self.sums, other.sums, fillvalue=0.0))))

    @property
    def mean_loss(self) -> float | None:
        """The loss per pair, or None where there was no pair."""
        return self.loss / self.pairs if self.pairs else None


def padded_columns(dimensions: int) -> int:
    """Returns the width of a kernel table that holds vectors of this many dimensions."""
    return -(-dimensions // ROW_MULTIPLE) * ROW_MULTIPLE


def zero_table(rows: int, columns: int) -> Floats:
    """Returns a table of zeros that starts on a cache line and, where Linux allows, in huge pages.

    Rows are read at random, so with small pages nearly every row would miss the TLB too.
    """
    memory = mmap.mmap(-1, rows * columns * 4, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(OSError):  # Linux may be built without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, columns)


def release_table(table: Floats) -> None:
    """Gives the memory of a `zero_table` back to the system, whoever still refers to it."""
    owner: Any = table
    while isinstance(owner, np.ndarray):
        owner = owner.base
    owner.obj.madvise(mmap.MADV_DONTNEED)
