"""Opens the CUDA back end. MindSpore runs on the host, and the kernel owns the GPU."""

from __future__ import annotations

import numpy as np

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cuda import binding as cuda
from mindvec.backends.cuda.check import check_gpu
from mindvec.backends.cuda.staleness import anchored, rate_caps_for
from mindvec.backends.cuda.tables import GpuTables
from mindvec.backends.fused import FusedBackend, FusedSkipGram
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import sampling_for
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError, MindvecError
from mindvec.kernels.layout import Anchors, Ids, Tally, padded_columns
from mindvec.kernels.sampling import Sampling
from mindvec.spec.run_spec import RunSpec

# For the driver's own allocations, and what it rounds ours up by.
_SPARE_BYTES = 1 << 27


class Backend(FusedBackend):
    def __init__(self, spec: RunSpec, blueprint: Blueprint, ranks: Ranks) -> None:
        super().__init__(spec, blueprint, ranks)
        anchors = blueprint.anchors(spec, padded_columns(spec.emb_size))
        self._gpu, self.kernel = ranks.together(lambda: _open_gpu(spec, self._corpus, anchors))
        self._stored: set[int] = set()
        self.tables = GpuTables(blueprint.table_layouts(spec), spec.emb_size, self._gpu)
        self.tables.randomize(spec.seed)
        settings = [self._gpu.handle.value, self._corpus.halo]  # as csrc/cuda/library.cu has them
        self.step = FusedSkipGram("cuda", [np.array(settings, np.int64)])

    def take_tally(self) -> Tally:
        tally = self.step.take_tally()  # waits for the step
        self._gpu.raise_step_failure()
        return tally

    def close(self) -> None:
        self._gpu.close()

    def _tokens_and_indices(self, indices: list[int]) -> tuple[Ids, Ids]:
        """A resident block goes to the GPU when it is first due, while earlier steps train."""
        padded = np.array(indices + [-1] * (self._blocks_per_step - len(indices)), np.int32)
        if not self._gpu.shape.resident_blocks:
            return super()._tokens_and_indices(indices)[0], padded
        self._gpu.store(self._corpus.read_blocks([b for b in indices if b not in self._stored]))
        self._stored.update(indices)
        return np.zeros((1, 1), np.int32), padded


def _open_gpu(
    spec: RunSpec, corpus: PreparedCorpus, anchors: Anchors | None
) -> tuple[cuda.GpuModel, str]:
    """Returns the model on the GPU, and a description of its kernel."""
    device, columns = spec.device_id, padded_columns(spec.emb_size)
    facts, sampling = cuda.gpu_facts(device, columns), sampling_for(spec, corpus.vocabulary)
    anchor_bytes = sum(array.nbytes for array in anchors or ())
    shape = _fitting_shape(corpus, sampling, columns, facts, anchor_bytes)
    caps = rate_caps_for(
        corpus.vocabulary.counts,
        sample=spec.sample,
        ns_exponent=spec.ns_exponent,
        window=spec.window_size + sampling.shortest_reach - 1,  # a fixed one holds twice as much
        rate=spec.lr,
        most_streams=1 if spec.deterministic else facts.most_streams,
    )
    caps = anchored(caps, anchors.strengths, spec.lr) if anchors else caps
    try:
        _require_right_results(device, columns)
        gpu = cuda.GpuModel(device, sampling, caps, shape)
        gpu.set_objective(spec.label_smoothing, anchors)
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
