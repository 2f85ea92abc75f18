"""The usual names of an event log's columns."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mindvec.corpus.delimited import plain_name

_USUAL = {
    "user": re.compile(
        r"(user|customer|session|visitor|client|member|account|reviewer)(id|idx|key|name)?|[us]id"
    ),
    "item": re.compile(
        r"(item|movie|product|article|track|song|book|video|artist|anime|game)(id|idx|key)?"
        r"|iid|sku|asin|isbn|stockcode"
    ),
    "time": re.compile(r".*(time|timestamp|date)(ms|utc)?|ts|(created|occurred|updated)at"),
}


def usual_columns(role: str, columns: Iterable[str]) -> list[str]:
    """Returns the columns that have a usual name for the role: `user`, `item` or `time`."""
    return [
        column for column in columns if _USUAL[role].fullmatch(plain_name(column.partition(":")[0]))
    ]
