"""Reads one field of every record of a JSON Lines or CSV file."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial

from mindvec.corpus.csv_records import read_column
from mindvec.corpus.record_values import Value as Value
from mindvec.corpus.record_values import without_missing
from mindvec.errors import InputError
from mindvec.files import nested_too_deeply

_RECORDS_TO_FIND_FIELD = 1000

# Numbers keep their spelling, because an id such as 1.10 is not 1.1.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_field(
    lines: Iterable[str],
    field: str,
    name: str,
    flag: str = "--text_field",
    keeps_booleans: bool = False,
    skips_empty: bool = False,
) -> Iterator[tuple[int, Value]]:
    """Yields each record's line number and its text or token list. Errors point to `flag`."""
    numbered = itertools.dropwhile(lambda line: not line[1].strip(), enumerate(lines, 1))
    for first in numbered:
        if re.match(r'\s*\[\s*([{["]|$)', first[1]):
            raise InputError(f"{name} must have one JSON object on each line, and not an array")
        if first[1].lstrip().startswith("//"):
            raise InputError(f"{name}, line {first[0]}, is a comment. Remove the line")
        from_json = partial(_json_lines, keeps_booleans=keeps_booleans)
        reader = from_json if first[1].lstrip().startswith("{") else read_column
        records = reader(itertools.chain([first], numbered), field, name, flag)
        values = ((n, None if skips_empty and value == "" else value) for n, value in records)
        yield from without_missing(values, name, field, "line")


def _json_lines(
    lines: Iterable[tuple[int, str]], field: str, name: str, flag: str, keeps_booleans: bool
) -> Iterator[tuple[int, Value | None]]:
    others: dict[str, object] | None = {}  # the fields seen so far, or None once `field` is found
    for count, (number, line) in enumerate(line for line in lines if line[1].strip()):
        try:
            record = _JSON.decode(line)
        except RecursionError:
            raise nested_too_deeply(f"{name}, line {number},") from None
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {number}, is not one whole JSON object")
        value = record.get(field)
        value = str(value) if keeps_booleans and isinstance(value, bool) else value
        if not isinstance(value, str | list | None):
            raise InputError(f"{name}, line {number}: {field!r} must be text or a list of tokens")
        others = None if others is None or field in record else others | record
        if others is not None and count == _RECORDS_TO_FIND_FIELD:
            break
        yield number, value
    if others is not None:
        found = ", ".join(others)[:200]
        raise InputError(f"{name} has no field {field!r}: its fields are {found!r}. Check {flag}")
