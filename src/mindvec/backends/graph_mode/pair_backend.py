"""Opens the graph back end for pairs of texts."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.graph_mode.pair_step import PairStep
from mindvec.backends.graph_mode.tables import ParameterTables
from mindvec.backends.interface import BaseBackend, Batch
from mindvec.data.pair_batches import PairBatches, negatives_mask
from mindvec.data.plan import Round
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats
from mindvec.settings.losses import LOSSES
from mindvec.settings.run_spec import RunSpec
from mindvec.text.numbered_texts import Places


class Backend(BaseBackend):
    """An epoch's pairs are dealt evenly into its rounds, their steps and the ranks."""

    def __init__(self, spec: RunSpec, blueprint: Blueprint, ranks: Ranks) -> None:
        super().__init__(spec, blueprint, ranks)
        assert blueprint.pairs is not None
        self._spec, self._pairs, weights = spec, blueprint.pairs, blueprint.pair_weights
        self.kernel = f"stock operators, {spec.optimizer}"
        share = math.ceil(len(self._pairs) / (spec.rounds_per_epoch * ranks.size))
        self.steps_per_round = math.ceil(share / spec.batch_size)
        how = weights.pooling[:-1] / weights.row_counts, blueprint.subwords
        size = math.ceil(share / self.steps_per_round)
        self._batches = ranks.together(lambda: PairBatches(self._pairs, *how, size))
        self._of_epoch = functools.lru_cache(1)(functools.partial(self._pairs.of_epoch, spec.seed))

        if anchors := blueprint.anchors(spec):  # the step has sums of rows, and not their means
            counts = weights.row_counts[: len(anchors.start), None]
            anchors = anchors._replace(start=anchors.start * counts)
        model = blueprint.new_model(spec)
        self.tables = ParameterTables(model, on_host=spec.device_target == "CPU")
        self.step = PairStep(spec, model, weights, anchors, ranks)
        self.columns, self.builds_ahead = (*PairBatches.columns, "masks"), True

    def batches(self, round_: Round) -> Iterator[Batch]:
        rounds, ranks = self.plan.rounds_per_epoch, self._ranks
        pairs = self._of_epoch(round_.epoch)[:, round_.number % rounds :: rounds]
        for step in range(self.steps_per_round):
            of_step = pairs[:, step :: self.steps_per_round]
            of_ranks = [of_step[:, rank :: ranks.size] for rank in range(ranks.size)]
            generator = np.random.default_rng([self._spec.seed, round_.number, step, ranks.rank])
            yield *self._batches.build(of_ranks[ranks.rank], generator), self._masks(of_ranks)

    def _masks(self, of_ranks: list[Places]) -> Floats:
        """Returns what the loss's cell takes as `allowed`. Every rank knows the others' pairs."""
        own, size = [of_ranks[self._ranks.rank]], self._batches.size
        if self._spec.loss == "global_hinge":
            sides = (own, of_ranks), (of_ranks, own)
            return np.stack([negatives_mask(self._pairs, *two, size).ravel() for two in sides])
        mask = negatives_mask(self._pairs, own, own, size)
        if not LOSSES[self._spec.loss].is_ranking:  # a softmax is over the right answer too
            np.fill_diagonal(mask, 1)
        return mask
