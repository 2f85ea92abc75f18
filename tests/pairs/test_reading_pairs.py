"""Which columns of a table hold the pairs, what is left out, and what a run holds out."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindvec import Config, InputError
from mindvec.data.seen.text_keys import text_keys
from mindvec.data.text_pairs import TextPairs, hold_out_pairs
from mindvec.inputs.pairs.reading import read_pairs
from mindvec.text.numbered_texts import NumberedTexts

ROWS = [("how do I pay", "by card, or in cash"), ("where is it", "on the second floor")]
BODY = 'how do I pay,"by card, or in cash"\nwhere is it,on the second floor\n'


def rows_in(source, **settings):
    pairs, _ = read_pairs(source, Config(**settings))
    seconds = pairs.second.tolist() if pairs.has_labels else [pairs.texts[n] for n in pairs.second]
    return list(zip([pairs.texts[at] for at in pairs.first], seconds, strict=True))


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("question,answer\n", {}),
        ("Anchor,Positive\n", {}),
        ("sentence1,sentence2\n", {}),
        ("", {}),
        ("frage,antwort\n", {"query_field": "frage", "answer_field": "antwort"}),
        ("frage,antwort\n", {"answer_field": "antwort"}),
        ("", {"query_field": "1", "answer_field": "2"}),
    ],
)
def test_queries_and_answers_are_found(write, header, settings):
    assert rows_in(write(header + BODY, "pairs.csv"), **settings) == ROWS


def test_other_formats_and_python_objects_give_the_same_rows(write):
    records = [{"id": at, "answer": a, "query": q} for at, (q, a) in enumerate(ROWS)]
    lines = write("".join(json.dumps(record) + "\n" for record in records), "pairs.jsonl")
    split = [(query.split(), answer.split()) for query, answer in ROWS]
    for source in lines, records, pd.DataFrame(records), ROWS, iter(ROWS):
        assert rows_in(source) == ROWS
    assert rows_in(split, query_field="1") == ROWS


def test_numbered_ids_are_not_taken_for_the_texts():
    names = "id", "qid1", "qid2", "question1", "question2"
    cells = [(at, 10 + at, 20 + at, *row) for at, row in enumerate(ROWS)]
    assert rows_in(pd.DataFrame(cells, columns=names)) == ROWS


def test_labels_may_be_numbers_or_lists():
    labels = [7, "7.0", [7, 8], None]
    rows = rows_in([{"text": f"text {at}", "label": own} for at, own in enumerate(labels)])
    assert rows == [("text 0", 0), ("text 1", 0), ("text 2", 0), ("text 2", 2)]


def test_corrected_labels_are_numbered_alike_in_every_process():
    rows = rows_in([{"text": f"text {at}", "label": f"{9 - at}.0"} for at in range(9)])
    assert [label for _, label in rows] == list(range(9))


def test_what_is_left_out_is_counted(write):
    more = "where is it,on the second floor\n,no query\nsame,same\ncode,\"[['a', 1]]\"\n"
    pairs, table = read_pairs(write(f"query,answer\n{BODY}{more}", "pairs.csv"), Config())
    assert (len(pairs), pairs.texts[-1]) == (3, "[['a', 1]]")
    assert +table.left_out == {
        "repeated row(s)": 1,
        "row(s) with no text": 1,
        "row(s) whose two texts are the same": 1,
    }


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("query,answer,label\na b,c d,0\ne f,g h,1\n", {}, "'label' may say that some pairs"),
        ("query,doc,relevant\na b,c d,0\ne f,g h,1\ni j,k l,1\n", {}, "'relevant' may say"),
        ("gold_label,sentence1,sentence2\nneutral,a b,c d\n", {}, "'gold_label' may say"),
        ("query,text,label\na b,c d,0\ne f,g h,1\n", {}, "which columns hold the pairs"),
        ("how do I pay,money\nwhere is it,place\n", {}, "--text_field and --label_field"),
        (f"query,answer\n{BODY}", {"query_field": "1", "label_field": "2"}, "not some of each"),
        (f"query,answer\n{BODY}", {"query_field": "title"}, "no column 'title'"),
    ],
)
def test_an_unclear_table_is_refused(write, content, settings, message):
    with pytest.raises(InputError, match=message):
        rows_in(write(content, "pairs.csv"), **settings)


@pytest.mark.parametrize("source", [[], 7, ["a text", "another"], [("a b", "c d"), ("e f",)]])
def test_an_object_without_pairs_is_refused(source):
    with pytest.raises(InputError, match="the list of pairs"):
        rows_in(source)


@given(st.integers(0, 1000), st.integers(150, 900), st.booleans())
def test_no_held_out_query_is_trained_on_in_any_spelling_or_role(seed, distinct, has_labels):
    texts = [form.format(n) for n in range(distinct) for form in ("text {}", "{}, TEXT!")]
    generator = np.random.default_rng(seed)
    first, second = generator.integers(len(texts), size=(2, 800), dtype=np.int32)
    pairs = TextPairs(texts, first, second % 50 if has_labels else second, has_labels)
    rest, queries, documents = hold_out_pairs(pairs, text_keys(NumberedTexts.split(texts, "words")))
    assert len(queries) > 0
    assert len(rest) >= 760
    assert set(queries.first // 2).isdisjoint(rest.texts_of_rows.ravel() // 2)
    assert set(queries.second) == set(documents.second)


def test_held_out_texts_search_each_label_in_its_share():
    texts, numbers = [f"text {n}" for n in range(2000)], np.arange(2000, dtype=np.int32)
    pairs = TextPairs(texts, numbers, np.maximum(numbers % 10 - 7, 0), True)
    documents = hold_out_pairs(pairs, text_keys(NumberedTexts.split(texts, "words"))).documents
    assert np.bincount(documents.second) == pytest.approx([48, 6, 6], abs=1)
