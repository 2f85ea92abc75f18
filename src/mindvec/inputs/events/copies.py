"""Tells which of a log's events the users' histories hold already.

Without times, a user who takes an item again looks like a copy of the earlier event. So where users
do that, the order decides: an overlapping log begins with the events with which a history ends.
"""

from __future__ import annotations

import numpy as np

from mindvec.data.seen.event_keys import TIME_BITS, EventKeys, seen_events
from mindvec.data.seen.hashing import MULTIPLIER, Keys, Mask
from mindvec.errors import InputError
from mindvec.recommend.sparse_rows import Places, places_in_rows

_RARE_REPEATS = 0.01  # as a share of the events
_NEARLY_ALL = 0.99
_DEVIATIONS = 3
_STRONGEST_HABIT = 0.5  # above this share of users, runs of one item hide how long an overlap is


def copies_in(log: EventKeys, held: EventKeys, owners: Places) -> Mask:
    """`owners` gives each user of `held` the number that the user has in `log`."""
    is_copy = seen_events(log, np.sort(held.keys), held.has_times)
    if (log.has_times and held.has_times) or not is_copy.any():
        return is_copy
    old, new = held.keys & ~TIME_BITS, log.keys & ~TIME_BITS
    is_grown_or_old = is_copy.sum() >= min(_NEARLY_ALL * len(old), len(new))
    if is_grown_or_old or len(np.unique(old)) >= (1 - _RARE_REPEATS) * len(old):
        return is_copy

    (firsts, sizes), (starts, lengths) = _users(held), _users(log)
    ends, most = firsts + sizes, np.minimum(sizes, lengths[owners])
    shared = _overlaps(np.append(old, new), ends, len(old) + starts[owners], most)
    # The same test in the middle of each history shows how often the users' habits alone pass it.
    halves = sizes // 2
    by_habit = _overlaps(old, ends - halves, ends - halves, halves)[halves > 0]
    habit = (np.count_nonzero(by_habit) + 0.5) / (len(by_habit) + 1)
    error = np.sqrt(habit * (1 - habit) * (1 / len(shared) + 1 / len(by_habit)))
    if (shared > 0).mean() <= habit + _DEVIATIONS * error:
        shared[shared <= by_habit.max()] = 0
    elif habit > _STRONGEST_HABIT:
        raise InputError(
            "the log overlaps the earlier events, and its users repeat items so often that without "
            "times the new events cannot be told from the old ones. Give the events' times, only "
            "the new events, or the whole grown log"
        )
    counts = np.zeros(len(starts), np.int64)
    counts[owners] = shared
    return np.asarray(places_in_rows(lengths) < counts.repeat(lengths))


def _users(events: EventKeys) -> tuple[Places, Places]:
    """Returns where each user's events start, and how many they are."""
    starts = np.flatnonzero(events.is_first)
    return starts, np.diff(starts, append=len(events.keys))


def _overlaps(keys: Keys, ends: Places, starts: Places, most: Places) -> Places:
    """Returns each longest run of up to `most` keys that stands before `ends` and from `starts`."""
    powers = np.full(len(keys), MULTIPLIER).cumprod()
    sums = np.append(np.uint64(0), (keys * powers).cumsum())  # of a polynomial hash
    pairs, sizes = np.arange(len(most)).repeat(most), places_in_rows(most) + 1
    one, other = ends[pairs] - sizes, starts[pairs]
    of_one, of_other = (sums[first + sizes] - sums[first] for first in (one, other))
    is_equal, longest = of_one * powers[other] == of_other * powers[one], np.zeros_like(most)
    np.maximum.at(longest, pairs[is_equal], sizes[is_equal])
    return longest
