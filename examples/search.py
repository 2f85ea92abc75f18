"""Searches documents: python examples/search.py MODEL DOCUMENTS.txt QUERY ...

MODEL was trained with `mindvec train --pairs`. The file has a document on each line.
"""

import sys
from pathlib import Path

import mindvec

lines = Path(sys.argv[2]).read_text(encoding="utf-8-sig").splitlines()
documents, queries = list(dict.fromkeys(filter(str.strip, lines))), sys.argv[3:]
encoder = mindvec.TextEncoder(mindvec.load(sys.argv[1])).fit(documents)

# Each document is the key of its own vector. An index takes at least 1,000 of them.
collection = mindvec.WordVectors(documents, encoder.transform(documents))
index = mindvec.NeighbourIndex.build(collection) if len(documents) >= 1000 else None

results = collection.neighbours(list(encoder.transform(queries)), topn=3, indexer=index)
for query, found in zip(queries, results, strict=True):
    print(query)
    for document, cosine in found:
        print(f"  {cosine:.2f}  {document}")
