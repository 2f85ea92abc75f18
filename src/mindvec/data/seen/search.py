"""Finds the tokens of a stream that a run was trained on."""

from __future__ import annotations

import numpy as np

from mindvec.data.seen.chance import LENGTHS, Tolerance, leaked
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.hashing import Keys, Mask, count_in
from mindvec.data.seen.line_keys import PASSAGE_TOKENS, LineHasher, Places
from mindvec.kernels.layout import NO_WORD, Ids

# Two logs are compared by their events. Their sessions count only where the users or the times
# were renamed, so a new trend must not be taken for a copy.
DRIFT, DRIFT_OF_LOGS = 1.5, 4
PASSAGES_OF_A_LINE = 4
_MOST_ADDED = 3  # tokens at the end of a trained line, as in a split that leaves the last ones out

_MANY = 0.05  # if this share of the passages leaks, so may the lines that have none in the sample
_NEARLY_ALL = 0.9


def seen_tokens(
    hashes: Keys, ids: Ids, trained: Fingerprints, seen_events: Mask | None = None
) -> Mask:
    """Marks the tokens that were trained on. `ids` index `hashes`, and NO_WORD ends a line.

    `seen_events` marks the tokens that are already known to be events of the training log.
    """
    is_token = ids != NO_WORD
    is_seen = np.zeros(len(ids), bool) if seen_events is None else seen_events
    lines = np.cumsum(~is_token) - ~is_token
    is_open = np.bincount(lines, is_seen)[lines] == 0
    is_asked = is_open & is_kept_word(hashes, ids, trained)
    drift = DRIFT if seen_events is None else DRIFT_OF_LOGS
    found = _copied(LineHasher(hashes, trained.stride), ids[is_asked], trained, drift)
    if found.any():  # a word that training dropped goes with the next word, or with its line's end
        is_seen = is_seen | is_open & np.append(found, found[-1])[np.cumsum(is_asked) - is_asked]
    return np.asarray(is_seen & is_token)


def is_kept_word(hashes: Keys, ids: Ids, trained: Fingerprints) -> Mask:
    """Marks the line ends, and the tokens of the words that training did not drop as too rare."""
    if not len(trained.words):
        return np.ones(len(ids), bool)
    return np.asarray(np.append(count_in(trained.words, hashes) > 0, True)[ids])


def _copied(hasher: LineHasher, ids: Ids, trained: Fingerprints, drift: float) -> Mask:
    """Marks the copies of whole lines, then the lines that have grown, and then other parts."""
    is_end = ids == NO_WORD
    lines = np.cumsum(is_end) - is_end
    to_end = np.append(np.flatnonzero(is_end), len(ids))[lines] - np.arange(len(ids))
    is_seen, is_open = np.zeros(len(ids), bool), np.ones(len(ids), bool)
    for added in range(_MOST_ADDED + 1):
        is_old = (to_end > added) | (added == 0)
        keys, numbers = hasher.lines(ids[is_open & is_old | is_end])
        is_copy = leaked(keys, trained.lines, Tolerance(drift))
        if not added and is_copy.any() and count_in(trained.lines, keys).all():  # no line is new
            return np.ones(len(ids), bool)
        is_found = np.isin(lines, numbers[is_copy])
        is_seen |= is_found & is_old
        is_open &= ~is_found
    rest = np.flatnonzero(is_open)
    keys, places = hasher.passages(ids[rest])
    is_copy = leaked(keys, trained.passages, Tolerance(drift, PASSAGES_OF_A_LINE))
    if not is_copy.any():
        return is_seen
    is_sparse = trained.stride > 1
    if (count_in(trained.passages, keys) > 0).mean() >= (_NEARLY_ALL if is_sparse else 1):
        return np.asarray(is_seen | is_open)
    # A short passage may seem new only because its line starts in the middle of a trained one.
    is_evidence = is_copy | (keys % LENGTHS == PASSAGE_TOKENS) | (not is_sparse)
    is_seen[rest] = _around(lines[rest], places[is_evidence], is_copy[is_evidence], is_sparse)
    return is_seen


def _around(lines: Places, places: Places, is_copy: Mask, is_sparse: bool) -> Mask:
    """Marks the copied passages, with the tokens up to the next sampled passage on either side."""
    tokens = np.arange(len(lines))
    following = np.minimum(places.searchsorted(tokens), len(places) - 1)
    preceding = np.maximum(places.searchsorted(tokens, "right") - 1, 0)
    is_seen, has_passage = np.zeros(len(lines), bool), np.zeros(len(lines), bool)
    for nearest in following, preceding:
        is_on_line = lines[places[nearest]] == lines
        is_seen |= is_on_line & is_copy[nearest]
        has_passage |= is_on_line
    for back in range(1, PASSAGE_TOKENS):
        inside = np.maximum(places[is_copy] - back, 0)
        is_seen[inside[lines[inside] == lines[places[is_copy]]]] = True
    if is_sparse and is_copy.mean() > _MANY:
        is_seen |= ~has_passage
    return is_seen
