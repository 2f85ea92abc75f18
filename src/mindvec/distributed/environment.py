"""What a launcher tells a rank through the environment."""

from __future__ import annotations

import os

from mindvec.errors import InputError

DEFAULT_PORT = 8118


def number_from(name: str, default: int | None = None, least: int = 0) -> int:
    text = os.environ.get(name, "").strip()
    if not text and default is not None:
        return default
    if not text.isdecimal() or int(text) < least:
        found = f"is {text!r}" if text else "is not set"
        raise InputError(
            f"{name} must be a whole number of at least {least}, but {found}. "
            "Start a job with RANK_SIZE=N scripts/run_distribute_train.sh"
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


def master_address() -> tuple[str, int]:
    port = number_from("MASTER_PORT", DEFAULT_PORT, least=1)
    if port > 65_535:
        raise InputError(f"MASTER_PORT must be at most 65535, not {port}")
    return os.environ.get("MASTER_ADDR") or "127.0.0.1", port
