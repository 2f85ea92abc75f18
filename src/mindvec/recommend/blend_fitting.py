"""Fits a blend's weights, as a softmax regression of the next item on its shortlist's scores."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD, Floats, Ids
from mindvec.recommend.blend import SCORES, SEEN_SCORES, Blend
from mindvec.recommend.shortlists import Shortlists
from mindvec.recommend.sparse_rows import Places

START = Blend(
    {"recent": 0.2, "lasting": 0.2, "endings": 0.2, "adjacent": 0.2}
    | {"after_newest": 0.3, "after_recent": 0.3, "near_recent": 0.3, "near_lasting": 0.3}
    | {"two_hops_after_recent": 0.2, "two_hops_near_recent": 0.2}
)

# A weight's squared distance from its start counts this much against the log-likelihood. Logs
# differ most in what they repeat, so the weights of SEEN_SCORES may move more freely.
PENALTY = 3.0
_SHARES_OF_PENALTY = np.where(np.isin(SCORES, SEEN_SCORES), 0.05, 1)

# Most of a shortlist is easy to beat, and says little about the order of the first ten. So a second
# fit sees only the best candidates of the first.
_TOP = 40
_MOST_STEPS, _SMALLEST_GAIN = 30, 0.01
_FEWEST_REPEATS = 3

Weights = NDArray[np.float64]


class Trials(NamedTuple):
    """Held-out events. Only those whose shortlist holds the true item can be fitted or hit."""

    lists: Shortlists
    targets: Ids
    events: Places  # each list's number among all events
    total: int

    @classmethod
    def of(cls, batches: Iterable[Shortlists], targets: Ids) -> Trials:
        parts, events, first = [], [], 0
        for lists in batches:
            own = targets[first : first + len(lists.items), None]
            has_target = ((lists.items == own) & (own != NO_WORD)).any(axis=1)
            parts.append(lists.of(has_target))
            events.append(first + np.flatnonzero(has_target))
            first += len(own)
        found = np.concatenate(events)
        return cls(_joined(parts), targets[found], found, len(targets))

    def half(self, number: int) -> Trials:
        is_own = self.events % 2 == number
        return Trials(self.lists.of(is_own), self.targets[is_own], self.events[is_own], self.total)

    def plus(self, others: Trials) -> Trials:
        """Adds other lists of some of the same events. The result serves only for fitting."""
        arrays = np.append(self.targets, others.targets), np.append(self.events, others.events)
        return Trials(_joined([self.lists, others.lists]), *arrays, self.total)

    def places(self, blend: Blend, count: int) -> Ids:
        """Returns each event's place among the blend's best `count`, from 1, or 0 for a miss."""
        places = np.zeros(self.total, np.int32)
        places[self.events] = places_of_targets(self.lists.best(blend, count)[0], self.targets)
        return places


def places_of_targets(lists: Places, targets: Ids) -> Ids:
    """Returns each target's place in its list, from 1, or 0 if the list lacks the target."""
    is_hit = (lists == targets[:, None]) & (lists != NO_WORD)
    return np.asarray(is_hit @ np.arange(1, lists.shape[1] + 1), np.int32)


def fit_blend(trials: Trials, start: Blend = START, penalty: float = PENALTY) -> Blend:
    """The newest item may be recommended again if it often came again, or if `start` says so."""
    lists = trials.lists
    is_target = lists.items == trials.targets[:, None]
    is_repeat = (is_target & lists.is_newest).any(axis=1)
    may_repeat = start.may_repeat or len(set(trials.events[is_repeat])) >= _FEWEST_REPEATS
    if not may_repeat:
        lists, is_target = lists.of(~is_repeat), is_target[~is_repeat]
    elif not start.may_repeat:  # then `start` was fitted without that item, and says little of it
        penalty = min(penalty, PENALTY)
    is_open = (lists.items != NO_WORD) & (may_repeat | ~lists.is_newest)
    weights = _fitted(lists.scores, is_open, is_target, start.array.astype(float), penalty)

    totals = np.where(is_open, lists.scores @ weights.astype(np.float32), -np.inf)
    best = np.argsort(-totals, axis=1)[:, :_TOP]
    events = np.flatnonzero(np.take_along_axis(is_target, best, axis=1).any(axis=1))
    own = events[:, None], best[events]
    weights = _fitted(lists.scores[own], is_open[own], is_target[own], weights, penalty)
    return Blend(dict(zip(SCORES, np.round(weights, 4).tolist(), strict=True)), may_repeat)


def _fitted(
    scores: Floats,
    is_open: NDArray[np.bool_],
    is_target: NDArray[np.bool_],
    start: Weights,
    penalty: float,
) -> Weights:
    """Newton's method. `scores` is [events, candidates, SCORES], with one target for each event."""
    if not len(scores):
        return start
    penalties = penalty * _SHARES_OF_PENALTY
    relative = (scores - scores[is_target][:, None]).reshape(-1, len(start))

    def loss_and_odds(weights: Weights) -> tuple[float, Floats]:
        logits = (relative @ weights.astype(np.float32)).reshape(is_open.shape)
        logits[~is_open] = -np.inf
        largest = logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits - largest, -60)) * is_open  # tinier floats are slow
        sums = odds.sum(axis=1, keepdims=True)
        loss = (largest + np.log(sums)).sum(dtype=float) + penalties @ (weights - start) ** 2
        return loss, odds / sums

    weights, (loss, odds) = start, loss_and_odds(start)
    for _ in range(_MOST_STEPS):
        means = (odds[:, None] @ relative.reshape(scores.shape))[:, 0].astype(float)
        weighted = relative * np.sqrt(odds).reshape(-1, 1)
        gradient = means.sum(axis=0) + 2 * penalties * (weights - start)
        hessian = weighted.T @ weighted - means.T @ means + 2 * np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        while (gain := gradient @ step / 2) > _SMALLEST_GAIN:
            if (tried := loss_and_odds(weights - step))[0] < loss:
                break
            step /= 2
        if not gain > _SMALLEST_GAIN:
            break
        weights, (loss, odds) = weights - step, tried
    return weights


def _joined(parts: list[Shortlists]) -> Shortlists:
    width = max(part.items.shape[1] for part in parts)

    def padded(array: NDArray[np.generic], value: int) -> NDArray[np.generic]:
        widths = [(0, 0), (0, width - array.shape[1]), (0, 0)][: array.ndim]
        return np.pad(array, widths, constant_values=value)

    fields = zip(zip(*parts, strict=True), (NO_WORD, 0, 0, 0), strict=True)
    return Shortlists._make(np.concatenate([padded(a, pad) for a in own]) for own, pad in fields)
