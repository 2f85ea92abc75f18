"""Scores `link_scores` and `recommend` by how well they find a graph's held-out edges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.evaluation.result import Score
from mindvec.inputs.graph.graph import Graph
from mindvec.progress import notice
from mindvec.recommend.blend import Method
from mindvec.recommend.edges import Edges
from mindvec.recommend.links import LinkModel, sides_of
from mindvec.vectors.word_vectors import WordVectors

Pairs = NDArray[np.int64]
"""Pairs of nodes, each as `source * node count + target`. If undirected, source <= target."""

_MOST_NODES_RANKED = 2000  # each is scored against all nodes


class LinkTest:
    """The held-out edges that are new, and as many random pairs that are not linked.

    Only the nodes that all the compared vectors have are used. The edges of `training` and of
    `seen` are neither scored nor drawn as non-edges.
    """

    def __init__(
        self,
        compared: Sequence[WordVectors],
        heldout: Graph,
        training: Graph | None = None,
        seen: Graph | None = None,
    ) -> None:
        if training and training.is_directed != heldout.is_directed:
            raise InputError(
                "the held-out and the training graph must both be directed, or neither"
            )
        nodes = {*heldout.nodes, *(training.nodes if training else compared[0].words)}
        self._names = names = sorted(nodes.union(seen.nodes if seen else ()))
        has_vector = np.all([vectors.rows_of(names) >= 0 for vectors in compared], axis=0)
        self._pairs = pairs = _PairSpace(names, has_vector, heldout.is_directed)
        listed = pairs.edges_of(heldout)
        known = pairs.edges_of(training) if training else listed[:0]
        trained = np.union1d(known, pairs.edges_of(seen)) if seen else known
        new, self._total = listed[~np.isin(listed, trained)], len(listed)
        if len(new) < len(listed):
            count = f"{len(listed) - len(new):,} of the {len(listed):,} held-out edges"
            notice(f"Warning: {count} are also in the training graph, and are left out")
        self._edges = pairs.covered(new)
        if not len(self._edges):
            raise InputError(
                "no held-out edge is new and joins two different nodes that have vectors. Its "
                f"first node is {heldout.nodes[0]!r}, and the first vector's is "
                f"{compared[0].words[0]!r}"
            )
        linked = np.append(trained, new)
        non_edges = pairs.draw(len(self._edges), linked, sides_of(names, pairs.as_edges(linked)))
        self._tested = pairs.ends(np.append(self._edges, non_edges))
        self._training = pairs.as_edges(known) if training else None

    def auc(self, vectors: WordVectors) -> Score:
        sources, targets = (map(self._names.__getitem__, own.tolist()) for own in self._tested)
        return self._auc_of(vectors.link_scores(zip(sources, targets, strict=True)))

    def auc_of_baselines(self) -> dict[str, Score]:
        """Both count the paths of two edges in the training graph, if that is known."""
        if not (graph := self._training):
            return {}
        exponents = {"common neighbours": 0, "resource allocation": -1}
        return {
            n: self._auc_of(graph.paths_between(*self._tested, e)) for n, e in exponents.items()
        }

    def recall(self, vectors: WordVectors, k: int, method: Method) -> Score:
        """Returns the share of some nodes' held-out edges that are among their k suggestions."""
        edges, names = self._pairs.as_edges(self._edges), self._names
        nodes = np.random.default_rng(0).permutation(np.flatnonzero(edges.degrees))
        nodes = nodes[:_MOST_NODES_RANKED]
        suggested = vectors.recommend_many(([names[node]] for node in nodes), k, method=method)
        hits = 0
        for node, own in zip(nodes, suggested, strict=True):
            wanted = vectors.rows_of(names[other] for other in edges.neighbours_of(node))
            hits += int(np.isin(wanted, vectors.rows_of(key for key, _ in own)).sum())
        total = self._total * (1 if edges.is_directed else 2)
        return Score.of_share(hits, int(edges.degrees[nodes].sum()), total)

    def _auc_of(self, scores: NDArray[Any]) -> Score:
        return _auc(scores[: len(self._edges)], scores[len(self._edges) :], self._total)


def link_results(
    compared: Sequence[WordVectors],
    heldout: Graph,
    training: Graph | None,
    seen: Graph | None,
    path: Path,
    k: int,
) -> list[list[dict[str, Any]]]:
    """Returns the AUC of each set of vectors and, if all have link models, their recall at k."""
    try:
        test = LinkTest(compared, heldout, training, seen)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    source = {"file": str(path), "name": path.name, "kind": "links"}
    have_models = [isinstance(vectors.recommender, LinkModel) for vectors in compared]
    baselines: dict[str, Any] = {n: asdict(auc) for n, auc in test.auc_of_baselines().items()}
    if baselines:
        baselines = {"baseline": baselines.pop("common neighbours"), "baselines": baselines}
    aucs = [
        source
        | {"metric": "auc", "scorer": "link model" if has_model else "cosine"}
        | asdict(test.auc(vectors))
        | baselines
        for vectors, has_model in zip(compared, have_models, strict=True)
    ]
    if not all(have_models):
        return [aucs]
    recalls = [
        source
        | {"metric": "recall", "k": k}
        | asdict(test.recall(vectors, k, "blend"))
        | {"baselines": {"resource allocation": asdict(test.recall(vectors, k, "counts"))}}
        for vectors in compared
    ]
    return [aucs, recalls]


class _PairSpace:
    """The pairs of different nodes, in one numbering for the training and the held-out graph."""

    def __init__(self, names: list[str], has_vector: NDArray[np.bool_], is_directed: bool) -> None:
        self._numbers = {name: number for number, name in enumerate(names)}
        self._size, self._has_vector, self._is_directed = len(names), has_vector, is_directed

    def ends(self, pairs: Pairs) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return np.divmod(pairs, self._size)

    def edges_of(self, graph: Graph) -> Pairs:
        numbers = np.array([self._numbers[name] for name in graph.nodes], np.int64)
        return self._pairs(np.repeat(numbers, graph.degrees), numbers[graph.neighbours])

    def covered(self, pairs: Pairs) -> Pairs:
        sources, targets = self.ends(pairs)
        return np.asarray(pairs[self._has_vector[sources] & self._has_vector[targets]])

    def draw(self, count: int, excluded: Pairs, sides: NDArray[np.int8]) -> Pairs:
        """Draws covered pairs uniformly, with replacement, from those that are not excluded.

        In a bipartite graph, a pair has a node of each side.
        """
        nodes, generator = np.flatnonzero(self._has_vector), np.random.default_rng(0)
        all_pairs = len(nodes) * (len(nodes) - 1)
        ordered = 2 * int(np.bincount(sides[nodes], minlength=3)[1:].prod()) or all_pairs
        if not (free := ordered // (1 if self._is_directed else 2) - len(self.covered(excluded))):
            raise InputError("every pair of nodes is linked, so there are no non-edges")
        drawn = np.empty(0, np.int64)
        while len(drawn) < count:
            ends = generator.choice(nodes, (2, min(2 * count * all_pairs // free, 1 << 22)))
            candidates = self._pairs(*ends[:, sides[ends[0]] & sides[ends[1]] == 0])
            drawn = np.append(drawn, candidates[~np.isin(candidates, excluded)])
        return drawn[:count]

    def as_edges(self, pairs: Pairs) -> Edges:
        sources, targets = self.ends(pairs)
        turned = pairs[:0] if self._is_directed else targets * self._size + sources
        return Edges.of(np.append(pairs, turned), self._size, self._is_directed)

    def _pairs(self, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> Pairs:
        is_kept = sources != targets if self._is_directed else sources < targets
        return np.asarray(sources[is_kept] * self._size + targets[is_kept])


def _auc(edges: NDArray[Any], non_edges: NDArray[Any], total: int) -> Score:
    """Returns how often an edge outscores a non-edge, with DeLong's error. A tie counts half."""

    def share_below(scores: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
        others = np.sort(others)
        places = others.searchsorted(scores, "left") + others.searchsorted(scores, "right")
        return np.asarray(places / (2 * len(others)))

    wins, losses = share_below(edges, non_edges), share_below(non_edges, edges)
    if len(edges) < 2:
        return Score(float(wins.mean()), len(edges), total)
    variance = wins.var(ddof=1) / len(wins) + losses.var(ddof=1) / len(losses)
    return Score.of_estimate(float(wins.mean()), float(variance**0.5), len(edges), total)
