"""Whole jobs, from text to a run folder. Bad input is refused before MindSpore is imported."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from mindvec import files
from mindvec.config import Config
from mindvec.corpus.demo import demo_text
from mindvec.corpus.phrases import Phrases
from mindvec.corpus.sources import Corpus, Source, open_source
from mindvec.corpus.word_choice import WordLimits
from mindvec.data import prepared
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import with_line_window
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.evaluation.evaluate import evaluate, read_test_sets
from mindvec.evaluation.lexicon import Lexicon
from mindvec.finetune.earlier_vectors import open_earlier
from mindvec.kernels.sampling import keep_probabilities
from mindvec.objectives import MAX_SOFTMAX_WORDS
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.memory import require_room
from mindvec.spec.resolve import idle_settings, reasons_for_graph, resolve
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
    reasons = reasons_for_graph(config) if config.engine == "auto" else []
    config, ranks = resolve(_with_saved_choices(config)), Ranks()
    if reasons:
        notice(f"Using the graph engine, because {reasons[0]} needs it")
    for sentence in idle_settings(config):
        notice(f"Warning: {sentence}")
    # Ranks must meet before any writes a file, and a missing card is best reported at once.
    # Otherwise the text is checked first, which needs no MindSpore.
    device_first = config.run_distribute or config.device_target in ("Ascend", "GPU")
    if device_first:
        config, ranks = _start(config)
    config, source = ranks.together(lambda: _find_text(config, corpus))
    score = ranks.together(lambda: _scorer(config.eval_data_dir if ranks.is_first else None))
    folder = RunFolder(config)
    config, earlier, phrases = open_earlier(config, folder, ranks)
    carried = len(earlier["pre_trained"].vectors) if "pre_trained" in earlier else 0

    def check_size(words: int) -> None:
        if config.loss == "softmax" and words > MAX_SOFTMAX_WORDS:
            raise InputError(
                f"loss softmax takes up to {MAX_SOFTMAX_WORDS:,} words, but the text has "
                f"{words:,}. Set max_vocab, or use negative_sampling"
            )
        require_room(config, max(words, carried))

    with ExitStack() as claim:
        ranks.together(lambda: claim.enter_context(folder.claimed()) if ranks.is_first else None)
        data = ranks.together(lambda: _prepare(config, source, check_size, phrases))
        config = ranks.together(lambda: with_line_window(config, data))
        if not device_first:
            config, ranks = _start(config)
        from mindvec.runs.results import write_results
        from mindvec.training.trainer import train_prepared

        prepare_seconds = time.perf_counter() - started
        trained = train_prepared(config, data, folder, ranks, score, earlier)
        if not any(tally.pairs for tally in trained.checkpoint.history.epochs):
            raise InputError("subsampling left no pair of words to train on. Use --sample 0")
        vectors = trained.checkpoint.vectors()
        if ranks.is_first:
            write_results(config, trained, vectors, data.tokens_read, prepare_seconds)
    return vectors


def prepare(config: Config) -> Path:
    """The first step of `run` alone. Returns the folder of the blocks, or of the stored samples."""
    config, source = _find_text(config, None)
    data = _prepare(config, source, lambda words: None)
    if not config.samples:
        return data.folder
    from mindvec.data.samples import store_samples

    return store_samples(with_line_window(config, data), data).folder


def _with_saved_choices(config: Config) -> Config:
    """A resumed run keeps what was chosen for it, where another choice would be made today."""
    path = RunFolder(config).config
    if not config.resume or not path.exists():
        return config
    saved, given = Config.from_yaml(path), config.model_fields_set
    kept = {
        "engine": config.engine == "auto" and saved.device_target == "GPU",
        "shared_negatives": "shared_negatives" not in given,
        "fixed_point": "fixed_point" not in given,
        "threads": config.deterministic and not config.threads,
        "emb_size": "emb_size" not in given and config.pre_trained,
    }
    return config.replace(**{name: getattr(saved, name) for name, holds in kept.items() if holds})


def _scorer(path: str | None) -> Callable[[WordVectors], list[dict[str, Any]]]:
    test_sets = read_test_sets(Path(path)) if path else {}
    return lambda vectors: evaluate(Lexicon(vectors), test_sets)


def _start(config: Config) -> tuple[Config, Ranks]:
    from mindvec.backends import devices
    from mindvec.distributed import cluster

    config = devices.choose_device(config)
    devices.start_device(config)
    return config, cluster.join_job(config) if config.run_distribute else Ranks()


def _find_text(config: Config, corpus: Corpus | None) -> tuple[Config, Source]:
    """The source, and the settings with `train_data_dir` naming it."""
    if corpus is None:
        corpus = config.train_data_dir
        if "train_data_dir" not in config.model_fields_set and not Path(corpus).exists():
            notice(f"No {corpus} here, so using the demo corpus. Name yours with --train_data_dir")
            corpus = Path(config.output_dir, "demo.txt")
            files.make_folder(corpus.parent)
            files.write_text(corpus, demo_text())
    results = RunFolder(config).folders
    source = open_source(corpus, config.encoding, results, config.tokenizer, config.text_field)
    return config.replace(train_data_dir=source.name), source


def _prepare(
    config: Config,
    source: Source,
    check_size: Callable[[int], None],
    phrases: Phrases | None = None,
) -> PreparedCorpus:
    limits = WordLimits.read(config.max_vocab, config.keep_words, config.tokenizer)
    limits = replace(
        limits,
        phrase_threshold=config.phrase_threshold if config.phrases else None,
        known_phrases=phrases,
    )
    data = prepared.prepare(source, config.min_count, RunFolder(config).records, limits, check_size)
    counts = data.vocabulary.counts
    kept = int(counts.sum())
    beyond = f" or beyond max_vocab {config.max_vocab:,}" if len(counts) == config.max_vocab else ""
    if data.phrases:
        best = ", ".join(map("_".join, data.phrases.pairs[:3]))
        notice(f"Joined {len(data.phrases.pairs):,} phrases{best and f', such as {best!r}'}")
    joined = " or joined into phrases" if data.phrases else ""
    notice(
        f"Read {data.tokens_read:,} tokens: kept {kept:,} of {len(counts):,} words, and dropped "
        f"{data.tokens_read - kept:,} below min_count {config.min_count}{beyond}{joined}"
    )
    surviving = keep_probabilities(counts, config.sample) @ counts / kept
    if surviving < _SUSPICIOUSLY_FEW_KEPT:
        notice(
            f"Warning: sample {config.sample:g} discards {1 - surviving:.0%} of the tokens. "
            "A small vocabulary trains better with --sample 0"
        )
    return data
