"""Finds and loads the compiled kernel libraries."""

from __future__ import annotations

import ctypes
import functools
import importlib.resources
import os
from pathlib import Path
from typing import Literal

from mindvec.errors import MindvecError

Kind = Literal["cpu", "cuda", "text"]

_FAILURES: dict[int, tuple[type[Exception], str]] = {
    1: (ValueError, "an argument is outside what the kernel supports"),
    2: (ValueError, "a token id is outside the vocabulary"),
    3: (MemoryError, "the kernel ran out of memory or threads"),
}


def find_library(kind: Kind) -> Path | None:
    """Looks for a library in the build folder that MINDVEC_KERNELS names, or in the package."""
    folder = os.environ.get("MINDVEC_KERNELS")
    path = (Path(folder) if folder else importlib.resources.files("mindvec.kernels")) / (
        f"libmindvec_{kind}.so"
    )
    return Path(str(path)).absolute() if path.is_file() else None


def has_only_text_kernels() -> bool:
    """Whether the only library is the small one for text, as in the wheel mindvec-lookup."""
    return not find_library("cpu") and bool(find_library("text"))


def library_path(kind: Kind = "cpu") -> str:
    if not (path := find_library(kind)):
        raise MindvecError("the kernel is not built. In the checkout, run `pip install -e .`")
    return str(path)


def library(kind: Kind = "cpu") -> ctypes.CDLL:
    return _loaded(kind, os.environ.get("MINDVEC_KERNELS"))


@functools.cache
def _loaded(kind: Kind, folder: str | None) -> ctypes.CDLL:
    return ctypes.CDLL(library_path("text" if has_only_text_kernels() else kind))


def check(status: int) -> None:
    """Raises the exception for a nonzero Status of csrc/common/mindvec.h."""
    if status:
        kind, message = _FAILURES[status]
        raise kind(message)
