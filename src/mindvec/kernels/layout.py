"""The arrays that Python and the kernels exchange. csrc/mindvec.h has the same constants."""

from __future__ import annotations

import contextlib
import mmap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]

NO_WORD = -1
"""Marks a line's end in a block of tokens, and an empty slot in a sample."""

MAX_CONTEXTS = 10
"""The most contexts that share one draw of negatives."""

ROW_MULTIPLE = 16
"""The floats in a cache line. The kernel's tables have a multiple of this many columns."""


class Blocks(NamedTuple):
    """Stretches of the corpus. A row is a block's own tokens, with `halo` more on either side."""

    tokens: Ids  # [blocks, halo + own + halo]
    indices: Ids  # [blocks]: each block's place in the corpus
    halo: int


class Samples(NamedTuple):
    """Each context is scored against its sample's center and negatives."""

    contexts: Ids  # [samples, slots], filled from the left and padded with NO_WORD
    centers: Ids  # [samples]
    negatives: Ids  # [samples, negatives]


class Tiles(NamedTuple):
    """Samples in groups of neighbours, whose windows overlap.

    A group lists each of its contexts once, which halves the rows that a step gathers and scatters.
    """

    contexts: Ids  # [tiles, width]; a spare slot holds some valid id and makes no pair
    centers: Ids  # [tiles, height]
    negatives: Ids  # [tiles, height, negatives]
    pairs: NDArray[np.uint8]  # [tiles, width, height]: how often a context is in a center's window


@dataclass(frozen=True)
class Tally:
    """Sums that add across steps."""

    loss: float = 0.0
    pairs: float = 0.0
    words: float = 0.0  # before subsampling

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.loss + other.loss, self.pairs + other.pairs, self.words + other.words)

    @property
    def mean_loss(self) -> float | None:
        """The loss per pair, or None where there was no pair."""
        return self.loss / self.pairs if self.pairs else None


def padded_columns(dimensions: int) -> int:
    """The width of a kernel table that holds vectors of this many dimensions."""
    return -(-dimensions // ROW_MULTIPLE) * ROW_MULTIPLE


def zero_table(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line and, where Linux allows, lie in huge pages.

    Rows are read at random, so with small pages nearly every row would miss the TLB too.
    """
    memory = mmap.mmap(-1, rows * columns * 4, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(OSError):  # a kernel built without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, columns)
