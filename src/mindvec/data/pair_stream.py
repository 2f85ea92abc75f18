"""Pairs of texts as a stream of ids, which is stored like any corpus, and back.

Each text is a line, and an empty line ends each group of texts that belong together. A group is a
query with its answer, or all texts of one label.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import stream_of
from mindvec.data.text_pairs import TextPairs
from mindvec.kernels.counter import TokenCounter, listed
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.text.numbered_texts import NumberedTexts
from mindvec.text.vocabulary import Vocabulary
from mindvec.text.word_choice import WordLimits, choose_words


class PairStream:
    """An IdStream. `pairs` are the rows that it holds, and `left_out` counts the others."""

    def __init__(
        self, pairs: TextPairs, texts: NumberedTexts, min_count: int, limits: WordLimits
    ) -> None:
        counts, counter = np.zeros(len(texts.words), np.int64), TokenCounter()
        for piece in texts.pieces(pairs.texts_of_rows.ravel()):
            np.add.at(counts, piece.ids, 1)
        counter.add_listing(listed(texts.words), counts)
        chosen = choose_words(counter, counts, min_count, limits)
        self.vocabulary = Vocabulary([texts.words[at] for at in chosen], counts[chosen])
        self.tokens_read, self.phrases = int(counts.sum()), limits.known_phrases
        self._texts, self._new_ids = texts, np.full(len(counts), NO_WORD, np.int32)
        self._new_ids[chosen] = np.arange(len(chosen))
        self.left_out = Counter[str]()
        has_words = texts.sums((self._new_ids != NO_WORD).astype(np.int64)) > 0
        self.pairs = pairs.usable(has_words, self.left_out)

    def ids(self) -> Iterator[Ids]:
        pairs, done = self.pairs, 0
        if pairs.has_labels:
            order = np.argsort(pairs.second, kind="stable")
            lines, groups = pairs.first[order], pairs.second[order]
        else:
            lines, groups = pairs.texts_of_rows.T.ravel(), np.arange(len(pairs)).repeat(2)
        line_ends = 1 + (np.diff(groups, append=-1) != 0)
        for piece in self._texts.pieces(lines):
            ids = self._new_ids[piece.ids]
            is_kept = ids != NO_WORD
            ends = np.cumsum(is_kept)[piece.starts[1:] - 1]
            yield np.insert(ids[is_kept], ends.repeat(line_ends[done:][: len(piece)]), NO_WORD)
            done += len(piece)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.tokens_read}\n{self.vocabulary.tsv}".encode())
        digest.update(self.phrases.tsv.encode() if self.phrases else b"")
        for ids in self.ids():
            digest.update(ids.data)
        return digest.hexdigest()


def stored_groups(corpus: PreparedCorpus) -> tuple[NumberedTexts, NDArray[np.int64]]:
    """Returns the texts of a stored PairStream, and the number of texts in each group."""
    stream = np.concatenate([*stream_of(corpus), np.full(2, NO_WORD, np.int32)])
    lines = NumberedTexts.of_lines(corpus.vocabulary.words, stream)
    sizes = np.diff(np.flatnonzero(lines.lengths == 0), prepend=-1) - 1
    return NumberedTexts(lines.words, lines.ids, lines.lengths[lines.lengths > 0]), sizes[sizes > 0]
