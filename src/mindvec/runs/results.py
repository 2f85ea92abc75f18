"""What a finished run leaves in its folder."""

from __future__ import annotations

import json
from typing import Any

from mindvec.io import writing
from mindvec.io.checksum_files import write_checksums
from mindvec.progress import notice
from mindvec.recommend.storage import write_recommender
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.run_spec import RunSpec
from mindvec.vectors.formats.text import write_text_vectors
from mindvec.vectors.unseen_words import SubwordRows
from mindvec.vectors.word_vectors import WordVectors


def write_results(
    spec: RunSpec,
    checkpoint: Checkpoint,
    kernel: str,
    vectors: WordVectors,
    tokens_read: int,
    prepare_seconds: float,
    further_metrics: dict[str, Any],
) -> None:
    folder, history = RunFolder(spec), checkpoint.history
    raw_words = tokens_read * spec.passes
    speed = raw_words / history.train_seconds
    metrics = {
        "raw_words": raw_words,
        "tokens_read": tokens_read,
        "tokens_kept": int(checkpoint.vocabulary.counts.sum()),
        "prepare_seconds": prepare_seconds,
        "train_seconds": history.train_seconds,
        "words_per_second": speed,
        "engine": spec.engine,
        "device": spec.device_target,
        "kernel": kernel,
        "number_format": spec.number_format,
        "threads": spec.threads,
        "ranks": checkpoint.place.ranks,
        "steps": history.step,
        "merges": history.merges,
        "merged_bytes": history.merged_bytes,
        "epochs": history.epoch_reports(spec),
        "curve": history.curve_reports(),
        **further_metrics,
    }
    if vectors.unseen and isinstance(subwords := vectors.unseen.stored, SubwordRows):
        subwords.write(folder.subwords)
    if vectors.recommender:
        write_recommender(vectors.recommender, folder.recommender)
    if vectors.pooling:
        vectors.pooling.write(folder.pooling, vectors.words)
    write_text_vectors(vectors, folder.vectors)
    write_checksums(folder.vectors)
    writing.write_text(folder.metrics, json.dumps(metrics, indent=2) + "\n")
    if warning := checkpoint.quality_warning():
        notice(f"Warning: {warning}")
    notice(
        f"Trained {spec.passes} epoch(s) of {tokens_read:,} tokens in "
        f"{history.train_seconds:.1f} s ({speed:,.0f} words/s)"
    )
