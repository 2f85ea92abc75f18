"""Packs windows into batches of one static shape."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import MAX_CONTEXTS, NO_WORD, Panels, Samples
from mindvec.kernels.sampler import pack_panels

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


def as_panels(samples: Samples, window: int) -> Panels:
    """Packs windows into panels. They must be one block's, in order, to fit the panels' width."""
    width = min(PANEL_HEIGHT + 2 * window, PANEL_HEIGHT * MAX_CONTEXTS)
    whole = padded(samples, -(-len(samples.centers) // PANEL_HEIGHT) * PANEL_HEIGHT)
    return pack_panels(whole, PANEL_HEIGHT, width)


def deal_batches(columns: Columns, steps: int, size: int) -> Iterator[Columns]:
    """Assigns rows to batches round-robin, which evens out the padding and mixes the text."""
    for step in range(steps):
        yield padded(pick(columns, slice(step, None, steps)), size)
