"""How many streams may train at once on a GPU, and how fast each row may then move.

A stream takes its gradients from rows that it read a moment ago. The others that hold the same row
do so too, and all their changes add up, so a frequent row overshoots as in one large batch. The
remedy is the graph engine's (reference.MAX_RATE_TIMES_LOAD), with the expected load in place of the
measured one: the rate of a row, times the load that other streams have pending on it, is capped.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import MAX_CONTEXTS, Floats, WordSubwords
from mindvec.kernels.sampling import keep_probabilities, noise_probabilities

# Both come from benchmarks/staleness.py.
MOST_STREAMS = 2048
MAX_RATE_TIMES_STALE_LOAD = 1.5

WINDOWS_HELD = 7
"""About how many windows a stream trains before it gives its input rows back."""

Loads = tuple[NDArray[np.float64], NDArray[np.float64]]


class RateCaps(NamedTuple):
    input_caps: Floats  # [words + subwords]: each row's highest rate
    output_caps: Floats
    streams: int

    @classmethod
    def uncapped(cls, words: int, streams: int, subwords: int = 0) -> RateCaps:
        caps = np.full(words + subwords, np.inf, np.float32)
        return cls(caps, caps[:words], streams)


def anchored(caps: RateCaps, strengths: Floats, rate: float) -> RateCaps:
    """Returns the caps under L2-SP, whose regularisation is stale too.

    Each pending pair takes a share of up to rate * strength off its row's distance from the start.
    A cap scales gradient and regularisation alike, so it leaves their balance where it is.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        taken = 1 / (1 + 1 / (rate * strengths))
        lowered = caps.input_caps * np.minimum(1, rate / (MAX_RATE_TIMES_STALE_LOAD * taken))
    return caps._replace(input_caps=lowered.astype(np.float32))


def rate_caps_for(
    counts: NDArray[np.int64],
    *,
    sample: float,
    ns_exponent: float,
    window: int,
    rate: float,
    most_streams: int,
    subwords: WordSubwords | None = None,
    is_cbow: bool = False,
) -> RateCaps:
    """Returns the rate caps and the number of streams.

    There are as many streams as leave half of the kept tokens, and of the noise, at the full rate.
    """
    loads = loads_per_stream(counts, sample, ns_exponent, window, subwords, is_cbow)
    typical = max(_weighted_median(load) for load in loads)
    streams = min(1 + int(MAX_RATE_TIMES_STALE_LOAD / (rate * typical)), most_streams, MOST_STREAMS)
    return capped(loads, streams, MAX_RATE_TIMES_STALE_LOAD)


def loads_per_stream(
    counts: NDArray[np.int64],
    sample: float,
    ns_exponent: float,
    window: int,
    subwords: WordSubwords | None = None,
    is_cbow: bool = False,
) -> Loads:
    """Returns the expected sum of |dloss/dscore| that a stream has pending on each input row, and
    on each output row.

    A pair adds about a half through its center, and as much through all its negatives. A subword
    has the loads of all its words. A CBOW window is one pair, whose load every context takes.
    """
    kept = counts * keep_probabilities(counts, sample)
    kept /= kept.sum()
    contexts = min(window + 1, MAX_CONTEXTS)
    inputs = WINDOWS_HELD * contexts * kept
    if subwords:
        inputs = np.append(inputs, subwords.summed_by_subword(inputs))
    outputs = (kept + noise_probabilities(counts, ns_exponent)) / 2
    return inputs, outputs * (1 if is_cbow else contexts)


def capped(loads: Loads, streams: int, most: float) -> RateCaps:
    with np.errstate(divide="ignore", over="ignore"):
        inputs, outputs = ((most / ((streams - 1) * load)).astype(np.float32) for load in loads)
    return RateCaps(inputs, outputs, streams)


def _weighted_median(load: NDArray[np.float64]) -> float:
    rising = np.sort(load)
    return float(rising[np.searchsorted(np.cumsum(rising), rising.sum() / 2)])
