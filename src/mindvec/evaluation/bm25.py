"""BM25 (Robertson and Zaragoza, 2009), with Lucene's IDF and its default constants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mindvec.text.numbered_texts import NumberedTexts
from mindvec.text.unspaced import with_characters_apart

_K1, _B = 1.2, 0.75


class Bm25:
    """Splits texts into lower-case words or by jieba, whichever tokenizer a model has.

    Without jieba, each character of a script that has no spaces is a word.
    """

    def __init__(self, queries: Sequence[str], documents: Sequence[str], tokenizer: str) -> None:
        texts = [*queries, *documents]
        if tokenizer != "jieba":
            texts, tokenizer = list(map(with_characters_apart, texts)), "words"
        tokens = NumberedTexts.split(texts, tokenizer)
        terms, counts = tokens.terms()
        arrays = counts.astype(np.float32), terms.ids, terms.starts
        rows = csr_array(arrays, (len(terms), max(len(terms.words), 1)))
        self._queries, weighted = rows[: len(queries)], rows[len(queries) :]

        having = np.bincount(weighted.indices, minlength=rows.shape[1])
        idf = np.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
        lengths = tokens.lengths[len(queries) :]
        slowing = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
        saturated = weighted.data / (weighted.data + slowing.repeat(np.diff(weighted.indptr)))
        weighted.data[:] = idf[weighted.indices] * (_K1 + 1) * saturated
        self._by_word = weighted.T.tocsr()

    def scores(self, queries: slice) -> NDArray[Any]:
        """Returns the score of every document for each of these queries."""
        return np.asarray((self._queries[queries] @ self._by_word).toarray())
