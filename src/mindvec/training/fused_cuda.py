"""The fused engine on an NVIDIA card. MindSpore runs on the host, and the kernel owns the card."""

from __future__ import annotations

from collections.abc import Iterator

import mindspore as ms
import numpy as np

from mindvec.config import Config
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import sampling_for
from mindvec.errors import InputError, MindvecError
from mindvec.kernels import cuda
from mindvec.kernels.card_check import check_card
from mindvec.kernels.layout import Anchors, Floats, Tally, padded_columns
from mindvec.kernels.sampling import Sampling
from mindvec.kernels.staleness import anchored, pace_for
from mindvec.model.skipgram import shared_parameter
from mindvec.training.blueprint import Blueprint
from mindvec.training.engine import Batch, Planner, RowCounts
from mindvec.training.fused import BlockEngine, fused_operator
from mindvec.training.plan import Round
from mindvec.training.ranks import Ranks
from mindvec.training.tallying import TallyingStep

# Eight million tokens, to outlast by far the millisecond that MindSpore spends on any step.
_BLOCKS_A_STEP = 512

# For the driver's own allocations, and what it rounds ours up by.
_SPARE_BYTES = 1 << 27


class CudaStep(TallyingStep):
    def __init__(self, card: cuda.Card) -> None:
        super().__init__(3, np.float64)
        settings = [card.handle.value, card.shape.halo]  # the order of csrc/cuda/library.cu
        self.settings = shared_parameter(np.array(settings, np.int64), "settings")
        self.fused = fused_operator("cuda")

    def construct(
        self, tokens: ms.Tensor, indices: ms.Tensor, epoch: ms.Tensor, rates: ms.Tensor
    ) -> ms.Tensor:
        return self.tallied(self.fused(self.settings, tokens, indices, epoch, rates))


class CudaEngine(BlockEngine):
    """`model` holds the host's copy of the tables."""

    def __init__(
        self, config: Config, blueprint: Blueprint, ranks: Ranks, planner: Planner
    ) -> None:
        super().__init__(config, corpus := blueprint.corpus, ranks, planner, _BLOCKS_A_STEP)
        anchors = blueprint.anchors(config, padded_columns(config.emb_size))
        self._card, self.kernel = ranks.together(lambda: _open_card(config, corpus, anchors))
        self._stored: set[int] = set()
        self.model = blueprint.new_model(config, self._card.shape.columns)
        self.upload()
        self.step = CudaStep(self._card)

    def batches(self, round_: Round) -> Iterator[Batch]:
        """A resident block goes to the card when it is first due, while earlier steps train."""
        own = self._ranks.share(round_.blocks, round_.number)
        indices = np.full(self._blocks_a_step, -1, np.int32)
        indices[: len(own)] = own
        if self._card.shape.resident_blocks:
            self._card.store(self._corpus.read_blocks([b for b in own if b not in self._stored]))
            self._stored.update(own)
            tokens = np.zeros((1, 1), np.int32)
        else:
            tokens = self._corpus.read_blocks(own, pad_to=len(indices)).tokens
        yield tokens, indices, np.array([round_.epoch], np.int32)

    def take_tally(self) -> Tally:
        tally = self.step.take_tally()  # waits for the step
        self._card.raise_step_failure()
        return tally

    def download(self, rows: RowCounts | None = None) -> None:
        self._card.download(*self._host_rows(rows))

    def upload(self, rows: RowCounts | None = None) -> None:
        self._card.upload(*self._host_rows(rows))

    def close(self) -> None:
        self._card.close()

    def _host_rows(self, rows: RowCounts | None) -> tuple[Floats, Floats]:
        end = rows["input_table"] if rows else len(self._corpus.vocabulary)
        return self.model.input_table.asnumpy()[:end], self.model.output_table.asnumpy()[:end]


def _open_card(
    config: Config, corpus: PreparedCorpus, anchors: Anchors | None
) -> tuple[cuda.Card, str]:
    """The card, and what to call its kernel."""
    assert config.lr
    device, columns = config.device_id, padded_columns(config.emb_size)
    facts, sampling = cuda.card_facts(device, columns), sampling_for(config, corpus.vocabulary)
    anchor_bytes = sum(array.nbytes for array in anchors or ())
    shape = _fitting_shape(corpus, sampling, columns, facts, anchor_bytes)
    pace = pace_for(
        corpus.vocabulary.counts,
        sample=config.sample,
        ns_exponent=config.ns_exponent,
        window=config.window_size + sampling.shortest_reach - 1,  # a fixed one holds twice as much
        rate=config.lr,
        most_streams=1 if config.deterministic else facts.most_streams,
    )
    pace = anchored(pace, anchors.strengths, config.lr) if anchors else pace
    try:
        _require_right_results(device, columns)
        card = cuda.Card(device, sampling, pace, shape)
        card.set_objective(config.label_smoothing, anchors)
    except cuda.CardMemoryError as error:
        raise MindvecError(
            f"card {device} is {error}. Check nvidia-smi, or take another device_id"
        ) from None
    return card, f"cuda, {facts.name}, {pace.streams} streams"


def _require_right_results(device: int, columns: int) -> None:
    remedy = "Install mindvec again with an nvcc that suits the driver, or use --device_target CPU"
    try:
        wrong = [finding for finding in check_card(device, columns) if not finding.passed]
    except cuda.CardMemoryError:
        raise
    except cuda.CudaError as error:
        raise MindvecError(
            f"the CUDA kernel cannot run on card {device}: {error}. {remedy}"
        ) from None
    if wrong:
        raise MindvecError(
            f"the CUDA kernel computes wrongly on card {device}: {wrong[0].what} is off by "
            f"{wrong[0].error:.1e} of the CPU kernel's. {remedy}"
        )


def _fitting_shape(
    corpus: PreparedCorpus,
    sampling: Sampling,
    columns: int,
    facts: cuda.CardFacts,
    anchor_bytes: int,
) -> cuda.Shape:
    for resident in (corpus.block_count, 0):
        shape = cuda.Shape(columns, corpus.block_tokens + 2 * corpus.halo, corpus.halo, resident)
        needed = cuda.bytes_needed(sampling, shape) + anchor_bytes + _SPARE_BYTES
        if needed <= facts.free_bytes:
            return shape
    raise InputError(
        f"{len(sampling.keep):,} words of {columns} columns need {needed / 1e6:,.0f} MB, but "
        f"{facts.name} has {facts.free_bytes / 1e6:,.0f} MB free. Lower emb_size or max_vocab, "
        "take another device_id, or use --device_target CPU"
    )
