import bz2
import collections
import gzip
import lzma
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_back import lines_of, vocabulary_of

from mindvec import InputError
from mindvec.inputs import counting, segments
from mindvec.inputs.crew import Crew
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.text.sources import open_source
from mindvec.io import files
from mindvec.text import token_lines
from mindvec.text.word_choice import WordLimits

CLEAN = "the cat sat on the mat\nthe dog sat on the rug\nle café est très chaud\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.txt", "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").rstrip()),
        ("mac.txt", CLEAN.replace("\n", "\r")),
        ("tabs.txt", CLEAN.replace(" ", "\t ")),
        ("wide.txt", CLEAN.replace(" ", "\u3000").replace("\n", "\xa0\n")),
        ("我的 [语料] (1).txt", CLEAN),
        ("a.txt.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.bz2", bz2.compress(CLEAN.encode())),
        ("a.xz", lzma.compress(CLEAN.encode())),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_files_as_people_save_them(write, name, content):
    assert lines_of(write(content, name)) == [line.split() for line in CLEAN.splitlines()]


@given(st.text("ab語é\U0001f600 \t\n\x1f\u2003", max_size=200), st.integers(1, 9))
def test_tokens_are_those_of_str_split_wherever_the_chunks_end(tmp_path_factory, text, chunk):
    text = "x y\n" + text
    path = tmp_path_factory.getbasetemp() / "chunked.txt"
    path.write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", chunk)
        patch.setattr(segments, "IDS_AT_ONCE", chunk)
        assert lines_of(path) == [line.split() for line in text.split("\n") if line.split()]


def test_counts_of_many_words_with_common_prefixes():
    numbers = np.random.default_rng(0).zipf(1.2, 30_000)
    tokens = [f"{'prefixed'[: n % 9]}{n}" for n in numbers] + ["prefixed", "prefixe", "prefixed_"]
    vocabulary = vocabulary_of([tokens])
    expected = sorted(collections.Counter(tokens).items(), key=lambda item: (-item[1], item[0]))
    assert list(zip(vocabulary.words, vocabulary.counts, strict=True)) == expected


@given(
    st.lists(st.text("ab\x01é", min_size=1, max_size=3), min_size=2, max_size=60),
    st.integers(0, 17),
)
def test_tokens_that_differ_only_at_their_ends(ends, shared):
    tokens = ["x" * shared + end for end in ends] + ["y"]
    assert lines_of([tokens]) == [tokens]


def test_rare_words_leave_no_gap(write):
    assert lines_of(write("a rare b\nonce\nb a\n"), min_count=2) == [["a", "b"], ["b", "a"]]


def test_folders_and_globs_are_read_in_order_and_a_file_ends_a_sentence(write, tmp_path):
    for name, text in {
        "b/2.txt": "e f",
        "b/1.txt": "c d",
        "a.txt": "a b",
        ".git/x.txt": "no no",
    }.items():
        write(text, name)
    assert lines_of(tmp_path) == [["a", "b"], ["c", "d"], ["e", "f"]]
    assert lines_of(f"{tmp_path}/b/*.txt") == [["c", "d"], ["e", "f"]]


def test_utf16_needs_its_encoding_named(write):
    path = write(CLEAN.encode("utf-16"))
    assert lines_of(path, encoding="utf-16") == lines_of(write(CLEAN, "clean.txt"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "corpus.txt, line 1, is not utf-8 text.*--encoding"),
        (b"a\0 \0b\0", "--encoding"),
        (CLEAN.encode("latin-1"), "line 3.*--encoding"),
        (" \n\n", "holds no text"),
        ("cat\ndog\ncat\n", "no line .* has two tokens"),
        ("a a a a a\n", "one word"),
    ],
)
def test_text_that_cannot_be_trained(write, content, message):
    with pytest.raises(InputError, match=message):
        lines_of(write(content))


def test_min_count_is_named_with_the_highest_count(write):
    with pytest.raises(InputError, match=r"min_count 5 \(the highest count is 4\)"):
        lines_of(write(CLEAN), min_count=5)


def test_a_cut_archive_and_an_endless_token_are_refused(write):
    with pytest.raises(InputError, match=r"cannot read .*a\.gz"):
        lines_of(write(gzip.compress(CLEAN.encode())[:-12], "a.gz"))
    with pytest.raises(InputError, match="token of more than"):
        lines_of(write("a b " + "x" * (token_lines.MAX_TOKEN_CHARACTERS + 1)))


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([b"a b"], "type bytes, not text or a list"),
        ([["a", "b"], ["new york"]], "sentence 2 has the token 'new york'"),
        ([[1.5, 2]], "must be integers, or strings"),
        ([{"text": "a b"}], "keys 'text'.*text_field"),
        ([["a", "b" * 2**21]], "token of more than"),
    ],
)
def test_bad_sentences(sentences, message):
    with pytest.raises(InputError, match=message):
        lines_of(sentences)


@given(
    st.lists(st.text("abcé語", min_size=1, max_size=3), min_size=9, max_size=99), st.integers(2, 9)
)
def test_max_vocab_keeps_the_most_frequent_and_breaks_ties_by_spelling(tokens, most):
    tokens = ["x", "y"] * 100 + tokens
    counts = collections.Counter(tokens)
    expected = sorted(counts, key=lambda word: (-counts[word], word))[:most]
    for order in (tokens, tokens[::-1]):
        assert vocabulary_of([order], 1, WordLimits(most)).words == expected


def test_listed_words_survive_min_count_and_come_first_in_max_vocab(write, capsys):
    corpus = write("a a a b b b c c rare once\n")
    listed = write("\ufeffrare\t1\r\n\r\nabsent \r\n", "keep.txt")
    for most, words in [(None, "a b c rare"), (3, "a b rare")]:
        (line,) = lines_of(corpus, 2, WordLimits.read(most, listed, "whitespace"))
        assert sorted(set(line)) == words.split()
    assert "1 of keep_words, such as 'absent'" in capsys.readouterr().err
    with pytest.raises(InputError, match="3 of keep_words, but max_vocab is 2"):
        lines_of(corpus, 1, WordLimits(2, ("a", "b", "c")))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_standard_input(compress, checkout):
    program = "from reading_back import lines_of; print(ascii(lines_of('-')))"
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=compress(CLEAN.encode()),
        cwd=checkout / "tests",
        capture_output=True,
    )
    assert done.stdout.decode() == ascii([line.split() for line in CLEAN.splitlines()]) + "\n"


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_every_stream_of_an_archive_is_read_or_its_damage_named(write, compress):
    first, second = compress(b"a b\n" * 400_000), compress(b"c d\n")
    assert lines_of(write(first + bytes(4) + second + bytes(4)))[399_999:] == [
        ["a", "b"],
        ["c", "d"],
    ]
    with pytest.raises(InputError, match="cannot read"):
        lines_of(write(first + second[:12] + bytes(8) + second[20:] + first))


def test_brackets_in_the_folder_of_a_glob(write, tmp_path):
    write("a b", "[x]/1.txt")
    write("no no", "x/1.txt")
    assert lines_of(f"{tmp_path}/[x]/*.txt") == [["a", "b"]]


def test_results_beside_the_text_are_not_read(write, tmp_path):
    for name in ("a.txt", "vectors.txt", "earlier-1/vectors.txt"):
        write(f"a {name}", name)
    assert lines_of(f"{tmp_path}/**/*.txt", results=[tmp_path]) == [["a", "a.txt"]]


def test_a_set_is_read_in_a_fixed_order():
    assert lines_of([set("dcbae")]) == [list("abcde")]


def test_other_work_is_done_only_after_a_long_text_has_been_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "_LONG_TEXT_BYTES", 1000)
    path, calls = tmp_path / "text.txt", []

    def tokens_read(text):
        path.write_bytes(text)
        scanned = ScannedText(
            open_source(path), 1, tmp_path, None, Crew(2), lambda: calls.append(1)
        )
        return scanned.tokens_read

    assert tokens_read(b"a b\n" * 9) == 18
    with pytest.raises(InputError, match="is not utf-8"):
        tokens_read(b"a b\n" * 900_000 + b"\xff")
    assert not calls
    assert tokens_read(b"a b\n" * 900_000) == 1_800_000
    assert calls == [1]
