"""Word analogies, `a is to b as c is to d`, answered by the word nearest to b - a + c."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.result import Score

Sections = dict[str, list[list[str]]]

_SCORES_AT_ONCE = 1 << 24


def score_analogies(lexicon: Lexicon, sections: Sections) -> tuple[Score, dict[str, Score]]:
    """The accuracy over all questions, and in each section."""
    outcomes = {}
    for name, questions in sections.items():
        known = [rows for question in questions if (rows := lexicon.rows(question))]
        outcomes[name] = _are_correct(lexicon, np.array(known, np.int64).reshape(-1, 4))
    overall = _accuracy(np.concatenate(list(outcomes.values())), sum(map(len, sections.values())))
    return overall, {name: _accuracy(outcomes[name], len(sections[name])) for name in sections}


def _are_correct(lexicon: Lexicon, questions: NDArray[np.int64]) -> NDArray[np.bool_]:
    unit, first_row = lexicon.unit, np.array(lexicon.first_row)
    correct = [np.zeros(0, bool)]
    piece = _SCORES_AT_ONCE // len(unit) + 1
    for start in range(0, len(questions), piece):
        asked, expected = questions[start : start + piece, :3], questions[start : start + piece, 3]
        cosines = (unit[asked[:, 1]] - unit[asked[:, 0]] + unit[asked[:, 2]]) @ unit.T
        np.put_along_axis(cosines, asked, -np.inf, axis=1)
        best = cosines.argmax(axis=1)
        # A question's own word in another letter case is no answer either.
        for at in np.flatnonzero((first_row[best, None] == asked).any(axis=1)):
            best[at] = np.where(np.isin(first_row, asked[at]), -np.inf, cosines[at]).argmax()
        correct.append((first_row[best] == expected) & (asked != expected[:, None]).all(axis=1))
    return np.concatenate(correct)


def _accuracy(correct: NDArray[np.bool_], total: int) -> Score:
    return Score(float(correct.mean()) if len(correct) else None, len(correct), total)
