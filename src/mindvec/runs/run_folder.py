"""The run folder: where each of a run's results goes."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindvec.data.seen import storage
from mindvec.errors import InputError
from mindvec.inputs.kinds import kind_of
from mindvec.installation import require_full_package
from mindvec.io import writing
from mindvec.io.file_search import files_named_by
from mindvec.io.protection import protect, protected_files, require_replaceable
from mindvec.progress import notice
from mindvec.recommend import recommender
from mindvec.settings import run_record
from mindvec.settings.config import Config, digest_of
from mindvec.settings.config_file import PLAIN_DEFAULT, Choice, Record, settings_as_yaml
from mindvec.settings.declarations import Settings
from mindvec.settings.run_ids import (
    Kind,
    files_in,
    files_of_run,
    marker,
    owner,
    places_of,
    run_settings,
)
from mindvec.text import phrases
from mindvec.vectors import pooling, unseen_words
from mindvec.vectors.formats.npy import word_list_of
from mindvec.vectors.loading import companions_of, protect_run

if TYPE_CHECKING:
    from mindvec.runs.checkpoints import Checkpoint
    from mindvec.settings.run_spec import RunSpec


class RunFolder:
    def __init__(self, config: Settings) -> None:
        self.root = root = Path(config.output_dir)
        self.records = Path(config.ms_dir or root / "records")
        self.checkpoints = Path(config.ckpt_dir or root / "checkpoints")
        self.vectors = Path(config.w2v_emb_save_dir or root, "vectors.txt")
        self.subwords = self.vectors.with_name(unseen_words.FILE_NAME)
        self.recommender = self.vectors.with_name(recommender.FILE_NAME)
        self.training_data = self.vectors.with_name(storage.FILE_NAME)
        self.pooling = self.vectors.with_name(pooling.FILE_NAME)
        self.phrases = root / phrases.FILE_NAME
        self.vocabulary = root / "vocab.tsv"
        self.config = root / "config.yaml"
        self.metrics = root / "metrics.json"
        self.logs, self.tensorboard = root / "logs", root / "tensorboard"
        self.record = root / run_record.FILE_NAME
        self.results = [self.vectors, self.subwords, self.vocabulary, self.phrases]
        self.results += [self.recommender, self.training_data, self.config, self.metrics]
        self.results += [self.record, self.pooling]
        self.folders = [root, self.checkpoints, self.vectors.parent, self.records]

    def checkpoint_at(self, step: int) -> Path:
        return self.checkpoints / f"skipgram-{step:010}.ckpt"

    def checkpoints_to_resume(self) -> list[Path]:
        """Returns the checkpoints of the run that config.yaml describes, oldest first."""
        if not self.config.exists():
            return files_in(self.checkpoints, "checkpoints")
        run_id = Config.from_yaml(self.config).record.run_id
        found = files_of_run(run_id, "checkpoints", [self.checkpoints])
        if not found and files_in(self.checkpoints, "checkpoints"):
            raise InputError(
                f"cannot resume {self.root}: {self.checkpoints} holds another run's checkpoints. "
                "Name this run's checkpoint folder with --ckpt_dir, or start again without --resume"
            )
        return found

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folders, and keeps other runs out of them."""

        def refuse() -> None:
            raise InputError(f"another run is using {folder}. Give this run its own output_dir")

        with contextlib.ExitStack() as locks:
            folders = [self.root, self.checkpoints, self.vectors.parent]
            for folder in {folder.resolve(): folder for folder in folders}.values():
                writing.make_folder(folder)
                locks.enter_context(writing.locked(folder / ".run.lock", refuse))
                writing.remove_unfinished_writes(
                    folder, "skipgram-", *(p.name for p in self.results)
                )
            yield

    def protect_inputs(self, spec: Settings) -> None:
        """Protects the files that the settings name, and refuses a run whose results are inputs.

        The readers have protected what they found. Earlier vectors may lie in this very folder,
        since they are set aside before anything is written.
        """
        named = run_record.named_inputs(spec, run_record.DATA_SETTINGS)
        protect(path for path in named if path.is_file())
        require_replaceable(*self.results, *files_in(self.checkpoints, "checkpoints"))
        own = {folder.resolve() for folder in self.folders}
        for path in files_named_by(Path(spec.eval_data_dir)) if spec.eval_data_dir else []:
            if own.isdisjoint(path.resolve().parents):
                protect([path])
        results = {path.resolve() for path in self.results}
        for path in run_record.named_inputs(spec, run_record.VECTOR_SETTINGS):
            stored = path / "vectors.txt"
            is_run = path.is_dir()
            files = [stored, *companions_of(path, stored)] if is_run else [path, word_list_of(path)]
            is_own = path.suffix == ".ckpt" and path.resolve().parent in own
            protect(f for f in files if not is_own and f.exists() and f.resolve() not in results)

    def take_over(self, spec: RunSpec, resumes: bool) -> None:
        """Moves other runs' results to a subfolder, and writes this run's id and settings."""
        results: dict[Kind, list[Path]] = {
            "vectors": [
                self.vectors,
                self.subwords,
                self.recommender,
                self.training_data,
                self.pooling,
            ],
            "checkpoints": files_in(self.checkpoints, "checkpoints"),
        }
        folders: dict[Kind, Path] = {
            "vectors": self.vectors.parent,
            "checkpoints": self.checkpoints,
        }
        earlier = [] if resumes else [self.vocabulary, self.phrases, self.config, self.metrics]
        earlier += [] if resumes else [self.record]
        for kind, folder in folders.items():
            is_own = resumes and owner(folder, kind) in (None, spec.run_id)
            if not is_own and any(path.exists() for path in results[kind]):
                earlier += [*results[kind], marker(folder, kind)]
        earlier += [] if resumes else [self.root / "report.html"]
        earlier += list(map(writing.checksum_file_of, earlier))
        self._set_aside([path for path in earlier if path.exists()])
        before = run_settings(self.root)  # there is still one only if the run resumes
        writing.write_text(self.config, _saved_settings(spec, before.given if before else {}))
        inputs = sorted(str(path) for path in protected_files() if path.is_file())
        run_record.RunRecord(spec.run_id, spec.tokenizer, inputs).write(self.root)
        for kind, folder in folders.items():
            writing.write_text(marker(folder, kind), f"{spec.run_id}\n")

    def _set_aside(self, paths: list[Path]) -> None:
        """Moves each file to a subfolder `earlier-N` of the folder that holds it."""
        if not paths:
            return
        folders = {self.root, self.checkpoints, self.vectors.parent}
        free = (f"earlier-{number}" for number in itertools.count(1))
        name = next(n for n in free if not any((folder / n).exists() for folder in folders))
        for path in paths:
            (path.parent / name).mkdir(exist_ok=True)
            path.rename(path.parent / name / path.name)
        names = (
            "checkpoints" if p.suffix == ".ckpt" else p.name for p in paths if p.name[0] != "."
        )
        places = " and ".join(sorted({str(path.parent / name) for path in paths}))
        notice(f"Moved the earlier run's {', '.join(dict.fromkeys(names))} to {places}")


def _saved_settings(spec: RunSpec, given_before: dict[str, Any]) -> str:
    """Returns the text of config.yaml.

    Folders outside the run folder get absolute paths, so that they are found from anywhere.
    """
    given = {n: value for n, value in given_before.items() if n in spec.reasons} | spec.given
    given |= {
        n: str(Path(given[n]).absolute()) for n in ("ckpt_dir", "w2v_emb_save_dir") if n in given
    }
    kind = kind_of(spec)
    if kind.is_read_again and (path := Path(getattr(spec, kind.setting))).exists():
        given[kind.setting] = str(path.absolute())
    chosen = {
        n: Choice(value, PLAIN_DEFAULT) for n, value in spec.settings().items() if n not in given
    }
    chosen |= spec.choices
    for name in ("resume", "run_distribute"):
        given.pop(name, None)
        chosen[name] = Choice(False, "each command sets this anew")
    if "device_id" in spec.reasons:
        chosen["device_id"] = Choice(0, "each rank takes its own device")
    return settings_as_yaml(given, Record(spec.run_id, digest_of(given), chosen))


def newest_checkpoint(folder: Path) -> Path | None:
    """Returns the newest checkpoint in a folder of checkpoints, or of a run folder's own run."""
    config = run_settings(folder) or Config()
    places = [folder, *places_of(folder / "checkpoints", config.ckpt_dir)]
    found = files_of_run(config.record.run_id, "checkpoints", places)
    return found[-1] if found else None


def open_checkpoint(path: Path) -> Checkpoint:
    """Opens a checkpoint, or a folder's newest, with a warning if it is of doubtful use."""
    config = run_settings(path) if path.is_dir() else None
    folder = path if config else (path if path.is_dir() else path.parent).absolute().parent
    if path.is_dir():
        if not (newest := newest_checkpoint(path)):
            raise InputError(f"{path} holds no checkpoint")
        path = newest
    elif not path.exists():
        raise InputError(f"{path} does not exist")
    require_full_package(f"reading the checkpoint {path}")
    from mindvec.runs.checkpoints import Checkpoint  # imports MindSpore

    checkpoint = Checkpoint.load(path)
    protect([path])
    protect_run(folder, config, folder / "vectors.txt")
    if not config:  # the run folder is likely to be above the folder of checkpoints
        run_record.protect_inputs_of_run(folder, checkpoint.config, checkpoint.run_id)
    ids = checkpoint.run_id, config and config.record.run_id
    if all(ids) and ids[0] != ids[1]:
        notice(f"Warning: {path} belongs to run {ids[0]}, but config.yaml belongs to run {ids[1]}")
    if warning := checkpoint.quality_warning():
        notice(f"Warning: {path}: {warning}")
    return checkpoint
