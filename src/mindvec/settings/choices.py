"""The settings while they are being resolved. No other code asks whether a setting was given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from mindvec.settings.config import CHOSEN_BY_SIZE, Config
from mindvec.settings.config_file import Choice

# A run's other choices follow from its machine and its text, so a new run makes them again.
_KEPT_FROM_CONFIG_FILE = (
    *("device_target", "engine", "lr", "end_lr", "shared_negatives", "fixed_point", "threads"),
    "bands",
)
_KEPT_ON_ANY_RANKS = "subwords", "min_ngram", "max_ngram", *CHOSEN_BY_SIZE


class Choices(dict[str, Any]):
    """Each setting's value so far. The user's value comes first, and then an earlier choice."""

    def __init__(self, config: Config, decided: Mapping[str, Choice], ranks: int) -> None:
        self.given, saved = config.given, config.record.choices
        if saved:  # version 0.1 had no bands
            saved = {"bands": Choice(False, "the stored run had no bands"), **saved}
        super().__init__(config.model_dump() | self.given)
        self["deterministic"] = self.given.get("deterministic", False)  # a run may have chosen it
        has_same_ranks = saved.get("ranks", Choice("1", "")).value == str(ranks)
        kept = [name for name in _KEPT_FROM_CONFIG_FILE if has_same_ranks and name in saved]
        kept += [name for name in _KEPT_ON_ANY_RANKS if name in saved]
        recorded = {name: Choice(self[name], saved[name].because) for name in kept}
        earlier = recorded | dict(decided)
        self.earlier = {n: c for n, c in earlier.items() if c.value not in (None, "auto")}
        self.proposed: dict[str, Choice] = {}
        self.reasons: dict[str, str] = {}
        self.warnings: list[str] = []
        self._lists_everything = config.record.run_id == ""  # as runs of versions 1 to 3 did

    def default(self, name: str, value: Any, because: str, keeps_earlier: bool = True) -> None:
        """Chooses a setting's value, unless the user gave one or an earlier choice stands."""
        if name not in self.given:
            earlier = self.earlier.get(name) if keeps_earlier else None
            self[name], self.reasons[name] = earlier or (value, because)

    def propose(self, name: str, value: Any, because: str) -> None:
        """Offers an input's own default to the later rule that chooses the setting."""
        self.proposed[name] = Choice(value, because)

    def require(self, name: str, value: Any, because: str) -> None:
        """Sets the only value that is possible, with a warning if the user gave another."""
        if name in self.given:
            if self[name] == value:
                return
            if not self._lists_everything:
                self.warnings.append(f"{name} is {value}, and not {self[name]}, because {because}")
        self[name], self.reasons[name] = value, because

    def reason_to_keep_default(self, name: str) -> str | None:
        """Says why a setting does not follow the size of the input, or returns None."""
        if self["pre_trained"] and name == "center_vectors":
            return "the result stays in the pre-trained vectors' space, so no mean is subtracted"
        if self["pre_trained"]:
            return "the run starts from pre-trained vectors"
        is_slow = (self["engine"], self["device_target"]) == ("graph", "CPU")
        if is_slow and name != "center_vectors":
            return "a higher value would take long to train with the graph engine on a CPU"
        lengths = [other for other in ("data_epoch", "decay_step") if other in self.given]
        return f"{lengths[0]} is given" if name == "train_epoch" and lengths else None
