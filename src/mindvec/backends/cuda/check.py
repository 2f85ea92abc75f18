"""Finds a GPU for the CUDA kernel, and compares two short steps on it with the CPU kernel's."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from mindvec.backends.cpu import binding as cpu
from mindvec.backends.cuda.binding import GpuModel, Shape, gpu_count, why_no_gpu
from mindvec.backends.cuda.staleness import RateCaps
from mindvec.backends.findings import Finding, relative_error
from mindvec.errors import MindvecError
from mindvec.kernels.layout import NO_WORD, Blocks, Floats, Tally
from mindvec.kernels.sampling import Sampling
from mindvec.spec.supports import Device

_WORDS, _TOKENS, _HALO, _STREAMS = 100, 200, 8, 4

# Streams that race take their samples in another order, which at this rate changes about 1e-3.
_SMALL_RATE, _RACING_TOLERANCE = 1e-5, 2e-2


def find_device(target: str, pick_id: Callable[[int], int]) -> Device:
    """`pick_id` is told the number of devices."""
    try:
        count = gpu_count()
    except MindvecError:  # no kernel, no driver or no GPU
        count = 0
    device = pick_id(count or 1)
    return Device(device, count > 0, why_no_gpu(device))


def check_gpu(device: int, columns: int) -> Iterator[Finding]:
    generator = np.random.default_rng(0)
    tokens = generator.integers(NO_WORD, _WORDS, (_STREAMS, _TOKENS), np.int32)
    counts = 1000 // np.arange(1, _WORDS + 1)
    sampling = Sampling.from_counts(
        counts, sample=0.002, ns_exponent=0.75, seed=1, window=5, negatives=5
    )
    start = generator.normal(0, columns**-0.5, (2, _WORDS, columns)).astype(np.float32)

    def both(streams: int, rate: float) -> tuple[Floats, Floats, Tally, Tally]:
        blocks = Blocks(tokens[:streams], np.arange(streams, dtype=np.int32), _HALO)
        found, expected = start.copy(), start.copy()
        shape = Shape(columns, _TOKENS, _HALO, 0)
        with GpuModel(device, sampling, RateCaps.uncapped(_WORDS, streams), shape) as gpu:
            gpu.upload(found[0], found[1])
            tally = gpu.train(blocks, 0, (rate, rate))
            gpu.download(found[0], found[1])
        on_cpu = cpu.train(expected[0], expected[1], sampling, blocks, 0, (rate, rate))
        return found - start, expected - start, tally, on_cpu

    found, expected, tally, on_cpu = both(1, 0.02)
    yield Finding("one stream's step", relative_error(found, expected))
    ratios = tally.loss / on_cpu.loss, tally.pairs / on_cpu.pairs, tally.words / on_cpu.words
    yield Finding("its loss and counts", relative_error(ratios, 1))
    racing = relative_error(*both(_STREAMS, _SMALL_RATE)[:2])
    yield Finding("several streams' step", racing, _RACING_TOLERANCE)
