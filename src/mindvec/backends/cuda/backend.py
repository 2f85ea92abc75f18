"""The fused engine on an NVIDIA GPU. MindSpore runs on the host, and the kernel owns the GPU."""

from __future__ import annotations

from collections.abc import Iterator

import mindspore as ms
import numpy as np

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu.backend import BlockEngine, fused_operator
from mindvec.backends.cuda import binding as cuda
from mindvec.backends.cuda.check import check_gpu
from mindvec.backends.cuda.staleness import anchored, rate_caps_for
from mindvec.backends.interface import Batch, Planner, RowCounts
from mindvec.backends.tallying import TallyingStep
from mindvec.config import Config
from mindvec.data.plan import Round
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import sampling_for
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError, MindvecError
from mindvec.kernels.layout import Anchors, Floats, Tally, padded_columns
from mindvec.kernels.sampling import Sampling
from mindvec.model.skipgram import shared_parameter

# Eight million tokens, to outlast by far the millisecond that MindSpore spends on any step.
_BLOCKS_PER_STEP = 512

# For the driver's own allocations, and what it rounds ours up by.
_SPARE_BYTES = 1 << 27


class CudaStep(TallyingStep):
    def __init__(self, gpu: cuda.GpuModel) -> None:
        super().__init__(3, np.float64)
        settings = [gpu.handle.value, gpu.shape.halo]  # the order of csrc/cuda/library.cu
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
        super().__init__(config, corpus := blueprint.corpus, ranks, planner, _BLOCKS_PER_STEP)
        anchors = blueprint.anchors(config, padded_columns(config.emb_size))
        self._gpu, self.kernel = ranks.together(lambda: _open_gpu(config, corpus, anchors))
        self._stored: set[int] = set()
        self.model = blueprint.new_model(config, self._gpu.shape.columns)
        self.upload()
        self.step = CudaStep(self._gpu)

    def batches(self, round_: Round) -> Iterator[Batch]:
        """A resident block goes to the GPU when it is first due, while earlier steps train."""
        own = self._ranks.share(round_.blocks, round_.number)
        indices = np.full(self._blocks_per_step, -1, np.int32)
        indices[: len(own)] = own
        if self._gpu.shape.resident_blocks:
            self._gpu.store(self._corpus.read_blocks([b for b in own if b not in self._stored]))
            self._stored.update(own)
            tokens = np.zeros((1, 1), np.int32)
        else:
            tokens = self._corpus.read_blocks(own, pad_to=len(indices)).tokens
        yield tokens, indices, np.array([round_.epoch], np.int32)

    def take_tally(self) -> Tally:
        tally = self.step.take_tally()  # waits for the step
        self._gpu.raise_step_failure()
        return tally

    def download(self, rows: RowCounts | None = None) -> None:
        self._gpu.download(*self._host_rows(rows))

    def upload(self, rows: RowCounts | None = None) -> None:
        self._gpu.upload(*self._host_rows(rows))

    def close(self) -> None:
        self._gpu.close()

    def _host_rows(self, rows: RowCounts | None) -> tuple[Floats, Floats]:
        end = rows["input_table"] if rows else len(self._corpus.vocabulary)
        return self.model.input_table.asnumpy()[:end], self.model.output_table.asnumpy()[:end]


def _open_gpu(
    config: Config, corpus: PreparedCorpus, anchors: Anchors | None
) -> tuple[cuda.GpuModel, str]:
    """The GPU, and what to call its kernel."""
    assert config.lr
    device, columns = config.device_id, padded_columns(config.emb_size)
    facts, sampling = cuda.gpu_facts(device, columns), sampling_for(config, corpus.vocabulary)
    anchor_bytes = sum(array.nbytes for array in anchors or ())
    shape = _fitting_shape(corpus, sampling, columns, facts, anchor_bytes)
    caps = rate_caps_for(
        corpus.vocabulary.counts,
        sample=config.sample,
        ns_exponent=config.ns_exponent,
        window=config.window_size + sampling.shortest_reach - 1,  # a fixed one holds twice as much
        rate=config.lr,
        most_streams=1 if config.deterministic else facts.most_streams,
    )
    caps = anchored(caps, anchors.strengths, config.lr) if anchors else caps
    try:
        _require_right_results(device, columns)
        gpu = cuda.GpuModel(device, sampling, caps, shape)
        gpu.set_objective(config.label_smoothing, anchors)
    except cuda.GpuMemoryError as error:
        raise MindvecError(
            f"GPU {device} is {error}. Check nvidia-smi, or take another device_id"
        ) from None
    return gpu, f"cuda, {facts.name.decode()}, {caps.streams} streams"


def _require_right_results(device: int, columns: int) -> None:
    remedy = "Install mindvec again with an nvcc that suits the driver, or use --device_target CPU"
    try:
        wrong = [finding for finding in check_gpu(device, columns) if not finding.passed]
    except cuda.GpuMemoryError:
        raise
    except cuda.CudaError as error:
        raise MindvecError(
            f"the CUDA kernel cannot run on GPU {device}: {error}. {remedy}"
        ) from None
    if wrong:
        raise MindvecError(
            f"the CUDA kernel computes wrongly on GPU {device}: {wrong[0].what} is off by "
            f"{wrong[0].error:.1e} of the CPU kernel's. {remedy}"
        )


def _fitting_shape(
    corpus: PreparedCorpus,
    sampling: Sampling,
    columns: int,
    facts: cuda.GpuFacts,
    anchor_bytes: int,
) -> cuda.Shape:
    for resident in (corpus.block_count, 0):
        shape = cuda.Shape(columns, corpus.block_tokens + 2 * corpus.halo, corpus.halo, resident)
        needed = cuda.bytes_needed(sampling, shape) + anchor_bytes + _SPARE_BYTES
        if needed <= facts.free_bytes:
            return shape
    raise InputError(
        f"{len(sampling.keep):,} words of {columns} columns need {needed / 1e6:,.0f} MB, but "
        f"{facts.name.decode()} has {facts.free_bytes / 1e6:,.0f} MB free. Lower emb_size or "
        "max_vocab, take another device_id, or use --device_target CPU"
    )
