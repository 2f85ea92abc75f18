"""One of two ranks under a launcher that sets only RANK_SIZE and RANK_ID. See test_jobs.py."""

import os
import sys

import mindspore as ms
import numpy as np
from objective_cases import cell_results, random_rows

import mindvec
from mindvec.backends import devices
from mindvec.backends.graph.adam_step import AdamStep
from mindvec.data.batches import padded, pick
from mindvec.distributed import cluster, merging
from mindvec.kernels.layout import Samples
from mindvec.model.objectives import loss_cell
from mindvec.spec.resolve import resolve


def pairs():
    generator = np.random.default_rng(0)
    return Samples(*(generator.integers(9, size=s, dtype=np.int32) for s in [(10, 1), 10, (10, 2)]))


def adam_after(samples, ranks):
    """Its tables, and its moments, which unlike the tables depend on the gradients' scale."""
    step = AdamStep(mindvec.SkipGram(9, 4), ranks)
    for _ in range(3):
        step(*map(ms.Tensor, (*padded(samples, 10), np.float32([0.1, 0.1]))))
    return np.array([*step.model.tables().values(), *(m.asnumpy() for m in step.optimizer.moment1)])


def main(corpus, stand_in_folder):
    config = devices.choose_device(resolve(mindvec.Config(run_distribute=True)))
    devices.start_device(config)
    ranks = cluster.join_job(config)
    found = {}
    # So that even this small table follows the schedule by frequency, with no early full merge.
    merging._SMALL_TABLE_FLOATS, merging._TOKENS_PER_ROW_PER_FULL_MERGE = 0, 10**6
    for engine, batch_size in [("fused", None), ("graph", 1024)]:
        settings = {"engine": engine, "batch_size": batch_size, "sample": 0, "emb_size": 32}
        settings |= {"fixed_point": True}
        vectors = mindvec.train(corpus, output_dir=engine, run_distribute=True, **settings)
        found[engine] = vectors.matrix
    small = {"run_distribute": True, "sample": 0, "emb_size": 32, "train_epoch": 2}
    for name, settings in {
        "subwords": {"subwords": True, "model": "cbow", "fixed_point": True},
        "adapted": {"pre_trained": "fused/vectors.txt", "l2sp": 100},  # which only rank 0 has
        "hinge": {
            "loss": "global_hinge",
            "window_size": 1,
            "lr": 0.3,
            "batch_size": 256,
            "neg_sample_num": 1,
        },
    }.items():
        found[name] = mindvec.train(corpus, output_dir=name, **small | settings).matrix
    cell = loss_cell(mindvec.Config(loss="global_hinge"), 2, ranks.rank)
    found["terms"], gradients = cell_results(cell, random_rows(ranks.rank))
    found["gradients"] = np.concatenate([gradient.ravel() for gradient in gradients])
    try:
        mindvec.train(corpus, run_distribute=True, seed=ranks.rank)
    except mindvec.InputError as error:
        found["refusal"] = str(error)
    mindvec.export(mindvec.WordVectors(["t0w0"], np.float32([[1, ranks.rank]])), "teacher.txt")
    try:
        mindvec.train(corpus, run_distribute=True, teacher="teacher.txt")
    except mindvec.InputError as error:
        found["refused_teacher"] = str(error)
    settings = {"optimizer": "adam", "batch_size": 4096, "sample": 0, "emb_size": 16, "lr": 0.03}
    found["adam"] = mindvec.train(
        corpus, output_dir="adam", run_distribute=True, train_epoch=2, **settings
    ).matrix
    os.environ.update(MINDVEC_KERNELS=stand_in_folder, STAND_IN_GPUS="2")
    settings = {"device_target": "GPU", "sample": 1e-3, "emb_size": 16, "lr": 0.1, "train_epoch": 3}
    found["cuda"] = mindvec.train(corpus, output_dir="cuda", run_distribute=True, **settings).matrix
    found["uneven"] = adam_after(pick(pairs(), slice(9) if ranks.is_first else slice(9, 10)), 2)
    np.savez("found.npz", **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
