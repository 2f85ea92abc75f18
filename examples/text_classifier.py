"""A classifier on sentence vectors: python examples/text_classifier.py VECTORS LABELLED.csv

The CSV file has the columns `text` and `label`.
"""

import csv
import sys
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import mindvec

with Path(sys.argv[2]).open(encoding="utf-8-sig", newline="") as file:
    rows = list(csv.DictReader(file))
texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]
classifier = make_pipeline(
    mindvec.TextEncoder(sys.argv[1]), LogisticRegression(C=0.1, max_iter=1000)
)
print(f"accuracy {cross_val_score(classifier, texts, labels).mean():.3f}")
