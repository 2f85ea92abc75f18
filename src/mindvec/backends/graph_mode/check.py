"""Finds a device for the graph back end, and checks steps on it against the numpy reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import mindspore as ms
import numpy as np
from mindspore._c_expression import MSContext
from numpy.typing import NDArray

from mindvec.backends.findings import Finding, relative_error
from mindvec.backends.graph_mode.adam_step import AdamStep
from mindvec.backends.graph_mode.device_merger import DeviceMerger
from mindvec.backends.graph_mode.panel_step import PanelStep
from mindvec.backends.reference import losses as reference_losses
from mindvec.backends.reference import panel_batches
from mindvec.backends.reference import skipgram as reference
from mindvec.data.panels import PANEL_HEIGHT, PanelBatches
from mindvec.distributed.merging import merged_change
from mindvec.distributed.ranks import Ranks
from mindvec.distributed.visible_devices import visible_npus
from mindvec.errors import InputError, on_one_line
from mindvec.kernels.layout import (
    MAX_CONTEXTS,
    NO_WORD,
    Anchors,
    Floats,
    Panels,
    Samples,
    Tally,
    WordSubwords,
)
from mindvec.kernels.sampler import pack_batches
from mindvec.model.objectives import WINDOWS_PER_PANEL, loss_cell
from mindvec.model.skipgram import SkipGram
from mindvec.settings.declarations import Settings
from mindvec.settings.losses import LOSSES
from mindvec.settings.supports import Device

_WORDS, _SUBWORDS, _DIMENSIONS, _SAMPLES, _NEGATIVES, _RATE = 500, 300, 72, 500, 5, 0.05
_TABLE_ORDER = "input_table", "subword_table", "output_table", "cbow_table"  # the reference's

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
    chip = chip_name() if target == "Ascend" else ""
    if chip.startswith("ascend310"):
        lacks = "CANN's manual does not list all of a training step's operators for it"
        return Device(is_present=True, problem=f"the {chip} is an inference chip, and {lacks}")
    return Device(device, is_present=True, chip=chip)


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


def check_steps(device: str, float16_products: bool = False) -> Iterator[Finding]:
    """Compares the graph engine's steps and merge on a device with the numpy reference."""
    generator = np.random.default_rng(0)
    samples = _zipfian_samples(generator)
    start = generator.normal(0, 0.3, (2, _WORDS, _DIMENSIONS)).astype(np.float32)
    batch = [ms.Tensor(column) for column in (*samples, np.full(2, _RATE, np.float32))]

    def fresh_model(tables: Floats) -> SkipGram:
        model = SkipGram(_WORDS, _DIMENSIONS)
        for name, values in zip(model.tables(), tables, strict=True):
            model.set_table(name, values)
        return model

    tally, _ = reference.batch_gradients(start[0].astype(float), start[1].astype(float), samples)
    loss = fresh_model(start)(*batch[:3]).asnumpy()
    yield Finding("loss", relative_error(loss, tally.loss / tally.pairs))

    step_error = partial(panel_step_error, device, float16_products)
    yield Finding("skip-gram's steps", step_error("skipgram"))
    yield Finding("CBOW's steps with smoothing and L2-SP", step_error("cbow", is_regularised=True))
    yield Finding("the joint model's steps with subwords", step_error("joint", has_subwords=True))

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
    merger = DeviceMerger({"input_table": model.input_table}, Ranks(), boost=0.5)
    model.set_table("input_table", start[1])
    merger.merge({"input_table": due})
    merged = start[0] + merged_change(start[1:2] - start[0], 0.5)
    wanted = np.vstack([merged[:due], start[1, due:]])
    yield Finding("one rank's merge", relative_error(model.tables()["input_table"], wanted))


def panel_step_error(
    device: str,
    float16_products: bool = False,
    model: str = "skipgram",
    has_subwords: bool = False,
    is_regularised: bool = False,
    rate: float = _RATE,
) -> float:
    """Returns the relative error of two steps of negative sampling, in the tables or the tally."""
    generator = np.random.default_rng(0)
    starts = np.append(0, generator.integers(6, size=_WORDS).cumsum()).astype(np.int32)
    rows = (generator.zipf(1.2, starts[-1]) % _SUBWORDS).astype(np.int32)
    subwords = WordSubwords(starts, rows) if has_subwords else None
    panels = _SAMPLES // PANEL_HEIGHT + 2
    batches = PanelBatches(panels, _WORDS, _NEGATIVES, model == "cbow", subwords, len(rows))
    (batch,) = batches.build(1, partial(pack_batches, [_zipfian_samples(generator)]))

    cell = SkipGram(_WORDS, _DIMENSIONS, subwords=_SUBWORDS * has_subwords, joint=model == "joint")
    start = {name: generator.normal(0, 0.3, t.shape) for name, t in cell.tables().items()}
    for name, values in start.items():
        cell.set_table(name, values.astype(np.float32))
    strengths = np.resize(np.array([0, 0.5, 1e30, np.inf], np.float32), _WORDS)
    anchors = Anchors(start["output_table"].astype(np.float32), strengths)
    smoothing, held_by = (0.1, anchors) if is_regularised else (0.0, None)
    step = PanelStep(cell, batches, device, smoothing, held_by, float16_products)

    def stacked(tables: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        return np.vstack([tables[name] for name in _TABLE_ORDER if name in tables])

    expected, tally = stacked(start), Tally()
    inputs, *outputs = np.split(expected, [-2 * _WORDS, -_WORDS] if model == "joint" else [-_WORDS])
    objectives = list(zip(outputs, [model == "cbow", True], strict=False))
    for _ in range(2):
        step(*map(ms.Tensor, (*batch, step.rate_column(np.full(2, rate, np.float32)))))
        arguments = Panels(*batch[:3]), _NEGATIVES, rate, smoothing, held_by, subwords
        tally += panel_batches.update(inputs, objectives, *arguments)
    moved = relative_error(stacked(cell.tables()) - stacked(start), expected - stacked(start))
    return max(moved, relative_error(np.divide(step.take_tally().sums[:2], tally.sums[:2]), 1))


def _zipfian_samples(generator: np.random.Generator) -> Samples:
    """Returns windows of all sizes, with frequent words that recur hundreds of times."""
    shapes = (_SAMPLES, MAX_CONTEXTS), (_SAMPLES,), (_SAMPLES, _NEGATIVES)
    samples = Samples(*((generator.zipf(1.3, s) % _WORDS).astype(np.int32) for s in shapes))
    sizes = generator.integers(MAX_CONTEXTS + 1, size=(_SAMPLES, 1))
    samples.contexts[np.arange(MAX_CONTEXTS) >= sizes] = NO_WORD
    return samples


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
