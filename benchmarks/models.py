"""Subwords against fastText, and CBOW against gensim's, from raw text to vectors.txt."""

from harness import parser, print_ratios, print_runs, run_mindvec, run_peer

PARTS = "subwords", "cbow"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    flags = arguments.parse_args()
    cbow, gensim, subwords, fasttext = [], [], [], []
    for seed in range(1, flags.seeds + 1):
        options = {"threads": flags.threads, "seed": seed}
        is_middle = seed == (flags.seeds + 1) // 2  # a peer runs once, since it takes minutes
        if "cbow" in flags.parts:
            cbow.append(run_mindvec(flags.corpus, model="cbow", **options))
            if is_middle:
                gensim.append(run_peer("gensim", flags.corpus, model="cbow", **options))
        if "subwords" in flags.parts:
            subwords.append(run_mindvec(flags.corpus, subwords=True, **options))
            if is_middle:
                fasttext.append(run_peer("fasttext", flags.corpus, threads=flags.threads))
    if subwords:
        print_runs({"fastText": fasttext, "`--subwords`": subwords})
        print_ratios("Subwords", subwords, fasttext * flags.seeds)
    if cbow:
        print_runs({"gensim, CBOW": gensim, "`--model cbow`": cbow})
        print_ratios("CBOW", cbow, gensim * flags.seeds)


if __name__ == "__main__":
    main()
