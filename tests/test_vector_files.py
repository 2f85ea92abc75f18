"""Vector files and vocabularies as other tools write them, and files that only look like them."""

import gzip
import io
import json
import zipfile

import numpy as np
import pytest

from mindvec import InputError, WordVectors, export, load
from mindvec.vectors import binary_format
from mindvec.vectors.reordering import read_vocabulary

WORDS = ["area 51", "fox", "san luis obispo", "web 2.0", "7", "owl"]
MATRIX = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("header", ["", "6 3\n", "6\t3\r\n"])
@pytest.mark.parametrize(
    ("indent", "after_word", "between"),
    [("", " ", " "), ("", "\t", "\t"), ("", "\t", " "), ("", "   ", "  "), ("  ", " \t", " ")],
)
def test_the_last_fields_are_the_vector(write, capsys, header, indent, after_word, between):
    rows = zip(WORDS, MATRIX.tolist(), strict=True)
    lines = (f"{indent}{word}{after_word}{between.join(map(str, row))}\n" for word, row in rows)
    vectors = load(write(header + "".join(lines)))
    assert (vectors.words, vectors.matrix.tolist()) == (WORDS, MATRIX.tolist())
    assert "2 word(s)" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        "\t0\t1\n10\t.5\t1\n20\t2\t3\n",
        "  10  .5  1\n  20   2  3\n",
        zipped({"glove/v.txt": "10 .5 1\n20 2 3\n"}),
    ],
    ids=["pandas", "aligned", "zip"],
)
def test_other_tables_of_ids(write, content):
    vectors = load(write(content))
    assert (vectors.words, vectors.matrix.tolist()) == (["10", "20"], [[0.5, 1], [2, 3]])


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("word\t0\t1\t2\nfox\t.5\t1.0\t2.0\n", ["fox"], "skipped as a header"),
        ("word 0 1 2\nfox .5 1.0 2.0\n", ["word", "fox"], "line 1, is read as a word"),
        ("owl\t0\t1\t2\nfox\t3\t4\t5\n", ["owl", "fox"], "line 1, is read as a word"),
        ("0\towl\t.5\t1\n1\tfox\t2\t3\n", ["0\towl", "1\tfox"], "index=False"),
        ('"owl" .5 1\n"fox" 2 3\n', ['"owl"', '"fox"'], "quote=FALSE"),
        ('"owl" 0 1\nfox 2 3\n', ['"owl"', "fox"], ""),
    ],
    ids=["named index", "spaces", "whole values", "row numbers", "quotes", "clean"],
)
def test_what_a_table_adds_is_skipped_or_named(write, capsys, content, words, message):
    assert load(write(content)).words == words
    printed = capsys.readouterr().err
    assert message in printed if message else not printed


@pytest.mark.parametrize("between", [b"\n", b""])
@pytest.mark.parametrize("dimensions", [2, 5, 100])
def test_binary_keys_may_hold_spaces(write, monkeypatch, between, dimensions):
    monkeypatch.setattr(binary_format, "CHUNK_BYTES", 64)
    words = [*WORDS, *(f"w{row}" for row in range(2000)), "ice age", "été à", "北京 大学", "a b"]
    matrix = np.random.default_rng(1).normal(size=(len(words), dimensions)).astype("<f4")
    rows = (f"{w} ".encode() + r.tobytes() + between for w, r in zip(words, matrix, strict=True))
    vectors = load(write(b"%d %d\n" % matrix.shape + b"".join(rows), "v.bin"))
    assert (vectors.words, vectors.matrix.tobytes()) == (words, matrix.tobytes())


def test_a_bad_byte_is_replaced_on_request(write, tmp_path):
    np.save(tmp_path / "v.npy", MATRIX[:2])
    write(b"fox\ncaf\xc3\n", "v.words.txt")
    for path in write(b"fox 1 2\ncaf\xc3 3 4\n"), tmp_path / "v.npy":
        with pytest.raises(InputError, match="--encoding_errors replace"):
            load(path)
        assert load(path, encoding_errors="replace").words == ["fox", "caf\ufffd"]
    for path in write(b"fox\ncaf\xc3\n"), write(b'["fox", "caf\xc3"]', "words.json"):
        with pytest.raises(InputError, match="--encoding_errors replace"):
            read_vocabulary(path)
        assert read_vocabulary(path, errors="replace") == ["fox", "caf\ufffd"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n<html lang=en>\n<p>Quota exceeded</p>\n", "'<html lang=en>'.*a web page"),
        (gzip.compress(b'<?xml version="1.0"?><Error/>', mtime=0), "a web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "git lfs pull"),
        ("/annex/objects/SHA256E-s9--ab.vec\n", "git annex get"),
        ("1 2\nfox -0.5,1e-3\n", "line 2.*'fox -0.5,1e-3'.*commas"),
        ("fox 0.5, 1.5\nowl 2.5, 3.5\n", "commas"),
        ("fox;1;2\nowl;3;4\n", "semicolons"),
        ("word,x,y\nfox,1,2\n", "a CSV table"),
        ('"V1" "V2" "V3"\n"fox" 1 2 3\n"owl" 4 5 6\n', "a table from R"),
        ("fox 0,5 1,5\n", "decimal commas"),
        ("fox [0.5 1.5 2.5]\n", "brackets"),
        ('{"fox": [1, 2]}', "JSON"),
        ("-0.5\t1.5\t2\n0.25\t1\t3\n", "a matrix with no words"),
        ("fox\towl\t7.5\nfox\tant\t2\n", "not a vector file"),
        ("2 2\nfox 1 2 3\nowl 4 5 6\n", "3 numbers after their word, but the header says 2"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (zipped({"keys.npy": "", "rows.npy": ""}), "npz archive, with the arrays keys, rows"),
        (zipped({"model/data.pkl": "", "model/version": ""}), "PyTorch"),
        (zipped({"50d.txt": "fox 1\n", "100d.txt": "fox 1 2\n"}), "several files"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(write, content, message):
    with pytest.raises(InputError, match=f"v.bin.*{message}"):
        load(write(content, "v.bin"))


@pytest.fixture
def exported(write, tmp_path):
    def exported(content, name="words.tsv", **special):
        vectors = WordVectors(["ant", "fox", "owl", "#", "##s", "#tag"], MATRIX)
        vocabulary = read_vocabulary(write(content, name))
        export(vectors, tmp_path / "table.npy", vocabulary=vocabulary, **special)
        return load(tmp_path / "table.npy")

    return exported


@pytest.mark.parametrize(
    ("first", "special", "before", "after"),
    [
        (1, {}, ["<pad>"], []),
        (1, {"padding": "PAD", "unknown": "UNK"}, ["PAD"], ["UNK"]),
        (2, {"unknown": "UNK"}, ["<pad>", "UNK"], []),
        (3, {}, ["<pad>", "<unused1>", "<unused2>"], []),
    ],
)
def test_a_words_row_is_its_id(exported, first, special, before, after):
    ids = {"fox": first + 1, "owl": first, "ant": first + 2}
    lines = "".join(f"{word}\t{id_}\n" for word, id_ in ids.items())
    for table in exported(lines, **special), exported(json.dumps(ids), "ids.json", **special):
        assert table.words == [*before, "owl", "fox", "ant", *after]
        assert table.matrix[[0, first]].tolist() == [[0, 0, 0], MATRIX[2].tolist()]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("owl\t3\nant\t2\nfox\t1\n", ["owl", "ant", "fox"]),  # counts
        ("# my words\nowl\n#\n## part two\n##s\n#tag\n", ["owl", "#", "##s", "#tag"]),
        ('"owl"\t"1"\nfox\t0.0\n', ["fox", "owl"]),
        ("#v2\nowl\t1\n#\t0\n", ["#", "owl"]),
        ("# word\tid\nowl\t1\nfox\t0\n", ["fox", "owl"]),
    ],
)
def test_counts_and_comments_shift_no_row(exported, content, words):
    assert exported(content).words == words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("owl\t1\nant\t2\nfox\t4\n", "the numbers are ignored, and the rows follow the lines"),
        ("word\nowl\nant\n", "'word' is taken as the first word"),
        ("0\nowl\nant\n", "'0' is taken as the first word"),
        ("0\n1\n2\n", ""),
    ],
    ids=["gap", "named column", "numbered column", "ids"],
)
def test_a_vocabulary_that_may_shift_rows_gets_a_warning(write, capsys, content, message):
    assert read_vocabulary(write(content)) == [line.split()[0] for line in content.splitlines()]
    printed = capsys.readouterr().err
    assert message in printed if message else not printed


def test_json_from_ids_to_words_is_read_and_json_of_counts_is_explained(exported):
    assert exported('{"2": "fox", "1": "owl"}', "ids.json").words == ["<pad>", "owl", "fox"]
    with pytest.raises(InputError, match=r"counts.json: .*'fox': 30.*If its numbers are counts"):
        exported('{"fox": 30, "owl": 20}', "counts.json")
    with pytest.raises(InputError, match="several ids to one word"):
        exported('{"0": "fox", "1": "fox"}', "ids.json")
