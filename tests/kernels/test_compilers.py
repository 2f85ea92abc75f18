"""CANN and MindSpore ask only for GCC 7, so a machine for Ascend may have no later compiler."""

import json
import os
import platform
import shlex
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")


def compile_commands(checkout, compiler, folder):
    options = "-DMINDVEC_CUDA=OFF", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    configure = "-S", checkout, "-B", folder, f"-DCMAKE_CXX_COMPILER={compiler}"
    subprocess.run(["cmake", *configure, *options], check=True)
    entries = json.loads((folder / "compile_commands.json").read_text())
    return [shlex.split(entry["command"]) for entry in entries]


def test_gcc_7_accepts_every_source_without_a_warning(checkout, tmp_path):
    if not (compiler := os.environ.get("MINDVEC_GCC7") or shutil.which("g++-7")):
        pytest.skip("needs g++-7, or MINDVEC_GCC7 set to the path of such a compiler")
    for command in compile_commands(checkout, compiler, tmp_path):
        subprocess.run([*command, "-fsyntax-only", "-Werror"], cwd=tmp_path, check=True)


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("g++"), reason="needs x86")
def test_a_later_gcc_still_builds_and_offers_vnni(checkout, tmp_path):
    if int(subprocess.check_output(["g++", "-dumpversion"], text=True).split(".")[0]) < 9:
        pytest.skip("needs GCC 9 or later")
    commands = compile_commands(checkout, "g++", tmp_path)
    assert any("-mavx512vnni" in command for command in commands)
    (chooser,) = (command for command in commands if command[-1].endswith("instruction_sets.cc"))
    source = subprocess.check_output([*chooser[: chooser.index("-o")], "-E", chooser[-1]])
    assert b'"avx512_vnni"' in source
