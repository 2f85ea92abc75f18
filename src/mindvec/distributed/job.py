"""Works out, and checks, the job that `mindvec launch` is to start on this machine."""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass
from pathlib import Path

import psutil

from mindvec.distributed.environment import (
    master_address,
    number_from,
    ranks_on_this_machine,
    usable_port,
)
from mindvec.distributed.rank_table import Server, read_rank_table
from mindvec.distributed.visible_devices import VARIABLE, visible_npus
from mindvec.errors import InputError


@dataclass(frozen=True)
class Job:
    size: int
    node_rank: int
    device_ids: list[int]  # of this machine's ranks, as places among the visible devices
    master: str
    port: int
    rank_table: Path | None = None

    @property
    def local_ranks(self) -> range:
        first = self.node_rank * len(self.device_ids)
        return range(first, first + len(self.device_ids))


def plan_job(rank_table: Path | None) -> Job:
    master, port = master_address()
    if rank_table:
        servers = read_rank_table(rank_table)
        size, machines = sum(len(server.device) for server in servers), len(servers)
        if number_from("RANK_SIZE", size) != size:
            raise InputError(
                f"RANK_SIZE is {os.environ['RANK_SIZE']}, but {rank_table} has {size} ranks"
            )
        own_server = _own_server(servers) if machines > 1 else 0
        first_address = servers[0].address
    else:
        size, local = number_from("RANK_SIZE", least=1), ranks_on_this_machine()
        if size % local:
            raise InputError(f"RANK_SIZE {size} must be a multiple of LOCAL_RANK_SIZE {local}")
        machines = size // local
        own_server, first_address = 0 if machines == 1 else None, None

    if machines > 1 and not os.environ.get("MASTER_ADDR") and not (master := first_address or ""):
        in_table = ", or a host_ip for it in the rank table" if rank_table else ""
        raise InputError(
            f"a job on several machines needs MASTER_ADDR, the first machine's address{in_table}"
        )
    if own_server is None and not os.environ.get("NODE_RANK"):
        in_table = ", or this machine's address as one server's host_ip" if rank_table else ""
        raise InputError(
            f"a job on several machines needs NODE_RANK, this machine's number from 0{in_table}"
        )
    node_rank = number_from("NODE_RANK", own_server)
    if node_rank >= machines:
        raise InputError(f"NODE_RANK is {node_rank}, but the job has {machines} machine(s)")
    if node_rank == 0:
        port = usable_port(master, port if machines > 1 or "MASTER_PORT" in os.environ else 0)
    if rank_table:
        ids = _places([device.device_id for device in servers[node_rank].device], rank_table)
        return Job(size, node_rank, ids, master, port, rank_table.resolve())
    return Job(size, node_rank, list(range(local)), master, port)


def _own_server(servers: list[Server]) -> int | None:
    """Returns the number of the one server that has an address or the name of this machine."""
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    found = [
        number
        for number, server in enumerate(servers)
        if server.address in own or server.server_id == socket.gethostname()
    ]
    return found[0] if len(found) == 1 else None


def _places(physical_ids: list[int], rank_table: Path) -> list[int]:
    """Returns the ids by which a process selects the NPUs that a rank table names.

    The table itself must keep its physical ids. HCCL looks up the physical id of the NPU that a
    rank has selected, and refuses a table that gives that rank another.
    """
    if (visible := visible_npus()) is None:
        return physical_ids
    if hidden := [device for device in physical_ids if device not in visible]:
        message = (
            f"the rank table {rank_table} names device {hidden[0]}, which is not visible. "
            f"The physical ids of the visible NPUs are {visible}"
        )
        if selection := os.environ.get(VARIABLE):
            message += (
                f". {VARIABLE} is {selection!r}. It must be in ascending order, "
                "and in a container it counts the container's NPUs from 0"
            )
        raise InputError(message)
    return [visible.index(device) for device in physical_ids]
