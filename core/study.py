"""The front door: pages, the command line and notebooks all ask a Study."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike

from cutline.core.arrays import Floats, Ints
from cutline.core.audit import refits, signs
from cutline.core.audit.catalogue import CHECKS
from cutline.core.audit.defaults import Setup, honest_setup
from cutline.core.audit.finding import Finding, worst_first
from cutline.core.audit.leaks import screen
from cutline.core.audit.remedies import Side, remedy, side_of
from cutline.core.decision import explain, what_if
from cutline.core.decision.decision import Decision, decide, near_best, price_of_limits
from cutline.core.decision.expected_loss import ExpectedLoss, expected_loss
from cutline.core.decision.problem import Problem
from cutline.core.decision.question import AnyCosts, Constraints, Question, Scenario, Wording
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.scenarios import side_by_side
from cutline.core.decision.segments import by_segment
from cutline.core.decision.stakes import cost_columns
from cutline.core.decision.uncertainty import standard_error
from cutline.core.errors import InputError
from cutline.core.evaluation import contest, metrics
from cutline.core.evaluation.areas import pr_area, roc_area
from cutline.core.evaluation.calibration import Calibration
from cutline.core.evaluation.comparison import Comparison, judge
from cutline.core.evaluation.metrics import Metric
from cutline.core.evaluation.risk_maps import reweighted
from cutline.core.fitting.cache import Cache
from cutline.core.fitting.engine import Engine, Fit, Job
from cutline.core.fitting.features import Design, Feature, describe
from cutline.core.progress import Progress, silent
from cutline.core.settings import Reading, Recipe, Roles, Sampling
from cutline.core.tables.dataset import Dataset, assign_roles, numeric_column
from cutline.core.tables.table import TableLike, read_table
from cutline.core.words import counted, percent, quoted

if TYPE_CHECKING:
    from cutline.core.deployment.policy import Policy


@dataclass(frozen=True, eq=False)
class Fitted:
    job: Job
    fit: Fit


class Study:
    """A table, what its columns mean, and how it is scored. Each stage is worked out once.

    `source` is a DataFrame, a path or a file's bytes. The keywords after `sampling` are the
    fields of `Roles`: target, positive, score, group, time, split, drop, keep and so on.
    """

    def __init__(
        self,
        source: TableLike,
        *,
        reading: Reading | None = None,
        model: str = "auto",
        strategy: str = "none",
        sampling: Sampling | None = None,
        **roles: Any,
    ) -> None:
        for name in {"drop", "keep", "known_late"} & roles.keys():
            roles[name] = (roles[name],) if isinstance(roles[name], str) else tuple(roles[name])
        if roles.get("positive") is not None:
            roles["positive"] = str(roles["positive"])
        self.roles = Roles(**roles)
        if self.roles.split not in ("auto", "stratified", "group", "time"):
            raise InputError(
                f"There is no split '{self.roles.split}'. Choose auto, stratified, group or time."
            )
        self.recipe = Recipe(model, strategy, sampling or Sampling())
        self._jobs = [
            Job(name, strategy)
            for name in (("logistic", "boosting") if model == "auto" else (model,))
        ]
        self.table = read_table(source, reading)
        self._fitted: Fitted | None = None
        self._findings: dict[str, list[Finding]] = {}

    @classmethod
    def of(cls, source: TableLike, roles: Roles, recipe: Recipe | None = None) -> "Study":
        return cls(source, **structs.asdict(recipe or Recipe()), **structs.asdict(roles))

    @classmethod
    def from_scores(cls, labels: ArrayLike, scores: ArrayLike, **roles: Any) -> "Study":
        """Labels and scores are paired by position."""
        columns = {"label": np.asarray(labels), "score": np.asarray(scores)}
        if columns["label"].shape != columns["score"].shape or columns["score"].ndim != 1:
            raise InputError(
                f"Give one score for each label, not shapes {quoted(c.shape for c in columns.values())}."
            )
        return cls(pd.DataFrame(columns), target="label", score="score", **roles)

    @cached_property
    def setup(self) -> Setup:
        """The rows, features and folds, once the checks that set defaults have had their say."""
        return honest_setup(assign_roles(self.table, self.roles))

    @property
    def data(self) -> Dataset:
        return self.setup.dataset

    @property
    def has_model(self) -> bool:
        return self.roles.score is None

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return describe(
            self.data.frame, self.data.features if self.has_model else (), self.setup.time
        )

    @cached_property
    def engine(self) -> Engine:
        if not self.features:
            gone = "; ".join(
                f"'{name}' ({why})" for name, why in list(self.data.excluded.items())[:6]
            )
            raise InputError(
                f"No column is left to learn from. Left out: {gone or 'none'}. "
                "Restore one (--keep), or name a column of ready scores (--score)."
            )
        design = Design.of(self.data.frame, self.features, self.data.labels)
        return Engine(design, self.setup.split, Cache(self.table.digest))

    def fit(self, progress: Progress = silent) -> "Study":
        """Score every row out of fold now, rather than on first use."""
        if self.has_model and self._fitted is None:
            self._fitted = self._best_of(self._jobs, progress)
        return self

    @property
    def fitted(self) -> Fitted:
        if (fitted := self.fit()._fitted) is None:
            raise InputError("These are ready scores, so there is no model.")
        return fitted

    def _best_of(self, jobs: list[Job], progress: Progress) -> Fitted:
        """The simpler model stays unless the other is better beyond noise."""
        fits = dict(self.engine.run(jobs, self.recipe.sampling, progress))
        usable = [job for job in jobs if fits[job].available]
        if not usable:
            raise InputError(
                f"'{jobs[0].name}' with '{jobs[0].strategy}' cannot be fitted. {fits[jobs[0]].note}"
            )
        chosen = usable[0]
        if len(usable) > 1:
            simple, flexible = (
                pr_area(replace(self._rows, scores=fits[job].scores).curve) for job in usable
            )
            if judge(flexible, simple, self._rows.split.groups, tried=1)[0] == "better":
                chosen = usable[1]
        return Fitted(chosen, fits[chosen])

    @cached_property
    def _rows(self) -> Ranking:
        """The scored rows, still without scores. Ready scores need no block to train on."""
        split, data = self.setup.split, self.data
        if split.scored.all() or not self.has_model:
            return Ranking(
                data.labels, np.empty(0), replace(split, fold=split.fold.clip(0)), data.frame
            )
        return Ranking(
            data.labels[split.scored],
            np.empty(0),
            split.take(split.scored),
            data.frame[split.scored],
        )

    @cached_property
    def ranking(self) -> Ranking:
        if self.data.roles.score:
            return self._ready(self.data.roles.score)
        return replace(
            self._rows,
            scores=self.fitted.fit.scores,
            may_be_probabilities=self.fitted.job.gives_probabilities,
        )

    def _ready(self, name: str) -> Ranking:
        sign = -1 if self.roles.lower_is_riskier else 1
        scores = numeric_column(self.data.frame[name], "score")
        ranking = replace(self._rows, scores=sign * scores, sign=sign)
        area = roc_area(ranking.curve)
        if area.value < min(0.45, 0.5 - 4 * standard_error(area.influence, ranking.split.groups)):
            raise InputError(
                f"In '{name}', {'lower' if sign > 0 else 'higher'} scores go with '{self.data.positive_label}' "
                f"(ROC-AUC {area.value:.2f}). If that is meant, turn {'on' if sign > 0 else 'off'} 'lower is "
                "riskier' (--lower-is-riskier); otherwise check which class is positive (--positive)."
            )
        return ranking

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.ranking)

    @cached_property
    def score_metrics(self) -> dict[str, Metric]:
        return metrics.of_scores(self.ranking)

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
                    f"Flagging by expected loss would cheat here: '{name}' is known only with the outcome."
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

    @cached_property
    def reliance(self) -> dict[str, float]:
        columns = [name for name in self.setup.strengths if name in self.data.features]
        return refits.reliance(
            self.engine, self.fitted.job, self.recipe.sampling, self.features, columns
        )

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
                    f"A paired comparison needs every score in every row, but {counted(blank, 'row')} lack one."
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

    @property
    def scored_rows(self) -> int:
        return len(self._rows.labels)

    @property
    def description(self) -> str:
        data, setup = self.data, self.setup
        opening = f"In {data.positives:,} of {data.rows:,} rows ({percent(data.positives / data.rows)}), '{data.target}' is '{data.positive_label}'."
        if not self.has_model:
            return f"{opening} The scores come ready, from '{data.roles.score}'."
        model = contest.title_of(self._fitted.job) if self._fitted else "The model"
        judged = {
            "stratified": "rows it has not seen",
            "group": f"entities ('{setup.group}') it has not seen",
            "time": f"rows that come later by '{setup.time}'",
        }
        return f"{opening} {model} uses {counted(len(data.features), 'column')}, and is judged on {judged[setup.split.kind]}."

    def use_of(self, column: str) -> str:
        data = self.data
        if column in (data.target, data.roles.score):
            return "the outcome" if column == data.target else "the score"
        if not self.has_model:
            return "free for costs and segments"
        return (
            f"left out: {data.excluded[column]}" if column in data.excluded else "used by the model"
        )

    @property
    def notes(self) -> list[str]:
        """Everything that was changed or left out on the way from the file to the scores."""
        notes = [*self.table.notes, *self.data.row_notes()]
        if self.has_model and (unscored := int((~self.setup.split.scored).sum())):
            notes.append(
                f"The earliest {counted(unscored, 'row')} only train the model, so are not in the totals."
            )
        return notes + ([self._fitted.fit.note] if self._fitted and self._fitted.fit.note else [])
