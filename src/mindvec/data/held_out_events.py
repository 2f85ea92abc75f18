"""Keeps the last events of some sessions out of training, to choose the recommender's blend on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.hashing import Mask
from mindvec.kernels.layout import NO_WORD, Ids

# Earlier events than a session's last are taken only where sessions are too few.
_FEWEST_WANTED, _MOST_WANTED = 2000, 5000

# At most this share of the events is held out, but a small log may give this number of them.
_LARGEST_SHARE, _EVENTS_OF_SMALL_LOG = 0.03, 100

# Training needs pairs of adjacent events. With pre-trained vectors, the share is of the new events.
_LARGEST_SHARE_OF_PAIRS = 0.1

_MOST_BLOCKS_SEARCHED, LONGEST_HISTORY = 128, 2000
_LEAST_COUNT = 3  # a rarer item needs all of its events to get a vector


class HeldOutEvents(NamedTuple):
    rest: PreparedCorpus  # what the vectors are trained on
    whole: PreparedCorpus
    positions: NDArray[np.int64]  # of the held-out events, in the corpus's stream of ids
    histories: list[Ids]  # the items before each held-out event in its session
    targets: Ids
    are_unseen: bool = True  # false if pre-trained vectors may have been trained on them
    is_seen: Mask | None = None  # the stream's tokens that earlier runs had, if that is known


class Pretraining(NamedTuple):
    """What the vectors that a run builds on have seen."""

    is_seen: Mask  # at `searched_places`
    has_vector: Mask  # for each word


def searched_places(corpus: PreparedCorpus) -> NDArray[np.int64]:
    """Returns the places in the corpus from which events may be held out."""
    firsts = np.array(_searched_blocks(corpus)) * corpus.block_tokens
    return np.asarray(firsts[:, None] + np.arange(corpus.block_tokens)).reshape(-1)


def _searched_blocks(corpus: PreparedCorpus) -> range:
    return range(0, corpus.block_count, -(-corpus.block_count // _MOST_BLOCKS_SEARCHED))


def hold_out_events(
    corpus: PreparedCorpus, earlier: Pretraining | None = None, as_in_0_1: bool = False
) -> HeldOutEvents:
    """Chooses the events to hold out of training, but none that earlier vectors have seen.

    The choice depends on nothing else, so all ranks and a resumed run agree on it. `as_in_0_1`
    gives the choice of version 0.1, which held out no repeat, and spared no pairs.
    """
    indices, counts = _searched_blocks(corpus), corpus.vocabulary.counts
    blocks = corpus.read_blocks(indices).tokens
    found = [_candidates(block, corpus) for block in blocks]
    rows = np.repeat(np.arange(len(blocks)), [own.shape[1] for own in found])
    places, starts, events_after = np.concatenate(found, axis=1)
    items, is_word = blocks[rows, places], blocks[:, corpus.halo - 1 : -corpus.halo] != NO_WORD
    is_fit, most = counts[items] >= _LEAST_COUNT, _LARGEST_SHARE * counts.sum()
    if as_in_0_1:
        is_fit &= items != blocks[rows, places - 1]
    elif earlier:
        is_new = ~earlier.is_seen.reshape(len(blocks), -1)
        is_fit = (is_fit | earlier.has_vector[items]) & is_new[rows, places - corpus.halo]
        most = _LARGEST_SHARE_OF_PAIRS * indices.step * np.count_nonzero(is_word[:, 1:] & is_new)
    else:
        pairs = indices.step * np.count_nonzero(is_word[:, 1:] & is_word[:, :-1])
        most = min(max(most, _EVENTS_OF_SMALL_LOG), _LARGEST_SHARE_OF_PAIRS * pairs)
    rows, places, starts, events_after = (
        own[is_fit] for own in (rows, places, starts, events_after)
    )

    wanted = int(np.clip(np.count_nonzero(events_after == 0), _FEWEST_WANTED, _MOST_WANTED))
    wanted = min(wanted, int(most))
    shuffled = np.random.default_rng(0).permutation(len(places))
    chosen = shuffled[np.argsort(events_after[shuffled], kind="stable")[:wanted]]
    rows, places, starts = rows[chosen], places[chosen], starts[chosen]
    starts = np.maximum(starts, places - LONGEST_HISTORY)

    positions = np.array(indices)[rows] * corpus.block_tokens + places - corpus.halo
    histories = [blocks[row, a:b].copy() for row, a, b in zip(rows, starts, places, strict=True)]
    targets = blocks[rows, places]
    return HeldOutEvents(corpus.without(positions, targets), corpus, positions, histories, targets)


def _candidates(block: Ids, corpus: PreparedCorpus) -> NDArray[np.int64]:
    """Returns [3, events]: each event's place, its session's start, and how many events follow it.

    An event qualifies if it is in the later half of its session.
    """
    ends = np.flatnonzero(block == NO_WORD)
    places = corpus.halo + np.arange(corpus.block_tokens)
    places = places[(block[places] != NO_WORD) & (places < ends.max(initial=0))]
    session = np.searchsorted(ends, places)
    starts, events_after = np.append(0, ends + 1)[session], ends[session] - places - 1
    return np.array([places, starts, events_after])[:, places - starts > events_after]
