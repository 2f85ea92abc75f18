"""What a run hands to MindSpore's own layers and to TensorBoard."""

import json
import sys
from pathlib import Path

import mindspore as ms
import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import mindvec


def test_nn_embedding_loads_an_exported_checkpoint(cli):
    matrix = np.random.default_rng(0).random((3000, 50), np.float32)  # of several slices
    mindvec.WordVectors([f"w{n}" for n in range(3000)], matrix).save("model.mindvec")
    assert (
        cli("export", "model.mindvec", "--format=ckpt", "--padding=<pad>").out == "vectors.ckpt\n"
    )
    words = Path("vectors.ckpt.words.txt").read_text().splitlines()
    layer = ms.nn.Embedding(len(words), 50)
    assert ms.load_param_into_net(layer, ms.load_checkpoint("vectors.ckpt", crc_check=True)) == (
        [],
        [],
    )
    ids = ms.Tensor([words.index("w2999"), words.index("<pad>")], ms.int32)
    np.testing.assert_array_equal(layer(ids).asnumpy(), [matrix[2999], np.zeros(50)])
    for name, flag in [("v.bin", "ckpt"), ("v.ckpt", "text"), ("skipgram-0000000001.ckpt", "ckpt")]:
        assert cli("export", "model.mindvec", f"--output={name}", f"--format={flag}").status == 2


def test_tensorboard_reads_a_runs_scalars(cli, corpus, write, monkeypatch):
    pairs = write("t0w0\tt0w1\t9\nt0w0\tt1w1\t1\nt1w0\tt2w1\t2\n", "pairs.tsv")
    flags = "--tensorboard", "--train_epoch=3", f"--eval_data_dir={pairs}"
    assert cli("train", corpus, *flags).status == 0
    events = EventAccumulator(str(next(Path("output/tensorboard").iterdir()))).Reload()

    def values(tag):
        return [float(make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)]

    epochs = json.loads(Path("output/metrics.json").read_text())["epochs"]
    assert values("epoch/loss") == pytest.approx([epoch["loss"] for epoch in epochs])
    scores = [epoch["scores"][0] for epoch in epochs]
    assert values(f"scores/{scores[0]['name']}") == pytest.approx([s["score"] for s in scores])
    assert values("train/rate") == sorted(values("train/rate"), reverse=True)
    assert min(values("train/words_per_second")) > 0 < min(values("train/loss"))

    monkeypatch.setitem(sys.modules, "tensorboard.summary", None)
    result = cli("train", corpus, "--output_dir=other", *flags)
    assert (result.status, "pip install tensorboard" in result.err) == (2, True)
    assert not Path("other").exists()
