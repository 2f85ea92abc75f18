"""Runs a program as two real ranks that share no folder, as if on two machines."""

import os
import socket
import subprocess
import sys
from pathlib import Path


def run_on_two_ranks(arguments, tmp_path_factory, environment=()):
    """Returns the ranks' folders. The program may import the tests' own modules."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    job = {"RANK_SIZE": "2", "MASTER_PORT": str(port), "PYTHONPATH": os.pathsep.join(paths)}
    folders = [tmp_path_factory.mktemp("rank") for _ in range(2)]
    processes = [
        subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | dict(environment) | job | {"RANK_ID": str(rank)},
        )
        for rank, folder in enumerate(folders)
    ]
    try:
        assert [process.wait(400) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return folders
