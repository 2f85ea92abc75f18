"""How the bare CPU kernel scales with its threads, in int16. Needs numpy and a built kernel."""

import argparse
import time
from pathlib import Path

import numpy as np
from bare_run import BareRun
from scoring import DICT, SCORE_HEADINGS, ensure_corpus, print_table, score, score_cells

from mindvec.backends.cpu import binding as cpu
from mindvec.backends.cpu.tables import Int16Tables, fixed_point_scale
from mindvec.kernels.layout import Floats, Method


def on_cpu(run: BareRun, seed: int, threads: int, lockstep: bool = False) -> tuple[float, Floats]:
    """Returns the seconds of the steps, and the input table."""
    tables = Int16Tables(run.layouts(True), run.dimensions, fixed_point_scale(run.averages_rows))
    tables.randomize(seed)
    inputs, outputs, *subword_table = tables.arrays.values()
    options = {
        "method": Method(True, run.is_cbow, lockstep, 0, tables.scale, not run.averages_rows),
        "subword_table": next(iter(subword_table), None),
        "subwords": run.subwords,
    }
    sampling, steps = run.sampling(seed), list(run.steps(16 * threads, seed))
    started = time.perf_counter()
    for epoch, blocks, rates in steps:
        cpu.train(inputs, outputs, sampling, blocks, epoch, rates, threads, **options)
    seconds, trained = time.perf_counter() - started, tables.snapshot()
    return seconds, np.vstack([rows for name, rows in trained.items() if name != "output_table"])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--corpus", type=Path, default=DICT)
    arguments.add_argument("--threads", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    arguments.add_argument("--deterministic", action="store_true")
    arguments.add_argument("--eval_data_dir", type=Path, help="default: gensim's test sets")
    flags = arguments.parse_args()
    run, rows = BareRun(ensure_corpus(flags.corpus)), []
    for threads in flags.threads:
        seconds, table = on_cpu(run, 1, threads, flags.deterministic)
        scores = score_cells([score(run.vectors(table), flags.eval_data_dir)])
        rows.append([threads, f"{run.raw_words / seconds / 1e6:.1f}", *scores])
    print_table(["Threads", "Million words/s", *SCORE_HEADINGS], rows)


if __name__ == "__main__":
    main()
