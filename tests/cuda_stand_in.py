"""A fixture for both conftest files, since that of tests/cuda also runs alone."""

import shutil
import subprocess
from pathlib import Path

import pytest
from shared_folders import made_once

from mindvec.kernels.library import library_path

STAND_IN = Path(__file__).parent / "cuda/stand_in"
SOURCE = Path(__file__).parents[1] / "src/mindvec/csrc/cuda/library.cu"


def build(folder, architecture, optimization="-O2"):
    """The CPU library, and beside it the CUDA library's source compiled for the stand-in."""
    shutil.copy(library_path("cpu"), folder)
    flags = ["-std=c++17", "-shared", "-fPIC", "-pthread", "-fvisibility=hidden", "-I", STAND_IN]
    flags += ["-I", SOURCE.parents[1], optimization, f"-D__CUDA_ARCH__={architecture}"]
    sources = ["-xc++", SOURCE, *STAND_IN.glob("*.cc")]
    subprocess.run(["g++", *flags, *sources, "-o", folder / "libmindvec_cuda.so"], check=True)
    return folder


@pytest.fixture(scope="session")
def stand_in_folder(tmp_path_factory):
    return made_once("stand_in", lambda folder: build(folder, 900), tmp_path_factory)
