"""One run's files or choices in another run's place. Only the public API is used."""

import shutil

import numpy as np
import pytest
import yaml
from planted import topic_lines

import mindvec
from mindvec import Config

QUICK = {"emb_size": 32, "sample": 1e-3, "threads": 1, "train_epoch": 2}


@pytest.fixture
def shared(corpus, cli, tmp_path):
    """Runs A and B, which keep their vectors and checkpoints in one folder."""
    places = {"ckpt_dir": "shared", "w2v_emb_save_dir": "shared"}
    return {
        name: mindvec.train(corpus, output_dir=name, seed=seed, **QUICK, **places).matrix
        for seed, name in enumerate("AB")
    }


@pytest.mark.parametrize("name", "AB")
def test_runs_that_share_folders_load_export_and_adapt_their_own_files(shared, cli, corpus, name):
    np.testing.assert_array_equal(mindvec.load(name).matrix, shared[name])
    assert cli("export", name, "--output", "exported.txt").status == 0
    np.testing.assert_array_equal(mindvec.load("exported.txt").matrix, shared[name])
    frozen = mindvec.train(corpus, pre_trained=name, freeze=True, train_epoch=1)
    np.testing.assert_array_equal(frozen.matrix, shared[name])


def test_a_run_resumes_from_its_own_checkpoint_in_a_shared_folder(shared, cli, tmp_path):
    max(tmp_path.glob("shared/earlier-1/*.ckpt")).unlink()
    result = cli("train", "--config", "A/config.yaml", "--resume")
    assert (result.status, "earlier-1/skipgram-0000000001.ckpt" in result.err) == (0, True)
    for name, matrix in shared.items():
        np.testing.assert_array_equal(mindvec.load(name).matrix, matrix)


def test_a_run_whose_files_are_gone_never_gets_another_runs(shared, cli):
    shutil.rmtree("shared/earlier-1")
    with pytest.raises(mindvec.InputError, match="another run"):
        mindvec.load("A")
    assert cli("export", "A").status == 2
    assert "another run's checkpoints" in cli("train", "--config=A/config.yaml", "--resume").err


def test_a_run_that_writes_into_another_runs_folder_does_not_replace_it(corpus, cli):
    first = mindvec.train(corpus, output_dir="A", **QUICK)
    mindvec.train(corpus, output_dir="B", w2v_emb_save_dir="A", ckpt_dir="A", seed=2, **QUICK)
    assert cli("export", "A", "--output", "exported.txt").status == 0
    for path in ("A", "exported.txt"):
        np.testing.assert_array_equal(mindvec.load(path).matrix, first.matrix)


@pytest.mark.parametrize(
    ("flag", "name", "value"),
    [
        ("--sample=0", "fixed_point", False),
        ("--subwords", "lr", 0.04),
        ("--loss=softmax", "engine", "graph"),
        ("--lr=0.00005", "end_lr", 1e-7),
    ],
)
def test_a_changed_setting_lets_a_saved_config_choose_afresh(corpus, cli, flag, name, value):
    mindvec.train(corpus, output_dir="A", **QUICK | {"train_epoch": 1})
    result = cli("train", "--config=A/config.yaml", "--output_dir=B", flag)
    assert result.status == 0, result.err
    assert getattr(Config.from_yaml("B/config.yaml"), name) == pytest.approx(value)


def test_a_saved_config_is_refused_over_the_missing_device_and_not_its_old_engine(corpus, cli):
    mindvec.train(corpus, output_dir="A", **QUICK)
    result = cli("train", "--config=A/config.yaml", "--device_target=Ascend")
    assert ("CANN" in result.err, "engine is fused" in result.err) == (True, False)


def test_a_config_that_cannot_be_read_is_reported(corpus, tmp_path, capsys):
    mindvec.train(corpus, output_dir=tmp_path, **QUICK)
    (tmp_path / "config.yaml").write_text("tokenizer: {")
    capsys.readouterr()
    assert len(mindvec.load(tmp_path)) == 96
    assert capsys.readouterr().err.count("config.yaml is not valid YAML") == 1


def test_the_saved_config_keeps_what_was_given_apart(corpus, tmp_path):
    mindvec.train(corpus, output_dir=tmp_path, **QUICK)
    saved = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert set(saved) == {"config_version", "train_data_dir", "output_dir", "chosen", *QUICK}
    assert saved["chosen"]["lr"] == {"value": 0.05, "because": "the default for skip-gram"}
    assert set(Config.model_fields) <= {*saved, *saved["chosen"]}


def test_exporting_an_unfinished_run_gives_a_warning(corpus, cli, tmp_path):
    mindvec.train(corpus, output_dir="A", **QUICK)
    assert "Warning" not in cli("export", "A").err.partition("Trained")[2]
    max(tmp_path.glob("A/checkpoints/*.ckpt")).unlink()
    assert "unfinished at step 1 of 2" in cli("export", "A").err


def test_a_run_that_learns_nothing_gives_a_warning_and_so_does_its_export(cli, capsys):
    mindvec.train(topic_lines(topics=200), output_dir="A", lr=1e-6, **QUICK)
    assert "never left its starting value" in capsys.readouterr().err
    assert "never left its starting value" in cli("export", "A").err


def test_resume_in_a_new_folder_does_not_take_over_a_run_with_another_rate(corpus, cli):
    mindvec.train(corpus, output_dir="A", ckpt_dir="shared", lr=0.03, **QUICK)
    with pytest.raises(mindvec.InputError, match=r"lr was 0\.03 and is 0\.05"):
        mindvec.train(corpus, output_dir="B", ckpt_dir="shared", resume=True, **QUICK)


def test_a_resumed_run_keeps_its_folder_and_what_was_given(corpus, cli, tmp_path):
    cli("train", "--train_data_dir", corpus, "--fixed_point=False", "--train_epoch=1")
    cli("train", "--train_data_dir", corpus, "--resume", "--train_epoch=1")
    (tmp_path / "output/vectors.txt").unlink()
    mindvec.train(config=Config.from_yaml("output/config.yaml"), resume=True)
    assert (tmp_path / "output/vectors.txt").exists()
    assert Config.from_yaml("output/config.yaml", seed=2).fixed_point is False
