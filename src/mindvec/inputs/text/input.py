"""Text as a kind of input."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus, settings_of
from mindvec.errors import InputError
from mindvec.inputs.base import Input, Preparation
from mindvec.inputs.crew import Crew
from mindvec.inputs.preparing import open_prepared, prepare
from mindvec.inputs.source import Source
from mindvec.inputs.text.iterable_source import IterableSource
from mindvec.inputs.text.prepared_text import (
    RECORDED_SETTINGS,
    follow_prepared_data,
    prepared_data_at,
    require_prepared_as,
)
from mindvec.inputs.text.small_corpora import LARGE_CORPUS, choose_by_size
from mindvec.inputs.text.sources import open_source
from mindvec.io.file_search import NoFilesError, files_named_by
from mindvec.io.files import user_path
from mindvec.io.protection import protect
from mindvec.io.tables.part import Reading
from mindvec.progress import notice
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.text.word_choice import WordLimits

_MANY_DROPPED = 0.05  # as in about a million tokens of prose


class TextInput(Input):
    setting, argument, from_python = "train_data_dir", "corpus", IterableSource.name
    title, noun, unit = "the text", "word", "tokens"
    has_words = divides_preparing = True
    eval_advice = (
        "`mindvec fetch eval` downloads the standard English test sets, which are then used by "
        "default. Or give your own with --eval_data_dir, held-out text with --heldout, or "
        "labelled text with --probe (see `mindvec eval --help`)"
    )

    def _open(self, spec: Settings, source: Any) -> None:
        self._data: Source | Path | NoFilesError = open_text(spec, source, self.folders.folders)

    def with_own_facts(self, facts: Facts) -> Facts:
        if not isinstance(self._data, Path):
            return facts
        return replace(facts, prepared_with=settings_of(self._data))

    @classmethod
    def choose_defaults(cls, choices: Choices, facts: Facts) -> None:
        if facts.pre_trained_tokenizer not in (None, Settings().tokenizer):
            because = "pre_trained was trained with that tokenizer"
            choices.default("tokenizer", facts.pre_trained_tokenizer, because)
        if facts.prepared_with:
            follow_prepared_data(choices, facts.prepared_with)

    @classmethod
    def choose_by_counts(cls, choices: Choices, counts: NDArray[np.int64]) -> None:
        choose_by_size(choices, counts)

    def prepare(self, job: Preparation) -> PreparedCorpus:
        spec, crew, source = job.spec, job.crew or Crew(job.spec.threads), self._data
        if len(set(crew.from_all(lambda: type(source).__name__))) > 1:
            # Only some machines have the text, so the ranks cannot take the same steps.
            return crew.peers.together(partial(self.prepare, job._replace(crew=crew.alone())))
        if isinstance(source, NoFilesError):
            data = self._of_resumed_run(job, crew, source)
        elif isinstance(source, Path):
            data = open_prepared(source, crew, job.check_size)
            joined = set(data.phrases.pairs if data.phrases else ())
            if job.known_phrases and not joined.issuperset(job.known_phrases.pairs):
                raise InputError(f"{source} lacks the phrases of pre_trained. Name the text")
        else:
            words = partial(WordLimits.read, spec.max_vocab, spec.keep_words, spec.tokenizer)
            limits = replace(
                crew.peers.together(words),
                phrase_threshold=spec.phrase_threshold if spec.phrases else None,
                known_phrases=job.known_phrases,
            )
            settings = {name: getattr(spec, name) for name in RECORDED_SETTINGS}
            how = spec.min_count, self.folders.records, limits, job.check_size
            data = prepare(source, *how, crew=crew, settings=settings)
        _describe(data, spec)
        return data

    def _of_resumed_run(
        self, job: Preparation, crew: Crew, no_text: NoFilesError
    ) -> PreparedCorpus:
        if not (name := crew.from_first(lambda: (found := job.data_of_run()) and found.name)):
            raise no_text
        folder = self.folders.records / name
        crew.peers.together(partial(require_prepared_as, job.spec, folder))
        notice(f"{job.spec.train_data_dir} is gone, so the run takes its prepared data in {folder}")
        return open_prepared(folder, crew, job.check_size)


def open_text(spec: Settings, corpus: Any, results: Sequence[Path]) -> Source | Path | NoFilesError:
    """Returns the text, or the prepared data that stands for it.

    A resumed run may have its own prepared data, so the error for text that is gone is returned.
    """
    if isinstance(corpus, str | os.PathLike):
        given = spec.given if isinstance(spec, RunSpec) else {}
        if found := prepared_data_at(user_path(corpus), given, results):
            protect(files_named_by(found))
            return found
    try:
        return open_source(corpus, Reading.of(spec), results, spec.tokenizer, spec.text_field)
    except NoFilesError as error:
        if not spec.resume:
            raise
        return error


def _describe(data: PreparedCorpus, spec: Settings) -> None:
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
