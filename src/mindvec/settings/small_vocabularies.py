"""Lowers CBOW's learning rate for a few words that are each seen very often.

Such a word is often drawn as a negative of a window that it is in. No item occurs twice in a
basket, so nothing offsets those updates, and they push an item away from those that it goes with.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.sampling import keep_probabilities, noise_probabilities
from mindvec.settings.declarations import Settings

# On baskets from four groups of five items, a summed rate of 8 gave only right neighbours, and a
# summed rate of 19 gave 60% right ones.
_MOST_SUMMED_RATE, _LOWEST_SHARE = 6, 0.1


def share_of_rate(settings: Settings, mean_rate: float, counts: NDArray[np.int64]) -> float:
    """Returns the factor that bounds the summed rate of a median word's updates against itself."""
    if settings.model != "cbow" or settings.loss != "negative_sampling":
        return 1.0
    windows = counts * keep_probabilities(counts, settings.sample) * settings.passes
    draws = settings.neg_sample_num * noise_probabilities(counts, settings.ns_exponent)
    share = _MOST_SUMMED_RATE / (mean_rate * np.median(windows * draws))
    return float(np.clip(share, _LOWEST_SHARE, 1))
