"""What a launcher tells a rank through the environment."""

from __future__ import annotations

import os
import socket

from mindvec.distributed import slurm
from mindvec.errors import InputError

DEFAULT_PORT = 8118


def adopt_slurm() -> None:
    """Under `srun`, sets the variables of a launcher, unless one has already named this rank."""
    told = {} if os.environ.get("RANK_ID") else slurm.rank_variables()
    if os.environ.get("RANK_SIZE") in (None, told.get("RANK_SIZE")):
        os.environ.update({name: value for name, value in told.items() if not os.environ.get(name)})


def number_from(name: str, default: int | None = None, least: int = 0) -> int:
    text = os.environ.get(name, "").strip()
    if not text and default is not None:
        return default
    if not text.isdecimal() or int(text) < least:
        found = f"is {text!r}" if text else "is not set"
        raise InputError(
            f"{name} must be a whole number of at least {least}, but {found}. "
            "Start a job with RANK_SIZE=N scripts/run_distribute_train.sh, or with srun"
        )
    return int(text)


def rank_and_size() -> tuple[int, int]:
    size = number_from("RANK_SIZE", least=1)
    rank = number_from("RANK_ID", 0 if size == 1 else None)
    if rank >= size:
        raise InputError(f"RANK_ID is {rank}, but must be below RANK_SIZE, which is {size}")
    return rank, size


def ranks_on_this_machine() -> int:
    return number_from("LOCAL_RANK_SIZE", number_from("RANK_SIZE", least=1), least=1)


def local_rank() -> int:
    """Returns a number that no other rank of this machine has, modulo their count."""
    return number_from("LOCAL_RANK", rank_and_size()[0])


def master_address() -> tuple[str, int]:
    """Returns the first machine's IP address, since MindSpore's scheduler takes no host name."""
    port = number_from("MASTER_PORT", DEFAULT_PORT, least=1)
    if port > 65_535:
        raise InputError(f"MASTER_PORT must be at most 65535, not {port}")
    return _ip_address(os.environ.get("MASTER_ADDR") or "127.0.0.1", port), port


def _ip_address(host: str, port: int) -> str:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"cannot find the machine {host!r} of MASTER_ADDR: {reason}") from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def usable_port(host: str, port: int) -> int:
    """Returns the port if this machine can listen on it, or for port 0 any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise InputError(
            f"the first machine cannot listen on {host}:{port} ({error.strerror}). "
            "Check MASTER_ADDR and MASTER_PORT"
        ) from None
