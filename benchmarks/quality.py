"""`--config best` beside fastText's defaults, on analogies by kind and on similarity sets."""

from pathlib import Path
from statistics import mean, median

from harness import Run, parser, run_mindvec, run_peer
from scoring import gensim_test_data, print_table

from mindvec.evaluation.evaluate import evaluate, read_test_sets
from mindvec.evaluation.lexicon import Lexicon
from mindvec.vectors.word_vectors import WordVectors


def scores_of(vectors: WordVectors, word_pairs: list[Path]) -> list[float]:
    """Returns the accuracy on all, semantic and syntactic analogies, and the mean similarity."""
    questions = read_test_sets(gensim_test_data() / "questions-words.txt")
    [analogies] = evaluate(Lexicon(vectors, 30_000), questions)
    kinds = [
        [
            s
            for s in analogies["sections"]
            if s["covered"] and s["section"].startswith("gram") == syntactic
        ]
        for syntactic in (False, True)
    ]
    shares = [
        sum(s["score"] * s["covered"] for s in kind) / sum(s["covered"] for s in kind)
        for kind in kinds
    ]
    lexicon = Lexicon(vectors, 300_000)
    similarity = mean(evaluate(lexicon, read_test_sets(path))[0]["score"] for path in word_pairs)
    return [analogies["score"], *shares, similarity]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--word_pairs", type=Path, nargs="+", required=True, help="files of rated pairs"
    )
    arguments.add_argument("--peer_seeds", type=int, default=1, help="runs of fastText")
    flags = arguments.parse_args()
    options = {"threads": 2, "scorer": lambda vectors: scores_of(vectors, flags.word_pairs)}
    runs: dict[str, list[Run]] = {"fastText": [], "`--config best`": []}
    for seed in range(1, flags.seeds + 1):
        runs["`--config best`"].append(
            run_mindvec(flags.corpus, config="best", seed=seed, **options)
        )
        if seed <= flags.peer_seeds:
            runs["fastText"].append(run_peer("fasttext", flags.corpus, **options))
    rows = [
        [
            name,
            f"{median(run.wall_seconds for run in own):.0f} s",
            *(
                format(mean(run.scores[at] for run in own), ".1%" if at < 3 else ".3f")
                for at in range(4)
            ),
        ]
        for name, own in runs.items()
        if own
    ]
    print_table(["", "Whole command", "Analogies", "Semantic", "Syntactic", "Similarity"], rows)


if __name__ == "__main__":
    main()
