"""Finds a device for the graph back end, and checks steps on it against the numpy reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import mindspore as ms
import numpy as np
from mindspore._c_expression import MSContext

from mindvec.backends.findings import Finding, relative_error
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.backends.graph.device_merger import DeviceMerger
from mindvec.backends.graph.sparse_step import SparseStep
from mindvec.backends.reference import losses as reference_losses
from mindvec.backends.reference import skipgram as reference
from mindvec.config import Settings
from mindvec.data.batches import as_panels
from mindvec.distributed.merging import merged_change
from mindvec.distributed.ranks import Ranks
from mindvec.distributed.visible_devices import visible_npus
from mindvec.errors import InputError, on_one_line
from mindvec.kernels.layout import MAX_CONTEXTS, NO_WORD, Anchors, Floats, Samples
from mindvec.model.objectives import WINDOWS_PER_PANEL, loss_cell
from mindvec.model.skipgram import SkipGram
from mindvec.objectives import LOSSES
from mindvec.spec.supports import Device

_WORDS, _DIMENSIONS, _SAMPLES, _NEGATIVES = 500, 72, 2040, 5

_REMEDIES = {
    "Ascend": "Install the Ascend driver and the CANN toolkit, and source the toolkit's set_env.sh",
    "GPU": "MindSpore's GPU back end needs an NVIDIA driver, CUDA 11.1 or 11.6 and cuDNN 8, with "
    "CUDA_HOME set to that CUDA; it does not load with CUDA 12 or 13",
}


def find_device(target: str, pick_id: Callable[[int], int]) -> Device:
    """Looks for this rank's device. `pick_id` chooses its id, given the number of devices."""
    try:
        count, reason = device_count(target), ""
    except RuntimeError as error:  # the plug-in loaded, but its driver failed
        count, reason = 0, str(error)
    if not count:
        reason = on_one_line(reason or plugin_errors(target))
        says = f" It says: {reason.rstrip('.')}." * bool(reason)
        problem = f"MindSpore finds no such device.{says} {_REMEDIES[target]}"
        return Device(is_present=target == "Ascend" and bool(visible_npus()), problem=problem)
    if (device := pick_id(count)) >= count:
        raise InputError(f"device_id is {device}, but the {target} ids end at {count - 1}")
    return Device(device, is_present=True, chip=chip_name() if target == "Ascend" else "")


def device_count(target: str) -> int:
    if not MSContext.get_instance().is_pkg_support_device(target):  # its plug-in did not load
        return 0
    return int(getattr(ms.device_context, target.lower()).device_count())


def plugin_errors(target: str) -> str:
    """Returns why MindSpore's libraries for the device did not load, which it only logs."""
    lines = MSContext.get_instance().load_plugin_error().splitlines()
    return ". ".join(line for line in lines if target.lower() in line.lower())


def chip_name() -> str:
    """Returns MindSpore's name for this machine's NPUs, such as `ascend910b`, or nothing."""
    return str(MSContext.get_instance().get_ascend_soc_version())


def check_steps(device: str) -> Iterator[Finding]:
    """Compares the graph engine's steps and merge on a device with the numpy reference.

    The batch has padding, and frequent words that recur thousands of times.
    """
    generator = np.random.default_rng(0)
    shapes = (_SAMPLES, MAX_CONTEXTS), (_SAMPLES,), (_SAMPLES, _NEGATIVES)
    samples = Samples(*((generator.zipf(1.3, s) % _WORDS).astype(np.int32) for s in shapes))
    sizes = generator.integers(MAX_CONTEXTS + 1, size=(_SAMPLES, 1))
    samples.contexts[np.arange(MAX_CONTEXTS) >= sizes] = NO_WORD
    start = generator.normal(0, 0.3, (2, _WORDS, _DIMENSIONS)).astype(np.float32)
    batch = [ms.Tensor(column) for column in (*samples, np.full(2, 0.05, np.float32))]

    def fresh_model(tables: Floats, smoothing: float = 0.0) -> SkipGram:
        model = SkipGram(_WORDS, _DIMENSIONS, smoothing=smoothing)
        for name, values in zip(model.tables(), tables, strict=True):
            model.set_table(name, values)
        return model

    tally, _ = reference.batch_gradients(start[0].astype(float), start[1].astype(float), samples)
    loss = fresh_model(start)(*batch[:3]).asnumpy()
    yield Finding("loss", relative_error(loss, tally.loss / tally.pairs))

    anchors = Anchors(start[0].copy(), np.resize(np.array([0, 0.5, np.inf], np.float32), _WORDS))
    for what, smoothing, held in (
        ("sparse steps", 0.0, None),
        ("sparse steps with label smoothing and L2-SP", 0.1, anchors),
    ):
        model, expected = fresh_model(start, smoothing), start.astype(np.float64)
        step = SparseStep(model, device, held)
        for _ in range(3):
            step(*map(ms.Tensor, as_panels(samples, window=_WORDS)), batch[-1])
            reference.batch_update(expected[0], expected[1], samples, 0.05, smoothing, held)
        moved = np.array(list(model.tables().values())) - start
        yield Finding(what, relative_error(moved, expected - start))

    # Rows as short as they start give gradients that float16 can hold only once they are scaled.
    short = (start / 100).astype(np.float32)
    adam = AdamStep(fresh_model(short), device=device)
    adam(*batch)
    moments = np.array([moment.asnumpy() for moment in adam.optimizer.moment1])
    _, gradients = reference.batch_gradients(
        short[0].astype(float), short[1].astype(float), samples
    )
    yield Finding(
        "Adam's gradients", relative_error(moments, 0.1 * np.array(gradients) / tally.pairs)
    )

    model, due = fresh_model(start), _WORDS // 3
    merge = DeviceMerger({"input_table": model.input_table}, Ranks(), boost=0.5)
    model.set_table("input_table", start[1])
    merge({"input_table": due})
    merged = start[0] + merged_change(start[1] - start[0], Ranks(), 0.5, rounded=False)
    wanted = np.vstack([merged[:due], start[1, due:]])
    yield Finding("one rank's merge", relative_error(model.tables()["input_table"], wanted))


def check_loss(config: Settings) -> Finding:
    """Compares the value of a loss's cell with the numpy reference."""
    generator = np.random.default_rng(0)
    inputs, targets, others = (generator.normal(size=s) for s in [(16, 9), (16, 4, 9), (32, 9)])
    rows = reference_losses.Rows(inputs, targets, generator.random((16, 4)).round(), others)
    if LOSSES[config.loss].has_tree:
        signs = generator.integers(-1, 2, (16, 4)).astype(float)
        rows = rows._replace(inputs=generator.normal(size=(64, 9)), others=signs)
    references: dict[str, Callable[[], reference.Reals]] = {
        "negative_sampling": lambda: reference_losses.shared_negatives(
            rows, config.label_smoothing, WINDOWS_PER_PANEL
        ),
        "hinge": lambda: reference_losses.hinge(rows, config.margin),
        "global_hinge": lambda: reference_losses.global_hinge(rows, config.margin, []),
        "softmax": lambda: reference_losses.softmax(rows, config.label_smoothing),
        "hierarchical_softmax": lambda: reference_losses.hierarchical_softmax(rows),
    }
    expected = references[config.loss]()
    terms = loss_cell(config)(*(ms.Tensor(array, ms.float32) for array in rows))
    found = np.array([[value.item() for value in term] for term in terms])
    return Finding(f"the terms of {config.loss}", relative_error(found / expected, 1))
