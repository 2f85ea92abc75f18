"""Gradient descent on the gathered rows, at a cost that does not depend on the vocabulary."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import ops

from mindvec.backends.graph.row_mover import RowMover
from mindvec.backends.reference.skipgram import MAX_RATE_TIMES_LOAD
from mindvec.backends.tallying import TallyingStep
from mindvec.kernels.layout import Anchors
from mindvec.model.losses import output_words
from mindvec.model.skipgram import SkipGram


class SparseStep(TallyingStep):
    """One step of backends.reference.skipgram.batch_update, on samples that come as `Panels`.

    Autodiff gives the loss's gradient by the scores. Two products take it on to the gathered rows,
    and each row's rate is applied before them, which saves a pass over those rows.
    """

    def __init__(self, model: SkipGram, device: str, anchors: Anchors | None = None) -> None:
        super().__init__(2, np.float32)
        self.model = model
        self.loss_and_slopes = ms.value_and_grad(self.summed_loss)
        self.product = ops.BatchMatMul()
        self.transposed_product = ops.BatchMatMul(transpose_a=True)
        self.inputs = RowMover(model.input_table, device, anchors)
        self.outputs = RowMover(model.output_table, device)

    def construct(
        self,
        contexts: ms.Tensor,
        centers: ms.Tensor,
        negatives: ms.Tensor,
        pairs: ms.Tensor,
        rates: ms.Tensor,
    ) -> ms.Tensor:
        model, rate = self.model, ops.ReduceMax()(rates)  # rates only fall: this is the first
        tiles, width, height = pairs.shape
        pairs = ops.cast(pairs, ms.float32)
        outputs, counted = output_words(
            centers.reshape(-1, 1), negatives.reshape(tiles * height, -1)
        )
        outputs = outputs.reshape(tiles, -1)
        weights = pairs.reshape(tiles, width, height, 1) * counted.reshape(tiles, 1, height, -1)

        input_rows = ops.gather(model.input_table, contexts, 0)
        output_rows = ops.gather(model.output_table, outputs, 0)
        scores = model.score(input_rows, output_rows)  # [tiles, width, outputs]
        loss, slopes = self.loss_and_slopes(scores, weights.reshape(tiles, width * height, -1))

        total, sizes = ops.ReduceSum(), ops.abs(slopes)
        input_rates = self.inputs.rates(contexts, total(sizes, 2), rate, MAX_RATE_TIMES_LOAD)
        output_rates = self.outputs.rates(outputs, total(sizes, 1), rate, MAX_RATE_TIMES_LOAD)
        input_steps = self.product(slopes * -input_rates.reshape(tiles, -1, 1), output_rows)
        output_steps = self.transposed_product(
            slopes * -output_rates.reshape(tiles, 1, -1), input_rows
        )
        if self.inputs.is_anchored:
            input_steps = self.inputs.anchored(contexts, input_steps, input_rates, total(pairs, 2))
        self.inputs(contexts, input_steps)
        self.outputs(outputs, output_steps)

        pair_count = total(pairs)
        self.tallied(ops.concat((loss.reshape(1), pair_count.reshape(1))))
        return loss / ops.maximum(pair_count, 1.0)

    def summed_loss(self, scores: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
        return self.model.loss(scores.reshape(weights.shape), weights)
