"""Builds the CUDA kernel, tests it on a GPU, and measures it. Needs nvcc, CMake, numpy and pytest.

With PyTorch it also times a plain skip-gram and the gpu's copy bandwidth.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "src"))

from bare_run import BareRun  # noqa: E402
from scoring import (  # noqa: E402
    DICT,
    SCORE_HEADINGS,
    TEST_SETS,
    gensim_test_data,
    print_table,
    score,
    score_cells,
)
from threads import on_cpu  # noqa: E402

from mindvec.backends.cuda import binding as cuda  # noqa: E402
from mindvec.backends.cuda import staleness  # noqa: E402
from mindvec.kernels.layout import Floats  # noqa: E402

PYTEST = [
    sys.executable,
    "-m",
    "pytest",
    "-q",
    "--confcutdir=tests/cuda",
    "tests/cuda/test_kernel.py",
]
UNDER_SANITIZER = "hardware and (dimensions or windows or many_streams)"
SECONDS_PER_CHECK = 60
BLOCKS_PER_STEP = 512


def build(folder: str) -> None:
    for command in (["-S", CHECKOUT, "-B", folder], ["--build", folder, "--parallel"]):
        subprocess.run(["cmake", *command], check=True, stdout=sys.stderr)
    os.environ.update(MINDVEC_KERNELS=folder, PYTHONPATH=str(CHECKOUT / "src"))
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def outcome(command: list[str]) -> str:
    if not shutil.which(command[0]):
        return "not installed"
    limited = ["timeout", "--kill-after=5", str(SECONDS_PER_CHECK), *command]
    done = subprocess.run(limited, cwd=CHECKOUT, text=True, capture_output=True)
    print(done.stdout, done.stderr, file=sys.stderr)
    if "Device not supported" in done.stdout:
        return "does not support this device"
    return {0: "passed", 124: "FAILED: out of time"}.get(done.returncode, "FAILED")


def checks() -> dict[str, str]:
    found = {"Tests on the GPU": outcome([*PYTEST, "-k", "hardware"])}
    for tool in ("memcheck", "racecheck", "synccheck", "initcheck"):
        sanitizer = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1"]
        found[f"compute-sanitizer {tool}"] = outcome([*sanitizer, *PYTEST, "-k", UNDER_SANITIZER])
    return found


def on_gpu(
    run: BareRun, seed: int, caps: staleness.RateCaps, resident: bool
) -> tuple[float, Floats]:
    """The time covers the copies of the text and the tables."""
    tables, steps = run.fresh_tables(seed), list(run.steps(BLOCKS_PER_STEP, seed))
    count, length = run.blocks.tokens.shape
    shape = cuda.Shape(tables[0].shape[1], length, run.blocks.halo, count if resident else 0)
    with cuda.GpuModel(0, run.sampling(seed), caps, shape) as gpu:
        started = time.perf_counter()
        gpu.upload(*tables)
        if resident:
            gpu.store(run.blocks)
        for epoch, blocks, rates in steps:
            gpu.train(blocks, epoch, rates)
        gpu.download(*tables)
        return time.perf_counter() - started, tables[0]


def measurements(run: BareRun, seeds: int, test_sets: Path | None) -> list[list[str]]:
    def row(name: str, train, *arguments: object, seeds: int = 1) -> list[str]:
        results = [train(run, seed, *arguments) for seed in range(1, seeds + 1)]
        speeds[name] = run.raw_words / median(seconds for seconds, _ in results)
        scores = [score(run.vectors(t), test_sets) if test_sets else [None] * 3 for _, t in results]
        print(name, speeds[name], scores, file=sys.stderr, flush=True)
        return [name, f"{speeds[name] / 1e6:.1f} million words/s", *score_cells(scores)]

    facts = cuda.gpu_facts(0, run.fresh_tables(1)[0].shape[1])
    counts, threads, speeds = run.vocabulary.counts, len(os.sched_getaffinity(0)), {}
    caps = staleness.rate_caps_for(
        counts, rate=run.RATE, most_streams=facts.most_streams, **run.SAMPLING
    )
    name = f"{facts.name.decode()}, {caps.streams} streams"
    rows = [
        row(name, on_gpu, caps, True, seeds=seeds),
        row("The same, with the text copied for each step", on_gpu, caps, False),
    ]
    loads = staleness.loads_per_stream(counts, **run.SAMPLING)
    for streams in {max(caps.streams // 4, 1), max(caps.streams // 2, 1)}:
        fewer = staleness.capped(loads, streams, staleness.MAX_RATE_TIMES_STALE_LOAD)
        rows.append(row(f"The same, {streams} streams", on_gpu, fewer, True))
    rows.append(row(f"CPU kernel, {threads} threads", on_cpu, threads, seeds=seeds))
    if not importlib.util.find_spec("torch"):
        return [*rows, ["PyTorch and copy bandwidth", "PyTorch is not installed"]]
    import torch_peer

    peer = torch_peer.words_per_second(run, "cuda")
    return [
        *rows,
        ["PyTorch skip-gram", f"{peer / 1e6:.1f} million words/s, or 1/{speeds[name] / peer:.0f}"],
        ["Copy bandwidth, read and written", f"{torch_peer.copy_bandwidth('cuda') / 1e9:.0f} GB/s"],
    ]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--corpus", type=Path, default=DICT, help="default: data/dict.txt")
    arguments.add_argument("--emb_size", type=int, default=128)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument(
        "--eval_data_dir",
        type=Path,
        default=gensim_test_data(),
        help=f"holds {', '.join(TEST_SETS)} (gensim's; with none there are no scores)",
    )
    flags = arguments.parse_args()
    needed = [flags.corpus, *(flags.eval_data_dir / n for n in TEST_SETS if flags.eval_data_dir)]
    if missing := [str(path) for path in needed if not path.exists()]:
        sys.exit(f"cannot find {', '.join(missing)}. benchmarks/make_dict.py makes data/dict.txt")
    with tempfile.TemporaryDirectory() as folder:
        build(folder)
        if reason := cuda.why_no_gpu():
            sys.exit(reason)
        checked = checks()
        rows = [list(item) for item in checked.items()]
        rows += measurements(
            BareRun(flags.corpus, flags.emb_size), flags.seeds, flags.eval_data_dir
        )
    print_table(["", "Result", *SCORE_HEADINGS], [row + [""] * (5 - len(row)) for row in rows])
    sys.exit(any(result.startswith("FAILED") for result in checked.values()))


if __name__ == "__main__":
    main()
