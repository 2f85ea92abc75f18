"""The run folder: where each of a run's results goes."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mindvec import files
from mindvec.config import Config
from mindvec.corpus import phrases
from mindvec.errors import InputError
from mindvec.progress import notice
from mindvec.vectors import unseen_words
from mindvec.vectors.loading import run_settings

if TYPE_CHECKING:
    from mindvec.runs.checkpoints import Checkpoint

_CHECKPOINT_NAME = re.compile(r"skipgram-\d{10}\.ckpt")


class RunFolder:
    def __init__(self, config: Config) -> None:
        self.root = root = Path(config.output_dir)
        self.records = Path(config.ms_dir or root / "records")
        self.checkpoints = Path(config.ckpt_dir or root / "checkpoints")
        self.vectors = Path(config.w2v_emb_save_dir or root, "vectors.txt")
        self.subwords = self.vectors.with_name(unseen_words.FILE_NAME)
        self.phrases = root / phrases.FILE_NAME
        self.vocabulary = root / "vocab.tsv"
        self.config = root / "config.yaml"
        self.metrics = root / "metrics.json"
        self.results = [self.vectors, self.subwords, self.vocabulary, self.phrases]
        self.results += [self.config, self.metrics]
        self.folders = [root, self.checkpoints, self.vectors.parent, self.records]

    def checkpoint_at(self, step: int) -> Path:
        return self.checkpoints / f"skipgram-{step:010}.ckpt"

    def saved_checkpoints(self) -> list[Path]:
        """Oldest first."""
        return checkpoints_in(self.checkpoints)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folders, and keeps other runs out of them."""

        def refuse() -> None:
            raise InputError(f"another run is using {folder}. Give this one its own output_dir")

        with contextlib.ExitStack() as locks:
            folders = [self.root, self.checkpoints, self.vectors.parent]
            for folder in {folder.resolve(): folder for folder in folders}.values():
                files.make_folder(folder)
                locks.enter_context(files.locked(folder / ".run.lock", refuse))
                files.remove_unfinished_writes(folder, "skipgram-", *(p.name for p in self.results))
            yield

    def set_aside_earlier_run(self) -> None:
        """Moves each earlier result to a subfolder `earlier-N` of the folder that holds it."""
        results = [path for path in self.results if path.exists()] + self.saved_checkpoints()
        if not results:
            return
        folders = {self.root, self.checkpoints, self.vectors.parent}
        free = (f"earlier-{number}" for number in itertools.count(1))
        name = next(n for n in free if not any((folder / n).exists() for folder in folders))
        for path in results:
            (path.parent / name).mkdir(exist_ok=True)
            path.rename(path.parent / name / path.name)
        names = ", ".join(
            dict.fromkeys(p.name if p.suffix != ".ckpt" else "checkpoints" for p in results)
        )
        places = sorted({str(path.parent / name) for path in results})
        notice(f"To overwrite nothing, moved {names} to {' and '.join(places)}")


def newest_checkpoint(folder: Path) -> Path | None:
    """Of a checkpoint folder or a run folder."""
    config = run_settings(folder)
    moved = Path(config.ckpt_dir) if config and config.ckpt_dir else folder
    places = [folder, folder / "checkpoints", *([moved] if moved.is_absolute() else [])]
    return next((found[-1] for found in map(checkpoints_in, places) if found), None)


def open_checkpoint(path: Path) -> Checkpoint:
    """Of a folder, the newest. Only this imports MindSpore."""
    if path.is_dir():
        if not (newest := newest_checkpoint(path)):
            raise InputError(f"{path} holds no checkpoint")
        path = newest
    elif not path.exists():
        raise InputError(f"{path} does not exist")
    from mindvec.runs.checkpoints import Checkpoint

    return Checkpoint.load(path)


def checkpoints_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.ckpt") if _CHECKPOINT_NAME.fullmatch(path.name))
