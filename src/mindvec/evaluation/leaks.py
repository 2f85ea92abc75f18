"""Leaves the training data out of held-out text, events and pairs, or stops if none are left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mindvec.data.seen.event_keys import EventKeys, seen_events
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.hashing import Mask, count_in, hashes_of
from mindvec.data.seen.line_keys import LineHasher
from mindvec.data.seen.search import is_kept_word, seen_tokens
from mindvec.data.seen.sketches import edge_keys, overlaps
from mindvec.data.seen.text_keys import KEY_TOKENIZER, text_keys
from mindvec.data.text_pairs import TextPairs
from mindvec.errors import InputError
from mindvec.evaluation.heldout import HeldOut
from mindvec.inputs.graph.graph import Graph
from mindvec.kernels.layout import NO_WORD
from mindvec.progress import notice
from mindvec.text.numbered_texts import NumberedTexts
from mindvec.vectors.word_vectors import WordVectors

_FEWEST_TOKENS = 100  # whose counts cannot all agree by chance


def without_training_data(
    text: HeldOut,
    compared: Sequence[WordVectors],
    runs: Sequence[Fingerprints],
    events: EventKeys | None = None,
) -> HeldOut:
    """Marks what any of the runs was trained on. If `text` is a log, `events` has its tokens."""
    is_token, hashes = text.ids != NO_WORD, hashes_of(text.words)
    is_seen = is_token & any(_has_the_counts_of(vectors, text) for vectors in compared)
    for run in runs:
        if run.sketch_size:
            if overlaps(run, hashes, text.ids, events):
                raise _overlap_of_unknown_size(text.name)
            continue
        known = None
        if events and len(run.events):
            known = np.zeros(len(is_token), bool)
            known[is_token] = seen_events(events, run.events, run.has_times)
        is_seen |= seen_tokens(hashes, text.ids, run, known)
    if not is_seen.any():
        return text
    rest = replace(text, is_seen=is_seen)
    if not len(rest.transitions[1]):
        raise text.trained_on()
    because = "the vectors were trained on them"
    if events and not all(events.has_times and run.has_times for run in runs if len(run.events)):
        because = "training had the same users and items, and no times tell a repeat from a copy"
    notice(
        f"Left out {is_seen.sum():,} of the {is_token.sum():,} {'events' if events else 'tokens'} "
        f"of {text.name}, because {because}"
    )
    return rest


def new_pairs(pairs: TextPairs, runs: Sequence[Fingerprints]) -> TextPairs:
    """Drops the rows whose query or labelled text a run was trained on, in any role.

    A new query for a known answer is what a search is for, so such a row stays.
    """
    queries = NumberedTexts.split([pairs.texts[at] for at in pairs.first], KEY_TOKENIZER)
    keys, is_new = text_keys(queries), np.ones(len(pairs), bool)
    for run in runs:
        is_new &= count_in(run.texts, keys) == 0
        if len(run.lines) and not (len(run.texts) or pairs.has_labels):
            is_new &= ~_were_lines(pairs, run)
    return pairs.rows(is_new)


def _were_lines(pairs: TextPairs, run: Fingerprints) -> Mask:
    """Marks the pairs that word vectors saw on one line. A sketch with any such line marks all."""
    texts = [pairs.texts[at] for at in pairs.texts_of_rows.T.ravel()]
    is_seen = np.zeros(len(pairs), bool)
    for tokenizer in ("words", "whitespace"):
        tokens = NumberedTexts.split(texts, tokenizer)
        hashes, ids = hashes_of(tokens.words), np.insert(tokens.ids, tokens.starts[2::2], NO_WORD)
        is_kept = is_kept_word(hashes, np.arange(len(hashes), dtype=np.int32), run)
        keys, rows = LineHasher(hashes, run.stride).lines(ids[np.append(is_kept, True)[ids]])
        has_both = (tokens.sums(is_kept.astype(np.int64)).reshape(-1, 2) > 0).all(axis=1)
        is_seen[rows] |= (count_in(run.lines, keys) > 0) & has_both[rows]
    return np.asarray(is_seen | bool(run.sketch_size and is_seen.any()))


def require_new_edges(
    heldout: Graph, training: Graph | None, runs: Sequence[Fingerprints], name: str
) -> None:
    """Stops if a sketch has one of the held-out edges, unless `training` accounts for that edge."""
    if not (samples := [run.edges for run in runs if len(run.edges)]):
        return
    keys = edge_keys(heldout.nodes, heldout.sources, heldout.neighbours)
    found = np.intersect1d(keys, np.concatenate(samples))
    known = (
        edge_keys(training.nodes, training.sources, training.neighbours) if training else keys[:0]
    )
    if not np.isin(found, known).all():
        raise _overlap_of_unknown_size(name)


def _overlap_of_unknown_size(name: str) -> InputError:
    return InputError(
        f"it seems that the vectors were trained on all or a part of {name}, which would raise "
        "their scores. A model file cannot tell which part. Give the run folder, or only new data"
    )


def _has_the_counts_of(vectors: WordVectors, text: HeldOut) -> bool:
    """Recognises the whole training data by its words' counts, which an exported model has too."""
    if vectors.counts is None or vectors.counts.sum() < _FEWEST_TOKENS:
        return False
    rows = np.array([vectors.index(w) if w in vectors else NO_WORD for w in text.words] + [NO_WORD])
    found = rows[text.ids]
    counts = np.bincount(found[found != NO_WORD], minlength=len(vectors))
    is_trained = vectors.counts > 0
    is_telling = len(np.unique(vectors.counts[is_trained])) > 1
    return is_telling and bool((counts == vectors.counts)[is_trained].all())
