"""A run at the default settings for a bare kernel: in memory, and with numpy alone."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from mindvec.corpus.scan import ScannedText
from mindvec.corpus.sources import open_source
from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS, cut_blocks
from mindvec.data.plan import Plan
from mindvec.kernels.layout import Blocks, Floats, padded_columns, zero_table
from mindvec.kernels.sampling import Sampling, noise_probabilities
from mindvec.training.schedule import PolynomialDecay
from mindvec.vectors.word_vectors import WordVectors


class BareRun:
    SAMPLING: ClassVar = {"sample": 1e-4, "ns_exponent": 0.75, "window": 5}
    RATE, NEGATIVES, MIN_COUNT = 0.05, 5, 5

    def __init__(self, corpus: Path, dimensions: int = 128, epochs: int = 5) -> None:
        with contextlib.redirect_stderr(io.StringIO()):  # a bar would need tqdm
            text = ScannedText(open_source(corpus), self.MIN_COUNT, io.BytesIO())
        self.vocabulary, self.dimensions, self.epochs = text.vocabulary, dimensions, epochs
        self.raw_words = text.tokens_read * epochs
        tokens = np.stack(list(cut_blocks(text.ids(), BLOCK_TOKENS, HALO_TOKENS)))
        self.blocks = Blocks(tokens, np.arange(len(tokens), dtype=np.int32), HALO_TOKENS)

    def sampling(self, seed: int) -> Sampling:
        options = {"seed": seed, "negatives": self.NEGATIVES}
        return Sampling.from_counts(self.vocabulary.counts, **options, **self.SAMPLING)

    def fresh_tables(self, seed: int) -> list[Floats]:
        words, dimensions = len(self.vocabulary), self.dimensions
        tables = [zero_table(words, padded_columns(dimensions)) for _ in range(2)]
        uniform = np.random.default_rng(seed).random((words, dimensions), np.float32)
        tables[0][:, :dimensions] = (2 * uniform - 1) / dimensions
        return tables

    def steps(self, most_blocks: int, seed: int) -> Iterator[tuple[int, Blocks, list[float]]]:
        """Each step's epoch, blocks, and first and last rate."""
        plan = Plan.with_round_size(len(self.blocks.indices), self.epochs, most_blocks, seed)
        schedule = PolynomialDecay(self.RATE, self.RATE / 500, plan.round_count, 1)
        for round_ in plan.rounds():
            blocks = Blocks(self.blocks.tokens[round_.blocks], np.int32(round_.blocks), HALO_TOKENS)
            yield round_.epoch, blocks, schedule.at([round_.number, round_.number + 1]).tolist()

    def vectors(self, input_table: Floats) -> WordVectors:
        """Centered, as a run exports them."""
        rows = input_table[:, : self.dimensions]
        weights = noise_probabilities(self.vocabulary.counts, self.SAMPLING["ns_exponent"])
        return WordVectors(self.vocabulary.words, rows - weights @ rows)
