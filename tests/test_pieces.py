"""Preparing in pieces: on several cores and ranks, after a failure, and without the text."""

import collections
import fcntl
import gzip
import json
import os
import shutil
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from planted import topic_lines
from test_ranks import on_ranks

import mindvec
from mindvec import Config, InputError, MindvecError, progress
from mindvec.data import block_files
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import stream_of
from mindvec.inputs import segments, totals, workers
from mindvec.inputs.base import Preparation
from mindvec.inputs.crew import Crew
from mindvec.inputs.preparing import prepare
from mindvec.inputs.text import file_piece, file_source
from mindvec.inputs.text.sources import open_source
from mindvec.inputs.workers import import_whole, run_tasks
from mindvec.io import files
from mindvec.io.writing import publishing
from mindvec.settings.facts import Facts
from mindvec.text.word_choice import WordLimits
from mindvec.training.preparing import open_input
from mindvec.training.resolving import resolve_run

SMALL = "--emb_size=8", "--train_epoch=2", "--threads=1"


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(file_source, "SMALLEST_PIECE_BYTES", 20_000)
    monkeypatch.setattr(files, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(segments, "MOST_WORDS", 500)
    monkeypatch.setattr(segments, "IDS_AT_ONCE", 1000)
    monkeypatch.setattr(totals, "_ENTRIES_PER_TASK", 3000)
    monkeypatch.setattr(block_files, "FEWEST_BLOCKS_PER_FILE", 2)


@pytest.fixture
def texts(write):
    """Writes gzip shards, and files of short lines and of one line. Returns their texts."""
    generator, found = np.random.default_rng(0), {}

    def text(tokens, gaps):
        pairs = zip(generator.zipf(1.15, tokens), generator.choice(gaps, tokens), strict=True)
        return "".join(f"é{number}{gap}" for number, gap in pairs)

    for number in range(6):
        found[f"{number}.gz"] = text(4000, [" ", " ", "\n"])
    found["6-empty.txt"], found["7-lines.txt"] = "", text(30_000, [" ", "\r\n", "\n\n"])
    found["8-rare.txt"] = " ".join(f"once{number}" for number in range(8000))
    found["9-line.txt"] = text(30_000, [" ", "\t "])
    for name, own in found.items():
        write(gzip.compress(own.encode()) if name.endswith("gz") else own, f"text/{name}")
    return list(found.values())


@pytest.fixture
def read(monkeypatch):
    """Lists the names of the files that are opened as text, or to be hashed."""
    names, decoded, hash_files = [], files.decoded, file_piece.hash_files
    monkeypatch.setattr(files, "decoded", lambda f, n, *a: names.append(n) or decoded(f, n, *a))
    monkeypatch.setattr(file_piece, "hash_files", lambda d, p: names.extend(p) or hash_files(d, p))
    return names


def lines_in(corpus):
    words = [*corpus.vocabulary.words, "\n"]
    stream = " ".join(words[at] for at in np.concatenate(list(stream_of(corpus))))
    return [line.split() for line in stream.rstrip().split("\n")]


@pytest.mark.parametrize(("min_count", "most", "kept"), [(3, None, ()), (1, 40, ("once7",))])
def test_any_crew_prepares_the_text_as_it_stands(
    small_pieces, texts, tmp_path, min_count, most, kept
):
    lines = [line.split() for text in texts for line in text.split("\n")]
    counts = collections.Counter(word for line in lines for word in line)
    words = sorted((w for w in counts if counts[w] >= min_count), key=lambda w: (-counts[w], w))
    words = [*words[: most and most - len(kept)], *kept]
    is_kept = set(words).__contains__

    def prepared(name, crew):
        source, limits = open_source(tmp_path / "text"), WordLimits(most, kept)
        return prepare(source, min_count, tmp_path / name, limits, crew=crew)

    alone = prepared("alone", Crew(1))
    assert alone.vocabulary.tsv == "".join(f"{word}\t{counts[word]}\n" for word in words)
    assert lines_in(alone) == [own for line in lines if (own := list(filter(is_kept, line)))]
    assert len(list(alone.folder.glob("*.mindrecord"))) > 1
    others = on_ranks(3, lambda ranks: prepared("ranks", Crew(1, ranks)))
    others += on_ranks(2, lambda ranks: prepared(f"own{ranks.rank}", Crew(1, ranks)))
    others.append(prepared("cores", Crew(3)))
    assert {(own.identity, own.folder.name) for own in others} == {
        (alone.identity, alone.folder.name)
    }
    assert not list(tmp_path.glob("*/.preparing-*"))


def test_pieces_change_no_block_and_no_phrase(texts, write, tmp_path, request):
    write("new york a b a new_york c " * 9000 + "\nnew york york\nnew\nyork", "text/phrases.txt")

    def prepared(name):
        limits = WordLimits(300, phrase_threshold=0.1)
        return prepare(open_source(tmp_path / "text"), 2, tmp_path / name, limits, crew=Crew(1))

    whole = prepared("whole")
    request.getfixturevalue("small_pieces")
    divided = prepared("divided")
    assert divided.phrases.tsv == whole.phrases.tsv
    assert len(whole.phrases.pairs) > 0
    np.testing.assert_array_equal(
        *(c.read_blocks(range(c.block_count)).tokens for c in (whole, divided))
    )
    # A checkpoint of version 0.1 has the identity of a single file.
    assert divided.identity != whole.identity
    hidden = np.array([3]), np.int32([0])
    assert divided.has_identity(whole.identity)
    assert divided.without(*hidden).has_identity(whole.without(*hidden).identity)
    assert not divided.has_identity(whole.without(*hidden).identity)


def test_ranks_read_each_shard_once_and_then_never_again(small_pieces, texts, tmp_path, read):
    def prepared(ranks):
        return prepare(open_source(f"{tmp_path}/text/*.gz"), 5, tmp_path / "r", crew=Crew(1, ranks))

    first, _ = on_ranks(2, prepared)
    assert sorted(name for name in read if isinstance(name, str)) == [
        f"{tmp_path}/text/{number}.gz" for number in range(6)
    ]
    read.clear()
    assert [own.folder for own in on_ranks(2, prepared)] == [first.folder] * 2
    assert not read
    (tmp_path / "text/3.gz").touch()
    assert [own.folder for own in on_ranks(2, prepared)] == [first.folder] * 2
    assert {type(name) for name in read} == {type(tmp_path)}  # only hashed


def test_one_rank_finds_the_phrases_even_where_locks_do_not_reach(
    write, tmp_path, read, monkeypatch
):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)  # as on Lustre with `localflock`
    text, limits = write("new york a b\nb a\n" * 99), WordLimits(phrase_threshold=0.5)
    found = on_ranks(
        2, lambda ranks: prepare(open_source(text), 5, tmp_path / "r", limits, crew=Crew(1, ranks))
    )
    assert ["new_york" in own.vocabulary.words for own in found] == [True, True]
    assert read.count(str(text)) == 1


def test_ranks_may_differ_in_having_the_text_its_prepared_data_or_neither(write, tmp_path):
    def prepared(paths, ranks):
        folder = tmp_path / f"rank{ranks.rank}"
        config = Config(train_data_dir=paths[ranks.rank], output_dir=folder, resume=True)
        spec = resolve_run(config, Facts())
        return open_input(spec, None, Facts()).prepare(Preparation(spec, crew=Crew(1, ranks)))

    text = write("a b c\n" * 9)
    (data,) = on_ranks(1, partial(prepared, [text]))
    found = on_ranks(2, partial(prepared, [data.folder, text]), timeout=3)
    assert [own.identity for own in found] == [data.identity] * 2
    errors = on_ranks(2, partial(prepared, [text, tmp_path / "gone.txt"]), timeout=3)
    assert all("gone.txt does not exist" in error for error in errors)


def test_keep_words_do_not_hide_that_no_word_is_frequent(write, tmp_path):
    with pytest.raises(InputError, match="reaches min_count 5"):
        prepare(open_source(write("a b c")), 5, tmp_path / "r", WordLimits(None, ("absent",)))


def test_a_failed_preparation_continues_from_its_whole_pieces(small_pieces, texts, tmp_path, read):
    def prepared(name):
        return prepare(open_source(f"{tmp_path}/text/*.gz"), 5, tmp_path / name, crew=Crew(1))

    unbroken, whole = prepared("unbroken"), (bad := tmp_path / "text/4.gz").read_bytes()
    bad.write_bytes(whole[:-99])
    with pytest.raises(InputError, match=r"cannot read .*4\.gz"):
        prepared("records")
    bad.write_bytes(whole)
    os.truncate(next(tmp_path.glob("records/.preparing-*/1-*.segments")), 99)
    read.clear()
    assert prepared("records").identity == unbroken.identity
    assert [Path(name).name for name in read if isinstance(name, str)] == ["1.gz", "4.gz", "5.gz"]


def test_a_bad_byte_in_a_later_piece_is_named_by_its_line(small_pieces, write, tmp_path):
    path = write(b"a b\n" * 30_000 + b"\xff\n" + b"a b\n" * 9)
    with pytest.raises(InputError, match="line 30001, is not utf-8"):
        prepare(open_source(path), 1, tmp_path / "records", crew=Crew(1))


def test_the_rows_left_out_of_all_pieces_are_counted(small_pieces, write, tmp_path, capsys):
    for number in range(3):
        write('{"text": "a b"}\n' * 1500 + '{"text": null}\n', f"text/{number}.jsonl")
    prepare(open_source(tmp_path / "text"), 1, tmp_path / "records", crew=Crew(1))
    assert "text in 'text'. Left out 3 row(s) with no text" in capsys.readouterr().err


def test_a_long_write_shows_its_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_UNWATCHED", 0.02)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with publishing(tmp_path / "long.txt") as draft:
        draft.write_text("1234")
        time.sleep(0.3)
    assert "writing long.txt: 0 bytes/s, 4 bytes so far" in capsys.readouterr().err


def process_id(failure, advance):
    advance(1)
    if failure:
        failure()
    return os.getpid()


@pytest.mark.parametrize(
    ("failure", "error"),
    [(None, None), (partial(int, "x"), ValueError), (partial(os._exit, 9), MindvecError)],
)
def test_a_process_gives_its_progress_and_its_result_or_failure(failure, error, monkeypatch):
    banner = "print('Welcome to this cluster', flush=True)"  # as from a site's sitecustomize.py
    monkeypatch.setattr(workers, "_PROGRAM", f"{banner}; {workers._PROGRAM}")
    has_begun, tasks = threading.Event(), [partial(process_id, failure)]
    run = partial(run_tasks, tasks, lambda n: has_begun.set(), 1, 1, meanwhile=has_begun.wait)
    if error:
        with pytest.raises(error):
            run()
    else:
        assert run() != [os.getpid()]


def test_ctrl_c_waits_for_the_end_of_an_import(write, monkeypatch, request):
    module = write("import signal; signal.raise_signal(signal.SIGINT)", "site/interrupted.py")
    monkeypatch.syspath_prepend(module.parent)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        import_whole("interrupted")
    assert sys.modules.pop("interrupted", None)


def test_prepared_data_trains_and_resumes_without_its_text(cli, write):
    text = write("".join(" ".join(line).upper() + ".\n" for line in topic_lines(300)))
    words = "--tokenizer=words", "--min_count=2"
    printed = cli("prepare", f"--train_data_dir={text}", "--output_dir=data", *words).out.strip()
    assert cli("train", text, "--output_dir=own", *words, *SMALL).status == 0
    expected = Path("own/vectors.txt").read_bytes()
    text.write_text("".join(reversed(text.read_text().splitlines(True))))  # the same words
    cli("prepare", f"--train_data_dir={text}", "--output_dir=own", *words)
    text.unlink()

    for corpus, folder in [("data", "a"), (printed, "b"), ("data", "data")]:
        assert cli("train", corpus, f"--output_dir={folder}", *SMALL).status == 0
        assert Path(folder, "vectors.txt").read_bytes() == expected
        assert mindvec.load(folder).tokenizer == "words"
    for folder in ("own", "a"):
        for path in (Path(folder, "vectors.txt"), max(Path(folder).glob("checkpoints/*.ckpt"))):
            path.unlink()
        result = cli("train", f"--config={folder}/config.yaml", "--resume")
        assert "Resuming from" in result.err, result.err
        assert Path(folder, "vectors.txt").read_bytes() == expected

    cli("prepare", f"--train_data_dir={write('a b ' * 9, 'other.txt')}", "--output_dir=spaces")
    shutil.copytree("data", "unsaved", ignore=shutil.ignore_patterns("*.ckpt"))
    write("new text", "a/more.txt")
    shutil.copytree("data/records", "a/records", dirs_exist_ok=True)
    for arguments, message in [
        (["data", "--min_count=3"], "was prepared with min_count 2, but min_count is 3"),
        (["own"], "holds 2 prepared corpora"),
        (["a"], "but also other files such as a/more.txt"),
        ([text, "--resume"], "corpus.txt does not exist"),
        (
            [text, "--resume", "--output_dir=unsaved"],
            "with tokenizer words, but tokenizer is white",
        ),
        (["spaces", "--pre_trained=b"], "but pre_trained was trained with words"),
    ]:
        result = cli("train", *arguments)
        assert (result.status, message in result.err) == (2, True), result.err


def test_prepared_data_of_version_2_opens_and_trains(tmp_path):
    """Never regenerate the fixture. It has the lines `a b c` and `b c`, each 2,500 times."""
    folder = Path(__file__).parent / "fixtures/prepared"
    (stored,) = folder.glob("blocks-*")
    assert json.loads((stored / "manifest.json").read_text())["version"] == 2
    assert lines_in(PreparedCorpus(stored)) == [["a", "b", "c"], ["b", "c"]] * 2500
    assert mindvec.train(folder, train_epoch=1, emb_size=4).words == ["b", "c", "a"]
