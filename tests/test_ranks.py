"""The logic of ranks, with threads standing in for processes. test_jobs.py has real ranks."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from resolving import resolved

from mindvec import InputError
from mindvec.data.plan import Plan
from mindvec.distributed import launcher, reporter
from mindvec.distributed.job import plan_job
from mindvec.distributed.merging import MergeSchedule, merged_change
from mindvec.distributed.packing import add_merged_changes, values_per_float
from mindvec.distributed.ranks import MESSAGE_FLOATS, Ranks
from mindvec.progress import stamped
from mindvec.settings.facts import CorpusFacts, Facts


def on_ranks(size, work, timeout=30):
    barrier, messages = threading.Barrier(size, timeout=timeout), [None] * size

    def run(rank):
        def all_reduce(values):
            messages[rank] = values
            barrier.wait()
            total = np.sum(messages, axis=0)
            barrier.wait()
            return total

        try:
            return work(Ranks(rank, size, all_reduce))
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(run, range(size)))


@given(st.integers(0, 40), st.integers(1, 9), st.integers(0, 99))
def test_the_shares_of_a_round_hold_each_block_once(blocks, size, number):
    shares = [Ranks(rank, size).share(range(blocks), number) for rank in range(size)]
    assert sorted(block for share in shares for block in share) == list(range(blocks))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_sums_and_broadcasts_of_any_size():
    values = np.arange(MESSAGE_FLOATS + 6, dtype=np.float32).reshape(2, -1)
    for total in on_ranks(3, lambda ranks: ranks.sum(values * ranks.rank)):
        np.testing.assert_array_equal(total, 3 * values)
    parts = [b"", b"\xff" * 7, b"abc"]
    assert on_ranks(3, lambda ranks: ranks.gather_bytes(parts[ranks.rank])) == [parts] * 3
    assert (
        on_ranks(2, lambda ranks: ranks.from_first({"語": ranks.rank + 0.1})) == [{"語": 0.1}] * 2
    )


def test_messages_in_the_background_do_not_hold_up_a_rank_and_keep_their_order():
    has_gone_on = threading.Event()

    def work(ranks):
        if not ranks.is_first:
            assert has_gone_on.wait(10)
        late = ranks.in_background(lambda link: time.sleep(0.02 * ranks.rank) or link.sum([1]))
        has_gone_on.set()
        return ranks.sum([10]).tolist(), late.result().tolist()

    assert on_ranks(2, work) == [([20], [2])] * 2


def test_a_task_may_outlast_the_collectives_timeout():
    def work(ranks):
        return ranks.together(lambda: time.sleep(3 * ranks.is_first) or ranks.rank)

    assert on_ranks(2, work, timeout=2) == [0, 1]


def test_one_ranks_bad_input_stops_all():
    def fail():
        raise InputError("no text")

    found = on_ranks(2, lambda ranks: ranks.together(fail if ranks.rank else dict))
    assert found == ["rank 1: no text", "no text"]


def test_a_difference_between_ranks_is_named():
    found = on_ranks(3, lambda ranks: ranks.require_equal({"seed": 1, "lr": ranks.rank // 2}))
    assert all("ranks 0 and 2 differ in lr" in message for message in found)


@pytest.mark.parametrize(("size", "times"), [(2, 0.5**0.5), (4, 1), (8, 1.4)])
def test_unrelated_changes_add_and_equal_ones_count_about_once(size, times):
    boost = resolved(facts=Facts(ranks=size, corpus=CorpusFacts(10**5, 10**3, 10**7))).merge_boost

    changes = np.float32([[own, np.arange(size), np.zeros(size)] for own in np.eye(size)])
    merged = merged_change(changes, boost)
    expected = [[min(times, 1)] * size, times * np.arange(size), [0] * size]
    np.testing.assert_allclose(merged, expected, 1e-6)


@given(st.sampled_from([2, 3, 8, 9, 16]), st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_a_rounded_merge_is_close_and_the_same_on_every_rank(size, columns, extreme, seed):
    generator = np.random.default_rng(seed)
    rows = (
        generator.normal(size=(size, 7, columns))
        * np.array([0, 1e-20, 1e-3, 1, 1, 9, 1e9])[:, None]
    )
    if extreme:  # every digit is as large as it can be
        rows = np.sign(rows[0]) * np.abs(rows).max(axis=2, keepdims=True)
    rows = rows.astype(np.float32)
    bounds = np.abs(rows).max(axis=2).sum(axis=0)

    def merged(ranks):
        own, agreed = rows[ranks.rank], np.zeros_like(rows[0])
        add_merged_changes([(own[:2], agreed[:2]), (own[2:], agreed[2:])], ranks, boost=1e6)
        return agreed

    first, *others = on_ranks(size, merged)
    assert all(np.array_equal(first, other) for other in others)
    assert (np.abs(first - rows.sum(axis=0)) <= bounds[:, None] / 29.9).all()


def test_many_ranks_pack_fewer_values():
    assert [values_per_float(size) for size in (2, 3, 8, 9, 132, 133)] == [4, 3, 3, 2, 2, 1]


def test_frequent_rows_are_merged_more_often_and_all_at_the_end():
    counts, plan = 500_000 // np.arange(1, 100_001), Plan(400, 3, 8, seed=1)
    spec = resolved(facts=Facts(ranks=2, corpus=CorpusFacts(len(counts), 400)))
    schedule = MergeSchedule({"input_table": counts}, plan, spec)
    due = [schedule.due(done)["input_table"] for done in range(1, 9)]
    assert 0 < due[0] == due[2] < due[1] < due[3] < due[7] < len(counts) // 10
    assert [done for done in range(1, 25) if schedule.is_full(done)] == [24]
    assert MergeSchedule({"input_table": 20 * counts}, plan, spec).is_full(8)  # worth its cost
    long = MergeSchedule({"input_table": 10**4 * counts}, Plan(10**6, 1, 128, seed=1), spec)
    assert [long.due(done)["input_table"] for done in (1, 2, 16)] == [16_384, 32_768, len(counts)]


@pytest.mark.parametrize(
    ("ranks", "words", "blocks", "settings", "is_late"),
    [
        (2, 10**5, 500, {}, True),
        (8, 10**5, 500, {}, False),
        (8, 10**5, 10**5, {}, True),
        (8, 10**3, 10**5, {}, False),
        (8, 10**5, 10**5, {"engine": "graph"}, False),
    ],
)
def test_long_runs_of_large_tables_merge_late(ranks, words, blocks, settings, is_late):
    facts = Facts(ranks=ranks, corpus=CorpusFacts(words, blocks, 8000 * blocks))
    assert resolved(facts=facts, **settings).merges_late == is_late


def rank_table(*servers):
    entries = [
        {
            "server_id": "127.0.0.1",
            "device": [{"device_id": str(d), "rank_id": str(r)} for d, r in cards],
        }
        for cards in servers
    ]
    return json.dumps({"version": "1.0", "server_list": entries})


def test_a_rank_table_gives_this_machines_cards(tmp_path, monkeypatch):
    (tmp_path / "t.json").write_text(
        "\ufeff" + rank_table([(0, 0), (1, 1)], [(4, 3), (6, 2)]), "utf-8"
    )
    monkeypatch.setenv("NODE_RANK", "1")
    job = plan_job(tmp_path / "t.json")
    assert (job.size, list(job.local_ranks), job.device_ids) == (4, [2, 3], [6, 4])


def two_servers(first, second):
    table = json.loads(rank_table([(0, 0)], [(5, 1)]))
    for server, names in zip(table["server_list"], (first, second), strict=True):
        server |= names
    return json.dumps(table)


ELSEWHERE = {"server_id": "node_0", "host_ip": "192.0.2.7"}  # an address for examples only


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ELSEWHERE, {"server_id": "node_1", "host_ip": "127.0.0.1"}),
        (ELSEWHERE, {"server_id": socket.gethostname()}),
        ({"server_id": "192.0.2.7"}, {"server_id": "127.0.0.1", "host_ip": "reserve"}),
    ],
)
def test_a_rank_table_says_which_machine_this_is_and_where_the_first_one_is(write, first, second):
    job = plan_job(write(two_servers(first, second)))
    assert (job.node_rank, job.device_ids, job.master) == (1, [5], "192.0.2.7")


@pytest.mark.parametrize(
    ("table", "environment", "message"),
    [
        ("{", {}, "not JSON"),
        ("[]", {}, "malformed at the top level"),
        (rank_table([("x", 0)]), {}, "server_list.0.device.0.device_id"),
        (rank_table([(0, 0), (1, 2)]), {}, "without gaps"),
        (rank_table([(0, 0), (0, 1)]), {}, "repeats a device_id"),
        (rank_table([(0, 0), (1, 1)]), {"RANK_SIZE": "8"}, "RANK_SIZE is 8, but t.json has 2"),
        (two_servers({"server_id": "node_0"}, {}), {}, "needs MASTER_ADDR"),
        (two_servers(ELSEWHERE, {"server_id": "node_1"}), {}, "needs NODE_RANK"),
        (two_servers({}, {}), {}, "needs NODE_RANK"),
        (None, {}, "RANK_SIZE must be"),
        (None, {"RANK_SIZE": "4", "LOCAL_RANK_SIZE": "3"}, "multiple"),
        (None, {"RANK_SIZE": "4", "LOCAL_RANK_SIZE": "2"}, "MASTER_ADDR"),
        (None, {"RANK_SIZE": "2", "NODE_RANK": "1"}, "NODE_RANK is 1"),
    ],
)
def test_a_bad_job_is_refused_before_anything_starts(
    cli, tmp_path, monkeypatch, table, environment, message
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "t.json").write_text(table or "")
    result = cli("launch", *(["--rank_table_file", "t.json"] if table else []))
    assert (result.status, message in result.err) == (2, True), result.err
    assert not (tmp_path / "output").exists()


def test_a_worker_gets_its_card_and_its_status_is_reported(tmp_path, monkeypatch):
    variables = {"MS_ROLE": "MS_WORKER", "RANK_ID": "3", "DEVICE_ID": "1"}
    variables |= {"MINDVEC_REPORTS": str(tmp_path), "MINDVEC_DEVICE_IDS": "6 4"}
    variables["MINDVEC_LOGS"] = str(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (log := tmp_path / "rank_3.log").write_text("earlier\n")
    assert reporter.report(["sh", "-c", "echo later >&2; exit $DEVICE_ID"]) == 4
    assert log.read_text() == "earlier\nlater\n"
    assert (tmp_path / "3.status").read_text() == "4"


def test_the_survivors_that_msrun_kills_are_not_blamed(tmp_path):
    assert "rank 1 was killed" in str(launcher._failure({0: launcher._VANISHED, 1: 137}, tmp_path))


@pytest.mark.parametrize(
    "ends",
    [
        {0: (2, "no text"), 1: (None, "")},
        {0: (None, ""), 1: (2, "rank 0: no text")},
        {0: (launcher._VANISHED, ""), 1: (2, "rank 0: no text")},
        {1: (1, "rank 1 lost touch with the others"), 0: (2, "no text")},
    ],
)
def test_a_jobs_message_does_not_depend_on_which_rank_ends_first(tmp_path, ends):
    for rank, (_, reason) in ends.items():
        (tmp_path / f"rank_{rank}.log").write_text(
            f"mindvec: error: of an earlier job\n{launcher._START}\n"
            + (reason and stamped(f"mindvec: error: {reason}\n"))
        )
    failure = launcher._failure({rank: status for rank, (status, _) in ends.items()}, tmp_path)
    assert (type(failure), str(failure)) == (InputError, "rank 0: no text")


def test_a_message_may_be_longer_than_a_float32_can_count():
    text = "a" * (2**24 - 1)  # with its quotes, one more
    assert Ranks(0, 2).from_first(text) == text
