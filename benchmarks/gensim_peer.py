"""gensim doing what `mindvec train` does by default: raw text in, vectors.txt out."""

import argparse
import json
import time
from pathlib import Path

from gensim.models import Word2Vec


def new_model(
    emb_size: int = 128,
    model: str = "skipgram",
    threads: int = 2,
    seed: int = 1,
    min_count: int = 5,
    loss: str = "negative_sampling",
) -> Word2Vec:
    options = {"window": 5, "negative": 5, "min_count": min_count, "sample": 1e-4, "alpha": 0.05}
    if loss == "hierarchical_softmax":
        options |= {"hs": 1, "negative": 0}
    return Word2Vec(
        sg=model == "skipgram", vector_size=emb_size, workers=threads, seed=seed, **options
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train_data_dir", required=True)
    parser.add_argument("--output_dir", type=Path, required=True)
    for name, default in {"threads": 2, "seed": 1, "train_epoch": 5, "emb_size": 128}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--model", choices=["skipgram", "cbow"], default="skipgram")
    losses = ["negative_sampling", "hierarchical_softmax"]
    parser.add_argument("--loss", choices=losses, default=losses[0])
    parser.add_argument("--min_count", type=int, default=5)
    parser.add_argument(
        "--share", type=float, default=1, help="train this share of each epoch; write no vectors"
    )
    flags = parser.parse_args()

    model = new_model(
        flags.emb_size, flags.model, flags.threads, flags.seed, flags.min_count, flags.loss
    )
    model.build_vocab(corpus_file=flags.train_data_dir)
    if flags.share < 1:
        # Or the output table's page faults would weigh more than in a whole epoch.
        (model.syn1 if model.hs else model.syn1neg).fill(0)
    started = time.perf_counter()
    _, raw_words = model.train(
        corpus_file=flags.train_data_dir,
        total_words=int(flags.share * model.corpus_total_words),  # each worker stops at its part
        epochs=flags.train_epoch,
    )
    seconds = time.perf_counter() - started
    if flags.share == 1:
        model.wv.save_word2vec_format(flags.output_dir / "vectors.txt")
    (flags.output_dir / "metrics.json").write_text(
        json.dumps(
            {
                "words_per_second": raw_words / seconds,
                "raw_words": raw_words,
                "words": len(model.wv),
            }
        )
    )


if __name__ == "__main__":
    main()
