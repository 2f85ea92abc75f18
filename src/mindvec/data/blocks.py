"""Cuts the stream of word ids into overlapping blocks of one size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from mindvec.kernels.layout import NO_WORD, Ids

BLOCK_TOKENS = 16_384
"""A block is long enough to hide MindRecord's cost per row, yet a small corpus still shuffles."""

HALO_TOKENS = 512
"""How many tokens of each neighbour a block repeats, so that windows can reach across its edges."""


def cut_blocks(stream: Iterable[Ids], own: int, halo: int) -> Iterator[Ids]:
    """Yields rows of halo + own + halo ids. NO_WORD pads the stream's start and its end."""
    length = own + 2 * halo
    pending = np.full(halo, NO_WORD, np.int32)
    for ids in stream:
        pending = np.concatenate([pending, ids])
        while len(pending) >= length:
            yield pending[:length]
            pending = pending[own:]
    while (pending[halo:] != NO_WORD).any():
        yield np.pad(pending, (0, length - len(pending)), constant_values=NO_WORD)
        pending = pending[own:]
