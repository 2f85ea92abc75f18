"""The second stage of preparing: the segments' counts are summed, exactly and in bounded memory.

A word has the same bucket in every segment. So each task sums a few buckets over all segments, and
forgets the words that cannot be kept. The ranks divide the tasks, and exchange the other words.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.inputs.crew import Crew
from mindvec.inputs.segments import Segment
from mindvec.inputs.workers import Advance, run_tasks
from mindvec.kernels.counter import BUCKETS, TokenCounter, listed
from mindvec.kernels.layout import NO_WORD
from mindvec.progress import Progress

_ENTRIES_PER_TASK = 1 << 19  # so that a task's table mostly stays in the processor's cache


class Totals(NamedTuple):
    counter: TokenCounter  # has at least the words that can be kept, with their whole counts
    distinct: int  # of all tokens
    frequent: int  # the number of words that reach min_count
    highest: int  # count


class Candidates(NamedTuple):
    """The rule for the words that may yet be kept."""

    min_count: int
    max_vocab: int | None
    keep_words: Sequence[str]


def sum_counts(segments: Sequence[Segment], rule: Candidates, crew: Crew) -> Totals:
    entries = sum(segment.words for segment in segments)
    tasks = min(1 + entries // _ENTRIES_PER_TASK, BUCKETS)
    edges = np.linspace(0, BUCKETS, tasks + 1).astype(int).tolist()
    own = crew.share([range(*pair) for pair in pairwise(edges)])
    summer = _Summer(segments, rule)

    def sum_own() -> list[list[int]]:
        with Progress("summing counts", sum(map(len, own)), "buckets") as progress:
            return run_tasks([partial(summer.add, b) for b in own], progress.advance, crew.cores)

    distinct, frequent, highest = np.array([s for o in crew.from_all(sum_own) for s in o]).T
    counter = summer.kept
    if crew.peers.size > 1:
        listing, counts = crew.peers.together(lambda: summer.candidates(summer.kept))
        listings, counter = crew.peers.gather_bytes(listing), TokenCounter()
        all_counts = np.frombuffer(b"".join(crew.peers.gather_bytes(counts.tobytes())), np.int64)
        crew.peers.together(lambda: counter.add_listing(b"".join(listings), all_counts))
    return Totals(counter, int(distinct.sum()), int(frequent.sum()), int(highest.max()))


class _Summer:
    """Gathers in `kept` the candidates of the buckets that are added, from several threads."""

    def __init__(self, segments: Sequence[Segment], rule: Candidates) -> None:
        self._segments, self._rule, self._keep_words = segments, rule, listed(rule.keep_words)
        self.kept, self._lock = TokenCounter(), threading.Lock()

    def add(self, buckets: range, advance: Advance) -> list[int]:
        """Returns the buckets' numbers of words and of frequent words, and their highest count."""
        counter, rule = TokenCounter(), self._rule
        for segment in self._segments:
            counter.add_listing(*segment.counted(buckets))
        counts, candidates = counter.counts(), self.candidates(counter)
        with self._lock:
            self.kept.add_listing(*candidates)
            if rule.max_vocab and len(self.kept) > 2 * (rule.max_vocab + len(rule.keep_words)):
                best, self.kept = self.candidates(self.kept), TokenCounter()
                self.kept.add_listing(*best)
        advance(len(buckets))
        return [len(counts), int((counts >= rule.min_count).sum()), int(counts.max(initial=0))]

    def candidates(self, counter: TokenCounter) -> tuple[bytes, NDArray[np.int64]]:
        counts = counter.counts()
        ids = np.flatnonzero(counts >= self._rule.min_count).astype(np.int32)
        if most := self._rule.max_vocab:
            ids = counter.most_frequent(ids, most, in_order=False)
        if self._keep_words:
            wanted = counter.find_listing(self._keep_words)
            ids = np.union1d(ids, wanted[wanted != NO_WORD])
        return counter.listing(ids), counts[ids]
