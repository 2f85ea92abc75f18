"""Recognises an event by its user, its item and its time, wherever it stands in a log."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen.hashing import MULTIPLIER, Keys, Mask, count_in, earlier_copies

TIME_CODES = 9_999_991
"""A time's code is its seconds modulo this prime, and takes the low 24 bits of a key."""

TIME_BITS = np.uint64((1 << 24) - 1)

# Without times, users who come back to their items must be told from a copy of the log.
_SHARE_OF_HISTORY, _SHARE_OF_LOG = 0.8, 2 / 3


class EventKeys(NamedTuple):
    """A log's events, by user and then by time."""

    keys: Keys
    is_first: Mask  # of its user
    has_times: bool

    def among(self, is_kept: Mask) -> EventKeys:
        users = np.cumsum(self.is_first)[is_kept]
        return EventKeys(self.keys[is_kept], np.diff(users, prepend=0) > 0, self.has_times)


def event_keys(users: Keys, items: Keys, time_codes: NDArray[np.int64]) -> Keys:
    return np.asarray((users * MULTIPLIER + items) & ~TIME_BITS | time_codes.astype(np.uint64))


def seen_events(events: EventKeys, trained: Keys, trained_has_times: bool) -> Mask:
    """Marks the events that are among the sorted keys `trained`."""
    if events.has_times and trained_has_times:
        return count_in(trained, events.keys) > 0
    pairs = events.keys & ~TIME_BITS
    matches = earlier_copies(pairs) < count_in(trained & ~TIME_BITS, pairs)
    users, firsts = np.cumsum(events.is_first) - 1, np.flatnonzero(events.is_first)
    of_known_users = np.bincount(users, matches)[users] > 0
    if matches.sum() >= _SHARE_OF_LOG * of_known_users.sum():
        return matches
    running = np.cumsum(matches.astype(np.int64))
    so_far = running - (running - matches)[firsts][users]
    history = np.arange(1, len(users) + 1) - firsts[users]
    return np.asarray(matches & (so_far >= _SHARE_OF_HISTORY * history))
