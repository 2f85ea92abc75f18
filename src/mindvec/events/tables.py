"""The kinds of table that hold events. Each appends its rows, as text, to the table `events`."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from mindvec import files
from mindvec.corpus.database import (
    Database,
    connected,
    file_to_read,
    identifier,
    literal,
    parquet_rows,
    reworded_error,
    typed_columns,
)
from mindvec.errors import InputError
from mindvec.events.delimited import find_layout
from mindvec.events.fields import Fields

OnBytes = Callable[[int], object]

_TOP_LINES, _TOP_RECORDS = 100, 1000

# An escaped backslash, a pair of surrogates, or a lone surrogate.
_JSON_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


class Table(Protocol):
    name: str
    columns: list[str]

    def load(self, database: Database, chosen: list[int], folder: Path, on_bytes: OnBytes) -> None:
        """Appends the chosen columns in the rows' order. Scratch files go to `folder`."""


def open_file(
    path: Path,
    name: str,
    fields: Fields,
    encoding: str,
    errors: str,
    unpack: Callable[[Path], Path],
) -> Table | None:
    """Tells a file's kind from its content. Returns None for an empty file."""
    with files.opened(path) as (content, raw):
        start, is_compressed = content.read(len(files.PARQUET_START)), content is not raw
    if start == files.PARQUET_START:
        return ParquetFile(unpack(path) if is_compressed else path, name)
    text = _Text(path, name, encoding, errors)
    top = list(itertools.islice(files.lines_of(text.chunks()), _TOP_RECORDS))
    if not (first := next(filter(None, map(str.strip, top)), "")):
        return None
    if re.match(r"\[\s*([{\[]|$)", first):
        raise InputError(f"{name} must have one JSON object on each line, and not an array")
    if first.startswith("//"):
        raise InputError(f"{name} starts with the comment {first[:40]!r}. Remove the line")
    if first.startswith("{") and re.match(r'\{\s*("|\}|$)', first):
        return JsonLinesFile(text, top)
    return CsvFile(text, top[:_TOP_LINES], fields)


class _Text:
    """A text file in any encoding, compression and line ends, which DuckDB reads as a copy."""

    def __init__(self, path: Path, name: str, encoding: str, errors: str) -> None:
        self._path, self.name, self._encoding, self._errors = path, name, encoding, errors

    def chunks(self, on_bytes: OnBytes = lambda count: None) -> Iterator[str]:
        try:
            yield from files.read_chunks(
                self._path, self._encoding, files.ENCODING_REMEDY, on_bytes, errors=self._errors
            )
        except InputError as error:
            raise InputError(str(error).replace(str(self._path), self.name)) from None

    @contextlib.contextmanager
    def copied(
        self, folder: Path, on_bytes: OnBytes, blanked_lines: int = 0, is_json: bool = False
    ) -> Iterator[str]:
        """Gives a plain UTF-8 copy's path as SQL. Blanking the top keeps the lines' numbers."""
        import duckdb

        copy = folder / "copy"
        with copy.open("w", encoding="utf-8") as file:
            file.write("\n" * blanked_lines)
            chunks = self.chunks(on_bytes)
            for chunk in _without_lone_surrogates(chunks) if is_json else chunks:
                while blanked_lines and chunk:
                    _, line_end, chunk = chunk.partition("\n")
                    blanked_lines -= len(line_end)
                file.write(chunk)
        try:
            yield file_to_read(copy)
        except duckdb.Error as error:
            error.args = (str(error).replace(f' in file "{copy.absolute()}"', ""),)
            raise reworded_error(error, self.name) from None
        copy.unlink()


def _without_lone_surrogates(chunks: Iterator[str]) -> Iterator[str]:
    """Replaces JSON's escapes of lone surrogates, for any of which DuckDB refuses a whole file."""
    unfinished = ""
    for chunk in itertools.chain(chunks, ["\n"]):
        lines, line_end, unfinished = (unfinished + chunk).rpartition("\n")
        if "\\ud" in lines or "\\uD" in lines:
            lines = _JSON_ESCAPE.sub(lambda escape: escape[1] or "\ufffd", lines)
        yield lines + line_end


class CsvFile:
    def __init__(self, text: _Text, top: list[str], fields: Fields) -> None:
        self._text, self._layout = text, find_layout(top, fields, text.name)
        self.name, self.columns = text.name, self._layout.columns

    def load(self, database: Database, chosen: list[int], folder: Path, on_bytes: OnBytes) -> None:
        import duckdb

        layout = self._layout
        types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(self.columns)))

        def append(path: str, pads_short_rows: bool, quote: str = '"') -> None:
            rows = f"""read_csv({path}, auto_detect = false, header = false, columns = {{{types}}},
                delim = {literal(layout.separator)}, new_line = '\\n',
                quote = '{quote}', escape = '{quote}', strict_mode = true,
                null_padding = {pads_short_rows}, hive_partitioning = false)"""
            cells = [f"trim(c{at})" if quote else _unquoted(f"trim(c{at})") for at in chosen]
            # Concatenated files repeat the header.
            names = (literal(self.columns[at]) for at in chosen)
            differs = " OR ".join(map("{} IS DISTINCT FROM {}".format, cells, names))
            _append(database, cells, f"{rows} WHERE {differs}" if layout.has_header else rows)

        with self._text.copied(folder, on_bytes, layout.lines_above_events) as path:
            # Most writers of TSV do not quote. If each line is a whole row, a stray quote is text.
            if layout.separator == "\t":
                with contextlib.suppress(duckdb.InvalidInputException):
                    return append(path, pads_short_rows=False, quote="")
            try:
                append(path, pads_short_rows=True)
            except duckdb.Error as error:
                # Only DuckDB's serial reader pads rows beside quoted line ends, and that reader
                # silently drops all rows after an unclosed quote. So a short row is then an error.
                if "null_padding in conjunction with quoted new lines" not in str(error):
                    raise
                append(path, pads_short_rows=False)


def _unquoted(cell: str) -> str:
    return f"""CASE WHEN starts_with({cell}, '"') AND regexp_full_match({cell}, '"([^"]|"")*"')
        THEN nullif(trim(replace({cell}[2:-2], '""', '"')), '') ELSE {cell} END"""


class JsonLinesFile:
    def __init__(self, text: _Text, top: list[str]) -> None:
        self._text, self.name = text, text.name
        self._types: dict[str, set[type]] = {}
        for number, line in enumerate(top, 1):
            try:
                record = json.loads(line.strip() or "{}", parse_constant=lambda _: None)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"{self.name}, line {number}, is not one whole JSON object")
            for key, value in record.items():
                self._types.setdefault(key, set()).add(type(value))
        self.columns = list(self._types)

    def load(self, database: Database, chosen: list[int], folder: Path, on_bytes: OnBytes) -> None:
        keys, values = [self.columns[at] for at in chosen], []
        for key in keys:
            if self._types[key] & {list, dict}:
                raise _nested(self.name, key)
            value = identifier(key)
            if float in self._types[key] and str not in self._types[key]:
                value = f"regexp_replace(nullif({value}, 'NaN'), '\\.0$', '')"
            elif str not in self._types[key]:
                value = f"nullif({value}, 'NaN')"
            values.append(value)
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in keys)
        with self._text.copied(folder, on_bytes, is_json=True) as path:
            rows = f"""read_json({path}, format = 'newline_delimited', records = true,
                columns = {{{types}}}, hive_partitioning = false)"""
            _append(database, values, rows)


class ParquetFile:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        self._rows = parquet_rows(path)
        with connected(name) as database:
            self.columns = [column for column, _ in typed_columns(database, self._rows)]

    def load(self, database: Database, chosen: list[int], folder: Path, on_bytes: OnBytes) -> None:
        _append_typed(database, self._rows, chosen, self.name)
        on_bytes(self._path.stat().st_size)


class Frame:
    """A pandas DataFrame, or a table with Arrow's stream interface, such as polars' DataFrame."""

    name = "the table of events"

    def __init__(self, frame: Any) -> None:
        self._is_pandas = hasattr(frame, "iloc")
        if self._is_pandas and hasattr(frame, "columns"):
            if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
                frame = frame.reset_index(levels)
            self.columns = list(map(str, frame.columns))
        elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
            self.columns = list(getattr(frame, "column_names", None) or frame.columns)
        else:
            raise InputError(
                "events must be a path, a pandas or polars DataFrame or an Arrow table, not "
                f"{type(frame).__name__}"
            )
        self._frame = frame

    def load(self, database: Database, chosen: list[int], folder: Path, on_bytes: OnBytes) -> None:
        names = [self.columns[at] for at in chosen]
        if self._is_pandas:
            frame = self._frame.iloc[:, chosen].set_axis(names, axis=1)
            database.register(
                "frame", frame.assign(**{n: _mixed_ids_as_text(frame[n]) for n in names[:2]})
            )
            chosen = list(range(len(chosen)))
        else:
            database.register("frame", _ArrowStream(self._frame))
        _append_typed(database, "frame", chosen, self.name)


def _mixed_ids_as_text(ids: Any) -> Any:
    """Spells out a pandas column of mixed objects, whose integers DuckDB may turn into floats."""
    is_mixed = ids.dtype == object and not set(map(type, ids.dropna().to_numpy())) <= {str, list}
    if not is_mixed:
        return ids
    return ids.map(
        lambda id_: str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_),
        na_action="ignore",
    )


class _ArrowStream:
    """Shows DuckDB only a table's stream, which it reads without pyarrow."""

    def __init__(self, table: Any) -> None:
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def _append_typed(database: Database, rows: str, chosen: list[int], name: str) -> None:
    described, values = typed_columns(database, rows), []
    for column, kind in (described[at] for at in chosen):
        value = identifier(column)
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
            raise _nested(name, column)
        if kind in ("FLOAT", "DOUBLE"):  # pandas turns integers into floats to make room for NaN
            value = f"""CASE WHEN isnan({value}) THEN NULL
                WHEN {value} = trunc({value}) AND abs({value}) < 1e38
                THEN {value}::HUGEINT::VARCHAR ELSE {value}::VARCHAR END"""
        values.append(f"({value})::VARCHAR")
    _append(database, values, rows)


def _append(database: Database, values: Sequence[str], rows: str) -> None:
    user, item, time = [*values, "NULL"][:3]
    database.execute(f"INSERT INTO events SELECT {user}, {item}, {time} FROM {rows}")


def _nested(name: str, column: str) -> InputError:
    return InputError(f"{name} has lists or objects in {column!r}. Give each event its own row")
