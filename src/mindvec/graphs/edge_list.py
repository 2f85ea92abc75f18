"""Edges as they were listed, and their conversion to a `Graph`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.corpus.id_keys import distinct_keys
from mindvec.errors import InputError
from mindvec.graphs.graph import Graph
from mindvec.kernels.layout import Floats, Ids
from mindvec.progress import notice

# Sorting one int64 that packs two int32 is several times as fast as sorting by two keys.
Packed = NDArray[np.int64]


@dataclass
class EdgeList:
    """Edges in chunks. `weights` has a chunk for each chunk of `pairs`, or is empty."""

    name: str
    nodes: list[str] = field(default_factory=list)  # distinct, as they were typed
    pairs: list[Ids] = field(default_factory=list)  # [edges, 2], as indices of `nodes`
    weights: list[Floats] = field(default_factory=list)


def to_graph(edges: EdgeList, directed: bool) -> Graph:
    """Empties `edges` to save memory. A repeated edge counts once, with its largest weight."""
    if not sum(map(len, edges.pairs)):
        raise InputError(f"{edges.name} has no edges")
    nodes, ranks = _sorted(distinct_keys(edges.nodes, edges.name))
    packed, weights = _distinct_edges(edges, nodes, ranks, directed)
    if weights is not None:
        if not weights.all():
            packed, weights = packed[weights > 0], weights[weights > 0]
        if not len(weights):
            raise InputError(f"{edges.name} has no edges, because all of its weights are zero")
        weights = None if weights.min() == weights.max() else weights
    if directed:
        return Graph(nodes, _starts(packed, len(nodes)), packed.astype(np.int32), weights, True)
    return _mirrored(nodes, packed, weights)


def _sorted(keys: list[str]) -> tuple[list[str], Ids]:
    """Returns the keys in order, and the new index of each key."""
    order = sorted(range(len(keys)), key=keys.__getitem__)
    ranks = np.empty(len(keys), np.int32)
    ranks[order] = np.arange(len(keys))
    return [keys[at] for at in order], ranks


def _distinct_edges(
    edges: EdgeList, nodes: list[str], ranks: Ids, directed: bool
) -> tuple[Packed, Floats | None]:
    """Returns the edges in order. An undirected edge starts at the lower of its nodes."""
    end = sum(map(len, edges.pairs))
    packed = np.empty(end, np.int64)
    while edges.pairs:
        sources, targets = ranks[edges.pairs.pop()].T
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        packed[end - len(sources) : end] = sources.astype(np.int64) << 32 | targets
        end -= len(sources)
    weights = np.concatenate(edges.weights)[packed.argsort()] if edges.weights else None
    edges.weights.clear()
    packed.sort()
    is_repeat = packed[1:] == packed[:-1]
    if not is_repeat.any():
        return packed, weights
    is_first = np.concatenate([[True], ~is_repeat])
    if weights is not None:
        if (differs := is_repeat & (weights[1:] != weights[:-1])).any():
            source, target = divmod(int(packed[differs.argmax()]), 1 << 32)
            notice(
                f"{edges.name} lists some edges with unequal weights, such as {nodes[source]!r} "
                f"to {nodes[target]!r}. The largest weight counts"
                + ("" if directed else ". If the direction matters, set --directed")
            )
        weights = np.maximum.reduceat(weights, np.flatnonzero(is_first))
    return packed[is_first], weights


def _starts(packed: Packed, nodes: int) -> NDArray[np.int64]:
    return packed.searchsorted(np.arange(nodes + 1, dtype=np.int64) << 32)


def _mirrored(nodes: list[str], packed: Packed, weights: Floats | None) -> Graph:
    """Lists each edge at its higher node too, before that node's own edges. Overwrites `packed`."""
    own_starts = _starts(packed, len(nodes))
    lower, higher = (packed >> 32).astype(np.int32), packed.astype(np.int32)
    np.left_shift(higher, 32, out=packed, dtype=np.int64)
    packed |= np.arange(len(packed), dtype=np.uint32)
    packed[lower == higher] = len(nodes) << 32  # self-loops sort to the end, and are cut off
    packed.sort()
    mirror_starts = _starts(packed, len(nodes))
    packed &= 0xFFFFFFFF
    mirror_order = packed[: mirror_starts[-1]]
    run_lengths = np.column_stack([np.diff(mirror_starts), np.diff(own_starts)]).ravel()
    is_own = np.tile([False, True], len(nodes)).repeat(run_lengths)

    def merged(own: NDArray[Any], mirror: NDArray[Any]) -> NDArray[Any]:
        values = np.empty(len(is_own), own.dtype)
        values[is_own] = own
        values[~is_own] = mirror[mirror_order]
        return values

    neighbours = merged(higher, lower)
    del lower, higher
    weights = None if weights is None else merged(weights, weights)
    return Graph(nodes, own_starts + mirror_starts, neighbours, weights, False)
