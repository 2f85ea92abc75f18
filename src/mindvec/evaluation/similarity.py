"""Word similarity: how well cosines rank pairs of words as people did."""

from __future__ import annotations

from scipy.stats import spearmanr

from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.result import Score

Pairs = list[tuple[str, str, float]]


def score_similarity(lexicon: Lexicon, pairs: Pairs) -> Score:
    ratings, cosines = [], []
    for first, second, rating in pairs:
        if rows := lexicon.rows([first, second]):
            ratings.append(rating)
            cosines.append(float(lexicon.unit[rows[0]] @ lexicon.unit[rows[1]]))
    can_rank = len(set(ratings)) > 1 and len(set(cosines)) > 1
    correlation = float(spearmanr(ratings, cosines).statistic) if can_rank else None
    return Score(correlation, len(ratings), len(pairs))
