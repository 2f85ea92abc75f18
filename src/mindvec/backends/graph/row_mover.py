"""How the graph engine's sparse steps put their changes back into a table."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.kernels.layout import Anchors

_COUNTERS = 1 << 16


class RowMover(nn.Cell):
    """Its arguments have a row for each occurrence of a word in the batch."""

    def __init__(self, table: ms.Parameter, device: str, anchors: Anchors | None = None) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.is_anchored = table, anchors is not None
        # Only ScatterAdd is documented to add up repeated ids on every device. On CPU IndexAdd does
        # too, in under half the time.
        self.add_rows = ops.IndexAdd(0) if device == "CPU" else ops.ScatterAdd()
        if anchors:
            slack = (1 / np.maximum(anchors.strengths, 1e-30)).astype(np.float32)
            self.start = ms.Parameter(anchors.start, "start", requires_grad=False)
            self.slack = ms.Parameter(slack, "slack", requires_grad=False)

    def rates(self, ids: ms.Tensor, pulls: ms.Tensor, rate: ms.Tensor, most: float) -> ms.Tensor:
        """`rate`, or less where that times a row's sum of pulls would be above `most`."""
        sums = ops.maximum(self.row_sums(ids, pulls), 1e-6)
        return ops.minimum(ms.Tensor(most, ms.float32) / sums, rate)

    def row_sums(self, ids: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
        """Each frequent word has a counter of its own. The rest share as many again, which can only
        overstate a sum, and seldom does so by enough to matter.
        """
        counters = ops.minimum(ids, _COUNTERS + ops.floor_mod(ids, _COUNTERS)).reshape(-1)
        size = min(self.table.shape[0], 2 * _COUNTERS)
        return ops.gather(ops.UnsortedSegmentSum()(values.reshape(-1), counters, size), counters, 0)

    def anchored(
        self, ids: ms.Tensor, steps: ms.Tensor, rates: ms.Tensor, pairs: ms.Tensor
    ) -> ms.Tensor:
        """The steps under L2-SP: together they are backends.reference.skipgram.regularise."""
        ids, pairs = ids.reshape(-1), pairs.reshape(-1)
        slack = ops.gather(self.slack, ids, 0)
        divisor = ops.maximum(slack + rates * self.row_sums(ids, pairs), 1e-30)
        distance = ops.gather(self.table, ids, 0) - ops.gather(self.start, ids, 0)
        kept, pulled = (slack / divisor).reshape(-1, 1), (rates * pairs / divisor).reshape(-1, 1)
        return kept * steps.reshape(distance.shape) - pulled * distance

    def construct(self, ids: ms.Tensor, steps: ms.Tensor) -> ms.Tensor:
        return self.add_rows(self.table, ids.reshape(-1), steps.reshape(-1, self.table.shape[1]))
