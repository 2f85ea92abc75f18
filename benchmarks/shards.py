"""At scale: gzip shards on one core or rank and on two, a kill, and many distinct tokens."""

import gzip
import json
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from harness import MINDVEC, print_ratios, run_parts, timed
from ranks import run_ranks
from scoring import print_table

TOKENS, SHARDS_PER_COPY = 100_000_000, 10
DISTINCT, KEPT = 200_000_000, 3_000_000


def write_shards(corpus: Path, folder: Path) -> Path:
    """Writes copies of the corpus, each as ten gzip files, until they hold 100 million tokens."""
    text = corpus.read_bytes()
    lines, copies = text.splitlines(keepends=True), -(-TOKENS // len(text.split()))
    (shards := folder / "shards").mkdir()
    for part in range(SHARDS_PER_COPY):
        packed = gzip.compress(b"".join(lines[part::SHARDS_PER_COPY]), 6)
        for copy in range(copies):
            (shards / f"{copy:03}-{part}.gz").write_bytes(packed)
    return shards


def manifest_in(run: Path) -> dict:
    return json.loads(next(run.glob("records/blocks-*/manifest.json")).read_text())


def cores(corpus: Path, folder: Path, seeds: int) -> None:
    shards, run = write_shards(corpus, folder), folder / "run"
    command = [*MINDVEC, "prepare", f"--train_data_dir={shards}", f"--output_dir={run}"]
    seconds: dict[str, list[float]] = {"0": [], "0,1": []}
    identities = set()
    for _ in range(seeds):
        for allowed, own in seconds.items():
            own.append(timed(["taskset", "-c", allowed, *command])[0])
            identities.add((manifest := manifest_in(run))["ids_sha256"])
            shutil.rmtree(run)
    tokens = manifest["tokens_read"] / 1e6
    rows = [[n, f"{median(s):.1f} s", f"{tokens / median(s):.1f}"] for n, s in seconds.items()]
    print_table(["Cores", f"Preparing {tokens:.0f} million tokens", "Million tokens/s"], rows)
    ratios = [one / two for one, two in zip(*seconds.values(), strict=True)]
    print(f"Two cores: {median(ratios):.2f} times as fast, the median of {np.round(ratios, 2)}")

    with subprocess.Popen(command) as killed:
        time.sleep(median(seconds["0,1"]) / 2)
        killed.kill()
    print(f"After a kill at half time, the rest took {timed(command)[0]:.1f} s")
    identities.add(manifest_in(run)["ids_sha256"])
    print(f"The prepared data {'is always the same' if len(identities) == 1 else 'DIFFERS'}")


def ranks(corpus: Path, folder: Path, seeds: int) -> None:
    """min_count grows with the copies, so the vocabulary stays that of the corpus."""
    shards = write_shards(corpus, folder)
    copies = len(list(shards.iterdir())) // SHARDS_PER_COPY
    flags = {"min_count": 5 * copies, "train_epoch": 2, "ms_dir": folder / "records"}
    pairs = [[run_ranks(shards, n, seed=s + 1, **flags) for n in (2, 1)] for s in range(seeds)]
    print_ratios("Two ranks", *map(list, zip(*pairs, strict=True)), whole_command=False)


def spelled(numbers: np.ndarray, letter: str) -> bytes:
    """Returns tokens of a letter and eight more that stand for a number, twenty on a line."""
    cells = np.full((len(numbers), 10), ord(" "), np.uint8)
    cells[:, 0], cells[19::20, 9] = ord(letter), ord("\n")
    for place in range(8):
        cells[:, 1 + place] = ord("a") + (numbers >> 4 * place & 15)
    return cells.tobytes()


def distinct(corpus: Path, folder: Path, seeds: int) -> None:
    """Kept word `n` occurs 5 + n % 3 times, far apart. Every other token occurs once."""
    kept, path, run = np.arange(KEPT, dtype=np.uint32), folder / "ids.txt", folder / "run"
    with path.open("wb") as file:
        for at, first in enumerate(range(0, DISTINCT, step := DISTINCT // 20)):
            file.write(spelled(np.arange(first, first + step, dtype=np.uint32), "r"))
            if at % 3 == 0:
                file.write(spelled(kept[5 + kept % 3 > at // 3], "k"))
    started, memory, disk = time.perf_counter(), 0, 0
    with psutil.Popen(
        [*MINDVEC, "prepare", f"--train_data_dir={path}", f"--output_dir={run}"]
    ) as job:
        while job.poll() is None:
            try:
                memory = max(memory, sum(p.memory_info().rss for p in [job, *job.children()]))
                disk = max(disk, sum(file.stat().st_size for file in run.rglob("*")))
            except (psutil.Error, OSError):  # a process or a file has just gone
                continue
            time.sleep(0.2)
    seconds = time.perf_counter() - started
    fields = next(run.glob("records/blocks-*/vocab.tsv")).read_bytes().split()
    expected = dict(zip(spelled(kept, "k").split(), (5 + kept % 3).tolist(), strict=True))
    is_exact = dict(zip(fields[::2], map(int, fields[1::2]), strict=True)) == expected
    row = [f"{seconds:.0f} s", f"{memory / 1e6:,.0f} MB", f"{disk / 1e6:,.0f} MB", is_exact]
    print_table(["Time", "Peak memory of all processes", "Peak disk", "Counts are exact"], [row])


if __name__ == "__main__":
    run_parts(__doc__, cores, ranks, distinct)
