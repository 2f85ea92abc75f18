"""Reads the edges of a Parquet file, or of a folder of parts as Spark writes it."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import IO

import numpy as np

from mindvec.corpus.database import Database, file_to_read, identifier, parquet_rows, typed_columns
from mindvec.corpus.delimited import listed
from mindvec.corpus.id_keys import float_id_hint
from mindvec.corpus.parquet_records import opened_parquet, streamed_rows
from mindvec.errors import InputError
from mindvec.files import files_under
from mindvec.graphs.columns import find_edge_columns
from mindvec.graphs.edge_list import EdgeList
from mindvec.graphs.edge_objects import from_numbers, from_rows
from mindvec.graphs.hints import times_hint
from mindvec.progress import notice

_ROWS_CHECKED = 100
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")

# DuckDB's names of column types. numpy would round a DECIMAL, which may be a long id.
_NUMPY_NUMBER = re.compile(r"U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
_NUMBER = re.compile(rf"{_NUMPY_NUMBER.pattern}|DECIMAL\(\d+,\d+\)")
_NODE_ID = re.compile(rf"{_NUMBER.pattern}|VARCHAR|BLOB|UUID")


def read_parquet_edges(file: Path | IO[bytes], name: str) -> EdgeList:
    parts = _part_files(file) if isinstance(file, Path) and file.is_dir() else []
    with opened_parquet(parts[0] if parts else file, name) as (database, first_part):
        rows = parquet_rows(first_part, *parts[1:])
        types = dict(typed_columns(database, rows))
        used = _used_columns(types, _pandas_index(database, first_part), name)
        values = [_value_sql(column, types[column]) for column in used]
        query = f"SELECT {', '.join(values)} FROM {rows}"
        if len(used) == 3:
            _warn_if_weights_are_times(database, query, name)
        if all(_NUMPY_NUMBER.fullmatch(types[column]) for column in used):
            arrays = list(map(np.asanyarray, database.execute(query).fetchnumpy().values()))
            has_nulls = any(map(np.ma.is_masked, arrays))
            if not has_nulls and (edges := from_numbers(list(map(np.asarray, arrays)), name)):
                return edges
        edges = from_rows(streamed_rows(database, query), file_name=name)
    if hint := float_id_hint(edges.nodes):
        notice(f"Warning: {name}: {hint}")
    return edges


def _warn_if_weights_are_times(database: Database, query: str, name: str) -> None:
    sample = database.execute(f"{query} LIMIT {_ROWS_CHECKED}").fetchall()
    if hint := times_hint([str(weight) for _, _, weight in sample]):
        notice(f"Warning: {name}: {hint}")


def _value_sql(column: str, kind: str) -> str:
    """Returns the SQL for a column's value. A decimal 7.00 is the same node as an integer 7."""
    if kind.startswith("DECIMAL"):
        return rf"regexp_replace({identifier(column)}::VARCHAR, '\.0+$', '')"
    return identifier(column)


def _part_files(folder: Path) -> list[Path]:
    """Lists a table's part files, without markers such as `_SUCCESS`.

    Subfolders are refused: a partitioned table keeps a column in their names, as in `source=7`.
    """
    parts = [path for path in files_under(folder) if not path.name.startswith("_")]
    others = [path for path in parts if path.parent != folder or path.suffix != ".parquet"]
    if others or not parts:
        held = others[0].relative_to(folder) if others else "no Parquet files"
        raise InputError(
            f"{folder} is a directory that holds {held}. Name one edge list, or a folder with "
            "only the .parquet parts of one table and no subfolders"
        )
    return parts


def _pandas_index(database: Database, path: Path) -> list[str]:
    """Returns the columns that were a DataFrame's index. pandas stores them after the others."""
    query = f"SELECT value FROM parquet_kv_metadata({file_to_read(path)}) WHERE key = 'pandas'"
    found = database.execute(query).fetchone()
    return json.loads(found[0])["index_columns"] if found else []


def _used_columns(types: dict[str, str], index: list[str], name: str) -> list[str]:
    """Returns the names of the source's column, the target's, and any weight's."""
    names = [column for column in types if not _PANDAS_INDEX.fullmatch(column)]
    names.sort(key=lambda column: column not in index)  # the index first, as pandas shows it
    if sum(column.lower() != "weight" for column in names) < 2:
        raise InputError(f"{name} has only the columns {listed(names)}. An edge needs two nodes")
    columns = find_edge_columns(names, [bool(_NUMBER.fullmatch(types[n])) for n in names])
    used = [names[at] for at in (columns.source, columns.target, columns.weight) if at is not None]
    for column in used[:2]:
        if not _NODE_ID.fullmatch(types[column]):
            raise InputError(
                f"{name}: the column {column!r} holds {types[column]} values, which are not node "
                "ids. Name the two node columns `source` and `target`"
            )
    notice(f"{name}: {columns.described(names)}")
    return used
