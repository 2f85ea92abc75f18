"""What `mindvec eval` scores, or shows, when its command line names no test."""

from __future__ import annotations

import json
from pathlib import Path

from mindvec.cli.opening import settings_of_run
from mindvec.cli.score_table import Result
from mindvec.errors import InputError
from mindvec.inputs.events.input import EventInput
from mindvec.inputs.kinds import kind_of
from mindvec.io.files import read_text
from mindvec.progress import notice
from mindvec.settings.config import Config

_FETCHED = Path("data/eval_data")  # where `mindvec fetch eval` puts the standard test sets


def default_test_sets(sources: list[Path]) -> Path | None:
    """Returns the test sets that a run was trained with or, for words, the downloaded ones."""
    runs = list(filter(None, map(settings_of_run, sources)))
    places = [Path(run.eval_data_dir) for run in runs if run.eval_data_dir]
    if all(kind_of(run).has_words and not run.recommender for run in runs):
        places.append(_FETCHED)
    if found := next((place for place in places if place.exists()), None):
        notice(f"No test is named, so the test sets in {found} are used")
    return found


def stored_scores(sources: list[Path]) -> list[list[Result]]:
    """Returns the scores that each run measured in training. Raises if a run measured none."""
    groups = []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist. Name a run folder or a vector file")
        if not (results := _scores_in(source / "metrics.json")):
            raise InputError(f"name a test for {source}. {_advice(source)}")
        groups += [[result | {"file": f"{source}: {result['name']}"}] for result in results]
    notice("No test is named, so these are the scores that were measured during training")
    return groups


def _scores_in(path: Path) -> list[Result]:
    if not path.is_file():
        return []
    try:
        metrics = json.loads(read_text(path))
        results: list[Result] = metrics["epochs"][-1].get("scores", [])
        results += metrics.get("search", [])
        if report := metrics.get("recommender", {}).get("for_history"):
            for kind in ("hit_rate", "ndcg"):
                scores = report[kind].pop(report["chosen"])
                details = {"kind": kind, "k": report["k"], "baselines": report[kind]}
                results.append({"name": "held-out events", **scores, **details})
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged, or was not written by mindvec") from None
    return results


def _advice(source: Path) -> str:
    run = settings_of_run(source) or Config()
    return (EventInput if run.recommender else kind_of(run)).eval_advice
