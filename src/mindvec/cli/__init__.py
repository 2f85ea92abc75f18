"""The command line. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from mindvec.cli import mindspore_log
from mindvec.cli.arguments import parse
from mindvec.errors import InputError, MindvecError, is_out_of_room
from mindvec.installation import naming_missing_packages, require_full_package
from mindvec.io.protection import own_protection
from mindvec.progress import close_rank_log, report_end, report_error


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command. Its exit status is 2 for a bad setting or input, and 1 for other failures."""
    atexit.register(gc.freeze)  # or Python would search all of MindSpore's objects for garbage
    gc.set_threshold(10_000)  # imports make very many objects, and next to no garbage
    status = _run(argv)
    if status and os.environ.get("MS_ROLE") == "MS_WORKER":
        from mindvec.distributed.scheduler import leave_job

        leave_job(status)
    close_rank_log()
    return status


def _run(argv: Sequence[str] | None) -> int:
    mindspore_log.silence()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        module, function = arguments.command
        with naming_missing_packages("this command"), own_protection(covers_all_reads=True):
            _check_installation(module, vars(arguments))
            getattr(importlib.import_module(f"mindvec.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # such as `| head`
        _discard_output()
    except (MindvecError, OSError, MemoryError) as error:
        reason = f"cannot write: {error}" if is_out_of_room(error) else error
        report_error(str(reason) or "out of memory")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        report_end("mindvec: interrupted")
        return 130
    return 0


def _discard_output() -> None:
    """Keeps Python from failing once more on standard output as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _check_installation(module: str, flags: dict[str, object]) -> None:
    """Fails now for a package that the command would import only after a wait or a write."""
    if module in ("training", "checking") or flags.get("probe"):
        require_full_package("this command")
    elif any(map(flags.get, ("events", "user", "all_users"))):
        importlib.import_module("duckdb")
