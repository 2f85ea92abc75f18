"""Reads a table of queries with their answers, or of texts with their labels."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mindvec.data.text_pairs import TextPairs
from mindvec.errors import InputError
from mindvec.inputs.text.record_values import RecordCleaner
from mindvec.inputs.text.text_column import may_hold_texts, take_text, value_of
from mindvec.io.tables.cells import present
from mindvec.io.tables.ids import corrections_of
from mindvec.io.tables.listed import ListedPart
from mindvec.io.tables.part import Reading, Shape
from mindvec.io.tables.roles import NONE, Role, numbered_pair, plain_name, usual_columns
from mindvec.io.tables.table import Table, read_table
from mindvec.io.tables.typed import is_frame
from mindvec.settings.declarations import Settings

PAIR_FIELDS = "query_field", "answer_field", "text_field", "label_field"

_GRADES = frozenset(["-1", *"012345", "true", "false", "yes", "no"])


def read_pairs(
    source: Any, settings: Settings, results: Sequence[Path] = ()
) -> tuple[TextPairs, Table]:
    """Returns the distinct rows, and the table, which has counted what was left out."""
    roles = (
        Role("query", settings.query_field),
        Role("document", settings.answer_field, "--answer_field"),
        Role("text", settings.text_field),
        Role("label", settings.label_field),
    )
    shape, reading = Shape(roles, has_prose=True, doubts_header=False), Reading.of(settings)
    if isinstance(source, str | os.PathLike) or is_frame(source):
        table = read_table(source, shape, reading, "pairs", results)
    else:
        table = Table(ListedPart("the list of pairs", source), reading)
    has_labels = _take_columns(table, *roles)
    texts: dict[str, int] = defaultdict(count().__next__)
    labels: dict[str, int] = defaultdict(count().__next__)
    cleaner, cells = RecordCleaner(), list[int]()
    for number, (first, second, *_) in table.rows():
        if (text := _text_of(table, number, first, cleaner)) is None:
            continue
        if has_labels:
            for label in _labels_of(table, number, second):
                cells += texts[text], labels[label]
        elif (answer := _text_of(table, number, second, cleaner)) == text:
            table.left_out["row(s) whose two texts are the same"] += 1
        elif answer is not None:
            cells += texts[text], texts[answer]
    table.left_out += cleaner.left_out
    rows = np.array(cells, np.int64).reshape(-1, 2)
    if has_labels:
        rows = _with_corrected_labels(table, rows, labels)
    distinct = np.sort(np.unique(rows[:, 0] << 32 | rows[:, 1], return_index=True)[1])
    table.left_out["repeated row(s)"] += len(rows) - len(distinct)
    columns = np.ascontiguousarray(rows[distinct].T, np.int32)
    return TextPairs(list(texts), columns[0], columns[1], has_labels), table


def _take_columns(table: Table, query: Role, answer: Role, text: Role, label: Role) -> bool:
    """Takes a query and an answer, or else a text and a label, and then returns True."""
    names_pairs = bool(query.field or answer.field)
    names_labels = any(role.field not in (None, NONE) for role in (text, label))
    if names_pairs and names_labels:
        raise InputError(
            "give query_field and answer_field for pairs, or text_field and label_field for texts "
            "with labels, and not some of each"
        )
    if names_pairs:
        _take_both(table, query, answer)
        return False
    columns = [] if names_labels else _columns_of_pairs(table, query, answer)
    if columns:
        others = [at for at in table.free_columns if at not in columns]
        if rated := [table.names[at] for at in others if _may_rate_pairs(table, at)]:
            first, second = map(table.field_of, columns)
            raise table.unclear(
                f"the column {rated[0]!r} may say that some pairs do not belong together",
                f"If all do, give {query.flag} {first} {answer.flag} {second}. If not, remove the "
                "others first",
            )
        table.take(query, columns[0])
        table.take(answer, columns[1])
        return False
    remedy = f"{table.choose_with(query, answer)}. For labels, give {text.flag} and {label.flag}"
    unclear = table.unclear("it is unclear which columns hold the pairs", remedy)
    if not names_labels and table.find(label) is None:
        raise unclear
    if text.field:
        _take_both(table, text, label)
    else:
        table.require(label)
        take_text(table, text)
        table.taken.reverse()
    if not names_labels and table.find(query) is not None:  # the label may rate a query's text
        raise unclear
    return True


def _take_both(table: Table, first: Role, second: Role) -> None:
    """In a table of two columns, one flag settles both."""
    flagged = {table.flagged(first), table.flagged(second)}
    free = [at for at in table.free_columns if at not in flagged]
    if None in flagged and len(free) == 1:
        first, second = (
            role._replace(field=role.field or table.field_of(free[0])) for role in (first, second)
        )
    table.require(first, second)


def _columns_of_pairs(table: Table, query: Role, answer: Role) -> list[int]:
    """Finds the two columns by their names or, if there are none, as the only two of prose."""
    if not table.has_names:
        free = table.free_columns
        return free if len(free) == 2 and all(_is_prose(table.sample(at)) for at in free) else []
    found = [table.find(query), table.find(answer)]
    if None not in found:
        return [at for at in found if at is not None]
    # Columns of ids, such as `qid1` and `qid2`, may come before those of the texts.
    return numbered_pair(
        [name if may_hold_texts(table.sample(at)) else "" for at, name in enumerate(table.names)]
    )


def _may_rate_pairs(table: Table, column: int) -> bool:
    """Whether the column is named like a score or a label, or repeats grades such as 0 and 1."""
    name = table.names[column]
    if usual_columns("rating", [name]) or plain_name(name).endswith("label"):
        return True
    cells = [cell for cell in table.sample(column) if not table.is_missing(cell)]
    grades = {str(cell).lower().removesuffix(".0") for cell in cells}
    return grades <= _GRADES and len(grades) < len(cells)


def _is_prose(cells: list[Any]) -> bool:
    """Unlike labels, most texts differ from each other, and have several words."""
    texts = set(map(str, present(cells)))
    return 2 * sum(" " in text.strip() for text in texts) > len(present(cells))


def _text_of(table: Table, number: int, cell: Any, cleaner: RecordCleaner) -> str | None:
    try:
        value = value_of(table, number, cell)
    except InputError:
        if not isinstance(value := cell, str):  # a snippet of code may look like a broken list
            raise
    if isinstance(value := cleaner.cleaned(value), list):
        if not all(isinstance(token, str) for token in value):
            raise table.error(number, "a text must be a string or a list of tokens")
        return " ".join(value)
    return value


def _labels_of(table: Table, number: int, cell: Any) -> list[str]:
    """A cell holds one label or a list. Whether `NA` is a label is decided later."""
    is_one_word = isinstance(cell, str) and cell in table.missing_words
    value = cell if is_one_word else value_of(table, number, cell)
    labels = [own for own in (value if isinstance(value, list) else [value]) if own is not None]
    if not all(isinstance(own, str) for own in labels):
        raise table.error(number, "a label must be a string or a number")
    table.left_out["row(s) with no label"] += not labels
    return labels


def _with_corrected_labels(table: Table, rows: Any, labels: dict[str, int]) -> Any:
    """Joins labels such as `7` and `7.0`, and drops those that stand for none."""
    corrections, firsts = corrections_of(table, "label", list(labels)), dict[str, int]()
    numbers = np.arange(len(labels))
    for label, number in labels.items():  # in the table's order, which every process shares
        meant = corrections.get(label, label)
        numbers[number] = -1 if meant is None else firsts.setdefault(meant, number)
    rows[:, 1] = numbers[rows[:, 1]]
    table.left_out["row(s) with no label"] += np.count_nonzero(rows[:, 1] < 0)
    return rows[rows[:, 1] >= 0]
