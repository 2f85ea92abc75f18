"""Word similarity: how well cosines rank pairs of words as people did."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.result import Score

Pairs = list[tuple[str, str, float]]


def score_similarity(lexicon: Lexicon, pairs: Pairs) -> Score:
    ratings, cosines = [], []
    for first, second, rating in pairs:
        if rows := lexicon.rows([first, second]):
            ratings.append(rating)
            cosines.append(float(np.dot(*lexicon.unit(rows))))
    return rank_correlation(ratings, cosines, len(pairs))


def rank_correlation(ratings: list[float], cosines: list[float], total: int) -> Score:
    """Returns Spearman's correlation over the covered pairs, out of `total`."""
    if len(set(ratings)) < 2 or len(set(cosines)) < 2:
        return Score(None, len(ratings), total)
    spearman = float(np.corrcoef(_ranks(ratings), _ranks(cosines))[0, 1])
    return Score.of_correlation(spearman, len(ratings), total)


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    """Returns ranks, averaged over ties. scipy.stats would take half a second to import."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[groups])
