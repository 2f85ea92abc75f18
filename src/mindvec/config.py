"""The settings. Each is a field of `Config`, a YAML key and a flag."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import yaml
from pydantic import BeforeValidator, Field

from mindvec.errors import InputError, suggestion
from mindvec.files import read_text, user_path
from mindvec.objectives import LOSSES

CONFIG_VERSION = 3
MAX_WINDOW = 512

SETTINGS_OF_VERSION_2 = {"fixed_point": False}
SETTINGS_OF_VERSION_1 = SETTINGS_OF_VERSION_2 | {"shared_negatives": False}
"""What a stored run that does not name these did, so that it still repeats and resumes exactly."""


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


def _path_text(value: object) -> object:
    if value == "":
        raise ValueError("input should be a path")
    if isinstance(value, str | os.PathLike):
        return str(user_path(value))
    return value


def _any_case(*choices: str) -> BeforeValidator:
    spelling = {choice.lower(): choice for choice in choices}
    return BeforeValidator(lambda value: spelling.get(str(value).lower(), str(value).lower()))


def _known_loss(value: object) -> str:
    if (name := str(value).lower()) not in LOSSES:
        raise ValueError(f"input should be one of {', '.join(LOSSES)}")
    return name


Integer = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
PathText = Annotated[str, BeforeValidator(_path_text)]
Device = Annotated[Literal["auto", "Ascend", "GPU", "CPU"], _any_case("Ascend", "GPU", "CPU")]
EngineName = Annotated[Literal["auto", "fused", "graph"], _any_case()]
TokenizerName = Annotated[Literal["whitespace", "words", "jieba"], _any_case()]
WindowMode = Annotated[Literal["shrinking", "fixed", "line"], _any_case()]
OptimizerName = Annotated[Literal["sgd", "adam"], _any_case()]
ModelName = Annotated[Literal["skipgram", "cbow"], _any_case()]
LossName = Annotated[str, BeforeValidator(_known_loss)]


def _setting(default: Any, meaning: str, **bounds: Any) -> Any:
    return Field(default, description=meaning, **bounds)


class Config(pydantic.BaseModel):
    """Every setting of a run, validated and frozen. None is a default that the run picks."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    train_data_dir: PathText = _setting("data/train_data", "the text: a file, folder or glob, or -")
    encoding: str = _setting("utf-8", "the encoding of the text")
    text_field: str | None = _setting(None, "the text's field in JSON Lines or CSV", min_length=1)
    tokenizer: TokenizerName = _setting("whitespace", "whitespace, words or jieba")
    eval_data_dir: PathText | None = _setting(None, "test sets on which to score each epoch")
    output_dir: PathText = _setting("output", "the run folder")
    ms_dir: PathText | None = _setting(None, "where prepared data goes (OUTPUT_DIR/records)")
    ckpt_dir: PathText | None = _setting(None, "where checkpoints go (OUTPUT_DIR/checkpoints)")
    w2v_emb_save_dir: PathText | None = _setting(None, "where vectors.txt goes (OUTPUT_DIR)")

    model: ModelName = _setting("skipgram", "skipgram or cbow")
    subwords: bool = _setting(False, "build words from their character n-grams as well")
    max_subwords: Integer = _setting(2_000_000, "the most n-grams that get a row", ge=1, le=2**28)
    phrases: bool = _setting(False, "join collocations, such as new_york")
    phrase_threshold: Real = _setting(0.5, "the least score of a phrase, up to 1", gt=0, le=1)
    emb_size: Integer = _setting(128, "dimensions of a vector", ge=1, le=8192)
    window_size: Integer = _setting(5, "farthest context on either side", ge=1, le=MAX_WINDOW)
    window_mode: WindowMode = _setting("shrinking", "shrinking (at random), fixed or line")
    neg_sample_num: Integer = _setting(5, "negatives for each pair", ge=1, le=255)
    min_count: Integer = _setting(5, "words seen fewer times are dropped", ge=1)
    max_vocab: Integer | None = _setting(None, "keep only this many of the commonest words", ge=2)
    keep_words: PathText | None = _setting(None, "a file of words to keep however rare they are")
    sample: Real = _setting(
        1e-4, "frequency above which words are thinned; 0 keeps all", ge=0, lt=1
    )
    ns_exponent: Real = _setting(0.75, "negatives follow the word counts to this power")

    loss: LossName = _setting("negative_sampling", ", ".join(LOSSES))
    margin: Real = _setting(0.5, "of the hinge losses, in cosines", gt=0, le=2)
    label_smoothing: Real = _setting(0.0, "the target's share for wrong answers", ge=0, lt=1)
    teacher: PathText | None = _setting(None, "vectors to distil from")
    teacher_weight: Real = _setting(1.0, "of the distillation term", gt=0, le=1000)
    teacher_temperature: Real = _setting(0.2, "divides the cosines in that term", ge=0.01, le=100)
    pre_trained: PathText | None = _setting(None, "a checkpoint, run or vector file to start from")
    l2sp: Real = _setting(0.0, "how hard its words are pulled towards their start", ge=0)
    freeze: bool = _setting(False, "its words do not move at all")

    train_epoch: Integer = _setting(5, "passes over the text, times data_epoch", ge=1, le=10_000)
    data_epoch: Integer = _setting(1, "passes over the text, times train_epoch", ge=1, le=10_000)
    lr: Real | None = _setting(
        None, "the first learning rate (0.05; CBOW 0.06; subwords 0.04; Adam 0.001)", gt=0
    )
    end_lr: Real | None = _setting(None, "the last learning rate (lr / 500; Adam lr / 10)", ge=0)
    power: Real = _setting(1.0, "power of the polynomial decay from lr to end_lr", gt=0)
    decay_step: Integer | None = _setting(None, "steps until end_lr (the whole run)", ge=1)
    batch_size: Integer | None = _setting(
        None, "a step's samples, or on the fused engine its blocks (chosen)", ge=1
    )
    center_vectors: bool = _setting(True, "subtract the direction that all vectors share")

    device_target: Device = _setting("auto", "Ascend, GPU or CPU")
    run_distribute: bool = _setting(False, "train on RANK_SIZE ranks; set by `mindvec launch`")
    device_id: Integer = _setting(0, "which card", ge=0)
    engine: EngineName = _setting("auto", "fused (our own kernels) or graph (stock operators)")
    optimizer: OptimizerName = _setting("sgd", "sgd, or adam for the model zoo's dense recipe")
    shared_negatives: bool = _setting(True, "on CPU, many windows share a draw, which is faster")
    fixed_point: bool = _setting(True, "on CPU, train in 16 bits where the other settings allow")
    samples: bool = _setting(False, "store data_epoch passes of samples, and train on those")
    dataset_sink_mode: bool = _setting(True, "on Ascend and GPU, queue the batches on the card")
    threads: Integer | None = _setting(None, "threads on CPU (usable cores)", ge=1, le=1024)
    seed: Integer = _setting(1, "seed of every random choice", ge=0, lt=2**63)
    deterministic: bool = _setting(False, "repeat bit for bit, on the same number of threads")

    print_interval: Integer | None = _setting(
        None, "steps between progress lines (every 5 s)", ge=1
    )
    save_checkpoint_steps: Integer | None = _setting(
        None, "steps between checkpoints, besides the one after each epoch", ge=1
    )
    resume: bool = _setting(False, "go on from the newest whole checkpoint")
    keep_checkpoint_max: Integer = _setting(3, "how many of the newest checkpoints stay", ge=1)

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except pydantic.ValidationError as error:
            raise InputError("; ".join(map(_describe, error.errors()))) from None
        if conflict := _conflict_in(self):
            raise InputError(conflict)

    @pydantic.field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError("input should be a text encoding, such as utf-16 or gbk") from None
        return name

    @property
    def inputs_are_means(self) -> bool:
        """Whether a sample's input is the mean of several rows."""
        return self.subwords or self.model == "cbow"

    @property
    def passes(self) -> int:
        """How many times the text is trained. Logs and metrics call each pass an epoch."""
        return self.train_epoch * self.data_epoch

    def replace(self, **changes: Any) -> Config:
        """A validated copy with some settings changed."""
        return Config(**{**self.model_dump(exclude_unset=True), **changes})

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str], **overrides: Any) -> Config:
        settings = _read_settings(Path(path))
        try:
            cls(**{name: value for name, value in settings.items() if name not in overrides})
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls(**{**settings, **overrides})

    def to_yaml(self) -> str:
        settings = {"config_version": CONFIG_VERSION, **self.model_dump()}
        return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _conflict_in(config: Config) -> str | None:
    """The first two settings that cannot go together."""
    other_loss = config.loss != "negative_sampling"
    loss, ranking = f"loss {config.loss}", LOSSES[config.loss].is_ranking
    holds = {
        loss: other_loss,
        "model cbow": config.model == "cbow",
        "optimizer adam": config.optimizer == "adam",
        "engine fused": config.engine == "fused",
    }
    excluded = {
        "engine fused": [loss, "teacher"],
        "optimizer adam": [loss, "teacher", "model cbow", "subwords", "l2sp", "freeze"],
        "subwords": ["teacher", "pre_trained"],
        "teacher": ["model cbow"],
        "freeze": ["l2sp"],
        "label_smoothing": [loss] if ranking else [],
    }
    for first, others in excluded.items():
        for second in others:
            if all(holds[n] if n in holds else getattr(config, n) for n in (first, second)):
                remedy = ", which needs the graph engine" * (first == "engine fused")
                return f"{first} cannot be combined with {second}{remedy}. Leave one of them out"
    if config.label_smoothing >= 0.5 and not other_loss:
        return "label_smoothing must be below 0.5 for negative sampling, or its targets swap"
    return None


def _describe(problem: Mapping[str, Any]) -> str:
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return f"unknown setting {name}{suggestion(name, list(Config.model_fields))}"
    reason = problem["msg"].removeprefix("Value error, ")
    reason = reason.replace("Input should", f"{name} must").replace("input should", f"{name} must")
    return f"{reason.split(', unable to')[0]}, not {problem['input']!r}"


def _read_settings(path: Path) -> dict[str, Any]:
    """Values stay text, as flags are, so `1e-4` is a number and the folder `007` keeps its name."""
    try:
        document = yaml.compose(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if document is not None and not isinstance(document, yaml.MappingNode):
        raise InputError(f"{path} must hold lines of the form `setting: value`")
    settings: dict[str, Any] = {}
    for key, node in document.value if document else []:
        name, place = str(key.value).replace("-", "_"), f"{path}, line {key.start_mark.line + 1}"
        if name in settings:
            raise InputError(f"{place}: {name} is set twice")
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(f"{place}: {name} must be a single value")
        settings[name] = None if node.tag.endswith(":null") else node.value
    implied = {"1": SETTINGS_OF_VERSION_1, "2": SETTINGS_OF_VERSION_2, str(CONFIG_VERSION): {}}
    version = settings.pop("config_version", None) or str(CONFIG_VERSION)
    if version not in implied:
        raise InputError(f"{path} has a config_version that needs a newer mindvec")
    settings = implied[version] | settings
    return {
        name: value
        for name, value in settings.items()
        if value is not None or name not in Config.model_fields
    }
