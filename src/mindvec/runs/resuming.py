"""Finds the checkpoint that a run resumes from, and checks that it is of the same run."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from mindvec.data.ckpt_file import DamagedCheckpointError
from mindvec.data.prepared import PreparedCorpus
from mindvec.errors import InputError
from mindvec.inputs.kinds import kind_of
from mindvec.progress import notice
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.config_file import Choice
from mindvec.settings.run_ids import owner
from mindvec.settings.run_spec import RunSpec, training_settings
from mindvec.text.vocabulary import Vocabulary

_RATES = "lr", "end_lr"
_GIVEN_AGAIN = *_RATES, "walks_per_node"  # if the user set these, --resume needs them too


class Resumed(NamedTuple):
    path: Path
    checkpoint: Checkpoint

    @property
    def run_id(self) -> str | None:
        return owner(self.path.parent, "checkpoints") or self.checkpoint.run_id

    def choices(self) -> dict[str, Choice]:
        """Returns the values that the run trained with, as choices that it has already made."""
        saved = self.checkpoint
        values = saved.config.model_dump() | {"rounds_per_epoch": saved.place.rounds_per_epoch}
        # Up to version 3 no reasons were stored, and CBOW with subwords had a default rate of 0.04.
        is_cbow_with_subwords = values["model"] == "cbow" and values["subwords"]
        had_old_default = not saved.reasons and is_cbow_with_subwords and values["lr"] == 0.04
        return {
            name: Choice(value, saved.reasons.get(name, "the resumed run had this value"))
            for name, value in values.items()
            if name in saved.reasons or name not in _GIVEN_AGAIN or had_old_default
        }

    def require_same_run(self, spec: RunSpec, corpus: PreparedCorpus, teacher: str | None) -> None:
        """Refuses settings, a corpus or a teacher that differ from the checkpoint's.

        `teacher` is the identity of the teacher's vectors. Only chosen values may differ from
        before.
        """
        checkpoint = self.checkpoint
        saved, now = training_settings(checkpoint.config), training_settings(spec)
        may_differ = {*spec.reasons} - {"engine", "walks_per_node", *_RATES}
        may_differ |= {"shared_negatives"} if spec.backend != "cpu" else set()  # it has no effect
        fixed = [name for name in now if name not in may_differ]
        changes = [f"{n} was {saved[n]} and is {now[n]}" for n in fixed if saved[n] != now[n]]
        if not changes and not corpus.has_identity(checkpoint.corpus_identity):
            kind = kind_of(spec)
            how = (
                _change_of_text(checkpoint.vocabulary, corpus.vocabulary) if kind.has_words else ""
            )
            changes = [f"{kind.title} has changed{how}"]
            if spec.keep_words or checkpoint.settings.get("keep_words"):
                changes.append("or else the file keep_words has changed")
        if changes:
            advice = f"Give the same input as before, and --config {RunFolder(spec).config}"
            is_asked = "train_epoch" in spec.given or "data_epoch" in spec.given
            if is_asked and spec.passes > checkpoint.config.passes:
                advice = (
                    "The number of epochs is fixed when a run starts. To train its vectors "
                    "further, start a new run with "
                    f"--pre_trained {RunFolder(spec).root} and another seed"
                )
            raise InputError(f"cannot resume from {self.path}: {'; '.join(changes)}. {advice}")
        if checkpoint.teacher_identity not in (None, teacher):
            raise InputError(
                f"cannot resume from {self.path}: {spec.teacher} holds other vectors than the "
                "run's teacher did. Give the original teacher, or start again without --resume"
            )


def newest_undamaged(paths: list[Path]) -> Resumed | None:
    """Loads the newest checkpoint that is not damaged. `paths` come oldest first."""
    for path in reversed(paths):
        try:
            return Resumed(path, Checkpoint.load(path))
        except DamagedCheckpointError as error:
            if path == paths[0]:
                raise InputError(
                    f"{error}, and there is no earlier checkpoint. Start again without --resume"
                ) from None
            notice(f"Warning: {error}. Trying the checkpoint before it")
    return None


def _change_of_text(before: Vocabulary, now: Vocabulary) -> str:
    sizes = [f"{v.counts.sum():,} tokens of {len(v.seen_counts):,} words" for v in (before, now)]
    if sizes[0] != sizes[1]:
        return f" from {sizes[0]} to {sizes[1]}"
    return f" in its {'order' if before.tsv.startswith(now.tsv) else 'words'}"
