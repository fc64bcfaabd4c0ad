"""What a run sets out to do: all that the metrics and the gate need beside the trials."""

from dataclasses import dataclass
from typing import Literal

from evalkit.cases.case import Case, Suite
from evalkit.gate.baseline import Baseline

SMOKE_SAMPLE = 15  # cases in a smoke run while none is tagged


@dataclass(frozen=True, kw_only=True)
class Plan:
    suite: Suite
    set_name: str
    k: int
    cases: tuple[Case, ...]
    runs: dict[str, int]  # planned trials, by case id
    baseline: Baseline | None = None
    model: str | None = None  # as configured
    model_gate: bool = False  # the model, configured or served, is not the baseline's
    carries: bool = False  # a base-branch run: it hands the baseline on, and open regressions stay red
    whole: bool = False  # every case of the suite is planned
    first_measurement: bool = False
    accept: frozenset[str] | Literal["all"] = frozenset()

    @property
    def full(self) -> bool:
        """Deep and wide enough to close an open finding about the whole suite."""
        return self.whole and self.set_name != "smoke"

    @property
    def tests_model(self) -> bool:
        """A model that was merged without passing is tested again by every run on the base branch."""
        return self.model_gate or (self.carries and self.baseline is not None and "model" in self.baseline.open)
