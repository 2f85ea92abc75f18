"""A rank table names NPUs by their physical ids, and a process by their places."""

import json

import pytest

from mindvec.distributed import visible_devices
from mindvec.distributed.job import plan_job
from mindvec.errors import InputError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def set_up(nodes, variable):
        for name in ["davinci_manager", *(f"davinci{number}" for number in nodes)]:
            (tmp_path / name).touch()
        monkeypatch.setattr(visible_devices, "_DEVICE_FOLDER", tmp_path)
        monkeypatch.delenv("ASCEND_RT_VISIBLE_DEVICES", raising=False)
        if variable is not None:
            monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", variable)

    return set_up


@pytest.fixture
def table(write):
    def table_of(*servers):
        ranks = iter(range(99))
        devices = [[{"device_id": str(d), "rank_id": next(ranks)} for d in ids] for ids in servers]
        entries = [{"server_id": "127.0.0.1", "device": device} for device in devices]
        return write(json.dumps({"server_list": entries}), "table.json")

    return table_of


@pytest.mark.parametrize(
    ("nodes", "variable", "visible"),
    [
        ([], None, None),
        ([], "", None),
        ([10, 2, 9], None, [2, 9, 10]),
        ([], "4, 5", [4, 5]),
        (range(8), "4,6", [4, 6]),
        ([3, 4, 5, 6, 7], "2", [5]),
        ([4, 5], "4,5", []),
        (range(8), "1,3,8,5", [1, 3]),
        (range(8), "1,x,5", [1]),
        (range(8), "5,4", []),
        (range(8), "4,4", []),
    ],
)
def test_the_variable_selects_among_the_nodes(machine, nodes, variable, visible):
    machine(nodes, variable)
    assert visible_devices.visible_npus() == visible


@pytest.mark.parametrize(
    ("nodes", "variable", "physical_ids", "places"),
    [
        ([], None, [0, 1], [0, 1]),
        ([], None, [4, 5], [4, 5]),
        (range(8), None, [4, 5], [4, 5]),
        (range(8), "4,5,6,7", [4, 5, 6, 7], [0, 1, 2, 3]),
        ([4, 5, 6, 7], None, [7, 4], [3, 0]),
        ([4, 5, 6, 7], "1,3", [5, 7], [0, 1]),
    ],
)
def test_ranks_get_the_places_of_their_npus(machine, table, nodes, variable, physical_ids, places):
    machine(nodes, variable)
    path = table(physical_ids)
    text, job = path.read_text(), plan_job(path)
    assert (job.device_ids, job.rank_table.read_text()) == (places, text)


def test_only_this_machines_npus_must_be_visible(machine, table, monkeypatch):
    machine([6, 7], None)
    monkeypatch.setenv("NODE_RANK", "1")
    assert plan_job(table([0, 1], [6, 7])).device_ids == [0, 1]


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        (None, r"device 6, which is not visible\. .* are \[4, 5\]$"),
        ("4,5", r"device 4, which is not visible\. .*DEVICES is '4,5'.* container's NPUs from 0"),
    ],
)
def test_an_npu_that_is_not_visible_is_named(machine, table, variable, message):
    machine([4, 5], variable)
    with pytest.raises(InputError, match=message):
        plan_job(table([4, 6]))
