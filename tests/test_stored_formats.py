"""What users stored with an earlier version must keep opening. Never regenerate these fixtures.

fixtures/v1/out is a run on corpus.txt as it stood after the first of two epochs, with the
vectors.txt that the whole run gave.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mindvec
from mindvec.data import prepared, samples

V1 = Path(__file__).parent / "fixtures" / "v1"


@pytest.fixture
def run(tmp_path):
    shutil.copytree(V1, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def test_vectors():
    vectors = mindvec.load(V1 / "out")
    assert (vectors.words[:2], vectors.matrix.shape) == (["the", "on"], (12, 4))


def test_a_checkpoint_exports(run, cli):
    assert cli("export", run, "--output", "exported.txt").status == 0
    assert mindvec.load("exported.txt").words == mindvec.load(V1 / "out").words


def test_a_run_resumes_from_its_settings_blocks_samples_and_checkpoint(run, cli, monkeypatch):
    for module in (prepared, samples):
        monkeypatch.delattr(module, "_write")  # nothing may be prepared again
    (run / "vectors.txt").unlink()
    result = cli("train", "--config", "out/config.yaml", "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True), result.err
    np.testing.assert_allclose(mindvec.load(run).matrix, mindvec.load(V1 / "out").matrix, atol=1e-5)


def test_the_blocks_hold_the_text(run):
    corpus = prepared.PreparedCorpus(next(run.glob("records/blocks-*")))
    ids = corpus.read_blocks([0]).tokens[0]
    words = [corpus.vocabulary.words[i] for i in ids[ids >= 0]]
    assert words == (V1 / "corpus.txt").read_text(encoding="utf-8").split()
