"""What each objective is worth: `losses` on FOLDOC, `distillation` on `dict`, and `probes`."""

import csv
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from foldoc import make_foldoc
from harness import MINDVEC, run_parts
from scoring import SCORE_HEADINGS, gensim_test_data, print_table, score, score_cells

import mindvec

# A small catalogue, since softmax scores every word and the hinges every negative of a batch.
CATALOGUE = {"max_vocab": 2000, "emb_size": 64, "threads": 1}
LOSSES = {
    "`negative_sampling`": {},
    "with `label_smoothing` 0.02": {"label_smoothing": 0.02},
    "with `label_smoothing` 0.1": {"label_smoothing": 0.1},
    "`softmax`": {"loss": "softmax"},
    "with `label_smoothing` 0.1 ": {"loss": "softmax", "label_smoothing": 0.1},
    "`hinge`": {"loss": "hinge"},
    "`global_hinge`, one rank": {"loss": "global_hinge"},
}
SMALL, LARGE = 32, 288


def evaluate(*arguments: object) -> list[dict[str, Any]]:
    command = [*MINDVEC, "eval", "--json", *map(str, arguments)]
    return json.loads(subprocess.check_output(command))["results"]


def losses(corpus: Path, folder: Path, seeds: int) -> None:
    domain, rows = make_foldoc(folder), []
    for name, settings in LOSSES.items():
        mindvec.train(domain.text, output_dir=folder / "run", **CATALOGUE, **settings)
        speed = json.loads((folder / "run/metrics.json").read_text())["words_per_second"]
        data = "--heldout", domain.held_out, "--probe", domain.subjects
        recall, *entropy, probe = evaluate("--checkpoint_path", folder / "run", *data)
        perplexity = f"{entropy[0]['perplexity']:.0f}" if entropy else ""
        rows.append(
            [name, f"{recall['score']:.2%}", perplexity, f"{probe['score']:.3f}", f"{speed:,.0f}"]
        )
        print(*rows[-1], flush=True)
    print_table(["", "Recall@10", "Perplexity", "Subjects, F1", "Words/s"], rows)


def distillation(corpus: Path, folder: Path, seeds: int) -> None:
    teacher = mindvec.train(corpus, emb_size=LARGE, output_dir=folder)
    centered = teacher.matrix - teacher.matrix.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1][:, -SMALL:]
    found = {
        f"The teacher, {LARGE} dimensions": teacher,
        "Its principal components": mindvec.WordVectors(teacher.words, centered @ axes),
    }
    for epochs in 1, 5:
        small = {"emb_size": SMALL, "train_epoch": epochs}
        found[f"Plain training, {epochs} epochs"] = mindvec.train(corpus, **small)
    found["Distilled, 1 epoch"] = mindvec.train(
        corpus, teacher=folder, emb_size=SMALL, train_epoch=1
    )
    print_table(["", *SCORE_HEADINGS], [[n, *score_cells([score(v)])] for n, v in found.items()])


def probes(corpus: Path, folder: Path, seeds: int) -> None:
    lines = (gensim_test_data() / "pang_lee_polarity.cor").read_text("cp1252").splitlines()
    with (folder / "polarity.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("label", "text"), *(line.split(" ", 1) for line in lines)])
    mindvec.train(corpus, output_dir=folder / "run")
    rows = []
    for data in folder / "polarity.csv", make_foldoc(folder).subjects:
        for tuning in [], ["--l2sp=1"]:
            (found,) = evaluate("--vectors", folder / "run", "--probe", data, *tuning)
            scores = (
                f"{result['score']:.3f}"
                for result in (found, found["baseline"], *found["baselines"].values())
            )
            rows.append(
                [data.stem, *(tuning or ["frozen"]), found["covered"], found["metric"], *scores]
            )
    print_table(["", "Vectors", "Held out", "Metric", "Score", "Random vectors", "TF-IDF"], rows)


if __name__ == "__main__":
    run_parts(__doc__, losses, distillation, probes)
