"""Opens a Parquet file through DuckDB, and reads one column of it as a corpus."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from mindvec.corpus.database import Database, connected, identifier, parquet_rows, typed_columns
from mindvec.corpus.delimited import columns_meant, listed
from mindvec.corpus.record_values import Value, from_object
from mindvec.errors import InputError
from mindvec.installation import naming_missing_packages
from mindvec.progress import notice

_ROWS_AT_ONCE = 2048


@contextlib.contextmanager
def opened_parquet(file: Path | IO[bytes], name: str) -> Iterator[tuple[Database, Path]]:
    """Gives a database, and a path to the file. An open file is first copied to disk."""
    with contextlib.ExitStack() as stack, naming_missing_packages("Reading Parquet"):
        if not isinstance(file, Path):  # Parquet lists its columns at its end
            shutil.copyfileobj(file, copy := stack.enter_context(tempfile.NamedTemporaryFile()))
            copy.flush()
            file = Path(copy.name)
        yield stack.enter_context(connected(name)), file


def streamed_rows(database: Database, query: str) -> Iterator[tuple[Any, ...]]:
    database.execute(query)
    while batch := database.fetchmany(_ROWS_AT_ONCE):
        yield from batch


def read_parquet_column(
    file: Path | IO[bytes], field: str | None, name: str
) -> Iterator[tuple[int, Value | None]]:
    """Yields each row's number and value. With no `field`, the only text or list column is read."""
    with opened_parquet(file, name) as (database, path):
        rows = parquet_rows(path)
        column, kind = _chosen(typed_columns(database, rows), field, name)
        # Some writers store text as plain bytes.
        value = f"decode({identifier(column)})" if kind == "BLOB" else identifier(column)
        cells = streamed_rows(database, f"SELECT {value} FROM {rows}")
        for number, (cell,) in enumerate(cells, 1):
            yield number, from_object(cell, f"{name}, row {number}")


def _chosen(columns: list[tuple[str, str]], field: str | None, name: str) -> tuple[str, str]:
    names = [column for column, _ in columns]
    if field:
        if found := columns_meant(field, names):
            return columns[found[0]]
        raise InputError(
            f"{name} has no field {field!r}: its columns are {listed(names)}. Check --text_field"
        )
    texts = [(column, kind) for column, kind in columns if kind == "VARCHAR" or kind.endswith("]")]
    if len(texts) != 1:
        raise InputError(f"{name} has the columns {listed(names)}. Choose one with --text_field")
    notice(f"{name}: taking the column {texts[0][0]!r} as --text_field")
    return texts[0]
