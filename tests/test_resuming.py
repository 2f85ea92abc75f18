import errno
import json
import os
import shutil
import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mindvec
from mindvec.data.ckpt_file import read_arrays, write_arrays
from mindvec.distributed.interruption import StopRequest
from mindvec.runs import saving
from mindvec.runs.checkpoints import Checkpoint
from mindvec.training.clock import Clock

SMALL = {"emb_size": 12, "sample": 0, "threads": 1, "train_epoch": 2, "keep_checkpoint_max": 99}
ENGINES = {
    "fused": {"batch_size": 1, "save_checkpoint_steps": 1},
    "fixed": {"batch_size": 1, "save_checkpoint_steps": 1, "emb_size": 32, "fixed_point": True},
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
    assert "epoch 2/2" in capsys.readouterr().err
    (tmp_path / "vectors.txt").unlink()
    shutil.rmtree(tmp_path / "records")
    assert train(corpus, tmp_path, resume=True) == finished
    assert "epoch 2/2" not in capsys.readouterr().err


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
    with pytest.raises(mindvec.InputError, match="the text has changed in its order"):
        train(tmp_path / "other.txt", tmp_path / "run", resume=True)


@pytest.mark.parametrize(
    ("engine", "number"), [("fused", signal.SIGINT), ("graph", signal.SIGTERM)]
)
def test_a_signal_ends_the_run_at_a_checkpoint(
    corpus, tmp_path, monkeypatch, capsys, engine, number
):
    settings = ENGINES[engine] | {"save_checkpoint_steps": None}
    unbroken = train(corpus, tmp_path / "unbroken", **settings)
    move_to = Clock.move_to

    def signalling(clock, steps):
        move_to(clock, steps)
        if clock.history.step == 2:
            os.kill(os.getpid(), number)
            time.sleep(0.2)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Clock, "move_to", signalling)
        train(corpus, tmp_path, **settings)
    assert "Stopped with a checkpoint of step 2." in capsys.readouterr().err
    assert [path.name for path in checkpoints(tmp_path)] == ["skipgram-0000000002.ckpt"]
    assert train(corpus, tmp_path, resume=True, **settings) == unbroken


def test_a_second_signal_does_not_wait(monkeypatch):
    stop = StopRequest()
    for _ in range(2):  # one request, delivered twice
        stop(signal.SIGTERM, None)
    later = time.monotonic() + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    with pytest.raises(KeyboardInterrupt):
        stop(signal.SIGTERM, None)


@pytest.mark.parametrize("most_bytes_copied", [0, 10**9])
def test_a_full_disk_costs_no_checkpoint(corpus, tmp_path, monkeypatch, most_bytes_copied):
    monkeypatch.setattr(saving, "_MOST_BYTES_COPIED", most_bytes_copied)
    unbroken = train(corpus, tmp_path / "unbroken")
    write = Checkpoint.write

    def filling(checkpoint, path):
        write(checkpoint, path)
        if len(checkpoint.history.epochs) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with (
        monkeypatch.context() as patch,
        pytest.raises(mindvec.MindvecError, match=r"ckpt: No space.*--resume"),
    ):
        patch.setattr(Checkpoint, "write", filling)
        train(corpus, tmp_path, keep_checkpoint_max=1)
    assert [path.name for path in tmp_path.glob("checkpoints/*/")] == []
    assert [path.name for path in checkpoints(tmp_path)] == ["skipgram-0000000001.ckpt"]
    assert train(corpus, tmp_path, resume=True) == unbroken


def test_kill_9_in_mid_write_loses_nothing(corpus, tmp_path, python):
    unbroken = train(corpus, tmp_path / "unbroken")
    program = f"""
import os, mindvec
from mindvec.runs.checkpoints import Checkpoint
def dying(checkpoint, path, write=Checkpoint.write):
    write(checkpoint, path)
    if checkpoint.history.step == 2:
        os.truncate(path, 999)
        os.kill(os.getpid(), 9)
Checkpoint.write = dying
mindvec.train({str(corpus)!r}, output_dir="run", **{SMALL | {"keep_checkpoint_max": 1}})
"""
    assert python("-c", program).returncode == -9
    assert (len(checkpoints(tmp_path / "run")), len(list(tmp_path.rglob(".partial-*")))) == (1, 1)
    assert train(corpus, tmp_path / "run", resume=True) == unbroken
    assert not list(tmp_path.rglob(".partial-*"))


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_arrays_come_back_whole_and_any_damage_is_seen(tmp_path_factory, seed, rows):
    generator, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "any.ckpt"
    arrays = {"table": generator.random((rows, 9000), np.float32), "scalar": np.array(0.5, "f")}
    write_arrays(path, arrays)
    np.testing.assert_equal(read_arrays(path), arrays)
    data = bytearray(path.read_bytes())
    at = generator.integers(len(data))
    for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(mindvec.InputError, match="damaged"):
            read_arrays(path)
