"""fastText doing what `mindvec train --subwords` does: raw text in, vectors.txt out."""

import argparse
import json
import time
from pathlib import Path

import fasttext

import mindvec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train_data_dir", type=Path, required=True)
    parser.add_argument("--output_dir", type=Path, required=True)
    for name, default in {"threads": 2, "train_epoch": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    flags = parser.parse_args()

    started = time.perf_counter()  # its pass over the vocabulary cannot be timed apart
    model = fasttext.train_unsupervised(
        str(flags.train_data_dir), dim=128, epoch=flags.train_epoch, thread=flags.threads, verbose=0
    )
    seconds = time.perf_counter() - started
    vectors = mindvec.WordVectors(model.words, list(map(model.get_word_vector, model.words)))
    mindvec.export(vectors, flags.output_dir / "vectors.txt")
    with flags.train_data_dir.open("rb") as file:
        raw_words = sum(len(line.split()) for line in file) * flags.train_epoch
    (flags.output_dir / "metrics.json").write_text(
        json.dumps({"words_per_second": raw_words / seconds})
    )


if __name__ == "__main__":
    main()
