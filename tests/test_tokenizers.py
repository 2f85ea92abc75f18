# ruff: noqa: RUF001
import re
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_back import lines_of

from mindvec import InputError, files
from mindvec.corpus import token_lines, tokenizers

CHINESE = "今天的天气很好，我们一起去公园散步。\n这本书的内容非常有趣\n"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't stop -- 'New_York', 007!", "don't stop new_york 007"),
        ("«Don’t» stop — Straße, co\xadoperate", "don't stop straße cooperate"),
        (unicodedata.normalize("NFD", "Café Việt"), "café việt"),
        ("हिन्दी भाषा। தமிழ், বাংলা", "हिन्दी भाषा தமிழ் বাংলা"),
        ("می\u200cخواهم، كَتَبَ", "می\u200cخواهم كَتَبَ"),
        ("ΟΔΟΣ I ❤\ufe0f you", "οδος i you"),
    ],
)
def test_words(write, text, tokens):
    assert lines_of(write(f"{text}\na b"), tokenizer="words") == [tokens.split(), ["a", "b"]]


@given(st.text("aB'_é\u0301語 ,。.-\n", max_size=120), st.integers(1, 9))
def test_words_do_not_depend_on_where_the_chunks_end(tmp_path_factory, text, chunk):
    path = tmp_path_factory.getbasetemp() / "words.txt"
    path.write_text(f"x y\n{text}", encoding="utf-8")
    whole = lines_of(path, tokenizer="words")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", chunk)
        assert lines_of(path, tokenizer="words") == whole


def test_jieba(write):
    first, second = lines_of(write(CHINESE), tokenizer="jieba")
    assert (first[-5:], second[-2:]) == (["我们", "一起", "去", "公园", "散步"], ["非常", "有趣"])


def test_jieba_keeps_other_alphabets_whole(write):
    assert lines_of(write("公园café散步 Привет"), tokenizer="jieba") == [
        ["公园", "café", "散步", "Привет"]
    ]


def test_chinese_on_one_endless_line_is_cut_at_its_punctuation(write, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 50)
    monkeypatch.setattr(token_lines, "MAX_TOKEN_CHARACTERS", 50)
    assert lines_of(write("公园散步。" * 99), tokenizer="jieba") == [["公园", "散步"] * 99]


def test_a_missing_jieba_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    with pytest.raises(InputError, match="pip install jieba"):
        tokenizers.tokenizer_named.__wrapped__("jieba")


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("a.txt", "Well, he said. The end (at last) came.", "'Well,'.*--tokenizer words"),
        ("a.txt", CHINESE.replace("，", " "), "--tokenizer jieba"),
        ("a.txt", "きょうはとてもいいてんきですね こうえんにいきましょうかね", "Put spaces"),
        ("a.txt", '{"text": "a b"}', "--text_field"),
        ("a.csv", "id,text\n1,a b", "--text_field"),
        (
            "a.txt",
            "今天 的 天气 很 好 中华人民共和国 我们 一起 去 公园 散步 这 本 书 的 内容 非常 有趣",
            None,
        ),
        ("a.txt", "sku-1.5 user:7 a/b 007 c++ www.example.org", None),
    ],
)
def test_hints(write, capsys, name, text, hint):
    lines_of(write(text, name))
    shown = capsys.readouterr().err
    assert re.search(f"Hint: .*{hint}", shown) if hint else shown == ""


def test_the_refusal_of_unsegmented_text_carries_the_hint(write):
    with pytest.raises(InputError, match=r"no line .* --tokenizer jieba"):
        lines_of(write(CHINESE))
