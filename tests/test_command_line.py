"""The command lines that people guess, or bring along from gensim, fastText and the C tool."""

import json
import re
import shlex
from pathlib import Path

import pytest

import mindvec
from mindvec import Config, InputError
from mindvec.cli import main
from mindvec.cli.arguments import parse
from mindvec.cli.settings import config_from
from mindvec.settings.declarations import ALIASES

COMMANDS = "train prepare launch check export eval query recommend align report fetch"
VECTORS = "data 1 0\nking 1 1\nrun 0 1\nnotes.txt 1 2\n"
OTHER_VECTORS = "king 1 0\nqueen 1 1\n"


def config_of(line):
    return config_from(parse(["train", *shlex.split(line)]))


def printed(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_has_examples_that_parse_and_fits_80_columns(capsys, command):
    text = printed(capsys, command, "--help")
    assert text == printed(capsys, "help", command)
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"--\w+ X\b|SUPPRESS", text)
    examples = re.findall(r"^  mindvec (.*)", text, re.MULTILINE)
    assert {parse(example.split()).command[1][:4] for example in examples} == {command[:4]}


def test_the_help_of_train_lists_each_setting_once(capsys):
    text = printed(capsys, "train", "-h")
    assert sorted(re.findall(r"^  --(\w+)", text, re.M)) == sorted([*Config.model_fields, "config"])
    assert all(
        part in text for part in ("--emb_size N", "(default: skipgram)", "{skipgram,cbow,joint}")
    )


def test_the_bare_command_lists_the_commands_and_the_version_is_the_package_s(capsys):
    assert all(f"\n  {name} " in printed(capsys) for name in COMMANDS.split())
    assert printed(capsys, "--version") == f"mindvec {mindvec.__version__}\n"


@pytest.mark.parametrize(
    ("line", "subwords"),
    [
        ("c.txt", False),
        ("--subwords c.txt", True),
        ("--subwords no c.txt", False),
        ("--subwords --seed 1 c.txt --resume", True),
        ("--subwords -- c.txt", True),
    ],
)
def test_the_corpus_may_stand_anywhere(line, subwords):
    config = config_of(line)
    assert (config.train_data_dir, config.subwords) == ("c.txt", subwords)


def test_files_from_a_shell_glob_are_one_corpus_only_if_no_other_file_matches(write):
    files = [shlex.quote(str(write("a", f"texts [1]/part{n}.txt"))) for n in (1, 2, 10)]
    assert config_of(" ".join(files)).train_data_dir.endswith("texts [[]1]/part*.txt")
    with pytest.raises(InputError, match=r"2 paths are given .* glob in quotes"):
        config_of(" ".join(files[:2]))
    with pytest.raises(InputError, match="named twice"):
        config_of("a.txt --train_data_dir b.txt")


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_an_alias_is_a_flag_a_key_and_a_keyword(write, alias, name):
    file = write(f"{alias}: 4\n", "recipe.yaml")
    configs = [config_of(f"--{alias} 4"), Config(**{alias: 4}), Config.from_yaml(file)]
    configs += [Config(**{name: 5}).replace(**{alias: 4}), config_of(f"--{alias} 4.0 --{name} 4")]
    assert all(config.given == {name: 4} for config in configs)
    assert config_of(f"--config {file} --{name} 5").given == {name: 5}
    with pytest.raises(InputError, match=f"{alias} is 4 and {name} is 5"):
        config_of(f"--{alias} 4 --{name} 5")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("train --sg 1", "unknown argument --sg"),
        ("train -window 8", "-window"),
        ("train --config best.yaml", "bare name best"),
        ("export run out.bin", "out.bin"),
        ("nn model.bin", "nn"),
    ],
)
def test_another_tool_s_flags_are_refused(cli, line, advice):
    result = cli(*line.split())
    assert (result.status, advice in result.err) == (2, True), result.err


def test_another_tool_s_keywords_are_refused(write):
    with pytest.raises(InputError, match=r"unknown setting .?sg"):
        mindvec.train([["a"]], sg=0)
    with pytest.raises(InputError, match=r"old\.yaml: unknown setting .?iter"):
        Config.from_yaml(write("iter: 3", "old.yaml"))


@pytest.mark.parametrize(
    ("line", "answers"),
    [
        ("run king", ["king: queen"]),
        ("--topn 1 other.txt --limit 2 king", ["king: queen"]),
        ("data", ["data: king"]),  # also a folder
        ("data king", ["data: king", "king: notes.txt"]),
        ("notes.txt king", ["notes.txt: king", "king: notes.txt"]),  # also a file
        ("run", ["run: notes.txt"]),
        ("--vectors output run king", ["run: notes.txt", "king: notes.txt"]),
    ],
)
def test_query_tells_a_run_from_a_word(cli, write, line, answers):
    for name in ("data/corpus.txt", "notes.txt", "other.txt", "run/vectors.txt"):
        write(OTHER_VECTORS, name)
    write(VECTORS, "output/vectors.txt")
    lines = cli("query", *line.split()).out.splitlines()
    assert [" ".join(line.split()[:2]) for line in lines] == answers


def test_eval_finds_test_sets_or_says_how_to_get_them(cli, write):
    write(VECTORS, "run/vectors.txt")
    assert "typo does not exist" in cli("eval", "typo").err
    assert "mindvec fetch eval" in cli("eval", "run").err
    pairs = write("data king 9\ndata run 1\n", "data/eval_data/pairs.txt")
    assert f"write --eval_data_dir {pairs}" in cli("eval", "run", pairs).err
    results = json.loads(cli("eval", "--json", "run", "run/vectors.txt").out)["results"]
    assert [round(result["score"]) for result in results] == [1, 1]
    write("data king 1\ndata run 9\n", "own.txt")
    write("eval_data_dir: own.txt", "run/config.yaml")
    assert "-1.0000" in cli("eval", "run").out


def test_eval_shows_the_held_out_scores_of_a_recommender(cli, corpus):
    cli("train", corpus, "--recommender", "--epochs", 1, "--vector_size", 8, "--sample", 0)
    stored = json.loads(Path("output/metrics.json").read_text())["recommender"]["for_history"]
    table = cli("eval").out
    assert all(f"{one['score']:.4f}" in table for one in stored["hit_rate"].values())


@pytest.mark.parametrize(
    "line",
    [
        "query v.txt a",
        "export v.txt --output w.npy",
        "align v.txt v.txt",
        "eval v.txt",
        "report v.txt",
    ],
)
def test_bad_bytes_are_replaced_on_request(cli, write, line):
    write(b"a 1 0\nb 1 1\ncaf\xe9 0 1\n", "v.txt")
    write(b"a b 9\na caf\xe9 1\n", "data/eval_data/pairs.txt")
    assert cli(*line.split()).status == 2
    assert cli(*line.split(), "--encoding_errors", "replace").status == 0


def test_a_finished_run_is_trained_further_by_a_new_run(cli, corpus):
    small = corpus, "--workers", 1, "--vector_size", 8, "--alpha", 0.002
    cli("train", *small, "--output_dir", "first", "--epochs", 1)
    refused = cli("train", *small, "--output_dir", "first", "--resume", "--epochs", 41)
    assert (refused.status, "--pre_trained first and another seed" in refused.err) == (2, True)
    cli("train", *small, "--output_dir", "second", "--pre_trained", "first", "--seed", 2)
    runs = "first", "second"
    before, after = (json.loads(Path(run, "metrics.json").read_text())["epochs"] for run in runs)
    assert after[-1]["loss"] < before[-1]["loss"]
