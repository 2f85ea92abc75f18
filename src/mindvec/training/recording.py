"""Records what a run trains on, and holds out events that its earlier vectors have not seen."""

from __future__ import annotations

from itertools import filterfalse
from pathlib import Path

import numpy as np

from mindvec.data.held_out_events import (
    HeldOutEvents,
    Pretraining,
    hold_out_events,
    searched_places,
)
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.event_keys import seen_events
from mindvec.data.seen.fingerprints import Fingerprints, TrainingData, stream_of
from mindvec.data.seen.hashing import Mask, hashes_of
from mindvec.data.seen.search import seen_tokens
from mindvec.data.seen.sketches import overlaps
from mindvec.data.seen.storage import read_training_data, write_training_data
from mindvec.distributed.ranks import Ranks
from mindvec.inputs.base import Input
from mindvec.inputs.events.input import EventInput
from mindvec.kernels.layout import NO_WORD
from mindvec.runs.run_folder import RunFolder
from mindvec.runs.training_data import training_data_of
from mindvec.settings.run_spec import RunSpec
from mindvec.training.refreshing import Refresh


def training_data_for(
    spec: RunSpec, source: Input, corpus: PreparedCorpus, resumes: bool
) -> TrainingData:
    """Returns the run's fingerprints, with those of the runs that it builds on."""
    sources = [Path(path) for path in (spec.pre_trained, spec.teacher) if path]
    if resumes:  # the earlier runs may have changed since the start, so they are not read again
        stored = read_training_data(RunFolder(spec).training_data, spec.run_id)
        return stored or TrainingData([source.fingerprints(corpus)], not sources)
    earlier = list(map(training_data_of, sources))
    runs: list[Fingerprints] = []
    for run in (run for data in earlier for run in data.runs):
        if any(later.covers(run) for later in runs):
            continue
        if alike := [at for at, later in enumerate(runs) if later.can_merge(run)]:
            runs[alike[0]] = run.merged(runs[alike[0]])
        else:
            runs.append(run)
    is_complete = all(data.is_complete for data in earlier)
    return TrainingData([source.fingerprints(corpus), *runs], is_complete)


def store_training_data(
    spec: RunSpec, data: TrainingData | None, source: Input, refresh: Refresh
) -> None:
    """Stores the fingerprints. For a log, the users' histories go into the same file."""
    assert data is not None
    kept = refresh.kept
    if spec.recommender and isinstance(source, EventInput) and not kept.histories:
        kept = kept._replace(histories=source.log.as_arrays)
    write_training_data(RunFolder(spec).training_data, data, spec.run_id, kept.as_parts())


def hold_out_unseen(
    source: Input,
    corpus: PreparedCorpus,
    data: TrainingData | None,
    refresh: Refresh,
    ranks: Ranks,
    resumed_identity: str | None,
) -> HeldOutEvents:
    """Only rank 0 has `data`, `refresh` and a resumed run's corpus identity. All ranks agree."""
    runs, is_complete = data.runs[1:] if data else [], bool(data and data.is_complete)
    is_seen, is_exact = None, True
    if found := ranks.on_first(lambda: _seen_earlier(source, corpus, runs, refresh)):
        is_seen, is_exact = found
    ranks.on_first(lambda: refresh.require_known_overlap(corpus, runs, is_exact))
    known = set(refresh.kept.carried.items if refresh.kept.carried else ())
    earlier = None
    if ranks.from_first(is_seen is not None):
        places = searched_places(corpus)
        has_vector = np.fromiter(map(known.__contains__, corpus.vocabulary.words), bool)
        masks = places < 0 if is_seen is None else is_seen[places], has_vector
        earlier = Pretraining(*(ranks.array_from_first(mask) > 0 for mask in masks))
    held_out, are_unseen = hold_out_events(corpus, earlier), is_complete and is_exact
    if ranks.from_first(resumed_identity) not in (None, held_out.rest.identity):
        # A run that version 0.1 stored goes on without the events that it held out.
        held_out = hold_out_events(corpus, as_in_0_1=True)
        are_unseen &= earlier is None
    is_seen = is_seen if is_exact else None
    return held_out._replace(are_unseen=are_unseen, is_seen=is_seen)


def _seen_earlier(
    source: Input, corpus: PreparedCorpus, runs: list[Fingerprints], refresh: Refresh
) -> tuple[Mask, bool] | None:
    """Marks the tokens that an earlier run was trained on, and tells whether it marks no others.

    A model file's sketch shows only that some tokens were, so then all are marked.
    """
    if not (runs or refresh.continuation):
        return None
    ids, hashes = np.concatenate(list(stream_of(corpus))), hashes_of(corpus.vocabulary.words)
    is_token, is_seen = ids != NO_WORD, np.zeros(len(ids), bool)
    if continuation := refresh.continuation:
        is_seen[is_token] = ~continuation.is_new[continuation.is_trained(corpus.vocabulary.words)]
    is_old = is_seen.copy()
    events = source.event_keys(corpus) if any(len(run.events) for run in runs) else None
    for run in filterfalse(refresh.has_searched, runs):
        if run.sketch_size:
            new_events = events and events.among(~is_old[is_token])
            if overlaps(run, hashes, ids[~is_old], new_events):
                return is_token, False
        elif events and len(run.events) and len(events.keys) == np.count_nonzero(is_token):
            known = is_old.copy()
            known[is_token] |= seen_events(events, run.events, run.has_times)
            is_seen |= seen_tokens(hashes, ids, run, known)
        else:
            is_seen |= seen_tokens(hashes, ids, run, is_old if continuation else None)
    return is_seen, True
