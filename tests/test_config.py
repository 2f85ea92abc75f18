import pydantic
import pytest
from resolving import resolved

import mindvec
from mindvec import Config, InputError
from mindvec.cli.arguments import parse
from mindvec.cli.settings import config_from
from mindvec.settings.config_file import Record, settings_as_yaml
from mindvec.training.facts import usable_cores


def config_of(*flags):
    return config_from(parse(["train", *map(str, flags)]))


def test_flags_take_either_spelling_and_override_the_file(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text(
        "\ufeffemb_size: 10\r\nsample: 1e-3\r\noutput_dir: 007\r\nmin-count: 2\r\nlr:\r\n"
    )
    config = config_of(
        "--config", path, "--emb-size=20", "--window_size", 3, "--device_target", "cpu"
    )
    assert (config.emb_size, config.window_size, config.min_count) == (20, 3, 2)
    assert (config.sample, config.output_dir, config.device_target) == (1e-3, "007", "CPU")


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        (["--deterministic"], True),
        (["--deterministic", "True"], True),
        (["--deterministic=False"], False),
    ],
)
def test_booleans(flags, value):
    assert config_of(*flags).deterministic is value


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"emb_size": 0}, "emb_size must be greater than or equal to 1, not 0"),
        ({"emb_size": "1.5"}, "emb_size must be a valid integer, not '1.5'"),
        ({"emb_size": True}, "emb_size must be a number"),
        ({"lr": "nan"}, "lr must be a finite number"),
        ({"window_size": 513}, "512"),
        ({"encoding": "base64"}, "encoding must be a text encoding"),
        ({"output_dir": ""}, "output_dir must be a path"),
        ({"device_target": "TPU"}, "device_target must be .*CPU"),
        ({"emb_sise": 3}, "unknown setting emb_sise; did you mean emb_size"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Config(**settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("windw_size: 3", "did you mean window_size"),
        ("lr: 1\nlr: 2", "line 2: lr is set twice"),
        ("lr: [1, 2]", "single value"),
        ("- lr", "setting: value"),
        ("lr: {", "not valid YAML"),
        ("config_version: 99", "newer mindvec"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        Config.from_yaml(tmp_path / "bad.yaml")


def test_an_unknown_flag_suggests_the_nearest():
    with pytest.raises(InputError, match="did you mean --min_count"):
        config_of("--mincount", 3)


def test_a_config_is_frozen():
    with pytest.raises(pydantic.ValidationError):
        Config().emb_size = 3


def test_settings_survive_yaml(tmp_path):
    config = Config(output_dir="null", train_data_dir="语料: #1", lr=1e-5)
    (tmp_path / "config.yaml").write_text(
        settings_as_yaml(config.given, Record()), encoding="utf-8"
    )
    assert Config.from_yaml(tmp_path / "config.yaml").given == config.given


def test_the_recipes_are_valid_and_the_default_one_changes_nothing(checkout):
    recipes = {path.stem: Config.from_yaml(path) for path in checkout.glob("config/*.yaml")}
    assert resolved(recipes["default"]).settings() == resolved().settings()


def test_a_rising_rate_is_refused():
    with pytest.raises(InputError, match="end_lr"):
        resolved(lr=0.01, end_lr=0.1)


def test_a_container_limit_caps_the_threads(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert usable_cores(tmp_path / "cpu.max") == 1


def test_a_given_default_differs_from_one_that_the_run_may_change():
    assert Config() != Config(train_epoch=5) == Config(epochs=5)


def test_train_takes_a_recipe_by_its_name():
    vectors = mindvec.train([["alpha", "beta"]] * 9, config="best", emb_size=8, train_epoch=1)
    assert vectors.has_vector("alphas")
