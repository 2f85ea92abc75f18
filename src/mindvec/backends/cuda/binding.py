"""The CUDA kernel through ctypes. csrc/cuda/mindvec_cuda.h is the other side."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from ctypes import byref, c_char, c_int64, c_void_p

import numpy as np

from mindvec.backends.cuda.staleness import RateCaps
from mindvec.backends.cuda.supports import MAX_COLUMNS
from mindvec.errors import MindvecError
from mindvec.kernels import structures
from mindvec.kernels.layout import Anchors, Blocks, Floats, Tally, WordSubwords
from mindvec.kernels.library import check, find_library, library
from mindvec.kernels.sampling import Sampling

_OUT_OF_RESOURCES, _CUDA_FAILURE = 3, 4


class CudaError(MindvecError):
    pass


class GpuMemoryError(CudaError):
    pass


class Shape(ctypes.Structure):
    """The sizes of a model and its text on the GPU.

    `resident_blocks` is all of the corpus's blocks, or 0 if every step brings its tokens.
    `subwords` counts the rows of the subword table.
    """

    _fields_ = structures.fields(
        integers="columns block_length halo resident_blocks subwords is_cbow"
    )


class GpuFacts(ctypes.Structure):
    _fields_ = (*structures.fields(integers="free_bytes most_streams"), ("name", c_char * 256))


class CapsStructure(ctypes.Structure):
    _fields_ = structures.fields("input_caps output_caps", "streams")

    def __init__(self, caps: RateCaps) -> None:
        self.input_caps = structures.address(caps.input_caps, np.float32)
        self.output_caps = structures.address(caps.output_caps, np.float32)
        self.streams = caps.streams


class _Rows(ctypes.Structure):
    _fields_ = structures.fields("values", "is_output first count columns")


def why_no_gpu(device: int = 0) -> str | None:
    """Returns why the kernel cannot run on that GPU, with the remedy, or None if it can."""
    if not find_library("cuda"):
        return (
            "mindvec was installed without its CUDA kernel. Put nvcc on PATH, or name it in "
            "CUDACXX, and install mindvec again"
        )
    try:
        gpus = gpu_count()
    except CudaError as error:
        return (
            f"CUDA finds no GPU: {error}. Check nvidia-smi and CUDA_VISIBLE_DEVICES, and that the "
            "NVIDIA driver is as new as the nvcc that built mindvec"
        )
    if device >= gpus:
        return f"device_id is {device}, and the GPU ids end at {gpus - 1}"
    try:
        gpu_facts(device, MAX_COLUMNS)
    except CudaError as error:
        return (
            f"the CUDA kernel cannot run on GPU {device}: {error}. It needs compute capability "
            "7.5 or more, and a GPU that other programs have left room on (see nvidia-smi)"
        )
    return None


def toolkit_version() -> str:
    """Returns the version of CUDA that built the kernel. It needs no driver."""
    major, minor = divmod(library("cuda").mindvec_cuda_toolkit() // 10, 100)
    return f"{major}.{minor}"


def gpu_count() -> int:
    count = c_int64()
    _check(library("cuda").mindvec_cuda_count(byref(count)))
    return count.value


def gpu_facts(device: int, columns: int) -> GpuFacts:
    facts = GpuFacts()
    _check(library("cuda").mindvec_cuda_facts(c_int64(device), c_int64(columns), byref(facts)))
    return facts


def bytes_needed(sampling: Sampling, shape: Shape) -> int:
    function = library("cuda").mindvec_cuda_bytes
    function.restype = c_int64
    return int(function(byref(structures.Sampling(sampling)), byref(shape)))


class GpuModel:
    """One model's memory on a GPU, until it is closed. Its tables start undefined."""

    def __init__(
        self,
        device: int,
        sampling: Sampling,
        caps: RateCaps,
        shape: Shape,
        subwords: WordSubwords | None = None,
    ) -> None:
        if not len(caps.input_caps) - shape.subwords == len(caps.output_caps) == len(sampling.keep):
            raise ValueError("the caps need a row for each word and subword")
        self.shape, self.handle, self._native = shape, c_void_p(), library("cuda")
        self.words = len(sampling.keep)
        self._in_use = threading.Lock()  # a thread that reads ahead may outlive a failed run
        arguments = (
            structures.Sampling(sampling),
            CapsStructure(caps),
            shape,
            structures.Subwords(None, subwords),
        )
        _check(
            self._native.mindvec_cuda_open(
                c_int64(device), *map(byref, arguments), byref(self.handle)
            )
        )

    def __enter__(self) -> GpuModel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the GPU's memory. It raises nothing, since it fails only after another failure."""
        with self._in_use:
            if self.handle:
                self._native.mindvec_cuda_close(self.handle)
            self.handle = c_void_p()

    def write_rows(self, table: str, first: int, values: Floats) -> None:
        """Copies `values` to the GPU, as the table's rows from `first` on."""
        self._call("write", byref(self._rows(table, first, values)))

    def read_rows(self, table: str, first: int, values: Floats) -> None:
        """Fills `values` with the table's rows from `first` on."""
        self._call("read", byref(self._rows(table, first, values)))

    def upload(self, input_table: Floats, output_table: Floats) -> None:
        """Copies both tables to the GPU.

        Here and in `download`, any subword rows follow the words' in `input_table`.
        """
        self.write_rows("input_table", 0, input_table)
        self.write_rows("output_table", 0, output_table)

    def download(self, input_table: Floats, output_table: Floats) -> None:
        self.read_rows("input_table", 0, input_table)
        self.read_rows("output_table", 0, output_table)

    def set_objective(self, smoothing: float, anchors: Anchors | None) -> None:
        """Sets label smoothing and L2-SP. Until then the loss is plain negative sampling."""
        shapes = anchors and (anchors.start.shape, anchors.strengths.shape)
        if shapes not in (None, ((self.words, self.shape.columns), (self.words,))):
            raise ValueError("the anchors need a row for each word")
        self._call("set_objective", ctypes.c_float(smoothing), byref(structures.Anchors(anchors)))

    def store(self, blocks: Blocks) -> None:
        """Makes the blocks resident. From then on `train` needs only their indices."""
        with self._in_use:
            self._call("store", byref(structures.Blocks(blocks)))

    def train(self, blocks: Blocks, epoch: int, rates: Sequence[float]) -> Tally:
        """The fused step: draws and updates, while the rate moves through `rates`."""
        knots, tally = np.array(rates, np.float32), structures.Tally()
        inputs = byref(structures.Blocks(blocks)), c_int64(epoch), byref(structures.Rates(knots))
        self._call("train", *inputs, byref(tally))
        return tally.sums()

    def raise_step_failure(self) -> None:
        """Raises the error, if any, of the steps that MindSpore's graph has taken."""
        self._call("step_status")

    def _call(self, name: str, *arguments: object) -> None:
        if not self.handle:
            raise ValueError("the GPU is closed")
        _check(getattr(self._native, f"mindvec_cuda_{name}")(self.handle, *arguments))

    def _rows(self, table: str, first: int, values: Floats) -> _Rows:
        first += {"input_table": 0, "output_table": 0, "subword_table": self.words}[table]
        return _Rows(
            structures.address(values, np.float32), table == "output_table", first, *values.shape
        )


def _check(status: int) -> None:
    if status not in (_OUT_OF_RESOURCES, _CUDA_FAILURE):
        return check(status)
    last_error = library("cuda").mindvec_cuda_error
    last_error.restype = ctypes.c_char_p
    reason = last_error().decode()
    if status == _OUT_OF_RESOURCES:
        raise GpuMemoryError(f"out of memory: {reason}")
    raise CudaError(reason)
