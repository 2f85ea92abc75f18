"""Input with no bound is refused with its limit named. Only the public API is used."""

import gzip
from pathlib import Path

import pytest

import mindvec
from mindvec import InputError, WordVectors

DEEP = "[" * 100_000 + "]" * 100_000
LINE_LIMIT = "limit of 134,217,728 characters"
PREPARE = "prepare", "--min_count=1", "--train_data_dir"


def huge(start, repeated=b"ab ", megabytes=1024):
    """Returns gzip data of about 1 MB that holds `start` and then a gigabyte of `repeated`."""
    megabyte = gzip.compress(repeated * (2**20 // len(repeated)))
    return gzip.compress(start) + megabyte * megabytes


def assert_refused(result, *phrases):
    assert result.status == 2 and all(phrase in result.err for phrase in phrases), result.err[:500]


def counts_of(result):
    assert result.status == 0, result.err
    return Path(result.out.strip(), "vocab.tsv").read_text().split()


@pytest.fixture
def vector_file(write):
    return write("2 2\na 1 0\nb 0 1\n", "v.txt")


@pytest.mark.parametrize("dimensions", [999_999_999, 10**12, 10**30])
def test_a_binary_header_with_absurd_dimensions(write, dimensions):
    path = write(huge(b"2 %d\na " % dimensions, b"\0", megabytes=8), "v.bin.gz")
    with pytest.raises(InputError, match=f"{dimensions:,} dimensions. The limit is 1,048,576"):
        mindvec.load(path)


def test_a_text_header_with_absurd_dimensions(write):
    with pytest.raises(InputError, match=f"a word and {10**30} finite numbers"):
        mindvec.load(write(f"2 {10**30}\na 1\n", "v.txt"))


def test_binary_rows_of_the_most_dimensions_load(tmp_path):
    mindvec.export(WordVectors(["a", "b"], [[1] * 2**20, [2] * 2**20]), tmp_path / "v.bin")
    assert mindvec.load(tmp_path / "v.bin").matrix.mean(axis=1).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["text", "text/**/*.txt", "t*/**", "**/a.txt"])
@pytest.mark.parametrize("target", [".", "../text"])
def test_a_folder_with_links_to_itself(cli, write, name, target):
    folder = write("a b\n", "text/a.txt").parent
    for link in ("one", "two"):
        (folder / link).symlink_to(target)
    assert_refused(cli(*PREPARE, name), "text/one leads back to text", "limit")


@pytest.mark.parametrize("name", ["0", "0/**/*.txt"])
def test_links_that_multiply_without_a_loop(cli, write, tmp_path, name):
    write("a b\n", "30/a.txt")
    for level in range(30):
        (tmp_path / str(level)).mkdir()
        for link in ("one", "two"):
            (tmp_path / str(level) / link).symlink_to(f"../{level + 1}")
    assert_refused(cli(*PREPARE, name), "1,000 paths")


@pytest.mark.parametrize("name", ["text", "text/**/*.txt"])
def test_a_folder_that_is_linked_twice_is_read_twice(cli, write, name):
    write("a b\n", "elsewhere/a.txt")
    folder = write("a c\n", "text/c.txt").parent
    for link in ("one", "two"):
        (folder / link).symlink_to("../elsewhere")
    assert counts_of(cli(*PREPARE, name)) == ["a", "3", "b", "2", "c", "1"]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b'{"text": "a b"}\n{"text": "', b"ab "),
        (b"id,text\n1,", b"ab "),
        (b'id,text\n1,"', b"ab " * 1000 + b"\n"),
    ],
    ids=["JSON line", "CSV line", "CSV field of many lines"],
)
def test_a_record_of_a_gigabyte(cli, write, start, repeated):
    write(huge(start, repeated), "records.gz")
    assert_refused(cli(*PREPARE, "records.gz", "--text_field=text"), "line 2", LINE_LIMIT)


def test_a_gigabyte_line_in_a_word_list_or_test_set(cli, write, corpus, vector_file):
    write(huge(b""), "huge.txt")
    assert_refused(cli(*PREPARE, corpus, "--keep_words=huge.txt"), "huge.txt, line 1", LINE_LIMIT)
    assert_refused(cli("eval", "--vectors=v.txt", "--eval_data_dir=huge.txt"), LINE_LIMIT)


def test_plain_text_may_be_one_line_beyond_the_limit(cli, write):
    write(huge(b"", b"a".ljust(512) + b"b".ljust(512), megabytes=129), "text8.gz")
    assert counts_of(cli(*PREPARE, "text8.gz")) == ["a", str(129 * 1024), "b", str(129 * 1024)]


def test_a_vocabulary_or_rank_table_of_a_gigabyte(cli, write, vector_file):
    write(huge(b"", b"\n" + b" " * 999), "huge.json")
    assert_refused(cli("export", "v.txt", "--vocabulary=huge.json"), "limit of 268,435,456")
    assert_refused(cli("launch", "--rank_table_file=huge.json"), "limit of 16,777,216")


def test_an_npy_word_list_of_a_gigabyte(write, tmp_path):
    mindvec.export(WordVectors(["a"], [[1]]), tmp_path / "v.npy")
    write(huge(b""), "v.words.txt")
    with pytest.raises(InputError, match=r"v\.words\.txt is longer than the limit of 134,218,752"):
        mindvec.load(tmp_path / "v.npy")


@pytest.mark.parametrize(
    "arguments",
    [
        ("export", "v.txt", "--vocabulary=deep.json"),
        ("launch", "--rank_table_file=deep.json"),
        (*PREPARE, "deep.json", "--text_field=text"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_deeply_nested_json(cli, write, vector_file, arguments):
    write(f'{{"text": {DEEP}}}', "deep.json")
    assert_refused(cli(*arguments), "deep.json", "nested too deeply: the limit is")


def test_control_characters_of_file_names_never_reach_the_terminal(cli, write):
    name, escaped = "a\x1b]0;b\x07\n", r"a\x1b]0;b\x07\n"
    write("a 1 0\na 0 1\n", f"{name}.txt")
    exported = cli("export", f"{name}.txt", f"--output={name}.bin")
    assert exported.out == f"{escaped}.bin\n"
    assert exported.err.startswith(f"Warning: {escaped}.txt repeats")
    assert_refused(cli("export", f"{name}.missing"), f"cannot read {escaped}.missing")
