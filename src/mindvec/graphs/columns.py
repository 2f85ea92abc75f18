"""Finds the source, target and weight among the named columns of a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mindvec.corpus.delimited import plain_name

_NOUN = "(?:node|vertex|user|item|gene|protein|id|name)"
_SOURCE = re.compile(rf"{_NOUN}?(?:source|src|from|start|origin){_NOUN}*")
_TARGET = re.compile(rf"{_NOUN}?(?:target|tgt|dst|dest|destination|to|end){_NOUN}*")
_NODE = re.compile(
    rf"{_SOURCE.pattern}|{_TARGET.pattern}|{_NOUN}+[12ab]?|[uv]|head|tail|parent|child"
    "|follow(?:er|ee|ed|ing)|sender|receiver|recipient|citing|cited"
)
_NUMBERED_PAIR = re.compile(r"([a-z]{3,})(?:1 (?:\1)2|a \1b)")
_WEIGHT = re.compile(r"(?:edge)?weights?|w")
_AMOUNT = re.compile(r".*(?:weights?|score|count)|value|strength|rating|amount|similarity|freq.*")
_NO_AMOUNT = re.compile(r"time(?:stamp)?|ts|date(?:time)?|year|(?:edge)?(?:type|label|id|key)")
_INDEX = re.compile(r"(?:unnamed0|index)?")


@dataclass(frozen=True)
class Columns:
    count: int
    source: int = 0
    target: int = 1
    weight: int | None = None

    def described(self, names: Sequence[str]) -> str:
        weights = "no weights" if self.weight is None else f"the weights in {names[self.weight]!r}"
        return f"edges from {names[self.source]!r} to {names[self.target]!r}, with {weights}"


def find_edge_columns(names: Sequence[str], are_numbers: Sequence[bool]) -> Columns:
    """Finds the columns by their names where those are known, and otherwise by their order."""
    plain = [plain_name(name) for name in names]
    rest = list(range(len(names)))
    if len(names) > 2 and _INDEX.fullmatch(plain[0]):
        del rest[0]

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [at for at in rest if pattern.fullmatch(plain[at])]

    sources, targets = named(_SOURCE), named(_TARGET)
    if sources and targets:
        source, target = sources[0], targets[0]
    else:
        others = [at for at in rest if at not in named(_WEIGHT) and plain[at] != "id"]
        source, target = (others if len(others) > 1 else rest)[:2]
    rest = [at for at in rest if at not in (source, target)]
    weights = named(_WEIGHT) or named(_AMOUNT)
    if not weights and len(rest) == 1 and are_numbers[rest[0]] and not named(_NO_AMOUNT):
        weights = rest
    return Columns(len(names), source, target, weights[0] if weights else None)


def are_column_names(cells: Sequence[str]) -> bool:
    """Tells whether a row holds the usual names of an edge list's columns."""
    plain = [plain_name(cell) for cell in cells]
    if len(cells) > 2 and not cells[0] and cells[1:3] == ["0", "1"]:
        return True  # pandas' index, and its names for columns that have none
    if _NUMBERED_PAIR.fullmatch(" ".join(plain[:2])):
        return True
    has_weight = any(_WEIGHT.fullmatch(name) or _AMOUNT.fullmatch(name) for name in plain[2:])
    return has_weight or sum(bool(_NODE.fullmatch(name)) for name in plain) > 1
