"""Recall of the next token in held-out text, for items and domains that have no benchmark."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen.hashing import Mask
from mindvec.errors import InputError
from mindvec.evaluation.result import Score
from mindvec.inputs.source import Source
from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.item_filter import Wishes
from mindvec.recommend.ranking import ItemRanker
from mindvec.recommend.recommender import Recommender
from mindvec.search.exact import nearest_rows, unit_rows
from mindvec.text.phrases import Phrases
from mindvec.vectors.word_vectors import WordVectors

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class HeldOut:
    name: str
    words: list[str]
    ids: Ids  # indices into `words`, with NO_WORD after each line
    is_seen: Mask | None = None  # marks the tokens that were trained on, which are never predicted

    @classmethod
    def read(cls, source: Source, phrases: Phrases | None = None) -> HeldOut:
        counter, chunks = TokenCounter(), [np.zeros(0, np.int32)]
        chunks += [counter.add(chunk).copy() for chunk in source.chunks()]
        ids = np.concatenate(list(phrases.join_ids(chunks, counter)) if phrases else chunks)
        words = counter.spellings(np.arange(len(counter.counts()), dtype=np.int32))
        text = cls(source.name, words, ids)
        if not len(text.transitions[1]):
            raise InputError(f"no line of {source.name} has two different tokens")
        return text

    @cached_property
    def unseen_ids(self) -> Ids:
        """The ids, with NO_WORD in place of the tokens that were trained on."""
        return self.ids if self.is_seen is None else np.where(self.is_seen, NO_WORD, self.ids)

    def trained_on(self) -> InputError:
        return InputError(
            f"the vectors were trained on all that {self.name} has to predict, so their scores "
            "there would be too high. Give data that training did not see"
        )

    @cached_property
    def transitions(self) -> tuple[Numbers, Numbers]:
        """The distinct pairs of a token and a different next token on its line, with counts."""
        first, second = self.ids[:-1].astype(np.int64), self.unseen_ids[1:]
        size = len(self.words) or 1
        counted = (first != NO_WORD) & (second != NO_WORD) & (first != second)
        codes, counts = np.unique((first * size + second)[counted], return_counts=True)
        return np.column_stack(np.divmod(codes, size)), counts


def score_recall(
    compared: Sequence[WordVectors], text: HeldOut, k: int, restrict_vocab: int
) -> list[dict[str, Any]]:
    """Scores each set of vectors by how often a token's k nearest neighbours hold the next token.

    The baseline always guesses the first k rows, which by convention are the most frequent words.
    Vectors that have a recommender are also compared with its counts of adjacent items.
    """
    rows = np.array(
        [[v.index(w) if w in v else restrict_vocab for w in text.words] for v in compared]
    )
    all_pairs, all_counts = text.transitions
    is_covered = (rows.max(axis=0) < restrict_vocab)[all_pairs].all(axis=1)
    pairs, counts = all_pairs[is_covered], all_counts[is_covered]

    def share(is_hit: NDArray[np.bool_]) -> Score:
        return Score.of_share(int(counts @ is_hit), int(counts.sum()), int(all_counts.sum()))

    results = []
    for vectors, own_rows in zip(compared, rows, strict=True):
        token, following = own_rows[pairs].T
        matrix = unit_rows(vectors.matrix[:restrict_vocab])
        asked, places = np.unique(token, return_inverse=True)
        nearest, _ = nearest_rows(matrix[asked], matrix, k + 1)
        is_guess = nearest != asked[:, None]  # a token is never a guess at its own successor
        is_guess &= is_guess.cumsum(axis=1) <= k
        guesses = (np.arange(len(asked))[:, None] * len(matrix) + nearest)[is_guess]
        recall = share(np.isin(places * len(matrix) + following, guesses))
        baseline = share(following < k + (token < k))
        results.append(
            {
                "file": text.name,
                "name": text.name,
                "kind": "recall",
                **asdict(recall),
                "k": k,
                "baseline": asdict(baseline),
            }
        )
        if isinstance(vectors.recommender, Recommender):
            ranker = ItemRanker(vectors.recommender, matrix)
            ranked = ranker.rank(asked[:, None], k, "counts", Wishes())
            guesses = np.concatenate(
                [guesses[:0], *(at * len(matrix) + found for at, (found, _) in enumerate(ranked))]
            )
            counted = share(np.isin(places * len(matrix) + following, guesses))
            results[-1]["baselines"] = {"adjacent counts": asdict(counted)}
    return results
