"""Training on pairs: its search beside BM25 and a transformer, and how its cost grows.

`scores TRAIN TEST` passes any further flags to `mindvec train`.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import MINDVEC, timed
from scoring import print_table

import mindvec
from mindvec.evaluation.leaks import new_pairs
from mindvec.evaluation.retrieval import BASELINE, Search
from mindvec.inputs.pairs.reading import read_pairs
from mindvec.runs.training_data import training_data_of


def scores(flags: argparse.Namespace, training: list[str], folder: Path) -> None:
    """Scores are in percent. Test rows whose query was trained on are left out for every model."""
    train, test = flags.files
    seconds, found = [], []
    for seed in range(1, flags.seeds + 1):
        command = "train", "--pairs", train, "--output_dir", (run := folder / str(seed))
        seconds.append(timed([*MINDVEC, *command, f"--seed={seed}", *training])[0])
        pairs = new_pairs(read_pairs(test, mindvec.Config())[0], training_data_of(run).runs)
        search, vectors = Search(pairs, pairs), mindvec.load(run)
        results = search.results(vectors, test.name)
        found.append([result["score"] for result in results])
    texts = list(dict.fromkeys(search.queries + search.documents))
    encoder = mindvec.TextEncoder(mindvec.load(run)).fit(["an unseeen word loads the subwords"])
    started = time.perf_counter()
    encoder.transform(texts)
    speed = len(texts) / (time.perf_counter() - started)
    rows = [
        ("mindvec", np.mean(found, axis=0), f"{np.median(seconds):.0f} s", f"{speed:,.0f}"),
        (BASELINE, [result["baselines"][BASELINE]["score"] for result in results]),
    ]
    if flags.peer_python:
        rows.append(("all-MiniLM-L6-v2", *_of_peer(flags.peer_python, search, texts, folder)))
    print_table(
        [test.name, "MRR", "NDCG@10", "Whole command", "Texts encoded/s"],
        ([name, *(f"{100 * own:.1f}" for own in both), *rest] for name, both, *rest in rows),
    )
    print("By seed:", "; ".join(f"{100 * mrr:.1f}, {100 * ndcg:.1f}" for mrr, ndcg in found))


def _of_peer(python: str, search: Search, texts: list[str], folder: Path) -> tuple[object, ...]:
    (listed := folder / "texts.json").write_text(json.dumps(texts))
    script, output = Path(__file__).with_name("minilm_peer.py"), folder / "encoded.npy"
    seconds = float(subprocess.check_output([python, script, listed, output]))
    rows = dict(zip(texts, np.load(output), strict=True))
    encoded = (np.array([rows[text] for text in own]) for own in (search.queries, search.documents))
    return [own.score for own in search.of_encodings(*encoded)], "", f"{len(texts) / seconds:,.0f}"


def growth(flags: argparse.Namespace, training: list[str], folder: Path) -> None:
    """One epoch of generated pairs of 6 and 24 words, from a Zipfian vocabulary of 100,000."""
    generator = np.random.default_rng(0)
    words = np.array([generator.bytes(3).hex() for _ in range(100_000)], object)

    def row(count: int) -> list[object]:
        ids = (len(words) ** generator.random((count, 27))).astype(int) - 1
        with (path := folder / "pairs.csv").open("w", newline="") as file:
            csv.writer(file).writerow(["query", "answer"])
            csv.writer(file).writerows((" ".join(own[:6]), " ".join(own[3:])) for own in words[ids])
        run = folder / str(count)
        command = "train", "--pairs", path, "--output_dir", run, "--train_epoch=1", *training
        seconds, peak = timed([*MINDVEC, *command])
        metrics = json.loads((run / "metrics.json").read_text())
        times = metrics["prepare_seconds"], metrics["train_seconds"], seconds
        return [f"{count:,}", *(f"{own:.0f} s" for own in times), f"{peak / 1e6:,.0f} MB"]

    headings = ["Pairs", "Preparing", "One epoch", "Whole command", "Peak memory"]
    print_table(headings, map(row, flags.sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("part", choices=["scores", "growth"])
    parser.add_argument("files", type=Path, nargs="*", metavar="TRAIN TEST")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer_python", help="a Python that can run minilm_peer.py")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    flags, training = parser.parse_known_args()
    if flags.part == "scores" and len(flags.files) != 2:
        parser.error("the part scores needs a TRAIN and a TEST file")
    with tempfile.TemporaryDirectory() as folder:
        (scores if flags.part == "scores" else growth)(flags, training, Path(folder))


if __name__ == "__main__":
    main()
