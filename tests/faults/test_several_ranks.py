"""Two ranks that once did worse than one. Only the public API is used."""

import json

import pytest
from planted import grouped_lines, topic_purity
from rank_processes import run_on_two_ranks

import mindvec

PROGRAM = """
import os, pathlib, mindvec
from planted import grouped_lines

def train(name, **settings):
    mindvec.train(lines, output_dir=name, run_distribute=True, device_target="CPU", **settings)

lines = grouped_lines(20_000, topics=100, on_topic=0.3)
train("default")
train("long steps", batch_size=128, train_epoch=1)
train("resumed", shared_negatives=False, train_epoch=2)  # as more than four ranks choose
for path in sorted(pathlib.Path("resumed").glob("checkpoints/*.ckpt"))[1:]:
    path.unlink()
try:
    train("resumed", resume=os.environ["RANK_ID"] == "0", train_epoch=2)
    pathlib.Path("outcome").write_text("resumed")
except mindvec.InputError as error:
    pathlib.Path("outcome").write_text(str(error))
"""


@pytest.fixture(scope="module")
def first_rank(tmp_path_factory):
    return run_on_two_ranks(["-c", PROGRAM], tmp_path_factory)[0]


def test_a_large_batch_size_does_not_make_merges_rarer(first_rank):
    assert json.loads((first_rank / "long steps/metrics.json").read_text())["merges"] == 4


def test_two_ranks_learn_a_small_grouped_corpus_about_as_well_as_one(first_rank):
    alone = topic_purity(mindvec.train(grouped_lines(20_000, topics=100, on_topic=0.3)))
    assert topic_purity(mindvec.load(first_rank / "default")) > alone - 0.05 > 0.8


def test_a_machine_without_the_run_folder_resumes_with_the_first_ones_choices(first_rank):
    assert (first_rank / "outcome").read_text() == "resumed"
