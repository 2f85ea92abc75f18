"""Cuts the stream of word ids into overlapping blocks of one size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from mindvec.kernels.layout import NO_WORD, Ids

BLOCK_TOKENS = 16_384
"""Large enough for MindRecord's cost per row to vanish, small enough to shuffle a small corpus."""

HALO_TOKENS = 512
"""How much of each neighbour a block repeats, so that its windows can reach across the edge."""


def cut_blocks(stream: Iterable[Ids], own: int, halo: int) -> Iterator[Ids]:
    """Rows of halo + own + halo ids. Before the first id and after the last is NO_WORD."""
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
