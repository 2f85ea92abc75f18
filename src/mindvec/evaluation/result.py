"""A score, with its coverage and its 95% confidence interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

_Z = 1.96


@dataclass(frozen=True)
class Score:
    """A score over the `covered` items, out of `total`, whose words all have vectors."""

    score: float | None  # None if the score is undefined
    covered: int
    total: int
    interval: tuple[float, float] | None = None  # for another sample of such items

    @classmethod
    def of_share(cls, right: int, covered: int, total: int) -> Score:
        """Returns the share of right answers, with Wilson's interval."""
        if not covered:
            return cls(None, 0, total)
        middle = right + _Z**2 / 2
        half = _Z * math.sqrt(right * (covered - right) / covered + _Z**2 / 4)
        low, high = ((middle + sign * half) / (covered + _Z**2) for sign in (-1, 1))
        return cls(right / covered, covered, total, (max(low, 0.0), min(high, 1.0)))

    @classmethod
    def of_correlation(cls, spearman: float, covered: int, total: int) -> Score:
        """Returns a rank correlation, with Fisher's interval and Bonett and Wright's variance.

        Three pairs or fewer, or a perfect correlation, get no interval.
        """
        if covered <= 3 or abs(spearman) > 1 - 1e-12:
            return cls(spearman, covered, total)
        middle, half = math.atanh(spearman), _Z * math.sqrt((1 + spearman**2 / 2) / (covered - 3))
        return cls(spearman, covered, total, (math.tanh(middle - half), math.tanh(middle + half)))

    @classmethod
    def of_estimate(cls, score: float, standard_error: float, covered: int, total: int) -> Score:
        """Returns a score between 0 and 1, with the normal interval."""
        half = _Z * standard_error
        return cls(score, covered, total, (max(score - half, 0.0), min(score + half, 1.0)))
