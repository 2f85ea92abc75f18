import bz2
import collections
import gzip
import io
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindvec import InputError, files
from mindvec.text import scan, sources
from mindvec.text.scan import ScannedText
from mindvec.text.sources import open_source

CLEAN = "the cat sat on the mat\nthe dog sat on the rug\nle café est très chaud\n"


def lines_of(corpus, min_count=1, encoding="utf-8"):
    text = ScannedText(open_source(corpus, encoding), min_count, io.BytesIO())
    words = [*text.vocabulary.words, "\n"]
    stream = " ".join(words[i] for i in np.concatenate(list(text.ids())))
    return [line.split() for line in stream.split("\n")[:-1]]


@pytest.fixture
def write(tmp_path):
    def write(content, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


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
        patch.setattr(scan, "CHUNK_BYTES", 4 * chunk)
        assert lines_of(path) == [line.split() for line in text.split("\n") if line.split()]


def test_counts_of_many_words_with_common_prefixes():
    numbers = np.random.default_rng(0).zipf(1.2, 30_000)
    tokens = [f"{'prefixed'[: n % 9]}{n}" for n in numbers] + ["prefixed", "prefixe", "prefixed_"]
    vocabulary = ScannedText(open_source([tokens]), 1, io.BytesIO()).vocabulary
    expected = sorted(collections.Counter(tokens).items(), key=lambda item: (-item[1], item[0]))
    assert list(zip(vocabulary.words, vocabulary.counts, strict=True)) == expected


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
        lines_of(write("a b " + "x" * (sources.MAX_TOKEN_CHARACTERS + 1)))


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        (["a b", "c d"], "not a list of tokens"),
        ([["a", "b"], ["new york"]], "sentence 2 has the token 'new york'"),
        ([[1, 2]], "must be strings"),
        ([["a", ""]], "not empty"),
    ],
)
def test_bad_sentences(sentences, message):
    with pytest.raises(InputError, match=message):
        lines_of(sentences)
