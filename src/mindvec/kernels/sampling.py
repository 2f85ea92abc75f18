"""The distributions that training draws from, as the integer tables that the kernels read."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import MAX_CONTEXTS

_CERTAIN = 2**32 - 1

# Words are assigned to the parts of the noise this many at a time. With single words, the hardware
# prefetcher runs on from one thread's row into another thread's, and nothing is gained.
_CONSECUTIVE_WORDS = 64
_MIN_WORDS_PER_PART = 2048
_MAX_PARTS = 4


class Side(IntEnum):
    """Where a center's contexts lie in its line."""

    EARLIER = -1
    BOTH = 0
    LATER = 1


@dataclass(frozen=True)
class Sampling:
    """The tables and settings that decide which windows a block gives in an epoch."""

    keep: NDArray[np.uint32]  # [words]: a token survives if its 32-bit draw is at most this
    noise: NDArray[np.uint32]  # [parts, runs, 4]: the NoiseColumn of csrc/common/mindvec.h
    seed: int
    window: int
    negatives: int
    slots: int  # the most contexts in a window; a wider window is split
    shortest_reach: int = 1  # a window reaches from this far up to `window`, at random
    side: Side = Side.BOTH

    @classmethod
    def from_counts(
        cls,
        counts: NDArray[np.int64],
        *,
        sample: float,
        ns_exponent: float,
        seed: int,
        window: int,
        negatives: int,
        slots: int = MAX_CONTEXTS,
        noise_parts: int = 1,
        fixed_window: bool = False,
        side: Side = Side.BOTH,
    ) -> Sampling:
        keep = _thresholds(keep_probabilities(counts, sample))
        noise = noise_tables(counts, ns_exponent, noise_parts)
        shortest_reach = window if fixed_window else 1
        slots = min(slots, 2 * window if side == Side.BOTH else window)
        return cls(keep, noise, seed, window, negatives, slots, shortest_reach, side)


def keep_probabilities(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    """Returns sqrt(t/f) + t/f for a word of frequency f, the rule of gensim and the C tool."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1.0))


def noise_probabilities(counts: NDArray[np.int64], exponent: float) -> NDArray[np.float64]:
    """Returns the unigram distribution raised to a power. Logarithms keep it from overflowing."""
    logs = np.clip(exponent, -1e300, 1e300) * np.log(counts)
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


def noise_parts_for(threads: int, words: int) -> int:
    """Returns the number of noise parts: one per thread, while each resembles the vocabulary."""
    return max(1, min(threads, words // _MIN_WORDS_PER_PART, _MAX_PARTS))


def noise_tables(counts: NDArray[np.int64], exponent: float, parts: int) -> NDArray[np.uint32]:
    """Returns alias tables over runs of equally frequent words. Their mean is the noise.

    Each thread draws its negatives from one of the tables, so that threads seldom write the same
    row (csrc/cpu/span_queue.h). The words are assigned round-robin, so the parts look alike.
    The parts are cut to equal weight, and only the run at a cut belongs to two parts.
    """
    owners = np.arange(len(counts)) // _CONSECUTIVE_WORDS % parts
    firsts = np.flatnonzero(np.diff(counts, prepend=-1) | np.diff(owners, prepend=0))
    sizes = np.diff(firsts, append=len(counts))
    weights = np.add.reduceat(noise_probabilities(counts, exponent), firsts)
    order = np.argsort(owners[firsts], kind="stable")
    edges = np.concatenate([[0.0], np.cumsum(weights[order])]) * parts
    tables = []
    for part in range(parts):
        weights[order] = np.diff(np.clip(edges, part, part + 1))
        tables.append(np.column_stack([alias_table(weights / weights.sum()), firsts, sizes]))
    return np.array(tables, np.uint32)


def alias_table(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Returns Walker's table: equally likely columns, each split between its outcome and an alias.

    Lay the shortfalls of the light columns end to end, and the surpluses of the heavy ones beside
    them. A light column is topped up by the heavy one whose surplus covers its shortfall's start.
    A heavy column that thereby gives too much is topped up by the next heavy one.
    """
    share = probabilities * len(probabilities)
    is_heavy = share >= min(1.0, share.max())
    heavy, light = np.flatnonzero(is_heavy), np.flatnonzero(~is_heavy)
    shortfalls = np.concatenate([[0.0], np.cumsum(1 - share[light])])
    surpluses = np.cumsum(share[heavy] - 1)[:-1]  # the last heavy column takes the rounding error

    alias = np.arange(len(share))
    alias[light] = heavy[np.searchsorted(surpluses, shortfalls[:-1], side="right")]
    alias[heavy[:-1]] = heavy[1:]
    given = shortfalls[np.minimum(np.searchsorted(shortfalls, surpluses), len(light))]
    share[heavy[:-1]] = 1 - (given - surpluses)
    return np.stack([_thresholds(share), alias.astype(np.uint32)], axis=1)


def _thresholds(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]:
    return np.asarray(np.clip(probabilities * 2**32, 0, _CERTAIN), dtype=np.uint32)
