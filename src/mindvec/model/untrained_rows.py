"""Finds the input rows that training never moved, such as those of items that occur only alone.

Such a row still has its random start, which follows from the seed, so nothing needs to be stored.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, Ids
from mindvec.model.origin import Origin
from mindvec.model.table_layout import random_chunks, table_layouts, table_options
from mindvec.settings.declarations import Settings

_ROUNDING_OF_FIXED_POINT = 0.5 / 2048
_ROUNDING_OF_OFFSET = 1e-6
_COLUMNS_FOR_FIRST_LOOK = 16


def untrained_rows(
    table: Floats, settings: Settings, origin: Origin | None, lonely_words: Ids | None
) -> NDArray[np.bool_]:
    """With subwords no row counts as untrained, since other words train its n-grams.

    Nor does any with pairs, where even a random row matches a word with itself.
    The rows of `lonely_words` may have moved, but were never trained against another word.
    """
    if settings.subwords or settings.pairs:
        return np.zeros(len(table), bool)
    is_untrained = _unmoved_rows(table, settings, origin)
    if lonely_words is not None:
        is_untrained[lonely_words] = origin.known[lonely_words] == 0 if origin else True
    return is_untrained


def _unmoved_rows(table: Floats, settings: Settings, origin: Origin | None) -> NDArray[np.bool_]:
    is_unmoved, dimensions = np.zeros(len(table), bool), table.shape[1]
    if origin:
        is_new = origin.known == 0
        start = origin.offset + origin.noise_of_new_words(settings.seed)
        is_unmoved[is_new] = _are_within(table[is_new] - start, _ROUNDING_OF_OFFSET)
        return is_unmoved
    layout, *_ = table_layouts(len(table), dimensions, **table_options(settings))
    rounding = _ROUNDING_OF_FIXED_POINT if settings.fixed_point else 0
    for chunk in random_chunks([layout], dimensions):
        rows = table[chunk.rows]
        if _are_within(rows[:, :_COLUMNS_FOR_FIRST_LOOK], layout.bound + rounding).any():
            start = chunk.values(dimensions, settings.seed)
            is_unmoved[chunk.rows] = _are_within(rows - start, rounding)
    return is_unmoved


def _are_within(rows: Floats, distance: float) -> NDArray[np.bool_]:
    return np.asarray((np.abs(rows) <= distance).all(axis=1))
