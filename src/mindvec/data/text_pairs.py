"""`TextPairs`: texts that belong together, and the part of them that a run holds out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen.hashing import Keys, Mask, count_in
from mindvec.kernels.layout import Ids

_ROWS_PER_HELD_OUT, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 20, 1000
_ROWS_SEARCHED_PER_LABEL = 20  # on average

FEWEST_ROWS_TO_HOLD_OUT = _ROWS_PER_HELD_OUT * _FEWEST_HELD_OUT


@dataclass(frozen=True, eq=False)
class TextPairs:
    """Each row has a query and its answer, or a text and its label. No row occurs twice."""

    texts: list[str]  # each of them once
    first: Ids  # each row's query or text, as a place in `texts`
    second: Ids  # its answer likewise, or the number of its label
    has_labels: bool

    def __len__(self) -> int:
        return len(self.first)

    @property
    def texts_of_rows(self) -> Ids:
        """The places of each row's texts, as [1 or 2, rows]."""
        return np.stack([self.first] if self.has_labels else [self.first, self.second])

    def rows(self, which: Mask | NDArray[np.intp]) -> TextPairs:
        return replace(self, first=self.first[which], second=self.second[which])

    def usable(self, has_words: Mask, left_out: Counter[str]) -> TextPairs:
        """Drops and counts the rows that lack words, and then the labels that have only one row."""
        rest = self.rows(has_words[self.texts_of_rows].all(axis=0))
        left_out["row(s) with a text that has no word"] += len(self) - len(rest)
        if not self.has_labels:
            return rest
        has_partner = np.bincount(rest.second)[rest.second] > 1
        left_out["label(s) with only one text"] += np.count_nonzero(~has_partner)
        return rest.rows(has_partner)


class HeldOutPairs(NamedTuple):
    rest: TextPairs  # to train on
    queries: TextPairs
    documents: TextPairs  # the rows that the queries are searched among


def hold_out_pairs(pairs: TextPairs, keys: Keys) -> HeldOutPairs:
    """Holds out the queries with the smallest keys, so neither the seed nor the order matters.

    Every row that has such a text leaves the training data, on whichever side it has it.
    """
    wanted = min(len(pairs) // _ROWS_PER_HELD_OUT, _MOST_HELD_OUT)
    wanted *= len(pairs) >= FEWEST_ROWS_TO_HOLD_OUT
    of_rows = keys[pairs.texts_of_rows]
    candidates = np.unique(of_rows[0])
    costs = count_in(np.sort(of_rows, axis=None), candidates)
    is_modest = costs <= wanted // 4  # one text must not use up all the room
    chosen = candidates[is_modest][np.cumsum(costs[is_modest]) <= wanted]
    is_chosen = np.isin(of_rows, chosen)
    rest, queries = pairs.rows(~is_chosen.any(axis=0)), pairs.rows(is_chosen[0])
    if not pairs.has_labels:
        return HeldOutPairs(rest, queries, queries)
    # With many labels, few held-out texts would share one. So they search the other texts. Each
    # label keeps its share of those, or a model would beat BM25 by knowing the commonest label.
    asked = rest.rows(np.isin(rest.second, queries.second))
    asked = asked.rows(np.lexsort((keys[asked.first], asked.second)))
    earlier = np.arange(len(asked)) - asked.second.searchsorted(asked.second)
    sizes = np.bincount(asked.second)
    share = _ROWS_SEARCHED_PER_LABEL * np.count_nonzero(sizes) / max(len(asked), 1)
    return HeldOutPairs(rest, queries, asked.rows(earlier < share * sizes[asked.second]))
