"""The CUDA kernel through ctypes. csrc/cuda/mindvec_cuda.h is the other side."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from ctypes import byref, c_int64, c_void_p
from typing import NamedTuple

import numpy as np

from mindvec.errors import MindvecError
from mindvec.kernels import structures
from mindvec.kernels.layout import Anchors, Blocks, Floats, Tally
from mindvec.kernels.library import check, find_library, library
from mindvec.kernels.sampling import Sampling
from mindvec.kernels.staleness import Pace

MAX_COLUMNS = 1024

_OUT_OF_RESOURCES, _CUDA_FAILURE = 3, 4


class CudaError(MindvecError):
    pass


class CardMemoryError(CudaError):
    pass


class Shape(NamedTuple):
    columns: int
    block_length: int
    halo: int
    resident_blocks: int  # all of the corpus's, or 0 if every step brings its tokens


class CardFacts(NamedTuple):
    free_bytes: int
    most_streams: int
    name: str


def why_no_card(device: int = 0) -> str | None:
    """The cause and its remedy, or None if the kernel can run on that card."""
    if not find_library("cuda"):
        return (
            "mindvec was installed without its CUDA kernel. Put nvcc on PATH, or name it in "
            "CUDACXX, and install mindvec again"
        )
    try:
        cards = card_count()
    except CudaError as error:
        return (
            f"CUDA finds no card: {error}. Check nvidia-smi and CUDA_VISIBLE_DEVICES, and that the "
            "NVIDIA driver is as new as the nvcc that built mindvec"
        )
    if device >= cards:
        return f"device_id is {device}, and the GPU ids end at {cards - 1}"
    try:
        card_facts(device, MAX_COLUMNS)
    except CudaError as error:
        return (
            f"the CUDA kernel cannot run on card {device}: {error}. It needs compute capability "
            "7.5 or more, and a card that other programs have left room on (see nvidia-smi)"
        )
    return None


def card_count() -> int:
    count = c_int64()
    _check(library("cuda").mindvec_cuda_count(byref(count)))
    return count.value


def card_facts(device: int, columns: int) -> CardFacts:
    facts = (c_int64 * (2 + 256 // 8))()
    _check(library("cuda").mindvec_cuda_facts(c_int64(device), c_int64(columns), facts))
    return CardFacts(facts[0], facts[1], bytes(facts)[16:].partition(b"\0")[0].decode())


def bytes_needed(sampling: Sampling, shape: Shape) -> int:
    function = library("cuda").mindvec_cuda_bytes
    function.restype = c_int64
    return int(function(structures.sampling(sampling), structures.structure(int, (), *shape)))


class Card:
    """One model's memory on a card, until it is closed. Its tables start undefined."""

    def __init__(self, device: int, sampling: Sampling, pace: Pace, shape: Shape) -> None:
        if not len(pace.input_caps) == len(pace.output_caps) == len(sampling.keep):
            raise ValueError("the caps need a row for each word")
        self.shape, self.handle, self._native = shape, c_void_p(), library("cuda")
        self._words = len(sampling.keep)
        self._in_use = threading.Lock()  # a thread that reads ahead may outlive a failed run
        _check(
            self._native.mindvec_cuda_open(
                c_int64(device),
                structures.sampling(sampling),
                structures.structure(np.float32, pace[:2], pace.streams),
                structures.structure(int, (), *shape),
                byref(self.handle),
            )
        )

    def __enter__(self) -> Card:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Raises nothing, since it can fail only after a failure that has been raised."""
        with self._in_use:
            if self.handle:
                self._native.mindvec_cuda_close(self.handle)
            self.handle = c_void_p()

    def upload(self, input_rows: Floats, output_rows: Floats) -> None:
        """The tables, or their first rows."""
        self._call("upload", structures.tables(input_rows, output_rows), c_int64(len(input_rows)))

    def download(self, input_rows: Floats, output_rows: Floats) -> None:
        self._call("download", structures.tables(input_rows, output_rows), c_int64(len(input_rows)))

    def set_objective(self, smoothing: float, anchors: Anchors | None) -> None:
        """Until then it is plain negative sampling."""
        shapes = anchors and (anchors.start.shape, anchors.strengths.shape)
        if shapes not in (None, ((self._words, self.shape.columns), (self._words,))):
            raise ValueError("the anchors need a row for each word")
        self._call("set_objective", ctypes.c_float(smoothing), structures.anchors(anchors))

    def store(self, blocks: Blocks) -> None:
        """Makes the blocks resident. From then on `train` needs only their indices."""
        with self._in_use:
            self._call("store", structures.blocks(blocks))

    def train(self, blocks: Blocks, epoch: int, rates: Sequence[float]) -> Tally:
        """The fused step: draws and updates, while the rate moves through `rates`."""
        knots, tally = np.array(rates, np.float32), (ctypes.c_double * 3)()
        self._call(
            "train", structures.blocks(blocks), c_int64(epoch), structures.rates(knots), tally
        )
        return Tally(*tally)

    def raise_step_failure(self) -> None:
        """Of the steps that a graph has taken."""
        self._call("step_status")

    def _call(self, name: str, *arguments: object) -> None:
        if not self.handle:
            raise ValueError("the card is closed")
        _check(getattr(self._native, f"mindvec_cuda_{name}")(self.handle, *arguments))


def _check(status: int) -> None:
    if status not in (_OUT_OF_RESOURCES, _CUDA_FAILURE):
        return check(status)
    last_error = library("cuda").mindvec_cuda_error
    last_error.restype = ctypes.c_char_p
    reason = last_error().decode()
    if status == _OUT_OF_RESOURCES:
        raise CardMemoryError(f"out of memory: {reason}")
    raise CudaError(reason)
