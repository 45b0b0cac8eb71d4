"""The front door: pages, the command line and notebooks all ask a Study."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cutline.core.arrays import Floats, Ints
from cutline.core.audit import signs
from cutline.core.audit.catalogue import CHECKS
from cutline.core.audit.finding import Finding, worst_first
from cutline.core.audit.leaks import screen
from cutline.core.audit.remedies import Side, remedy, side_of
from cutline.core.decision import explain, what_if
from cutline.core.decision.decision import Decision, decide, near_best, price_of_limits
from cutline.core.decision.expected_loss import ExpectedLoss, expected_loss
from cutline.core.decision.problem import Problem
from cutline.core.decision.question import AnyCosts, Constraints, Question, Scenario, Wording
from cutline.core.decision.scenarios import side_by_side
from cutline.core.decision.segments import by_segment
from cutline.core.decision.stakes import cost_columns
from cutline.core.errors import InputError
from cutline.core.evaluation import contest, metrics
from cutline.core.evaluation.comparison import Comparison
from cutline.core.evaluation.metrics import Metric
from cutline.core.evaluation.risk_maps import reweighted
from cutline.core.fitting.engine import Job
from cutline.core.progress import Progress, silent
from cutline.core.settings import Sampling
from cutline.core.stages import Stages
from cutline.core.words import counted

if TYPE_CHECKING:
    from cutline.core.deployment.policy import Policy


class Study(Stages):
    """A table, what its columns mean and how it is scored, with every question it can answer.

    Study(frame, target="churned").decide(Costs(fn=600, fp=50, tp=50))
    """

    @cached_property
    def _findings(self) -> dict[str, list[Finding]]:
        return {}

    def metrics(self, decision: Decision) -> dict[str, Metric]:
        """Every metric; those that need a threshold are counted on all rows at the decision's."""
        found = self.score_metrics | metrics.at_point(self.ranking, decision.index)
        return {name: found[name] for name in metrics.TITLES if name in found}

    def check(self, question: Question) -> "Study":
        """Refuse unusable costs or limits before any time goes into fitting."""
        Problem.of(replace(self._rows, scores=self._rows.labels.astype(float)), question)
        return self

    def decide(
        self,
        costs: AnyCosts | Question,
        constraints: Constraints | None = None,
        *,
        threshold: float | Literal["nobody"] | None = None,
        base_rate: float | None = None,
        wording: Wording | None = None,
    ) -> Decision:
        if not isinstance(costs, Question):
            costs = Question(
                costs, constraints or Constraints(), threshold, base_rate, wording or Wording()
            )
        return decide(self.ranking, costs)

    def risk_at(self, decision: Decision, points: Ints) -> Floats:
        """The calibrated risk at points of the curve, at the decision's base rate."""
        scores = self.ranking.curve.thresholds[np.maximum(points, 1)]
        return reweighted(self.calibration.risk_map(scores), decision.problem.weights)

    def expected_loss(self, decision: Decision) -> ExpectedLoss:
        """The rule that weighs each row's risk by its own costs, against the one threshold."""
        names = tuple(map(self.table.column, cost_columns(decision.question.costs)))
        if not names:
            raise InputError("Flagging by expected loss needs a cost that is a column.")
        for name, found in screen(self.data.frame, names, self.data.labels).items():
            if name in self.data.roles.known_late or (
                found.finding
                and found.finding.severity == "certain"
                and name not in self.data.roles.keep
            ):
                raise InputError(
                    f"Flagging by expected loss would cheat here: '{name}' is known only with the "
                    "outcome."
                )
        return expected_loss(decision, reweighted(self.calibration.risk, decision.problem.weights))

    def offered_expected_loss(self, decision: Decision) -> ExpectedLoss | None:
        """The same, or None where that rule does not apply."""
        try:
            return self.expected_loss(decision)
        except InputError:
            return None

    def remarks(self, decision: Decision) -> list[str]:
        """How firm the decision is, and what could improve on it."""
        remarks = [explain.as_good(decision, *near_best(decision))]
        if decision.problem.limits.binding:
            remarks.append(explain.price(decision, price_of_limits(decision)))
        extras = (what_if.steady_ratios(decision), self.offered_expected_loss(decision))
        return remarks + [extra.summary for extra in extras if extra]

    def net_benefit(self, decision: Decision, risks: Floats | None = None) -> pd.DataFrame:
        """A decision curve, on calibrated risks."""
        weights = decision.problem.weights
        risk = reweighted(self.calibration.risk, weights)
        if risks is None:
            risks = np.linspace(
                0, np.clip(np.quantile(risk[self.ranking.labels], 0.9), 0.01, 0.95), 81
            )[1:]
        return what_if.net_benefit(self.ranking.labels, risk, np.asarray(risks), weights)

    def side_by_side(self, scenarios: Sequence[Scenario]) -> pd.DataFrame:
        return side_by_side(self.ranking, scenarios)

    def segments(self, decision: Decision, column: str) -> pd.DataFrame:
        assert self.ranking.frame is not None
        return by_segment(decision, self.ranking.frame[self.table.column(column)])

    def audit(
        self, decision: Decision | None = None, *, refit: bool = True, progress: Progress = silent
    ) -> list[Finding]:
        """Worst first. Without `refit`, the slow checks appear only if they have already run."""
        self.fit(progress)
        for name, check in CHECKS.items():
            applies = (self.has_model or not check.needs_model) and (refit or not check.refits)
            if check.run and applies and name not in self._findings:
                progress(0.0, f"Checking: {check.title.lower()}")
                self._findings[name] = check.run(self, progress)
        later = [finding for found in list(self._findings.values()) for finding in found]
        return worst_first(
            [*self.setup.findings, *later, *signs.empty_flags(self.ranking, decision)]
        )

    def impact(self, finding: Finding, question: Question | None = None) -> list[Side]:
        """The score and the saving without a finding's problem, and with it."""
        if (change := remedy(finding, self.data.roles)) is None:
            return []
        other = Study.of(self.table, change.roles, self.recipe)
        clean, flawed = (self, other) if finding.handled else (other, self)
        return [side_of("Without", clean, question), side_of("With", flawed, question)]

    def compare(self, *arguments: Any, **options: Any) -> Comparison:
        """The finished comparison. It takes what `comparing` takes."""
        return deque(self.comparing(*arguments, **options), maxlen=1)[0]

    def comparing(
        self,
        models: Sequence[Any] = ("logistic",),
        strategies: Sequence[str] | None = None,
        *,
        scores: Sequence[str] = (),
        costs: AnyCosts | Question | None = None,
        sampling: Sampling | None = None,
        progress: Progress = silent,
    ) -> Iterator[Comparison]:
        """The comparison each time it grows. A model is a name or a scikit-learn estimator;
        `scores` are further ready score columns to set against the study's own."""
        question = costs if costs is None or isinstance(costs, Question) else Question(costs)
        if question:
            self.check(question)
        if self.data.roles.score:
            names = list(dict.fromkeys([self.data.roles.score, *map(self.table.column, scores)]))
            if blank := int(self.data.frame[names].isna().any(axis=1).sum()):
                raise InputError(
                    "A paired comparison needs every score in every row, but "
                    f"{counted(blank, 'row')} lack one."
                )
            yield contest.compare_scores({name: self._ready(name) for name in names}, question)
            return
        auto = [Job("logistic"), Job("boosting")]
        models = [
            self._best_of(auto, progress).job.name if isinstance(m, str) and m == "auto" else m
            for m in models
        ]
        jobs = contest.plan(models, strategies)
        skipped = {} if strategies else contest.too_slow(self.engine, jobs)
        yield from contest.run_contest(
            self.engine,
            self._rows,
            jobs,
            skipped,
            sampling or self.recipe.sampling,
            question,
            progress,
        )

    def policy(
        self,
        decision: Decision,
        rule: Literal["threshold", "expected_loss"] = "threshold",
        progress: Progress = silent,
    ) -> "Policy":
        """The decision with the model refitted on all rows, ready for new cases."""
        from cutline.core.deployment.export import build_policy

        return build_policy(self, decision, rule, progress)
