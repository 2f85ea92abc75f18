import json

import numpy as np
import pytest
from gensim.models import KeyedVectors

from mindvec import WordVectors
from mindvec.vectors.text_format import write_text_vectors

PAIRS = "cat\tdog\t9.0\ncat\tcafé\t1.0\ndog\tcafé\t2.5\ncat\tzebra\t5.0\n"


@pytest.fixture
def evaluate(cli, tmp_path):
    (tmp_path / "v.txt").write_text("cat 1 0 0.5\ndog 0.9 0.1 0.5\ncafé 0 1 0\n", encoding="utf-8")

    def evaluate(path, *flags):
        result = cli("eval", "--vectors", "v.txt", "--eval_data_dir", path, "--json", *flags)
        assert result.status == 0, result.err
        return json.loads(result.out)["results"]

    return evaluate


def noisy_answers(gensim_data):
    """Vectors that answer some of the questions, with gaps and with words in two cases."""
    generator, rows = np.random.default_rng(0), {}
    for section in (gensim_data / "questions-words.txt").read_text().split(":")[1:]:
        words, offset = section.split()[1:], generator.normal(size=24)
        for first, second in zip(words[::2], words[1::2], strict=True):
            rows.setdefault(first, generator.normal(size=24))
            rows.setdefault(second, rows[first] + offset + 0.5 * generator.normal(size=24))
    for name in ("wordsim353.tsv", "simlex999.txt"):
        for word in (gensim_data / name).read_text().split():
            rows.setdefault(word, generator.normal(size=24))
    for word in list(rows)[::7]:
        rows[word.swapcase()] = rows[word] + 0.1 * generator.normal(size=24)
    words = generator.permutation(list(rows)).tolist()
    return WordVectors(words, [rows[word] for word in words])


def test_scores_agree_with_gensim(evaluate, gensim_data, tmp_path):
    write_text_vectors(noisy_answers(gensim_data), tmp_path / "v.txt")
    theirs, top = KeyedVectors.load_word2vec_format(tmp_path / "v.txt"), 2000

    (ours,) = evaluate(gensim_data / "questions-words.txt", "--restrict_vocab", top)
    score, sections = theirs.evaluate_word_analogies(gensim_data / "questions-words.txt", top)
    assert 0.1 < score < 0.9
    assert (ours["score"], ours["total"]) == (pytest.approx(score, abs=1e-3), 19_544)
    for mine, other in zip([*ours["sections"], ours], sections, strict=True):
        assert mine["covered"] == len(other["correct"]) + len(other["incorrect"])

    for name in ("wordsim353.tsv", "simlex999.txt"):
        (ours,) = evaluate(gensim_data / name, "--restrict_vocab", top)
        _, spearman, unknown = theirs.evaluate_word_pairs(gensim_data / name, restrict_vocab=top)
        assert ours["score"] == pytest.approx(spearman.statistic, abs=1e-4)
        assert ours["covered"] / ours["total"] == pytest.approx(1 - unknown / 100)


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        "Word1 Word2 Score\n" + PAIRS.replace("\t", " ").replace("cat", "Cat"),
        "\ufeffMy ratings,,\r\n,,\r\na,b,score\r\n"
        + PAIRS.replace("\t", ",").replace("\n", "\r\n"),
        PAIRS.replace("\t", ";").replace(".", ",").replace("dog", '"dog"'),
    ],
)
def test_pairs_as_people_save_them(evaluate, tmp_path, text):
    (tmp_path / "pairs").write_bytes(text.encode())
    (result,) = evaluate("pairs")
    assert (result["kind"], result["covered"], result["total"]) == ("similarity", 3, 4)
    assert result["score"] == pytest.approx(1)


def test_nothing_covered_gives_no_score_and_a_readme_is_skipped(evaluate, tmp_path):
    (tmp_path / "sets").mkdir()
    for name, text in {
        "a": ": s\nw x y z\n",
        "b": "sun\tmoon\t6\n",
        "README": "About these\n",
    }.items():
        (tmp_path / "sets" / name).write_text(text)
    found = [(r["kind"], r["score"], r["covered"], r["total"]) for r in evaluate("sets")]
    assert found == [("analogy", None, 0, 1), ("similarity", None, 0, 1)]


@pytest.mark.parametrize("text", [PAIRS + "cat\tdog\thigh\n", ": s\na b c d\n\n\na b c\n"])
def test_a_bad_line_is_named(cli, tmp_path, text):
    (tmp_path / "bad.txt").write_text(text, encoding="utf-8")
    result = cli("eval", "--eval_data_dir", "bad.txt")
    assert (result.status, "bad.txt, line 5" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a b score\ncat dog NA\n" + PAIRS, "line 2"), ("cat dog N 9\ncat ant N 1\n", "the third")],
)
def test_ratings_are_never_dropped_in_silence(cli, tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text.replace(" ", "\t"), encoding="utf-8")
    result = cli("eval", "--eval_data_dir", "bad.txt")
    assert (result.status, message in result.err) == (2, True)
