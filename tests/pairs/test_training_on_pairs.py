"""Whole runs on pairs: what they learn, what they store, and that no score leaks."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from planted import translated_pairs

import mindvec
from mindvec import InputError, TextEncoder
from mindvec.runs.run_folder import open_checkpoint
from mindvec.settings.facts import Facts
from mindvec.training.resolving import resolve_run

TRAINING = translated_pairs(1500)
TEST = translated_pairs(100, seed=1)
FIXTURE = Path(__file__).parents[1] / "fixtures/pairs"


def write_pairs(path, rows, header=("frage", "antwort")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def share_found(vectors):
    queries, answers = zip(*TEST, strict=True)
    encoder = TextEncoder(vectors).fit(answers)
    scores = encoder.transform(queries) @ encoder.transform(answers).T
    return np.mean(scores.argmax(axis=1) == np.arange(len(TEST)))


def search_of(run):
    return json.loads((run / "metrics.json").read_text())["search"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    fields = {"query_field": "frage", "answer_field": "antwort"}
    path = write_pairs(folder / "train.csv", TRAINING)
    mindvec.train(pairs=path, output_dir=folder / "run", **fields)
    return folder / "run"


def test_the_defaults_learn_what_bm25_cannot(run, cli, tmp_path):
    assert share_found(run) > 0.95
    test = write_pairs(tmp_path / "test.csv", TEST)
    given = json.loads(cli("eval", run, "--pairs", test, "--json").out)["results"]
    for results in given, search_of(run):
        assert [result["kind"] for result in results] == ["mrr", "ndcg"]
        assert all(r["score"] > 0.95 > 0.2 > r["baselines"]["BM25"]["score"] for r in results)
    assert "BM25" in cli("eval", run).out


def test_every_whole_form_of_the_model_pools_alike(run, cli, tmp_path):
    texts = [TEST[0][0], f"{TEST[0][1]} {TEST[1][0]}s unseen", "unseen", "Unseen!", "other", ""]
    expected = TextEncoder(run).fit_transform(texts)
    np.testing.assert_allclose(np.linalg.norm(expected, axis=1), [1] * 5 + [0], 1e-5)
    assert expected[2] @ expected[3] > 0.99 > 0.3 > abs(expected[2] @ expected[4])
    np.testing.assert_array_equal(TextEncoder(run).fit(["other"]).transform(texts), expected)
    (checkpoint, *_) = sorted(run.glob("checkpoints/*.ckpt"), reverse=True)
    for source, dtype, tolerance in (checkpoint, "float32", 1e-5), (run, "int8", 0.01):
        assert not cli("export", source, "--output", f"{dtype}.mindvec", "--dtype", dtype).status
        found = TextEncoder(tmp_path / f"{dtype}.mindvec").fit_transform(texts)
        np.testing.assert_allclose(found, expected, atol=tolerance)
    assert "the pooling weights" in cli("export", run, "--output", "plain.bin").err
    for flags in ("--table", "sum"), ("--center_vectors", "true"):
        assert "only the input table" in cli("export", run, *flags).err
    assert len(mindvec.load(tmp_path / "int8.mindvec", limit=5).pooling.weights) == 5
    grown = mindvec.load(run).with_keys({"new": TEST[0][0].split()[:1]})
    np.testing.assert_allclose(*grown.text_vectors(["new", TEST[0][0].split()[0]]), atol=1e-5)


def test_a_run_without_its_weights_is_refused(run, tmp_path):
    shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("pooling*", "*.ckpt"))
    with pytest.raises(InputError, match="cannot read the pooling"):
        mindvec.load(tmp_path / "run")


def test_pairs_that_were_trained_on_are_not_scored(run, cli, tmp_path):
    mindvec.load(run).save(model := tmp_path / "model.mindvec")
    respelled = [(", ".join(query.upper().split()[::-1]), answer) for query, answer in TRAINING]
    swapped = [(answer, query) for query, answer in TRAINING]
    for source, rows in (run, TRAINING), (model, respelled):
        path = write_pairs(tmp_path / "old.csv", rows, ("query", "answer"))
        result = cli("eval", source, "--pairs", path, "--json")
        assert "because the vectors were trained on them" in result.err
        assert json.loads(result.out)["results"][0]["total"] < 80  # the run held those out
    path = write_pairs(tmp_path / "old.csv", swapped[:2], ("query", "answer"))
    result = cli("eval", model, "--pairs", path)
    assert (result.status, "would be too high" in result.err) == (2, True)


def test_word_vectors_may_know_the_texts_but_not_which_belong_together(cli, tmp_path):
    together = [f"{query} {answer}" for query, answer in TEST[:40]]
    apart = [text for pair in TEST[40:] for text in pair]
    mindvec.train(together + apart, output_dir="words", min_count=2, emb_size=8, train_epoch=1)
    path = write_pairs(tmp_path / "test.csv", TEST, ("query", "answer"))
    assert "Left out 40 of the 100 rows" in cli("eval", "words", "--pairs", path).err
    mindvec.load("words").save("words.mindvec")
    assert "would be too high" in cli("eval", "words.mindvec", "--pairs", path).err


def test_repeats_cannot_lift_the_held_out_score_of_random_pairs(tmp_path, capsys):
    rows = [(f"q{n} x{n}", f"a{7 * n % 601} y{7 * n % 601}") for n in range(601)]
    rows += [(q.upper(), f"{a}!") for q, a in rows] + [(a, q) for q, a in rows]
    vectors = mindvec.train(pairs=rows, output_dir=tmp_path, subwords=False, emb_size=32)
    queries, answers = map(vectors.text_vectors, zip(*rows, strict=True))
    assert np.median((queries * answers).sum(axis=1)) > 0.8  # it knows its own pairs by heart
    assert search_of(tmp_path)[0]["score"] < 0.3
    assert "The model beats" not in capsys.readouterr().err


def test_labels_with_odd_texts_are_learned_or_counted(tmp_path, capsys):
    generator = np.random.default_rng(0)
    words = np.array([generator.bytes(3).hex() for _ in range(200)]).reshape(10, 20)
    rows = [(" ".join(generator.choice(words[n % 10], 2)), f"label {n % 10}") for n in range(700)]
    long = " ".join(f"w{n % 20_000}" for n in range(100_000))
    rows += [("", "label 0"), ("?!", "label 0"), ("lonely", "single"), (long, "label 1")]
    path = write_pairs(tmp_path / "labels.csv", rows, ("text", "label"))
    vectors = mindvec.train(pairs=path, output_dir=tmp_path / "run", emb_size=32, loss="hinge")
    assert np.isfinite(vectors.text_vectors([text for text, _ in rows])).all()
    assert search_of(tmp_path / "run")[1]["score"] > 0.9
    shown = capsys.readouterr().err
    for count in (
        "1 row(s) with no text",
        "1 row(s) with a text that has no",
        "1 label(s) with only",
    ):
        assert count in shown
    assert "The model beats BM25" in shown


def test_a_second_run_keeps_what_the_first_knew_and_scores_none_of_its_pairs(run, tmp_path):
    earlier = mindvec.load(run)
    new = [(f"new{n}", f"neu{n}") for n in range(20)]
    rows = [(answer, query) for query, answer in TRAINING[:500]] + new
    settings = {"query_field": "1", "pre_trained": run, "output_dir": tmp_path, "l2sp": 1e5}
    settings |= {"pairs": rows, "train_epoch": 2, "deterministic": True}
    vectors = mindvec.train(**settings)
    max(tmp_path.glob("checkpoints/*.ckpt")).unlink()
    resumed = mindvec.train(resume=True, **settings)
    np.testing.assert_array_equal(*(own.text_vectors(TEST[0]) for own in (resumed, vectors)))
    np.testing.assert_allclose(vectors[earlier.words], earlier.matrix, atol=0.01)
    np.testing.assert_array_equal(
        vectors.pooling.weights[vectors.rows_of(earlier.words)], earlier.pooling.weights
    )
    assert vectors.unseen
    assert search_of(tmp_path) == []
    assert share_found(vectors) > 0.95


def test_frozen_word_vectors_teach_new_words_whatever_their_lengths(tmp_path):
    asked = sorted({word for query, _ in TRAINING for word in query.split()})
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(len(asked), 64)) * generator.uniform(0.1, 2, (len(asked), 1))
    mindvec.WordVectors(asked, rows).save(start := tmp_path / "start.mindvec")
    vectors = mindvec.train(pairs=TRAINING, pre_trained=start, freeze=True)
    np.testing.assert_array_equal(vectors[asked], np.float32(rows))
    assert share_found(vectors) > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "negative_sampling"}, "Choose from softmax, hinge"),
        ({"model": "cbow"}, "pairs cannot be combined with model"),
        ({"min_count": 10_000}, "at least two different queries"),
        ({"pairs": [{"text": "a b", "label": "x"}, {"text": "c", "label": "x"}]}, "two different"),
    ],
)
def test_what_cannot_be_trained_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        mindvec.train(**{"pairs": TEST} | settings)


@pytest.mark.parametrize(
    ("given", "ngrams", "lengths"),
    [
        ({}, None, (4, 4)),
        ({"min_ngram": 5}, None, (5, 5)),
        ({"subwords": True}, range(3, 7), (3, 6)),
    ],
)
def test_a_rank_or_a_resumed_run_that_does_not_read_pre_trained_chooses_alike(
    given, ngrams, lengths
):
    config = mindvec.Config(pairs="pairs.csv", pre_trained="words", **given)
    first = resolve_run(config, Facts(pre_trained_size=50, pre_trained_ngrams=ngrams))
    assert (first.subwords, (first.min_ngram, first.max_ngram), first.warnings) == (
        True,
        lengths,
        (),
    )
    assert resolve_run(config, Facts(decided=first.choices)).settings() == first.settings()


def test_the_example_indexes_and_searches(run, python, checkout, write):
    documents = write("".join(f"{answer}\n" for _, answer in TRAINING + TEST), "documents.txt")
    result = python(checkout / "examples/search.py", run, documents, TEST[0][0])
    assert TEST[0][1] in result.stdout, result.stderr


@pytest.mark.parametrize("name", ["run", "model.mindvec", "run/checkpoints"])
def test_stored_models_pool_and_recognise_their_pairs_as_they_did(name, cli):
    """Never regenerate fixtures/pairs."""
    expected = json.loads((FIXTURE / "encoded.json").read_text())
    is_checkpoint = name.endswith("checkpoints")
    model = open_checkpoint(FIXTURE / name).vectors() if is_checkpoint else FIXTURE / name
    found = TextEncoder(model).fit_transform(list(expected))
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-5)
    source = ["--checkpoint_path"] * is_checkpoint + [FIXTURE / name]
    assert "were trained on" in cli("eval", *source, "--pairs", FIXTURE / "pairs.csv").err
