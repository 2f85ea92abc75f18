"""The pure function from settings and facts to a RunSpec."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from resolving import resolved

from mindvec import Config, InputError
from mindvec.runs.run_folder import _saved_settings
from mindvec.settings.config_file import Choice
from mindvec.settings.facts import CorpusFacts, Facts
from mindvec.settings.supports import Device

CORPUS = CorpusFacts(words=50_000, blocks=540, windows=4_000_000)


def saved(spec, path):
    path.write_text(_saved_settings(spec, {}))
    return path


@pytest.mark.parametrize(
    ("settings", "windows", "has_bands"),
    [
        ({}, 4_000_000, True),
        ({}, 900_000, False),
        ({"bands": True}, 100, True),
        ({"window_size": 10}, 4_000_000, True),
        ({"window_size": 10, "neg_sample_num": 10}, 4_000_000, False),
        ({"window_mode": "fixed"}, 4_000_000, False),
        ({"fixed_point": False}, 4_000_000, False),
        ({"model": "cbow"}, 4_000_000, False),
    ],
)
def test_bands_are_chosen_for_plain_skip_gram_on_a_large_corpus(settings, windows, has_bands):
    spec = resolved(facts=Facts(corpus=CORPUS._replace(windows=windows)), **settings)
    assert spec.bands is has_bands


def test_a_stored_run_repeats_with_its_own_choice_of_bands(tmp_path):
    facts = Facts(cores=4, corpus=CORPUS)
    path = saved(resolved(facts=facts), tmp_path / "config.yaml")
    assert resolved(Config.from_yaml(path), facts).bands
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if "bands" not in line))  # as in version 0.1
    assert not resolved(Config.from_yaml(path), facts).bands
    assert not resolved(facts=Facts(corpus=CORPUS._replace(words=300))).bands


def test_the_config_stays_as_given_and_every_choice_has_a_reason():
    config = Config(subwords=True)
    spec = resolved(config, Facts(cores=8, corpus=CORPUS))
    assert (config.model_fields_set, config.lr) == ({"subwords"}, None)
    changed = {name for name, value in spec.settings().items() if value != getattr(config, name)}
    assert changed == {"lr", "end_lr", "threads", "batch_size", "engine", "device_target"}
    assert changed <= set(spec.reasons)
    assert (spec.backend, spec.number_format, spec.warnings) == ("cpu", "int16", ())


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"fixed_point": True, "engine": "graph"}, "trains only in floats"),
        ({"fixed_point": True, "shared_negatives": False}, "needs shared negatives"),
        ({"fixed_point": True, "decay_step": 9}, "does not support decay_step"),
        ({"shared_negatives": False, "model": "cbow"}, "does not support model cbow"),
        ({"shared_negatives": True, "loss": "hinge"}, "has no such mode"),
        ({"threads": 4, "deterministic": True, "engine": "graph"}, "threads is 1, and not 4"),
    ],
)
def test_a_wish_that_cannot_be_met_gets_a_warning(settings, warning):
    (found,) = resolved(**settings).warnings
    assert warning in found


def test_saved_choices_hold_on_another_machine_until_a_training_setting_changes(tmp_path):
    first = resolved(facts=Facts(cores=3), deterministic=True)
    path, larger = saved(first, tmp_path / "config.yaml"), Facts(cores=64)
    config = Config.from_yaml(path, output_dir="elsewhere")
    assert (config.lr, config.threads, config.model_fields_set) == (
        0.05,
        3,
        {"deterministic", "output_dir"},
    )
    assert resolved(config, larger).reasons == first.reasons
    assert resolved(config, larger, print_interval=5).threads == 3
    assert resolved(config, larger, window_size=2).threads == 64
    path.write_text(path.read_text().replace("\n# What", "\nsubwords: true\n# What"))
    assert resolved(Config.from_yaml(path)).lr == 0.04


def test_racing_threads_follow_the_machine_and_a_saved_device_is_only_preferred(tmp_path):
    with_gpu = Facts(
        cores=3, find_device=lambda b, _: Device(problem=None if b.name == "cuda" else "none")
    )
    on_gpu, on_cpu = resolved(facts=with_gpu), resolved()
    again = resolved(Config.from_yaml(saved(on_gpu, tmp_path / "gpu.yaml")), Facts(cores=8))
    assert (on_gpu.backend, again.backend, again.threads) == ("cuda", "cpu", 8)
    assert (again.shared_negatives, again.fixed_point) == (True, True)
    assert (
        resolved(Config.from_yaml(saved(on_cpu, tmp_path / "cpu.yaml")), with_gpu).backend == "cpu"
    )


@pytest.mark.parametrize(("ranks", "shares"), [(4, True), (5, False)])
def test_many_ranks_share_negatives_only_if_asked(ranks, shares):
    assert resolved(facts=Facts(ranks=ranks)).shared_negatives is shares
    assert resolved(facts=Facts(ranks=ranks), shared_negatives=True).shared_negatives


def test_a_rank_takes_the_choices_of_rank_0_but_its_own_threads():
    first = resolved(facts=Facts(cores=2, ranks=4, corpus=CORPUS))
    other = resolved(facts=Facts(cores=16, ranks=8, corpus=CORPUS, decided=first.choices))
    assert (other.shared_negatives, other.rounds_per_epoch, other.threads) == (
        True,
        first.rounds_per_epoch,
        16,
    )
    assert resolved(facts=Facts(decided={"lr": Choice(0.3, "")}), lr=0.02).lr == 0.02


@given(
    st.integers(1, 10**5),
    st.integers(2, 64),
    st.integers(1, 10**6),
    st.sampled_from(["fused", "graph"]),
)
def test_no_batch_size_makes_merges_rare(blocks, ranks, batch_size, engine):
    facts = Facts(cores=4, ranks=ranks, corpus=CorpusFacts(1000, blocks, 8000 * blocks))
    rounds = resolved(facts=facts, engine=engine, batch_size=batch_size).rounds_per_epoch
    assert rounds >= min(3, blocks // ranks)
    assert engine == "graph" or rounds == resolved(facts=facts).rounds_per_epoch


def test_the_size_of_pre_trained_vectors_is_taken_unless_another_was_given():
    facts = Facts(pre_trained_size=50)
    assert resolved(facts=facts, pre_trained="v.txt").emb_size == 50
    with pytest.raises(InputError, match="has 50 dimensions"):
        resolved(facts=facts, pre_trained="v.txt", emb_size=128)


def test_a_saved_wish_that_was_not_met_holds_again_once_it_can(tmp_path):
    path = saved(resolved(fixed_point=True, sample=0, lr=0.01), tmp_path / "config.yaml")
    config = Config.from_yaml(path)
    assert (config.fixed_point, config.given["fixed_point"]) == (False, True)
    assert resolved(config, lr=0.05).fixed_point


def test_a_job_of_many_ranks_shows_its_choices_but_another_job_makes_its_own(tmp_path):
    spec = resolved(facts=Facts(ranks=8), run_distribute=True, device_target="auto")
    config = Config.from_yaml(saved(spec, tmp_path / "config.yaml"))
    assert (config.lr, config.engine, config.shared_negatives) == (0.05, "fused", False)
    assert resolved(config).shared_negatives
    again = Config.from_yaml(tmp_path / "config.yaml")
    assert (config, hash(config)) == (again, hash(again))


@pytest.mark.parametrize(
    ("tokens", "ranks", "settings", "batch_size"),
    [
        (10**9, 1, {}, 32_768),
        (10**9, 8, {"subwords": True}, 32_768),
        (10**8, 8, {}, 16_384),
        (5 * 10**6, 1, {}, 8192),
        (10**5, 1, {}, 256),
        (10**9, 1, {"emb_size": 1000, "neg_sample_num": 20}, 8192),
        (10**9, 1, {"loss": "hierarchical_softmax"}, 8192),
        (10**9, 1, {"device_target": "CPU", "engine": "graph"}, 8192),
    ],
)
def test_a_device_takes_the_largest_batch_that_leaves_enough_steps(
    tokens, ranks, settings, batch_size
):
    corpus = CorpusFacts(words=50_000, blocks=tokens // 16_384, windows=tokens)
    facts = Facts(cores=8, corpus=corpus, ranks=ranks)
    assert resolved(facts=facts, **{"device_target": "Ascend"} | settings).batch_size == batch_size
