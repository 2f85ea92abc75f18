"""BM25 and the scores of a search, against their definitions."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from mindvec import WordVectors
from mindvec.data.text_pairs import TextPairs
from mindvec.evaluation.bm25 import Bm25
from mindvec.evaluation.retrieval import Search
from mindvec.training.searching import report_search
from mindvec.vectors.pooling import Pooling

TEXTS = st.lists(st.lists(st.sampled_from("abcde"), max_size=6), min_size=1, max_size=6)


@given(TEXTS, TEXTS)
def test_bm25_follows_its_formula(queries, documents):
    mean = np.mean(list(map(len, documents)))

    def score(word, document):
        having, count = sum(word in own for own in documents), document.count(word)
        idf = math.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
        return count and idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(document) / mean))

    expected = [[sum(score(word, own) for word in query) for own in documents] for query in queries]
    bm25 = Bm25([", ".join(q).upper() for q in queries], list(map(" ".join, documents)), "words")
    np.testing.assert_allclose(bm25.scores(slice(None)), expected, 1e-5)


def test_bm25_is_no_straw_man_on_text_without_spaces():
    scores = Bm25(["怎么付款"], ["可以用卡付款", "在二楼"], "words").scores(slice(None))
    assert scores[0, 0] > scores[0, 1] == 0


@pytest.mark.parametrize("has_labels", [False, True])
def test_mrr_and_ndcg_with_several_relevant_documents(has_labels):
    generator = np.random.default_rng(0)
    rows = generator.integers(40, size=(90, 2))
    rows = np.unique(rows % [40, 25] + [0, 40 * (not has_labels)], axis=0).astype(np.int32)
    pairs = TextPairs(list(map(str, range(80))), *rows.T, has_labels)
    search, table = Search(pairs, pairs), generator.normal(size=(80, 5))
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    wanted = {text: set(rows[rows[:, 0] == text, 1]) for text in rows[:, 0]}
    had = wanted if has_labels else {text: {text} for text in rows[:, 1]}
    expected = []
    for query in wanted:
        others = [text for text in had if text != query]
        scores = table[others] @ table[query]
        if any(relevant := np.array([bool(wanted[query] & had[text]) for text in others])):
            rank = 1 + relevant[np.argsort(-scores)].argmax()
            expected.append([1 / rank, ndcg_score([relevant], [scores], k=10)])
    asked, held = (table[list(map(int, own))] for own in (search.queries, search.documents))
    found = search.of_encodings(asked, held)
    assert [own.score for own in found] == pytest.approx(np.mean(expected, axis=0))
    assert (found[0].covered, found[0].total) == (len(expected), len(wanted))


@given(st.lists(st.booleans(), min_size=5, max_size=5), st.integers(1, 4))
def test_equal_scores_count_as_the_mean_over_their_orders(is_near, relevant):
    answers = np.arange(5, dtype=np.int32)
    documents = TextPairs(list("abcdeq"), np.full(5, 5, np.int32), answers, False)
    search = Search(documents.rows(answers < relevant), documents)
    scores = np.array([is_near["abcde".index(text)] for text in search.documents], int)
    mrr, ndcg = search.of_encodings(np.eye(2)[1:], np.eye(2)[scores])
    orders = (sorted(own, key=lambda at: -is_near[at]) for own in itertools.permutations(answers))
    ranks = np.array([1 + np.argmax(np.array(order) < relevant) for order in orders])
    expected = np.mean(1 / ranks), ndcg_score([answers < relevant], [np.array(is_near, int)])
    assert (mrr.score, ndcg.score) == pytest.approx(expected)


def test_knowing_only_the_commonest_answer_is_no_victory(capsys):
    numbers, texts = np.arange(200, dtype=np.int32), [f"w{n}" for n in range(250)]
    pairs = TextPairs(texts, numbers, 200 + np.maximum(numbers - 150, 0), False)
    rows = np.eye(2)[(np.arange(250) > 200).astype(int)]  # each query is like the first answer
    vectors = WordVectors(texts, rows, pooling=Pooling(np.ones(250, np.float32), 1))
    _, ndcg = report_search(Search(pairs, pairs), vectors)
    assert ndcg["score"] > 0.75 > 0.1 > ndcg["baselines"]["BM25"]["score"]
    assert "only by knowing the commonest" in capsys.readouterr().err
