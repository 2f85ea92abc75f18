"""Link prediction beside common neighbours and resource allocation.

An EDGES file has a source, a target and perhaps a weight on each line, with no header. A tenth of
its pairs of nodes are held out, and `mindvec eval --heldout_edges` scores them.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import MINDVEC, timed
from scoring import print_table

from mindvec.io.files import read_lines


def scores(edges: Path, folder: Path, seed: int) -> list[float]:
    by_pair = {frozenset(line.split()[:2]): line for line in read_lines(edges)}
    lines = np.array(list(by_pair.values()))
    is_held_out = np.random.default_rng(seed).random(len(lines)) < 0.1
    trained, held_out, run = (folder / name for name in ("trained.tsv", "held.tsv", f"run{seed}"))
    for path, own in (trained, lines[~is_held_out]), (held_out, lines[is_held_out]):
        path.write_text("\n".join(own) + "\n")
    timed([*MINDVEC, "train", "--edges", trained, "--output_dir", run, "--seed", seed])
    command = [*MINDVEC, "eval", run, "--heldout_edges", held_out, "--json"]
    auc, recall = json.loads(subprocess.check_output(command))["results"]
    found = auc, auc["baseline"], *auc["baselines"].values(), recall, *recall["baselines"].values()
    return [result["score"] for result in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path, nargs="+", metavar="EDGES")
    parser.add_argument("--seeds", type=int, default=3)
    flags, rows = parser.parse_args(), []
    for edges in flags.edges:
        with tempfile.TemporaryDirectory() as folder:
            found = [scores(edges, Path(folder), seed) for seed in range(1, flags.seeds + 1)]
        rows.append([edges.name.partition(".")[0], *(f"{s:.4f}" for s in np.mean(found, axis=0))])
    baselines = "Common neighbours", "Resource allocation"
    print_table(["", "AUC", *baselines, "Recall at 10", baselines[1]], rows)


if __name__ == "__main__":
    main()
