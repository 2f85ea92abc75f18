"""How the graph back end's sparse steps add their updates to a table."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.kernels.layout import Anchors

_COUNTERS = 1 << 16


class RowMover(nn.Cell):
    """Adds updates to a table. Arguments have a row for each occurrence of a word in the batch."""

    def __init__(self, table: ms.Parameter, device: str, anchors: Anchors | None = None) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.is_anchored = table, anchors is not None
        # Only ScatterAdd is documented to add up repeated ids on every device. On CPU IndexAdd does
        # too, in under half the time.
        self.add_rows = ops.IndexAdd(0) if device == "CPU" else ops.ScatterAdd()
        if anchors:  # the slack, 1 / strength, stays finite for a frozen row
            slack = (1 / np.maximum(anchors.strengths, 1e-30)).astype(np.float32)
            self.start = ms.Parameter(anchors.start, "start", requires_grad=False)
            self.slack = ms.Parameter(slack, "slack", requires_grad=False)

    def rates(self, ids: ms.Tensor, loads: ms.Tensor, rate: ms.Tensor, limit: float) -> ms.Tensor:
        """Returns each row's rate: `rate`, capped so that rate * summed load <= `limit`."""
        sums = ops.maximum(self.row_sums(ids, loads), 1e-6)
        return ops.minimum(ms.Tensor(limit, ms.float32) / sums, rate)

    def row_sums(self, ids: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
        """Returns for each id the sum of its word's values.

        Each frequent word has its own counter. The other words share counters, which can only
        overstate a sum and seldom does so by enough to matter.
        """
        counters = ops.minimum(ids, _COUNTERS + ops.floor_mod(ids, _COUNTERS)).reshape(-1)
        size = min(self.table.shape[0], 2 * _COUNTERS)
        return ops.gather(ops.UnsortedSegmentSum()(values.reshape(-1), counters, size), counters, 0)

    def anchored(
        self, ids: ms.Tensor, updates: ms.Tensor, rates: ms.Tensor, pairs: ms.Tensor
    ) -> ms.Tensor:
        """Returns the updates with L2-SP. Their sum matches reference.skipgram.regularise."""
        ids, pairs = ids.reshape(-1), pairs.reshape(-1)
        slack = ops.gather(self.slack, ids, 0)
        divisor = ops.maximum(slack + rates * self.row_sums(ids, pairs), 1e-30)
        distance = ops.gather(self.table, ids, 0) - ops.gather(self.start, ids, 0)
        kept, decay = (slack / divisor).reshape(-1, 1), (rates * pairs / divisor).reshape(-1, 1)
        return kept * updates.reshape(distance.shape) - decay * distance

    def construct(self, ids: ms.Tensor, updates: ms.Tensor) -> ms.Tensor:
        return self.add_rows(self.table, ids.reshape(-1), updates.reshape(-1, self.table.shape[1]))
