"""Leave-last-out scores: how well each session's last item is predicted from its earlier items."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.evaluation.heldout import HeldOut
from mindvec.evaluation.result import Score
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.progress import Progress, notice
from mindvec.recommend.blend import BASELINES, COUNTING, Method
from mindvec.recommend.blend_fitting import places_of_targets
from mindvec.recommend.item_counts import ItemCounts
from mindvec.recommend.item_filter import Wishes
from mindvec.recommend.ranking import ItemRanker
from mindvec.recommend.recommender import Recommender
from mindvec.vectors.word_vectors import WordVectors


def score_next_items(
    vectors: WordVectors, text: HeldOut, k: int, exclude_seen: bool = False
) -> list[dict[str, Any]]:
    """Returns the hit rate and NDCG of `recommend`, each beside baselines with the same history.

    A session is left out if its last item was trained on. An unknown last item is a miss.
    """
    edges = np.flatnonzero(np.diff(text.ids != NO_WORD, prepend=False, append=False))
    starts, ends = edges.reshape(-1, 2).T
    is_new = text.unseen_ids[ends - 1] != NO_WORD
    sessions = [text.ids[a:b] for a, b in zip(starts[is_new], ends[is_new], strict=True)]
    cases = [session for session in sessions if len(session) > 1]
    if not cases and not is_new.all():
        raise text.trained_on()
    if not cases:
        raise InputError(f"no session of {text.name} has two events")
    rows = vectors.rows_of(text.words)
    histories = [(known := rows[case[:-1]])[known != NO_WORD] for case in cases]
    targets = rows[[case[-1] for case in cases]]
    own = vectors.recommender
    recommender = own if isinstance(own, Recommender) else _recommender_from(vectors, histories)
    ranker, wishes = ItemRanker(recommender, vectors.table), Wishes(exclude_seen)
    with Progress("ranking", 3 * len(cases), "sessions") as progress:
        blended, alone = (
            _places(ranker, histories, targets, k, method, wishes, progress)
            for method in ("blend", "vectors")
        )
        others = {"vectors alone": alone} | _of_baselines(
            ranker, histories, targets, k, wishes, progress
        )
    return [
        {
            "file": text.name,
            "name": text.name,
            "kind": measure.__name__,
            **asdict(measure(blended, len(sessions))),
            "k": k,
            "baselines": {n: asdict(measure(found, len(sessions))) for n, found in others.items()},
        }
        for measure in (hit_rate, ndcg)
    ]


def _places(
    ranker: ItemRanker,
    histories: list[Ids],
    targets: Ids,
    k: int,
    method: Method,
    wishes: Wishes,
    progress: Progress,
) -> Ids:
    lists = np.full((len(histories), min(k, len(ranker.model.outputs))), NO_WORD)
    for listed, (rows, _) in zip(lists, ranker.rank(histories, k, method, wishes), strict=True):
        listed[: len(rows)] = rows
        progress.advance(1)
    return places_of_targets(lists, targets)


def _of_baselines(
    ranker: ItemRanker,
    histories: list[Ids],
    targets: Ids,
    k: int,
    wishes: Wishes,
    progress: Progress,
) -> dict[str, Ids]:
    """The baselines share their shortlists."""
    places, first = {name: np.zeros(len(targets), np.int32) for name in BASELINES}, 0
    for lists in ranker.shortlists(histories, k, COUNTING, wishes):
        own = slice(first, first := first + len(lists.items))
        for name, blend in BASELINES.items():
            places[name][own] = places_of_targets(lists.best(blend, k)[0], targets[own])
        progress.advance(len(lists.items))
    return places


def hit_rate(places: Ids, total: int) -> Score:
    return Score.of_share(int(np.count_nonzero(places)), len(places), total)


def ndcg(places: Ids, total: int) -> Score:
    own = gains(places)
    error = float(own.std() / np.sqrt(len(own)))
    return Score.of_estimate(float(own.mean()), error, len(places), total)


def gains(places: Ids) -> NDArray[np.float64]:
    return np.asarray((places > 0) / np.log2(1 + np.maximum(places, 1)))


def _recommender_from(vectors: WordVectors, histories: list[Ids]) -> Recommender:
    notice(
        "These vectors have no recommender, so they rank by cosine, and the baselines count only "
        "the held-out sessions' earlier events"
    )
    ids = np.concatenate([np.append(history, NO_WORD) for history in histories])
    counts = ItemCounts.empty(len(vectors)).plus_sessions(ids.astype(np.int32))
    return replace(Recommender.from_vectors_alone(vectors.table), counts=counts)
