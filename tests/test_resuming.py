import json
import shutil

import pytest

import mindvec

SMALL = {"emb_size": 12, "sample": 0, "threads": 1, "train_epoch": 2, "keep_checkpoint_max": 99}
ENGINES = {
    "fused": {"batch_size": 1, "save_checkpoint_steps": 1},
    "graph": {"engine": "graph", "batch_size": 4096, "save_checkpoint_steps": 4},
    "adam": {"optimizer": "adam", "batch_size": 20_000, "save_checkpoint_steps": 4},
}


def train(corpus, folder, **settings):
    mindvec.train(corpus, output_dir=folder, **SMALL | settings)
    metrics = json.loads((folder / "metrics.json").read_text())
    losses = [(epoch["loss"], epoch["pairs"]) for epoch in metrics["epochs"]]
    return (folder / "vectors.txt").read_bytes(), losses, metrics["steps"]


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.ckpt"))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_resumed_run_gives_the_bytes_of_an_unbroken_one(corpus, tmp_path, engine, capsys):
    unbroken = train(corpus, tmp_path, **ENGINES[engine])
    first, *later = checkpoints(tmp_path)  # the first is from the middle of an epoch
    for path in [*later, tmp_path / "vectors.txt"]:
        path.unlink()
    assert train(corpus, tmp_path, resume=True, **ENGINES[engine]) == unbroken
    assert f"Resuming from {first}" in capsys.readouterr().err


def test_it_starts_afresh_without_a_checkpoint_and_only_exports_when_done(corpus, tmp_path, capsys):
    finished = train(corpus, tmp_path, resume=True)
    capsys.readouterr()
    (tmp_path / "vectors.txt").unlink()
    shutil.rmtree(tmp_path / "records")
    assert train(corpus, tmp_path, resume=True) == finished
    assert "epoch" not in capsys.readouterr().err


def test_a_damaged_checkpoint_is_passed_over(corpus, tmp_path, capsys):
    unbroken = train(corpus, tmp_path)
    newest = checkpoints(tmp_path)[-1]
    newest.write_bytes(newest.read_bytes()[:500])
    assert train(corpus, tmp_path, resume=True) == unbroken
    assert f"{newest} is damaged" in capsys.readouterr().err


def test_changed_text_or_settings_are_refused(corpus, tmp_path):
    train(corpus, tmp_path / "run")
    with pytest.raises(mindvec.InputError, match="window_size was 5 and is 3"):
        train(corpus, tmp_path / "run", resume=True, window_size=3)
    (tmp_path / "other.txt").write_text("".join(reversed(corpus.read_text().splitlines(True))))
    with pytest.raises(mindvec.InputError, match="the text has changed"):
        train(tmp_path / "other.txt", tmp_path / "run", resume=True)
