"""How often each item occurred, ended a session, and stood near each other item."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD, Floats, Ids
from mindvec.kernels.parallel import parallel_map
from mindvec.recommend.sparse_rows import Mask, Places, entries_of, places_in_rows, starts_of

WIDEST_PAIR = 10
MOST_NEIGHBOURS = 100

AFTER, NEAR, ADJACENT = COLUMNS = range(3)
"""How often the neighbour came after the row's item, and on either side of it, each time with a
weight of 1 / distance; and how often it stood directly beside that item."""

Stages = NDArray[np.int8]
"""For each event, when it is counted. Counting goes in stages, each of which adds later events."""

_SMOOTHING = 3  # added to an item's total, so that one pair of rare items is no strong evidence
_EVENTS_AT_ONCE = 1 << 17  # each makes up to 20 pairs, which take about 80 bytes while they merge

# What a pair adds to each column, by its code: its signed distance, plus WIDEST_PAIR.
_CODE_BITS, _DISTANCES = 5, np.arange(-WIDEST_PAIR, WIDEST_PAIR + 1)
_WEIGHTS = 1 / np.maximum(abs(_DISTANCES), 1)
_ADDED = _WEIGHTS * (_DISTANCES > 0), _WEIGHTS, 1.0 * (abs(_DISTANCES) == 1)


class _Rows(NamedTuple):
    """Some rows of the pairs, to be put in the place of the old ones."""

    rows: Places  # in rising order
    added: Floats  # [rows, COLUMNS]: what their totals gain
    lengths: Places
    neighbours: Ids
    pairs: Floats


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
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> ItemCounts:
        """Adds the events of one stage, with the pairs that they make up to that stage.

        NO_WORD ends a session of `ids`. The events of earlier stages are counted already.
        """
        items, is_event = len(self.events), ids != NO_WORD
        stages = np.zeros(len(ids), np.int8) if stages is None else stages
        if not (is_added := is_event & (stages == stage)).any():
            return self
        before, after = (_endings(ids, stages <= own, items) for own in (stage - 1, stage))
        counts = self._replace(
            events=self.events + np.bincount(ids[is_added], minlength=items),
            endings=np.maximum(self.endings + after - before, 0),
        )

        # To bound the memory, each task takes the events of a range of items, and makes their rows.
        places = np.flatnonzero(is_event & (stages <= stage) & _are_near(is_added))
        own_ids = ids[places]
        tasks = np.bincount(own_ids).cumsum() // _EVENTS_AT_ONCE
        task_of = tasks.astype(np.min_scalar_type(tasks[-1]))[own_ids]

        def rows_of(task: int) -> tuple[int, _Rows]:
            own = places[task_of == task]
            parts = np.array_split(own, len(own) // (2 * _EVENTS_AT_ONCE) + 1)  # of a frequent item
            keys, pairs = zip(
                *(_pairs_at(p, ids, stages, stage, items) for p in parts), strict=True
            )
            return len(own), counts._merged(np.concatenate(keys), np.concatenate(pairs), True)

        found, done = [], 0
        for events, rows in parallel_map(rows_of, np.unique(tasks).tolist()):
            found.append(rows)
            on_progress((done := done + events) / len(places))
        added = _Rows._make(map(np.concatenate, zip(*found, strict=True)))
        found.clear()
        totals = np.array(self.totals)
        totals[added.rows] += added.added
        return counts._replace(totals=totals)._with_rows(added)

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
        return grown._with_rows(grown._merged(keys, np.concatenate([pairs, mirrored]), False))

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

    def _merged(self, keys: Places, pairs: Floats, prunes: bool) -> _Rows:
        """Adds entries to their rows. An entry's key is `row * items + neighbour`."""
        items = len(self.events)
        first = keys.min(initial=items**2) // items
        numbers = keys // items - first
        touched = np.flatnonzero(np.bincount(numbers))
        added = np.array([np.bincount(numbers, own)[touched] for own in pairs.T], np.float32).T
        entries, lengths = entries_of(self.starts, rows := first + touched)
        keys = np.append((rows * items).repeat(lengths) + self.neighbours[entries], keys)
        pairs = np.concatenate([np.take(self.pairs, entries, axis=0), pairs], dtype=np.float32)
        if (np.diff(keys) <= 0).any():
            order = np.argsort(keys, kind="stable")  # which merges sorted runs in linear time
            keys, pairs = _summed(keys[order], (column[order] for column in pairs.T))
        lengths = np.diff(keys.searchsorted(np.append(rows, items) * items))
        neighbours = (keys - (rows * items).repeat(lengths)).astype(np.int32)
        if not prunes:
            return _Rows(rows, added, lengths, neighbours, pairs)
        kept = self._strongest(lengths, neighbours, pairs)
        lengths = np.minimum(lengths, MOST_NEIGHBOURS)
        return _Rows(rows, added, lengths, neighbours[kept], pairs.take(kept, axis=0))

    def _strongest(self, lengths: Places, neighbours: Ids, pairs: Floats) -> Places:
        """Returns the entries to keep, of rows with these lengths."""
        is_kept = (lengths <= MOST_NEIGHBOURS).repeat(lengths)
        crowded, lengths = np.flatnonzero(~is_kept), lengths[lengths > MOST_NEIGHBOURS]
        counted = pairs[crowded, NEAR] + pairs[crowded, AFTER]
        strengths = counted / np.sqrt(self.events[neighbours[crowded]] + 1, dtype=np.float32)
        # The bits of positive floats sort as the floats do.
        codes = (np.arange(len(lengths)) << 32).repeat(lengths) - strengths.view(np.int32)
        order = np.argsort(codes, kind="stable")
        is_kept[crowded[order[places_in_rows(lengths) < MOST_NEIGHBOURS]]] = True
        return np.flatnonzero(is_kept)

    def _with_rows(self, new: _Rows) -> ItemCounts:
        before, is_touched = np.diff(self.starts), np.zeros(len(self.events), bool)
        after = before.copy()
        after[new.rows], is_touched[new.rows] = new.lengths, True
        stays, is_new = ~is_touched.repeat(before), is_touched.repeat(after)

        def spliced(old: NDArray[Any], added: NDArray[Any]) -> NDArray[Any]:
            if not stays.any():
                return added
            joined = np.empty((len(is_new), *old.shape[1:]), old.dtype)
            _as_records(joined)[~is_new] = _as_records(old)[stays]
            _as_records(joined)[is_new] = _as_records(added)
            return joined

        neighbours, pairs = spliced(self.neighbours, new.neighbours), spliced(self.pairs, new.pairs)
        return self._replace(starts=starts_of(after), neighbours=neighbours, pairs=pairs)


def _as_records(table: NDArray[Any]) -> NDArray[Any]:
    """Views each row as one value, which a mask selects several times as fast as a row."""
    size = table.dtype.itemsize * int(np.prod(table.shape[1:]))
    return np.asarray(table).reshape(-1).view(f"V{size}")


def _endings(ids: Ids, is_known: Mask, items: int) -> Places:
    """Counts the item of each session's last known event."""
    known = np.append(ids[is_known | (ids == NO_WORD)], np.int32(NO_WORD))
    last = known[:-1][known[1:] == NO_WORD]
    return np.bincount(last[last != NO_WORD], minlength=items)


def _are_near(is_marked: Mask) -> Mask:
    """Marks the places that are at most WIDEST_PAIR from a marked one."""
    is_near = is_marked.copy()
    for distance in range(1, WIDEST_PAIR + 1):
        is_near[distance:] |= is_marked[:-distance]
        is_near[:-distance] |= is_marked[distance:]
    return is_near


def _pairs_at(
    places: Places, ids: Ids, stages: Stages, stage: int, items: int
) -> tuple[Places, Floats]:
    """Returns the keys and counts of these events' pairs whose later stage is `stage`."""
    coded, events = [], (places, ids[places].astype(np.int64), stages[places])
    for step in 1, -1:
        at, own, own_stages = events
        for distance in range(step, step * (WIDEST_PAIR + 1), step):
            at = at + step
            others = ids.take(at, mode="clip")
            (goes_on,) = ((others != NO_WORD) & (at >= 0) & (at < len(ids))).nonzero()
            at, own, own_stages, others = (a[goes_on] for a in (at, own, own_stages, others))
            is_pair = (np.maximum(own_stages, stages[at]) == stage) & (own != others)
            coded.append((own * items + others)[is_pair] << _CODE_BITS | WIDEST_PAIR + distance)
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
