"""Shortens long words, such as URLs, to labels that still tell the words apart."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_LONGEST_LABEL = 22
_KEPT_AT_EACH_END = 10

# A shared start is cut at its last separator, if the first difference then stays in the label.
_UNFINISHED_PART = re.compile(r"[^\W_]{0,9}\Z")


def short_labels(words: Sequence[str]) -> dict[int, str]:
    """Returns a different label for each long word, by the word's row.

    The long words lose the start that they all share, and then their middle. Words whose labels
    are still equal are shortened again, as a group of their own.
    """
    labels: dict[int, str] = {}
    groups = [[row for row, word in enumerate(words) if len(word) > _LONGEST_LABEL]]
    while groups:
        rows, rows_by_label = groups.pop(), defaultdict(list)
        shared = os.path.commonprefix([words[row] for row in rows])  # noqa: RUF071
        start = len(_UNFINISHED_PART.sub("", shared)) if len(rows) > 1 else 0
        for row in rows:
            labels[row] = "…" * bool(start) + _without_middle(words[row][start:])
            rows_by_label[labels[row]].append(row)
        groups += [alike for alike in rows_by_label.values() if 1 < len(alike) < len(rows)]
    uses = Counter(labels.values())  # two groups can arrive at the same label
    return {row: label + f" #{row + 1}" * (uses[label] > 1) for row, label in labels.items()}


def _without_middle(text: str) -> str:
    if len(text) < _LONGEST_LABEL:
        return text
    return f"{text[:_KEPT_AT_EACH_END]}…{text[-_KEPT_AT_EACH_END:]}"
