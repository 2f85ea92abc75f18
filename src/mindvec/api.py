"""Whole jobs, from text to a run folder. Bad input is refused before MindSpore is imported."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from mindvec import files
from mindvec.config import Config
from mindvec.data import prepared
from mindvec.data.prepared import PreparedCorpus
from mindvec.errors import InputError
from mindvec.kernels.sampling import keep_probabilities
from mindvec.progress import notice
from mindvec.text.demo import demo_text
from mindvec.text.sources import Corpus, Source, open_source
from mindvec.training.run_folder import RunFolder, checkpoints_in
from mindvec.training.settings import resolve
from mindvec.vectors.text_format import write_text_vectors
from mindvec.vectors.word_vectors import WordVectors

# Prose keeps about half of its tokens.
_SUSPICIOUSLY_FEW_KEPT = 0.2


def train(
    corpus: Corpus | None = None, config: Config | None = None, **settings: Any
) -> WordVectors:
    """Trains vectors on a path, or on any iterable of token lists.

    `settings` are fields of `Config`, and override `config`. Unless `output_dir` is among them, the
    run folder is a temporary one.
    """
    config = (config or Config()).replace(**settings)
    if "output_dir" in config.model_fields_set:
        return run(config, corpus)
    with tempfile.TemporaryDirectory(prefix="mindvec-") as folder:
        return run(config.replace(output_dir=folder), corpus)


def run(config: Config, corpus: Corpus | None = None) -> WordVectors:
    """Prepares, trains and fills the run folder."""
    started = time.perf_counter()
    config, source = _find_text(resolve(config), corpus)
    if config.device_target in ("Ascend", "GPU"):
        _choose_device(config)  # a missing card is reported before a long preparation
    folder = RunFolder(config)
    with folder.claimed():
        data = _prepare(config, source, folder)
        config = _choose_device(config)
        from mindvec.training.trainer import train_prepared

        prepare_seconds = time.perf_counter() - started
        folder.set_aside_earlier_run()
        files.write_text(folder.config, config.to_yaml())
        files.write_text(folder.vocabulary, data.vocabulary.tsv)
        trained = train_prepared(config, data, folder)

        history = trained.checkpoint.history
        if not any(tally.pairs for tally in history.epochs):
            raise InputError("subsampling left no pair of words to train on. Use --sample 0")
        raw_words = data.tokens_read * config.passes
        metrics = {
            "raw_words": raw_words,
            "prepare_seconds": prepare_seconds,
            "train_seconds": history.train_seconds,
            "words_per_second": raw_words / history.train_seconds,
            "engine": trained.engine,
            "device": config.device_target,
            "kernel": trained.kernel,
            "threads": config.threads,
            "steps": history.step,
            "epochs": history.epoch_reports(),
        }
        vectors = trained.checkpoint.vectors()
        write_text_vectors(vectors, folder.vectors)
        files.write_text(folder.metrics, json.dumps(metrics, indent=2) + "\n")
    notice(
        f"Trained {raw_words:,} words in {history.train_seconds:.1f} s "
        f"({metrics['words_per_second']:,.0f} words/s)"
    )
    return vectors


def prepare(config: Config) -> Path:
    """The first step of `run` alone. Returns the folder of the blocks, or of the stored samples."""
    config, source = _find_text(config, None)
    data = _prepare(config, source, RunFolder(config))
    if not config.samples:
        return data.folder
    from mindvec.data.samples import store_samples

    return store_samples(config, data).folder


def checkpoint_vectors(path: Path) -> WordVectors:
    """The vectors of a checkpoint, or of the newest one in a run or checkpoint folder."""
    if path.is_dir():
        found = checkpoints_in(path) or checkpoints_in(path / "checkpoints")
        if not found:
            raise InputError(f"{path} holds no checkpoint")
        path = found[-1]
    elif not path.exists():
        raise InputError(f"{path} does not exist")
    from mindvec.training.checkpoints import Checkpoint

    return Checkpoint.load(path).vectors()


def _choose_device(config: Config) -> Config:
    from mindvec.training.devices import choose_device

    return choose_device(config)


def _find_text(config: Config, corpus: Corpus | None) -> tuple[Config, Source]:
    """The source, and the settings with `train_data_dir` naming it."""
    if corpus is None:
        corpus = config.train_data_dir
        if "train_data_dir" not in config.model_fields_set and not Path(corpus).exists():
            notice(f"No {corpus} here, so using the demo corpus. Name yours with --train_data_dir")
            corpus = Path(config.output_dir, "demo.txt")
            files.make_folder(corpus.parent)
            files.write_text(corpus, demo_text())
    source = open_source(corpus, config.encoding, RunFolder(config).folders)
    return config.replace(train_data_dir=source.name), source


def _prepare(config: Config, source: Source, folder: RunFolder) -> PreparedCorpus:
    data = prepared.prepare(source, config.min_count, folder.records)
    counts = data.vocabulary.counts
    kept = int(counts.sum())
    notice(
        f"Read {data.tokens_read:,} tokens: kept {kept:,} of {len(counts):,} words, and dropped "
        f"{data.tokens_read - kept:,} below min_count {config.min_count}"
    )
    surviving = keep_probabilities(counts, config.sample) @ counts / kept
    if surviving < _SUSPICIOUSLY_FEW_KEPT:
        notice(
            f"Warning: sample {config.sample:g} discards {1 - surviving:.0%} of the tokens. "
            "A small vocabulary trains better with --sample 0"
        )
    return data
