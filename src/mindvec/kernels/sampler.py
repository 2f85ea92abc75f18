"""The native sampler of csrc/sampler, for the graph back end and for stored samples."""

from __future__ import annotations

from ctypes import byref, c_int64, c_void_p

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels import structures
from mindvec.kernels.layout import Blocks, Panels, Samples
from mindvec.kernels.library import check, library
from mindvec.kernels.sampling import Sampling


def count_samples(sampling: Sampling, blocks: Blocks, epoch: int) -> NDArray[np.int64]:
    """Returns how many samples each block gives."""
    return _draw_into(Samples.blank(0, sampling.slots, sampling.negatives), sampling, blocks, epoch)


def draw_samples(sampling: Sampling, blocks: Blocks, epoch: int) -> Samples:
    count = int(count_samples(sampling, blocks, epoch).sum())
    samples = Samples.blank(count, sampling.slots, sampling.negatives)
    _draw_into(samples, sampling, blocks, epoch)
    return samples


def pack_panels(samples: Samples, height: int, width: int) -> Panels:
    """Groups each `height` samples, which may have `width` distinct contexts, into a panel."""
    count = len(samples.centers) // height
    panels = Panels(
        np.empty((count, width), np.int32),
        samples.centers.reshape(count, height),
        samples.negatives.reshape(count, height, samples.negatives.shape[1]),
        np.empty((count, width, height), np.uint8),
    )
    inputs = byref(structures.Samples(samples)), c_int64(height), c_int64(width)
    outputs = c_void_p(panels.contexts.ctypes.data), c_void_p(panels.pairs.ctypes.data)
    check(library().mindvec_pack_panels(*inputs, *outputs))
    return panels


def _draw_into(out: Samples, sampling: Sampling, blocks: Blocks, epoch: int) -> NDArray[np.int64]:
    counts = np.empty(len(blocks.indices), np.int64)
    inputs = byref(structures.Sampling(sampling)), byref(structures.Blocks(blocks)), c_int64(epoch)
    outputs = byref(structures.Samples(out)), c_void_p(counts.ctypes.data)
    check(library().mindvec_draw(*inputs, *outputs))
    return counts
