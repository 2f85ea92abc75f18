"""The negative-sampling loss in stock operators, as backends/reference/skipgram.py has it."""

from __future__ import annotations

import mindspore as ms
from mindspore import nn, ops


def output_words(centers: ms.Tensor, negatives: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    """Each sample's center and then its negatives, and 1 for those that count.

    A negative that equals its center does not, as in word2vec.
    """
    counted = ops.concat((ops.equal(centers, centers), ops.not_equal(negatives, centers)), 1)
    return ops.concat((centers, negatives), 1), ops.cast(counted, ms.float32)


def constant(value: float) -> ms.Tensor:
    """To multiply by. A plain number would compile to an operator that is not documented."""
    return ms.Tensor(value, ms.float32)


def logistic_loss(wrongness: ms.Tensor, smoothing: float) -> ms.Tensor:
    """Of a score that is negated if its label is true. That label's target is 1 - smoothing."""
    losses = ops.Softplus()(wrongness)  # logsigmoid overflows at -90
    return losses - constant(smoothing) * wrongness if smoothing else losses


class Layout(nn.Cell):
    """Arranges the three columns as rows to gather, and says which scores count.

    `c_words` is [samples] for plain pairs, or [samples, slots] for windows, with -1 as padding.
    Returns the contexts [samples, slots], the outputs [samples, 1 + negatives] with the center
    first, the weights [samples, slots, 1 + negatives] of 0 or 1, and the number of real pairs.
    """

    def construct(
        self, c_words: ms.Tensor, p_words: ms.Tensor, n_words: ms.Tensor
    ) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor, ms.Tensor]:
        samples = p_words.shape[0]
        contexts = ops.cast(c_words, ms.int32).reshape(samples, -1)
        centers = ops.cast(p_words, ms.int32).reshape(samples, 1)
        negatives = ops.cast(n_words, ms.int32).reshape(samples, -1)

        is_real = ops.greater_equal(contexts, 0)
        real = ops.cast(is_real, ms.float32)
        # Padding takes its center's id. An id out of range is undefined on Ascend, and one fixed
        # id would make every padded slot contend for the same row.
        contexts = ops.select(is_real, contexts, ops.broadcast_to(centers, contexts.shape))

        outputs, counted = output_words(centers, negatives)
        weights = real.reshape(samples, -1, 1) * counted.reshape(samples, 1, -1)
        return contexts, outputs, weights, ops.ReduceSum()(real)


class NegativeSampling(nn.Cell):
    """The weighted sum of the logistic losses, where only the center's label is true."""

    def __init__(self, smoothing: float = 0.0) -> None:
        super().__init__()
        self.smoothing = smoothing

    def construct(self, scores: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
        flips = ms.Tensor([-1.0] + [1.0] * (scores.shape[2] - 1), ms.float32)
        losses = weights * logistic_loss(scores * flips, self.smoothing)
        # Row onto row first: one running float32 sum over a large batch is slow, and drops digits.
        return ops.ReduceSum()(ops.ReduceSum()(losses.reshape(scores.shape[0], -1), 0))
