"""The graph engine's step for other losses and for teachers: autodiff down to gathered rows."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.graph_mode.row_mover import RowMover
from mindvec.backends.tallying import TallyingStep
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats, WordSubwords
from mindvec.model.losses import constant
from mindvec.model.objectives import Distillation, Terms, loss_cell, weighted_loss
from mindvec.model.skipgram import SkipGram
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES

LONGEST_UPDATE = 1.0
"""In one batch, a row's rate times the summed lengths of its gradients is at most this."""

_COUNTERS = 1 << 16


class ObjectiveStep(TallyingStep):
    """One step of any loss, for skip-gram or CBOW.

    A window's input is its center and its targets are its contexts, or for CBOW the reverse.

    With a tree, the targets are the nodes on the center's path, and skip-gram has an input for each
    context. A window then gathers one path, and not one for each context.
    """

    def __init__(self, spec: Settings, model: SkipGram, blueprint: Blueprint, ranks: Ranks) -> None:
        super().__init__(3 + 2 * len(spec.term_weights), np.float32)
        device, self.model, self.is_cbow = spec.device_target, model, spec.model == "cbow"
        self.subwords = _Subwords(model, blueprint.subwords, device) if blueprint.subwords else None
        self.loss = loss_cell(spec, ranks.size, ranks.rank)
        self.weights = tuple(spec.term_weights.values())
        self.is_ranking = LOSSES[spec.loss].is_ranking
        self.all_words = ms.Tensor(np.arange(len(blueprint.corpus.vocabulary), dtype=np.int32))
        self.gradients = ms.grad(self.objective, (0, 1, 2, 3), has_aux=True)

        self.input_mover = RowMover(model.input_table, device, blueprint.anchors(spec))
        self.output_mover = RowMover(model.output_table, device)
        if tree := blueprint.tree(spec):
            nodes, signs = tree.paths()
            self.nodes = ms.Parameter(nodes, "path_nodes", requires_grad=False)
            self.signs = ms.Parameter(signs, "path_signs", requires_grad=False)
        self.has_tree = bool(tree)
        self.has_teacher = blueprint.teacher is not None
        if blueprint.teacher is not None:
            self.teaching = _Teaching(blueprint.teacher, spec.teacher_temperature)

    def construct(
        self, c_words: ms.Tensor, p_words: ms.Tensor, n_words: ms.Tensor, rates: ms.Tensor
    ) -> ms.Tensor:
        model, rate, total = self.model, ops.ReduceMax()(rates), ops.ReduceSum()
        centers = p_words.reshape(-1, 1)
        is_context = ops.greater_equal(c_words, 0)
        contexts = ops.select(is_context, c_words, ops.broadcast_to(centers, c_words.shape))
        in_window = ops.cast(is_context, ms.float32)
        is_window = ops.ReduceMax(keep_dims=True)(in_window, 1)
        if self.is_cbow:
            sources, present, targets, real = contexts, in_window, centers, is_window
        elif self.has_tree:
            sources, present = contexts.reshape(-1, 1), in_window.reshape(-1, 1)
            targets, real = centers, in_window
        else:
            sources, present, targets, real = centers, is_window, contexts, in_window
        others = self.all_words if self.loss.uses_whole_table else n_words.reshape(-1)

        sums, sizes = _summed_rows(model.input_table, sources, present), total(present, 1)
        if self.subwords is not None:
            subword_rows, has_subword = self.subwords.of(sources, present)
            sums = sums + _summed_rows(model.subword_table, subword_rows, has_subword)
            sizes = sizes + total(has_subword, 1)
        inputs = sums / ops.maximum(sizes, 1.0).reshape(-1, 1)
        candidates, taught, student = centers, (real, real), real  # unused without a teacher
        if self.has_teacher:
            candidates = ops.concat((centers, contexts, n_words), 1)
            drawn = ops.broadcast_to(is_window, n_words.shape)
            taught = self.teaching.of(
                centers, ops.concat((contexts, n_words), 1), ops.concat((in_window, drawn), 1)
            )
            student = ops.gather(model.input_table, candidates, 0)

        if self.has_tree:
            targets = ops.gather(self.nodes, p_words, 0)
            other_rows = ops.gather(self.signs, p_words, 0)
        else:
            other_rows = ops.gather(self.output_mover.table, others, 0)
        target_rows = ops.gather(self.output_mover.table, targets, 0)
        gradients, (loss, terms) = self.gradients(
            inputs, target_rows, other_rows, student, real, taught
        )

        # Each row of a mean takes the whole change, as in word2vec and fastText.
        spread = gradients[0].reshape(inputs.shape[0], 1, -1)
        input_gradients = spread * present.reshape(present.shape[0], -1, 1)
        if self.has_tree:  # back to a row for each window
            sources, pairs = contexts, in_window
            input_gradients = input_gradients.reshape(contexts.shape[0], contexts.shape[1], -1)
        else:
            pairs = present * total(real, 1).reshape(-1, 1)
        if self.has_teacher:
            sources = ops.concat((sources, candidates), 1)
            input_gradients = ops.concat((input_gradients, gradients[3]), 1)
            pairs = ops.concat((pairs, ops.cast(candidates, ms.float32) * constant(0)), 1)
        _update(self.input_mover, sources, input_gradients, rate, pairs)
        if self.subwords is not None:
            subword_gradients = spread * has_subword.reshape(has_subword.shape[0], -1, 1)
            _update(self.subwords.mover, subword_rows, subword_gradients, rate, has_subword)
        outputs, output_gradients = targets.reshape(-1), gradients[1].reshape(-1, inputs.shape[1])
        if not self.has_tree:
            outputs = ops.concat((outputs, others))
            output_gradients = ops.concat((output_gradients, gradients[2]))
        _update(self.output_mover, outputs, output_gradients, rate, real)
        return self.tallied_terms(loss, total(real), terms)

    def objective(
        self,
        inputs: ms.Tensor,
        targets: ms.Tensor,
        others: ms.Tensor,
        student: ms.Tensor,
        real: ms.Tensor,
        taught: tuple[ms.Tensor, ...],
    ) -> tuple[ms.Tensor, ms.Tensor, Terms]:
        """Returns the value to differentiate, the loss and its terms."""
        terms = self.loss(inputs, targets, real, others)
        if self.has_teacher:
            terms = terms + self.teaching.loss(student, *taught)
        loss = weighted_loss(terms, self.weights, ops.ReduceSum()(real))
        if not self.is_ranking:
            return loss, loss, terms
        # An update across a row lengthens it, and no cosine would shorten it again.
        is_window = ops.ReduceMax(keep_dims=True)(real, 1)
        stretch = (
            _stretch(inputs, is_window) + _stretch(targets, real) + _stretch(others, is_window)
        )
        return loss + stretch, loss, terms


class _Subwords(nn.Cell):
    def __init__(self, model: SkipGram, subwords: WordSubwords, device: str) -> None:
        super().__init__(auto_prefix=False)
        sizes = np.diff(subwords.starts)
        table = np.full((len(sizes), max(sizes.max(), 1)), -1, np.int32)
        table[np.arange(table.shape[1]) < sizes[:, None]] = subwords.rows
        self.rows = ms.Parameter(table, "subword_rows", requires_grad=False)
        self.mover = RowMover(model.subword_table, device)

    def of(self, words: ms.Tensor, present: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
        """Returns each window's rows of the subword table, and 1 for those that count."""
        subword_rows, samples = ops.gather(self.rows, words, 0), words.shape[0]
        counted = ops.cast(subword_rows >= 0, ms.float32) * present.reshape(samples, -1, 1)
        return ops.maximum(subword_rows, 0).reshape(samples, -1), counted.reshape(samples, -1)


class _Teaching(nn.Cell):
    def __init__(self, teacher: Floats, temperature: float) -> None:
        super().__init__(auto_prefix=False)
        known = teacher.any(axis=1).astype(np.float32)
        self.teacher = ms.Parameter(teacher, "teacher", requires_grad=False)
        self.known = ms.Parameter(known, "known", requires_grad=False)
        self.loss = Distillation(temperature)

    def of(
        self, centers: ms.Tensor, candidates: ms.Tensor, real: ms.Tensor
    ) -> tuple[ms.Tensor, ms.Tensor]:
        """Returns the teacher's rows for centers and candidates, and the candidates that count."""
        real = real * ops.gather(self.known, candidates, 0) * ops.gather(self.known, centers, 0)
        real = real * ops.cast(ops.not_equal(candidates, centers), ms.float32)
        return ops.gather(self.teacher, ops.concat((centers, candidates), 1), 0), real


def _summed_rows(table: ms.Parameter, ids: ms.Tensor, weights: ms.Tensor) -> ms.Tensor:
    samples = ids.shape[0]
    rows = ops.gather(table, ids, 0)
    return ops.BatchMatMul()(weights.reshape(samples, 1, -1), rows).reshape(samples, -1)


def _stretch(rows: ms.Tensor, real: ms.Tensor) -> ms.Tensor:
    """Half the squared distance of the real rows from unit length."""
    excess = ops.sqrt(ops.ReduceSum()(rows * rows, -1) + 1e-12).reshape(real.shape[0], -1) - 1
    return constant(0.5) * ops.ReduceSum()(real * excess * excess)


def _update(
    mover: RowMover, ids: ms.Tensor, gradients: ms.Tensor, rate: ms.Tensor, pairs: ms.Tensor
) -> ms.Tensor:
    """Descends the gradients, at a rate that is capped for each row.

    Each frequent word has its own counter. The other words share counters, which can only
    overstate a sum and seldom does so by enough to matter.
    """
    ids, gradients = ids.reshape(-1), gradients.reshape(ids.size, -1)
    counters = ops.minimum(ids, _COUNTERS + ops.floor_mod(ids, _COUNTERS))
    count = min(mover.table.shape[0], 2 * _COUNTERS)
    lengths = mover.row_sums(counters, ops.sqrt(ops.ReduceSum()(gradients * gradients, 1)), count)
    rates = ops.minimum(constant(LONGEST_UPDATE) / ops.maximum(lengths, 1e-6), rate)
    steps = gradients * -rates.reshape(-1, 1)
    if mover.is_anchored:
        steps = mover.anchored(ids, steps, rates, pairs, mover.row_sums(counters, pairs, count))
    return mover(ids, steps)
