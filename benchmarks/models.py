"""Subwords against fastText, and CBOW against gensim's, from raw text to vectors.txt."""

from harness import parser, print_ratios, print_runs, run_mindvec, run_peer


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--threads", type=int, default=2)
    flags = arguments.parse_args()
    cbow, gensim, subwords, fasttext = [], [], [], []
    for seed in range(1, flags.seeds + 1):
        options = {"threads": flags.threads, "seed": seed}
        gensim.append(run_peer("gensim", flags.corpus, model="cbow", **options))
        cbow.append(run_mindvec(flags.corpus, model="cbow", **options))
        subwords.append(run_mindvec(flags.corpus, subwords=True, **options))
        if seed == (flags.seeds + 1) // 2:  # it takes as long as all the rest together
            fasttext.append(run_peer("fasttext", flags.corpus, threads=flags.threads))
    print_runs(
        {
            "fastText": fasttext,
            "`--subwords`": subwords,
            "gensim, CBOW": gensim,
            "`--model cbow`": cbow,
        }
    )
    print_ratios("Subwords", subwords, fasttext * flags.seeds)
    print_ratios("CBOW", cbow, gensim)


if __name__ == "__main__":
    main()
