"""Checks the weights of edges."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

_LARGEST, _SMALLEST = float(np.finfo(np.float32).max), float(np.finfo(np.float32).tiny)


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
