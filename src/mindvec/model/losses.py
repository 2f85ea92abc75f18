"""The negative-sampling loss in stock operators, as backends/reference/skipgram.py has it."""

from __future__ import annotations

import mindspore as ms
from mindspore import nn, ops


def output_words(centers: ms.Tensor, negatives: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    """Returns each window's center and then its negatives, and a mask of those that count.

    A negative that equals its center does not count, as in word2vec.
    """
    counted = ops.concat((ops.equal(centers, centers), ops.not_equal(negatives, centers)), 1)
    return ops.concat((centers, negatives), 1), ops.cast(counted, ms.float32)


def constant(value: float) -> ms.Tensor:
    """Returns a factor as a tensor. A plain number would compile to an undocumented operator."""
    return ms.Tensor(value, ms.float32)


def logistic_loss(logits: ms.Tensor, smoothing: float) -> ms.Tensor:
    """Returns the smoothed logistic loss. A logit is a score, negated if its label is true."""
    losses = ops.Softplus()(logits)  # logsigmoid overflows at -90
    return losses - constant(smoothing) * logits if smoothing else losses


class Layout(nn.Cell):
    """Arranges the three columns as rows to gather, and says which scores count.

    `c_words` is [windows, slots], or [windows] if each is a single pair, with -1 as padding.
    Returns the contexts [windows, slots], the outputs [windows, 1 + negatives] with the center
    first, the weights [windows, slots, 1 + negatives] of 0 or 1, and the number of real pairs.
    """

    def construct(
        self, c_words: ms.Tensor, p_words: ms.Tensor, n_words: ms.Tensor
    ) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor, ms.Tensor]:
        windows = p_words.shape[0]
        contexts = ops.cast(c_words, ms.int32).reshape(windows, -1)
        centers = ops.cast(p_words, ms.int32).reshape(windows, 1)
        negatives = ops.cast(n_words, ms.int32).reshape(windows, -1)

        is_real = ops.greater_equal(contexts, 0)
        real = ops.cast(is_real, ms.float32)
        # Padding takes its center's id. An id out of range is undefined on Ascend, and one fixed
        # id would make every padded slot contend for the same row.
        contexts = ops.select(is_real, contexts, ops.broadcast_to(centers, contexts.shape))

        outputs, counted = output_words(centers, negatives)
        weights = real.reshape(windows, -1, 1) * counted.reshape(windows, 1, -1)
        return contexts, outputs, weights, ops.ReduceSum()(real)


class NegativeSampling(nn.Cell):
    """The weighted sum of the logistic losses, where only the center's label is true."""

    def __init__(self, smoothing: float = 0.0) -> None:
        super().__init__()
        self.smoothing = smoothing

    def construct(self, scores: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
        flips = ms.Tensor([-1.0] + [1.0] * (scores.shape[2] - 1), ms.float32)
        losses = weights * logistic_loss(scores * flips, self.smoothing)
        # Rows are added first: one running float32 sum over a large batch is slow and imprecise.
        return ops.ReduceSum()(ops.ReduceSum()(losses.reshape(scores.shape[0], -1), 0))
