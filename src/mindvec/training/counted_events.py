"""The events that a run's recommender counts and is fitted on, in the rows of the run's vectors."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mindvec.data.held_out_events import LONGEST_HISTORY, HeldOutEvents
from mindvec.data.seen.fingerprints import stream_of
from mindvec.inputs.events.continuation import Continuation
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.item_counts import ItemCounts, Stages
from mindvec.recommend.recommender import Recommender
from mindvec.runs.kept_events import Carried
from mindvec.vectors.word_vectors import WordVectors

OLD, NEW, HELD_OUT = range(3)
"""The stages of counting. A pre-trained run has counted the old events."""


class CountedEvents(NamedTuple):
    ids: Ids  # with NO_WORD after each session
    stages: Stages
    histories: list[Ids]  # the items before each held-out event in its session
    targets: Ids
    are_unseen: bool  # false if pre-trained vectors may have been trained on the held-out events
    earlier: Recommender | None  # for its counts and blends


def counted_events(
    vectors: WordVectors,
    held_out: HeldOutEvents,
    carried: Carried | None,
    continuation: Continuation | None,
) -> CountedEvents:
    """The corpus holds the sessions of any `continuation`, but for the items that were too rare."""
    earlier = None
    if carried:
        counts = carried.recommender.counts.renumbered(vectors.rows_of(carried.items), len(vectors))
        earlier = replace(carried.recommender, counts=counts)
    ids, histories = np.concatenate(list(stream_of(held_out.whole))), held_out.histories
    stages = np.where(ids == NO_WORD, np.int8(OLD), np.int8(NEW))
    if continuation:
        words = len(held_out.whole.vocabulary)
        numbers = (ids != NO_WORD).cumsum()[held_out.positions] - 1
        ids, stages, histories = _continued(vectors, continuation, words, numbers)
    else:
        may_overlap = held_out.is_seen is None or held_out.is_seen.any()
        if earlier and may_overlap and _holds_all(ids, earlier):
            earlier = replace(earlier, counts=ItemCounts.empty(len(vectors)))
        elif earlier and held_out.is_seen is not None:
            stages[held_out.is_seen] = OLD
        stages[held_out.positions] = HELD_OUT
    return CountedEvents(ids, stages, histories, held_out.targets, held_out.are_unseen, earlier)


def _holds_all(ids: Ids, earlier: Recommender) -> bool:
    """Tells whether overlapping data is the earlier data, grown, and so best counted afresh."""
    counts = earlier.counts.events
    return bool((np.bincount(ids[ids != NO_WORD], minlength=len(counts)) >= counts).all())


def _continued(
    vectors: WordVectors, continuation: Continuation, words: int, held_out: Ids
) -> tuple[Ids, Stages, list[Ids]]:
    """`held_out` numbers tokens of the corpus, whose items are the first `words` rows."""
    whole, is_new, places, starts = continuation
    rows = vectors.rows_of(whole.items)[whole.events]
    chosen = np.flatnonzero((rows[places] != NO_WORD) & (rows[places] < words))[held_out]
    stages = np.where(is_new, NEW, OLD)
    stages[places[chosen]] = HELD_OUT
    firsts = np.maximum(starts[chosen], places[chosen] - LONGEST_HISTORY)
    sessions = (rows[first:end] for first, end in zip(firsts, places[chosen], strict=True))
    is_known = continuation.as_stream(rows != NO_WORD, True) > 0
    return (
        continuation.as_stream(rows)[is_known],
        continuation.as_stream(stages, OLD)[is_known].astype(np.int8),
        [own[own != NO_WORD] for own in sessions],
    )
