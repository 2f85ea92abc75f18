"""Finds and loads the compiled kernel library."""

from __future__ import annotations

import ctypes
import functools
import importlib.resources

from mindvec.errors import MindvecError

_FAILURES: dict[int, tuple[type[Exception], str]] = {
    1: (ValueError, "an argument is outside what the kernel supports"),
    2: (ValueError, "a token id is outside the vocabulary"),
    3: (MemoryError, "the kernel ran out of memory or threads"),
}


def library_path() -> str:
    path = importlib.resources.files("mindvec.kernels") / "libmindvec_cpu.so"
    if not path.is_file():
        raise MindvecError("the kernel is not built. In the checkout, run `pip install -e .`")
    return str(path)


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(library_path())


def check(status: int) -> None:
    """Raises what a status of csrc/mindvec.h stands for."""
    if status:
        kind, message = _FAILURES[status]
        raise kind(message)
