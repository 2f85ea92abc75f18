"""Finds out what the vectors of a run folder, a model file or a checkpoint were trained on."""

from __future__ import annotations

from pathlib import Path

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import Fingerprints, TrainingData
from mindvec.data.seen.storage import FILE_NAME, read_training_data
from mindvec.errors import InputError
from mindvec.inputs.kinds import kind_of
from mindvec.installation import has_full_package
from mindvec.io.tensor_file import Arrays
from mindvec.progress import notice
from mindvec.runs.kept_events import KeptEvents
from mindvec.runs.run_folder import newest_checkpoint
from mindvec.settings.config import Config
from mindvec.settings.run_ids import owner, places_of, run_settings
from mindvec.vectors.model_file import sketch_in


def training_data_of(source: Path, later_runs: tuple[Path, ...] = ()) -> TrainingData:
    """Returns the stored fingerprints. If a run has none, its other files give them.

    `later_runs` are the folders whose settings led to `source`.
    """
    if sketch := sketch_in(source):
        return sketch
    folder, run_id = run_of(source)
    config = run_settings(folder) if folder else None
    for path in _files_of(folder, run_id):
        if stored := read_training_data(path, run_id):
            return stored
    is_own = config and (not run_id or run_id == config.record.run_id)
    if not (folder and config and is_own) or folder.resolve() in later_runs:
        return TrainingData([], False)
    runs = [recovered] if (recovered := _recovered(folder, config)) else []
    if not runs:
        notice(f"Warning: {folder} has no fingerprints or prepared data to show what it trained on")
    earlier = [Path(path) for path in (config.pre_trained, config.teacher) if path]
    is_complete = bool(runs) and not earlier  # those paths may hold other vectors by now
    for path in filter(Path.exists, earlier):
        runs += training_data_of(path, (*later_runs, folder.resolve())).runs
    return TrainingData(runs, is_complete)


def kept_events_of(source: Path) -> KeptEvents:
    """Returns what the run that wrote `source` kept for a refresh."""
    folder, run_id = run_of(source)
    found = (KeptEvents.read(path, run_id) for path in _files_of(folder, run_id))
    return next((kept for kept in found if kept.histories or kept.carried), KeptEvents())


def _files_of(folder: Path | None, run_id: str | None) -> list[Path]:
    """Lists where a run's training_data.safetensors may be."""
    config = run_settings(folder) if folder else None
    places = places_of(folder, config.w2v_emb_save_dir if config else None) if folder else []
    if run_id:  # a later run may have moved the file
        places += [moved for place in places for moved in sorted(place.glob("earlier-*"))]
    return [place / FILE_NAME for place in places]


def run_of(source: Path) -> tuple[Path | None, str | None]:
    """Returns the folder of the run that wrote `source`, and the run's id, where they are known."""
    if source.is_dir() and (config := run_settings(source)):
        return source, config.record.run_id
    if source.is_dir() and not (source / "vectors.txt").exists():
        source = newest_checkpoint(source) or source
    if source.suffix == ".ckpt":
        return _run_of_checkpoint(source)
    if source.is_dir() or source.name == "vectors.txt":
        folder = source if source.is_dir() else source.parent
        return folder, owner(folder, "vectors")
    return None, None


def _run_of_checkpoint(path: Path) -> tuple[Path | None, str | None]:
    from mindvec.runs.checkpoints import Checkpoint  # imports MindSpore

    run_id = owner(path.parent, "checkpoints")
    for folder in path.absolute().parents[:3]:  # as far as RUN/checkpoints/earlier-1
        if run_id and (folder / "config.yaml").exists():
            return folder, run_id
    checkpoint = Checkpoint.load(path)
    folder = Path(checkpoint.config.output_dir)
    return (folder, checkpoint.run_id) if checkpoint.run_id else (None, None)


def _recovered(folder: Path, config: Config) -> Fingerprints | None:
    """Takes the fingerprints from the prepared data and the checkpoint, if they still exist."""
    if not has_full_package():
        return None

    def checkpoint() -> tuple[list[str], Arrays]:
        from mindvec.runs.checkpoints import Checkpoint

        if not (path := newest_checkpoint(folder)):
            return [], {}
        stored = Checkpoint.load(path)
        return stored.vocabulary.words, stored.arrays

    try:
        return kind_of(config).recovered_fingerprints(_prepared_data(folder, config), checkpoint)
    except InputError:  # scoring needs neither of those files, so they may be damaged
        return None


def _prepared_data(folder: Path, config: Config) -> PreparedCorpus | None:
    """Finds the prepared data with the run's words and counts, which pre-trained words follow."""
    if not (listed := folder / "vocab.tsv").is_file():
        return None
    vocabulary = listed.read_bytes()
    for records in folder / "records", *([Path(config.ms_dir)] if config.ms_dir else []):
        for path in sorted(records.glob("blocks-*/vocab.tsv")):
            if vocabulary.startswith(path.read_bytes()):
                return PreparedCorpus(path.parent)
    return None
