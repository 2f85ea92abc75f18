"""Reads records with several fields: CSV, JSON Lines, or a JSON document such as SQuAD's."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from mindvec.corpus.delimited import MOST_ROWS_ABOVE_HEADER
from mindvec.corpus.records import read_field
from mindvec.errors import InputError
from mindvec.files import nested_too_deeply

Record = dict[str, Any]

_LINES_TO_FIND_FIELDS = MOST_ROWS_ABOVE_HEADER + 1
_STARTS_JSON = re.compile(r"\s*(\{|\[\s*(\{|$))")
_NESTING = "data", "paragraphs", "qas"  # SQuAD's lists of articles, texts and questions


def field_names(lines: Iterable[str], path: Path, text_names: Collection[str]) -> set[str]:
    """Returns the names, in lower case, of the first records' fields or of the CSV columns."""
    is_json, numbered = _numbered(lines)
    if is_json:
        records = itertools.islice(_json_records(numbered, path), _LINES_TO_FIND_FIELDS)
        return {name for _, record in records for name in record}
    rows = (
        [cell.strip(' "').lower() for cell in re.split(r"[,;\t|]", line)]
        for _, line in itertools.islice(numbered, _LINES_TO_FIND_FIELDS)
    )
    # Titles may stand above the header, which is the first row that names the text.
    named = [row for row in rows if sum(map(bool, row)) > 1]
    headers = [row for row in named if not set(row).isdisjoint(text_names)]
    return set(next(iter(headers + named), [])) - {""}


def read_records(lines: list[str], path: Path, names: Collection[str]) -> list[tuple[str, Record]]:
    """Returns each record's place, for messages, and at least the named fields that it has."""
    is_json, numbered = _numbered(lines)
    if is_json:
        return list(_json_records(numbered, path))
    rows: dict[int, Record] = {}
    for name in names:
        for number, value in read_field(lines, name, str(path), "the header"):
            rows.setdefault(number, {})[name] = value
    return [(f"{path}, line {n}", row) for n, row in sorted(rows.items()) if any(row.values())]


def _numbered(lines: Iterable[str]) -> tuple[bool, Iterator[tuple[int, str]]]:
    """Returns whether the lines are JSON, and the numbered lines from the first with content."""
    numbered = itertools.dropwhile(lambda line: not line[1].strip(), enumerate(lines, 1))
    first = next(numbered, (1, ""))
    return bool(_STARTS_JSON.match(first[1])), itertools.chain([first], numbered)


def _json_records(lines: Iterator[tuple[int, str]], path: Path) -> Iterator[tuple[str, Record]]:
    for count, (number, line) in enumerate(line for line in lines if line[1].strip()):
        is_document = not count and not line.rstrip().endswith("}")
        text = "\n".join([line, *(rest for _, rest in lines)]) if is_document else line
        try:
            records = list(_flattened(json.loads(text, parse_float=str), {}))
        except RecursionError:
            raise nested_too_deeply(f"{path}, line {number},") from None
        except ValueError as error:
            number += getattr(error, "lineno", 1) - 1
            raise InputError(f"{path}, line {number}, is not one whole JSON object") from None
        for at, record in enumerate(records, 1):
            yield f"{path}, {f'record {at}' if records[1:] else f'line {number}'}", record


def _flattened(value: Any, outer: Record) -> Iterator[Record]:
    """Yields the innermost objects, each with the fields of the objects around it."""
    if isinstance(value, list):
        for item in value:
            yield from _flattened(item, outer)
        return
    if not isinstance(value, dict):
        raise ValueError
    own = {name.lower(): field for name, field in value.items()}
    for name in _NESTING:
        inner = own.get(name)
        is_nested = isinstance(inner, list) and all(isinstance(item, dict) for item in inner)
        if is_nested and (inner or name != "data"):  # any record may have an empty field `data`
            del own[name]
            yield from _flattened(inner, outer | own)
            return
    yield outer | own
