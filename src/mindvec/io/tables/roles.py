"""The roles that columns play, with the one table of their usual names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_NOUN = "(node|vertex|user|item|gene|protein|id|name)"
_KEY = "(id|idx|key)?"
_SCORE = "(score|rating|sim|similarity|relatedness)"

# For each role, patterns of plain names, the likeliest first.
_USUAL_NAMES = {
    "source": (
        "source",
        rf"{_NOUN}?(source|src|from){_NOUN}*",
        rf"{_NOUN}?(start|origin){_NOUN}*|(head|sender|parent|follower|citing){_KEY}|u",
        "subject(id)?",
    ),
    "target": (
        "target",
        rf"{_NOUN}?(target|tgt|dst|dest|destination|to){_NOUN}*",
        rf"{_NOUN}?end{_NOUN}*|v"
        rf"|(tail|receiver|recipient|child|friend|follow(ee|ed|ing)|cite[ds]){_KEY}",
        "object(id)?",
    ),
    "weight": (
        "(edge)?weights?|w",
        r".*(weights?|score|(?<!ac)(?<!dis)count)|value|strength|rating|amount|similarity|freq.*",
    ),
    "user": (
        r"(user|customer|session|visitor|client|member|account|reviewer)(id|idx|key|name)?|[us]id",
    ),
    "item": (
        rf"(item|movie|product|article|track|song|book|video|artist|anime|game){_KEY}"
        r"|iid|sku|asin|isbn|stockcode",
    ),
    "time": (
        r"(event|unix)?(time|timestamp|datetime|ts)(ms|utc)?",
        r"(event|order|invoice|purchase|transaction)?date|tdat|(created|occurred)at",
    ),
    "text": ("text", r"(review|comment|message)?(text|body)?(?<=.)|content|sentence|tokens"),
    "node": (r"(node|vertex)(id|name)?", r"(user|item|gene|protein|paper|word|id|name)(id|name)?"),
    "label": (
        "labels?",
        r"(node)?(label|class|classes|group|category|categories|community|target|tag|type|y)s?"
        r"(id)?\d*",
    ),
    "word": (r"(w|word|item|term)[1-4a-d]|[a-d]",),
    "answer": ("target|answer|expected|solution|gold",),
    "query": ("query|question|anchor|prompt", "(query|question)(text|body)|title|q"),
    "document": (
        "answer|positive|document|passage|response",
        "(answer|document|passage)(text|body)|doc|pos|reply|completion|context|code|body|a",
    ),
    "sentence": (r"(sent(ence)?|text|question)[12ab]",),
    "rating": (
        rf"{_SCORE}|simlex999",
        rf"(human|rater)?s?{_SCORE}?s?(mean|avg|average|gold|median)(of)?(human|rater)?s?{_SCORE}?s?",
        rf"human\D*|.*{_SCORE}|label|value|weight",
    ),
    "rater": (rf"(r|rater|annotator|judge|subject|human|{_SCORE})\d+",),
    "section": (
        "(sub)?(type|section|category|relation|relationship|group|class|kind|task|pos)(name)?",
    ),
    "index": (r"|unnamed\d+|index(level\d+)?|level0",),
}

_PAIR = re.compile(
    r"([a-z]{2,})(?:1(\w*) \1[2]\2|a \1b)|(?:source|src|from)(\w+) (?:target|dst|to)\3"
)

NONE = "none"
"""As the value of a flag, says that no column has the role, or that no word is a missing value."""


class Role(NamedTuple):
    name: str  # a key of the table of usual names
    field: str | None = None  # what the user's flag says: a column's name, or its number from 1
    flag_name: str = ""

    @property
    def flag(self) -> str:
        return self.flag_name or f"--{self.name}_field"

    def named_in(self, names: Sequence[str]) -> list[int]:
        """Returns the columns that the flag names, or else those with a usual name."""
        if self.field and not self.field.isdecimal() and self.field != NONE:
            return columns_named(self.field, names)
        return usual_columns(self.name, names)


def plain_name(column: str) -> str:
    """Returns a name's letters and digits in lower case, without a type such as `:token`."""
    name = re.sub(r"(?<=ID)\(.*\)", "", column.lstrip("#: ").partition(":")[0])  # Neo4j's ID(Kind)
    return re.sub(r"[\W_]", "", name.lower()) or re.sub(r"[\W_]", "", column.lower())


def usual_columns(role: str, names: Sequence[str]) -> list[int]:
    """Returns the columns whose names match the likeliest of the role's patterns that any does."""
    plain = list(map(plain_name, names))
    for pattern in _USUAL_NAMES[role]:
        if found := [at for at, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            return found
    return []


def columns_named(field: str, names: Sequence[str]) -> list[int]:
    """Returns the columns with exactly this name, or else with it in another case or marked."""

    def loose(name: str) -> str:
        return name.strip().lstrip("#:").strip().lower()

    return (
        [at for at, name in enumerate(names) if name == field]
        or [at for at, name in enumerate(names) if loose(name) == loose(field)]
        or [at for at, name in enumerate(names) if loose(name).partition(":")[0] == loose(field)]
    )


def columns_meant(field: str, names: Sequence[str]) -> list[int]:
    """Like `columns_named`, but a number that is no column's name counts the columns from 1."""
    is_position = field.isdecimal() and 1 <= int(field) <= len(names)
    return columns_named(field, names) or ([int(field) - 1] if is_position else [])


def numbered_pair(names: Sequence[str]) -> list[int]:
    """Returns the first neighbours with names like `gene1` and `gene2`, or `from_x` and `to_x`."""
    plain = list(map(plain_name, names))
    for at in range(len(names) - 1):
        if _PAIR.fullmatch(" ".join(plain[at : at + 2])):
            return [at, at + 1]
    return []


def are_placeholders(names: Sequence[str]) -> bool:
    """Whether the names only number the columns, as pandas' `0,1`, R's `V1,V2` or `_c0,_c1` do."""
    names = names[1:] if len(names) > 2 and not names[0] else names  # pandas' index has no name
    starts = {"": 0, "V": 1, "X": 1, "_c": 0, "Column": 1, "column": 0, "column_": 1}
    return len(names) > 1 and any(
        list(names) == [f"{stem}{first + at}" for at in range(len(names))]
        for stem, first in starts.items()
    )


def listed(names: Sequence[str], most: int = 40) -> str:
    """Returns the quoted names of the columns, shortened for a message."""
    return ", ".join(repr(name[:60]) for name in names[:most]) + ", ..." * (len(names) > most)
