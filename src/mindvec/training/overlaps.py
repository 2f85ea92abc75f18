"""Keeps a refresh from counting again the events that no stored history holds.

A model file has the counts of its events, but only a sample of the events themselves. So new data
must have none of them, or else all of them.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from mindvec.data.seen.event_keys import TIME_BITS
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.hashing import Mask
from mindvec.errors import InputError
from mindvec.inputs.events.histories import Histories
from mindvec.kernels.layout import Ids
from mindvec.recommend.item_counts import ItemCounts
from mindvec.runs.kept_events import Carried
from mindvec.runs.training_data import training_data_of
from mindvec.text.keys import underscored
from mindvec.text.vocabulary import Vocabulary


def counts_to_continue(
    path: Path, carried: Carried, earlier: Histories | None, log: Histories
) -> Carried:
    """Returns the counts to which the log's events are added, but for those that `earlier` has."""
    if earlier and (surplus(earlier, carried) >= 0).all():
        return carried
    sketches = [run for run in training_data_of(path).runs if run.sketch_size]
    found = [_are_in(log, sketch) for sketch in sketches]
    if not any(own.any() for own in found):
        return carried
    if all(len(own) and own.all() for own in found):  # a sketch of a text has no events
        return recounted(earlier, carried)
    has_times = log.has_times and all(own.has_times for own in sketches if len(own.events))
    raise _stop(
        f"the log has some of the events that {path} has counted"
        if has_times
        else f"without times, the log's events cannot be told from those that {path} has counted"
    )


def require_all_counted(vocabulary: Vocabulary, carried: Carried, has_sketch: bool) -> None:
    """For data that may overlap: stops unless it has all counted events, to be counted afresh."""
    rows = _rows(vocabulary.words, carried)
    counts = np.bincount(rows[rows >= 0], vocabulary.counts[rows >= 0], len(carried.items))
    if (counts < carried.recommender.counts.events).any():
        raise _stop(
            "the data has some of the sessions that --pre_trained has counted"
            if has_sketch
            else "--pre_trained does not show whether it has counted some of these events"
        )


def surplus(histories: Histories, carried: Carried) -> Ids:
    """Returns, for each item, how many more events the histories have than were counted."""
    ids = _rows(histories.items, carried)[histories.events]
    counts = np.bincount(ids[ids >= 0], minlength=len(carried.items))
    return np.asarray(counts - carried.recommender.counts.events)


def recounted(histories: Histories | None, carried: Carried) -> Carried:
    """Keeps the blends, with the counts of these histories alone."""
    counts = ItemCounts.empty(len(carried.items))
    if histories:
        ids = _rows(histories.items, carried)[histories.events]
        counts = counts.plus_sessions(histories.stream_of(ids))
    return carried._replace(recommender=replace(carried.recommender, counts=counts))


def _rows(items: list[str], carried: Carried) -> Ids:
    row_of = {underscored(item): row for row, item in enumerate(carried.items)}
    return np.array([row_of.get(underscored(item), -1) for item in items], np.int32)


def _are_in(log: Histories, sketch: Fingerprints) -> Mask:
    """Marks the sketch's events that the log has."""
    bits = ~np.uint64(0) if log.has_times and sketch.has_times else ~TIME_BITS
    return np.isin(sketch.events & bits, log.keys().keys & bits)


def _stop(cause: str) -> InputError:
    return InputError(
        f"{cause}. No list of the counted events is stored, as in a model file, so some could be "
        "counted twice. Give --pre_trained the whole run folder that counted them, or give data "
        "that has all of them"
    )
