"""A graph's edges between numbered nodes, and the paths of two edges that join two nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Ids
from mindvec.recommend.sparse_rows import Places, entries_of

_EDGES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Edges:
    """Each node's neighbours, in rising order. An undirected edge is listed at both its nodes."""

    starts: Places
    neighbours: Ids
    is_directed: bool

    @classmethod
    def of(cls, keys: Places, nodes: int, is_directed: bool) -> Edges:
        """Takes each edge as `source * nodes + target`, and overwrites those keys."""
        keys.sort()
        if (is_copy := keys[1:] == keys[:-1]).any():
            keys = keys[np.append(True, ~is_copy)]
        starts = keys.searchsorted(np.arange(nodes + 1) * nodes)
        keys %= nodes
        return cls(starts, keys.astype(np.int32), is_directed)

    @cached_property
    def degrees(self) -> Places:
        return np.diff(self.starts)

    @cached_property
    def in_degrees(self) -> Places:
        size = len(self.degrees)
        return np.bincount(self.neighbours, minlength=size) if self.is_directed else self.degrees

    def neighbours_of(self, node: int) -> Ids:
        return self.neighbours[self.starts[node] : self.starts[node + 1]]

    def paths_from(self, node: int) -> NDArray[np.float64]:
        """Returns `paths_between` the node and every node."""
        entries, degrees = entries_of(self.starts, self.neighbours_of(node))
        shares = (1 / np.maximum(degrees, 1)).repeat(degrees)
        return np.bincount(self.neighbours[entries], shares, len(self.degrees)).astype(float)

    def paths_between(
        self, sources: Places, targets: Places, exponent: float = -1
    ) -> NDArray[np.float64]:
        """Sums, over each pair's paths of two edges, a power of the middle node's degree.

        The power -1 gives resource allocation (Zhou et al., 2009), and 0 the common neighbours.
        """
        if not self.is_directed:  # the smaller list of neighbours is the one to walk through
            is_turned = self.degrees[sources] > self.degrees[targets]
            sources, targets = np.where(is_turned, [targets, sources], [sources, targets])
        sums, chunks = np.zeros(len(sources)), self.degrees[sources].cumsum() // _EDGES_AT_ONCE
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(chunks)) + 1), len(sources)]):
            entries, degrees = entries_of(self.starts, sources[first:end])
            middles, pairs = self.neighbours[entries], np.arange(end - first).repeat(degrees)
            ends = targets[first:end][pairs]
            # Turned round, a pair's keys lie close together, and are found far faster.
            keys = self._key(middles, ends) if self.is_directed else self._key(ends, middles)
            is_path = self._keys[self._keys.searchsorted(keys)] == keys
            shares = self.degrees[middles[is_path]].astype(float) ** exponent
            sums[first:end] = np.bincount(pairs[is_path], shares, end - first)
        return sums

    def with_nodes(self, kept: int, linked: list[Ids]) -> Edges:
        """Keeps the first nodes, and adds for each list a node with edges to and from its nodes."""
        nodes, others = kept + len(linked), np.concatenate(linked).astype(np.int64)
        new = np.arange(kept, nodes).repeat(list(map(len, linked)))
        sources = np.arange(len(self.degrees)).repeat(self.degrees)
        old = (sources * nodes + self.neighbours)[(sources < kept) & (self.neighbours < kept)]
        keys = np.concatenate([old, new * nodes + others, others * nodes + new])
        return Edges.of(keys, nodes, self.is_directed)

    @cached_property
    def _keys(self) -> Places:
        """The edges' keys in order, and then one that is above all keys."""
        sources = np.arange(len(self.degrees)).repeat(self.degrees)
        return np.append(self._key(sources, self.neighbours), np.iinfo(np.int64).max)

    def _key(self, sources: NDArray[Any], targets: NDArray[Any]) -> Places:
        return np.asarray(sources.astype(np.int64) * len(self.degrees) + targets)
