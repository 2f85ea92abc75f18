"""Scores vectors on a file, or on a folder of files."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mindvec.errors import InputError
from mindvec.evaluation.analogy import Sections, score_analogies
from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.reading import read_test_set
from mindvec.evaluation.similarity import Pairs, score_similarity
from mindvec.files import files_under
from mindvec.progress import notice

TestSets = dict[Path, Sections | Pairs]


def read_test_sets(path: Path) -> TestSets:
    """In a folder, a file that is no test set, such as a README, is skipped with a warning."""
    if not path.is_dir():
        return {path: read_test_set(path)}
    found: TestSets = {}
    for file in files_under(path):
        try:
            found[file] = read_test_set(file)
        except InputError as error:
            notice(f"Warning: skipped a file. {error}")
    if not found:
        raise InputError(f"{path} holds no analogy or similarity file")
    return found


def evaluate(lexicon: Lexicon, test_sets: TestSets) -> list[dict[str, Any]]:
    """Each file's `kind`, `score`, `covered` and `total`, and for analogies its `sections`."""
    return [{"file": str(path), **_score(lexicon, items)} for path, items in test_sets.items()]


def _score(lexicon: Lexicon, items: Sections | Pairs) -> dict[str, Any]:
    if isinstance(items, list):
        return {"kind": "similarity", **asdict(score_similarity(lexicon, items))}
    overall, by_section = score_analogies(lexicon, items)
    sections = [{"section": name, **asdict(score)} for name, score in by_section.items()]
    return {"kind": "analogy", **asdict(overall), "sections": sections}
