"""Scores a run on the pairs that it held out, and says whether it beat BM25."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

from mindvec.data.seen.fingerprints import TrainingData
from mindvec.data.text_pairs import FEWEST_ROWS_TO_HOLD_OUT, HeldOutPairs
from mindvec.evaluation.leaks import new_pairs
from mindvec.evaluation.retrieval import BASELINE, TOP, Search
from mindvec.progress import notice
from mindvec.vectors.word_vectors import WordVectors

_FEWEST_QUERIES = 10


def held_out_search(pairs: HeldOutPairs, data: TrainingData | None) -> Search:
    """Leaves out the queries that any earlier vectors were trained on."""
    assert data is not None
    queries = new_pairs(pairs.queries, data.runs)
    return Search(queries, pairs.documents if queries.has_labels else queries)


def report_search(search: Search, vectors: WordVectors) -> list[dict[str, Any]]:
    """Returns the results for metrics.json."""
    if not search.is_possible or len(search.queries) < _FEWEST_QUERIES:
        notice(
            f"The model was not compared with BM25, which takes {FEWEST_ROWS_TO_HOLD_OUT} rows "
            "with new and varied queries. Give other pairs to `mindvec eval --pairs`"
        )
        return []
    mrr, ndcg = results = search.results(vectors, "held-out pairs")
    baseline, advice = ndcg["baselines"][BASELINE], ""
    if _is_clearly_above(ndcg, baseline):
        verdict = "The model beats BM25"
        if not _is_clearly_above(ndcg, blind := asdict(search.of_popularity()[1])):
            verdict = "Warning: the model may lead BM25 only by knowing the commonest answers"
            advice = f". A ranking that ignores the query has an NDCG of {blind['score']:.3f}"
    elif _is_clearly_above(baseline, ndcg):
        verdict = "Warning: BM25 beats the model"
        advice = ". More pairs help, and so does a larger emb_size where exact words decide"
    else:
        verdict = "The model and BM25 are too close to tell apart"
    notice(
        f"{verdict} on {len(search.queries):,} held-out queries: NDCG@{TOP} {ndcg['score']:.3f} "
        f"against {baseline['score']:.3f}, and MRR {mrr['score']:.3f} against "
        f"{mrr['baselines'][BASELINE]['score']:.3f}{advice}"
    )
    return results


def _is_clearly_above(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether the lead is beyond the 95% interval of the scores' difference."""
    doubt = math.hypot(one["score"] - one["interval"][0], other["interval"][1] - other["score"])
    return bool(one["score"] - other["score"] > doubt)
