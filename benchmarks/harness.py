"""What the benchmarks share: timing a whole command, and scoring its vectors."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from scoring import DICT, SCORE_HEADINGS, ensure_corpus, print_table, score, score_cells

from mindvec import WordVectors, load

MINDVEC = [sys.executable, "-m", "mindvec"]

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Run:
    wall_seconds: float
    peak_bytes: int
    metrics: dict[str, Any]
    scores: list[float]

    @property
    def speed(self) -> float:
        return self.metrics["words_per_second"]


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--corpus", type=Path, default=DICT, help="default: dict, made if need be"
    )
    arguments.add_argument("--seeds", type=int, default=3)
    return arguments


def run_parts(description: str | None, *parts: Callable[[Path, Path, int], None]) -> None:
    """Calls those that --parts names, each with the corpus, an empty folder and the seeds."""
    named, arguments = {part.__name__: part for part in parts}, parser(description)
    arguments.add_argument("--parts", nargs="+", choices=named, default=list(named))
    flags = arguments.parse_args()
    for name in flags.parts:
        with tempfile.TemporaryDirectory() as folder:
            named[name](ensure_corpus(flags.corpus), Path(folder), flags.seeds)


def timed(command: Sequence[object], env: dict[str, str] | None = None) -> tuple[float, int]:
    """The command's seconds and peak memory."""
    words, started = list(map(str, command)), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *words], capture_output=True, text=True, env=env
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return time.perf_counter() - started, int(done.stdout)


def measure(
    command: Sequence[str],
    corpus: Path,
    env: dict[str, str] | None = None,
    scorer: Callable[[WordVectors], list[float]] | None = score,
    **flags: object,
) -> Run:
    """Runs a command that takes train.py's flags and leaves vectors.txt and metrics.json."""
    with tempfile.TemporaryDirectory() as folder:
        flags |= {"train_data_dir": ensure_corpus(corpus), "output_dir": folder}
        words = [*command, *(f"--{name}={value}" for name, value in flags.items())]
        wall_seconds, peak_bytes = timed(words, env)
        metrics = json.loads(Path(folder, "metrics.json").read_text())
        scores = scorer(load(folder)) if scorer else []

    run = Run(wall_seconds, peak_bytes, metrics, scores)
    print(
        *words[1:-2],
        f"{run.speed:,.0f} words/s {wall_seconds:.1f} s",
        *(f"{value:.3f}" for value in scores if value is not None),
        file=sys.stderr,
        flush=True,
    )
    return run


def run_mindvec(corpus: Path, **flags: object) -> Run:
    return measure([*MINDVEC, "train"], corpus, **flags)


def run_peer(name: str, corpus: Path, **flags: object) -> Run:
    return measure(
        [sys.executable, str(Path(__file__).with_name(f"{name}_peer.py"))], corpus, **flags
    )


def print_runs(runs: dict[str, list[Run]]) -> None:
    """Median times and mean scores."""
    rows = [
        [
            name,
            f"{median(run.speed for run in own) / 1e6:.2f}",
            f"{median(run.wall_seconds for run in own):.1f} s",
            *score_cells([run.scores for run in own]),
            f"{max(run.peak_bytes for run in own) / 1e6:.0f} MB",
        ]
        for name, own in runs.items()
    ]
    print_table(["", "Million words/s", "Whole command", *SCORE_HEADINGS, "Peak memory"], rows)


def print_ratios(name: str, ours: list[Run], theirs: list[Run], whole_command: bool = True) -> None:
    """Of runs that took turns."""
    pairs = list(zip(ours, theirs, strict=True))
    found = {"training": [own.speed / other.speed for own, other in pairs]}
    if whole_command:
        found["the whole command"] = [other.wall_seconds / own.wall_seconds for own, other in pairs]
    for what, ratios in found.items():
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(
            f"{name}, {what}: {median(ratios):.2f} times as fast (the median of {each})", flush=True
        )
