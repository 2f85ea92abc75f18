"""How often each item occurred, ended a session, and stood near each other item."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD, Floats, Ids
from mindvec.recommend.sparse_rows import Places, entries_of, places_in_rows, starts_of

WIDEST_PAIR = 10
MOST_NEIGHBOURS = 100

AFTER, NEAR, ADJACENT = COLUMNS = range(3)
"""How often the neighbour came after the row's item, and on either side of it, each time with a
weight of 1 / distance; and how often it stood directly beside that item."""

Stages = NDArray[np.int8]
"""For each event, when it is counted. Counting goes in stages, each of which adds later events."""

_SMOOTHING = 3  # added to an item's total, so that one pair of rare items is no strong evidence
_EVENTS_AT_ONCE = 1 << 19  # each makes up to 20 pairs, which take about 50 bytes while they merge

# What a pair adds to each column, by its code: its signed distance, plus WIDEST_PAIR.
_CODE_BITS, _DISTANCES = 5, np.arange(-WIDEST_PAIR, WIDEST_PAIR + 1)
_WEIGHTS = 1 / np.maximum(abs(_DISTANCES), 1)
_ADDED = _WEIGHTS * (_DISTANCES > 0), _WEIGHTS, 1.0 * (abs(_DISTANCES) == 1)


class ItemCounts(NamedTuple):
    """The pairs are a sparse matrix by rows. An item keeps its strongest neighbours."""

    events: NDArray[Any]  # [items]
    endings: NDArray[Any]  # [items]: the sessions whose newest event has the item
    totals: Floats  # [items, COLUMNS]: each row's sums, with the neighbours that it did not keep
    starts: Places
    neighbours: Ids
    pairs: Floats  # [entries, COLUMNS]

    @classmethod
    def empty(cls, items: int) -> ItemCounts:
        none, table = np.zeros(items, np.int64), np.zeros((items, len(COLUMNS)), np.float32)
        return cls(none, none, table, starts_of(none), np.zeros(0, np.int32), table[:0])

    def scales(self) -> tuple[Floats, Floats]:
        """Returns each item's factors as a row and as a neighbour, both as [items, COLUMNS].

        Together they divide a count by the root of its row's sum times its column's sum. ADJACENT
        alone becomes a plain share of its row.
        """
        of_rows, of_columns = np.asarray(self.totals), np.array(self.totals)
        of_columns[:, AFTER] = of_rows[:, NEAR] - of_rows[:, AFTER]
        rows, columns = (1 / np.sqrt(abs(sums) + _SMOOTHING) for sums in (of_rows, of_columns))
        rows[:, ADJACENT], columns[:, ADJACENT] = 1 / np.maximum(of_rows[:, ADJACENT], 1), 1
        return rows, columns

    def plus_sessions(
        self,
        ids: Ids,
        stages: Stages | None = None,
        stage: int = 0,
        on_progress: Callable[[int], None] = lambda events: None,
    ) -> ItemCounts:
        """Adds the events of one stage, with the pairs that they make up to that stage.

        NO_WORD ends a session of `ids`. The events of earlier stages are counted already.
        """
        items, is_event = len(self.events), ids != NO_WORD
        stages = np.zeros(len(ids), np.int8) if stages is None else stages
        before, after = (_endings(ids, stages <= own, items) for own in (stage - 1, stage))
        counts = self._replace(endings=np.maximum(self.endings + after - before, 0))
        added = np.flatnonzero(is_event & (stages == stage))
        for first in range(0, len(added), _EVENTS_AT_ONCE):
            places = added[first : first + _EVENTS_AT_ONCE]
            keys, pairs = _pairs_at(places, ids, stages, items)
            rows = keys // items
            sums = np.array([np.bincount(rows, column, items) for column in pairs.T], np.float32)
            events = counts.events + np.bincount(ids[places], minlength=items)
            counts = counts._replace(events=events, totals=counts.totals + sums.T)
            counts = counts._plus_pairs(keys, pairs)
            on_progress(len(places))
        return counts

    def with_likes(self, likes: list[Ids]) -> ItemCounts:
        """Adds an item for each list. Its counts are the means of those items' counts."""
        known, items = len(self.events), len(self.events) + len(likes)
        sizes, liked = np.array(list(map(len, likes))), np.concatenate(likes)
        entries, lengths = entries_of(self.starts, liked)
        new = np.arange(known, items).repeat(sizes).repeat(lengths)
        pairs = self.pairs[entries] / sizes.repeat(sizes).repeat(lengths)[:, None]
        mirrored, others = pairs.copy(), self.neighbours[entries].astype(np.int64)
        mirrored[:, AFTER] = np.maximum(pairs[:, NEAR] - pairs[:, AFTER], 0)

        def with_means(own: NDArray[Any]) -> NDArray[Any]:
            means = np.array([own[rows].mean(axis=0) for rows in likes])
            means = np.ceil(means) if own.dtype.kind == "i" else means
            return np.concatenate([own, means.astype(own.dtype)])

        starts = np.pad(self.starts, (0, len(likes)), "edge")
        grown = ItemCounts._make([*map(with_means, self[:3]), starts, self.neighbours, self.pairs])
        keys = np.append(new * items + others, others * items + new)
        return grown._plus_pairs(keys, np.concatenate([pairs, mirrored]), prunes=False)

    def renumbered(self, rows: NDArray[Any], items: int) -> ItemCounts:
        """Moves item i to `rows[i]`, in a table of `items` rows. An item with -1 is dropped."""
        kept = np.argsort(rows)[np.count_nonzero(rows < 0) :]
        entries, lengths = entries_of(self.starts, kept)
        neighbours = rows.astype(np.int32)[self.neighbours[entries]]
        is_kept = neighbours >= 0
        starts = starts_of(np.bincount(rows[kept].repeat(lengths)[is_kept], minlength=items))

        def moved(own: NDArray[Any]) -> NDArray[Any]:
            table = np.zeros((items, *own.shape[1:]), own.dtype)
            table[rows[kept]] = own[kept]
            return table

        pairs = np.take(self.pairs, entries[is_kept], axis=0)
        return ItemCounts._make([*map(moved, self[:3]), starts, neighbours[is_kept], pairs])

    def _plus_pairs(self, keys: Places, pairs: Floats, prunes: bool = True) -> ItemCounts:
        """Adds entries, whose keys are `row * items + neighbour`. Other rows are only copied."""
        items = len(self.events)
        is_touched = np.bincount(keys // items, minlength=items) > 0
        touched = np.flatnonzero(is_touched)
        entries, lengths = entries_of(self.starts, touched)
        keys = np.append((touched * items).repeat(lengths) + self.neighbours[entries], keys)
        order = np.argsort(keys, kind="stable")  # which merges sorted runs in linear time
        pairs = np.concatenate([np.take(self.pairs, entries, axis=0), pairs])
        keys, pairs = _summed(keys[order], (column[order] for column in pairs.T))
        rows, neighbours = np.divmod(keys, items)
        is_kept = self._are_strongest(rows, neighbours, pairs) if prunes else keys >= 0

        before = np.diff(self.starts)
        after = np.where(is_touched, np.bincount(rows[is_kept], minlength=items), before)
        stays, is_new = ~is_touched.repeat(before), is_touched.repeat(after)

        def spliced(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            joined = np.empty((len(is_new), *old.shape[1:]), old.dtype)
            _as_records(joined)[~is_new] = _as_records(old)[stays]
            _as_records(joined)[is_new] = _as_records(new.astype(old.dtype, copy=False))[is_kept]
            return joined

        return self._replace(
            starts=starts_of(after),
            neighbours=spliced(self.neighbours, neighbours),
            pairs=spliced(self.pairs, pairs),
        )

    def _are_strongest(self, rows: Places, neighbours: Places, pairs: Floats) -> NDArray[np.bool_]:
        lengths = np.bincount(rows)
        is_kept = lengths[rows] <= MOST_NEIGHBOURS
        crowded = np.flatnonzero(~is_kept)
        counted = pairs[crowded, NEAR] + pairs[crowded, AFTER]
        strengths = counted / np.sqrt(self.totals[:, NEAR] + _SMOOTHING)[neighbours[crowded]]
        # The bits of positive floats sort as the floats do.
        order = np.argsort((rows[crowded] << 32) - strengths.view(np.int32), kind="stable")
        places = places_in_rows(lengths[lengths > MOST_NEIGHBOURS])
        is_kept[crowded[order[places < MOST_NEIGHBOURS]]] = True
        return np.asarray(is_kept)


def _as_records(table: NDArray[Any]) -> NDArray[Any]:
    """Views each row as one value, which a mask selects several times as fast as a row."""
    size = table.dtype.itemsize * int(np.prod(table.shape[1:]))
    return np.asarray(table).reshape(-1).view(f"V{size}")


def _endings(ids: Ids, is_known: NDArray[np.bool_], items: int) -> Places:
    """Counts the item of each session's last known event."""
    known = np.append(ids[is_known | (ids == NO_WORD)], np.int32(NO_WORD))
    last = known[:-1][known[1:] == NO_WORD]
    return np.bincount(last[last != NO_WORD], minlength=items)


def _pairs_at(places: Places, ids: Ids, stages: Stages, items: int) -> tuple[Places, Floats]:
    """Returns the keys and counts of the pairs that these events of one stage are part of."""
    coded, stage = [], stages[places[0]]
    for step in 1, -1:
        for_pairs = places
        for distance in range(step, step * (WIDEST_PAIR + 1), step):
            for_pairs = for_pairs[(for_pairs + distance >= 0) & (for_pairs + distance < len(ids))]
            for_pairs = for_pairs[ids[for_pairs + distance] != NO_WORD]
            partners = for_pairs + distance
            own, other = ids[for_pairs].astype(np.int64), ids[partners].astype(np.int64)
            # A partner of the same stage adds the pair to its own row.
            for row, neighbour, code, is_pair in (
                (own, other, WIDEST_PAIR + distance, stages[partners] <= stage),
                (other, own, WIDEST_PAIR - distance, stages[partners] < stage),
            ):
                is_pair &= own != other
                coded.append((row[is_pair] * items + neighbour[is_pair]) << _CODE_BITS | code)
    keys = np.concatenate(coded)
    coded.clear()
    keys.sort()
    codes = (keys & (1 << _CODE_BITS) - 1).astype(np.uint8)
    keys >>= _CODE_BITS
    return _summed(keys, (added[codes] for added in _ADDED))


def _summed(keys: Places, columns: Iterable[NDArray[Any]]) -> tuple[Places, Floats]:
    """Returns the distinct ones of the sorted keys, each with its sums of the columns."""
    is_first = np.diff(keys, prepend=-1) > 0
    entries = np.cumsum(is_first) - 1
    sums = np.empty((np.count_nonzero(is_first), len(COLUMNS)), np.float32)
    for number, column in enumerate(columns):
        sums[:, number] = np.bincount(entries, column, len(sums))
    return keys[is_first], sums
