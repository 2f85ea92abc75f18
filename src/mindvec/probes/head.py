"""A linear head over a table of rows, its losses, and its training."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.kernels.layout import Floats, Ids
from mindvec.model.objectives import log_sum_exp

IGNORED = -1
"""The class of a padded token."""

# The L2 penalty on the weights of standardised features, added to the loss summed over all items.
_WEIGHT_PENALTY = 30.0
_BATCH, _EPOCHS, _MIN_STEPS, _MAX_STEPS, _RATE = 128, 10, 200, 5000, 0.02


class CrossEntropy(nn.Cell):
    """Softmax cross-entropy. Each loss maps [items, classes] and labels to a sum and a count."""

    def construct(self, outputs: ms.Tensor, labels: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
        classes = ms.Tensor(np.arange(outputs.shape[1], dtype=np.float32))
        is_label = ops.cast(ops.equal(labels.reshape(-1, 1), classes), ms.float32)
        return ops.ReduceSum()(is_label * (log_sum_exp(outputs) - outputs)), is_label.sum()


class BinaryCrossEntropy(nn.Cell):
    """Binary cross-entropy on logits, summed over an item's labels."""

    def construct(self, outputs: ms.Tensor, labels: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
        losses = ops.Softplus()(outputs) - labels * outputs
        return ops.ReduceSum()(losses), ms.Tensor(outputs.shape[0], ms.float32)


class SquaredError(nn.Cell):
    def construct(self, outputs: ms.Tensor, labels: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
        losses = ops.square(outputs - labels)
        return ops.ReduceSum()(losses), ms.Tensor(outputs.shape[0], ms.float32)


LOSSES: dict[str, type[nn.Cell]] = {
    "classification": CrossEntropy,
    "multilabel": BinaryCrossEntropy,
    "regression": SquaredError,
    "tagging": CrossEntropy,
}


class Head(nn.Cell):
    """A linear model. `ids` is [texts, length], with 0 for padding and for unknown words.

    A text's features are its mean row. For tagging, a token's are its row and its neighbours' rows.
    """

    def __init__(self, table: Floats, classes: int, is_tagging: bool, is_tuned: bool) -> None:
        super().__init__()
        width = table.shape[1] * (3 if is_tagging else 1)
        self.is_tagging = is_tagging
        self.table = ms.Parameter(table, "table", requires_grad=is_tuned)
        self.weights = ms.Parameter(np.zeros((width, classes), np.float32), "weights")
        self.biases = ms.Parameter(np.zeros(classes, np.float32), "biases")

    def construct(self, ids: ms.Tensor, shift: ms.Tensor, scale: ms.Tensor) -> ms.Tensor:
        texts, length = ids.shape
        present = ops.cast(ids > 0, ms.float32).reshape(texts, length, 1)
        rows = (ops.gather(self.table, ids, 0) - shift) * scale * present
        if self.is_tagging:
            edge = ops.zeros((texts, 1, rows.shape[2]), ms.float32)
            wide = ops.concat((edge, rows, edge), 1)
            features = ops.concat((wide[:, :-2], rows, wide[:, 2:]), 2).reshape(texts * length, -1)
        else:
            features = rows.sum(axis=1) / ops.maximum(present.sum(axis=1), 1.0)
        return ops.MatMul()(features, self.weights) + self.biases


class Fitter(nn.Cell):
    """Trains the head with Adam. The cell is compiled once, and every `fit` resets it."""

    def __init__(self, table: Floats, kind: str, classes: int, l2sp: float | None) -> None:
        super().__init__()
        self.head = Head(table, classes, kind == "tagging", l2sp is not None)
        self.loss, self.l2sp = LOSSES[kind](), l2sp or 0.0
        self.start = ms.Parameter(table, "start", requires_grad=False)
        self.optimizer = nn.Adam(self.head.trainable_params())
        self.gradients = ms.grad(self.objective, None, self.optimizer.parameters)
        self._blank = [(p, p.asnumpy().copy()) for p in self.get_parameters()]

    def objective(
        self,
        ids: ms.Tensor,
        labels: ms.Tensor,
        shift: ms.Tensor,
        scale: ms.Tensor,
        items: ms.Tensor,
    ) -> ms.Tensor:
        total, count = self.loss(self.head(ids, shift, scale), labels)
        penalty = _WEIGHT_PENALTY * ops.square(self.head.weights).sum()
        if self.l2sp:
            penalty += self.l2sp * ops.square(self.head.table - self.start).sum()
        return total / ops.maximum(count, 1.0) + penalty * 0.5 / items

    def construct(self, rate: ms.Tensor, *batch: ms.Tensor) -> ms.Tensor:
        ops.assign(self.optimizer.learning_rate, rate)
        self.optimizer(self.gradients(*batch))
        return rate

    def fit(self, table: Floats, ids: Ids, labels: Floats, features: Floats) -> None:
        """Trains a new head. Its inputs are standardised by the mean and spread of `features`."""
        for parameter, values in self._blank:
            is_table = parameter is self.start or parameter is self.head.table
            parameter.set_data(ms.Tensor((table if is_table else values).copy()))
        spread = features.std(axis=0)
        scale = 1 / np.maximum(spread, 1e-3 * spread.max() + 1e-20)
        self._standard = ms.Tensor(features.mean(axis=0)), ms.Tensor(scale)
        items = (labels != IGNORED).sum() if self.head.is_tagging else len(ids)
        steps = min(max(_EPOCHS * len(ids) // _BATCH, _MIN_STEPS), _MAX_STEPS)
        generator = np.random.default_rng(0)
        constants = *self._standard, ms.Tensor(np.float32(items))
        for step in range(steps):
            batch, rate = generator.integers(len(ids), size=_BATCH), _RATE * (1 - step / steps)
            self(*map(ms.Tensor, (np.float32(rate), ids[batch], labels[batch])), *constants)

    def predict(self, ids: Ids) -> Floats:
        """Returns the outputs: [texts, classes], or for tagging [texts * length, classes]."""
        padded = np.pad(ids, [(0, -len(ids) % _BATCH), (0, 0)]).reshape(-1, _BATCH, ids.shape[1])
        outputs = [self.head(ms.Tensor(batch), *self._standard).asnumpy() for batch in padded]
        return np.concatenate(outputs)[: ids.size if self.head.is_tagging else len(ids)]
