"""A run at the default settings for a bare kernel: in memory, and with numpy alone."""

import contextlib
import copy
import io
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS, cut_blocks
from mindvec.data.plan import Plan
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.text.sources import open_source
from mindvec.kernels.layout import Blocks, Floats, padded_columns, zero_table
from mindvec.kernels.sampling import Sampling, noise_probabilities
from mindvec.model.table_layout import TableLayout, random_rows, table_layouts
from mindvec.text.subwords import choose_subwords
from mindvec.training.schedule import PolynomialDecay
from mindvec.vectors.word_vectors import WordVectors

# A machine with only numpy lacks zlib-ng, and zlib gives the same checksums.
sys.modules.setdefault("zlib_ng", SimpleNamespace(zlib_ng=zlib))


class BareRun:
    SAMPLING: ClassVar = {"sample": 1e-4, "ns_exponent": 0.75, "window": 5}
    NEGATIVES, MIN_COUNT, MAX_SUBWORDS = 5, 5, 2_000_000
    rate, is_cbow, subwords, subword_count = 0.05, False, None, 0

    def __init__(self, corpus: Path, dimensions: int = 128, epochs: int = 5) -> None:
        # A bar would need tqdm.
        with contextlib.redirect_stderr(io.StringIO()), tempfile.TemporaryDirectory() as folder:
            text = ScannedText(open_source(corpus), self.MIN_COUNT, Path(folder))
            tokens = np.stack(list(cut_blocks(text.ids(), BLOCK_TOKENS, HALO_TOKENS)))
        self.vocabulary, self.dimensions, self.epochs = text.vocabulary, dimensions, epochs
        self.raw_words = text.tokens_read * epochs
        self.blocks = Blocks(tokens, np.arange(len(tokens), dtype=np.int32), HALO_TOKENS)

    def variant(self, dimensions: int, is_cbow: bool = False, subwords: bool = False) -> "BareRun":
        """Returns a run of another model on the same text, at that model's default rate."""
        run = copy.copy(self)
        run.dimensions, run.is_cbow = dimensions, is_cbow
        run.rate = round(0.05 + 0.01 * (is_cbow - subwords), 2)
        if subwords:
            words, counts = self.vocabulary.words, self.vocabulary.counts
            hashes, run.subwords = choose_subwords(words, counts, self.MAX_SUBWORDS)
            run.subword_count = len(hashes)
        return run

    @property
    def averages_rows(self) -> bool:
        return self.is_cbow or bool(self.subwords)

    def layouts(self, fixed_point: bool = False) -> list[TableLayout]:
        return table_layouts(
            len(self.vocabulary),
            self.dimensions,
            self.subword_count,
            wide_start=fixed_point or self.averages_rows,
            random_outputs=self.is_cbow and bool(self.subwords),
        )

    def sampling(self, seed: int) -> Sampling:
        options = {"seed": seed, "negatives": self.NEGATIVES}
        return Sampling.from_counts(self.vocabulary.counts, **options, **self.SAMPLING)

    def fresh_tables(self, seed: int) -> list[Floats]:
        """Returns the input table, with any subword rows after the words', and the output table."""
        words, columns = len(self.vocabulary), padded_columns(self.dimensions)
        inputs, outputs = (zero_table(words + more, columns) for more in (self.subword_count, 0))
        tables = {"input_table": inputs, "output_table": outputs, "subword_table": inputs[words:]}
        for name, rows, values in random_rows(self.layouts(), self.dimensions, seed):
            tables[name][rows, : self.dimensions] = values
        return [inputs, outputs]

    def steps(self, most_blocks: int, seed: int) -> Iterator[tuple[int, Blocks, list[float]]]:
        """Each step's epoch, blocks, and first and last rate."""
        plan = Plan.with_round_size(len(self.blocks.indices), self.epochs, most_blocks, seed)
        schedule = PolynomialDecay(self.rate, self.rate / 500, plan.round_count, 1)
        for round_ in plan.rounds():
            blocks = Blocks(self.blocks.tokens[round_.blocks], np.int32(round_.blocks), HALO_TOKENS)
            yield round_.epoch, blocks, schedule.at([round_.number, round_.number + 1]).tolist()

    def vectors(self, input_table: Floats) -> WordVectors:
        """Centered, as a run exports them. Any subword rows follow the words' in `input_table`."""
        words, table = len(self.vocabulary), input_table[:, : self.dimensions]
        rows = table[:words].copy()
        if self.subwords:
            firsts, sizes = self.subwords.starts[:-1], np.diff(self.subwords.starts)
            for k in range(sizes.max()):
                rows[sizes > k] += table[words + self.subwords.rows[firsts[sizes > k] + k]]
            rows /= 1 + sizes[:, None]
        weights = noise_probabilities(self.vocabulary.counts, self.SAMPLING["ns_exponent"])
        return WordVectors(self.vocabulary.words, rows - weights @ rows)
