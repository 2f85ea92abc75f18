"""Finds the columns that hold a log's users, items and times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mindvec.corpus.delimited import columns_meant, listed
from mindvec.corpus.event_columns import usual_columns
from mindvec.errors import InputError
from mindvec.progress import notice


class Fields(NamedTuple):
    """Column names, or column numbers that count from 1. None is a field that was not named."""

    user: str | None
    item: str | None
    time: str | None


def with_guessed_fields(fields: Fields, columns: Sequence[str], name: str) -> Fields:
    """Fills in a missing user or item field with the only column that has a usual name."""
    for role in ("user", "item"):
        if getattr(fields, role) is None:
            fitting = [column for column in usual_columns(role, columns) if column not in fields]
            if len(fitting) != 1:
                raise InputError(
                    f"name the {role} column of {name} with --{role}_field. "
                    + _advice_on_columns(columns)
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
        if not (fitting := columns_meant(field, columns)):
            raise InputError(
                f"{name} has no column {field!r} for --{role}_field. {_advice_on_columns(columns)}"
            )
        if len(fitting) > 1:
            raise InputError(f"{name} has two columns named {field!r}")
        if fitting[0] in found:
            raise InputError(f"--{role}_field names the column {field!r}, as another field does")
        found.append(fitting[0])
    return found


def _advice_on_columns(columns: Sequence[str]) -> str:
    return f"Its columns are {listed(columns)}. With no header, give column numbers, counted from 1"
