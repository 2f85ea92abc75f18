"""How a model of pairs weighs its words. The weights are fixed before training starts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mindvec.kernels.layout import Floats, WordSubwords
from mindvec.model.origin import Origin

POOLING_WEIGHTS = "pooling_weights"  # the array of `PairWeights.pooling` in a checkpoint


class PairWeights(NamedTuple):
    """Every word starts in a text with the length of its IDF, however long its vector is.

    Training then changes the vectors' lengths too, and so learns which words matter.
    """

    pooling: Floats  # a factor for each word's vector, and last for an unknown word's unit vector
    row_counts: Floats  # the number of rows that each word of the text is the mean of
    row_lengths: Floats  # the usual length of those rows, which a row's rate follows

    @classmethod
    def of(cls, idf: Floats, origin: Origin | None, subwords: WordSubwords | None) -> PairWeights:
        """`idf` has a value for each word, and last one for an unknown word."""
        counts = np.ones(len(idf) - 1, np.float32)
        if subwords:
            counts[: len(subwords.starts) - 1] += np.diff(subwords.starts)
        lengths = origin.lengths if origin else counts**-0.5  # of a mean of random unit rows
        weights = np.divide(idf[:-1], lengths, np.zeros_like(lengths), where=lengths > 0)
        if origin and origin.pooling is not None:  # whose lengths have been learned already
            weights = np.where(origin.pooling > 0, origin.pooling, weights)
        return cls(np.append(weights, idf[-1]), counts, lengths * np.sqrt(counts))
