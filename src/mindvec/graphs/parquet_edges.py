"""Reads the edges of a Parquet file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import IO

import numpy as np

from mindvec.corpus.database import identifier, typed_columns
from mindvec.corpus.delimited import listed
from mindvec.corpus.parquet_records import opened_parquet, streamed_rows
from mindvec.errors import InputError
from mindvec.graphs.columns import find_edge_columns
from mindvec.graphs.edge_list import EdgeList
from mindvec.graphs.edge_objects import from_numbers, from_rows
from mindvec.progress import notice

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")

# DuckDB's names of column types. numpy would round a DECIMAL, which may be a long id.
_NUMPY_NUMBER = re.compile(r"U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
_NUMBER = re.compile(rf"{_NUMPY_NUMBER.pattern}|DECIMAL\(\d+,\d+\)")
_NODE_ID = re.compile(rf"{_NUMBER.pattern}|VARCHAR|BLOB|UUID")


def read_parquet_edges(file: Path | IO[bytes], name: str) -> EdgeList:
    with opened_parquet(file, name) as (database, rows):
        types = dict(typed_columns(database, rows))
        used = _used_columns(types, name)
        query = f"SELECT {', '.join(map(identifier, used))} FROM {rows}"
        if all(_NUMPY_NUMBER.fullmatch(types[column]) for column in used):
            arrays = list(map(np.asanyarray, database.execute(query).fetchnumpy().values()))
            has_nulls = any(map(np.ma.is_masked, arrays))
            if not has_nulls and (edges := from_numbers(list(map(np.asarray, arrays)), name)):
                return edges
        return from_rows(streamed_rows(database, query), file_name=name)


def _used_columns(types: dict[str, str], name: str) -> list[str]:
    """Returns the names of the source's column, the target's, and any weight's."""
    names = [column for column in types if not _PANDAS_INDEX.fullmatch(column)]
    if sum(column.lower() != "weight" for column in names) < 2:
        raise InputError(f"{name} has only the columns {listed(names)}. An edge needs two nodes")
    columns = find_edge_columns(names, [bool(_NUMBER.fullmatch(types[n])) for n in names])
    used = [names[at] for at in (columns.source, columns.target, columns.weight) if at is not None]
    for column in used[:2]:
        if not _NODE_ID.fullmatch(types[column]):
            raise InputError(
                f"{name}: the column {column!r} holds {types[column]} values, which are not node "
                "ids. Name the columns of the two nodes source and target"
            )
    notice(f"{name}: {columns.described(names)}")
    return used
