"""Smooths the nodes' vectors over the graph's edges, which a checkpoint holds for that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.inputs.graph.graph import Graph
from mindvec.kernels.layout import Floats
from mindvec.kernels.parallel import parallel_map

DEGREES, NEIGHBOURS, _SHARES = "graph.degrees", "graph.neighbours", "graph.shares"
_FILTER = "graph.filter"  # the coefficients of the polynomial, from the highest power
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 1 << 14, 32


def _spectral_filter() -> Floats:
    """Returns ProNE's filter (Zhang et al., 2019), as a polynomial in one step of a walk, P.

    The filter is P (exp(theta (1 - K^2 / 2)) - 1), where K = (1 - mu) I - P, theta = 0.5 and
    mu = 0.2. It is scaled so that it leaves a constant vector as it is.
    """
    from scipy.special import iv

    step = np.polynomial.Polynomial([0, 1])
    band = (0.8 - step) ** 2 / 2 - 1
    # The first three terms of its Chebyshev series, whose error is under 0.006.
    whole = step * (iv(0, 0.5) - 1 - 2 * iv(1, 0.5) * band + 2 * iv(2, 0.5) * (2 * band**2 - 1))
    return np.asarray(np.round(whole.coef[::-1] / whole(1), 6), np.float32)


def edge_arrays(graph: Graph, words: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Returns the edges by the rows of `words`, and any weights divided by each node's total."""
    from scipy.sparse import csr_array

    row_of = {word: row for row, word in enumerate(words)}
    rows = np.fromiter(map(row_of.__getitem__, graph.nodes), np.int32)
    weights = np.ones(len(graph.neighbours), np.float32) if graph.weights is None else graph.weights
    edges = csr_array((weights, graph.neighbours, graph.starts), (len(graph),) * 2)[
        np.argsort(rows)
    ]
    degrees = np.diff(edges.indptr).astype(np.int32)
    arrays = {DEGREES: degrees, NEIGHBOURS: rows[edges.indices], _FILTER: _spectral_filter()}
    if graph.weights is None:
        return arrays
    totals = edges @ np.ones(len(graph))
    np.divide(edges.data, totals.repeat(degrees), out=edges.data, casting="same_kind")
    return arrays | {_SHARES: edges.data}


def smoothed(
    matrix: Floats, arrays: Mapping[str, NDArray[Any]], weight: float, offset: Floats
) -> Floats:
    """Returns the filtered rows, minus `offset`. `arrays` holds what `edge_arrays` returned.

    In a step of the filter, a node counts once and each of its neighbours `weight` times, on
    average. So a node that no edge leaves keeps its vector.
    """
    matrix, degrees = np.ascontiguousarray(matrix), arrays[DEGREES][:, None]
    if _FILTER not in arrays:  # such a checkpoint adds `weight` times the neighbours' mean
        result = np.empty(matrix.shape, np.float32)
        for rows, means in _means_of_neighbours(matrix, arrays):
            result[rows] = (
                matrix[rows] - offset + np.float32(weight) * (means - offset * (degrees[rows] > 0))
            )
        return result
    own_shares = np.asarray(1 / (1 + weight * degrees), np.float32)
    result, (highest, *coefficients) = np.empty(matrix.shape, np.float32), arrays[_FILTER]
    for first in range(0, matrix.shape[1], _COLUMNS_AT_ONCE):
        columns = slice(first, first + _COLUMNS_AT_ONCE)
        value = highest * matrix[:, columns]
        for coefficient in coefficients:  # Horner's rule
            for rows, means in _means_of_neighbours(value, arrays):
                stepped = means + own_shares[rows] * (value[rows] - means)
                result[rows, columns] = stepped + coefficient * matrix[rows, columns]
            value[:] = result[:, columns]
    result -= offset
    return result


def _means_of_neighbours(
    matrix: Floats, arrays: Mapping[str, NDArray[Any]]
) -> Iterator[tuple[slice, Floats]]:
    """Yields slices of the nodes, with their neighbours' weighted mean rows, or zeros for none."""
    from scipy.sparse import csr_array

    starts = np.append(0, np.cumsum(arrays[DEGREES], dtype=np.int64))

    def means(first: int) -> tuple[slice, Floats]:
        rows, own = slice(first, first + _ROWS_AT_ONCE), starts[first : first + _ROWS_AT_ONCE + 1]
        edges, degrees = slice(own[0], own[-1]), arrays[DEGREES][rows]
        shares = (
            arrays[_SHARES][edges] if _SHARES in arrays else 1 / np.float32(degrees.repeat(degrees))
        )
        parts = shares, arrays[NEIGHBOURS][edges], own - own[0]
        return rows, csr_array(parts, (len(own) - 1, len(matrix))) @ matrix

    return parallel_map(means, range(0, len(matrix), _ROWS_AT_ONCE))
