"""Records what a run trains on, and holds out events that its earlier vectors have not seen."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mindvec.data.held_out_events import HeldOutEvents, hold_out_events, searched_places
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.event_keys import seen_events
from mindvec.data.seen.fingerprints import Fingerprints, TrainingData, stream_of
from mindvec.data.seen.hashing import Mask, hashes_of
from mindvec.data.seen.search import seen_tokens
from mindvec.data.seen.sketches import overlaps
from mindvec.data.seen.storage import read_training_data, write_training_data
from mindvec.distributed.ranks import Ranks
from mindvec.inputs.base import Input
from mindvec.kernels.layout import NO_WORD
from mindvec.runs.run_folder import RunFolder
from mindvec.runs.training_data import training_data_of
from mindvec.settings.run_spec import RunSpec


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
        if not any(later.covers(run) for later in runs):
            runs.append(run)
    is_complete = all(data.is_complete for data in earlier)
    return TrainingData([source.fingerprints(corpus), *runs], is_complete)


def store_training_data(spec: RunSpec, data: TrainingData | None) -> None:
    assert data is not None
    write_training_data(RunFolder(spec).training_data, data, spec.run_id)


def hold_out_unseen(
    source: Input,
    corpus: PreparedCorpus,
    data: TrainingData | None,
    ranks: Ranks,
    resumed_identity: str | None,
) -> HeldOutEvents:
    """Only rank 0 has `data`, and the identity of a resumed run's corpus. All ranks agree."""
    seen = ranks.on_first(lambda: _seen_earlier(source, corpus, data.runs[1:]) if data else None)
    packed = ranks.from_first(None if seen is None else np.packbits(seen).tobytes().hex())
    if packed is not None:
        seen = np.unpackbits(np.frombuffer(bytes.fromhex(packed), np.uint8)).astype(bool)
    held_out, are_unseen = hold_out_events(corpus, seen), bool(data and data.is_complete)
    if ranks.from_first(resumed_identity) not in (None, held_out.rest.identity):
        # A run that version 0.1 stored goes on without the events that it held out.
        held_out = hold_out_events(corpus, share_of_pairs=1)
        are_unseen &= seen is None
    return held_out._replace(are_unseen=are_unseen)


def _seen_earlier(source: Input, corpus: PreparedCorpus, runs: list[Fingerprints]) -> Mask | None:
    """Marks the tokens of the searched blocks that one of the earlier runs was trained on."""
    if not runs:
        return None
    places, stream = searched_places(corpus), np.concatenate(list(stream_of(corpus)))
    ids, is_token = stream[places], stream != NO_WORD
    # A line that runs into a block which is not searched cannot be recognised as a whole.
    lines = np.cumsum(ids == NO_WORD)
    cuts = np.flatnonzero(np.diff(places) > 1)
    is_cut = np.isin(lines, lines[np.append(cuts, cuts + 1)])
    ids[is_cut] = NO_WORD

    hashes, is_seen = hashes_of(corpus.vocabulary.words), np.zeros(len(ids), bool)
    events = source.event_keys(corpus) if any(len(run.events) for run in runs) else None
    for run in runs:
        if run.sketch_size:
            is_seen |= overlaps(run, hashes, stream, events)
        elif events and len(run.events) and len(events.keys) == np.count_nonzero(is_token):
            known = np.zeros(len(stream), bool)
            known[is_token] = seen_events(events, run.events, run.has_times)
            is_seen |= known[places] | seen_tokens(hashes, ids, run, known[places])
        else:
            is_seen |= seen_tokens(hashes, ids, run) | is_cut
    return is_seen
