"""Turns a run's text into a prepared corpus, and tells the user what became of the text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mindvec import files
from mindvec.config import Settings
from mindvec.corpus.demo import demo_text
from mindvec.corpus.phrases import Phrases
from mindvec.corpus.sources import Corpus, Source, open_source
from mindvec.corpus.word_choice import WordLimits
from mindvec.data.prepared import PreparedCorpus, prepare
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.small_corpora import LARGE_CORPUS

_MANY_DROPPED = 0.05  # as in about a million tokens of prose


def open_text(spec: Settings, corpus: Corpus | None, demo: str | None) -> Source:
    """Opens `corpus`, or else the demo corpus after writing it there, or else `train_data_dir`."""
    if demo:
        notice(
            "No data/train_data here, so using the demo corpus. Name yours with --train_data_dir"
        )
        files.make_folder(Path(demo).parent)
        files.write_text(Path(demo), demo_text())
    corpus = (demo or spec.train_data_dir) if corpus is None else corpus
    return open_source(
        corpus, spec.encoding, RunFolder(spec).folders, spec.tokenizer, spec.text_field
    )


def prepare_text(
    spec: Settings,
    source: Source,
    check_size: Callable[[int], None] = lambda words: None,
    known_phrases: Phrases | None = None,
) -> PreparedCorpus:
    limits = replace(
        WordLimits.read(spec.max_vocab, spec.keep_words, spec.tokenizer),
        phrase_threshold=spec.phrase_threshold if spec.phrases else None,
        known_phrases=known_phrases,
    )
    data = prepare(source, spec.min_count, RunFolder(spec).records, limits, check_size)
    counts = data.vocabulary.counts
    kept = int(counts.sum())
    dropped = data.tokens_read - kept
    beyond = f" or beyond max_vocab {spec.max_vocab:,}" if len(counts) == spec.max_vocab else ""
    if data.phrases:
        best = ", ".join(map("_".join, data.phrases.pairs[:3]))
        notice(f"Joined {len(data.phrases.pairs):,} phrases{best and f', such as {best!r}'}")
    joined = " or joined into phrases" if data.phrases else ""
    notice(
        f"Read {data.tokens_read:,} tokens: kept {kept:,} ({len(counts):,} distinct words), "
        f"and dropped {dropped:,} below min_count {spec.min_count}{beyond}{joined}"
    )
    is_usual = spec.min_count == Settings().min_count and not (beyond or joined)
    if is_usual and kept < LARGE_CORPUS and dropped > _MANY_DROPPED * data.tokens_read:
        notice(
            f"Hint: min_count {spec.min_count} drops {dropped / data.tokens_read:.0%} of this "
            "small corpus. With --min_count 2 or 1, its rare words get vectors too"
        )
    return data
