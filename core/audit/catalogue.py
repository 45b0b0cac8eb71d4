"""Every check, by the name that its findings carry, and the audit that runs them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from cutline.core.audit import refits, signs
from cutline.core.audit.defaults import Setup
from cutline.core.audit.finding import Finding, worst_first
from cutline.core.audit.together import reveal_together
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


def _together(given: CheckInputs) -> list[Finding]:
    if given.model is None:
        return []
    predictions = given.evaluation.predictions.at_base_rate(None)
    leaks = (each for each in given.setup.findings if each.check == "target_leak")
    asked = {name for finding in leaks for name in finding.columns}
    return [reveal_together(given.data, given.model, predictions, asked)]


def _shuffled_labels(given: CheckInputs) -> list[Finding]:
    return [refits.shuffled_labels(given.model, given.progress)] if given.model else []


CHECKS = {
    "target_leak": Check("A column that gives the outcome away"),
    "joint_leak": Check("Columns that give it away together", _together),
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

    @property
    def is_complete(self) -> bool:
        return all(name in self._known for name, c in CHECKS.items() if c.reads == "refits")
