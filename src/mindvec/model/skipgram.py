"""The SkipGram cell: two tables of vectors, and their loss."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.errors import InputError
from mindvec.io.writing import make_folder
from mindvec.kernels.layout import Floats, zero_table
from mindvec.model.losses import Layout, NegativeSampling
from mindvec.model.table_layout import random_rows, table_layouts
from mindvec.vectors.formats.text import write_text_vectors
from mindvec.vectors.word_vectors import WordVectors


class SkipGram(nn.Cell):
    """A context's row of `input_table` is scored against rows of `output_table`.

    The input rows are the word vectors. `columns` widens both tables with columns of zeros, which
    training leaves at zero and which are never saved. `subwords` adds a table of that many further
    input rows. `unit_rows` starts all rows at about unit length, for losses that take cosines.
    `wide_start` starts the input rows at a length of about 0.4, where they would be far shorter.
    `random_outputs` starts the output rows like the input rows, and not at zero.
    `smoothing` is the label smoothing. `joint` adds `cbow_table`, the output rows of the joint
    model's CBOW. Without `outputs`, the cell only holds the input rows for another step.
    """

    def __init__(
        self,
        vocab_size: int,
        emb_size: int,
        *,
        seed: int = 1,
        columns: int = 0,
        subwords: int = 0,
        unit_rows: bool = False,
        wide_start: bool = False,
        random_outputs: bool = False,
        smoothing: float = 0.0,
        joint: bool = False,
        outputs: bool = True,
    ) -> None:
        super().__init__()
        self.vocab_size, self.emb_size = vocab_size, emb_size
        layouts = table_layouts(
            vocab_size, emb_size, subwords, unit_rows, wide_start, random_outputs, joint, outputs
        )
        tables = {name: zero_table(rows, columns or emb_size) for name, rows, _ in layouts}
        self.layouts, self.table_names = layouts, list(tables)
        for name, table in tables.items():
            setattr(self, name, shared_parameter(table, name))
        # Only now: making a Parameter briefly copies it, and untouched zeros take no memory.
        for name, rows, values in random_rows(layouts, emb_size, seed):
            tables[name][rows, :emb_size] = values
        for name, table in tables.items():
            getattr(self, name).set_data(ms.Tensor.from_numpy(table))
        self.layout, self.loss = Layout(), NegativeSampling(smoothing)
        self.score = ops.BatchMatMul(transpose_b=True)

    def construct(self, c_words: ms.Tensor, p_words: ms.Tensor, n_words: ms.Tensor) -> ms.Tensor:
        """The negative-sampling loss per real pair, or 0 if there is none.

        `c_words` is [samples] or [samples, slots], with -1 as padding. Each is paired with its
        sample's `p_words` [samples] and set against its `n_words` [samples, negatives].
        """
        contexts, outputs, weights, pairs = self.layout(c_words, p_words, n_words)
        return self.summed_loss(contexts, outputs, weights) / ops.maximum(pairs, 1.0)

    def summed_loss(self, contexts: ms.Tensor, outputs: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
        inputs = ops.gather(self.input_table, contexts, 0)
        return self.loss(self.score(inputs, ops.gather(self.output_table, outputs, 0)), weights)

    def save_w2v_emb(
        self, folder: str | os.PathLike[str], id2word: Mapping[int, str] | Sequence[str]
    ) -> None:
        """Writes the input rows to vectors.txt in `folder`."""
        if len(id2word) != self.vocab_size:
            raise InputError(
                f"id2word has {len(id2word)} words, but the model has {self.vocab_size}"
            )
        words = [id2word[row] for row in range(self.vocab_size)]
        make_folder(Path(folder))
        write_text_vectors(
            WordVectors(words, self.tables()["input_table"]), Path(folder, "vectors.txt")
        )

    def tables(self) -> dict[str, Floats]:
        """The tables by name, without any spare columns. On CPU they are views, not copies."""
        return {n: getattr(self, n).asnumpy()[:, : self.emb_size] for n in self.table_names}

    def set_table(self, name: str, values: Floats) -> None:
        parameter = getattr(self, name)
        if ms.get_context("device_target") == "CPU":  # in place, to need no further table
            parameter.asnumpy()[:, : self.emb_size] = values
            return
        table = zero_table(*parameter.shape)
        table[:, : self.emb_size] = values
        parameter.set_data(ms.Tensor.from_numpy(table))


def shared_parameter(array: np.typing.NDArray[np.generic], name: str) -> ms.Parameter:
    """A Parameter that on CPU lives in the array's own memory, and so keeps its alignment.

    Parameter's constructor would copy it to a buffer that starts 16 bytes off a cache line.
    """
    tensor = ms.Tensor.from_numpy(array)
    parameter = ms.Parameter(ms.Tensor.from_numpy(array), name=name)
    parameter.set_data(tensor)
    return parameter
