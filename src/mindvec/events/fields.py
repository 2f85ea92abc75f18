"""Finds the columns that hold a log's users, items and times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mindvec.corpus.event_columns import usual_columns
from mindvec.errors import InputError
from mindvec.progress import notice

_MOST_COLUMNS_LISTED = 40


class Fields(NamedTuple):
    """Column names, or column numbers that count from 1. None is a field that was not named."""

    user: str | None
    item: str | None
    time: str | None


def completed(fields: Fields, columns: Sequence[str], name: str) -> Fields:
    """Fills in a missing user or item field with the only column that has a usual name."""
    for role in ("user", "item"):
        if getattr(fields, role) is None:
            fitting = [column for column in usual_columns(role, columns) if column not in fields]
            if len(fitting) != 1:
                raise InputError(
                    f"name the {role} column of {name} with --{role}_field. {_listed(columns)}"
                )
            notice(f"{name}: taking the column {fitting[0]!r} as --{role}_field")
            fields = fields._replace(**{role: fitting[0]})
    return fields


def positions(fields: Fields, columns: Sequence[str], name: str) -> list[int]:
    """Returns the indices of the user's column, the item's and, if it is named, the time's."""
    found = []
    for role, field in fields._asdict().items():
        if field is None:
            continue
        fitting = columns_named(field, columns)
        if not fitting and field.isdecimal() and 1 <= int(field) <= len(columns):
            fitting = [int(field) - 1]
        if not fitting:
            raise InputError(
                f"{name} has no column {field!r} for --{role}_field. {_listed(columns)}"
            )
        if len(fitting) > 1:
            raise InputError(f"{name} has two columns named {field!r}")
        if fitting[0] in found:
            raise InputError(f"--{role}_field names the column {field!r}, as another field does")
        found.append(fitting[0])
    return found


def columns_named(field: str, columns: Sequence[str]) -> list[int]:
    exact = [at for at, column in enumerate(columns) if column == field]
    loose = field.strip().lower()
    return exact or [at for at, column in enumerate(columns) if column.strip().lower() == loose]


def _listed(columns: Sequence[str]) -> str:
    names = ", ".join(repr(column[:60]) for column in columns[:_MOST_COLUMNS_LISTED])
    more = ", ..." * (len(columns) > _MOST_COLUMNS_LISTED)
    return f"Its columns are {names}{more}. With no header, give column numbers, counted from 1"
