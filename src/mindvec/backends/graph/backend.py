"""Opens the graph back end: stock operators, over batches of samples that the host draws."""

from __future__ import annotations

import math
from collections.abc import Iterator

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.backends.graph.objective_step import ObjectiveStep
from mindvec.backends.graph.sparse_step import SparseStep
from mindvec.backends.graph.tables import ParameterTables
from mindvec.backends.interface import BaseBackend, Batch
from mindvec.data.batches import PANEL_HEIGHT, blank_panels, blank_samples
from mindvec.data.plan import Round
from mindvec.data.samples import COLUMNS, open_samples
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Panels, Samples
from mindvec.model.objectives import WINDOWS_PER_PANEL
from mindvec.spec.run_spec import RunSpec


class Backend(BaseBackend):
    def __init__(self, spec: RunSpec, blueprint: Blueprint, ranks: Ranks) -> None:
        super().__init__(spec, blueprint, ranks)
        self.kernel, self._window = f"stock operators, {spec.optimizer}", spec.window_size
        self._samples = ranks.together(lambda: open_samples(spec, self._corpus))
        counts = ranks.together(lambda: self._samples.counts(spec.passes))

        model = blueprint.new_model(spec)
        on_host = spec.device_target == "CPU"
        self.tables = ParameterTables(model, on_host)
        self.builds_ahead = not on_host  # on the host, the step needs the cores itself
        self.columns, samples_per_row, row_multiple = COLUMNS, 1, 1
        if spec.optimizer == "adam":
            self.step = AdamStep(model, ranks.size, spec.device_target)
        elif spec.loss == "negative_sampling" and not (spec.inputs_are_means or spec.teacher):
            self.step = SparseStep(model, spec.device_target, blueprint.anchors(spec))
            self.columns, samples_per_row = Panels._fields, PANEL_HEIGHT
        else:
            self.step = ObjectiveStep(spec, model, blueprint, ranks)
            row_multiple = WINDOWS_PER_PANEL

        self._batch_rows = -(-spec.batch_size // (samples_per_row * row_multiple)) * row_multiple
        rows = -(-counts // samples_per_row)
        most = max(
            rows[round_.epoch, Ranks(rank, ranks.size).share(round_.blocks, round_.number)].sum()
            for round_ in self.plan.rounds()
            for rank in range(ranks.size)
        )
        self.steps_per_round = max(1, math.ceil(most / self._batch_rows))

    def batches(self, round_: Round) -> Iterator[Batch]:
        shape, none = (self.steps_per_round, self._batch_rows), self._samples.none()
        slots, negatives = none.contexts.shape[1], none.negatives.shape[1]
        batches: Samples | Panels = (
            blank_samples(shape, slots, negatives)
            if self.columns == COLUMNS
            else blank_panels(shape, self._window, negatives)
        )
        self._samples.deal(self._ranks.share(round_.blocks, round_.number), round_.epoch, batches)
        return zip(*batches, strict=True)
