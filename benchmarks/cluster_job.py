"""Calculates the stages of a job of 200 GB on 8 machines, from rates that it measures on one core.

It assumes that a machine's cores add up, that the file server keeps up, and that the network is no
slower than MindSpore's CPU AllReduce is over loopback. None of that has been measured.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import MINDVEC, measure, parser
from scoring import ensure_corpus, print_table
from shards import write_shards

import mindvec.data.mindrecord  # noqa: F401 - so that importing MindSpore is not timed
from mindvec import Config
from mindvec.data.blocks import BLOCK_TOKENS
from mindvec.data.plan import Plan
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.distributed.merging import Due, MergeSchedule
from mindvec.distributed.packing import values_per_float
from mindvec.inputs.counting import count_text
from mindvec.inputs.crew import Crew
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.storing import store
from mindvec.inputs.text.sources import open_source
from mindvec.inputs.totals import Candidates, sum_counts
from mindvec.settings.facts import CorpusFacts, Facts
from mindvec.training.resolving import resolve_run

TOKENS, WORDS, MACHINES, CORES, WRITERS = 35 * 10**9, 3 * 10**6, 8, 32, 8

_MERGING = """
import time, numpy as np
from mindvec import Config
from mindvec.distributed.packing import add_merged_changes
from mindvec.training.beginning import begin_job
ranks = begin_job(Config(run_distribute=True, device_target="CPU")).ranks
own = np.random.default_rng(ranks.rank).random((1 << 16, 128), np.float32)
agreed = np.zeros_like(own)
add_merged_changes([(own, agreed)], ranks, 1)
started, before = time.perf_counter(), ranks.bytes_summed
for _ in range(10):
    add_merged_changes([(own, agreed)], ranks, 1)
print((ranks.bytes_summed - before) / (time.perf_counter() - started))
"""


def merged_bytes_per_second() -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        job = os.environ | {"RANK_SIZE": "2", "MASTER_PORT": str(free.getsockname()[1])}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-c", _MERGING]
    ranks = [subprocess.Popen(command, env=job | {"RANK_ID": r}, **options) for r in "01"]
    return min(float(rank.communicate()[0].split()[-1]) for rank in ranks)


def measured_stages(corpus: Path, folder: Path) -> dict[str, tuple[float, float]]:
    """Returns each stage's seconds and bytes for a token. The bytes are those that it adds."""
    source, crew, seconds = open_source(write_shards(corpus, folder)), Crew(1), {}
    (work := folder / "work").mkdir()

    def timed(name: str, task: Callable):
        started, result = time.perf_counter(), task()
        seconds[name] = time.perf_counter() - started
        return result

    def size(path: Path) -> int:
        return sum(file.stat().st_size for file in path.iterdir())

    counted = timed("read", lambda: count_text(source, work, crew, lambda: None))
    sizes = {"read": size(work)}
    timed("sum", lambda: sum_counts(counted.segments, Candidates(5, None, ()), crew))
    text = ScannedText(source, 5, work, crew=crew)
    timed("write", lambda: store(text, work, folder / "blocks", crew, None))
    data = timed("check", lambda: PreparedCorpus(folder / "blocks"))
    keys = timed("fingerprint", lambda: Fingerprints.of_corpus(data))
    sizes |= {"write": size(data.folder), "fingerprint": keys.lines.nbytes + keys.passages.nbytes}
    return {n: (s / counted.tokens, sizes.get(n, 0) / counted.tokens) for n, s in seconds.items()}


def training(words_per_second: float, bytes_per_second: float) -> list[list[str]]:
    """Follows the real schedule of merges, for words of Zipf frequencies."""
    shares = 1 / np.arange(1, WORDS + 1)
    counts = (TOKENS * shares / shares.sum()).astype(np.int64)
    corpus = CorpusFacts(WORDS, TOKENS // BLOCK_TOKENS, counts=counts)
    facts = Facts(cores=CORES, ranks=MACHINES, corpus=corpus)
    spec = resolve_run(Config(device_target="CPU"), facts)
    plan = Plan(corpus.blocks, spec.passes, spec.rounds_per_epoch, spec.seed)
    schedule = MergeSchedule(dict.fromkeys(["input_table", "output_table"], counts), plan, spec)
    kernel = TOKENS / plan.rounds_per_epoch / (MACHINES * CORES * words_per_second)
    ring = 2 * (MACHINES - 1) / MACHINES  # the bytes that a rank sends, beside two ranks'

    def size(due: Due) -> int:
        return sum(due.values()) * 4 * (-(-spec.emb_size // values_per_float(MACHINES)) + 2)

    seconds = sent = late = 0.0
    for done in range(1, plan.round_count + 1):
        is_full = schedule.is_full(done)
        sent += (now := size(schedule.all_rows if is_full else schedule.due(done)))
        merging = ring * now / bytes_per_second
        seconds += max(kernel, late) + merging * is_full
        late = merging * (not is_full)
    full = size(schedule.all_rows)
    return [
        [f"Train {spec.passes} epochs of {plan.rounds_per_epoch} rounds", f"{seconds:,.0f}"],
        ["Of that, the kernel", f"{kernel * plan.round_count:,.0f}"],
        [f"All merges, {sent / 1e9:.0f} GB", f"{ring * sent / bytes_per_second:,.0f}"],
        [f"One full merge, {full / 1e9:.2f} GB", f"{ring * full / bytes_per_second:,.0f}"],
    ]


def main() -> None:
    corpus = ensure_corpus(parser(__doc__).parse_args().corpus)
    bytes_per_second = merged_bytes_per_second()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    speeds = {
        shares: measure(
            [*MINDVEC, "train"], corpus, scorer=None, shared_negatives=shares, train_epoch=2
        ).speed
        for shares in (False, True)
    }
    with tempfile.TemporaryDirectory() as folder:
        stages = measured_stages(corpus, Path(folder))
    cores = dict.fromkeys(["read", "sum"], MACHINES * CORES) | {"fingerprint": 1}
    rows = [
        [
            name,
            f"{1e-6 / each:.0f}",
            f"{TOKENS * each / cores.get(name, MACHINES * WRITERS):,.0f}",
            f"{TOKENS * size / 1e9:.0f}",
        ]
        for name, (each, size) in stages.items()
    ]
    print_table(["Stage", "Million tokens/s on a core", "Seconds in the job", "GB added"], rows)
    print(f"Two ranks merge {bytes_per_second / 1e6:.0f} MB/s")
    print(f"A thread trains {speeds[False]:,.0f} words/s, or {speeds[True]:,.0f} on one rank")
    print_table(["", "Seconds"], training(speeds[False], bytes_per_second))
    print(f"One machine alone would train for {5 * TOKENS / CORES / speeds[True]:,.0f} s")


if __name__ == "__main__":
    main()
