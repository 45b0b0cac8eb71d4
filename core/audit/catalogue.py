"""Every check, by the name that its findings carry, and the audit that runs them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from cutline.core.audit import refits, signs
from cutline.core.audit.defaults import Setup
from cutline.core.audit.finding import Finding, worst_first
from cutline.core.dataset.dataset import Dataset
from cutline.core.decision.decision import Decision
from cutline.core.evaluation.evaluation import Evaluation
from cutline.core.models.cross_validation import FittedModel
from cutline.core.progress import Progress


@dataclass(frozen=True, eq=False)
class CheckInputs:
    """What a check may look at. There is no `model` for ready scores."""

    setup: Setup
    model: FittedModel | None
    evaluation: Evaluation
    decision: Decision | None
    progress: Progress

    @property
    def data(self) -> Dataset:
        return self.setup.dataset


@dataclass(frozen=True)
class Check:
    """A check with no `run` sets defaults, so its findings come with the set-up.

    One that `reads` the data runs once, and so does one that refits the model, which is slow.
    One that reads the decision runs again for each.
    """

    title: str
    run: Callable[[CheckInputs], list[Finding]] | None = None
    reads: Literal["data", "decision", "refits"] = "data"


def _dominant_feature(given: CheckInputs) -> list[Finding]:
    if given.model is None:
        return []
    columns = [name for name in given.setup.strengths if name in given.data.features]
    return [refits.dominant_feature(refits.reliance(given.model, columns), given.data.roles.keep)]


def _shuffled_labels(given: CheckInputs) -> list[Finding]:
    return [refits.shuffled_labels(given.model, given.progress)] if given.model else []


CHECKS = {
    "target_leak": Check("A column that gives the outcome away"),
    "duplicates": Check("Repeated rows"),
    "entities": Check("The same entity in many rows"),
    "time": Check("Learning from the future"),
    "known_late": Check("Known too late", lambda given: signs.known_late(given.data)),
    "dummy": Check(
        "Better than guessing",
        lambda given: [signs.against_dummy(given.evaluation.metrics)],
        "decision",
    ),
    "row_order": Check(
        "Order of the rows", lambda given: [signs.row_order(given.data, given.setup.folds)]
    ),
    "already_resampled": Check(
        "Over-sampled before it came here", lambda given: [signs.already_resampled(given.data)]
    ),
    "dominant_feature": Check("One column carrying the model", _dominant_feature, "refits"),
    "shuffled_labels": Check("Shuffled labels", _shuffled_labels, "refits"),
    "empty_flags": Check(
        "Flagging nobody",
        lambda given: signs.empty_flags(given.evaluation.predictions, given.decision),
        "decision",
    ),
}


@dataclass(frozen=True, eq=False)
class Audit:
    """The checks of one set-up and model. It remembers the findings that no decision changes."""

    _known: dict[str, list[Finding]] = field(default_factory=dict)

    def run(self, given: CheckInputs, *, refit: bool) -> list[Finding]:
        """Worst first. Without `refit`, the slow checks appear only if they have already run."""
        findings = list(given.setup.findings)
        for name, check in CHECKS.items():
            if check.run and check.reads == "decision":
                findings += check.run(given)
            elif check.run and name not in self._known and (refit or check.reads != "refits"):
                given.progress(0.0, f"Checking: {check.title.lower()}")
                self._known[name] = check.run(given)
            findings += self._known.get(name, [])
        return worst_first(findings)
