"""Index arithmetic for sparse matrices by rows. The lookup package has no scipy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int64]
Mask = NDArray[np.bool_]


def starts_of(lengths: NDArray[Any]) -> Places:
    """Returns where each row starts, and then where the last row ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def places_in_rows(lengths: NDArray[Any]) -> Places:
    """Returns each entry's place within its row."""
    starts = starts_of(lengths)
    return np.asarray(np.arange(starts[-1]) - starts[:-1].repeat(lengths))


def entries_of(starts: Places, rows: NDArray[Any]) -> tuple[Places, Places]:
    """Returns the places of these rows' entries, row after row, and the rows' lengths."""
    firsts = starts[rows]
    lengths = starts[rows + 1] - firsts
    own = starts_of(lengths)
    return np.arange(own[-1]) + (firsts - own[:-1]).repeat(lengths), lengths


def require_possible_rows(starts: Places, columns: NDArray[Any], size: int) -> None:
    """Raises a ValueError unless the arrays describe a matrix of `size` rows and columns."""
    if starts.shape != (size + 1,):
        raise ValueError("the sizes of its arrays disagree")
    are_in_order = starts[0] == 0 and starts[-1] == len(columns) and (np.diff(starts) >= 0).all()
    if not (are_in_order and columns.min(initial=0) >= 0 and columns.max(initial=0) < size):
        raise ValueError("the file is damaged: it holds impossible values")
