"""Word analogies, `a is to b as c is to d`, answered by the word nearest to b - a + c."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.result import Score

Sections = dict[str, list[list[str]]]
Rows = NDArray[np.int64]

_QUESTIONS_AT_ONCE = 1 << 15
_COSINES_AT_ONCE = 1 << 22
_SUMS_IN_CACHE = 1 << 16


def score_analogies(lexicon: Lexicon, sections: Sections) -> tuple[Score, dict[str, Score]]:
    """Returns the accuracy over all questions, and the accuracy in each section."""
    known = [
        [rows for q in questions if (rows := lexicon.rows(q))] for questions in sections.values()
    ]
    correct = are_correct(
        lexicon, np.array([q for part in known for q in part], np.int64).reshape(-1, 4)
    )
    parts = np.split(correct, np.cumsum([len(part) for part in known])[:-1])
    by_section = {
        name: Score.of_share(int(part.sum()), len(part), len(sections[name]))
        for name, part in zip(sections, parts, strict=True)
    }
    total = sum(map(len, sections.values()))
    return Score.of_share(int(correct.sum()), len(correct), total), by_section


def are_correct(lexicon: Lexicon, questions: Rows) -> NDArray[np.bool_]:
    """Tells whether each question is answered correctly. `questions` is [n, 4]: a, b, c, d."""
    asked, words = questions[:, :3], lexicon.first_row[questions]  # in any letter case
    answers = np.zeros(len(questions), np.int64)
    for first in range(0, len(questions), _QUESTIONS_AT_ONCE):
        chunk = slice(first, first + _QUESTIONS_AT_ONCE)
        answers[chunk] = _answers(lexicon, asked[chunk])
    return np.asarray(
        (lexicon.first_row[answers] == words[:, 3]) & (words[:, :3] != words[:, 3:]).all(axis=1)
    )


def _answers(lexicon: Lexicon, asked: Rows) -> Rows:
    """Returns each question's answer x, by (b - a + c) . x = b.x - a.x + c.x.

    The standard 19,544 questions share 905 words, so this needs a twentieth of the products.
    """
    words, places = np.unique(asked, return_inverse=True)
    a, b, c = places.reshape(asked.shape).T
    own = lexicon.unit(words)
    best, answers = np.full(len(asked), -np.inf, np.float32), np.zeros(len(asked), np.int64)
    width = min(_COSINES_AT_ONCE // len(words) + 1, len(lexicon))
    height = _SUMS_IN_CACHE // width + 1
    for first in range(0, len(lexicon), width):
        added = own @ lexicon.unit(slice(first, first + width)).T
        subtracted = -added
        # A question's own words cannot be its answer, in any letter case.
        is_own = lexicon.first_row[words, None] == lexicon.first_row[first : first + width]
        added[is_own] = subtracted[is_own] = -np.inf
        for top in range(0, len(asked), height):
            chunk = slice(top, top + height)
            sums = added[b[chunk]]
            sums += subtracted[a[chunk]]
            sums += added[c[chunk]]
            nearest = sums.argmax(axis=1)
            largest = sums[np.arange(len(sums)), nearest]
            np.copyto(answers[chunk], first + nearest, where=largest > best[chunk])
            np.maximum(best[chunk], largest, out=best[chunk])
    return answers
