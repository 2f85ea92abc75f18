"""Reads one column of a Parquet file, through DuckDB."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mindvec.corpus.database import connected, identifier, parquet_rows, typed_columns
from mindvec.corpus.delimited import columns_meant, listed
from mindvec.corpus.record_values import Value, from_object
from mindvec.errors import InputError
from mindvec.installation import naming_missing_packages
from mindvec.progress import notice

_ROWS_AT_ONCE = 2048


def read_parquet_column(
    file: Path | IO[bytes], field: str | None, name: str
) -> Iterator[tuple[int, Value | None]]:
    """Yields each row's number and value. With no `field`, the only text or list column is read."""
    with contextlib.ExitStack() as stack, naming_missing_packages("Reading Parquet"):
        if not isinstance(file, Path):  # Parquet lists its columns at its end
            shutil.copyfileobj(file, copy := stack.enter_context(tempfile.NamedTemporaryFile()))
            copy.flush()
            file = Path(copy.name)
        database, rows = stack.enter_context(connected(name)), parquet_rows(file)
        column, kind = _chosen(typed_columns(database, rows), field, name)
        # Some writers store text as plain bytes.
        value = f"decode({identifier(column)})" if kind == "BLOB" else identifier(column)
        database.execute(f"SELECT {value} FROM {rows}")
        batches = iter(lambda: database.fetchmany(_ROWS_AT_ONCE), [])
        for number, (cell,) in enumerate((row for batch in batches for row in batch), 1):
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
