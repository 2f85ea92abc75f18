"""`recommend` beside published models, a refresh beside retraining, and the time of one call.

A SESSIONS file has one user's items on each line, oldest first.
"""

import argparse
import csv
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import numpy as np
from harness import MINDVEC, timed
from scoring import print_table
from serving import seconds_of

import mindvec
from mindvec.io.files import read_lines

Sessions = list[list[str]]
TOP = 10


def write_log(path: Path, sessions: Sessions, spans: Iterable[range] | None = None) -> Path:
    """`spans` has the places to take from each session. An event's place is its time."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["user", "item", "time"])
        for user, places in enumerate(spans or map(range, map(len, sessions))):
            table.writerows((user, sessions[user][at], at) for at in places)
    return path


def train(log: Path, run: Path, *flags: object) -> float:
    return timed([*MINDVEC, "train", "--events", log, "--output_dir", run, *flags])[0]


def last_item_scores(run: Path, sessions: Sessions, **options: object) -> tuple[float, float]:
    """Returns the hit rate and the NDCG of guessing each session's last item, in percent."""
    vectors = mindvec.load(run)
    histories = ([item for item in items[:-1] if item in vectors] for items in sessions)
    lists = vectors.recommend_many(histories, TOP, **options)
    gains = [
        sum(1 / np.log2(2 + place) for place, (item, _) in enumerate(own) if item == items[-1])
        for items, own in zip(sessions, lists, strict=True)
    ]
    return 100 * np.mean(np.sign(gains)), 100 * np.mean(gains)


def published(logs: dict[str, Sessions], folder: Path, seeds: int) -> None:
    """The protocol of S3-Rec and its successors: training lacks each user's last two items, the
    history is all but the last item, seen items are left out, and all other items are ranked."""
    rows = []
    for name, sessions in logs.items():
        log = write_log(folder / "log.csv", [items[:-2] for items in sessions])
        seconds, scores = [], []
        for seed in range(1, seeds + 1):
            seconds.append(train(log, run := folder / f"{name}-{seed}", f"--seed={seed}"))
            scores.append(last_item_scores(run, sessions, exclude_seen=True))
        counted = last_item_scores(run, sessions, exclude_seen=True, method="counts")
        cells = ["{:.2f}, {:.2f}".format(*own) for own in (np.mean(scores, axis=0), counted)]
        by_seed = ", ".join(f"{ndcg:.2f}" for _, ndcg in scores)
        rows.append([name, cells[0], by_seed, cells[1], f"{median(seconds):.0f} s"])
    print_table(["", "Hit rate, NDCG", "NDCG by seed", "Adjacent counts", "Whole command"], rows)


def refresh(logs: dict[str, Sessions], folder: Path) -> None:
    """The last item is predicted. The tenth before it, on average, is yesterday's log."""
    rows = []
    for name, whole in logs.items():
        sessions = [items for items in whole if len(items) > 1]
        ends = np.array([len(items) - 1 for items in sessions])
        cuts = ends - np.random.default_rng(0).binomial(ends, 0.1)
        spans = {
            "earlier": map(range, cuts),
            "all": map(range, ends),
            "yesterday": map(range, cuts, ends),
        }
        paths = {n: write_log(folder / f"{n}.csv", sessions, own) for n, own in spans.items()}
        earlier = "--pre_trained", folder / "0"
        runs = {
            "Before the refresh": [paths["earlier"]],
            "Retraining": [paths["all"]],
            "Refresh": [paths["yesterday"], *earlier],
            "Refresh with the whole log": [paths["all"], *earlier],
        }
        for number, (way, (log, *flags)) in enumerate(runs.items()):
            seconds = train(log, run := folder / str(number), *flags)
            report = json.loads((run / "metrics.json").read_text())["recommender"]["for_history"]
            printed = 100 * report["hit_rate"][report["chosen"]]["score"]
            cell = "{:.2f}, {:.2f}".format(*last_item_scores(run, sessions))
            rows.append([name, way, cell, f"{printed:.1f}", f"{seconds:.1f} s"])
    print_table(["", "", "Hit rate, NDCG", "Printed hit rate", "Whole command"], rows)


def latency(folder: Path, items: int = 200_000) -> None:
    """Generated sessions wander among items with near numbers. A refresh adds 1% more events."""
    random = np.random.default_rng(0)
    walks = np.arange(items)[:, None] + random.integers(-50, 50, (items, 12)).cumsum(axis=1)
    sessions = (walks % items).astype(str).tolist()
    log = write_log(folder / "log.csv", [own[:10] for own in sessions])
    later = write_log(folder / "later.csv", sessions, [range(10, 12)] * (items // 20))
    first = train(log, folder / "first")
    second = train(later, folder / "second", "--pre_trained", folder / "first")
    print(f"Training on {10 * items:,} events: {first:.0f} s. A refresh: {second:.0f} s")

    mindvec.load(folder / "second").save(model := folder / "model.mindvec")
    vectors, category = mindvec.load(model), random.choice(items, 73).astype(str).tolist()
    asked = [sessions[at] for at in random.choice(items, 500)]
    long = [[item for own in sessions[at : at + 5] for item in own] for at in range(0, 50_000, 100)]
    ways: dict[str, tuple[Sessions, dict[str, list[str]]]] = {
        "1 item": ([own[:1] for own in asked], {}),
        "12 items": (asked, {}),
        "60 items": (long, {}),
        "12 items, 73 candidates": (asked, {"candidates": category}),
        "12 items, 73 excluded": (asked, {"exclude": category}),
    }
    rows = []
    for name, (histories, options) in ways.items():
        times = [seconds_of(vectors.recommend, own, **options) for own in histories]
        batch = seconds_of(list, vectors.recommend_many(histories, **options)) / len(histories)
        numbers = median(times), np.quantile(times, 0.95), batch
        rows.append([name, *(f"{1e3 * own:.2f} ms" for own in numbers)])
    print_table(["History", "Median call", "95th percentile", "In a batch"], rows)
    added = seconds_of(vectors.with_keys, {"new": asked[0]})
    print(f"with_keys: {added:.2f} s. The model file has {model.stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["published", "refresh", "latency"])
    parser.add_argument("sessions", type=Path, nargs="*", metavar="SESSIONS")
    parser.add_argument("--seeds", type=int, default=3, help="for the part `published`")
    flags = parser.parse_args()
    if flags.part != "latency" and not flags.sessions:
        parser.error(f"the part {flags.part} needs a SESSIONS file")
    logs = {
        path.name.partition(".")[0]: [line.split() for line in read_lines(path)]
        for path in flags.sessions
    }
    with tempfile.TemporaryDirectory() as folder:
        if flags.part == "published":
            published(logs, Path(folder), flags.seeds)
        elif flags.part == "refresh":
            refresh(logs, Path(folder))
        else:
            latency(Path(folder))


if __name__ == "__main__":
    main()
