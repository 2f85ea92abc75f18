"""How the graph back end's sparse steps read a table's rows, cap their rates and update them."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.backends.graph_mode.operators import operators_for
from mindvec.kernels.layout import Anchors


class RowMover(nn.Cell):
    """Adds updates to a table. Arguments have a value or a row for each id of a batch."""

    def __init__(self, table: ms.Parameter, device: str, anchors: Anchors | None = None) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.is_anchored = table, anchors is not None
        self.operators = operators_for(device)
        if anchors:  # the slack, 1 / strength, stays finite for a frozen row
            slack = (1 / np.maximum(anchors.strengths, 1e-30)).astype(np.float32)
            self.start = ms.Parameter(anchors.start, "start", requires_grad=False)
            self.slack = ms.Parameter(slack, "slack", requires_grad=False)

    def read(self, ids: ms.Tensor) -> ms.Tensor:
        """Returns the ids' rows, along a further axis."""
        return self.operators.gather(self.table, ids.reshape(-1)).reshape(*ids.shape, -1)

    def row_sums(self, counters: ms.Tensor, values: ms.Tensor, count: int = 0) -> ms.Tensor:
        """Returns for each id the sum of the values of all ids that have its counter.

        The counters are numbered below `count`, which by default is the number of ids.
        """
        sums = self.operators.sums_by_id(values.reshape(-1), counters, count or counters.size)
        return self.operators.gather(sums, counters).reshape(values.shape)

    def anchored(
        self,
        ids: ms.Tensor,
        updates: ms.Tensor,
        rates: ms.Tensor,
        pairs: ms.Tensor,
        pair_sums: ms.Tensor,
    ) -> ms.Tensor:
        """Returns the updates with L2-SP. Their sum matches reference.skipgram.regularise."""
        ids = ids.reshape(-1)
        rows = self.operators.gather(self.table, ids)
        kept, pull = self.anchoring(ids, rows, rates, pairs, pair_sums)
        return kept * updates.reshape(rows.shape) - pull

    def anchoring(
        self,
        ids: ms.Tensor,
        rows: ms.Tensor,
        rates: ms.Tensor,
        pairs: ms.Tensor,
        pair_sums: ms.Tensor,
    ) -> tuple[ms.Tensor, ms.Tensor]:
        """Returns the share of each update that L2-SP keeps, and what it takes from each row."""
        gather, rates, pairs = self.operators.gather, rates.reshape(-1), pairs.reshape(-1)
        slack = gather(self.slack, ids)
        divisor = ops.maximum(slack + rates * pair_sums.reshape(-1), 1e-30)
        kept, decay = (slack / divisor).reshape(-1, 1), (rates * pairs / divisor).reshape(-1, 1)
        return kept, decay * (rows - gather(self.start, ids))

    def construct(self, ids: ms.Tensor, updates: ms.Tensor) -> ms.Tensor:
        rows = updates.reshape(-1, self.table.shape[1])
        return self.operators.add_rows(self.table, ids.reshape(-1), rows)
