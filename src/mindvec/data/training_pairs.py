"""`TrainingPairs`: the stored groups of texts in memory, and the pairs of each epoch.

A batch needs texts from all over the data, or it would hold few labels. So the blocks are read
once, and an epoch shuffles single pairs.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mindvec.data.pair_stream import stored_groups
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.text_keys import text_keys
from mindvec.kernels.layout import Floats
from mindvec.text.numbered_texts import Places, places_in, weight_of_repeats


class TrainingPairs:
    """A group of two texts is one pair. In a larger group, each text draws a partner."""

    def __init__(self, corpus: PreparedCorpus) -> None:
        lines, sizes = stored_groups(corpus)
        _, firsts, self._texts = np.unique(text_keys(lines), return_index=True, return_inverse=True)
        self.terms, counts = lines.terms(firsts)  # of the distinct texts
        self.term_weights = weight_of_repeats(counts)

        starts, sizes = (np.cumsum(sizes) - sizes).repeat(sizes), sizes.repeat(sizes)  # by line
        self._queries = np.flatnonzero((sizes > 2) | (starts == np.arange(len(lines))))
        self._starts, self._sizes = starts[self._queries], sizes[self._queries]
        # All queries of one answer share a group, which has that answer's number.
        groups = np.where(sizes > 2, len(firsts) + starts, self._texts[starts + 1])
        shape = len(firsts), len(firsts) + len(lines)
        self._groups = csr_array((np.ones(len(lines), bool), (self._texts, groups)), shape)

    def __len__(self) -> int:
        return len(self._queries)

    def of_epoch(self, seed: int, epoch: int) -> Places:
        """Returns the numbers of each pair's two texts, as [2, pairs], in a random order."""
        generator = np.random.default_rng([seed, epoch])
        offsets = self._queries - self._starts + generator.integers(1, self._sizes)
        pairs = self._texts[np.stack([self._queries, self._starts + offsets % self._sizes])]
        return np.asarray(pairs[:, generator.permutation(len(self))])

    def are_related(self, queries: Places, answers: Places) -> NDArray[np.bool_]:
        """Marks each query and answer that belong together, and so are no negative example."""
        texts, places = np.unique(np.append(queries, answers), return_inverse=True)
        cells, lengths = places_in(self._groups.indptr, texts)
        groups, columns = np.unique(self._groups.indices[cells], return_inverse=True)
        arrays = np.ones(len(cells), bool), columns, np.append(0, np.cumsum(lengths))
        own = csr_array(arrays, (len(texts), len(groups)))
        rows, columns = (
            np.unique(p, return_inverse=True) for p in np.split(places, [len(queries)])
        )
        shared = (own[rows[0]] @ own[columns[0]].T).toarray()
        return np.asarray(shared[rows[1]][:, columns[1]])

    def inverse_frequencies(self, words: int) -> Floats:
        """Returns the smoothed IDF of this many words. Any beyond the text's are the rarest."""
        texts = np.bincount(self.terms.ids, minlength=words)
        return np.asarray(1 + np.log((len(self.terms) + 1) / (texts + 1)), np.float32)

    def expected_terms(self) -> NDArray[np.float64]:
        """Returns for each word about how many texts of an epoch have it, before dropout."""
        uses = np.bincount(self.of_epoch(0, 0).ravel(), minlength=len(self.terms))
        counts = np.bincount(self.terms.ids, uses.repeat(self.terms.lengths), len(self.terms.words))
        return np.asarray(np.maximum(counts, 1))
