"""Subwords, CBOW and phrases."""

import copy
import json
from collections import Counter
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import topic_lines

import mindvec
from mindvec.inputs import scan, segments
from mindvec.inputs.text.sources import open_source
from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import WordSubwords
from mindvec.runs.run_folder import open_checkpoint
from mindvec.text import phrases
from mindvec.text.phrases import Phrases
from mindvec.text.subwords import LENGTHS, SubwordIndex, choose_subwords, compose
from mindvec.text.word_choice import WordLimits

SMALL = {"emb_size": 16, "sample": 0, "threads": 1}
STEMS = ["garden", "planet", "violin", "harbor", "куртка", "marble", "jungle", "copper"]


def stem_lines():
    return [[f"{STEMS[int(word[1])]}{word[2:]}" for word in line] for line in topic_lines(1500)]


def ngrams_of(word, lengths=LENGTHS):
    marked = f"\t{word}\n"
    found = [marked[at : at + n] for n in lengths for at in range(len(marked) - n + 1)]
    return [ngram for ngram in found if ngram.strip()]


@given(
    st.lists(st.text("ab<é😀", min_size=1, max_size=8), min_size=1, max_size=9, unique=True),
    st.sampled_from([LENGTHS, range(1, 2), range(1, 4), range(2, 21)]),
)
def test_equal_ngrams_and_no_others_share_a_row(words, lengths):
    hashes, pieces = choose_subwords(words, np.ones(len(words), np.int64), 10**6, lengths)
    ngrams = [ngram for word in words for ngram in ngrams_of(word, lengths)]
    assert np.diff(pieces.starts).tolist() == [len(ngrams_of(word, lengths)) for word in words]
    assert len(set(zip(ngrams, pieces.rows, strict=True))) == len(set(ngrams)) == len(hashes)
    np.testing.assert_array_equal(
        SubwordIndex(hashes, lengths).subwords_of(words).rows, pieces.rows
    )

    own, shared = (np.random.default_rng(0).random((n, 2), "f4") for n in (len(words), len(hashes)))
    parts = np.split(shared[pieces.rows], pieces.starts[1:-1])
    means = [np.mean([row, *rows], axis=0) for row, rows in zip(own, parts, strict=True)]
    for table in (shared, np.hstack([shared, shared])[:, :2]):  # a kernel's table is padded
        np.testing.assert_allclose(compose(own, table, pieces), means, 1e-5)


def test_the_commonest_ngrams_are_kept_in_order_with_ties_broken_by_their_hashes():
    def hashed(ngram):
        return reduce(lambda sum_, c: (sum_ + ord(c)) * 0x9E3779B97F4A7C15 % 2**64, ngram, 0)

    words, totals = [f"é{number}" for number in range(900)], Counter()
    counts = np.random.default_rng(0).integers(1, 4, len(words))
    for word, count in zip(words, counts, strict=True):
        totals.update(list(map(hashed, ngrams_of(word))) * count)
    kept = sorted(totals, key=lambda key: (-totals[key], key))[:2000]
    hashes, pieces = choose_subwords(words, counts, len(kept))
    assert hashes.tolist() == kept
    found = [part.tolist() for part in np.split(hashes[pieces.rows], pieces.starts[1:-1])]
    is_kept = set(kept).__contains__
    assert found == [list(filter(is_kept, map(hashed, ngrams_of(word)))) for word in words]


def test_words_without_subwords_are_their_own_rows():
    rows, no_pieces = (
        np.ones((2, 3), "f4"),
        WordSubwords(np.zeros(3, np.int32), np.zeros(0, np.int32)),
    )
    np.testing.assert_array_equal(compose(rows, rows, no_pieces), rows)


def test_an_adapted_run_joins_the_earlier_phrases(tmp_path, write):
    lines = [[*line, "hong", "kong"] for line in topic_lines(300)]
    options = SMALL | {"phrases": True, "keep_words": write("hong\n", "keep.txt")}
    assert "hong" not in mindvec.train(lines, output_dir=tmp_path / "old", **options)
    lines = [["hong", *line, "kong"] for line in topic_lines(300)] + [["hong", "kong"]] * 5
    for resume in (False, True):
        options = {
            "pre_trained": tmp_path / "old",
            "output_dir": tmp_path / "new",
            "resume": resume,
        }
        mindvec.train(lines, **options, **SMALL)
        assert mindvec.load(tmp_path / "new").tokenize("hong kong") == ["hong_kong"]
        assert "hong_kong\t5\n" in (tmp_path / "new/vocab.tsv").read_text()


def test_only_the_commonest_ngrams_get_rows_and_a_long_word_has_few():
    _, pieces = choose_subwords(["ab", "cd", "ab" * 10**5], np.array([1, 10**4, 1]), 3)
    assert np.diff(pieces.starts).tolist() == [0, 3, 0]
    assert len(choose_subwords(["ab" * 10**5], np.array([1]), 99)[1].rows) < 80


@pytest.mark.parametrize("settings", [{}, {"engine": "graph", "model": "cbow"}], ids=str)
def test_unseen_words_get_vectors_without_mindspore(tmp_path, python, settings):
    options = SMALL | {"subwords": True, "train_epoch": 2} | settings
    trained = mindvec.train(stem_lines(), output_dir=tmp_path / "run", **options)
    for stem in STEMS:
        assert trained.most_similar(f"{stem[:-1]}x", topn=1)[0][0].startswith(stem)
    program = "import sys, mindvec; v = mindvec.load('run')['gardenn'].tolist()"
    program += "; print(v, 'mindspore' in sys.modules)"
    assert python("-c", program).stdout == f"{trained['gardenn'].tolist()} False\n"
    assert ("gardenn" in trained, trained.has_vector("gardenn")) == (False, True)
    assert trained.text_vectors(["gardenn qqq"])[0].any()
    with pytest.raises(KeyError):
        trained["qqq"]


def test_short_ngrams_give_unseen_chinese_words_vectors_wherever_the_run_goes(cli, write):
    firsts, seconds = "山水火木金土日月", "一二三四五六七八九十百千"
    lines = [[firsts[int(w[1])] + seconds[int(w[3:])] for w in line] for line in topic_lines(1500)]
    text = write("".join(" ".join(line) + "\n" for line in lines))
    command = "train", "--train_data_dir", text, "--subwords", "--sample=0", "--emb_size=16"
    assert cli(*command, "--min_ngram=1", "--max_ngram=3").status == 0
    loaded, restored = mindvec.load("output"), open_checkpoint(Path("output")).vectors()
    np.testing.assert_array_equal(restored.matrix, loaded.matrix)
    for vectors in (loaded, restored, copy.deepcopy(loaded), mindvec.align(loaded, loaded)[0]):
        assert [vectors.most_similar(f"大{c}")[0][0][0] for c in firsts] == list(firsts)
        assert not vectors.has_vector("大小")
    assert "min_ngram was 1 and is 3" in cli(*command, "--resume").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max_ngram=2"], "3 is above 2"),
        (["--min_ngram=5", "--max_ngram=4"], "5 is above 4"),
        (["--min_ngram=0"], "min_ngram must be greater"),
        (["--min_ngram=9", "--max_ngram=9"], "long enough for min_ngram 9"),
    ],
)
def test_impossible_ngram_lengths_are_refused(cli, corpus, flags, message):
    result = cli("train", "--train_data_dir", corpus, "--subwords", *flags)
    assert (result.status, message in result.err) == (2, True), result.err


def test_a_run_with_subwords_and_phrases_resumes_and_exports(cli, write, tmp_path):
    text = write("".join(" ".join(line) + " new york\n" for line in stem_lines()))
    command = "train", "--train_data_dir", text, "--subwords", "--phrases", "--threads=1"
    assert "Joined 1 phrases" in cli(*command).err
    unbroken = mindvec.load("output")
    wanted = unbroken["violinn"]
    max(tmp_path.glob("output/checkpoints/*.ckpt")).unlink()
    assert "Resuming from" in cli(*command, "--resume").err
    np.testing.assert_array_equal(mindvec.load("output/vectors.txt")["violinn"], wanted)
    assert cli("export", "output", "--output", "again.txt").status == 0
    np.testing.assert_array_equal(mindvec.load("again.txt").matrix, unbroken.matrix)
    assert cli("query", "--checkpoint_path", "output", "violinn").out.startswith("violinn: violin")

    mindvec.export(unbroken, "own.txt", vocabulary=["new_york", "violinn"])
    np.testing.assert_array_equal(mindvec.load("own.txt")["violinn"], wanted)

    assert unbroken.tokenize("in new york new") == ["in", "new_york", "new"]
    assert ("new_york" in unbroken, "york" in unbroken) == (True, False)
    write(f"new york {unbroken.words[-1]} new york\n", "held.txt")
    recall = json.loads(cli("eval", "--heldout", "held.txt", "--json").out)["results"][0]
    assert recall["covered"] == recall["total"]

    (tmp_path / "output/subwords.npz").write_bytes(b"PK\x03\x04")
    assert "cannot read the subwords" in cli("query", "violinn").err


@given(
    st.lists(st.lists(st.sampled_from("abc\n"), max_size=9), max_size=6),
    st.sets(st.tuples(st.sampled_from("abcd"), st.sampled_from("abc"))),
)
def test_ids_are_joined_as_tokens_are_wherever_the_stream_is_cut(pieces, pairs):
    known, counter = Phrases(sorted(pairs), [1.0] * len(pairs), [5] * len(pairs)), TokenCounter()
    stream = [counter.add(" ".join(piece).encode()).copy() for piece in pieces]
    ids = np.concatenate(list(known.join_ids(stream, counter)))
    words = [*counter.spellings(np.arange(len(counter.counts()))), "\n"]
    assert [words[i] for i in ids] == known.join([token for piece in pieces for token in piece])
    assert Phrases.from_tsv(known.tsv).pairs == known.pairs


@pytest.mark.parametrize("most_pairs", [10**6, 50])
def test_phrases_are_scored_joined_and_counted(monkeypatch, tmp_path, most_pairs):
    monkeypatch.setattr(segments, "IDS_AT_ONCE", 100)
    monkeypatch.setattr(phrases, "_MOST_PAIRS", most_pairs)
    lines = [[*line, "new", "york"] for line in topic_lines(100)] + [["new_york", "new"]] * 25
    lines += [["hong"], ["kong"]] * 50  # never on one line
    text = scan.ScannedText(open_source(lines), 5, tmp_path, WordLimits(phrase_threshold=0.8))
    total = sum(map(len, lines))
    score = np.log(97 * total / (125 * 100)) / -np.log(97 / total)
    assert text.phrases.tsv.splitlines()[1:] == [f"new\tyork\t{score:.4f}\t100"]
    counts = dict(zip(text.vocabulary.words, text.vocabulary.counts, strict=True))
    assert (counts["new_york"], counts["new"], text.tokens_read) == (125, 25, total)
    ids = np.concatenate(list(text.ids()))
    np.testing.assert_array_equal(np.bincount(ids[ids >= 0]), text.vocabulary.counts)
