"""All users' events as arrays. A run stores them, so that a later log can continue them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mindvec.data.seen.event_keys import TIME_CODES, EventKeys, event_keys
from mindvec.data.seen.hashing import Mask, hashes_of
from mindvec.inputs.events.copies import copies_in
from mindvec.io.json_arrays import as_json, from_json
from mindvec.io.tensor_file import Arrays
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.sparse_rows import Places, entries_of, starts_of

_EVENTS_AT_ONCE = 1 << 20


class Histories(NamedTuple):
    """The events are in the order of the users, and then of time."""

    users: list[str]
    items: list[str]
    starts: Places  # of each user's events
    events: Ids  # each event's place in `items`
    times: Places  # in whole seconds from a fixed origin; zeros if the log has no times
    has_times: bool
    gap: float | None  # a pause of more seconds starts a session

    def listed(self) -> Iterator[tuple[str, list[str]]]:
        """Yields each user's id with all the user's items, oldest first."""
        for user, first, end in zip(self.users, self.starts, self.starts[1:], strict=False):
            yield user, list(map(self.items.__getitem__, self.events[first:end].tolist()))

    def keys(self) -> EventKeys:
        items = np.zeros(len(self.items), np.uint64)
        used = np.flatnonzero(np.bincount(self.events))  # a few users have few of the items
        items[used] = hashes_of(map(self.items.__getitem__, used.tolist()))
        keys = hashes_of(self.users).repeat(np.diff(self.starts))
        for first in range(0, len(keys), _EVENTS_AT_ONCE):
            own = slice(first, first + _EVENTS_AT_ONCE)
            keys[own] = event_keys(keys[own], items[self.events[own]], self.times[own] % TIME_CODES)
        return EventKeys(keys, self._are_first(), self.has_times)

    def have_items(self, items: Sequence[str]) -> Mask:
        """Marks the events that have one of these items."""
        return np.fromiter(map(set(items).__contains__, self.items), bool)[self.events]

    def starts_session(self) -> Mask:
        is_first = self._are_first()
        if self.gap is not None:
            is_first[1:] |= np.diff(self.times) > self.gap
        return is_first

    def stream_of(self, ids: Ids) -> Ids:
        """Takes an id for each event, and puts NO_WORD between the sessions. Drops ids below 0."""
        sessions = self.starts_session().cumsum()[ids >= 0]
        return np.insert(ids[ids >= 0], np.flatnonzero(np.diff(sessions)) + 1, NO_WORD)

    def of_users(self, numbers: Places) -> Histories:
        entries, lengths = entries_of(self.starts, numbers)
        users = list(map(self.users.__getitem__, numbers.tolist()))
        arrays = starts_of(lengths), self.events[entries], self.times[entries]
        return Histories(users, self.items, *arrays, self.has_times, self.gap)

    def where(self, is_kept: Mask) -> Histories:
        """Keeps some of the events, and the users who have one of those."""
        lengths = np.diff(starts_of(is_kept)[self.starts])
        users = [user for user, length in zip(self.users, lengths.tolist(), strict=True) if length]
        arrays = starts_of(lengths[lengths > 0]), self.events[is_kept], self.times[is_kept]
        return Histories(users, self.items, *arrays, self.has_times, self.gap)

    def split_by(self, log: Histories) -> tuple[Histories, Histories]:
        """Returns the histories of the users whom the log lacks, and those of the others."""
        is_active = np.fromiter(map(set(log.users).__contains__, self.users), bool, len(self.users))
        return self.of_users(np.flatnonzero(~is_active)), self.of_users(np.flatnonzero(is_active))

    def continued_by(self, log: Histories) -> tuple[Histories, Mask]:
        """Returns the whole histories of the log's users, and marks the events that are new.

        These histories have only such users. An event that they hold already is not added again.
        A new event takes its place by its time, or without times comes last.
        """
        items = {item: number for number, item in enumerate(self.items)}
        numbers = np.array([items.setdefault(item, len(items)) for item in log.items], np.int32)
        users = {user: number for number, user in enumerate(log.users)}
        owners = np.array(list(map(users.__getitem__, self.users)), np.int64)
        is_added = ~copies_in(log.keys(), self.keys(), owners)

        added = np.arange(len(users)).repeat(np.diff(log.starts))[is_added]
        times = log.times[is_added]
        if not log.has_times:
            newest = np.zeros(len(users), np.int64)
            newest[owners] = self.times[self.starts[1:] - 1]
            times = newest[added]
        owners = np.append(owners.repeat(np.diff(self.starts)), added)
        times = np.append(self.times, times)
        order = np.lexsort((times, owners))  # ties keep their order
        events = np.append(self.events, numbers[log.events[is_added]])[order]
        starts = starts_of(np.bincount(owners, minlength=len(users)))
        gap = self.gap if log.gap is None else log.gap
        has_times = self.has_times and log.has_times
        whole = Histories(log.users, list(items), starts, events, times[order], has_times, gap)
        return whole, order >= len(self.events)

    def followed_by(self, others: Histories) -> Histories:
        """Adds other users, whose `items` begin with these items."""
        return others._replace(
            users=self.users + others.users,
            starts=np.append(self.starts[:-1], len(self.events) + others.starts),
            events=np.append(self.events, others.events),
            times=np.append(self.times, others.times),
        )

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        """Returns a description for JSON, and the arrays."""
        ids = {name: as_json(getattr(self, name)) for name in ("users", "items")}
        arrays: Arrays = {"starts": self.starts, "events": self.events, "times": self.times}
        return {"has_times": self.has_times, "gap": self.gap}, ids | arrays

    @classmethod
    def from_stored(cls, description: dict[str, Any], arrays: Arrays) -> Histories:
        users, items = (from_json(arrays[name]) for name in ("users", "items"))
        numbers = arrays["starts"], arrays["events"], arrays["times"]
        return cls(users, items, *numbers, description["has_times"], description["gap"])

    def _are_first(self) -> Mask:
        is_first = np.zeros(len(self.events), bool)
        is_first[self.starts[:-1]] = True
        return is_first
