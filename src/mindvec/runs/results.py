"""What a finished run leaves in its folder."""

from __future__ import annotations

import json

from mindvec import files
from mindvec.config import Config
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder
from mindvec.training.trainer import Trained
from mindvec.vectors.text_format import write_text_vectors
from mindvec.vectors.word_vectors import WordVectors


def write_results(
    config: Config, trained: Trained, vectors: WordVectors, tokens_read: int, prepare_seconds: float
) -> None:
    folder, history = RunFolder(config), trained.checkpoint.history
    raw_words = tokens_read * config.passes
    speed = raw_words / history.train_seconds
    metrics = {
        "raw_words": raw_words,
        "tokens_read": tokens_read,
        "tokens_kept": int(trained.checkpoint.vocabulary.counts.sum()),
        "prepare_seconds": prepare_seconds,
        "train_seconds": history.train_seconds,
        "words_per_second": speed,
        "engine": trained.engine,
        "device": config.device_target,
        "kernel": trained.kernel,
        "threads": config.threads,
        "ranks": trained.checkpoint.place.ranks,
        "steps": history.step,
        "merges": history.merges,
        "merged_bytes": history.merged_bytes,
        "epochs": history.epoch_reports(config),
        "curve": history.curve_reports(),
    }
    if vectors.unseen:
        vectors.unseen.stored.write(folder.subwords)
    write_text_vectors(vectors, folder.vectors)
    files.write_text(folder.metrics, json.dumps(metrics, indent=2) + "\n")
    notice(f"Trained {raw_words:,} words in {history.train_seconds:.1f} s ({speed:,.0f} words/s)")
