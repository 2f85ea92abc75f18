"""The earlier vectors that a run adapts. Checkpoints hold them, so their file is read only once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

_PREFIX = "origin."
_WORDS_FOR_LENGTH = 5000  # the text's own words come first
LARGE_NORM = 20
"""Pre-trained vectors with a larger mean norm train badly, and may diverge."""


@dataclass(frozen=True)
class Origin:
    """A row for each word of the text, and then for each earlier word that the text lacks."""

    vectors: Floats  # as their owner exported them; zeros for a new word
    known: NDArray[np.uint8]  # 1 for an earlier word
    offset: Floats  # added to all rows for training, and subtracted on export
    # The earlier n-grams that the run does not train, if any. Unseen words still use them.
    subword_hashes: NDArray[np.uint8] | None = None  # as little-endian bytes
    subword_rows: Floats | None = None  # with `offset`, as the trained rows
    pooling: Floats | None = None  # the words' weights, if both runs train on pairs

    @property
    def start(self) -> Floats:
        return self.vectors + self.offset

    @property
    def lengths(self) -> Floats:
        """The length of each word's vector. A new word gets the usual length."""
        lengths = np.sqrt(np.einsum("wd,wd->w", self.vectors, self.vectors))
        usual = np.median(lengths[lengths > 0][:_WORDS_FOR_LENGTH]) if lengths.any() else 1
        return np.where(self.known, lengths, np.float32(usual))

    def noise_of_new_words(self, seed: int) -> NDArray[np.float64]:
        """Returns what is added to the start of each row that is not `known`."""
        shape = len(self.known) - np.count_nonzero(self.known), len(self.offset)
        return np.random.default_rng(seed).uniform(-1, 1, shape) / len(self.offset)

    def exported(self, input_table: Floats) -> Floats:
        """Subtracts the offset. A row that has not moved gives its earlier vector exactly."""
        return self.vectors + (input_table - self.start)

    def penalty(self, input_table: Floats) -> float:
        """Half the squared distance of the known rows from their start."""
        moved = input_table - self.start
        return float(np.einsum("wd,wd->w", moved, moved) @ self.known.astype(float)) / 2

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        return {_PREFIX + name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Origin | None:
        own = {n.removeprefix(_PREFIX): a for n, a in arrays.items() if n.startswith(_PREFIX)}
        return cls(**own) if own else None
