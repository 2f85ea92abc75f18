"""What users stored with an earlier version must keep opening. Never regenerate these fixtures.

fixtures/v1/out is a run on corpus.txt as it stood after the first of two epochs, with the
vectors.txt that the whole run gave. fixtures/v2 is the same for checkpoints of version 2, with
vectors.npy. fixtures/v3 has two such runs: `parts` with subwords and phrases, and `adapted`.
fixtures/v4 is a run in fixed point, with settings of version 3. fixtures/v5 is one with settings
and a checkpoint of version 4, and run ids. fixtures/ngrams has a subwords.npz of version 2.
"""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from resolving import resolved

import mindvec
from mindvec.data import prepared, samples
from mindvec.inputs import preparing
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.resuming import Resumed
from mindvec.settings.facts import Facts
from mindvec.vectors.unseen_words import UnseenWords

V1 = Path(__file__).parent / "fixtures" / "v1"
V2, V3, V4, V5 = (V1.with_name(f"v{number}") for number in range(2, 6))
NGRAMS = V1.with_name("ngrams")


@pytest.fixture
def run(tmp_path):
    shutil.copytree(V1, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def test_vectors():
    vectors = mindvec.load(V1 / "out")
    assert (vectors.words[:2], vectors.matrix.shape) == (["the", "on"], (12, 4))


def test_a_run_resumes_from_its_settings_blocks_samples_and_checkpoint(run, cli, monkeypatch):
    monkeypatch.delattr(preparing, "ScannedText")  # nothing may be prepared again
    monkeypatch.delattr(samples, "_write")
    (run / "vectors.txt").unlink()
    result = cli("train", "--config", "out/config.yaml", "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True), result.err
    np.testing.assert_allclose(mindvec.load(run).matrix, mindvec.load(V1 / "out").matrix, atol=1e-5)


def test_the_blocks_hold_the_text(run):
    corpus = prepared.PreparedCorpus(next(run.glob("records/blocks-*")))
    ids = corpus.read_blocks([0]).tokens[0]
    words = [corpus.vocabulary.words[i] for i in ids[ids >= 0]]
    assert words == (V1 / "corpus.txt").read_text(encoding="utf-8").split()


def test_version_2_resumes_with_its_scores_curve_and_vocabulary(cli, tmp_path, monkeypatch):
    shutil.copytree(V2, tmp_path, dirs_exist_ok=True)
    monkeypatch.delattr(preparing, "ScannedText")
    result = cli("train", "--config", "out/config.yaml", "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True), result.err
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert [epoch["scores"][0]["covered"] for epoch in metrics["epochs"]] == [2, 2]
    assert [point["epoch"] for point in metrics["curve"]] == [1, 2]
    resumed, stored = mindvec.load("out"), mindvec.load(V2 / "vectors.npy")
    assert (resumed.words, resumed.tokenizer) == (stored.words, "words")
    np.testing.assert_allclose(resumed.matrix, stored.matrix, atol=1e-5)


def test_subwords_and_phrases_load():
    vectors = mindvec.load(V3 / "parts")
    assert vectors.tokenize("in new york") == ["in", "new_york"]
    assert vectors["gardenn"] == pytest.approx(np.loadtxt(V3 / "gardenn.txt"))


def test_subwords_of_version_2_have_their_lengths():
    """The rows of `a`, `b` and `ab` are 1, 2 and 6, and the offset is 0.5."""
    unseen = UnseenWords.open(NGRAMS / "subwords.npz")
    assert unseen.stored.lengths == range(1, 3)
    assert [unseen.vector(word).tolist() for word in ("xa", "ba", "ab")] == [[0.5], [1], [2.5]]


@pytest.mark.parametrize("name", ["parts", "adapted"])
def test_version_3_resumes(cli, tmp_path, name):
    shutil.copytree(V3, tmp_path, dirs_exist_ok=True)
    (tmp_path / name / "vectors.txt").unlink()
    result = cli("train", "--config", f"{name}/config.yaml", "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True), result.err
    resumed, stored = mindvec.load(name), mindvec.load(V3 / name)
    assert (resumed.words, resumed.phrases.pairs) == (stored.words, [("new", "york")])
    if name == "adapted":
        np.testing.assert_allclose(resumed.matrix, stored.matrix, atol=1e-4)
        return
    # The rates of shared n-grams are capped by another rule than in that release.
    start = Checkpoint.load(min((V3 / name).glob("checkpoints/*.ckpt"))).vectors().matrix
    error, moved = (np.linalg.norm(m - stored.matrix) for m in (resumed.matrix, start))
    assert error < moved / 3


@pytest.mark.parametrize("fixture", [V4, V5], ids=lambda path: path.name)
def test_a_run_in_fixed_point_resumes(cli, tmp_path, fixture):
    shutil.copytree(fixture, tmp_path, dirs_exist_ok=True)
    shutil.copy(V3 / "corpus.txt", tmp_path)
    (tmp_path / "out/vectors.txt").unlink()
    result = cli("train", "--config", "out/config.yaml", "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True), result.err
    # Instruction sets add in different orders, which can change a rounding.
    resumed, stored = mindvec.load("out"), mindvec.load(fixture / "out")
    np.testing.assert_allclose(resumed.matrix, stored.matrix, atol=5e-3)


def test_cbow_with_subwords_resumes_at_its_earlier_default_rate():
    stored = Checkpoint.load(min((V3 / "parts").glob("checkpoints/*.ckpt")))
    cbow = replace(stored, settings=stored.settings | {"model": "cbow"})
    facts = Facts(decided=Resumed(Path(), cbow).choices())
    spec = resolved(facts=facts, model="cbow", subwords=True)
    assert (spec.lr, spec.end_lr) == (0.04, 8e-5)


def test_a_checkpoint_of_a_graph_and_the_joint_model_gives_its_vectors():
    folder = V1.with_name("graph")
    checkpoint, stored = (
        Checkpoint.load(folder / "joint.ckpt"),
        mindvec.load(folder / "vectors.txt"),
    )
    assert checkpoint.vocabulary.words == stored.words
    np.testing.assert_allclose(checkpoint.vectors().matrix, stored.matrix, atol=1e-6)


def test_earlier_settings_still_train_in_floats():
    stored = [V1 / "out", V2 / "out", V3 / "parts", V4 / "out"]
    configs = [mindvec.Config.from_yaml(run / "config.yaml") for run in stored]
    assert [config.fixed_point for config in configs] == [False, False, False, True]


def test_version_4_settings_keep_the_given_apart_from_the_chosen():
    config = mindvec.Config.from_yaml(V5 / "out/config.yaml")
    assert (config.lr, "lr" in config.model_fields_set, config.emb_size) == (0.05, False, 32)


@pytest.mark.parametrize(
    "run",
    [V1 / "out", V2 / "out", V3 / "parts", V3 / "adapted", V4 / "out", V5 / "out"],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_every_version_exports(cli, run):
    assert cli("export", run, "--output", "exported.txt").status == 0
    words = [line.split("\t")[0] for line in (run / "vocab.tsv").read_text("utf-8").splitlines()]
    assert mindvec.load("exported.txt").words == words


def test_a_run_without_an_id_is_found_after_another_has_taken_its_place(cli, corpus, tmp_path):
    shutil.copytree(V4, tmp_path, dirs_exist_ok=True)
    mindvec.train(corpus, output_dir="new", w2v_emb_save_dir="out", train_epoch=1)
    np.testing.assert_array_equal(mindvec.load("out").matrix, mindvec.load(V4 / "out").matrix)


def test_pickles_of_earlier_releases_find_the_class_of_their_phrases():
    assert pickle.loads(b"cmindvec.text.phrases\nPhrases\n.") is type(
        mindvec.load(V3 / "parts").phrases
    )
