"""The builds of tests/kernels/CMakeLists.txt: for other processors, and under the sanitizers."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from shared_folders import made_once


class Build(NamedTuple):
    compiler: str
    emulator: tuple[str, ...] = ()
    cmake_flags: tuple[str, ...] = ()


SANITIZED = "16-lanes-sanitized"
FOREIGN = {
    "neon-emulated": Build(
        "aarch64-linux-gnu-g++",
        ("qemu-aarch64",),
        ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
    ),
    SANITIZED: Build("g++"),
}

# The leak check needs ptrace, which containers often forbid, and Python never frees everything.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0", "UBSAN_OPTIONS": "print_stacktrace=1"}


def build_folder(name, tmp_path_factory):
    """Returns the folder of a build's programs. All pytest-xdist workers share one build."""
    compiler, emulator, flags = FOREIGN[name]
    if missing := [tool for tool in ("cmake", compiler, *emulator) if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")

    def build(folder):
        options = "-DMINDVEC_TEST_BUILDS=ON", "-DMINDVEC_CUDA=OFF", *flags
        configure = "-S", Path(__file__).parents[1], f"-DCMAKE_CXX_COMPILER={compiler}"
        subprocess.run(["cmake", "-B", folder, *configure, *options], check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "test_builds"], check=True)

    return made_once(name, build, tmp_path_factory) / "tests/kernels"


def driver(name, program, tmp_path_factory):
    """Returns a function from a driver's standard input to its output."""
    command = [*FOREIGN[name].emulator, build_folder(name, tmp_path_factory) / program]
    env = os.environ | SANITIZER_OPTIONS
    return lambda data: subprocess.check_output(command, input=data, env=env)


def sanitized_python_environment(tmp_path_factory):
    """Returns the environment in which a new Python process loads the sanitized library."""
    folder = build_folder(SANITIZED, tmp_path_factory)
    # ASan must be the first library of a process, and must find libstdc++ to follow exceptions.
    runtimes = (
        subprocess.check_output(
            [FOREIGN[SANITIZED].compiler, f"-print-file-name={name}"], text=True
        )
        for name in ("libasan.so", "libstdc++.so")
    )
    return {
        **os.environ,
        **SANITIZER_OPTIONS,
        "MINDVEC_KERNELS": str(folder),
        "LD_PRELOAD": " ".join(map(str.strip, runtimes)),
        "PYTHONMALLOC": "malloc",  # so that ASan guards the ends of bytes objects too
    }
