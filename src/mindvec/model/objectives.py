"""The cells of settings/losses.py, and distillation, as backends/reference/losses.py has them.

A loss takes rows that have been gathered: `inputs` [samples, columns], `targets` [samples, slots,
columns] of which `real` [samples, slots] is 1 for those that count, and `others` [rows, columns].
It returns each of its terms as a sum over the real items, with their count.

For pairs of texts, `others` are the batch's own answers. `allowed` then has, for each term of the
loss, a mask [samples, rows] of the scores that count.
"""

from __future__ import annotations

import mindspore as ms
from mindspore import nn, ops

from mindvec.model.losses import constant, logistic_loss
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES

Term = tuple[ms.Tensor, ms.Tensor]
Terms = tuple[Term, ...]

WINDOWS_PER_PANEL = 4
"""With negative sampling, this many windows form a panel, and share their negatives."""


def loss_cell(config: Settings, ranks: int = 1, rank: int = 0) -> Loss:
    cell: Loss = globals()[LOSSES[config.loss].cell](config, ranks, rank)
    return cell


def weighted_loss(terms: Terms, weights: tuple[float, ...], pairs: ms.Tensor) -> ms.Tensor:
    """Returns the terms' weighted means times the pairs, so that the rate applies to each pair."""
    loss = constant(0)
    for weight, (summed, count) in zip(weights, terms):  # noqa: B905 - for the compiler
        loss = loss + summed * (constant(weight) * pairs / ops.maximum(count, 1.0))
    return loss


class Loss(nn.Cell):
    uses_whole_table = False
    """Whether `others` are all output rows, and not the samples' negatives in their order."""

    def __init__(self, config: Settings, ranks: int, rank: int) -> None:
        super().__init__()
        self.smoothing, self.margin = config.label_smoothing, config.margin
        self.ranks, self.rank = ranks, rank


class SharedNegatives(Loss):
    """Negative sampling for an input with several targets.

    It meets all negatives of its panel, which together weigh as much as a draw for each target.
    """

    def construct(
        self, inputs: ms.Tensor, targets: ms.Tensor, real: ms.Tensor, others: ms.Tensor
    ) -> Terms:
        panels, columns = inputs.shape[0] // WINDOWS_PER_PANEL, inputs.shape[1]
        scores = ops.BatchMatMul(transpose_b=True)(
            inputs.reshape(panels, -1, columns), others.reshape(panels, -1, columns)
        )
        pairs = _sum(real, 1).reshape(panels, WINDOWS_PER_PANEL, 1)
        is_drawn = ops.minimum(pairs, 1.0)  # the negatives of padding are no draws
        shares = is_drawn / ops.maximum(_sum(is_drawn, 1), 1.0).reshape(panels, 1, 1)
        losses = logistic_loss(scores, self.smoothing).reshape(
            panels, WINDOWS_PER_PANEL, WINDOWS_PER_PANEL, -1
        )
        negatives = _sum(losses, 3) * pairs * shares.reshape(panels, 1, -1)
        positives = real * logistic_loss(-_dots(inputs, targets), self.smoothing)
        return ((_total(positives) + _total(negatives), _total(real)),)


class Hinge(Loss):
    """max(0, margin + negative - positive), for every pair and every negative of the batch.

    The scores are cosines, so longer rows are no nearer to the margin.
    """

    def construct(
        self,
        inputs: ms.Tensor,
        targets: ms.Tensor,
        real: ms.Tensor,
        others: ms.Tensor,
        allowed: ms.Tensor | None = None,
    ) -> Terms:
        centers, bars, negatives, drawn = self.prepared(inputs, targets, real, others)
        return (self.violations(centers, bars, real, negatives, drawn, allowed),)

    def prepared(
        self, inputs: ms.Tensor, targets: ms.Tensor, real: ms.Tensor, others: ms.Tensor
    ) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor, ms.Tensor]:
        """Returns unit centers, margin - each pair's score, unit negatives, and the real ones."""
        centers, samples = unit(inputs), real.shape[0]
        is_real = ops.ReduceMax()(real, 1).reshape(samples, 1)
        drawn = ops.broadcast_to(is_real, (samples, others.shape[0] // samples)).reshape(-1)
        return centers, self.margin - _dots(centers, unit(targets)), unit(others), drawn

    def violations(
        self,
        centers: ms.Tensor,
        bars: ms.Tensor,
        real: ms.Tensor,
        negatives: ms.Tensor,
        drawn: ms.Tensor,
        allowed: ms.Tensor | None,
    ) -> Term:
        """Returns the sum of the hinge losses, and the number of comparisons.

        Once it is known which differences are positive, their sum is linear in the two scores. So
        autodiff never sees the large tensor of all differences.
        """
        scores = ops.MatMul(transpose_b=True)(centers, negatives)
        samples, slots = real.shape
        count = _total(real) * _total(drawn)
        if allowed is not None:
            drawn = drawn * allowed.reshape(samples, -1)
            count = _total(_sum(real, 1) * _sum(drawn, 1))
        own, others = (
            ops.stop_gradient(bars + _masked(real)),
            ops.stop_gradient(scores + _masked(drawn)),
        )
        own, others = own.reshape(samples, slots, 1), others.reshape(samples, 1, -1)
        pair_ones, negative_ones = ops.ones_like(own), ops.ones_like(others)
        differences = ops.BatchMatMul()(
            ops.concat((own, pair_ones), 2), ops.concat((negative_ones, others), 1)
        )
        violated = ops.stop_gradient(ops.cast(differences > 0, ms.float32))
        by_pair = ops.BatchMatMul(transpose_b=True)(violated, negative_ones).reshape(samples, slots)
        by_negative = ops.BatchMatMul(transpose_a=True)(pair_ones, violated).reshape(samples, -1)
        return _total(by_pair * bars) + _total(by_negative * scores), count


class GlobalHinge(Hinge):
    """This rank's centers against all ranks' negatives, and all centers against its negatives.

    Each row thus gets its whole gradient on its own rank, and none has to be sent back.
    """

    def __init__(self, config: Settings, ranks: int, rank: int) -> None:
        super().__init__(config, ranks, rank)
        self.gather = ops.AllGather() if ranks > 1 else nn.Identity()
        self.is_own = ms.Tensor([[float(r == rank)] for r in range(ranks)], ms.float32)

    def construct(
        self,
        inputs: ms.Tensor,
        targets: ms.Tensor,
        real: ms.Tensor,
        others: ms.Tensor,
        allowed: ms.Tensor | None = None,
    ) -> Terms:
        centers, bars, negatives, drawn = self.prepared(inputs, targets, real, others)
        every = self.of_all_ranks((centers, bars, real, negatives, drawn))
        masks = None, None
        if allowed is not None:
            flat, size = allowed.reshape(1, -1), allowed.size // 2
            masks = _columns(flat, 0, size), _columns(flat, size, size)
        return (
            self.violations(centers, bars, real, every[3], every[4], masks[0]),
            self.violations(every[0], every[1], every[2], negatives, drawn, masks[1]),
        )

    def of_all_ranks(self, parts: tuple[ms.Tensor, ...]) -> list[ms.Tensor]:
        """Gathers all ranks' parts in one message. Only this rank's own rows pass a gradient."""
        message = ops.concat([ops.stop_gradient(part).reshape(1, -1) for part in parts], 1)
        foreign = ops.stop_gradient(self.gather(message) * (1 - self.is_own))
        joined, first = [], 0
        for part in parts:
            rows = _columns(foreign, first, part.size) + part.reshape(1, -1) * self.is_own
            joined.append(rows.reshape((-1,) + part.shape[1:]))  # noqa: RUF005 - for the compiler
            first = first + part.size
        return joined


class Softmax(Loss):
    """Cross-entropy over all words, or a batch's answers. Label smoothing is even over them."""

    uses_whole_table = True

    def construct(
        self,
        inputs: ms.Tensor,
        targets: ms.Tensor,
        real: ms.Tensor,
        others: ms.Tensor,
        allowed: ms.Tensor | None = None,
    ) -> Terms:
        wanted, logits = _dots(inputs, targets), ops.MatMul(transpose_b=True)(inputs, others)
        if self.smoothing:
            if allowed is None:
                mean = ops.MatMul()(inputs, ops.ReduceMean()(others, 0).reshape(-1, 1))
            else:
                mean = _sum(allowed * logits, 1) / ops.maximum(_sum(allowed, 1), 1.0)
            wanted = wanted + constant(self.smoothing) * (mean.reshape(-1, 1) - wanted)
        normalizers = log_sum_exp(logits if allowed is None else logits + _masked(allowed))
        return ((_total(real * (normalizers - wanted)), _total(real)),)


class HierarchicalSoftmax(Loss):
    """The logistic losses of the branches on a center's path, for each input of its window.

    Here `inputs` is [samples * slots, columns], and `real` says which of those count. `targets`
    [samples, depth, columns] are the path's nodes, and `others` [samples, depth] are their signs,
    with 0 as padding.
    """

    def construct(
        self, inputs: ms.Tensor, targets: ms.Tensor, real: ms.Tensor, others: ms.Tensor
    ) -> Terms:
        samples, slots = real.shape
        scores = ops.BatchMatMul(transpose_b=True)(inputs.reshape(samples, slots, -1), targets)
        signs = ops.stop_gradient(others).reshape(samples, 1, -1)
        losses = signs * signs * logistic_loss(scores * -signs, 0.0)
        return ((_total(_sum(real * _sum(losses, 2), 1)), _total(real)),)


class Distillation(nn.Cell):
    """KL from the teacher's distribution over a center's candidates to the student's.

    Each is the softmax of the cosines between word vectors, over the temperature. Rows are
    [samples, 1 + candidates, columns] with the center first, and the teacher's have unit length.
    """

    def __init__(self, temperature: float) -> None:
        super().__init__()
        self.sharpness = 1 / temperature

    def construct(self, student: ms.Tensor, teacher: ms.Tensor, real: ms.Tensor) -> Terms:
        """Returns the KL term. `real` marks the candidates that count. A sample needs two."""
        wanted = self.log_probabilities(teacher, real)
        found = self.log_probabilities(unit(student), real)
        count = _total(ops.cast(_sum(real, 1) > 1.5, ms.float32))
        return ((_total(real * ops.exp(wanted) * (wanted - found)), count),)

    def log_probabilities(self, rows: ms.Tensor, real: ms.Tensor) -> ms.Tensor:
        center = _columns(rows.reshape(rows.shape[0], -1), 0, rows.shape[2])
        cosines = _columns(_dots(center, rows), 1, real.shape[1])
        logits = real * cosines * constant(self.sharpness) + _masked(real)
        return logits - log_sum_exp(logits)


def unit(rows: ms.Tensor) -> ms.Tensor:
    return rows * ops.rsqrt(ops.ReduceSum(keep_dims=True)(rows * rows, -1) + 1e-12)


def log_sum_exp(logits: ms.Tensor) -> ms.Tensor:
    """Returns log(sum(exp(logits))) for each row, as [rows, 1]."""
    top = ops.stop_gradient(ops.ReduceMax(keep_dims=True)(logits, 1))
    return top + ops.log(ops.ReduceSum(keep_dims=True)(ops.exp(logits - top), 1))


def _masked(real: ms.Tensor) -> ms.Tensor:
    """Returns 0 where `real` is 1, and elsewhere a score so low that it does not count.

    The sum of two such scores still fits a float16.
    """
    return constant(-1e4) * (1 - real)


def _dots(inputs: ms.Tensor, targets: ms.Tensor) -> ms.Tensor:
    """Returns each input's dot products with its targets, as [samples, slots]."""
    samples = inputs.shape[0]
    return ops.BatchMatMul()(targets, inputs.reshape(samples, -1, 1)).reshape(samples, -1)


def _columns(rows: ms.Tensor, first: int, count: int) -> ms.Tensor:
    return ops.StridedSlice()(rows, (0, first), (rows.shape[0], first + count), (1, 1))


def _sum(values: ms.Tensor, axis: int) -> ms.Tensor:
    return ops.ReduceSum()(values, axis)


def _total(values: ms.Tensor) -> ms.Tensor:
    return ops.ReduceSum()(values)
