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
    """One step of backends.reference.skipgram.batch_update, on windows that come as `Panels`.

    Autodiff gives the gradient with respect to the scores. Two products carry it to the gathered
    rows. Applying each row's rate before the products saves a pass over those rows. On Ascend it
    comes after them, since a product there may be in float16, where small updates would vanish.
    """

    def __init__(self, model: SkipGram, device: str, anchors: Anchors | None = None) -> None:
        super().__init__(2, np.float32)
        self.model, self.rates_come_last = model, device == "Ascend"
        self.value_and_grad = ms.value_and_grad(self.summed_loss)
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
        model, rate = self.model, ops.ReduceMax()(rates)  # the first rate, since rates only fall
        panels, width, height = pairs.shape
        pairs = ops.cast(pairs, ms.float32)
        outputs, counted = output_words(
            centers.reshape(-1, 1), negatives.reshape(panels * height, -1)
        )
        outputs = outputs.reshape(panels, -1)
        weights = pairs.reshape(panels, width, height, 1) * counted.reshape(panels, 1, height, -1)

        input_rows = ops.gather(model.input_table, contexts, 0)
        output_rows = ops.gather(model.output_table, outputs, 0)
        scores = model.score(input_rows, output_rows)  # [panels, width, outputs]
        loss, gradients = self.value_and_grad(scores, weights.reshape(panels, width * height, -1))

        total, loads = ops.ReduceSum(), ops.abs(gradients)
        input_rates = self.inputs.rates(contexts, total(loads, 2), rate, MAX_RATE_TIMES_LOAD)
        output_rates = self.outputs.rates(outputs, total(loads, 1), rate, MAX_RATE_TIMES_LOAD)
        if self.rates_come_last:
            updates = self.product(gradients, output_rows) * -input_rates.reshape(panels, -1, 1)
            output_updates = self.transposed_product(gradients, input_rows)
            output_updates = output_updates * -output_rates.reshape(panels, -1, 1)
        else:
            updates = self.product(gradients * -input_rates.reshape(panels, -1, 1), output_rows)
            output_updates = self.transposed_product(
                gradients * -output_rates.reshape(panels, 1, -1), input_rows
            )
        if self.inputs.is_anchored:
            updates = self.inputs.anchored(contexts, updates, input_rates, total(pairs, 2))
        self.inputs(contexts, updates)
        self.outputs(outputs, output_updates)

        pair_count = total(pairs)
        self.tallied(ops.concat((loss.reshape(1), pair_count.reshape(1))))
        return loss / ops.maximum(pair_count, 1.0)

    def summed_loss(self, scores: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
        return self.model.loss(scores.reshape(weights.shape), weights)
