"""What a refresh trains on: a log's new events, each run of them after the events before it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mindvec.data.seen.hashing import Mask
from mindvec.inputs.events.histories import Histories
from mindvec.io.files import CHUNK_BYTES
from mindvec.kernels.counter import INSIDE_TOKENS
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.item_counts import WIDEST_PAIR
from mindvec.recommend.sparse_rows import Places


class Continuation(NamedTuple):
    histories: Histories  # of the log's users, with their earlier events
    is_new: Mask  # for each of those events
    places: Places  # of the events to train on
    starts: Places  # for each event to train on, the place where its session starts

    @classmethod
    def of(cls, histories: Histories, is_new: Mask) -> Continuation:
        """Takes each session from shortly before its first new event.

        If no new event has a neighbour, as when a log comes again, all sessions are taken whole.
        """
        is_first, places = histories.starts_session(), np.arange(len(is_new))
        sessions, starts = is_first.cumsum() - 1, np.flatnonzero(is_first)
        firsts = np.minimum.reduceat(
            np.where(is_new, places, 2 * len(places) + WIDEST_PAIR), starts
        )
        is_taken = places >= firsts[sessions] - WIDEST_PAIR
        if (is_taken & ~is_first).any():
            places = places[is_taken]
        return cls(histories, is_new, places, starts[sessions[places]])

    def is_trained(self, items: Sequence[str]) -> Mask:
        """Marks the events that a corpus with these items holds."""
        is_taken = np.zeros(len(self.is_new), bool)
        is_taken[self.places] = True
        return np.asarray(is_taken & self.histories.have_items(items))

    def as_stream(self, values: Ids | Mask, end: int = NO_WORD) -> Ids:
        """Takes a value for each event. Lists those to train on, with `end` after a session."""
        ends = np.flatnonzero(np.diff(self.starts, append=-1)) + 1
        return np.insert(values[self.places].astype(np.int32), ends, end)

    def text(self) -> bytes:
        """Returns the sessions as lines of tokens."""
        tokens = [item.encode().translate(INSIDE_TOKENS) + b" " for item in self.histories.items]
        stream = self.as_stream(self.histories.events).tolist()
        return b"".join(map([*tokens, b"\n"].__getitem__, stream))


class SessionLines:
    """A corpus source for `Continuation.text`."""

    def __init__(self, name: str, nouns: tuple[str, str, str], text: bytes) -> None:
        self.name, self.nouns, self._text = name, nouns, text

    def fingerprint(self) -> str:
        return hashlib.sha256(self._text).hexdigest()

    def stamp(self) -> None:
        return None

    def chunks(self) -> Iterator[bytes]:
        first = 0
        while first < len(self._text):
            end = self._text.find(b"\n", first + CHUNK_BYTES) + 1 or len(self._text)
            yield self._text[first:end]
            first = end

    def hint(self, sample: str) -> None:
        return None
