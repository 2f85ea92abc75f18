"""The headline benchmark: gensim and mindvec in turn, from raw text to vectors.txt."""

from functools import partial
from pathlib import Path
from statistics import mean, median

from arithmetic import flops_per_word, peak_flops
from harness import Run, parser, print_ratios, print_runs, run_mindvec, run_peer
from scoring import SCORE_HEADINGS

TRAINERS = {
    "gensim": partial(run_peer, "gensim"),
    "mindvec": run_mindvec,
    "mindvec, in floats": partial(run_mindvec, fixed_point=False),
    "mindvec, negatives for each window": partial(run_mindvec, shared_negatives=False),
}
DEFAULT_EPOCHS = 5
OTHER_EPOCHS = {"gensim": [1], "mindvec": [1, 2, 10]}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument(
        "--plot", type=Path, help="also run other epoch counts, and draw them here"
    )
    flags = arguments.parse_args()

    runs: dict[str, list[Run]] = {name: [] for name in TRAINERS}
    for seed in range(1, flags.seeds + 1):
        for name, run in TRAINERS.items():
            runs[name].append(run(flags.corpus, threads=flags.threads, seed=seed))
    print_runs(runs)
    print_ratios("mindvec", runs["mindvec"], runs["gensim"])
    peak, each = peak_flops(flags.threads), flops_per_word(flags.corpus)
    share = each * median(run.speed for run in runs["mindvec"]) / peak
    print(f"At {each:,.0f} operations a word it reaches {share:.0%} of the float32 peak,")
    print(f"which is {peak / 1e9:.0f} GFLOP/s", flush=True)

    if flags.plot:
        curves = {name: {DEFAULT_EPOCHS: runs[name]} for name in OTHER_EPOCHS}
        for name in OTHER_EPOCHS:
            run = TRAINERS[name]
            for epochs in OTHER_EPOCHS[name]:
                curves[name][epochs] = [
                    run(flags.corpus, threads=flags.threads, train_epoch=epochs)
                ]
        plot(curves, flags.plot)


def plot(curves: dict[str, dict[int, list[Run]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for index, axes in enumerate(figure.subplots(1, len(SCORE_HEADINGS))):
        for name, curve in curves.items():
            points = {
                epochs: (median(r.wall_seconds for r in runs), mean(r.scores[index] for r in runs))
                for epochs, runs in sorted(curve.items())
            }
            axes.plot(*zip(*points.values(), strict=True), "o-", label=name)
            for epochs, point in points.items():
                axes.annotate(
                    str(epochs), point, xytext=(4, -11), textcoords="offset points", size=8
                )
        axes.set(title=SCORE_HEADINGS[index], xscale="log", xlabel="Seconds, text to vectors.txt")
        axes.set_xticks([5, 10, 20, 50, 100, 200], labels=[5, 10, 20, 50, 100, 200])
        axes.minorticks_off()
        axes.margins(0.08)
        axes.grid(alpha=0.3)
    figure.axes[-1].legend(
        title="Points show epochs", loc="lower right", fontsize=8, title_fontsize=8
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
