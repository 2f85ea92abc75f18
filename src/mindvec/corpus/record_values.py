"""Makes each record's value a text or a list of tokens, and counts what is left out."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mindvec.corpus.id_keys import is_integer_id
from mindvec.corpus.list_cells import text_or_list
from mindvec.errors import InputError
from mindvec.progress import notice

Value = str | list[Any]

# JSON can hold half of a surrogate pair, as when a message was cut in the middle of an emoji.
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def without_missing(
    records: Iterable[tuple[int, Value | None]], name: str, field: str | None, unit: str
) -> Iterator[tuple[int, Value]]:
    """Drops missing records, missing list items and lone surrogates, and warns of each kind.

    `unit` is what the records' numbers count, such as `line`.
    """
    wanted = repr(field) if field else "a value"
    no_record = f"record(s) of {name} without {wanted}"
    no_item, no_character = (
        f"missing value(s) in the lists of {name}",
        f"lone surrogate(s) in {name}",
    )
    skipped: dict[str, list[int]] = {}  # how many of a kind, and the record of the first

    def count(kind: str, how_many: int) -> None:
        if how_many:
            skipped.setdefault(kind, [0, number])[0] += how_many

    def valid(item: Any) -> Any:
        if isinstance(item, str) and not item.isascii():
            item, found = _LONE_SURROGATE.subn("", item)
            count(no_character, found)
        return item

    for number, value in records:
        if value is None:
            count(no_record, 1)
        elif isinstance(value, str):
            yield number, valid(value)
        elif _are_plain_tokens(value):
            yield number, value
        else:
            items = [valid(item) for item in value if item is not None]
            count(no_item, len(value) - len(items))
            # Some tokenizers list the whitespace too.
            yield number, [item for item in items if not isinstance(item, str) or item.strip()]
    for kind, (total, first) in skipped.items():
        notice(f"Warning: skipped {total:,} {kind}, the first in {unit} {first}")


def _are_plain_tokens(items: list[Any]) -> bool:
    try:
        (joined := "".join(items)).encode()
    except (TypeError, UnicodeEncodeError):
        return False
    return all(items) and joined.split(maxsplit=1) == [joined]


def from_object(value: Any, place: str) -> Value | None:
    """Converts a Python value. An integer id becomes its decimal text, and a missing value None."""
    if isinstance(value, str):
        return text_or_list(value, place)
    if isinstance(value, list) and value and isinstance(value[0], str):
        with contextlib.suppress(TypeError):
            "".join(value)  # the quickest check that all items are strings
            return value
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        if (token := _token(value)) is None or isinstance(token, str):
            return token
        raise InputError(f"{place} is of type {type(value).__name__}, not text or a list of tokens")
    if isinstance(value, set | frozenset):  # whose own order differs from one process to the next
        value = sorted(value, key=str)
    items = value.tolist() if isinstance(value, np.ndarray) else list(value)
    return list(map(str if set(map(type, items)) <= {str, int} else _token, items))


def _token(item: Any) -> Any:
    """Returns an id's text, or None for a missing value. Anything else is returned as it is."""
    if isinstance(item, float | np.floating):  # pandas makes integers floats, to make room for NaN
        return None if np.isnan(item) else str(int(item)) if item.is_integer() else item
    if is_integer_id(item):
        return str(item)
    return None if type(item).__name__ in ("NAType", "NaTType") else item
