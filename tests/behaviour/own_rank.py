"""One of two ranks under a launcher that sets only RANK_SIZE and RANK_ID. See test_two_ranks.py."""

import os
from pathlib import Path

import mindspore as ms
import numpy as np
from device_under_test import DEVICE
from objective_cases import cell_results, random_rows

import mindvec
from behaviour import merging_cases
from behaviour.cases import LINES, ON_TWO_RANKS, PAIRS, write_earlier_vectors
from mindvec.backends.graph_mode import device_merger
from mindvec.backends.graph_mode.adam_step import AdamStep
from mindvec.backends.graph_mode.tables import ParameterTables
from mindvec.data.batches import padded, pick
from mindvec.distributed import merging
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Samples
from mindvec.model.objectives import loss_cell
from mindvec.settings import merging_choices

# Three blocks for two ranks, so their counts of targets differ. The last block is mostly padding.
UNEVEN_LINES = [line[: 1 + at] for at, line in enumerate(LINES)] + LINES[:20]


def pairs():
    generator = np.random.default_rng(0)
    return Samples(*(generator.integers(9, size=s, dtype=np.int32) for s in [(10, 1), 10, (10, 2)]))


def adam_after(samples, ranks):
    """Its tables, and its moments, which unlike the tables depend on the gradients' scale."""
    step = AdamStep(mindvec.SkipGram(9, 4), ranks)
    for _ in range(3):
        step(*map(ms.Tensor, (*padded(samples, 10), np.float32([0.1, 0.1]))))
    return np.array([*step.model.tables().values(), *(m.asnumpy() for m in step.optimizer.moment1)])


def refusal(**settings):
    try:
        mindvec.train(LINES, run_distribute=True, **settings)
    except mindvec.InputError as error:
        return str(error)
    return "none"


def merged_on_the_device(rank):
    device_merger._MESSAGE_FLOATS = 8 * merging_cases.DIMENSIONS, 2 * merging_cases.DIMENSIONS
    model = mindvec.SkipGram(merging_cases.WORDS, merging_cases.DIMENSIONS)
    tables = ParameterTables(model, on_host=False)
    # These Ranks reach no peer, so only the cell's own AllReduce can bring the other's changes.
    merger = tables.merger(Ranks(rank, 2), merging_cases.BOOST)
    return merging_cases.tables_after_each_merge(tables, merger, rank)


def unbroken_and_resumed():
    """The first epoch's checkpoint lies between rounds that are merged late."""
    settings = {"output_dir": "resumed", "run_distribute": True, "device_target": DEVICE}
    settings |= {"train_epoch": 3, "deterministic": True, "emb_size": 16, "keep_checkpoint_max": 99}
    unbroken = mindvec.train(LINES * 2, **settings).matrix
    for path in sorted(Path("resumed").glob("checkpoints/*.ckpt"))[1:]:
        path.unlink()
    return [unbroken, mindvec.train(LINES * 2, resume=True, **settings).matrix]


def main():
    # This joins the job. Only a process's first run can make an NPU repeat exactly.
    mindvec.train(
        LINES, run_distribute=True, device_target=DEVICE, train_epoch=1, deterministic=True
    )
    rank, found = int(os.environ["RANK_ID"]), {}
    write_earlier_vectors(Path())
    # So that even this small table is merged late and by frequency, with no early full merge.
    merging_choices.SMALL_TABLE_FLOATS, merging_choices.FEWEST_ROUNDS_IF_LATE = 0, 1
    merging._TOKENS_PER_ROW_PER_FULL_MERGE = 10**6
    for case in ON_TWO_RANKS:
        settings = {
            "output_dir": str(case),
            "run_distribute": True,
            "train_epoch": 2,
        } | case.settings
        if rank and "pre_trained" in settings:
            settings["pre_trained"] = "only rank 0 reads it"
        found[str(case)] = mindvec.train(case.corpus, **settings).matrix
    found["resumed"] = unbroken_and_resumed()
    gathering = {"loss": "global_hinge", "batch_size": 25, "train_epoch": 2, "emb_size": 32}
    mindvec.train(
        pairs=PAIRS, output_dir="gathering", run_distribute=True, device_target=DEVICE, **gathering
    )
    language_model = {"model": "cbow", "loss": "softmax", "window_mode": "causal", "sample": 0}
    # At this rate the output table stays at zero, so every real target costs log(words).
    mindvec.train(
        UNEVEN_LINES,
        output_dir="language_model",
        run_distribute=True,
        device_target=DEVICE,
        train_epoch=1,
        min_count=1,
        lr=1e-9,
        **language_model,
    )
    cell = loss_cell(mindvec.Config(loss="global_hinge"), 2, rank)
    found["terms"], gradients = cell_results(cell, random_rows(rank))
    found["gradients"] = np.concatenate([gradient.ravel() for gradient in gradients])
    found["refusal"] = refusal(seed=rank)
    mindvec.export(mindvec.WordVectors(["t0w0"], np.float32([[1, rank]])), "teacher.txt")
    found["refused_teacher"] = refusal(teacher="teacher.txt")
    found["uneven"] = adam_after(pick(pairs(), slice(9) if rank == 0 else slice(9, 10)), 2)
    found["merged"] = merged_on_the_device(rank)
    np.savez("found.npz", **found)


if __name__ == "__main__":
    main()
