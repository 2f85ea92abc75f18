"""Cheap changes to the defaults. Run it on corpora that are unlike."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import parser
from scoring import SCORE_HEADINGS, ensure_corpus, print_table, score, score_cells

import mindvec
from mindvec.runs.run_folder import open_checkpoint


def without_components(vectors: mindvec.WordVectors, count: int) -> mindvec.WordVectors:
    common = vectors.matrix[:30_000]
    axes = np.linalg.eigh(common.T @ common)[1][:, -count:]
    return mindvec.WordVectors(vectors.words, vectors.matrix - vectors.matrix @ axes @ axes.T)


def main() -> None:
    flags = parser(__doc__).parse_args()
    corpus, scores = ensure_corpus(flags.corpus), defaultdict(list)
    for seed in range(1, flags.seeds + 1):
        with tempfile.TemporaryDirectory() as folder:
            plain = mindvec.train(corpus, seed=seed, output_dir=folder)
            checkpoint = open_checkpoint(Path(folder))
        found = {
            "The defaults": plain,
            "Not centered": checkpoint.vectors(center=False),
            "Input plus output rows": checkpoint.vectors("sum"),
            "Without the top principal component": without_components(plain, 1),
            "Without the top three": without_components(plain, 3),
        }
        found |= {f"`lr` {lr}": mindvec.train(corpus, seed=seed, lr=lr) for lr in (0.035, 0.07)}
        for name, vectors in found.items():
            scores[name].append(score(vectors))
    print_table(["", *SCORE_HEADINGS], [[name, *score_cells(own)] for name, own in scores.items()])


if __name__ == "__main__":
    main()
