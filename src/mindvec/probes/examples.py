"""Labelled data for a probe, from CSV, JSON Lines or CoNLL-style files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.corpus.records import Value, read_field
from mindvec.errors import InputError
from mindvec.files import read_lines
from mindvec.probes.folds import MIN_EXAMPLES
from mindvec.probes.labels import label_lists
from mindvec.probes.span_records import SpanExamples, holds_spans, read_spans
from mindvec.probes.tagged import read_tagged
from mindvec.progress import notice

MAX_CLASSES = 2000

_RECORD_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json"}


@dataclass(frozen=True)
class Examples:
    path: Path
    kind: str
    texts: list[Value]  # for tagging, lists of tokens
    classes: list[str]
    # For each text: its class, its row of 0 and 1, its value, or its tokens' classes.
    labels: list[NDArray[np.float32]]


def read_examples(
    path: Path,
    kind: str | None,
    text_field: str | None,
    label_field: str,
    encoding: str,
    question_field: str | None = None,
    errors: str = "strict",
) -> Examples | SpanExamples:
    """Reads a labelled file. Unless `kind` is given, it follows from the suffix and the labels."""

    def lines() -> Iterator[str]:
        return read_lines(
            path, errors, encoding=encoding, remedy="Name its encoding with --encoding"
        )

    texts: list[Value]
    has_records = _RECORD_SUFFIXES & {suffix.lower() for suffix in path.suffixes}
    if kind == "span" or (
        not kind
        and has_records
        and (question_field or holds_spans(lines(), path, text_field, label_field))
    ):
        return read_spans(list(lines()), path, text_field, question_field, label_field)
    if question_field:
        raise InputError("--question_field is for spans. Give --probe_kind span, or leave it out")
    text_field = text_field or "text"
    if kind == "tagging" or not (kind or has_records):
        tokens, names = read_tagged(lines(), path)
        kind, texts = "tagging", list(tokens)
    else:
        found = dict(read_field(lines(), text_field, str(path), "--text_field and --probe_kind"))
        labels = read_field(lines(), label_field, str(path), "--label_field", keeps_booleans=True)
        kind, listed = label_lists({n: v for n, v in labels if n in found}, kind, path)
        texts, names = [found[number] for number in listed], list(listed.values())
        if not all(isinstance(token, str) for text in texts for token in text[:]):
            raise InputError(f"{path}: {text_field!r} must be text or a list of tokens")

    if len({tuple(text) for text in texts}) < MIN_EXAMPLES:
        raise InputError(f"a probe needs {MIN_EXAMPLES} different texts, and {path} has fewer")
    classes = sorted({name for own in names for name in own})
    if len(classes) < 2 - (kind == "multilabel"):
        raise InputError(f"every label of {path} is the same, so there is nothing to learn")
    if kind == "regression":
        values = [np.array([own[0].replace(",", ".")], float) for own in names]
        if not np.isfinite(np.var(values)):
            raise InputError(f"{path} has a label that is too large")
        spread = np.std(values) or 1
        return Examples(
            path, kind, texts, [], list(((values - np.mean(values)) / spread).astype("f4"))
        )
    if len(classes) > MAX_CLASSES or (kind == "classification" and len(classes) == len(names)):
        raise InputError(
            f"{path} has {len(classes):,} different labels, and a probe takes up to "
            f"{MAX_CLASSES:,} labels that recur. Check --label_field and --probe_kind"
        )
    notice(f"{path}: {kind}, with {len(classes):,} labels such as {classes[:8]}")
    places = {name: place for place, name in enumerate(classes)}
    rows = [np.array([places[name] for name in own], np.float32) for own in names]
    if kind == "multilabel":
        rows = [np.isin(np.arange(len(classes)), row).astype(np.float32) for row in rows]
    return Examples(path, kind, texts, classes, rows)
