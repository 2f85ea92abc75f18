"""The graph engine's step for pairs of texts. Autodiff goes down to the texts' vectors."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import nn, ops

from mindvec.backends.graph_mode.operators import filled, operators_for
from mindvec.backends.graph_mode.row_mover import RowMover
from mindvec.backends.tallying import TallyingStep
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Anchors
from mindvec.model.losses import constant
from mindvec.model.objectives import Terms, loss_cell, unit, weighted_loss
from mindvec.model.pair_weights import PairWeights
from mindvec.model.skipgram import SkipGram
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES

SHARPNESS = 10.0
"""The softmax takes cosines times this. The hinges' gradients get the same factor."""

LONGEST_GRADIENT = 3.0
"""A unit row with the gradient g moves by rate * g / (1 + |g| / this).

That does as well as Adagrad, and has no state that ranks would have to merge.
"""


class PairStep(TallyingStep):
    """One step on the columns of data/pair_batches.py, and on a mask for each term of the loss.

    A word is the sum of its own row and its subwords' rows, and a text a weighted sum of words.
    """

    def __init__(
        self,
        spec: Settings,
        model: SkipGram,
        weights: PairWeights,
        anchors: Anchors | None,
        ranks: Ranks,
    ) -> None:
        super().__init__(3 + 2 * len(spec.term_weights), np.float32)
        device, self.operators = spec.device_target, operators_for(spec.device_target)
        self.loss = loss_cell(spec, ranks.size, ranks.rank)
        self.weights = tuple(spec.term_weights.values())
        self.gain = SHARPNESS / len(self.weights) if LOSSES[spec.loss].is_ranking else 1.0
        self.gradients = ms.grad(self.objective, 0, has_aux=True)
        self.words = RowMover(model.input_table, device, anchors)
        self.lengths = ms.Parameter(weights.row_lengths, "row_lengths", requires_grad=False)
        self.subwords: nn.Cell | None = None
        if spec.subwords:
            self.subwords = RowMover(model.subword_table, device)
            self.subword_length = float(np.median(weights.row_lengths[weights.row_counts > 1]))

    def construct(
        self,
        words: ms.Tensor,
        term_words: ms.Tensor,
        term_texts: ms.Tensor,
        term_weights: ms.Tensor,
        subwords: ms.Tensor,
        link_words: ms.Tensor,
        link_subwords: ms.Tensor,
        real: ms.Tensor,
        masks: ms.Tensor,
        rates: ms.Tensor,
    ) -> ms.Tensor:
        gather, sums_by_id = self.operators.gather, self.operators.sums_by_id
        rate, factors = ops.ReduceMax()(rates), term_weights.reshape(-1, 1)
        rows = self.words.read(words)
        if self.subwords is not None:
            linked = self.subwords.read(gather(subwords, link_subwords))
            rows = rows + sums_by_id(linked, link_words, words.size)
        texts = sums_by_id(gather(rows, term_words) * factors, term_texts, 2 * real.size)

        of_texts, (loss, terms) = self.gradients(texts, real, masks)
        gradients = sums_by_id(gather(of_texts, term_texts) * factors, term_words, words.size)

        word_rates = _capped(rate, gradients, gather(self.lengths, words))
        updates = gradients * -word_rates.reshape(-1, 1)
        if self.words.is_anchored:
            uses = sums_by_id(ops.cast(term_weights > 0, ms.float32), term_words, words.size)
            kept, pull = self.words.anchoring(words, rows, word_rates, uses, uses)
            updates, gradients = kept * updates - pull, kept * gradients
        self.words(words, updates)
        if self.subwords is not None:
            summed = sums_by_id(gather(gradients, link_words), link_subwords, subwords.size)
            own_rates = _capped(rate, summed, constant(self.subword_length))
            self.subwords(subwords, summed * -own_rates.reshape(-1, 1))
        return self.tallied_terms(loss, ops.ReduceSum()(real), terms)

    def objective(
        self, texts: ms.Tensor, real: ms.Tensor, masks: ms.Tensor
    ) -> tuple[ms.Tensor, ms.Tensor, Terms]:
        """Returns the value to differentiate, the loss and its terms."""
        size, columns, directions = real.size, texts.shape[1], unit(texts)
        queries = ops.StridedSlice()(directions, (0, 0), (size, columns), (1, 1))
        answers = ops.StridedSlice()(directions, (size, 0), (2 * size, columns), (1, 1))
        targets = answers.reshape(size, 1, columns)
        terms = self.loss(queries * constant(SHARPNESS), targets, real, answers, masks)
        loss = weighted_loss(terms, self.weights, ops.ReduceSum()(real))
        return loss * constant(self.gain), loss, terms


def _capped(rate: ms.Tensor, gradients: ms.Tensor, lengths: ms.Tensor) -> ms.Tensor:
    """Returns each row's rate. A row of any usual length turns as fast as a unit row would."""
    sizes = lengths * ops.sqrt(ops.ReduceSum()(gradients * gradients, 1))
    return rate * lengths * lengths / (filled((), 1) + sizes * constant(1 / LONGEST_GRADIENT))
