"""Hierarchical softmax against gensim's `hs=1, negative=0`, from raw text to vectors.txt."""

from harness import parser, print_ratios, print_runs, run_mindvec, run_peer


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--train_epoch", type=int, default=2)
    flags = arguments.parse_args()
    options = {"threads": flags.threads, "train_epoch": flags.train_epoch}
    runs = {}
    for model in ("skipgram", "cbow"):
        options |= {"loss": "hierarchical_softmax", "model": model}
        gensim = [run_peer("gensim", flags.corpus, **options)]  # once, since it takes minutes
        own = [run_mindvec(flags.corpus, seed=n, **options) for n in range(1, flags.seeds + 1)]
        print_ratios(model, own, gensim * flags.seeds)
        runs |= {f"gensim, {model}": gensim, f"mindvec, {model}": own}
    print_runs(runs)


if __name__ == "__main__":
    main()
