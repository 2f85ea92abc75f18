"""The two wheels, from one build: the full wheel trains a run, and the lookup wheel uses it."""

import os
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

import mindvec
from mindvec.installation import NOT_IN_LOOKUP

# Without these, an interpreter finds only its own modules and kernels.
ENV = {name: os.environ[name] for name in os.environ.keys() - {"MINDVEC_KERNELS", "PYTHONPATH"}}


def check(*command, **variables):
    result = subprocess.run(command, env=ENV | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def required_by(package, extra=""):
    """Returns, by name, the installed packages that `package` needs, directly or not."""
    found = {}
    for wanted in map(Requirement, package.requires or []):
        if not wanted.marker or wanted.marker.evaluate({"extra": extra}):
            found[wanted.name] = distribution(wanted.name)
            found |= required_by(found[wanted.name])
    return found


def link(required, folder):
    for package in required.values():
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (folder / name).exists():
                (folder / name).symlink_to(package.locate_file(name))


@pytest.fixture(scope="module")
def wheels(checkout, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    # The last three settings compile far sooner.
    settings = ["define.MINDVEC_CUDA=OFF", "build-type=Debug", "define.CMAKE_UNITY_BUILD=ON"]
    options = [f"-Ccmake.{s}" for s in [*settings, "define.CMAKE_CXX_FLAGS_DEBUG=-O0"]]
    check(sys.executable, "-m", "build", "--no-isolation", *options, "--outdir", dist, checkout)
    (full,) = dist.glob("mindvec-*.whl")
    check(sys.executable, checkout / "scripts/make_lookup_wheel.py", full)
    (lookup,) = dist.glob("mindvec_lookup-*.whl")
    return SimpleNamespace(full=full, lookup=lookup)


@pytest.fixture(scope="module")
def run(wheels, corpus, tmp_path_factory):
    """A run with every part, trained where the lookup wheel is unpacked over the full wheel."""
    folder = tmp_path_factory.mktemp("both")
    for wheel in (wheels.full, wheels.lookup):
        zipfile.ZipFile(wheel).extractall(folder)
    text = corpus.read_text() + "".join(f"t0w{i % 12} New York t1w{i % 11}\n" for i in range(200))
    (folder / "text.txt").write_text(text)
    flags = ["--subwords", "--phrases", "--recommender", "--tokenizer=words", "--emb_size=16"]
    flags += [
        "--train_epoch=1",
        f"--train_data_dir={folder}/text.txt",
        f"--output_dir={folder}/run",
    ]
    # -S leaves out the editable install of the checkout.
    paths = os.pathsep.join([str(folder), *(p for p in sys.path if p.endswith("-packages"))])
    check(sys.executable, "-S", "-m", "mindvec", "train", *flags, PYTHONPATH=paths)
    return folder / "run"


@pytest.fixture(scope="module")
def environment(wheels, tmp_path_factory):
    """A new environment with the lookup wheel, and with links to just the packages it requires."""
    folder = tmp_path_factory.mktemp("lookup")
    venv.create(folder, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin/python"
    check(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheels.lookup)
    (packages,) = folder.glob("lib/*/site-packages")
    own = Distribution.at(next(packages.glob("mindvec_lookup-*.dist-info")))
    required = required_by(own)
    link(required, packages)
    return SimpleNamespace(folder=folder, own=own, required=required)


@pytest.fixture
def lookup(environment, tmp_path):
    """Runs one of that environment's programs in an empty folder."""

    def start(program, *arguments):
        command = [environment.folder / "bin" / program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True, text=True)

    return start


def test_the_full_wheel_holds_every_module_and_its_data_files(wheels, checkout):
    names = set(zipfile.ZipFile(wheels.full).namelist())
    source = checkout / "src"
    assert {path.relative_to(source).as_posix() for path in source.rglob("*.py")} <= names
    assert {"mindvec/evaluation/report/page.js", "mindvec/recipes/best.yaml"} <= names


def test_the_lookup_wheel_is_small_and_portable(wheels, environment):
    own, required = environment.own, environment.required
    files = [Path(f.locate()) for package in [own, *required.values()] for f in package.files]
    assert sum(file.stat().st_size for file in files if file.exists()) <= 150e6
    assert not required.keys() & NOT_IN_LOOKUP.values()
    assert (own.version, own.metadata["Requires-Python"]) == (mindvec.__version__, ">=3.10")
    assert "-py3-none-manylinux" in wheels.lookup.name


@pytest.mark.parametrize(
    "command",
    [
        "query --vectors RUN t0w1 t0w1s",
        "recommend RUN t0w1 t0w2",
        "recommend RUN --all_items",
        "align RUN RUN",
        "eval --vectors RUN --eval_data_dir tests",
    ],
)
def test_a_lookup_command_prints_what_the_full_package_does(lookup, cli, run, write, command):
    write("t0w1 t0w2 9\nt0w1 t1w1 1\nt2w1 t3w1 2\n", "tests/pairs.txt")
    write(": topics\nt0w1 t0w2 t1w1 t1w2\n", "tests/analogies.txt")
    arguments = [run if word == "RUN" else word for word in command.split()]
    result = lookup("mindvec", *arguments)
    assert (result.returncode, result.stdout) == (0, cli(*arguments).out), result.stderr


def test_the_lookup_package_loads_a_whole_run_and_every_vector_file(lookup, run, tmp_path):
    assert lookup("mindvec", "export", run).stdout == "vectors.txt\n"
    assert (tmp_path / "vectors.txt").read_bytes() == (run / "vectors.txt").read_bytes()
    program = """
import sys, mindvec
from mindvec.vectors.formats.base import formats
vectors = mindvec.load(sys.argv[1])
for format in formats().keys() - {"ckpt", "mindir", "projector"}:
    mindvec.export(vectors, name := formats()[format].file_name, format)
    assert abs(mindvec.load(name)["t0w1"] - vectors["t0w1"]).max() < 1e-5, format
print(vectors.text_vectors(["NEW York!"]).tolist(), vectors["t0w1s"].tolist())
"""
    result, vectors = lookup("python", "-c", program, run), mindvec.load(run)
    expected = f"{vectors.text_vectors(['new_york']).tolist()} {vectors['t0w1s'].tolist()}\n"
    assert "new_york" in vectors.words
    assert result.stdout == expected, result.stderr


def test_the_lookup_package_encodes_texts_as_the_full_one_does(lookup, run, checkout):
    texts = ["t0w1 t0w2 unknown", "My cards are lost", ""]
    program = f"""
import sys, mindvec
print(mindvec.TextEncoder(sys.argv[1]).fit({texts}).transform({texts}).tolist())
"""
    for model in run, checkout / "tests/fixtures/pairs/model.mindvec":
        result = lookup("python", "-c", program, model)
        expected = mindvec.TextEncoder(model).fit_transform(texts).tolist()
        assert result.stdout == f"{expected}\n", result.stderr


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("train", "MindSpore"),
        ("check", "MindSpore"),
        ("export RUN --table output", "MindSpore"),
        ("export RUN --output new/model.mindir", "MindSpore"),
        ("export RUN --format ckpt", "MindSpore"),
        ("eval --vectors RUN --probe labels.csv", "MindSpore"),
        ("report RUN --output new/report.html", "scikit-learn"),
        ("recommend RUN --all_users --events log.csv --output new/all.csv", "duckdb"),
    ],
)
def test_a_command_that_needs_more_names_it_and_writes_nothing(
    lookup, run, write, tmp_path, command, package
):
    log = write("user,item\nann,t0w1\n", "log.csv")
    result = lookup("mindvec", *(run if word == "RUN" else word for word in command.split()))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert f"needs {package}" in result.stderr
    assert "pip install mindvec" not in result.stderr
    assert list(tmp_path.iterdir()) == [log]


def test_each_public_name_works_or_names_what_to_install(lookup):
    program = """
import mindvec
for name in mindvec.__all__:
    try:
        getattr(mindvec, name)
    except ImportError as error:
        assert isinstance(error, mindvec.MindvecError) and "full package" in str(error), error
        print(name)
"""
    result = lookup("python", "-c", program)
    refused = ["DataController", "SkipGram", "train"]
    assert result.stdout.split() == refused, result.stderr


def test_with_its_extra_the_gensim_layer_looks_up_and_refuses_to_train(
    lookup, environment, run, tmp_path
):
    program = """
import sys
from mindvec.compat import KeyedVectors, Word2Vec
print(KeyedVectors.load_word2vec_format(sys.argv[1]).vector_size)
Word2Vec([["a", "b"]], min_count=1)
"""
    assert "pip install gensim" in lookup("python", "-c", program).stderr
    link(required_by(environment.own, "gensim"), tmp_path)  # the folder in which Python starts
    result = lookup("python", "-c", program, run / "vectors.txt")
    assert (result.stdout, "Install the full package" in result.stderr) == ("16\n", True)


def test_mindspore_alone_does_not_make_the_lookup_package_train(lookup):
    result = lookup(
        "python", "-c", "import sys; sys.modules['mindspore'] = sys; from mindvec import train"
    )
    assert "Install the full package" in result.stderr
