"""Sentence vectors beside TF-IDF: similarity, classification and the time to encode."""

import argparse
import csv
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from scoring import print_table
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import normalize

import mindvec
from mindvec.evaluation.reading import read_test_set

TIMED_TEXTS = 100_000


def similarity(encoder, pairs) -> float:
    rows = normalize(encoder.transform(pairs.sentences))
    multiply = np.multiply if isinstance(rows, np.ndarray) else type(rows).multiply
    cosines = np.asarray(multiply(rows[::2], rows[1::2]).sum(axis=1)).ravel()
    return spearmanr(cosines, pairs.ratings).statistic


def accuracy(encoder, path: Path) -> float:
    """Trains on half of the texts with one label, at the regularisation that suits the encoder."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        records = [(r["text"], r["label"]) for r in csv.DictReader(file) if "|" not in r["label"]]
    texts, labels = zip(*records, strict=True)
    train, test, known, wanted = train_test_split(texts, labels, test_size=0.5, random_state=0)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.01, 0.1, 1, 10, 100]}, cv=3)
    return search.fit(encoder.fit_transform(train), known).score(encoder.transform(test), wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=Path, required=True)
    parser.add_argument("--fit", type=Path, required=True, help="sentence pairs to fit on")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="sentence pairs to score")
    parser.add_argument("--labelled", type=Path, nargs="*", default=[], help="CSV: text, label")
    flags = parser.parse_args()
    vectors, sentences = mindvec.load(flags.vectors), read_test_set(flags.fit).sentences
    test_sets = list(map(read_test_set, flags.pairs))
    many = list(islice(cycle(sentences), TIMED_TEXTS))
    encoders = {
        "TF-IDF": TfidfVectorizer(),
        "`text_vectors`": mindvec.TextEncoder(
            vectors, weights="equal", unknown_weight=0, whiten=False
        ),
        "`TextEncoder`, `unknown_weight=0`": mindvec.TextEncoder(vectors, unknown_weight=0),
        "`TextEncoder`": mindvec.TextEncoder(vectors),
    }
    rows = []
    for name, encoder in encoders.items():
        encoder.fit(sentences)
        scores = [similarity(encoder, pairs) for pairs in test_sets]
        scores += [accuracy(clone(encoder), path) for path in flags.labelled]
        started = time.perf_counter()
        encoder.transform(many)
        seconds = time.perf_counter() - started
        rows.append([name, *(f"{100 * score:.1f}" for score in scores), f"{seconds:.2f} s"])
    names = [path.stem for path in (*flags.pairs, *flags.labelled)]
    print_table(["", *names, f"{TIMED_TEXTS:,} texts"], rows)


if __name__ == "__main__":
    main()
