import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from cuda_stand_in import stand_in_folder as stand_in_folder
from hypothesis import settings
from planted import topic_lines

from mindvec.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# For the workers and the programs that they start. Idle BLAS threads spin on the shared cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# These start first, so that all workers end at about the same time.
SLOWEST_FILES = [
    *("test_suites", "test_processes", "test_distributed_job", "test_manual"),
    *("test_two_ranks", "test_features", "test_jobs", "test_checking", "test_graph_cells"),
    *("test_wheels", "test_causal", "test_compat", "test_span_probe", "test_recommending"),
    *("test_probes", "test_several_ranks", "test_objectives"),
    *("test_engine", "test_update", "test_commands", "test_training", "test_joint_model"),
    *("test_kernel", "test_objective_cells", "test_resuming", "test_graph_engine"),
    *("test_wrong_training", "test_word_parts", "test_random_settings", "test_adapting"),
]


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def gensim_data():
    return Path(importlib.util.find_spec("gensim").origin).parent / "test" / "test_data"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The planted corpus as a file: 36,000 tokens, which make three blocks."""
    path = tmp_path_factory.mktemp("text") / "planted.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in topic_lines()))
    return path


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def python(tmp_path):
    """Runs a fresh interpreter in an empty folder."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def script(checkout, tmp_path):
    """Runs one of scripts/ in an empty folder, and returns what it printed."""

    def run(name, *arguments):
        command = ["bash", checkout / "scripts" / name, *arguments]
        env = os.environ | {"PYTHON": sys.executable}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    return run


@pytest.fixture
def write(tmp_path):
    def write(content, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
