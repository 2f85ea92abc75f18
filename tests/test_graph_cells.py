"""The graph back end's cells, against the numpy reference."""

import mindspore as ms
import numpy as np
import pytest
from operators import compiled_operators, is_portable

from mindvec import Config, SkipGram
from mindvec.backends.graph import check as device_check
from mindvec.backends.graph import row_mover
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.backends.graph.sparse_step import SparseStep
from mindvec.backends.reference import losses as reference_losses
from mindvec.backends.reference import skipgram as reference
from mindvec.data.batches import as_panels, padded, pick
from mindvec.kernels.layout import NO_WORD, Anchors, Samples
from mindvec.model.losses import NegativeSampling

WORDS, RATES = 30, np.float32([0.05, 0.04])


@pytest.fixture(autouse=True)
def graph_mode():
    ms.set_context(mode=ms.GRAPH_MODE)


def model_and_tables(scale=0.5):
    tables = np.random.default_rng(0).normal(0, scale, (2, WORDS, 7)).astype(np.float32)
    model = SkipGram(WORDS, 7)
    for parameter, values in zip(model.trainable_params(), tables, strict=True):
        parameter.set_data(ms.Tensor(values.copy()))
    return model, tables.astype(np.float64)


def some_samples(slots=4):
    generator = np.random.default_rng(1)
    samples = Samples(
        *(generator.integers(WORDS, size=s, dtype=np.int32) for s in [(20, slots), 20, (20, 3)])
    )
    samples.contexts[::3, slots // 2 :] = NO_WORD
    samples.negatives[1, 1] = samples.centers[1]
    return padded(samples, 24)


def batch_for(step, samples):
    columns = samples if isinstance(step, AdamStep) else as_panels(samples, window=WORDS)
    return [ms.Tensor(column) for column in (*columns, RATES)]


STEPS = {
    "cpu": lambda model: SparseStep(model, "CPU"),
    "accelerator": lambda model: SparseStep(model, "Ascend"),
    "adam": lambda model: AdamStep(model, device="Ascend"),
}


@pytest.mark.parametrize(("slots", "scale"), [(1, 0.5), (4, 0.5), (4, 20)])
def test_loss_and_gradients(slots, scale):
    (model, tables), samples = model_and_tables(scale), some_samples(slots)
    tally, expected = reference.batch_gradients(*tables, samples)
    columns = samples.contexts.squeeze(), samples.centers, samples.negatives
    loss, gradients = ms.value_and_grad(model, None, model.trainable_params())(
        *map(ms.Tensor, columns)
    )
    assert loss.item() == pytest.approx(tally.mean_loss, rel=1e-5)
    for gradient, total in zip(gradients, expected, strict=True):
        np.testing.assert_allclose(
            gradient.asnumpy(), total / tally.pairs, atol=2e-5 * scale, equal_nan=False
        )


@pytest.mark.parametrize("device", ["CPU", "Ascend"])
def test_the_steps_of_each_device_pass_the_device_check_on_cpu(device):
    findings = list(device_check.check_steps(device))
    assert [finding.passed for finding in findings] == [True] * 5, findings


def test_the_device_check_compares_a_loss(monkeypatch):
    assert device_check.check_loss(Config(loss="softmax")).passed
    monkeypatch.setattr(reference_losses, "log_softmax", lambda logits: logits)
    assert not device_check.check_loss(Config(loss="softmax")).passed


def test_sharing_counters_only_shortens_the_updates_of_rare_words(monkeypatch):
    monkeypatch.setattr(row_mover, "_COUNTERS", 13)
    (model, tables), samples = model_and_tables(), some_samples()
    step = SparseStep(model, "CPU")
    step(*batch_for(step, samples))
    start = tables.copy()
    tally = reference.batch_update(*tables, samples, 0.05)
    moved, expected = np.array(list(model.tables().values())) - start, tables - start
    np.testing.assert_allclose(moved[:, :13], expected[:, :13], atol=1e-5, equal_nan=False)
    assert (np.abs(moved) <= np.abs(expected) + 1e-5).all()
    assert (np.abs(moved) >= np.abs(expected) / 3 - 1e-5).all()
    assert step.tally.asnumpy() == pytest.approx([tally.loss, tally.pairs], rel=1e-5)


def test_the_sparse_step_smooths_labels_and_regularises_rows_towards_their_start():
    (model, tables), samples = model_and_tables(), some_samples()
    strengths = np.resize(np.float32([0, 0.5, 30, 1e30, np.inf]), WORDS)
    anchors = Anchors(tables[0, ::-1].astype(np.float32), strengths)
    model.loss = NegativeSampling(0.1)
    step = SparseStep(model, "CPU", anchors)
    step(*batch_for(step, samples))
    tally = reference.batch_update(*tables, samples, 0.05, 0.1, anchors)
    np.testing.assert_allclose(list(model.tables().values()), tables, atol=1e-5, equal_nan=False)
    assert step.take_tally().loss == pytest.approx(tally.loss, rel=1e-5)


@pytest.mark.parametrize("name", STEPS)
def test_a_batch_of_padding_adds_nothing(name):
    model, _ = model_and_tables()
    step, samples = STEPS[name](model), some_samples()
    step(*batch_for(step, samples))
    before = [array.copy() for array in (*model.tables().values(), step.tally.asnumpy())]
    assert step(*batch_for(step, padded(pick(samples, slice(0)), 24))).item() == 0
    for array, earlier in zip(
        (*model.tables().values(), step.tally.asnumpy()), before, strict=True
    ):
        np.testing.assert_allclose(array, earlier, 0, equal_nan=False)


@pytest.mark.parametrize("name", STEPS)
def test_the_compiled_step_is_static_and_runs_on_all_three_devices(name):
    step = STEPS[name](model_and_tables()[0])
    names, shapes = compiled_operators(step, *batch_for(step, some_samples()))
    assert {"Gather", "BatchMatMul", "Softplus"} <= names
    assert {name for name in names if not is_portable(name)} == set()
    assert [shape for shape in shapes if min(shape, default=0) < 0] == []


@pytest.mark.parametrize(
    "name", ["ScatterSub", "UniformInt", "FusedSparseLazyAdam", "DynamicRNN", "Nonesuch"]
)
def test_the_operator_check_rejects(name):
    assert not is_portable(name)


def test_the_operator_check_sees_a_dynamic_shape():
    class Distinct(ms.nn.Cell):
        def construct(self, ids):
            return ms.ops.Unique()(ids)[0] + 1

    assert [-1] in compiled_operators(Distinct(), ms.Tensor(np.int32([1, 1])))[1]
