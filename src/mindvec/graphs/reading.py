"""Reads a graph from a file or from a Python object."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mindvec.errors import InputError
from mindvec.files import (
    ENCODING_REMEDY,
    STANDARD_INPUT,
    decoded,
    is_parquet,
    name_in_messages,
    opened,
    user_path,
)
from mindvec.graphs import edge_objects
from mindvec.graphs.edge_file import read_text_edges
from mindvec.graphs.edge_list import EdgeList, to_graph
from mindvec.graphs.graph import Graph
from mindvec.graphs.parquet_edges import read_parquet_edges


def read_graph(
    edges: Any, directed: bool = False, encoding: str = "utf-8", errors: str = "strict"
) -> Graph:
    """Reads a path, a NetworkX graph, a sparse matrix, or rows of (source, target[, weight]).

    A NetworkX graph says itself whether it is directed. An edge that is listed more than once
    counts once, with its largest weight. A weight of zero drops the edge and keeps its nodes.
    """
    if hasattr(edges, "is_directed") and hasattr(edges, "adj"):
        return to_graph(edge_objects.from_networkx(edges), edges.is_directed())
    return to_graph(_listed(edges, encoding, errors), directed)


def _listed(edges: Any, encoding: str, errors: str) -> EdgeList:
    if isinstance(edges, str | os.PathLike):
        is_input = os.fspath(edges) == "-" and not Path("-").exists()
        return _from_file(STANDARD_INPUT if is_input else user_path(edges), encoding, errors)
    if hasattr(edges, "tocsr"):
        return edge_objects.from_sparse(edges)
    if hasattr(edges, "iloc") and hasattr(edges, "columns"):
        return edge_objects.from_frame(edges)
    if hasattr(edges, "__array__"):
        return edge_objects.from_array(np.asarray(edges))
    if isinstance(edges, Mapping) and callable(edges):  # NetworkX's `graph.edges`
        return edge_objects.from_rows(edges(data="weight", default=1))
    if isinstance(edges, Iterable) and not isinstance(edges, bytes | Mapping):
        return edge_objects.from_rows(edges)
    raise InputError(
        f"`edges` is of type {type(edges).__name__}. Give a path, a NetworkX graph, a sparse "
        "matrix, or an array, DataFrame or list of (source, target) or (source, target, weight)"
    )


def _from_file(path: Path, encoding: str, errors: str) -> EdgeList:
    name = name_in_messages(path)
    if path.is_dir():
        return read_parquet_edges(path, name)
    with opened(path) as (file, raw):
        if is_parquet(file):
            is_in_place = file is raw and path != STANDARD_INPUT and path.is_file()
            return read_parquet_edges(path if is_in_place else file, name)
        chunks = decoded(file, name, encoding, ENCODING_REMEDY, lambda count: None, True, errors)
        return read_text_edges(chunks, name)
