"""Data sinking, through MindSpore's own loop with a stand-in for the device's queue."""

import contextlib
import json
import queue
import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mindspore import Tensor
from mindspore.train import Model

import mindvec
from mindvec import interruption
from mindvec.backends.graph.backend import Backend
from mindvec.errors import DivergedError, InputError, MindvecError
from mindvec.training import loop, trainer

SMALL = {"emb_size": 8, "sample": 0, "threads": 1, "engine": "graph", "batch_size": 4096}


class Device:
    """As in MindSpore, a thread fills the queue and swallows its errors, and the steps wait."""

    def __init__(self):
        self.sinks, self.is_released, self.has_timed_out = 0, False, False
        self.before_sink, self.builds_ahead = lambda: None, True

    def connect(self, dataset, step, sink_size):
        dataset.output_shapes()
        self._queue, self._step, self._sink_size = queue.Queue(1), step, sink_size
        threading.Thread(target=self._send, args=[dataset.source], daemon=True).start()

    def _send(self, feed):
        with contextlib.suppress(Exception):
            for batch in feed:
                self._queue.put(batch, timeout=60)

    def __call__(self):
        self.sinks += 1
        self.before_sink()
        for _ in range(self._sink_size):
            try:
                batch = self._queue.get(timeout=10)
            except queue.Empty:
                self.has_timed_out = True
                raise RuntimeError("GetNext timed out") from None
            self._step(*map(Tensor, batch))

    def __iter__(self):
        return iter([()])

    def sink_size(self):
        return self._sink_size

    def release(self):
        self.is_released = True

    continue_send = stop_send = lambda self: None


@pytest.fixture
def device(monkeypatch):
    device = Device()

    class SinkingModel(Model):
        def _train_process(self, epoch, dataset, callbacks, parameters, *others):
            """MindSpore calls this on CPU, where it would otherwise sink."""
            size = parameters.batch_num
            device.connect(dataset, self._train_network, size)
            self._train_dataset_sink_process(epoch, dataset, callbacks, parameters, size, *others)

        def _exec_preprocess(self, **_):
            return device, device

        def _check_network_mode(self, network, is_train):
            return network

    monkeypatch.setattr(trainer, "is_sinking", lambda spec: True)
    monkeypatch.setattr(loop, "Model", SinkingModel)
    ahead = property(lambda _: device.builds_ahead, lambda *_: None)
    monkeypatch.setattr(Backend, "builds_ahead", ahead)
    return device


@pytest.fixture
def train(corpus, tmp_path):
    """An epoch is one round, and so one sink."""

    def run(name="run", **settings):
        return mindvec.train(corpus, output_dir=tmp_path / name, train_epoch=4, **SMALL | settings)

    return run


def checkpoints(folder):
    return len(list(folder.glob("checkpoints/*.ckpt")))


def test_sinking_trains_the_same_text(train, tmp_path, request):
    plain = train("plain")
    device = request.getfixturevalue("device")
    np.testing.assert_array_equal(train("sunk").matrix, plain.matrix)
    assert (device.sinks, device.is_released) == (4, True)
    metrics = [json.loads((tmp_path / n / "metrics.json").read_text()) for n in ("plain", "sunk")]
    assert len({tuple(epoch["pairs"] for epoch in each["epochs"]) for each in metrics}) == 1
    assert checkpoints(tmp_path / "sunk") == checkpoints(tmp_path / "plain") > 0


def test_a_failure_of_the_feed_leaves_no_device_waiting(train, device, tmp_path, monkeypatch):
    batches, sinking = Backend.batches, threading.Event()

    def damaged(backend, round_):
        if round_.number == 1:
            sinking.wait(60)  # so that the device has asked for this round's batches
            raise InputError("a block is damaged")
        return batches(backend, round_)

    device.builds_ahead = False
    device.before_sink = lambda: device.sinks == 2 and sinking.set()
    monkeypatch.setattr(Backend, "batches", damaged)
    with pytest.raises(InputError, match="a block is damaged"):
        train()
    assert (device.sinks, device.has_timed_out, device.is_released) == (2, False, True)
    assert checkpoints(tmp_path / "run") == 1  # and none of the padded round


@pytest.mark.parametrize("number", [0, 2])
def test_a_failure_in_a_round_that_is_built_ahead_is_raised(train, device, monkeypatch, number):
    batches = Backend.batches
    monkeypatch.setattr(
        Backend,
        "batches",
        lambda own, round_: {}[0] if round_.number == number else batches(own, round_),
    )
    with pytest.raises(KeyError):
        train()
    assert not device.has_timed_out
    assert device.is_released == (device.sinks > 0)


def test_a_diverged_run_releases_the_queue(train, device, monkeypatch):
    monkeypatch.setattr("mindvec.training.callbacks._DIVERGED_RATIO", 0.01)
    with pytest.raises(DivergedError):
        train()
    assert (device.sinks, device.is_released) == (1, True)


@pytest.mark.parametrize(
    ("signals", "saved", "is_released"), [(1, 1, True), (2, 0, True), (3, 0, False)]
)
def test_ctrl_c_ends_at_the_next_callback_unless_it_insists(
    train, device, tmp_path, monkeypatch, signals, saved, is_released
):
    monkeypatch.setattr(interruption, "_SECONDS_OF_ONE_REQUEST", -1)
    device.before_sink = lambda: [signal.raise_signal(signal.SIGTERM) for _ in range(signals)]
    with pytest.raises(KeyboardInterrupt):
        train()
    assert (device.sinks, device.is_released) == (1, is_released)
    assert checkpoints(tmp_path / "run") == saved


def test_an_error_of_the_device_keeps_its_whole_text(train, device):
    def fail():
        raise RuntimeError("Sync stream failed\n\n- Ascend Error Message:\nEZ9999: out of range")

    device.before_sink = fail
    with pytest.raises(MindvecError, match=r"(?s)Sync stream failed.*EZ9999: out of range"):
        train()


@given(st.integers(1, 10**6), st.integers(1, 500))
def test_sinks_add_up_to_the_steps_and_end_with_the_rounds(steps, steps_per_round):
    arguments = loop.loop_arguments(steps, steps_per_round, sink=True)
    assert arguments["epoch"] * arguments["sink_size"] == steps
    assert steps_per_round % arguments["sink_size"] == 0
