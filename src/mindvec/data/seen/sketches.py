"""A sketch is a sample of a run's fingerprints, small enough to travel in a model file.

It keeps the smallest keys of each kind. Keys are hashes, so those are a fair sample, and the same
bound picks the matching sample of a test set. A sketch shows that a test set overlaps the training
data, but not where. The texts of pairs are all kept, since most test sets repeat a few of them.
"""

from __future__ import annotations

import numpy as np

from mindvec.data.seen.chance import Tolerance, leaked
from mindvec.data.seen.event_keys import TIME_BITS, EventKeys
from mindvec.data.seen.fingerprints import Fingerprints, TrainingData
from mindvec.data.seen.hashing import MULTIPLIER, Keys, count_in, hashes_of
from mindvec.data.seen.line_keys import LineHasher
from mindvec.data.seen.search import DRIFT, DRIFT_OF_LOGS, PASSAGES_OF_A_LINE, is_kept_word
from mindvec.kernels.layout import Ids

_FEWEST_KEYS, _MOST_KEYS = 1 << 9, 1 << 16


def sketched(data: TrainingData, vector_count: int) -> TrainingData:
    """Keeps about one key of each kind for each vector, so a sketch is a small part of a model."""
    size = min(max(vector_count, _FEWEST_KEYS), _MOST_KEYS)
    return data._replace(runs=[run if run.sketch_size else _sketch(run, size) for run in data.runs])


def _sketch(run: Fingerprints, size: int) -> Fingerprints:
    edges = run.edges
    if len(run.nodes):
        sources = np.arange(len(run.degrees)).repeat(run.degrees)
        edges = edge_keys(run.node_names, sources, run.neighbours)
        edges = np.sort(np.partition(edges, size)[:size] if size < len(edges) else edges)
    lines, passages, events = (keys[:size].copy() for keys in (run.lines, run.passages, run.events))
    sketch = Fingerprints(run.words, lines, passages, events, edges=edges, sketch_size=size)
    return sketch._replace(texts=run.texts, stride=run.stride, has_times=run.has_times)


def edge_keys(nodes: list[str], sources: Ids, targets: Ids) -> Keys:
    hashes = hashes_of(nodes)
    return np.asarray(hashes[sources] * MULTIPLIER + hashes[targets])


def overlaps(sketch: Fingerprints, hashes: Keys, ids: Ids, events: EventKeys | None) -> bool:
    """Tells whether a stream holds training data. `ids` index `hashes`."""
    has_times = events is not None and events.has_times and sketch.has_times
    if events and len(sketch.events):  # without times, a sample cannot tell a repeat from a copy
        bits = ~np.uint64(0) if has_times else ~TIME_BITS
        if count_in(sketch.events & bits, events.keys & bits).any():
            return True

    def has_copies(keys: Keys, sample: Keys, tolerance: Tolerance) -> bool:
        is_whole = len(sample) < sketch.sketch_size
        return bool(leaked(keys if is_whole else keys[keys <= sample[-1]], sample, tolerance).any())

    hasher, ids = LineHasher(hashes, sketch.stride), ids[is_kept_word(hashes, ids, sketch)]
    drift = DRIFT_OF_LOGS if has_times else DRIFT
    return has_copies(hasher.lines(ids)[0], sketch.lines, Tolerance(drift)) or has_copies(
        hasher.passages(ids)[0], sketch.passages, Tolerance(drift, PASSAGES_OF_A_LINE)
    )
