"""Sentence similarity: how well the cosines of text vectors rank pairs of sentences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.evaluation.result import Score
from mindvec.evaluation.similarity import rank_correlation
from mindvec.search.exact import unit_rows
from mindvec.vectors.sentences import text_vectors
from mindvec.vectors.word_vectors import WordVectors

_DECIMALS = 5  # so that rounding errors do not rank the pairs of equal sentences


@dataclass(frozen=True)
class SentencePairs:
    sentences: list[str]  # pair i is sentences 2i and 2i + 1
    ratings: list[float]


def score_sentences(
    vectors: WordVectors, pairs: SentencePairs, other_vectors: Sequence[WordVectors] = ()
) -> tuple[Score, Score]:
    """Returns the scores of TextEncoder's defaults and of TF-IDF, both fitted on these sentences.

    A pair is covered if both sentences have a known word, in `vectors` and in all `other_vectors`.
    """
    from mindvec.vectors.text_encoder import TextEncoder  # imports scikit-learn

    rows = TextEncoder(vectors).fit_transform(pairs.sentences)
    encodings = [rows, *(text_vectors(other, pairs.sentences) for other in other_vectors)]
    is_known = np.all([encoded.any(axis=1) for encoded in encodings], axis=0)
    covered, unit = is_known[::2] & is_known[1::2], unit_rows(rows)

    def score(cosines: NDArray[np.floating[Any]]) -> Score:
        ratings = np.array(pairs.ratings)[covered].tolist()
        return rank_correlation(ratings, cosines[covered].round(_DECIMALS).tolist(), len(covered))

    return score((unit[::2] * unit[1::2]).sum(axis=1)), score(_tfidf_cosines(vectors, pairs))


def _tfidf_cosines(vectors: WordVectors, pairs: SentencePairs) -> NDArray[np.floating[Any]]:
    """Uses scikit-learn's defaults, except on text that has no spaces or has no longer words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    split = TfidfVectorizer().build_analyzer()
    if vectors.tokenizer == "jieba" or not any(map(split, pairs.sentences)):
        split = vectors.tokenize
    if not any(map(split, pairs.sentences)):
        return np.zeros(len(pairs.ratings))
    rows = TfidfVectorizer(analyzer=split).fit_transform(pairs.sentences)
    return np.asarray(rows[::2].multiply(rows[1::2]).sum(axis=1)).ravel()
