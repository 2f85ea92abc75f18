"""What a run does: every setting with its final value. Training sees nothing else."""

from __future__ import annotations

from typing import Any, Literal

from mindvec.settings.config_file import Choice
from mindvec.settings.declarations import SETTINGS, Settings


class RunSpec(Settings):
    device_target: Literal["Ascend", "GPU", "CPU"]
    engine: Literal["fused", "graph"]
    lr: float
    end_lr: float
    threads: int
    batch_size: int  # the length of a step

    rounds_per_epoch: int  # ranks merge after each round, however long a step is
    merge_boost: float = 1.0  # see distributed/merging.py
    merges_whole_tables: bool = False  # after every round
    merges_late: bool = False  # while the next round trains
    float16_products: bool = False  # matrix products are in float16; the tables stay in float32
    checkpoints_every_epoch: bool = False  # even where runs/saving.py finds that too costly
    backend: str
    run_id: str
    ranks: int
    local_ranks: int

    given: dict[str, Any]
    reasons: dict[str, str]  # for each value that is neither the user's nor a plain default
    warnings: tuple[str, ...]

    @property
    def graph_device(self) -> str:
        """Where MindSpore runs the graph. The CUDA kernel is an operator on the host."""
        return "CPU" if self.engine == "fused" else self.device_target

    @property
    def number_format(self) -> str:
        return "int16" if self.fixed_point else "float32"

    @property
    def choices(self) -> dict[str, Choice]:
        return {name: Choice(getattr(self, name), why) for name, why in self.reasons.items()}

    def settings(self) -> dict[str, Any]:
        return self.model_dump(include=set(Settings.model_fields))


def training_settings(settings: Settings) -> dict[str, object]:
    """Returns what all ranks must share, and what a resumed run must keep."""
    files = {f"whether {n} is set": bool(getattr(settings, n)) for n in ("pre_trained", "teacher")}
    values = {
        name: getattr(settings, name) for name, own in SETTINGS.items() if own.shapes == "training"
    }
    # Where leaving a field out finds a column, the corpus's identity differs.
    return values | files | {n: None for n in ("text_field", "time_field") if values[n] == "none"}
