"""pycleora at its defaults: an edge list in, and vectors.npy with its node list out."""

import argparse
from pathlib import Path

import numpy as np
from pycleora import SparseMatrix, embed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=Path, required=True, help="weights are not used")
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()

    with flags.edges.open() as lines:
        pairs = (" ".join(line.split()[:2]) for line in lines)
        graph = SparseMatrix.from_iterator(pairs, "complex::reflexive::node")
    matrix = embed(graph, seed=flags.seed, num_workers=flags.threads)
    np.save(flags.output_dir / "vectors.npy", matrix)
    (flags.output_dir / "vectors.words.txt").write_text("\n".join(graph.entity_ids) + "\n")


if __name__ == "__main__":
    main()
