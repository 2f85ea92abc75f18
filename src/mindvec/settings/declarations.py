"""Every setting, declared once. Run scripts/update_reference.py after changing one."""

from __future__ import annotations

import math
from typing import Literal

import pydantic

from mindvec.settings.losses import LOSSES, MAX_NGRAM
from mindvec.settings.setting import Group, Need, Setting, setting
from mindvec.settings.value_types import (
    Column,
    Device,
    Duration,
    Encoding,
    EngineName,
    Integer,
    Listed,
    LossName,
    ModelName,
    OptimizerName,
    PathText,
    Real,
    TokenizerName,
    WindowMode,
    seconds_in,
)

MAX_WINDOW = 512


class Settings(pydantic.BaseModel):
    """The fields that `Config` and `RunSpec` share. None is a default that a run chooses."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    output_dir: PathText = setting(
        "output",
        Group.COMMON,
        "the run folder, which gets the vectors, the checkpoints and the metrics",
    )
    emb_size: Integer = setting(
        128,
        Group.COMMON,
        "number of dimensions of a vector (default: 128, or 256 or 512 for pairs)",
        shapes="training",
        aliases=("vector_size",),
        ge=1,
        le=8192,
    )
    window_size: Integer = setting(
        5,
        Group.COMMON,
        "largest distance between a word and its context words",
        shapes="training",
        aliases=("window",),
        ge=1,
        le=MAX_WINDOW,
    )
    min_count: Integer = setting(
        5,
        Group.COMMON,
        "drop the words that occur fewer times than this (default: 5, or 1 for graphs, "
        "event logs and pairs)",
        shapes="training",
        ge=1,
    )
    train_epoch: Integer = setting(
        5,
        Group.COMMON,
        "number of epochs to train (default: 5, more for a small corpus or event log, "
        "1 for a graph, and 2 to 12 for pairs)",
        details="See [small corpora](#small-corpora).",
        shapes="training",
        aliases=("epochs",),
        ge=1,
        le=10_000,
    )
    tokenizer: TokenizerName = setting(
        "whitespace",
        Group.COMMON,
        "how text is split: at whitespace, into lowercased words, or by jieba for Chinese "
        "(default: whitespace, or words for pairs)",
        details="See [tokenizers](corpora.md#tokenizers).",
        shapes="training",
    )
    model: ModelName = setting(
        "skipgram",
        Group.COMMON,
        "the model to train; joint trains skip-gram and CBOW at once",
        details="See [Models](models.md).",
        shapes="training",
    )
    subwords: bool = setting(
        False,
        Group.COMMON,
        "build each word's vector from its character n-grams too, as fastText does "
        "(default: off, but on for pairs)",
        details="See [subwords](models.md#subwords).",
        shapes="training",
        excludes=("teacher", "l2sp", "freeze"),
    )
    threads: Integer | None = setting(
        None,
        Group.COMMON,
        "number of CPU threads (default: all usable cores)",
        details="With the graph engine they also build the batches, and the first run of a "
        "process fixes their number for MindSpore's operators.",
        aliases=("workers",),
        ge=1,
        le=1024,
    )

    train_data_dir: PathText = setting(
        "data/train_data",
        Group.READING,
        "the corpus: a file, a folder, a glob, prepared data, or - for standard input",
        details="See [Corpora](corpora.md). If no corpus is named and the default is absent, "
        "the run uses a demo corpus.",
    )
    text_field: Column | None = setting(
        None,
        Group.READING,
        "column of a table that holds the text, or none to read every file as plain "
        "text (default: found by its name)",
        details="See [Tables](tables.md).",
        shapes="training",
    )
    encoding: Encoding = setting(
        "utf-8",
        Group.READING,
        "text encoding of the input files",
        details="It may be any encoding that Python knows.",
        metavar="NAME",
    )
    encoding_errors: Literal["strict", "replace"] = setting(
        "strict",
        Group.READING,
        "whether bytes that are invalid in that encoding stop the run or are replaced",
        details="A replaced byte becomes U+FFFD.",
    )
    header: bool | None = setting(
        None,
        Group.READING,
        "whether the first row of a table names its columns (default: as the rows show)",
        shapes="choices",
    )
    missing_values: Listed | None = setting(
        None,
        Group.READING,
        "words that mark a missing value in a table, such as NA,null, or none "
        "(default: NA and its kin, where they cannot be ids)",
        details="With `empty`, an edge list may have empty cells.",
        shapes="choices",
        metavar="LIST",
    )

    max_vocab: Integer | None = setting(
        None,
        Group.VOCABULARY,
        "keep only this many of the most frequent words (default: no limit)",
        shapes="training",
        ge=2,
    )
    keep_words: PathText | None = setting(
        None, Group.VOCABULARY, "file of words to keep, however rare they are"
    )
    sample: Real = setting(
        1e-4,
        Group.VOCABULARY,
        "subsample the words that are more frequent than this; 0 keeps every token "
        "(default: 0.0001, up to 0.001 for a small corpus, and 0 for graphs and event "
        "logs)",
        details="A token of frequency `f` is kept with probability `sqrt(sample/f) + "
        "sample/f`. 0 suits a small vocabulary.",
        shapes="training",
        ge=0,
        lt=1,
    )
    phrases: bool = setting(
        False,
        Group.VOCABULARY,
        "join frequent word pairs into one token, such as new_york",
        details="See [phrases](models.md#phrases).",
        shapes="training",
    )
    phrase_threshold: Real = setting(
        0.5,
        Group.VOCABULARY,
        "lowest normalised PMI, up to 1, at which two words are joined",
        shapes="training",
        needs=Need.of("phrases"),
        gt=0,
        le=1,
    )

    min_ngram: Integer = setting(
        3,
        Group.SUBWORDS,
        "number of characters in the shortest n-gram",
        details="Chinese needs n-grams of 1 to 3 characters.",
        shapes="training",
        aliases=("min_n",),
        needs=Need.of("subwords"),
        ge=1,
        le=MAX_NGRAM,
    )
    max_ngram: Integer = setting(
        6,
        Group.SUBWORDS,
        "number of characters in the longest n-gram",
        shapes="training",
        aliases=("max_n",),
        needs=Need.of("subwords"),
        ge=1,
        le=MAX_NGRAM,
    )
    max_subwords: Integer = setting(
        2_000_000,
        Group.SUBWORDS,
        "largest number of distinct n-grams that get a vector",
        shapes="training",
        needs=Need.of("subwords"),
        ge=1,
        le=2**28,
    )

    edges: PathText | None = setting(
        None,
        Group.GRAPHS,
        "edge list of a graph, to train on random walks over that graph",
        details="`-` is standard input. [Graphs](graphs.md) lists the defaults that change "
        "with it.",
        shapes="choices",
        excludes=("train_data_dir", "tokenizer", "text_field", "phrases", "max_vocab"),
    )
    source_field: Column | None = setting(
        None,
        Group.GRAPHS,
        "column of the edge list that holds the source (default: found by its name or place)",
        shapes="choices",
        needs=Need.of("edges"),
    )
    target_field: Column | None = setting(
        None,
        Group.GRAPHS,
        "column of the edge list that holds the target (default: found by its name or place)",
        shapes="choices",
        needs=Need.of("edges"),
    )
    weight_field: Column | None = setting(
        None,
        Group.GRAPHS,
        "column of the edge list that holds the weight, or none (default: found by "
        "its name or place)",
        shapes="choices",
        needs=Need.of("edges"),
    )
    bipartite: bool | None = setting(
        None,
        Group.GRAPHS,
        "whether the sources and the targets have separate ids; a key is then "
        "COLUMN:ID (default: as the file says)",
        shapes="choices",
        needs=Need.of("edges"),
    )
    directed: bool = setting(
        False,
        Group.GRAPHS,
        "walk each edge only from its first node to its second",
        shapes="training",
        needs=Need.of("edges"),
    )
    walk_length: Integer = setting(
        40,
        Group.GRAPHS,
        "number of nodes in each walk",
        shapes="training",
        needs=Need.of("edges"),
        ge=2,
        le=100_000,
    )
    walks_per_node: Integer | None = setting(
        None,
        Group.GRAPHS,
        "number of walks that start at each node (default: by the graph's size)",
        shapes="training",
        needs=Need.of("edges"),
        ge=1,
        le=100_000,
    )
    walk_p: Real = setting(
        1.0,
        Group.GRAPHS,
        "node2vec's return parameter p; with a lower p, a walk turns back more often",
        shapes="training",
        needs=Need.of("edges"),
        ge=1e-6,
        le=1e6,
    )
    walk_q: Real = setting(
        1.0,
        Group.GRAPHS,
        "node2vec's in-out parameter q; with a lower q, a walk moves away more often",
        shapes="training",
        needs=Need.of("edges"),
        ge=1e-6,
        le=1e6,
    )
    neighbour_weight: Real = setting(
        1.0,
        Group.GRAPHS,
        "weight of each neighbour, against 1 for the node itself, in the filter that smooths a "
        "graph's vectors; 0 turns the filter off",
        shapes="training",
        needs=Need.of("edges"),
        ge=0,
        le=100,
    )

    events: PathText | None = setting(
        None,
        Group.EVENTS,
        "event log of users and items, to train on the users' sessions",
        details="`-` is standard input. [Items](items.md) lists the defaults that change with it.",
        shapes="choices",
        excludes=("train_data_dir", "edges", "tokenizer", "text_field", "phrases"),
    )
    user_field: Column | None = setting(
        None,
        Group.EVENTS,
        "field of the log that holds the user (default: found by its name)",
        shapes="training",
        needs=Need.of("events"),
    )
    item_field: Column | None = setting(
        None,
        Group.EVENTS,
        "field of the log that holds the item (default: found by its name)",
        shapes="training",
        needs=Need.of("events"),
    )
    time_field: Column | None = setting(
        None,
        Group.EVENTS,
        "field of the log that holds the time, or none to keep the order of the rows "
        "(default: found by its name)",
        shapes="training",
        needs=Need.of("events"),
    )
    time_format: Column | None = setting(
        None,
        Group.EVENTS,
        "format of the log's times, as for strptime, or their unit, such as days or "
        "seconds (default: as the times show)",
        details="See [event logs](items.md#event-logs).",
        shapes="choices",
        needs=Need.of("events"),
        metavar="FORMAT",
    )
    session_gap: Duration | None = setting(
        None,
        Group.EVENTS,
        "a longer pause than this, such as 30m, ends a session (default: one session per user)",
        details="It takes seconds, or a time such as `12h` or `7d`.",
        shapes="training",
        needs=Need.of("events"),
        metavar="TIME",
    )
    recommender: bool = setting(
        False,
        Group.EVENTS,
        "fit and store the model that `mindvec recommend` uses (default: on with --events)",
        details="Some events are then held out of training.",
        shapes="training",
    )

    pairs: PathText | None = setting(
        None,
        Group.PAIRS,
        "table of queries with their answers, or of texts with labels, to train vectors for search",
        details="`-` is standard input. [Pairs](pairs.md) lists the defaults that change with it.",
        shapes="choices",
        excludes=(
            *("train_data_dir", "edges", "events", "phrases", "model", "window_mode"),
            *("optimizer", "teacher", "samples", "recommender"),
        ),
    )
    query_field: Column | None = setting(
        None,
        Group.PAIRS,
        "column of the pairs that holds the query (default: found by its name)",
        shapes="choices",
        needs=Need.of("pairs"),
    )
    answer_field: Column | None = setting(
        None,
        Group.PAIRS,
        "column of the pairs that holds the answer (default: found by its name)",
        shapes="choices",
        needs=Need.of("pairs"),
    )
    label_field: Column | None = setting(
        None,
        Group.PAIRS,
        "column that holds the label of the text in text_field; texts with one label belong "
        "together (default: found by its name)",
        shapes="choices",
        needs=Need.of("pairs"),
    )

    loss: LossName = setting(
        "negative_sampling",
        Group.OBJECTIVE,
        "the loss function to train with (default: negative_sampling, or softmax for pairs)",
        details="See [Objectives](objectives.md).",
        shapes="training",
        metavar="{" + ",".join(LOSSES) + "}",
    )
    neg_sample_num: Integer = setting(
        5,
        Group.OBJECTIVE,
        "number of negative samples for each word pair (default: 5, or 10 for graphs "
        "and event logs)",
        shapes="training",
        aliases=("negative",),
        needs=Need(
            "negative samples",
            lambda values: not LOSSES[values["loss"]].has_tree or values["teacher"],
        ),
        ge=1,
        le=255,
    )
    ns_exponent: Real = setting(
        0.75,
        Group.OBJECTIVE,
        "draw negative samples in proportion to the word counts raised to this power "
        "(default: 0.75, or 0.5 for event logs)",
        shapes="training",
    )
    window_mode: WindowMode = setting(
        "shrinking",
        Group.OBJECTIVE,
        "shrinking draws each window's size at random, fixed always takes "
        "window_size, line takes the whole line, and causal takes only earlier tokens",
        details="See [windows](corpora.md#windows).",
        shapes="training",
    )
    margin: Real = setting(
        0.5,
        Group.OBJECTIVE,
        "margin of the hinge losses, as a difference of cosines (default: 0.5, or 0.3 for pairs)",
        shapes="training",
        needs=Need("a hinge loss", lambda values: LOSSES[values["loss"]].is_ranking),
        gt=0,
        le=2,
    )
    label_smoothing: Real = setting(
        0.0,
        Group.OBJECTIVE,
        "share of the target probability that goes to the wrong answers",
        shapes="training",
        ge=0,
        lt=1,
    )
    center_vectors: bool = setting(
        True,
        Group.OBJECTIVE,
        "subtract the frequency-weighted mean from the vectors (default: on, but off "
        "for a small corpus)",
        details="See [why](design.md#centering).",
    )

    lr: Real | None = setting(
        None,
        Group.RATE,
        "initial learning rate (default: 0.025 to 0.06 by the model, or 0.001 for Adam)",
        details="It is 0.05 for skip-gram, CBOW with subwords and hierarchical softmax, 0.06 "
        "for CBOW, 0.04 for skip-gram with subwords, and 0.025 for graphs and event "
        "logs, and 0.13 for pairs. "
        "The run warns of a rate that is over 50 times the usual one, or under a thousandth.",
        shapes="training",
        aliases=("alpha",),
        gt=0,
    )
    end_lr: Real | None = setting(
        None,
        Group.RATE,
        "final learning rate (default: lr / 500, or lr / 10 for Adam)",
        shapes="training",
        aliases=("min_alpha",),
        ge=0,
    )
    power: Real = setting(
        1.0,
        Group.RATE,
        "power of the learning rate's polynomial decay from lr to end_lr",
        details="The rate is `end_lr + (lr - end_lr) * (1 - step / decay_step) ** power`, and "
        "then stays at `end_lr`.",
        shapes="training",
        gt=0,
    )
    decay_step: Integer | None = setting(
        None,
        Group.RATE,
        "number of steps in which the learning rate falls to end_lr (default: the whole run)",
        details="Set `batch_size` too, or a step's size depends on the machine.",
        shapes="training",
        ge=1,
    )
    optimizer: OptimizerName = setting(
        "sgd",
        Group.RATE,
        "the optimizer; adam is for the model zoo's dense recipe, and is far slower",
        shapes="training",
    )
    batch_size: Integer | None = setting(
        None,
        Group.RATE,
        "size of a step: windows or pairs on the graph engine, or blocks of 16,384 tokens on "
        "the fused engine (default: chosen from the corpus)",
        details="It changes neither how much text is trained, nor how often ranks of the "
        "fused engine merge. See [below](#the-size-of-a-step).",
        shapes="training",
        ge=1,
    )
    data_epoch: Integer = setting(
        1,
        Group.RATE,
        "the model zoo's multiplier of the epochs: a run makes train_epoch times data_epoch passes",
        details="Logs and metrics call each pass an epoch.",
        shapes="training",
        ge=1,
        le=10_000,
    )

    pre_trained: PathText | None = setting(
        None,
        Group.PRE_TRAINED,
        "run folder, checkpoint or vector file whose vectors training starts from",
        shapes="choices",
    )
    l2sp: Real = setting(
        0.0,
        Group.PRE_TRAINED,
        "strength of the L2 penalty on moving away from the pre-trained vectors",
        shapes="training",
        ge=0,
    )
    freeze: bool = setting(
        False,
        Group.PRE_TRAINED,
        "keep the pre-trained words' vectors fixed",
        shapes="training",
        excludes=("l2sp",),
    )
    teacher: PathText | None = setting(
        None,
        Group.PRE_TRAINED,
        "run folder or vector file whose word similarities are distilled into the new vectors",
        details="See [distillation](objectives.md#distillation).",
        shapes="choices",
        excludes=("model",),
    )
    teacher_weight: Real = setting(
        1.0,
        Group.PRE_TRAINED,
        "weight of the distillation term in the loss",
        shapes="training",
        needs=Need.of("teacher"),
        gt=0,
        le=1000,
    )
    teacher_temperature: Real = setting(
        0.2,
        Group.PRE_TRAINED,
        "softmax temperature of the distillation term",
        shapes="training",
        needs=Need.of("teacher"),
        ge=0.01,
        le=100,
    )

    device_target: Device = setting(
        "auto",
        Group.DEVICES,
        "kind of device to train on; auto takes the best one that is found",
        details="See [Devices](devices.md).",
        shapes="choices",
    )
    device_id: Integer = setting(0, Group.DEVICES, "id of the GPU or NPU to train on", ge=0)
    engine: EngineName = setting(
        "auto",
        Group.DEVICES,
        "fused trains with mindvec's C++ or CUDA kernel, and graph with MindSpore's own operators",
        shapes="training",
    )
    shared_negatives: bool = setting(
        True,
        Group.DEVICES,
        "on CPU, let many windows share their negative samples, which is faster",
        details="A draw then [serves 24 windows](design.md#the-cpu-kernel). It is off by "
        "default on over 4 ranks. [Some "
        "features](devices.md#what-each-back-end-supports) need it, and so does "
        "`deterministic` on several threads.",
        shapes="training",
    )
    fixed_point: bool = setting(
        True,
        Group.DEVICES,
        "on CPU, train in 16-bit integers, which is faster (default: on for graphs "
        "and subsampled text, where the other settings allow)",
        details="Outside [its limits](devices.md#what-each-back-end-supports), or with "
        "`sample` above 1e-3, the kernel trains in floats.",
        shapes="choices",
    )
    bands: bool = setting(
        False,
        Group.DEVICES,
        "on CPU, train skip-gram's pairs in bands of six windows, which is faster (default: on "
        "for a large corpus, where the other settings allow)",
        details="A pair then gets a [weight by its distance](design.md#bands), in place of a "
        "window of random size. Bands need `fixed_point`, and have "
        "[limits](devices.md#what-each-back-end-supports).",
        shapes="choices",
    )
    samples: bool = setting(
        False,
        Group.DEVICES,
        "on the graph engine, draw the training pairs once, store them, and reuse "
        "them in each epoch",
        shapes="training",
    )
    dataset_sink_mode: bool = setting(
        True,
        Group.DEVICES,
        "on Ascend and GPU, queue the batches on the device",
        details="Progress lines and checkpoints then come only between groups of batches.",
    )
    run_distribute: bool = setting(
        False,
        Group.DEVICES,
        "train as one of RANK_SIZE ranks, or as a task of srun; `mindvec launch` sets this",
        details="See [ranks](ranks.md).",
    )

    seed: Integer = setting(
        1,
        Group.REPEATING,
        "seed of every random draw",
        details="On one thread, the same seed and settings give the same bytes on the same "
        "kind of processor.",
        shapes="training",
        ge=0,
        lt=2**63,
    )
    deterministic: bool = setting(
        False,
        Group.REPEATING,
        "make a run repeat bit for bit on the same number of threads",
        details="The CPU kernel then uses at most max(8, corpus tokens / 8,192) threads, the "
        "CUDA kernel one block, and the graph engine one thread or MindSpore's "
        "deterministic mode.",
        shapes="choices",
    )
    resume: bool = setting(
        False,
        Group.REPEATING,
        "continue an interrupted run from its newest undamaged checkpoint",
        details="See [resuming](commands.md#stopping-and-resuming).",
    )
    save_checkpoint_steps: Integer | None = setting(
        None,
        Group.REPEATING,
        "write a checkpoint after this many steps, and after every epoch",
        ge=1,
    )
    keep_checkpoint_max: Integer = setting(
        3,
        Group.REPEATING,
        "number of the newest checkpoints to keep",
        details="If more than 3 are kept, every epoch ends with a checkpoint.",
        ge=1,
    )

    eval_data_dir: PathText | None = setting(
        None,
        Group.RESULTS,
        "file or folder of test sets on which to score the vectors after each epoch",
        details="See [Evaluation](evaluation.md).",
    )
    print_interval: Integer | None = setting(
        None,
        Group.RESULTS,
        "number of steps between progress lines (default: a line every 5 seconds)",
        details="It applies when standard error is no terminal.",
        ge=1,
    )
    tensorboard: bool = setting(
        False,
        Group.RESULTS,
        "write the loss, rate, speed and scores as TensorBoard scalars in OUTPUT_DIR/tensorboard",
        details="It needs `pip install '.[tensorboard]'`.",
    )
    ckpt_dir: PathText | None = setting(
        None, Group.RESULTS, "folder for the checkpoints (default: OUTPUT_DIR/checkpoints)"
    )
    w2v_emb_save_dir: PathText | None = setting(
        None, Group.RESULTS, "folder for vectors.txt (default: OUTPUT_DIR)"
    )
    ms_dir: PathText | None = setting(
        None, Group.RESULTS, "folder for the prepared MindRecord data (default: OUTPUT_DIR/records)"
    )

    @property
    def inputs_are_means(self) -> bool:
        """Whether a window's input is the mean of several rows."""
        return self.subwords or self.model != "skipgram"

    @property
    def ngram_lengths(self) -> range:
        return range(self.min_ngram, self.max_ngram + 1)

    @property
    def session_gap_seconds(self) -> float | None:
        return seconds_in(self.session_gap) if self.session_gap else None

    @property
    def term_weights(self) -> dict[str, float]:
        """The weights of the terms that a step sums, in its order. L2-SP is not among them."""
        weights = dict.fromkeys(LOSSES[self.loss].terms, 1.0)
        return weights | ({"distillation": self.teacher_weight} if self.teacher else {})

    @property
    def untrained_loss(self) -> float | None:
        """The loss per pair of untrained tables. It is known only for plain negative sampling."""
        if self.loss != "negative_sampling" or self.teacher or self.pre_trained:
            return None
        return (1 + self.neg_sample_num) * math.log(2)

    @property
    def passes(self) -> int:
        """The number of passes over the corpus."""
        return self.train_epoch * self.data_epoch


SETTINGS = {
    name: next(own for own in field.metadata if isinstance(own, Setting))
    for name, field in Settings.model_fields.items()
}
ALIASES = {alias: name for name, own in SETTINGS.items() for alias in own.aliases}


def default_of(name: str) -> object:
    return Settings.model_fields[name].default


def settings_for(feature: str) -> list[str]:
    """Lists the settings that have an effect only with another one, such as `edges`."""
    return [
        name for name, own in SETTINGS.items() if own.needs and own.needs.name == f"--{feature}"
    ]
