"""Corpora, event logs and edge lists as people have them, in files and in Python."""

import gzip
import pickle
import re
import unicodedata

import duckdb
import numpy as np
import pandas as pd
import pytest
from reading_back import lines_of, open_log, read_graph
from test_archives import CLUTTER, PACKERS

import mindvec
from mindvec import InputError, WordVectors
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.text.sources import open_source
from mindvec.io.files import read_text
from mindvec.io.tables.part import Reading
from mindvec.text.tokenizers import split_as_trained, tokens_as_trained

TWO = [["x", "y"], ["7", "8"]]


def parquet(path, rows):
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT parquet)")
    return path


def test_the_turkish_capital_i_is_a_plain_i():
    texts = ["İNCİ inci", unicodedata.normalize("NFD", "İnci ") + "İnci".lower()]
    assert lines_of([*texts, "\u0131l ik"], tokenizer="words") == [
        *[["inci", "inci"]] * 2,
        ["\u0131l", "ik"],
    ]


def test_lookup_finds_the_spelling_of_an_earlier_version():
    old = "İnci".lower()
    assert split_as_trained("words", "İnci, İp\ninci", {old, "inci"}) == f"{old} ip \n inci "
    assert split_as_trained("words", "İnci", {"inci"}) == "inci "
    assert tokens_as_trained("words", ["Red,", "C++"], {"C++"}) == ["red", "C++"]


@pytest.mark.parametrize(
    ("cell", "tokens", "missing"),
    [
        ("('p', 'q')", ["p", "q"], 0),
        ("('p',)", ["p"], 0),
        ("{3, 4}", ["3", "4"], 0),
        ("frozenset({'p', 'nan'})", ["p", "nan"], 0),
        ("set()", [], 0),
        ("array(['p', None], dtype='<U21')", ["p"], 1),
        ("[np.int64(3), np.float64(nan), <NA>]", ["3"], 2),
        ("(np.str_('p'), np.int32(4))", ["p", "4"], 0),
        ("['p' nan\n 'q']", ["p", "q"], 1),
        ('["p", null, NaN, 1e3]', ["p", "1e3"], 2),
        ('c("p", NA, "NA")', ["p", "NA"], 1),
        ("character(0)", [], 0),
        ("[NA]", ["[NA]"], 0),
        ("(1984)", ["(1984)"], 0),
        ("(1,000)", ["(1,000)"], 0),
    ],
)
def test_printed_collections(write, capsys, cell, tokens, missing):
    path = write(pd.DataFrame({"t": ["x y", cell]}).to_csv())
    assert lines_of(path, text_field="t") == [["x", "y"], tokens][: 1 + bool(tokens)]
    counted = re.findall(r"Left out (\d) missing value", capsys.readouterr().err)
    assert counted == [str(missing)] * bool(missing)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("['x', 'y']\n['7', '8']\n", None),
        ('{"id": "a1", "body": "x y"}\n{"id": "a2", "body": "7 8"}', None),
        ('id,t\n1,"[x, y]"\n2,"{7,8}"\n', "t"),
        ('id,t\n1,x y\n2,"[7.0, 8.0, nan]"\n', "t"),
        ('"","t"\n"1","x y"\n"2",NA\n"3","7 8"\n', "t"),
    ],
)
def test_records_and_lists_are_never_read_as_prose(write, text, field):
    assert lines_of(write(text), text_field=field) == TWO


@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_the_row_names_of_r_are_no_text(write, delimiter):
    rows = [["t", "label"], *([number, "x y", "good"] for number in "12")]
    text = "\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in rows)
    assert lines_of(write(text), text_field="t") == [["x", "y"]] * 2
    with pytest.raises(InputError, match="no column 't'"):
        lines_of(write(f'"t"\n"1"{delimiter}"x y"\n"2"{delimiter}"x y"\n'), text_field="t")


@pytest.mark.parametrize("kind", ["PDF", "7z", "pickle", "inside an archive"])
def test_a_binary_file_is_refused(write, kind):
    content = {
        "PDF": b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n",
        "7z": b"7z\xbc\xaf'\x1c\0\4",
        "pickle": pickle.dumps(TWO),
        "inside an archive": PACKERS["zip"]({"inner.zip": PACKERS["zip"]({"a.txt": b"x y"})}),
    }
    with pytest.raises(InputError, match=r"utf-8 text\. Unless it is a binary file"):
        lines_of(write(content[kind]))


def test_files_of_the_operating_system_are_skipped(write, tmp_path):
    write("x y\n7 8", "a.txt")
    write("[.ShellClassInfo]", "Desktop.ini")
    write(b"\xd0\xcf\x11\xe0", "Thumbs.db")
    assert lines_of(tmp_path) == lines_of(tmp_path / "*") == TWO


@pytest.mark.parametrize("setting", ["train_data_dir", "events", "edges"])
def test_a_bad_byte_is_refused_or_replaced(write, setting):
    content = b"user,item\n1,caf\xe9\n1,tea\n".replace(b",", b" ")
    settings = {setting: str(write(content)), "min_count": 1, "sample": 0, "emb_size": 8}
    with pytest.raises(InputError, match=r"line 2.*--encoding_errors replace"):
        mindvec.train(**settings)
    assert "caf\ufffd" in mindvec.train(**settings, encoding_errors="replace").words


def test_the_error_handler_is_part_of_the_key(write):
    path = write("user,item\n1,a\n")
    assert (
        open_source(path).fingerprint()
        != open_source(path, Reading(errors="replace")).fingerprint()
    )
    logs = [open_log(path, encoding_errors=errors) for errors in ("strict", "replace")]
    assert logs[0].fingerprint() != logs[1].fingerprint()


@pytest.mark.parametrize("kind", PACKERS)
def test_every_file_of_an_archive_is_read(write, tmp_path, kind):
    table = parquet(tmp_path / "p", "SELECT 'p q' AS t").read_bytes()
    members = {"../a.txt": b"x y", "d/b.gz": gzip.compress(b"7 8"), "d/c.parquet": table}
    path = write(PACKERS[kind](CLUTTER | members))
    assert lines_of(path) == [*TWO, ["p", "q"]]
    assert not (tmp_path.parent / "a.txt").exists()
    with pytest.raises(InputError, match=r"corpus\.txt/d/b\.txt, line 1"):
        lines_of(write(PACKERS[kind]({"a.txt": b"x y", "d/b.txt": b"\xff"})))


def test_logs_and_edge_lists_in_archives(write):
    path = write(PACKERS["zip"]({"d/log.csv": b"user,item\n1,a\n1,b\n"}))
    assert list(open_log(path).histories()) == [("1", ["a", "b"])]
    assert sorted(read_graph(write(PACKERS["tar.zst"]({"e": b"a b\n"}))).nodes) == ["a", "b"]


def test_parquet_columns(tmp_path, capsys):
    rows = "FROM (VALUES (1, 'x y', [5, NULL, 6]), (2, NULL, NULL), (3, '7 8', [6])) v(id, t, l)"
    path = parquet(tmp_path / "rows", rows)
    assert lines_of(path, text_field="t") == lines_of(path, text_field="2") == TWO
    assert lines_of(path, text_field="l") == [["5", "6"], ["6"]]
    assert "Left out 1 missing value" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"'id', 't', 'l'.*--text_field"):
        lines_of(path)
    with pytest.raises(InputError, match="is a Parquet file, and text is needed"):
        read_text(path)


def test_lone_surrogates(write, capsys):
    path = write('{"t": "x y\\ud83d"}\n{"t": ["7", "\\ude00", "8"]}\n{"t": "\\ud83d\\ude00"}')
    assert lines_of(path, text_field="t") == [*TWO, ["\U0001f600"]]
    assert "Left out 2 lone surrogate" in capsys.readouterr().err
    log = write(
        '{"user": 1, "item": "\\ud83d\\ude00", "note": "\\ud83d"}\n{"user": 1, "item": "b"}'
    )
    assert list(open_log(log).histories()) == [("1", ["\U0001f600", "b"])]


@pytest.mark.parametrize(
    "cells", [['"x', "y", 'z"'], ['"x"y', '"z', "w"], ['5"', '"', '"a"b"'], ['"x', '"y', '"z']]
)
def test_stray_quotes_in_tsv_are_text(write, cells):
    path = write("user\titem\n" + "".join(f"1\t{cell}\n" for cell in cells))
    assert list(open_log(path).histories()) == [("1", cells)]
    path = write("t\tid\n" + "".join(f"{cell} k\t1\n" for cell in cells))
    assert lines_of(path, text_field="t") == [[cell, "k"] for cell in cells]


def test_a_quoted_tsv_is_still_unquoted(write):
    for note in ("n", "two\nlines\tand a tab"):
        frame = pd.DataFrame({"user": 1, "item": ['a"', "b"], "t": [f'"x" {note}', "y"]})
        path = write(frame.to_csv(sep="\t"))
        assert list(open_log(path).histories()) == [("1", ['a"', "b"])]
        assert lines_of(path, text_field="t")[0] == ['"x"', note.split()[0]]


@pytest.mark.parametrize(
    "content",
    [
        "1,x y\n2,7 8\n",
        '2,x y,"a; b"\n2,7 8,"c; d"\n',
        "a,b\tx y\nc,d\t7 8\n",
        "sep=;\n1;x y\n2;7 8\n",
        "id,text\n1,x y\n2,7 8\n",
        "0,1,2\na,b,x y\nc,d,7 8\n",  # pandas' header, in which 2 is a name
    ],
)
def test_a_column_by_its_number(write, content):
    assert lines_of(write(content), text_field="2") == TWO
    with pytest.raises(InputError, match="no column '4'"):
        lines_of(write(content), text_field="4")


@pytest.mark.parametrize(
    ("corpus", "settings"),
    [
        (["x y", "7 8"], {}),
        ([("x", "y"), [7, np.int64(8)]], {}),
        ([["x", None, "y"], np.array([7, np.nan, 8])], {}),
        (pd.Series(["X, y!", None, "7 8"]), {"tokenizer": "words"}),
        (np.array([["x y"], ["7 8"]]), {}),
        ([["X,", "y"], [7, 8]], {"tokenizer": "words"}),
        ([{"t": "x y"}, {"u": 1}, {"t": [7, 8]}], {"text_field": "t"}),
        (pd.DataFrame({"id": 1, "t": ["x y", pd.NA, "[7, 8]"]}), {"text_field": "t"}),
        ({"t": ["x y", "7 8"]}, {}),
    ],
)
def test_sentences_from_python(corpus, settings):
    assert lines_of(corpus, **settings) == TWO


def test_integer_walks_and_missing_texts(capsys):
    assert lines_of(np.array([[0, 10], [10, 2]], np.uint8)) == [["0", "10"], ["10", "2"]]
    assert lines_of(iter([np.nan, "x y", None, "7 8"])) == TWO
    assert "left out 2 row(s)" in capsys.readouterr().err


def test_a_table_needs_its_field():
    with pytest.raises(InputError, match=r"'id', 't'.*text_field"):
        lines_of(pd.DataFrame({"id": [1], "t": ["x y"]}))
    with pytest.raises(InputError, match="'body', but has 't'"):
        lines_of([{"t": "x y"}], text_field="body")


def test_a_list_of_paths(write, tmp_path):
    paths = [write("x y", "a.txt"), write("7 8", "b.txt")]
    assert lines_of(paths) == lines_of(tmp_path.glob("*.txt")) == TWO
    assert lines_of([str(path) for path in paths[::-1]]) == TWO[::-1]
    with pytest.raises(InputError, match=r"c\.txt does not exist"):
        lines_of([str(paths[0]), str(tmp_path / "c.txt")])


def test_a_log_that_is_too_small_is_described_in_its_own_words(write, tmp_path):
    log = open_log(write("user,item\n1,a\n1,b\n"), None, None)
    with pytest.raises(InputError, match=r"no item in .* more events"):
        ScannedText(log, 5, tmp_path)


def test_a_comment_above_json_lines_is_named(write):
    path = write('// export\n{"user": 1, "item": "a"}')
    for read in (lambda: lines_of(path, text_field="item"), lambda: open_log(path, None, None)):
        with pytest.raises(InputError, match="comment"):
            read()


def test_vectors_tokenize_as_their_training_did():
    vectors = WordVectors(["İnci".lower(), "red"], np.eye(2), "words")
    assert vectors.tokenize("İnci, Red") == vectors.tokenize(["İnci", "Red"]) == list(vectors)
    assert vectors.text_vectors(["İnci", ["Red"]]).any(axis=1).all()
