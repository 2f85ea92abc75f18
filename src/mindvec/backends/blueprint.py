"""What a run's model is made of, besides its settings. It is the same on every rank."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mindvec.config import Config
from mindvec.corpus.subwords import Hashes
from mindvec.corpus.vocabulary import Vocabulary
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import expected_pairs
from mindvec.kernels.layout import Anchors, Floats, WordSubwords, zero_table
from mindvec.model.origin import Origin
from mindvec.model.skipgram import SkipGram
from mindvec.objectives import LOSSES


@dataclass(frozen=True)
class Blueprint:
    corpus: PreparedCorpus
    vocabulary: Vocabulary  # the corpus's, and then any earlier words with a count of 0
    origin: Origin | None = None
    teacher: Floats | None = None  # unit rows for the corpus's words; zeros for one that it lacks
    hashes: Hashes | None = None  # of the subwords
    pieces: WordSubwords | None = None
    teacher_identity: str | None = None

    def new_model(self, config: Config, columns: int = 0) -> SkipGram:
        uses_cosines = LOSSES[config.loss].is_ranking or config.teacher is not None
        return SkipGram(
            len(self.vocabulary),
            config.emb_size,
            seed=config.seed,
            columns=columns,
            subwords=0 if self.hashes is None else len(self.hashes),
            unit_rows=uses_cosines,
            # In fixed point the first steps would round to nothing, and a mean of rows is short.
            wide_start=config.fixed_point or config.inputs_are_means,
            # A mean of hundreds of rows is too short to move output rows away from zero.
            random_outputs=config.subwords and config.model == "cbow",
            smoothing=config.label_smoothing,
        )

    def anchors(self, config: Config, columns: int = 0) -> Anchors | None:
        """The pull of an epoch is the same for every row, so it is spread over the row's pairs."""
        if not self.origin or not (config.l2sp or config.freeze):
            return None
        words = len(self.corpus.vocabulary)
        start = zero_table(words, columns or config.emb_size)
        start[:, : config.emb_size] = self.origin.start[:words]
        strengths = np.inf if config.freeze else config.l2sp / expected_pairs(config, self.corpus)
        with np.errstate(over="ignore"):
            return Anchors(start, np.where(self.origin.known[:words], strengths, 0).astype("f4"))

    def row_counts(self) -> dict[str, np.typing.NDArray[np.int64]]:
        """For each table, how often the text has each row that is trained. They only fall."""
        words = self.corpus.vocabulary.counts
        counts = {"input_table": words, "output_table": words}
        if self.pieces:
            of_words = np.repeat(words, np.diff(self.pieces.starts))
            counts["subword_table"] = np.bincount(self.pieces.rows, of_words).astype(np.int64)
        return counts
