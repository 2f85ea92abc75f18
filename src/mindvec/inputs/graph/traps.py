"""Evens out a graph's weights if a few heavy edges would trap its walks.

A walk that keeps to a few nodes, or that returns to one hub at every other step, learns nothing of
the lighter edges. Every weight is then raised to a power below 1, which keeps their order. The
power is the largest that frees the walks.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mindvec.inputs.graph.graph import Graph
from mindvec.inputs.graph.walks import Walks
from mindvec.kernels.layout import NO_WORD
from mindvec.progress import notice

_TRIAL_WALKS, _TRIAL_LENGTH = 2000, 80
_POWERS = 0.75 ** np.arange(1, 25)

# Walks are not trapped if they reach both these values of `_spread`, or at least half of the values
# that the graph has with equal weights.
_ENOUGH_SPREAD = 10, 16


def without_traps(graph: Graph) -> Graph:
    if graph.weights is None or not len(graph.weights):
        return graph
    spread = _spread(graph)
    if (spread >= _ENOUGH_SPREAD).all():
        return graph
    wanted = np.minimum(_ENOUGH_SPREAD, _spread(replace(graph, weights=None)) / 2)
    if (spread >= wanted).all():
        return graph
    for power in _POWERS:
        evened = replace(graph, weights=(graph.weights ** np.array([power])).astype(np.float32))
        if (_spread(evened) >= wanted).all():
            break
    notice(f"Heavy edges would trap the walks, so each weight is raised to the power {power:.2f}")
    return evened


def _spread(graph: Graph) -> NDArray[np.float64]:
    """Returns the mean number of distinct nodes in a walk, and the effective number of nodes.

    The effective number is 1 / sum(p^2), where p is a node's share of all the walks' visits.
    """
    walks = np.sort(next(Walks(graph, _TRIAL_LENGTH, 1).chunks())[:_TRIAL_WALKS])
    distinct = np.count_nonzero(np.diff(walks), axis=1)  # each walk holds NO_WORD too
    visits = np.bincount(walks[walks != NO_WORD]).astype(float)
    return np.array([distinct.mean(), visits.sum() ** 2 / np.square(visits).sum()])
