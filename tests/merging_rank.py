"""One of two CPU ranks that merge as devices do. See test_device_merging.py."""

import os

import numpy as np
from planted import topic_lines

import mindvec
from mindvec.backends.graph import backend, device_merger
from mindvec.backends.graph.tables import ParameterTables
from mindvec.distributed.ranks import Ranks

WORDS, DIMENSIONS, BOOST = 23, 4, 1.4
ALL = slice(0, WORDS)

# With messages of 8 and 2 rows, these leave rows over, end inside a message, and reach the end.
DUE = [
    {"input_table": 5, "output_table": 0},
    {"input_table": 11, "output_table": 22},
    {"input_table": WORDS, "output_table": WORDS},
]


def learn(tables, rank, turn):
    """The ranks' changes are equal in some rows, unrelated in others, and in some there is none."""
    for number, name in enumerate(DUE[0]):
        change = np.random.default_rng([turn, number, rank]).normal(size=(WORDS, DIMENSIONS))
        change[::3], change[::4] = 1, 0
        tables.write(name, ALL, tables.read(name, ALL) + change.astype(np.float32))


def tables_after_each_merge(tables, merge, rank):
    found = []
    for turn, due in enumerate(DUE):
        learn(tables, rank, turn)
        merge(due)
        found.append(list(tables.snapshot({}).values()))
    return np.array(found)


def main():
    backend.ParameterTables = lambda model, on_host: ParameterTables(model, on_host=False)
    settings = {"engine": "graph", "emb_size": 16, "sample": 0, "threads": 1, "train_epoch": 4}
    vectors = mindvec.train(
        topic_lines(), output_dir="run", run_distribute=True, device_target="CPU", **settings
    )
    device_merger._MESSAGE_FLOATS = 8 * DIMENSIONS, 2 * DIMENSIONS
    rank = int(os.environ["RANK_ID"])
    tables = ParameterTables(mindvec.SkipGram(WORDS, DIMENSIONS), on_host=False)
    # These Ranks reach no peer, so only the cell's own AllReduce can bring the other's changes.
    merged = tables_after_each_merge(tables, tables.merger(Ranks(rank, 2), BOOST), rank)
    np.savez("found.npz", merged=merged, vectors=vectors.matrix)


if __name__ == "__main__":
    main()
