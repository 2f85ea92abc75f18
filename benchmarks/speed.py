"""Training speed at other sizes, on short lines, with subwords, by threads, and out of cache."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import print_ratios, print_runs, run_mindvec, run_parts, run_peer
from scoring import print_table

SHORT_LINE = 5
COPIES, COMMON_WORDS = 10, 100
THREADS = {
    "One thread": {"threads": 1},
    "Two threads": {"threads": 2},
    "Two, `deterministic`": {"threads": 2, "deterministic": True},
}


def shapes(corpus: Path, folder: Path, seeds: int) -> None:
    """gensim trains a quarter of an epoch here, since only its words/s are wanted."""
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
            options = {"threads": 2, "emb_size": size, "seed": seed, "scorer": None}
            theirs.append(run_peer("gensim", text, train_epoch=1, share=0.25, **options))
            ours.append(run_mindvec(text, **options))
        speeds = [f"{median(run.speed for run in runs) / 1e6:.2f}" for runs in (ours, theirs)]
        print_table(["", "Million words/s", "gensim's"], [[name, *speeds]])
        print_ratios(name, ours, theirs, whole_command=False)


def speed_side_by_side(corpus: Path, seed: int) -> float:
    """Returns the summed words/s of two one-thread runs at the same time, which share no row."""
    options = {"threads": 1, "seed": seed, "scorer": None}
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda _: run_mindvec(corpus, **options).speed, range(2)))


def threads(corpus: Path, folder: Path, seeds: int) -> None:
    runs, summed = {name: [] for name in THREADS}, []
    for seed in range(1, seeds + 1):
        for name, options in THREADS.items():
            runs[name].append(run_mindvec(corpus, seed=seed, **options))
        summed.append(speed_side_by_side(corpus, seed))
    print_runs(runs)
    for name in list(THREADS)[1:]:
        print_ratios(name, runs[name], runs["One thread"], whole_command=False)
    ratios = [run.speed / both for run, both in zip(runs["Two threads"], summed, strict=True)]
    print(
        f"Two independent one-thread runs: {median(summed) / 1e6:.2f} million words/s together. "
        f"Two threads reach {median(ratios):.2f} of that "
        f"(the median of {', '.join(f'{ratio:.2f}' for ratio in ratios)})"
    )


def subwords(corpus: Path, folder: Path, seeds: int) -> None:
    models = {"Skip-gram": {}, "CBOW, window 10": {"model": "cbow", "window_size": 10}}
    runs = {name: [] for name in models}
    for seed in range(1, seeds + 1):
        for name, options in models.items():
            runs[name].append(run_mindvec(corpus, seed=seed, subwords=True, threads=2, **options))
    print_runs(runs)
    print_ratios("Skip-gram beside CBOW", *runs.values(), whole_command=False)


def write_copies(corpus: Path, path: Path) -> None:
    """Repeats the text, and gives all but its commonest words a suffix by the line and the copy.

    Each such word becomes `COPIES` words of its own count, which are spread over the whole text.
    """
    lines = [line.split() for line in corpus.read_text().splitlines()]
    common = dict(Counter(word for line in lines for word in line).most_common(COMMON_WORDS))
    marked = [" ".join(w if w in common else w + "\0" for w in line) + "\n" for line in lines]
    with path.open("w") as file:
        for copy in range(COPIES):
            for number, line in enumerate(marked, copy):
                file.write(line.replace("\0", f"_{number % COPIES}"))


def large(corpus: Path, folder: Path, seeds: int) -> None:
    """The tables do not fit in cache. gensim trains a tenth of an epoch, and mindvec all of it."""
    write_copies(corpus, text := folder / "large.txt")
    ours, theirs = [], []
    for seed in range(1, seeds + 1):
        options = {"threads": 2, "train_epoch": 1, "min_count": 3, "seed": seed, "scorer": None}
        theirs.append(run_peer("gensim", text, share=1 / COPIES, **options))
        ours.append(run_mindvec(text, **options))
    print(f"The vocabulary has {theirs[0].metrics['words']:,} words")
    rows = [
        [name, f"{runs[0].metrics['raw_words']:,}", f"{median(r.speed for r in runs) / 1e6:.2f}"]
        for name, runs in {"gensim": theirs, "mindvec": ours}.items()
    ]
    print_table(["", "Words trained", "Million words/s"], rows)
    print_ratios("mindvec", ours, theirs, whole_command=False)


if __name__ == "__main__":
    run_parts(__doc__, threads, shapes, subwords, large)
