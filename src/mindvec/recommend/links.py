"""Scores the links that a graph lacks, from its trained tables and its edges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.io.tensor_file import Arrays
from mindvec.kernels.layout import Floats, Ids
from mindvec.recommend.blend import Method, chosen_by
from mindvec.recommend.edges import Edges
from mindvec.recommend.item_filter import Ranking, Wishes
from mindvec.recommend.sparse_rows import Places
from mindvec.search.exact import highest
from mindvec.search.scaled_rows import Table, products, top_of, unit_table, with_means, zero_rows

_PAIRS_AT_ONCE, _SCORES_AT_ONCE = 4096, 1 << 22
_SCALE_OF_PATHS = 10
_SAME_SIDE = -100  # puts such a pair below all others, and keeps its score finite


class _Weights(NamedTuple):
    products: float = 0  # (input_u · output_v + input_v · output_u) / 2
    degrees: float = 0  # log degree_u + log degree_v, which negative sampling takes out of those
    cosine: float = 0  # of the two nodes' vectors
    paths: float = 0  # log(1 + 10 x resource allocation)


# One set of weights suits dense and sparse graphs alike, so no edge is held out to fit them.
_WEIGHTS = {
    "blend": _Weights(products=1, degrees=1, cosine=3, paths=1),
    "vectors": _Weights(products=1, degrees=1),
    "counts": _Weights(paths=1, degrees=1e-6),
    "popularity": _Weights(degrees=1),
}


@dataclass(frozen=True, eq=False)
class LinkModel:
    """What scoring links needs besides the vectors. Nodes are the rows of those vectors."""

    inputs: Table  # as they were trained: neither centered nor smoothed
    outputs: Table
    edges: Edges
    sides: NDArray[np.int8]  # in a bipartite graph each node's side, 1 or 2; otherwise zeros
    items_checksum: int | None = None  # ties the rows to the order of the vectors' words

    def with_likes(self, rows: int, likes: list[Ids]) -> LinkModel:
        """Keeps the first `rows` nodes, and adds for each list a node that is linked to it."""
        inputs, outputs = (with_means(top_of(t, rows), likes) for t in (self.inputs, self.outputs))
        sides = np.append(self.sides[:rows], [-self.sides[own[0]] % 3 for own in likes])
        edges = self.edges.with_nodes(rows, likes)
        return LinkModel(inputs, outputs, edges, sides.astype(np.int8))

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns a description for JSON, and the arrays."""
        edges, tables = self.edges, {"inputs": self.inputs, "outputs": self.outputs}
        numbers = {"is_directed": edges.is_directed, "items_checksum": self.items_checksum}
        arrays = {"starts": edges.starts, "neighbours": edges.neighbours, "sides": self.sides}
        return {"kind": "links"} | numbers, tables | arrays

    @classmethod
    def from_stored(cls, description: dict[str, Any], arrays: Arrays) -> LinkModel:
        inputs, outputs, sides = arrays["inputs"], arrays["outputs"], arrays["sides"]
        edges = Edges(arrays["starts"], arrays["neighbours"], description["is_directed"])
        if inputs.shape != outputs.shape or not len(inputs) == len(sides) == len(edges.starts) - 1:
            raise ValueError("the sizes of its arrays disagree")
        return cls(inputs, outputs, edges, sides, description["items_checksum"])


class LinkRanker:
    """A link model with its vectors, which may be only its first rows."""

    def __init__(self, model: LinkModel, matrix: Table) -> None:
        self.model, self._matrix, self._unit = model, matrix, unit_table(matrix)
        degrees = model.edges.degrees, model.edges.in_degrees
        self._log_out, self._log_in = (
            np.log(np.maximum(d, 0.5), dtype=np.float32) for d in degrees
        )

    def scores(self, sources: Places, targets: Places) -> Floats:
        model, weights = self.model, _WEIGHTS["blend"]
        paths = model.edges.paths_between(sources, targets)
        scores = weights.paths * np.log1p(_SCALE_OF_PATHS * paths, dtype=np.float32)
        scores += weights.degrees * (self._log_out[sources] + self._log_in[targets])
        for weight, left, right in self._tables(weights):
            scores += weight * paired_products(left, sources, right, targets)
        scores[model.sides[sources] & model.sides[targets] > 0] += _SAME_SIDE
        return np.asarray(scores)

    def rank(
        self, histories: Iterable[Ids], count: int, method: Method, wishes: Wishes
    ) -> Iterator[Ranking]:
        """Yields the best new links of each list of nodes, by the mean of those nodes' scores.

        An empty list gets the nodes with the most edges.
        """
        model, weights, rows = self.model, chosen_by(method, _WEIGHTS), len(self._matrix)
        is_barred = ~wishes.among(self._is_trained, rows).is_allowed
        remaining = (own[self._is_trained[own]] for own in histories)
        while batch := list(islice(remaining, _SCORES_AT_ONCE // rows + 1)):
            all_scores = np.zeros((len(batch), rows), np.float32)
            for weight, left, right in self._tables(weights):
                means = np.array([left[own].sum(axis=0) / max(len(own), 1) for own in batch])
                all_scores += products(weight * means, top_of(right, rows))
            for nodes, scores in zip(batch, all_scores, strict=True):
                scores += weights.degrees * self._log_in[:rows]
                for node in nodes:
                    paths = np.log1p(_SCALE_OF_PATHS * model.edges.paths_from(node)[:rows])
                    own = weights.paths * paths + weights.degrees * self._log_out[node]
                    scores += own / len(nodes)
                    linked = model.edges.neighbours_of(node)
                    scores[linked[linked < rows]] = scores[node] = -np.inf
                if len(nodes) and (side := np.bitwise_and.reduce(model.sides[nodes])):
                    scores[model.sides[:rows] == side] = -np.inf
                scores[is_barred] = -np.inf
                best = highest(scores, count)
                best = best[scores[best] > -np.inf]
                yield best, scores[best]

    @cached_property
    def _is_trained(self) -> NDArray[np.bool_]:
        return ~zero_rows(self._matrix)

    def _tables(self, weights: _Weights) -> list[tuple[float, Table, Table]]:
        """Lists the pairs of tables whose rows are multiplied, each with its weight."""
        half, inputs, outputs = weights.products / 2, self.model.inputs, self.model.outputs
        unit = self._unit
        pairs = [(half, inputs, outputs), (half, outputs, inputs), (weights.cosine, unit, unit)]
        return [pair for pair in pairs if pair[0]]


def paired_products(left: Table, sources: Places, right: Table, targets: Places) -> Floats:
    """Returns the dot product of each source's row with its target's row."""
    found = np.empty(len(sources), np.float32)
    for first in range(0, len(sources), _PAIRS_AT_ONCE):
        own = slice(first, first + _PAIRS_AT_ONCE)
        found[own] = np.einsum("pd,pd->p", left[sources[own]], right[targets[own]])
    return found


def sides_of(nodes: Sequence[str], edges: Edges) -> NDArray[np.int8]:
    """A graph is bipartite if its keys are `COLUMN:ID` of two columns, which every edge joins."""
    none, columns = np.zeros(len(nodes), np.int8), [node.partition(":")[:2] for node in nodes]
    if len(kinds := set(columns)) != 2 or not all(colon for _, colon in kinds):
        return none
    sides = np.array([1 + (column == columns[0]) for column in columns], np.int8)
    return none if (sides.repeat(edges.degrees) == sides[edges.neighbours]).any() else sides
