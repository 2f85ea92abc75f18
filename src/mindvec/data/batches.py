"""Packs windows into batches of one static shape."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import MAX_CONTEXTS, NO_WORD, Panels, Samples
from mindvec.kernels.sampler import pack_batches

Columns = TypeVar("Columns", Samples, Panels)

PANEL_HEIGHT = 6
"""Windows per panel. By default a panel then has 16 contexts, the side of Ascend's matrix unit."""


def join(parts: Iterable[Columns]) -> Columns:
    first, *rest = parts
    return type(first)(*map(np.concatenate, zip(first, *rest, strict=True)))


def pick(columns: Columns, which: slice | NDArray[np.integer[Any]]) -> Columns:
    return type(columns)(*(array[which] for array in _arrays(columns)))


def padded(columns: Columns, size: int) -> Columns:
    """Returns a copy with `size` rows. The added rows make no pair, and hold valid ids."""
    blanks: Sequence[int] = (NO_WORD, 0, 0) if isinstance(columns, Samples) else (0, 0, 0, 0)
    return type(columns)(*map(_padded_array, _arrays(columns), repeat(size), blanks))


def _padded_array(array: NDArray[Any], size: int, blank: int) -> NDArray[Any]:
    copy = np.empty((size, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array
    copy[len(array) :] = blank
    return copy


def _arrays(columns: Samples | Panels) -> Sequence[NDArray[Any]]:
    return columns


def blank_samples(shape: tuple[int, ...], slots: int, negatives: int) -> Samples:
    """Returns uninitialised arrays with `shape` as their first axes."""
    return Samples(*_allocated(shape, [((slots,), "i4"), ((), "i4"), ((negatives,), "i4")]))


def blank_panels(shape: tuple[int, ...], window: int, negatives: int) -> Panels:
    """Returns uninitialised arrays with `shape` as their first axes."""
    height, width = PANEL_HEIGHT, min(PANEL_HEIGHT + 2 * window, PANEL_HEIGHT * MAX_CONTEXTS)
    ids = [(row, "i4") for row in [(width,), (height,), (height, negatives)]]
    return Panels(*_allocated(shape, [*ids, ((width, height), "u1")]))


def _allocated(
    shape: tuple[int, ...], rows: Sequence[tuple[tuple[int, ...], str]]
) -> list[NDArray[Any]]:
    """Returns arrays that share one allocation, which the C library reuses for the next round.

    It would give several smaller allocations back to the system, and every page would fault again.
    """
    ends = np.cumsum([math.prod(shape + row) * np.dtype(kind).itemsize for row, kind in rows])
    parts = np.split(np.empty(ends[-1], np.uint8), ends[:-1])
    return [
        part.view(kind).reshape(shape + row) for part, (row, kind) in zip(parts, rows, strict=True)
    ]


def as_panels(samples: Samples, window: int) -> Panels:
    """Packs windows into panels. They must be one block's, in order, to fit the panels' width."""
    count, negatives = samples.negatives.shape
    batches = blank_panels((1, -(-count // PANEL_HEIGHT)), window, negatives)
    pack_batches([Samples(*map(np.ascontiguousarray, samples))], batches)
    return Panels(*(array[0] for array in _arrays(batches)))
