"""Packs pairs of texts into batches of one static shape.

A batch lists its distinct words and subwords once. A *term* is one word of one text, and a *link*
is one subword of one word. Spare terms have a weight of 0, and spare links join the last word to
the last subword, which are always spare.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.data.training_pairs import TrainingPairs
from mindvec.kernels.layout import Floats, WordSubwords
from mindvec.text.numbered_texts import Places, places_in

_DROPOUT = 0.1
_MOST_TERMS = 128  # about so many words of a long text take part in a step, and others next time

# The lists have room for the largest of some trial batches. A later batch that needs more room
# takes a smaller share of its terms.
_TRIAL_BATCHES, _SHARE_AFTER_OVERFLOW = 32, 0.95


class _Lists(NamedTuple):
    """These are the arrays, or for each of them a length or a value to pad with."""

    words: Any
    term_words: Any  # places in `words`
    term_texts: Any  # the queries are numbered first, and then the answers
    term_weights: Any
    subwords: Any
    link_words: Any  # places in `words`
    link_subwords: Any  # places in `subwords`


class PairBatches:
    """`weights` has a factor for each word's sum of rows. `size` is the most pairs in a batch."""

    columns = *_Lists._fields, "real"

    def __init__(
        self, pairs: TrainingPairs, weights: Floats, subwords: WordSubwords | None, size: int
    ) -> None:
        self._pairs, self._weights, self._subwords, self.size = pairs, weights, subwords, size
        generator, order = np.random.default_rng(0), pairs.of_epoch(0, 0)
        starts = range(0, min(len(pairs), _TRIAL_BATCHES * size), size)
        trials = (self._lists(order[:, at : at + size], generator, 1) for at in starts)
        self._room = np.max([list(map(len, lists)) for lists in trials], axis=0) + 1

    def build(self, texts: Places, generator: np.random.Generator) -> tuple[NDArray[Any], ...]:
        """Returns the `columns` for the pairs, whose texts are [2, pairs]."""
        share = 1.0
        while (list(map(len, lists := self._lists(texts, generator, share))) >= self._room).any():
            share *= _SHARE_AFTER_OVERFLOW
        room = _Lists(*self._room)
        spare = _Lists(0, room.words - 1, 0, 0, 0, room.words - 1, room.subwords - 1)
        columns = [
            np.full(length, blank, np.float32 if own.dtype.kind == "f" else np.int32)
            for own, length, blank in zip(lists, room, spare, strict=True)
        ]
        for column, own in zip(columns, lists, strict=True):
            column[: len(own)] = own
        has_terms = np.bincount(lists.term_texts, minlength=2 * self.size).reshape(2, -1) > 0
        return *columns, has_terms.all(axis=0).astype(np.float32)[:, None]

    def _lists(self, texts: Places, generator: np.random.Generator, share: float) -> _Lists:
        terms, count = self._pairs.terms, texts.shape[1]
        places, lengths = places_in(terms.starts, texts.ravel())
        chances = np.minimum(1 - _DROPOUT, _MOST_TERMS / lengths)
        draws = generator.random(len(places)) / chances.repeat(lengths)
        # Each text keeps a term, unless even those do not fit.
        lowest = np.cumsum(lengths) - lengths + generator.integers(lengths)
        draws[lowest] /= 1000
        is_kept = draws < share
        numbers = np.add.outer([0, self.size], np.arange(count)).ravel()
        ids, places = terms.ids[places[is_kept]], places[is_kept]
        words, term_words = np.unique(ids, return_inverse=True)
        weights = self._pairs.term_weights[places] * self._weights[ids]
        subwords = link_words = link_subwords = words[:0]
        if self._subwords:
            links, sizes = places_in(self._subwords.starts, words)
            subwords, link_subwords = np.unique(self._subwords.rows[links], return_inverse=True)
            link_words = np.arange(len(words)).repeat(sizes)
        term_texts = numbers.repeat(lengths)[is_kept]
        return _Lists(words, term_words, term_texts, weights, subwords, link_words, link_subwords)


def negatives_mask(
    pairs: TrainingPairs, of_queries: list[Places], of_answers: list[Places], size: int
) -> Floats:
    """Returns 1 where an answer is a negative for a query. Each batch takes `size` places."""
    rows, columns = (
        np.concatenate([size * at + np.arange(own.shape[1]) for at, own in enumerate(batches)])
        for batches in (of_queries, of_answers)
    )
    mask = np.zeros((size * len(of_queries), size * len(of_answers)), np.float32)
    queries, answers = np.hstack(of_queries)[0], np.hstack(of_answers)[1]
    mask[np.ix_(rows, columns)] = ~pairs.are_related(queries, answers)
    return mask
