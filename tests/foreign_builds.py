"""Builds of the kernels for processors that this machine may not be."""

import shutil
import subprocess
from pathlib import Path

import pytest

DRIVERS = Path(__file__).parent / "kernels"
CSRC = Path(__file__).parents[1] / "src/mindvec/csrc"

# The compiler and its flags, and what runs the program.
FOREIGN = {
    "neon-emulated": (["aarch64-linux-gnu-g++", "-static"], ["qemu-aarch64"]),
    "16-lanes-split": (["g++", "-DMINDVEC_LANES=16", "-Wno-psabi"], []),
}


def build_driver(name, sources, tmp_path_factory):
    """Returns a function from the program's standard input to its output."""
    compiler, runner = FOREIGN[name]
    if missing := [tool for tool in [compiler[0], *runner] if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    program = tmp_path_factory.mktemp("driver") / "driver"
    flags = ["-std=c++17", "-O1", "-I", CSRC, "-o", program]
    flags += ["-DMINDVEC_BUILD=baseline"]
    subprocess.run([*compiler, *flags, *(DRIVERS / source for source in sources)], check=True)
    return lambda data: subprocess.check_output([*runner, program], input=data)
