"""Several CPU ranks against one: the scores, the speed and the traffic."""

import os
import sys
from pathlib import Path
from statistics import mean, median

from harness import Run, measure, parser, print_ratios, run_mindvec
from scoring import SCORE_HEADINGS, print_table, score_cells

SCRIPT = Path(__file__).parents[1] / "scripts" / "run_distribute_train.sh"


def run_ranks(corpus: Path, ranks: int, **flags: object) -> Run:
    if ranks == 1:
        return run_mindvec(corpus, threads=1, **flags)
    env = os.environ | {"RANK_SIZE": str(ranks), "PYTHON": sys.executable}
    return measure(["bash", str(SCRIPT)], corpus, env, threads=1, **flags)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4, 8])
    arguments.add_argument("--engine", default="fused")
    arguments.add_argument(
        "--shared_negatives", action="store_true", help="share negatives at any number of ranks"
    )
    flags = arguments.parse_args()
    settings = {"engine": flags.engine}
    if flags.shared_negatives:
        settings["shared_negatives"] = True

    runs: dict[int, list[Run]] = {ranks: [] for ranks in flags.ranks}
    for seed in range(1, flags.seeds + 1):
        for ranks, own in runs.items():
            own.append(run_ranks(flags.corpus, ranks, seed=seed, **settings))

    rows = []
    for ranks, own in runs.items():
        merges, sent = own[0].metrics["merges"], mean(r.metrics["merged_bytes"] for r in own) / 1e6
        speed = f"{median(run.speed for run in own) / 1e6:.2f}"
        rows.append(
            [
                ranks,
                *score_cells([run.scores for run in own]),
                speed,
                merges,
                f"{sent / max(merges, 1):.1f}",
            ]
        )
    print_table(["Ranks", *SCORE_HEADINGS, "Million words/s", "Merges", "MB a merge"], rows)
    if 1 in runs and 2 in runs:
        print_ratios("Two ranks", runs[2], runs[1], whole_command=False)


if __name__ == "__main__":
    main()
