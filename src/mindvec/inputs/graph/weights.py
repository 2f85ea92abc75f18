"""Checks the weights of edges, and caps those that would trap a walk."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

_LARGEST, _SMALLEST = float(np.finfo(np.float32).max), float(np.finfo(np.float32).tiny)

# A walk that nearly always takes the same one or two edges from a node learns nothing of the
# node's other edges. With this cap it takes one of those at about every ninth visit.
_MOST_TIMES_THE_REST = 4


class BadEdge(Exception):
    """What is wrong with one edge. The code that catches it adds the edge's line or index."""


def checked_weight(value: Any) -> float:
    try:
        weight = float(value)
    except OverflowError:
        weight = math.inf
    except (TypeError, ValueError):
        weight = math.nan
    if 0 <= weight <= _LARGEST:
        return weight
    fault = "negative" if weight < 0 else "too large" if weight > 0 else "not a number"
    raise BadEdge(f"the weight {reprlib.repr(value)} is {fault}")


def are_valid(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (weights >= 0) & (weights <= _LARGEST)


def as_float32(weights: NDArray[np.float64]) -> Floats:
    """Converts valid weights to float32, without letting a tiny weight become zero."""
    return np.where(weights > 0, np.maximum(weights, _SMALLEST), 0).astype(np.float32)


def capped_weights(starts: NDArray[np.int64], weights: Floats) -> Floats:
    """Caps each weight at a multiple of the rest: its node's edges without the two heaviest.

    A node with only two edges has the lighter one as its rest.
    """
    degrees = np.diff(starts)
    firsts, degrees = starts[:-1][degrees > 0], degrees[degrees > 0]
    rest = weights.astype(np.float64)
    for rank in 1, 2:
        heaviest = np.flatnonzero(rest == np.maximum.reduceat(rest, firsts).repeat(degrees))
        rest[heaviest[heaviest.searchsorted(firsts[degrees > rank])]] = 0
    caps = _MOST_TIMES_THE_REST * np.add.reduceat(rest, firsts)
    return np.minimum(weights, caps.repeat(degrees)).astype(np.float32)
