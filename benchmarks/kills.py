"""Kills runs with SIGKILL at random moments, resumes each, and compares with an unbroken run."""

import collections
import filecmp
import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import MINDVEC, parser
from scoring import ensure_corpus, print_table

from mindvec.runs.checkpoints import Checkpoint

LINES = 40_000
SETTINGS = ["--threads=1", "--batch_size=2", "--save_checkpoint_steps=3", "--keep_checkpoint_max=1"]


def newest_step(run: Path) -> int:
    """Raises if a checkpoint under its own name is not whole."""
    paths = run.glob("checkpoints/*.ckpt")
    return max((Checkpoint.load(path).history.step for path in paths), default=0)


def stage_of(run: Path) -> str:
    if partial := next(run.rglob(".partial-*"), None):
        return f"Writing {partial.parent.name if partial.parent != run else 'vectors or settings'}"
    return "Between writes" if list(run.glob("records/blocks-*")) else "Before the text is prepared"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=50)
    flags = arguments.parse_args()
    generator, stages = random.Random(1), collections.Counter()
    with tempfile.TemporaryDirectory() as name, ensure_corpus(flags.corpus).open() as corpus:
        folder = Path(name)
        (folder / "text.txt").write_text("".join(itertools.islice(corpus, LINES)))

        def train(run: Path, seconds: float | None) -> bool:
            """Whether it finished in time."""
            command = [
                *MINDVEC,
                "train",
                "--resume",
                f"--train_data_dir={folder}/text.txt",
                f"--output_dir={run}",
                *SETTINGS,
            ]
            try:
                done = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
            except subprocess.TimeoutExpired:
                return False
            if done.returncode or "damaged" in done.stderr:
                sys.exit(done.stderr)
            return True

        started = time.perf_counter()
        train(folder / "unbroken", None)
        longest, runs = time.perf_counter() - started, 0
        while stages.total() < flags.kills:
            run, reached, runs = folder / f"run-{runs}", 0, runs + 1
            while not train(
                run, generator.uniform(0.2, 0.9) * longest if stages.total() < flags.kills else None
            ):
                stages[stage_of(run)] += 1
                before, reached = reached, newest_step(run)
                if reached < before:
                    sys.exit(f"the checkpoint of step {before} was lost")
            if not filecmp.cmp(folder / "unbroken/vectors.txt", run / "vectors.txt", shallow=False):
                sys.exit(f"run {runs} differs from the unbroken one")
    print_table(["Killed", "Times"], stages.most_common())
    print(f"All {runs} runs gave the bytes of the unbroken one, which took {longest:.1f} s")


if __name__ == "__main__":
    main()
