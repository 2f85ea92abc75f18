"""Simulates the CUDA kernel's concurrency on the CPU: the scores by streams and rate cap."""

import argparse
import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from bare_run import BareRun
from scoring import DICT, SCORE_HEADINGS, ensure_corpus, print_table, score, score_cells

from mindvec.backends.cuda import staleness
from mindvec.backends.cuda.binding import CapsStructure
from mindvec.data.batches import join
from mindvec.kernels import structures
from mindvec.kernels.layout import Blocks
from mindvec.kernels.library import library_path
from mindvec.kernels.sampler import draw_samples

CSRC = Path(__file__).parents[1] / "src/mindvec/csrc"
BLOCKS_PER_STEP = 32


def build(folder: str) -> ctypes.CDLL:
    source, library = Path(__file__).with_suffix(".cc"), f"{folder}/staleness.so"
    flags = ["-std=c++17", "-O3", "-march=native", "-shared", "-fPIC", "-I", CSRC]
    subprocess.run(["g++", *flags, source, library_path(), "-o", library], check=True)
    simulator = ctypes.CDLL(library)
    simulator.simulate.restype = ctypes.c_double
    return simulator


def simulate(
    simulator: ctypes.CDLL, run: BareRun, streams: int, cap: float, seed: int
) -> list[float]:
    sampling, tables = run.sampling(seed), run.fresh_tables(seed)
    model = {"subwords": run.subwords, "is_cbow": run.is_cbow}
    loads = staleness.loads_per_stream(run.vocabulary.counts, **run.SAMPLING, **model)
    caps = staleness.capped(loads, streams, cap)
    for epoch, blocks, rates in run.steps(BLOCKS_PER_STEP, seed):
        singly = (
            Blocks(t[None], np.int32([i]), blocks.halo) for t, i in zip(*blocks[:2], strict=True)
        )
        samples = join(draw_samples(sampling, block, epoch) for block in singly)
        loss = simulator.simulate(
            ctypes.byref(structures.Tables(tables[0][: len(tables[1])], tables[1])),
            ctypes.byref(structures.Samples(samples)),
            ctypes.byref(CapsStructure(caps)),
            ctypes.byref(structures.Subwords(None, run.subwords)),
            *map(ctypes.c_int64, (len(tables[1]), run.is_cbow, staleness.WINDOWS_HELD)),
            ctypes.c_float(np.mean(rates)),
        )
        if not loss < 12:
            return [np.nan] * 3
    return score(run.vectors(tables[0]))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--corpus", type=Path, default=DICT)
    arguments.add_argument("--seeds", type=int, default=1)
    arguments.add_argument("--cbow", action="store_true")
    arguments.add_argument("--subwords", action="store_true")
    arguments.add_argument(
        "cases",
        nargs="*",
        default=["1024,inf", "2048,inf", "1024,1.5", "2048,1.5", "8192,1.5"],
        metavar="STREAMS,CAP",
    )
    flags = arguments.parse_args()
    run, rows = BareRun(ensure_corpus(flags.corpus)).variant(128, flags.cbow, flags.subwords), []
    with tempfile.TemporaryDirectory() as folder:
        simulator = build(folder)
        for streams, cap in (case.split(",") for case in flags.cases):
            seeds = range(1, flags.seeds + 1)
            scores = [simulate(simulator, run, int(streams), float(cap), seed) for seed in seeds]
            cells = ["diverged", "", ""] if np.isnan(scores).any() else score_cells(scores)
            rows.append([streams, cap, *cells])
            print(*rows[-1], flush=True)
    print_table(["Streams", "Cap", *SCORE_HEADINGS], rows)


if __name__ == "__main__":
    main()
