"""Training speed at other sizes, on short lines, with subwords, by threads, and in lockstep."""

from pathlib import Path

from harness import print_ratios, print_runs, run_mindvec, run_parts, run_peer

SHORT_LINE = 5
THREADS = {
    "One thread": {"threads": 1},
    "Two threads": {"threads": 2},
    "Two, `deterministic`": {"threads": 2, "deterministic": True},
}


def shapes(corpus: Path, folder: Path, seeds: int) -> None:
    """gensim trains one epoch here, since only its words/s are wanted."""
    words, short = corpus.read_text().split(), folder / "short.txt"
    lines = (words[at : at + SHORT_LINE] for at in range(0, len(words), SHORT_LINE))
    short.write_text("".join(" ".join(line) + "\n" for line in lines))
    for name, (text, size) in {
        "100 dimensions": (corpus, 100),
        "300 dimensions": (corpus, 300),
        f"Lines of {SHORT_LINE} tokens": (short, 128),
    }.items():
        ours, theirs = [], []
        for seed in range(1, seeds + 1):
            options = {"threads": 2, "emb_size": size, "seed": seed}
            theirs.append(run_peer("gensim", text, train_epoch=1, **options))
            ours.append(run_mindvec(text, **options))
        print_runs({"gensim, one epoch": theirs, name: ours})
        print_ratios(name, ours, theirs, whole_command=False)


def threads(corpus: Path, folder: Path, seeds: int) -> None:
    runs = {name: [] for name in THREADS}
    for seed in range(1, seeds + 1):
        for name, options in THREADS.items():
            runs[name].append(run_mindvec(corpus, seed=seed, **options))
    print_runs(runs)
    for name in list(THREADS)[1:]:
        print_ratios(name, runs[name], runs["One thread"], whole_command=False)


def subwords(corpus: Path, folder: Path, seeds: int) -> None:
    models = {"Skip-gram": {}, "CBOW, window 10": {"model": "cbow", "window_size": 10}}
    runs = {name: [] for name in models}
    for seed in range(1, seeds + 1):
        for name, options in models.items():
            runs[name].append(run_mindvec(corpus, seed=seed, subwords=True, threads=2, **options))
    print_runs(runs)
    print_ratios("Skip-gram beside CBOW", *runs.values(), whole_command=False)


if __name__ == "__main__":
    run_parts(__doc__, threads, shapes, subwords)
