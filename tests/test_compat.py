"""mindvec.compat, against gensim itself."""

import copy
import inspect
import logging
import pickle
from collections import Counter
from pathlib import Path

import gensim.models as gensim
import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.test.utils import common_texts
from planted import prose_lines, purity, topic_lines

import mindvec
from mindvec.compat import KeyedVectors, LineSentence, Word2Vec

VECTOR = np.linspace(-1, 2, 8, dtype=np.float32)


def topic_purity(vectors, prefix="t"):
    words = [word for word in vectors.index_to_key if word.startswith(prefix)]
    return purity(vectors[words], [word.split("w")[0] for word in words])


@pytest.fixture(scope="module")
def trained():
    return Word2Vec(topic_lines(), workers=1)


@pytest.fixture
def vectors():
    own = KeyedVectors(8)
    own.add_vectors([f"w{n}" for n in range(200)], np.random.default_rng(0).normal(size=(200, 8)))
    return own


@pytest.mark.parametrize(
    "ours, theirs",
    [(Word2Vec, gensim.Word2Vec), (KeyedVectors, gensim.KeyedVectors)],
)
def test_arguments_have_gensims_order_and_defaults(ours, theirs):
    def arguments(method):
        listed = inspect.signature(method).parameters.values()
        return [(p.name, p.default) for p in listed if p.kind == p.POSITIONAL_OR_KEYWORD]

    shared = [n for n in dir(ours) if n[0] != "_" and hasattr(theirs, n) and n[:4] != "save"]
    for name in {"__init__", *shared} - {"load"}:
        if callable(method := getattr(ours, name)):
            own, other = arguments(method), arguments(getattr(theirs, name))
            assert own[: len(other)] == other[: len(own)], name


@pytest.mark.parametrize(
    "query",
    [
        lambda v: v.most_similar("w3"),
        lambda v: v.most_similar(["w1", 5], "w2", topn=3),
        lambda v: v.most_similar([("w1", 2.5), VECTOR], [("w2", -0.3)], restrict_vocab=40),
        lambda v: v.most_similar("w60", clip_start=50, clip_end=90),
        lambda v: v.most_similar(v[["w1", "w2"]], topn=500),
        lambda v: v.most_similar("w1", topn=None),
        lambda v: v.most_similar("w1", topn=0),
        lambda v: v.most_similar_cosmul(["w1", "w2"], ["w3"]),
        lambda v: v.most_similar_cosmul("w1", topn=None),
        lambda v: v.similar_by_word("w1", 4, 30),
        lambda v: v.similar_by_vector(VECTOR),
        lambda v: [v.similarity("w1", "w2"), v.distance("w1", 7)],
        lambda v: v.n_similarity(["w1", "w2", "absent"], ["w3"]),
        lambda v: [(v.doesnt_match(["w1", "w2", "w9", "w4", "absent"]), 0)],
        lambda v: v.distances("w1"),
        lambda v: v.distances(VECTOR, ["w4", "w2"]),
        lambda v: v.cosine_similarities(VECTOR, v.vectors),
        lambda v: v.get_mean_vector(["w1", "absent", "w2"], [1, 5, -2]),
        lambda v: v.get_mean_vector(["w1", "w2"], pre_normalize=False, post_normalize=True),
        lambda v: v.get_normed_vectors(),
        lambda v: [v[3], v["w3"], v.get_vector("w4", norm=True), *v[np.array([1, 2])]],
        lambda v: [len(v), "w1" in v, "absent" in v, 199 in v, 200 in v, -1 in v],
    ],
)
def test_queries_answer_as_gensim_does(vectors, query):
    ours, theirs = query(vectors), query(vectors.to_gensim())
    if isinstance(theirs, list) and theirs and isinstance(theirs[0], tuple):
        assert [key for key, _ in ours] == [key for key, _ in theirs]
        ours, theirs = [score for _, score in ours], [score for _, score in theirs]
    np.testing.assert_allclose(ours, theirs, atol=2e-6)


def test_queries_follow_changes_to_the_table(vectors):
    vectors.most_similar("w0")
    vectors["w1"], vectors["new"] = 9 * vectors["w0"], -vectors["w0"]
    vectors.add_vectors(["w1"], [VECTOR])  # which does not replace
    assert vectors.most_similar("w0", topn=1) == [("w1", pytest.approx(1))]
    assert vectors.most_similar(negative="w0", topn=1) == [("new", pytest.approx(1))]
    with pytest.raises(KeyError, match="absent"):
        vectors.most_similar("absent")


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files_pass_both_ways(vectors, binary, tmp_path):
    vectors.save_word2vec_format(tmp_path / "ours.gz", binary=binary)
    theirs = gensim.KeyedVectors.load_word2vec_format(tmp_path / "ours.gz", binary=binary)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=binary)
    back = KeyedVectors.load_word2vec_format(tmp_path / "theirs", binary=binary, limit=150)
    assert back.index_to_key == vectors.index_to_key[:150]
    assert np.array_equal(back.vectors, vectors.vectors[:150])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_final_vocab": 100},
        {"max_vocab_size": 300, "min_count": 0},
        {"sorted_vocab": 0},
        {"trim_rule": lambda word, count, least: {"0": 1, "9": 2}.get(word[-1], 0)},
    ],
)
def test_the_vocabulary_is_gensims_also_after_an_update(options):
    options, found = dict(options), []
    rule = options.pop("trim_rule", None)
    for model in Word2Vec(**options), gensim.Word2Vec(**options):
        model.build_vocab(prose_lines(200), trim_rule=rule)
        model.build_vocab(prose_lines(150, topics=25, seed=1), update=True, trim_rule=rule)
        counts = [(key, model.wv.get_vecattr(key, "count")) for key in model.wv.index_to_key]
        found.append((counts, model.corpus_count, model.corpus_total_words, model.wv.vectors.shape))
    assert found[0] == found[1]


def test_the_defaults_find_the_topics(trained):
    assert topic_purity(trained.wv) > 0.95


@pytest.mark.parametrize("sg", [0, 1])
def test_a_tiny_corpus_gets_better_vectors_than_from_gensim(sg):
    ours, theirs = (
        topic_purity(model(topic_lines(200), sg=sg, workers=1).wv)
        for model in (Word2Vec, gensim.Word2Vec)
    )
    assert ours > theirs + 0.1


def test_a_long_run_in_fixed_point_finds_the_topics(caplog):
    with caplog.at_level(logging.INFO, "mindvec"):
        assert topic_purity(Word2Vec(topic_lines(), epochs=30).wv) > 0.95
    assert "int16" in caplog.text


@pytest.mark.parametrize(
    "options", [{"sg": 1, "seed": None}, {"sg": 1, "hs": 1}, {"window": 9999, "sample": 0}]
)
def test_other_models_find_the_topics_in_a_file(options, corpus):
    assert topic_purity(Word2Vec(corpus_file=corpus, **options).wv) > 0.95


def test_integer_tokens_stay_integers(tmp_path):
    random = np.random.default_rng(0)
    walks = 1000 + 12 * random.integers(8, size=(3000, 1)) + random.integers(12, size=(3000, 12))
    Word2Vec(walks, min_count=0, sg=1).wv.save(tmp_path / "nodes.kv")
    nodes = KeyedVectors.load(tmp_path / "nodes.kv")
    assert {key for key, _ in nodes.most_similar(1000, topn=11)} == set(range(1001, 1012))
    assert mindvec.load(tmp_path / "nodes.kv")["1000"].tolist() == nodes[1000].tolist()


@pytest.mark.parametrize(
    "sentences",
    [
        common_texts,
        [["alone"], [], ["words"]],
        [["same", "same"]],
        ["plain text", "as characters"],
        [("new york", ("a", 1), "", 2.5, "two\nlines", "2.5")],
    ],
)
def test_tiny_and_odd_corpora_train_and_are_saved(sentences, tmp_path):
    Word2Vec(iter(sentences), min_count=1).save(tmp_path / "model")
    own = Word2Vec.load(tmp_path / "model").wv
    counts = {key: own.get_vecattr(key, "count") for key in own.index_to_key}
    assert counts == Counter(token for sentence in sentences for token in sentence)
    assert own.vectors.any(axis=1).all()


def test_a_copy_trains_on_exactly_as_the_model_does(trained, tmp_path):
    trained.save(tmp_path / "model")
    new = [[f"new{word}" for word in line] for line in topic_lines(seed=1)]
    copies = [copy.deepcopy(trained), pickle.loads(pickle.dumps(trained))]
    for model in (copies := [*copies, Word2Vec.load(tmp_path / "model")]):
        model.build_vocab(new, update=True)
        passed = model.train(new, total_examples=model.corpus_count, epochs=model.epochs)
        assert passed == (5 * 36_000, 5 * 36_000)
        assert np.array_equal(model.wv.vectors, copies[0].wv.vectors)
    assert topic_purity(model.wv, "new") > 0.95
    assert np.array_equal(model.wv.vectors[:96], trained.wv.vectors)  # they were not in `new`
    assert len(Word2Vec.load(tmp_path / "model").wv) == 96


@pytest.mark.parametrize("hs", [0, 1])
def test_gensim_trains_on_after_to_gensim(trained, hs):
    ours = Word2Vec(topic_lines(), hs=1, negative=0) if hs else trained
    theirs = ours.to_gensim()
    assert np.array_equal(theirs.wv[ours.wv.index_to_key], ours.wv.vectors)
    assert np.array_equal(theirs.wv.expandos["count"], ours.wv.expandos["count"])
    theirs.train(topic_lines(), total_examples=theirs.corpus_count, epochs=1)
    assert topic_purity(theirs.wv) > 0.95
    assert not np.array_equal(theirs.wv.vectors, ours.wv.vectors)


def test_callbacks_see_each_epochs_loss_and_vectors_and_progress_is_logged(capfd, caplog):
    events, losses, firsts = [], [0], set()

    class Watcher(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            events.append("begin")

        def on_epoch_end(self, model):
            events.append("end")
            losses.append(model.get_latest_training_loss())
            firsts.add(model.wv[0].tobytes())

    with caplog.at_level(logging.INFO, "mindvec"):
        Word2Vec(topic_lines(), epochs=3, compute_loss=True, callbacks=[Watcher()])
    assert events == ["begin", "end"] * 3 and len(firsts) == 3
    assert 0 < np.diff(losses)[2] < np.diff(losses)[0]
    assert "epoch 3/3" in caplog.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Word2Vec(cbow_mean=0), "cbow_mean"),
        (lambda: Word2Vec(null_word=1), "null_word"),
        (lambda: Word2Vec(negative=0), "hs and negative"),
        (lambda: Word2Vec(vector_size=0), "^vector_size must"),
        (lambda: Word2Vec([range(600)], min_count=1, window=1000), "^window"),
        (lambda: Word2Vec(common_texts), "min_count 5"),
        (lambda: Word2Vec("corpus.txt"), "corpus_file"),
        (lambda: Word2Vec().predict_output_word, "to_gensim"),
        (lambda: KeyedVectors(2).wmdistance, "to_gensim"),
        (lambda: KeyedVectors(2).most_similar("a", indexer=object()), "indexer"),
        (lambda: KeyedVectors.load_word2vec_format("a", encoding="gbk"), "encoding"),
    ],
)
def test_what_cannot_be_honoured_is_named(call, message):
    with pytest.raises((ValueError, TypeError, RuntimeError, AttributeError), match=message):
        call()


def test_gensims_pickles_are_not_opened(vectors, tmp_path):
    vectors.to_gensim().save(str(tmp_path / "theirs.kv"))
    with pytest.raises(mindvec.InputError, match="pickle"):
        KeyedVectors.load(tmp_path / "theirs.kv")


def test_a_stored_model_opens_without_heavy_imports(python):
    """Never regenerate the fixture."""
    program = """if True:
        import sys
        from mindvec.compat import Word2Vec
        model = Word2Vec.load(sys.argv[1])
        print(model.wv.index_to_key, model.window, model.syn1neg.shape)
        print(model.wv.most_similar(7, topn=1)[0][0], model.wv.get_vecattr(7, "count"))
        print({"mindspore", "scipy", "gensim"} & set(sys.modules))
    """
    done = python("-c", program, Path(__file__).parent / "fixtures" / "compat" / "word2vec.model")
    assert done.stdout == "[7, 'new york', ('a', 1)] 2 (3, 4)\nnew york 3\nset()\n", done.stderr


SENTENCES = [["a", "b", "c", "d"], ["d", "c", "a"]] * 50


def test_a_generator_that_build_vocab_used_up_is_refused():
    model, sentences = Word2Vec(min_count=1), iter(SENTENCES)
    model.build_vocab(sentences)
    with pytest.raises(TypeError, match="used it up"):
        model.train(sentences, epochs=1)


def test_an_assigned_output_table_is_trained_and_a_callback_may_reset_the_loss():
    losses = []

    class Resetting:
        def on_epoch_end(self, model):
            losses.append(model.get_latest_training_loss())
            model.running_training_loss = 0.0

    model = Word2Vec(min_count=1, sample=0, vector_size=4)
    model.build_vocab(SENTENCES)
    model.syn1neg = assigned = np.full((4, 4), 0.5, np.float32)
    model.train(SENTENCES, epochs=3, compute_loss=True, callbacks=[Resetting()])
    assert assigned.std() > 0
    assert 0 < losses[2] < 1.2 * losses[0]


def test_loading_a_whole_model_names_the_parts_that_are_left_out(tmp_path):
    mindvec.WordVectors(["a"], [[1]], "words").save(tmp_path / "m.mindvec")
    with pytest.warns(UserWarning, match="leaves out these parts .*tokenizer"):
        assert KeyedVectors.load(tmp_path / "m.mindvec").to_mindvec().words == ["a"]


def test_unicode_errors_reach_the_decoder(write):
    path = write(b"1 1\ncaf\xe9 1\n", "v.txt")
    assert KeyedVectors.load_word2vec_format(path, unicode_errors="ignore").index_to_key == ["caf"]
    with pytest.raises(FileNotFoundError):
        KeyedVectors.load_word2vec_format(path.with_name("none"))


def test_stand_in_counts_do_not_become_frequency_weights(tmp_path):
    plain = mindvec.WordVectors(map(str, range(50)), np.eye(50))
    mindvec.export(plain, tmp_path / "v.txt")
    counted = KeyedVectors.load_word2vec_format(tmp_path / "v.txt").to_mindvec()
    rows = [vectors.text_vectors(["0 49"], weights="frequency") for vectors in (plain, counted)]
    np.testing.assert_array_equal(*rows)


@pytest.mark.parametrize("mode", [None, "r", "rb"])
def test_line_sentence_repeats_gensims_sentences_from_a_path_or_an_open_file(write, mode):
    path = write("a b c\n\nd\r\ne f\n")
    with path.open(mode or "r") as file:
        source = file if mode else str(path)
        expected = list(gensim.word2vec.LineSentence(source, 2, limit=3))
        ours = LineSentence(source, 2, limit=3)
        assert list(ours) == list(ours) == expected == [["a", "b"], ["c"], ["d"]]
