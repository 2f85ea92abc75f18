"""What all steps share: sums that stay with the graph until the host asks for them."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.kernels.layout import Floats, Tally
from mindvec.model.losses import constant
from mindvec.model.objectives import Terms


class TallyingStep(nn.Cell):
    """A training step that accumulates the first `count` sums of a Tally."""

    def __init__(self, count: int, dtype: type) -> None:
        super().__init__(auto_prefix=False)
        self._zeros: np.typing.NDArray[np.floating[Any]] = np.zeros(count, dtype)
        self.tally = ms.Parameter(self._zeros.copy(), "tally", requires_grad=False)

    def rate_column(self, rates: Floats) -> Floats:
        """Returns the step's last argument, given the learning rate at even places along it."""
        return rates

    def tallied(self, sums: ms.Tensor) -> ms.Tensor:
        ops.assign(self.tally, self.tally + sums)
        return sums

    def tallied_terms(self, loss: ms.Tensor, pairs: ms.Tensor, terms: Terms) -> ms.Tensor:
        sums = [loss, pairs, constant(0)] + [t[0] for t in terms] + [t[1] for t in terms]
        return self.tallied(ops.concat([value.reshape(1) for value in sums]))

    def optimizer_state(self) -> list[ms.Parameter]:
        return []

    def take_tally(self) -> Tally:
        """The sums since the last call."""
        tally = Tally.from_sums(self.tally.asnumpy().tolist())
        self.tally.set_data(ms.Tensor(self._zeros.copy()))
        return tally
