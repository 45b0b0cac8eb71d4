"""The front door: pages, the command line and notebooks all ask a Study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike
from propcache import cached_property

from cutline.core.audit.catalogue import Audit, CheckInputs
from cutline.core.audit.defaults import Setup, honest_setup
from cutline.core.audit.finding import Finding, Severity, verdict
from cutline.core.audit.fixes import Impact, fix_for
from cutline.core.audit.leaks import known_only_with_outcome
from cutline.core.dataset.dataset import Dataset, assign_roles
from cutline.core.dataset.predictions import Predictions
from cutline.core.dataset.weights import with_weights_settled
from cutline.core.decision.costs import cost_columns
from cutline.core.decision.decision import Decision, decide, without_luck
from cutline.core.decision.expected_loss import ExpectedLoss, expected_loss
from cutline.core.decision.question import priced
from cutline.core.decision.rule import RuleKind
from cutline.core.decision.segments import by_segment
from cutline.core.decision.settings import (
    AnyCosts,
    Constraints,
    DecisionSettings,
    Threshold,
    Wording,
)
from cutline.core.decision.what_if import net_benefit
from cutline.core.errors import InputError, Remedy
from cutline.core.evaluation import metrics
from cutline.core.evaluation.calibration import Calibration
from cutline.core.evaluation.comparison import Comparison
from cutline.core.evaluation.drivers import Driver, chief, drivers
from cutline.core.evaluation.evaluation import Evaluation
from cutline.core.evaluation.metrics import Metric
from cutline.core.evaluation.scoring import ModelScores, ReadyScores
from cutline.core.models.cache import ScoreCache
from cutline.core.models.cross_validation import Candidate, FittedModel
from cutline.core.progress import Progress, silent
from cutline.core.settings import (
    ColumnValues,
    ModelSettings,
    Reading,
    Roles,
    Sampling,
    SplitChoice,
    as_pairs,
    as_texts,
)
from cutline.core.stats.curve import checked_weights
from cutline.core.tables.table import TableLike, read_table
from cutline.core.text import dataset as dataset_text
from cutline.core.text.decision import headline
from cutline.core.text.what_if import remarks

if TYPE_CHECKING:
    from cutline.core.deployment.policy import Policy

ByColumn: TypeAlias = Mapping[str, object] | ColumnValues | None


class Study:
    """A table, what its columns mean and how it is scored. Each stage is worked out on first use.

    Args:
        source: A DataFrame, a path, or a file's bytes.
        target: The outcome column. By default it is guessed, or asked for in a close call.
        positive: The value, or the values, that are the event. By default, the rarer of two.
        score: A column of ready scores. Nothing is fitted then.
        lower_is_riskier: Whether low ready scores are the risky ones.
        group: A column that names an entity whose rows stay in one fold.
        time: A column to split by, from past to future, or "row order".
        split: "stratified", "group" or "time", to overrule the audit's choice.
        drop: Columns to leave out.
        keep: Columns to use although the audit would leave them out.
        known_late: Columns that are recorded only at or after the outcome.
        types: For each of some columns, "number", "category", "date" or "id".
        missing: For each of some columns, the value or values that mean "no record".
        only: Use only the rows in which each of these columns has this value, or one of these.
        except_: Leave out the rows in which any of these columns has this value, or one of these.
        today: A column of past decisions, which the gain is then measured against.
        today_flags: Its values that mean acting, if words such as "approve" do not show that.
        model: The name of a model.
        strategy: The name of a resampling strategy.
        sampling: The strategy's ratio and neighbours.
        reading: Answers to what the file leaves ambiguous.
        weights: With ready scores, how many cases each row stands for: its sampling weight, or in
            a table with one row for each score and outcome, their count.
    """

    def __init__(
        self,
        source: TableLike,
        *,
        target: str | None = None,
        positive: object = None,
        score: str | None = None,
        lower_is_riskier: bool = False,
        group: str | None = None,
        time: str | None = None,
        split: SplitChoice = "auto",
        drop: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        known_late: str | Sequence[str] = (),
        types: ByColumn = None,
        missing: ByColumn = None,
        only: ByColumn = None,
        except_: ByColumn = None,
        today: str | None = None,
        today_flags: object = (),
        model: str = "auto",
        strategy: str = "none",
        sampling: Sampling | None = None,
        reading: Reading | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.roles = Roles(
            target=target,
            positive=None if positive is None else as_texts(positive),
            score=score,
            lower_is_riskier=lower_is_riskier,
            group=group,
            time=time,
            split=split,
            drop=as_texts(drop),
            keep=as_texts(keep),
            known_late=as_texts(known_late),
            types=as_pairs(types),
            missing=as_pairs(missing),
            only=as_pairs(only),
            except_=as_pairs(except_),
            today=today,
            today_flags=as_texts(today_flags),
        )
        self.model_settings = ModelSettings(model, strategy, sampling or Sampling())
        Candidate(model, strategy)  # Refuses an unknown name before the file is read.
        if weights is not None and score is None:
            raise InputError("Weights need ready scores.", Remedy("score"))
        self.table = read_table(source, reading)
        self._weights = None if weights is None else checked_weights(weights, len(self.table.frame))
        self._model: FittedModel | None = None
        self._reweighted: dict[float, Evaluation] = {}
        self._audit = Audit()

    @classmethod
    def of(cls, source: TableLike, roles: Roles, model: ModelSettings | None = None) -> Self:
        """From settings as a saved study's `choices` hold them."""
        return cls(source, **structs.asdict(model or ModelSettings()), **structs.asdict(roles))

    @classmethod
    def from_scores(
        cls,
        labels: ArrayLike,
        scores: ArrayLike,
        *,
        positive: object = None,
        lower_is_riskier: bool = False,
        time: str | None = None,
        split: SplitChoice = "auto",
        weights: ArrayLike | None = None,
    ) -> Self:
        """A study of labels and ready scores, paired by position. The keywords are `Study`'s."""
        outcomes, values = np.asarray(labels), np.asarray(scores)
        if outcomes.shape != values.shape or values.ndim != 1:
            raise InputError(
                f"Give one score for each label, not shapes {outcomes.shape} and {values.shape}."
            )
        return cls(
            pd.DataFrame({"label": outcomes, "score": values}),
            target="label",
            positive=positive,
            score="score",
            lower_is_riskier=lower_is_riskier,
            time=time,
            split=split,
            weights=weights,
        )

    @cached_property
    def setup(self) -> Setup:
        """The rows, features and folds, once the checks that set defaults have had their say."""
        is_open = self.model_settings == ModelSettings()  # Whoever names a model wants it fitted.
        dataset = assign_roles(self.table, self.roles, self._weights, may_guess_score=is_open)
        return honest_setup(with_weights_settled(dataset))

    @property
    def data(self) -> Dataset:
        return self.setup.dataset

    @property
    def has_model(self) -> bool:
        return self.data.score is None

    @cached_property
    def scoring(self) -> ReadyScores | ModelScores:
        if self.has_model:
            cache, strongest = ScoreCache(self.table.digest), tuple(self.setup.strengths)
            return ModelScores(self.data, self.setup.folds, cache, strongest)
        return ReadyScores(self.data, self.setup.folds)

    def fit(self, progress: Progress = silent) -> Self:
        """Score every row out of fold now, rather than on first use."""
        if self._model is None and isinstance(self.scoring, ModelScores):
            self._model = self.scoring.fit(self.model_settings, progress)
        return self

    @property
    def model(self) -> FittedModel | None:
        """None for ready scores."""
        return self.fit()._model

    @cached_property
    def predictions(self) -> Predictions:
        """The scored rows, at their own base rate."""
        if isinstance(self.scoring, ReadyScores):
            return self.scoring.predictions(str(self.data.score))
        assert self.model
        return self.scoring.predictions(self.model)

    @property
    def ranking(self) -> Predictions:
        """The `predictions`, seen as labels ranked by score."""
        return self.predictions

    @cached_property
    def _evaluation(self) -> Evaluation:
        return Evaluation(self.predictions)

    def evaluation(self, base_rate: float | None = None) -> Evaluation:
        """The predictions, their metrics and their calibration, at this base rate or their own."""
        if base_rate is None:
            return self._evaluation
        if (found := self._reweighted.get(base_rate)) is None:
            found = Evaluation(self.predictions.at_base_rate(base_rate), self._evaluation)
            self._reweighted = {base_rate: found}
        return found

    @property
    def calibration(self) -> Calibration:
        """At the rows' own base rate."""
        return self._evaluation.calibration

    @property
    def description(self) -> str:
        title = self._model.candidate.title if self._model else None
        return dataset_text.description(self.data, self.setup.folds, title)

    @property
    def notes(self) -> list[str]:
        """Everything that was changed or left out on the way from the file to the scores."""
        fitting = self._model.out_of_fold.note if self._model else ""
        return [
            *dataset_text.notes(self.data, len(self.scoring.rows.labels)),
            *filter(None, [fitting]),
        ]

    def check(self, settings: DecisionSettings) -> Self:
        """Refuse unusable costs or limits before any time goes into fitting."""
        priced(self.scoring.rows, settings)
        return self

    def decide(
        self,
        costs: AnyCosts | DecisionSettings,
        constraints: Constraints | None = None,
        *,
        threshold: Threshold | None = None,
        base_rate: float | None = None,
        wording: Wording | None = None,
        today_threshold: float | tuple[float | None, ...] | None = None,
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> Decision:
        """Find the threshold, and what it saves on rows that had no say in it.

        Args:
            costs: `Costs`, `ActionCosts` or `TierCosts`; or whole settings, for the rest to amend.
            constraints: Limits that the flags must keep to.
            threshold: Use this one, or "nobody", instead of searching. For tiers, one for each.
            base_rate: The event's share in production, if the rows have another.
            wording: The words and the scale of the sentences.
            today_threshold: Where the score is cut now. The gain is then measured against that.
            ranges: For each cost that is unsure, such as "fn", its least and its most.

        Returns:
            The decision, with its `summary`, `threshold`, `saving` and `honest_cost`.
        """
        settings = DecisionSettings.of(costs, constraints, threshold, base_rate, wording)
        if today_threshold is not None:
            settings = structs.replace(settings, today_threshold=today_threshold)
        settings = settings.with_ranges(ranges) if ranges else settings
        predictions = self.evaluation(settings.base_rate).predictions
        is_blend = self.model is not None and self.model.candidate.is_plain_blend
        # Under a time split the world may be moving, and then past risks say little of the next.
        are_risks = is_blend and not self.data.time and self.calibration.recommended == "raw"
        decision = decide(predictions, settings, are_risks=are_risks)
        return replace(decision, summary=headline(decision))

    def metrics(self, decision: Decision) -> dict[str, Metric]:
        """Every metric by name, counted on all rows at the decision's threshold and base rate."""
        found = self.evaluation(decision.settings.base_rate).metrics
        found = found | metrics.of_flags(decision.predictions, decision.flags)
        return {name: found[name] for name in metrics.TITLES if name in found}

    def calibration_for(self, decision: Decision) -> Calibration:
        """At the decision's base rate."""
        return self.evaluation(decision.settings.base_rate).calibration

    def expected_loss(self, decision: Decision) -> ExpectedLoss:
        """The rule that weighs each row's risk by its own costs, against the one threshold."""
        names = tuple(map(self.table.column, cost_columns(decision.settings.costs)))
        if not names:
            raise InputError("Flagging by expected loss needs a cost that is a column.")
        if late := known_only_with_outcome(self.data, names):
            raise InputError(
                f"Flagging by expected loss would cheat here: '{late[0]}' is known only with the "
                "outcome."
            )
        found = expected_loss(decision, self.calibration_for(decision).risk)
        return replace(found, decision=replace(found.decision, summary=headline(found.decision)))

    def offered_expected_loss(self, decision: Decision) -> ExpectedLoss | None:
        """The same, or None where that rule does not apply."""
        try:
            return self.expected_loss(decision)
        except InputError:
            return None

    def recommended(self, decision: Decision) -> Decision:
        """What to tell a manager: flagging by expected loss where that honestly saves more, and
        otherwise the decision. A threshold that was set by hand is told without its luck."""
        if decision.fixed:
            told = (
                without_luck(decision, searched)
                if (searched := self.searched(decision))
                else decision
            )
            return replace(told, summary=headline(told)) if told.luck else decision
        by_loss = None if decision.pricing.corners else self.offered_expected_loss(decision)
        return by_loss.decision if by_loss and by_loss.gain.value > 0 else decision

    def searched(self, decision: Decision) -> Decision | None:
        """The same question with its threshold left open. None if no threshold keeps the limits."""
        try:
            return (
                self.decide(structs.replace(decision.settings, threshold=None))
                if decision.fixed
                else decision
            )
        except InputError:
            return None

    def remarks(self, decision: Decision) -> list[str]:
        """Sentences on how firm the decision is, and what could improve on it."""
        return remarks(decision, self.offered_expected_loss(decision))

    def net_benefit(self, decision: Decision, risks: ArrayLike | None = None) -> pd.DataFrame:
        """A decision curve on calibrated risks, at these `risks` or at 80 that suit the scores."""
        risk = self.calibration_for(decision).risk
        if risks is None:
            top = np.clip(np.quantile(risk[decision.predictions.labels], 0.9), 0.01, 0.95)
            risks = np.linspace(0, top, 81)[1:]
        return net_benefit(decision.predictions, risk, np.asarray(risks))

    def segments(self, decision: Decision, column: str) -> pd.DataFrame:
        """Flag rate, recall, precision and cost, with intervals, for each value of a column."""
        assert decision.predictions.frame is not None
        return by_segment(decision, decision.predictions.frame[self.table.column(column)])

    def audit(
        self, decision: Decision | None = None, *, refit: bool = True, progress: Progress = silent
    ) -> list[Finding]:
        """Look for reasons not to believe the score.

        Args:
            decision: Its threshold is checked too, and its base rate obeyed.
            refit: Whether to run the slow checks, if they have not run yet.
            progress: Told which check is running.

        Returns:
            The findings, worst first.
        """
        model = self.fit(progress).model
        evaluation = self.evaluation(decision.settings.base_rate if decision else None)
        given = CheckInputs(self.setup, model, evaluation, decision, progress)
        return self._audit.run(given, refit=refit)

    def verdict(self, decision: Decision | None = None) -> tuple[Severity, str]:
        """What the checks that have run so far come to."""
        findings = self.audit(decision, refit=False)
        return verdict(findings, has_model=self.has_model, is_complete=self._audit.is_complete)

    def rests_on(self, decision: Decision | None = None) -> list[Driver]:
        """The few columns that the saving, or else the skill, rests on. Ready scores have none."""
        predictions = decision.predictions if decision else self.predictions
        return chief(drivers(self.model, predictions, decision)) if self.model else []

    def impact(self, finding: Finding, settings: DecisionSettings | None = None) -> list[Impact]:
        """The score and the saving without a finding's problem, and with it."""
        if (fix := fix_for(finding, self.data)) is None:
            return []
        other = Study.of(self.table, fix.roles, self.model_settings)
        other._weights = self._weights
        clean, flawed = (self, other) if finding.handled else (other, self)
        return [clean._impact("Without", settings), flawed._impact("With", settings)]

    def _impact(self, title: str, settings: DecisionSettings | None) -> Impact:
        found = self.evaluation(settings.base_rate if settings else None).metrics
        saving = self.decide(structs.replace(settings, threshold=None)).gain if settings else None
        roc_auc, pr_auc = found["roc_auc"].estimate.value, found["pr_auc"].estimate.value
        return Impact(title, self.predictions.cases, roc_auc, pr_auc, saving)

    def compare(
        self,
        models: Sequence[Any] = ("logistic",),
        strategies: Sequence[str] | None = None,
        *,
        scores: Sequence[str] = (),
        costs: AnyCosts | DecisionSettings | None = None,
        sampling: Sampling | None = None,
        progress: Progress = silent,
        on_result: Callable[[Comparison], object] | None = None,
    ) -> Comparison:
        """Set resampling strategies against doing nothing, or ready scores against each other.

        Differences are paired on the same rows, with Bonferroni intervals. With costs the verdict
        is by money, and otherwise by PR-AUC.

        Args:
            models: Names, or scikit-learn estimators, which get the encoded numeric matrix.
            strategies: Names. By default, all that take under ten minutes.
            scores: With ready scores, further score columns.
            costs: If given, each result has its honest cost, and a base rate is obeyed.
            sampling: The strategies' ratio and neighbours. By default, the study's.
            progress: Told how far the fits are.
            on_result: Given the comparison so far, each time that it grows.

        Returns:
            One result, with its verdict, for each model and strategy.
        """
        settings = None if costs is None else DecisionSettings.of(costs)
        if settings:
            self.check(settings)
        if isinstance(self.scoring, ReadyScores):
            columns = [str(self.data.score), *map(self.table.column, scores)]
            return self.scoring.compare(columns, settings)
        sampling = sampling or self.model_settings.sampling
        for comparison in self.scoring.comparing(models, strategies, sampling, settings, progress):
            if on_result:
                on_result(comparison)
        return comparison

    def policy(
        self, decision: Decision, rule: RuleKind = "threshold", progress: Progress = silent
    ) -> "Policy":
        """Pack the model with the decision for new cases. Any but the blend is refitted first.

        Args:
            decision: From `decide` or `recommended`.
            rule: "expected_loss" weighs each case's risk by its own costs instead.
            progress: Told how far the refit is.

        Returns:
            A policy, which is also a fitted scikit-learn classifier.
        """
        from cutline.core.deployment.export import build_manifest
        from cutline.core.deployment.policy import Policy  # It loads scikit-learn.

        is_asked = rule == "expected_loss" != decision.rule.kind
        chosen = self.expected_loss(decision).decision if is_asked else decision
        calibration = self.calibration_for(decision)
        return Policy(build_manifest(self.data, self.model, calibration, chosen, progress))
