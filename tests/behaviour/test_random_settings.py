"""Settings drawn from all that `Config` accepts, on four kinds of corpus with planted topics.

A run must find the topics, or be refused, or warn why it will not. It may diverge only at an absurd
rate. MINDVEC_DRAWS=300 runs the long form. Apart from the rate, numbers come from ranges that suit
a corpus this small.
"""

import os
import re

import numpy as np
import pytest
from planted import id_lines, play_lines, prose_lines, topic_lines, topic_purity

import mindvec
from mindvec.errors import DivergedError
from mindvec.settings.declarations import settings_for

CORPORA = {
    "prose": lambda: (prose_lines(600, length=100, topics=6, words_per_topic=15), None),
    "long ids": lambda: id_lines(2500, topics=8, ids_per_topic=12),
    "repeats": lambda: (play_lines(2500, most_repeats=6, topics=4, items_per_topic=12), None),
    "tiny": lambda: (topic_lines(2000, topics=2, words_per_topic=4), None),
}

# Each setting's chance of being given, and its values.
DRAWN = {
    "model": (0.3, ["skipgram", "cbow", "joint"]),
    "subwords": (0.25, [True]),
    "max_subwords": (0.1, [1, 100, 10**6]),
    "phrases": (0.1, [True]),
    "phrase_threshold": (0.1, [0.7, 1]),
    "tokenizer": (0.1, ["words"]),
    "emb_size": (0.6, [8, 16, 31, 32, 33, 50, 100, 300, 513]),
    "window_size": (0.4, [1, 2, 8, 11, 30]),
    "window_mode": (0.3, ["shrinking", "fixed", "line", "causal"]),
    "neg_sample_num": (0.3, [1, 2, 10, 25, 40]),
    "min_count": (0.2, [1, 20, 10**6]),
    "max_vocab": (0.1, [100, 10**6]),
    "sample": (0.7, [0, 1e-3, 1e-3, 1e-2, 0.5]),
    "ns_exponent": (0.3, [-0.5, 0, 0.5, 1]),
    "loss": (
        0.15,
        ["negative_sampling", "hinge", "global_hinge", "softmax", "hierarchical_softmax"],
    ),
    "margin": (0.1, [0.2, 1]),
    "label_smoothing": (0.15, [0.01, 0.1, 0.6]),
    "teacher": (0.06, ["earlier.txt"]),
    "teacher_weight": (0.1, [0.1, 10]),
    "teacher_temperature": (0.1, [0.1, 1]),
    "pre_trained": (0.15, ["earlier.txt"]),
    "l2sp": (0.06, [0.1, 1000]),
    "freeze": (0.04, [True]),
    "train_epoch": (0.3, [2, 3, 10]),
    "data_epoch": (0.1, [2]),
    "lr": (0.3, [1e-7, 0.02, 0.025, 0.1, 0.2, 30]),
    "end_lr": (0.15, [0, 1e-3, 0.02]),
    "power": (0.2, [0.5, 2, 3]),
    "decay_step": (0.1, [1000, 10**6]),
    "batch_size": (0.2, [1, 2, 128, 1000]),
    "center_vectors": (0.2, [False]),
    "device_target": (0.15, ["CPU", "GPU", "Ascend"]),
    "device_id": (0.05, [0, 1]),
    "engine": (0.2, ["auto", "fused", "graph"]),
    "optimizer": (0.06, ["adam"]),
    "shared_negatives": (0.3, [False, True]),
    "fixed_point": (0.4, [False, True, True]),
    "bands": (0.5, [False, True, True]),
    "samples": (0.05, [True]),
    "dataset_sink_mode": (0.1, [False]),
    "threads": (0.6, [1, 2, 3, 16, 64]),
    "seed": (0.5, [0, 2, 3, 2**63 - 1]),
    "deterministic": (0.3, [True]),
    "print_interval": (0.1, [1, 100]),
    "tensorboard": (0.05, [True]),
    "save_checkpoint_steps": (0.1, [50, 1000]),
    "resume": (0.1, [True]),
    "keep_checkpoint_max": (0.1, [1]),
    "min_ngram": (0.1, [2, 4]),
    "max_ngram": (0.1, [4, 8]),
    "recommender": (0.1, [True]),
}
ABOUT_FILES = {"train_data_dir", "encoding", "text_field", "eval_data_dir", "keep_words"}
ABOUT_FILES |= {
    "encoding_errors",
    "header",
    "missing_values",
    "output_dir",
    "ms_dir",
    "ckpt_dir",
    "w2v_emb_save_dir",
    "run_distribute",
}
ABOUT_FILES |= {"edges", *settings_for("edges")}  # test_graphs.py has these
ABOUT_FILES |= {"events", *settings_for("events")}  # test_event_logs.py has these
ABOUT_FILES |= {"pairs", *settings_for("pairs")}  # tests/pairs has these
HIGHEST_SANE_RATE = 0.2
SAYS_WHY = "learned next to nothing|expect poor vectors|discards (9[5-9]|100)%"


def draw(seed):
    generator = np.random.default_rng(seed)
    settings = {
        name: values[generator.integers(len(values))]
        for name, (chance, values) in DRAWN.items()
        if generator.random() < chance
    }
    return list(CORPORA)[seed % len(CORPORA)], settings


def is_quick(settings):
    """The graph engine and the CUDA stand-in take up to minutes on some draws."""
    slow = {"loss", "teacher", "optimizer", "samples"} & set(settings)
    return not slow and settings.get("engine") != "graph" and settings.get("device_target") != "GPU"


MANY_LOCKSTEP_THREADS = 254
DRAWS = int(os.environ.get("MINDVEC_DRAWS", 0))
SEEDS = (
    range(DRAWS)
    if DRAWS
    else [seed for seed in range(40) if is_quick(draw(seed)[1])] + [MANY_LOCKSTEP_THREADS]
)


def test_every_setting_is_drawn():
    assert {*DRAWN, *ABOUT_FILES} == set(mindvec.Config.model_fields)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_finds_the_topics_or_says_why_not(seed, folder, capsys):
    kind, settings = draw(seed)
    settings.setdefault("device_target", "CPU")  # auto would take the CUDA stand-in
    lines, topic_of = CORPORA[kind]()
    if "earlier.txt" in settings.values():
        size = settings.get("emb_size", 128)
        earlier = mindvec.train(lines, sample=0, emb_size=size, train_epoch=2, device_target="CPU")
        mindvec.export(mindvec.WordVectors(earlier.words[::2], earlier.matrix[::2]), "earlier.txt")
    capsys.readouterr()
    try:
        vectors = mindvec.train(lines, **settings)
    except DivergedError:
        assert settings.get("lr", 0) > HIGHEST_SANE_RATE, (kind, settings)
        return
    except mindvec.MindvecError as error:
        assert any(name in str(error) for name in settings), (settings, error)
        return
    found = topic_purity(vectors, topic_of, neighbours=3)
    assert found > 0.8 or re.search(SAYS_WHY, capsys.readouterr().err), (
        kind,
        settings,
        found,
    )
