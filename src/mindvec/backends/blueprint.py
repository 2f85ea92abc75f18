"""What a run's model is made of, besides its settings. It is the same on every rank."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import expected_pairs
from mindvec.data.training_pairs import TrainingPairs
from mindvec.kernels.layout import Anchors, Floats, WordSubwords, zero_table
from mindvec.model.huffman import HuffmanTree
from mindvec.model.origin import Origin
from mindvec.model.pair_weights import PairWeights
from mindvec.model.skipgram import SkipGram
from mindvec.model.table_layout import TableLayout, table_layouts, table_options
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES
from mindvec.text.subwords import Hashes
from mindvec.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Blueprint:
    corpus: PreparedCorpus
    vocabulary: Vocabulary  # the corpus's, and then any earlier words with a count of 0
    origin: Origin | None = None
    teacher: Floats | None = None  # unit rows for the corpus's words; zeros for one that it lacks
    hashes: Hashes | None = None  # of the subwords
    subwords: WordSubwords | None = None
    teacher_identity: str | None = None
    pairs: TrainingPairs | None = None  # of texts, if the corpus holds such
    # What checkpoints hold of the input, such as a graph's edges.
    input_arrays: dict[str, np.typing.NDArray[Any]] = field(default_factory=dict)

    @cached_property
    def pair_weights(self) -> PairWeights:
        assert self.pairs is not None
        idf = self.pairs.inverse_frequencies(len(self.vocabulary) + 1)
        return PairWeights.of(idf, self.origin, self.subwords)

    def table_layouts(self, spec: Settings) -> list[TableLayout]:
        return table_layouts(len(self.vocabulary), spec.emb_size, **self._table_options(spec))

    def new_model(self, spec: Settings) -> SkipGram:
        options: dict[str, Any] = {"seed": spec.seed, "smoothing": spec.label_smoothing}
        return SkipGram(len(self.vocabulary), spec.emb_size, **options | self._table_options(spec))

    def _table_options(self, spec: Settings) -> dict[str, Any]:
        return table_options(spec) | {"subwords": 0 if self.hashes is None else len(self.hashes)}

    def anchors(self, spec: Settings, columns: int = 0) -> Anchors | None:
        """Returns the starting rows and strengths for L2-SP or freezing, if the run has either.

        Every row is regularised equally in an epoch, so each of its pairs takes a share.
        """
        if not self.origin or not (spec.l2sp or spec.freeze):
            return None
        words = len(self.corpus.vocabulary)
        start = zero_table(words, columns or spec.emb_size)
        start[:, : spec.emb_size] = self.origin.start[:words]
        uses = (
            self.pairs.expected_terms if self.pairs else partial(expected_pairs, spec, self.corpus)
        )
        strengths = np.inf if spec.freeze else spec.l2sp / uses()
        with np.errstate(over="ignore"):
            return Anchors(start, np.where(self.origin.known[:words], strengths, 0).astype("f4"))

    def tree(self, spec: Settings) -> HuffmanTree | None:
        """Returns the Huffman tree, if the loss has one. Only the text's words get a leaf."""
        has_tree = LOSSES[spec.loss].has_tree
        return HuffmanTree.from_counts(self.corpus.vocabulary.counts) if has_tree else None

    def row_counts(self, spec: Settings) -> dict[str, np.typing.NDArray[np.int64]]:
        """Counts how often the text uses each trained row. The counts fall along each table."""
        words = self.corpus.vocabulary.counts
        counts = {"input_table": words} | ({} if spec.pairs else {"output_table": words})
        if spec.model == "joint":
            counts["cbow_table"] = words
        if tree := self.tree(spec):
            counts["output_table"] = np.append(tree.node_counts, 0)  # the last row is spare
        if self.subwords:
            counts["subword_table"] = self.subwords.summed_by_subword(words).astype(np.int64)
        return counts
