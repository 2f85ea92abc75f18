"""Reads the texts of a table, for a corpus or a probe."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from mindvec.inputs.text.record_values import Value, from_object
from mindvec.io.tables.cells import kind_of, present
from mindvec.io.tables.json_records import JsonPart
from mindvec.io.tables.roles import Role, plain_name
from mindvec.io.tables.table import Table
from mindvec.text.list_cells import text_or_list

AS_PLAIN_TEXT = "To read it as plain text, give --text_field none"


def take_text(table: Table, role: Role, other_remedy: str = "") -> None:
    """Takes the column that a flag or a usual name gives, or else the only one that has texts."""
    column, free = table.find(role), table.free_columns
    texts = [at for at in free if may_hold_texts(table.sample(at))] if free[1:] else free
    if column is None:
        is_clear = len(texts) == 1 and bool(table.first.names or not free[1:])
    else:  # a column named `comment` or `tokens` may be only a note beside the text
        is_named = bool(role.field) or plain_name(table.names[column]) == "text"
        is_clear = is_named or column == max(texts, key=partial(_length, table), default=None)
    if not is_clear:
        remedy = ". ".join(filter(None, [table.choose_with(role), other_remedy]))
        raise table.unclear("it is unclear which column holds the text", remedy)
    table.take(role, texts[0] if column is None else column)


def _length(table: Table, column: int) -> int:
    return sum(len(str(cell).split()) for cell in table.sample(column))


def may_hold_texts(cells: list[Any]) -> bool:
    """Texts have spaces or many words, unlike numbers, dates and ids such as `u17`."""
    values = present(cells)
    are_times_or_ids = all(kind_of(value) != "word" and value.count(" ") < 2 for value in values)
    return any(isinstance(cell, list) for cell in cells) or not are_times_or_ids


def value_of(table: Table, number: int, cell: Any) -> Value | None:
    """Returns a cell's text or list, or None if it is missing."""
    if table.is_missing(cell):
        return None
    if isinstance(cell, dict):
        raise table.error(number, "a cell holds an object, and not a text or a list")
    if isinstance(table.part, JsonPart):  # which has lists of its own
        return cell  # type: ignore[no-any-return]
    place = f"{table.part.name}, {table.part.unit} {number}"
    return text_or_list(cell, place) if isinstance(cell, str) else from_object(cell, place)


def texts_in(table: Table) -> Iterator[tuple[int, Value | None]]:
    return ((number, value_of(table, number, cells[0])) for number, cells in table.rows())
