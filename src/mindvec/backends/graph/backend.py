"""The graph engine: stock operators over batches of samples that the host draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import mindspore as ms

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.backends.graph.objective_step import ObjectiveStep
from mindvec.backends.graph.sparse_step import SparseStep
from mindvec.backends.interface import Batch, Engine, Planner
from mindvec.backends.tallying import TallyingStep
from mindvec.config import Config
from mindvec.data.batches import PANEL_HEIGHT, as_panels, deal_batches, join
from mindvec.data.plan import Round, blocks_per_round
from mindvec.data.samples import COLUMNS, open_samples
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.kernels.layout import MAX_CONTEXTS, Panels, Samples
from mindvec.model.objectives import WINDOWS_PER_PANEL
from mindvec.objectives import LOSSES

_ADAM_BATCH = 128
_SGD_BATCH = 8192
_SMALLEST_BATCH = 64
_FEWEST_STEPS_PER_EPOCH = 256

# Of the floats in a step's largest tensor: what a default batch aims for, and the limit.
_USUAL_FLOATS, _MOST_FLOATS = 1 << 20, 1 << 28

# A round's samples are spread over its steps, so that a batch mixes many places in the text.
_STEPS_PER_ROUND = 32
_FEWEST_BLOCKS_PER_ROUND = 8


class _Recipe(NamedTuple):
    """A step, and the batches that it takes."""

    step: Callable[[], TallyingStep]
    columns: Sequence[str] = COLUMNS
    arrange: Callable[[Samples], Samples | Panels] = lambda samples: samples  # one block's
    samples_per_row: int = 1
    row_multiple: int = 1


class GraphEngine(Engine):
    name = "graph"

    def __init__(
        self, config: Config, blueprint: Blueprint, ranks: Ranks, planner: Planner
    ) -> None:
        self._ranks, corpus = ranks, blueprint.corpus
        self.kernel = f"stock operators, {config.optimizer}"
        self._recipe = recipe = self._recipe_for(config, blueprint)
        self.columns = recipe.columns
        self._samples = ranks.together(lambda: open_samples(config, corpus))

        counts = ranks.together(lambda: self._samples.counts(config.passes))
        batch_size = _batch_size(config, blueprint, ranks.size, int(counts[0].sum()))
        rows, multiple = -(-counts // recipe.samples_per_row), recipe.row_multiple
        self._batch_rows = -(-batch_size // (recipe.samples_per_row * multiple)) * multiple
        blocks = math.ceil(_STEPS_PER_ROUND * self._batch_rows / max(rows.mean(), 1))
        wanted = max(blocks, _FEWEST_BLOCKS_PER_ROUND)
        self.plan = planner(blocks_per_round(wanted, corpus.block_count, ranks.size))
        most = max(
            rows[round_.epoch, Ranks(rank, ranks.size).share(round_.blocks, round_.number)].sum()
            for round_ in self.plan.rounds()
            for rank in range(ranks.size)
        )
        self.steps_per_round = max(1, math.ceil(most / self._batch_rows))

        self.model = blueprint.new_model(config)
        self.step = recipe.step()

    def batches(self, round_: Round) -> Iterator[Batch]:
        own = self._ranks.share(round_.blocks, round_.number)
        samples = [self._samples.read(block, round_.epoch) for block in own]
        rows = join(map(self._recipe.arrange, samples or [self._samples.none()]))  # type: ignore[type-var]
        return deal_batches(rows, self.steps_per_round, self._batch_rows)  # type: ignore[type-var]

    def optimizer_state(self) -> Sequence[ms.Parameter]:
        return self.step.optimizer_state()

    def _recipe_for(self, config: Config, blueprint: Blueprint) -> _Recipe:
        if config.optimizer == "adam":
            return _Recipe(lambda: AdamStep(self.model, self._ranks.size))
        is_plain = config.loss == "negative_sampling" and config.model == "skipgram"
        if is_plain and not config.subwords and not config.teacher:
            return _Recipe(
                lambda: SparseStep(self.model, config.device_target, blueprint.anchors(config)),
                Panels._fields,
                lambda samples: as_panels(samples, config.window_size),
                samples_per_row=PANEL_HEIGHT,
            )
        return _Recipe(
            lambda: ObjectiveStep(config, self.model, blueprint, self._ranks),
            row_multiple=WINDOWS_PER_PANEL,
        )


def _batch_size(config: Config, blueprint: Blueprint, ranks: int, samples_per_epoch: int) -> int:
    def floats(batch: int) -> int:
        """Where a loss makes more scores than a few for each sample."""
        if config.loss == "softmax":
            return batch * len(blueprint.corpus.vocabulary) // 4  # few operators pass over these
        sharing = ranks if config.loss == "global_hinge" else 1
        every_pair = batch**2 * sharing * MAX_CONTEXTS * config.neg_sample_num
        return every_pair if LOSSES[config.loss].is_ranking else 0

    if config.batch_size and floats(config.batch_size) > _MOST_FLOATS:
        raise InputError(
            f"batch_size {config.batch_size:,} is too large for loss {config.loss}: a step would "
            f"hold over {_MOST_FLOATS:,} scores. Lower it, or leave it out"
        )
    if config.batch_size or config.optimizer == "adam":
        return config.batch_size or _ADAM_BATCH
    size = _SGD_BATCH // 8 if config.subwords else _SGD_BATCH
    while size > _SMALLEST_BATCH and (
        size > samples_per_epoch // _FEWEST_STEPS_PER_EPOCH or floats(size) > _USUAL_FLOATS
    ):
        size //= 2
    return size
