"""Tables that two ranks change and merge, for own_rank.py and test_two_ranks.py."""

import numpy as np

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


def tables_after_each_merge(tables, merger, rank):
    """Each of DUE is merged late, and then at once."""
    found = []
    for turn, due in enumerate(DUE):
        learn(tables, rank, 2 * turn)
        merger.start(due)
        learn(tables, rank, 2 * turn + 1)
        merger.finish()
        found.append(list(tables.snapshot({}).values()))
    for due in DUE:
        merger.merge(due)
        found.append(list(tables.snapshot({}).values()))
    return np.array(found)
