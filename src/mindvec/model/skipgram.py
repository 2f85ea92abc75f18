"""The SkipGram cell: two tables of vectors."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn

from mindvec.kernels.layout import Floats, zero_table


class SkipGram(nn.Cell):
    """A context's row of `input_table` is scored against rows of `output_table`.

    The input rows are the word vectors. `columns` widens both tables with columns of zeros, which
    training leaves at zero and which are never saved.
    """

    def __init__(self, vocab_size: int, emb_size: int, *, seed: int = 1, columns: int = 0) -> None:
        super().__init__()
        self.vocab_size, self.emb_size = vocab_size, emb_size
        input_table, output_table = (zero_table(vocab_size, columns or emb_size) for _ in range(2))
        _fill_uniform(input_table[:, :emb_size], 1 / emb_size, seed)
        self.input_table = shared_parameter(input_table, "input_table")
        self.output_table = shared_parameter(output_table, "output_table")

    def tables(self) -> dict[str, Floats]:
        """The tables by name, without any spare columns. On CPU they are views, not copies."""
        parameters = self.input_table, self.output_table
        return {table.name: table.asnumpy()[:, : self.emb_size] for table in parameters}


def shared_parameter(array: np.typing.NDArray[np.generic], name: str) -> ms.Parameter:
    """A Parameter that on CPU lives in the array's own memory, and so keeps its alignment.

    Parameter's constructor would copy it to a buffer that starts 16 bytes off a cache line.
    """
    tensor = ms.Tensor.from_numpy(array)
    parameter = ms.Parameter(ms.Tensor.from_numpy(array), name=name)
    parameter.set_data(tensor)
    return parameter


def _fill_uniform(table: Floats, bound: float, seed: int) -> None:
    generator = np.random.default_rng(seed)
    for rows in np.array_split(
        table, table.size // 2**18 + 1
    ):  # in pieces, to need no second table
        rows[:] = (2 * generator.random(rows.shape, np.float32) - 1) * bound
