"""How many checkpoints a run writes, on a clock that the test moves."""

import itertools
import time

import pytest

import mindvec
from mindvec.runs import saving
from mindvec.runs.checkpoints import Checkpoint
from mindvec.training.callbacks import Accounting

EPOCHS = 40


@pytest.fixture
def saved_epochs(corpus, tmp_path, monkeypatch):
    """Trains with an epoch of 10 seconds, and returns the epochs that got a checkpoint."""

    def train(seconds_per_checkpoint, **settings):
        now, saved, write, count = [0.0], [], Checkpoint.write, Accounting.on_sync

        def timed_write(self, path):
            now[0] += seconds_per_checkpoint
            saved.append(len(self.history.epochs))
            write(self, path)

        def timed_step(self):
            now[0] += 10
            count(self)

        monkeypatch.setattr(time, "perf_counter", lambda: now[0])
        monkeypatch.setattr(saving, "_MOST_BYTES_COPIED", 0)
        monkeypatch.setattr(Checkpoint, "write", timed_write)
        monkeypatch.setattr(Accounting, "on_sync", timed_step)
        mindvec.train(corpus, output_dir=tmp_path, train_epoch=EPOCHS, emb_size=8, **settings)
        assert list(tmp_path.glob("checkpoints/*.ckpt"))
        return saved

    return train


def test_cheap_checkpoints_follow_every_epoch(saved_epochs):
    assert saved_epochs(0.2) == list(range(1, EPOCHS + 1))


def test_costly_ones_take_a_twentieth_of_the_time_and_are_spread_over_the_run(saved_epochs):
    saved = saved_epochs(2)
    assert 0.04 < 2 * len(saved) / (10 * EPOCHS + 2 * len(saved)) <= 0.05
    assert max(later - earlier for earlier, later in itertools.pairwise(saved)) <= 8
    assert saved[-1] == EPOCHS


def test_the_last_is_written_whatever_it_costs(saved_epochs, monkeypatch):
    monkeypatch.setattr(saving, "_ASSUMED_BYTES_PER_SECOND", 1)
    assert saved_epochs(1000) == [EPOCHS]


@pytest.mark.parametrize("settings", [{"save_checkpoint_steps": 999}, {"keep_checkpoint_max": 4}])
def test_none_is_skipped_for_a_user_who_asks_for_checkpoints(saved_epochs, settings):
    assert len(saved_epochs(1000, **settings)) == EPOCHS
