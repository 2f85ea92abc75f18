"""Turns a run's metrics.json into the page's charts and tables, which run.js draws."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, TypedDict

from mindvec.evaluation.report.wording import counted
from mindvec.inputs.base import Input
from mindvec.settings.config import Config

Metrics = dict[str, Any]
Series = dict[str, list[tuple[float, float | None]]]  # points (epoch, value), by the line's name

_MEASURES = {  # and what the coverage counts, by the kind of test set
    "analogy": ("Accuracy", "question"),
    "similarity": ("Spearman's ρ", "pair"),  # noqa: RUF001
    "sentences": ("Spearman's ρ", "sentence pair"),  # noqa: RUF001
}
_QUERIES = {"for_history": "a user's history", "for_one_item": "one item"}
_NO_SCORES = (
    "This run was trained without test sets. To fill this card, give --eval_data_dir to mindvec "
    "train, which then scores each epoch. The scores that mindvec eval prints are not stored."
)


class Table(TypedDict):
    columns: list[str]
    rows: list[list[str]]


class Card(TypedDict, total=False):
    heading: str
    series: Series
    table: Table  # beside series, it has a row for each line and serves as their legend
    note: str
    folded: bool


def figures_of(metrics: Metrics, config: Config | None, kind: type[Input]) -> dict[str, list[Card]]:
    """Returns the cards of the page's sections `scores` and `training`."""
    rates = [(point["epoch"], point["rate"]) for point in metrics.get("curve", [])]
    if rates and config and config.lr:
        rates.insert(0, (0, config.lr))  # the curve has a point only after each step
    training = [_loss(metrics, has_penalty=bool(config and config.l2sp))]
    if rates:
        training.append({"heading": "Learning rate", "series": {"learning rate": rates}})
    scores = [_hit_rates(name, trial) for name, trial in metrics.get("recommender", {}).items()]
    if any(epoch.get("scores") for epoch in metrics["epochs"]):
        scores.append(_test_sets(metrics["epochs"]))
    elif kind.has_words:
        scores.append({"heading": "Scores", "note": _NO_SCORES})
    elif not scores:
        note = f"mindvec eval scores these {kind.noun}s on held-out data. {kind.eval_advice}."
        scores.append({"heading": "Held-out scores", "note": note})
    return {"scores": scores, "training": training}


def _loss(metrics: Metrics, has_penalty: bool) -> Card:
    """The steps' losses omit the L2-SP penalty, which is measured only at the end of an epoch."""
    curve = [(point["epoch"], point["loss"]) for point in metrics.get("curve", [])]
    totals = [(epoch["epoch"], epoch["loss"]) for epoch in metrics["epochs"]]
    penalties = [epoch.get("term_details", {}).get("l2sp") for epoch in metrics["epochs"]]
    card: Card = {"heading": "Loss per pair", "series": {"loss": curve or totals}}
    if curve and any(penalties):
        card["series"] = {"without the L2-SP penalty": curve, "with the L2-SP penalty": totals}
        card["note"] = (
            "Each point with the penalty is an epoch's mean loss plus the penalty at its end."
        )
    elif any(penalties):
        card["series"] = {"with the L2-SP penalty": totals}
    elif has_penalty:
        card["note"] = "This curve omits the L2-SP penalty, which the run did not record."
    return card


def _test_sets(epochs: list[Metrics]) -> Card:
    series: Series = defaultdict(list)
    rows = {}  # each test set's last result
    for epoch in epochs:
        for result in epoch.get("scores", []):
            name, (measure, unit) = result["name"], _MEASURES[result["kind"]]
            series[name].append((epoch["epoch"], result["score"]))
            coverage = f"{result['covered']:,} of {counted(result['total'], unit)}"
            rows[name] = [name, measure, _score(result, ".3f"), coverage]
    columns = ["Test set", "Measure", "Last score", "Coverage"]
    return {
        "heading": "Scores on test sets",
        "series": series,
        "table": {"columns": columns, "rows": list(rows.values())},
        "note": "A score counts only the covered questions or pairs: those whose words have "
        "vectors. With too few of them, a test set has no score. Brackets give 95% intervals.",
    }


def _hit_rates(query: str, trial: Metrics) -> Card:
    top, chosen = trial["k"], trial["chosen"]
    events = counted(trial["hit_rate"][chosen]["total"], "held-out event")
    rows = [
        [
            name + " (used)" * (name == chosen),
            _score(hits, ".1%"),
            _score(trial["ndcg"][name], ".3f"),
        ]
        for name, hits in trial["hit_rate"].items()
    ]
    return {
        "heading": f"Recommending the next item from {_QUERIES[query]}",
        "table": {"columns": ["Method", f"Hit rate at {top}", f"NDCG at {top}"], "rows": rows},
        "note": f"The hit rate is the share of {events} "
        f"whose item was among the first {top} recommendations. The blend combines the "
        "vectors with counts of nearby items. Brackets give 95% intervals.",
    }


def _score(result: Metrics, style: str) -> str:
    """Returns a score, with its interval on a second line."""
    if result["score"] is None:
        return "no score"
    interval = " to ".join(format(end, style) for end in result.get("interval") or [])
    return f"{result['score']:{style}}" + f"\n({interval})" * bool(interval)
