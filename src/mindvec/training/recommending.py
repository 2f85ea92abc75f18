"""Builds a finished run's recommender. It falls back on a baseline that beats the blend."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from mindvec.evaluation.next_item import gains, hit_rate, ndcg
from mindvec.kernels.layout import Floats, Ids
from mindvec.progress import Progress, notice
from mindvec.recommend.blend import BASELINES, COUNTING, Blend
from mindvec.recommend.blend_fitting import START, Trials, fit_blend
from mindvec.recommend.item_counts import ItemCounts
from mindvec.recommend.item_filter import Wishes
from mindvec.recommend.ranking import ItemRanker
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.shortlists import Shortlists
from mindvec.recommend.storage import checksum_of
from mindvec.runs.checkpoints import Checkpoint
from mindvec.search.exact import unit_rows
from mindvec.settings.losses import LOSSES
from mindvec.training.counted_events import HELD_OUT, NEW, CountedEvents
from mindvec.vectors.word_vectors import WordVectors

_FEWEST_EVENTS, _TOP = 30, 10

# A visitor has a short history even where the log's sessions are long. So this many events are also
# fitted with only the 2 to 4 items before them.
_SHORT_HISTORIES = 300

# An earlier blend rests on more events than a refresh holds out, so a refresh stays near it.
_PENALTY_OF_REFRESH = 20

_LEAST_LEAD = 2  # in standard errors, by which a baseline must beat the blend to replace it


def build_recommender(
    trained: Checkpoint, vectors: WordVectors, events: CountedEvents
) -> tuple[Recommender, dict[str, Any]]:
    """Returns the vectors' recommender, and a report of how its blends were chosen."""
    config, earlier = trained.config, events.earlier
    has_outputs = has_output_rows(trained)
    recommender = Recommender(
        trained.arrays["output_table"] if has_outputs else unit_rows(vectors.matrix),
        trained.offset(config.center_vectors and has_outputs),
        _counted(events, NEW, earlier.counts if earlier else ItemCounts.empty(len(vectors))),
        config.ns_exponent if config.loss == "negative_sampling" else 0,
        *((earlier.for_one_item, earlier.for_history) if earlier else (COUNTING, COUNTING)),
        items_checksum=checksum_of(vectors.words),
    )
    instead = "keeps the earlier blend" if earlier else "counts adjacent items"
    reports: dict[str, Any] = {}
    if not events.are_unseen:
        notice(
            "The earlier vectors may have been trained on any of these events, so no blend can be "
            f"tested, and `recommend` {instead}. To fit a blend, name the earlier run's folder or "
            "train afresh"
        )
    elif len(events.targets) < _FEWEST_EVENTS:
        notice(f"Too few events could be held out to test a blend, so `recommend` {instead}")
    else:
        blends, reports = _fitted_blends(recommender, vectors.matrix, events)
        recommender = replace(recommender, **blends)  # type: ignore[arg-type]
    return replace(recommender, counts=_counted(events, HELD_OUT, recommender.counts)), reports


def has_output_rows(trained: Checkpoint) -> bool:
    """Tells whether an input row times an output row scores a pair. Otherwise cosines must do."""
    loss = LOSSES[trained.config.loss]
    return not (loss.has_tree or loss.is_ranking)


def _counted(events: CountedEvents, stage: int, counts: ItemCounts) -> ItemCounts:
    total = np.count_nonzero(events.stages == stage)
    with Progress("counting pairs", total, "events") as progress:
        return counts.plus_sessions(
            events.ids, events.stages, stage, lambda share: progress.show(round(share * total))
        )


def _fitted_blends(
    recommender: Recommender, matrix: Floats, events: CountedEvents
) -> tuple[dict[str, Blend], dict[str, Any]]:
    ranker, blends, reports = ItemRanker(recommender, matrix), {}, {}
    histories, targets = events.histories, events.targets
    cut = [own[-2 - at % 3 :] for at, own in enumerate(histories[:_SHORT_HISTORIES])]
    asked = histories, cut, [own[-1:] for own in histories]
    with Progress("fitting the blend", sum(map(len, asked)), "histories") as progress:
        whole, short, newest = (_trials(ranker, own, targets, progress) for own in asked)
        for name, tested, fitted in (
            ("for_history", whole, whole.plus(short)),
            ("for_one_item", newest, newest),
        ):
            blends[name], reports[name] = _choose_blend(tested, fitted, getattr(recommender, name))
    rates = (f"{n} {s['score']:.1%}" for n, s in reports["for_history"]["hit_rate"].items())
    notice(
        f"Hit rate at {_TOP} on {len(events.targets):,} held-out events: {', '.join(rates)}. "
        f"`recommend` uses: {reports['for_history']['chosen']}"
    )
    return blends, reports


def _trials(
    ranker: ItemRanker, histories: Sequence[Ids], targets: Ids, progress: Progress
) -> Trials:
    def batches() -> Iterator[Shortlists]:
        for lists in ranker.shortlists(histories, _TOP, START, Wishes()):
            progress.advance(len(lists.items))
            yield lists

    return Trials.of(batches(), targets[: len(histories)])


def _choose_blend(trials: Trials, fitted: Trials, earlier: Blend) -> tuple[Blend, dict[str, Any]]:
    """Returns a fitted blend, or a baseline that clearly beats it, with a report of the scores.

    Each half of the events tests the weights that were fitted on the other half.
    """
    is_refresh = earlier.uses_vectors and not earlier.searches_all
    fit = (
        partial(fit_blend, start=earlier, penalty=_PENALTY_OF_REFRESH) if is_refresh else fit_blend
    )
    even, odd = (trials.half(n).places(fit(fitted.half(1 - n)), _TOP) for n in (0, 1))
    found = {"blend": even + odd}
    found |= {name: trials.places(blend, _TOP) for name, blend in BASELINES.items()}
    report = {
        measure.__name__: {name: asdict(measure(own, len(own))) for name, own in found.items()}
        for measure in (hit_rate, ndcg)
    }

    def lead(name: str) -> float:
        """Of hit rate plus NDCG, over the blend."""
        own, blended = (np.sign(found[n]) + gains(found[n]) for n in (name, "blend"))
        error = (own - blended).std() / np.sqrt(trials.total)
        return float((own - blended).mean() - _LEAST_LEAD * error)

    chosen = max(found, key=lead)
    blend = BASELINES.get(chosen) or fit(fitted)
    return blend, {"chosen": chosen, "weights": dict(blend.weights), "k": _TOP, **report}
