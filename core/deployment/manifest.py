"""A policy as plain data. docs/formats.md describes it."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import Struct, structs

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.decision.costs import cost_columns
from cutline.core.decision.limits import Limits
from cutline.core.decision.periods import period_starts
from cutline.core.decision.rule import NEVER, Rule, RuleKind
from cutline.core.decision.settings import Costs, DecisionSettings, tiers_of
from cutline.core.deployment.inputs import Input, Labels
from cutline.core.evaluation.risk_maps import Isotonic, RiskMap
from cutline.core.models.encoding import Encoder
from cutline.core.models.features import Feature
from cutline.core.models.pipeline import Member, in_parts, mean_scores
from cutline.core.models.plain import PlainModel
from cutline.core.settings import ModelSettings, Roles
from cutline.core.stats.curve import ClassWeights, ConfusionCurve, class_weights, shift_odds
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.columns import Kind, find_column

BINS = 10
PROFILED_ROWS = 100_000


class StoredRule(Struct, frozen=True):
    """Flag from `cut` up: a score in the user's units, or an expected gain. None flags nobody.

    With several actions there are `later` cuts too, or under expected loss their `prices`.
    """

    kind: RuleKind
    cut: float | None
    later: tuple[float | None, ...] = ()
    prices: tuple[float, ...] = ()


class Expected(Struct, frozen=True):
    """What the study measured on `rows` rows. Money is per case.

    The `saving` is over the `baseline`, which gives everyone one action.
    """

    rows: int
    base_rate: Estimate
    flag_rate: Estimate
    cost: Estimate
    recall: Estimate
    precision: Estimate | None
    mean_risk: Estimate
    risk_if_positive: float
    risk_if_negative: float
    risk_error: Estimate
    saving: Estimate | None = None
    baseline: str = "flag_nobody"


class Profile(Struct, frozen=True):
    """How a feature was spread: between `cuts`, or for a category over those codes, then blanks.

    `event_shares` are the same among the events alone.
    """

    cuts: tuple[float, ...]
    categorical: bool
    shares: tuple[float, ...] = ()
    event_shares: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, values: Floats, labels: Bools, weights: Floats, *, categorical: bool = False
    ) -> "Profile":
        present = values[~np.isnan(values)]
        cuts: Array
        if categorical:
            cuts = np.sort(np.argsort(-np.bincount(present.astype(int)), kind="stable")[:BINS])
        else:
            cuts = (
                np.unique(np.quantile(present, np.arange(1, BINS) / BINS))
                if len(present)
                else present
            )
        bins = cls(points := tuple(map(float, cuts)), categorical).bins(values)
        every, events = (
            tuple((np.bincount(bins, each, len(cuts) + 2) / (each.sum() or 1)).tolist())
            for each in (weights, weights * labels)
        )
        return cls(points, categorical, every, events)

    def mixed(self, rate: float, base_rate: float) -> "Profile":
        """As it would be if the events were `base_rate` of the cases, and not `rate`."""
        if not self.event_shares:
            return self
        events = np.array(self.event_shares)
        others = ((np.array(self.shares) - rate * events) / (1 - rate)).clip(0)
        shares = base_rate * events + (1 - base_rate) * others
        return structs.replace(self, shares=tuple(shares.tolist()))

    def bins(self, values: Floats) -> Ints:
        place = np.searchsorted(self.cuts, values)
        if self.categorical:
            place = np.where(np.isin(values, self.cuts), place, len(self.cuts))
        return np.where(np.isnan(values), len(self.cuts) + 1, place)


class Outline(Struct, frozen=True):
    """Points of the out-of-fold curve after "flag nobody", enough to choose a threshold again."""

    scores: tuple[float, ...]
    recall: tuple[float, ...]
    false_alarm_rate: tuple[float, ...]

    def curve(self, base_rate: float) -> ConfusionCurve:
        """Each step as one weighted row of each class, in all as much as one case."""
        weights = np.diff([self.recall, self.false_alarm_rate], prepend=0).ravel()
        labels = np.arange(len(weights)) < len(self.scores)
        curve = ConfusionCurve.of(labels, np.tile(self.scores, 2), weights)
        positive, negative = class_weights(0.5, base_rate)
        return curve.with_class_weights((positive / 2, negative / 2))


class Scorer(Struct, frozen=True):
    """A blend's `members`, or else a named `model` with its `encoder`."""

    features: tuple[Feature, ...]
    to_fold_scale: Isotonic
    members: tuple[Member, ...] = ()
    encoder: Encoder | None = None
    model: PlainModel | None = None

    def scores(self, columns: Mapping[str, Floats]) -> Floats:
        values = np.array([feature.derived(columns.__getitem__) for feature in self.features]).T
        return self.to_fold_scale(in_parts(self.unmatched, values))

    def unmatched(self, values: Floats) -> Floats:
        if self.encoder and self.model:
            return self.model(self.encoder.transform(values))
        return mean_scores(self.members, values)


class Manifest(Struct, frozen=True):
    """`roles` are as they were settled. With `predicted`, the score is a confidence in that.

    `inputs` are the columns that scoring needs and those that hold a cost. A batch that is not
    in Unicode is read in the `code_page`.
    """

    libraries: dict[str, str]
    roles: Roles
    recipe: ModelSettings | None
    scorer: Scorer | None
    risk_map: RiskMap
    class_weights: ClassWeights
    rule: StoredRule
    question: DecisionSettings
    average_costs: Costs
    limits: Limits
    expected: Expected
    outline: Outline
    score_profile: Profile
    feature_profiles: dict[str, Profile]
    audited: tuple[str, ...]
    excluded: dict[str, str]
    predicted: str | None = None
    blank_is_negative: bool = False
    scores_are_risks: bool = False
    inputs: tuple[Input, ...] = ()
    labels: Labels = Labels()
    code_page: str | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.scorer.features if self.scorer else ()

    @property
    def own_base_rate(self) -> float:
        """That of the study's rows, whatever the policy was told to assume."""
        return float(shift_odds(np.array(self.expected.base_rate.value), self.class_weights[::-1]))

    @property
    def actions(self) -> tuple[str, ...]:
        return ("pass", *([tier.name for tier in tiers_of(self.question.costs)] or ["flag"]))

    @property
    def added(self) -> tuple[str, ...]:
        """The columns that applying it adds."""
        action = ["action"] if tiers_of(self.question.costs) else []
        return ("score", "risk", "flagged", *action, "unusual")

    def kept_name(self, name: str) -> str:
        """The user's own column keeps its values when its name is one of those added."""
        return f"{name} (input)" if name.casefold() in self.added else name

    @property
    def is_one_cut(self) -> bool:
        return self.rule.kind == "threshold" and len(self.actions) == 2 and not self.limits.each

    def capacities(self, rows: int) -> tuple[int | None, ...]:
        """The most flags for a batch, or for each of its periods, and then the most of each tier.

        A count is a count, unless it was given per volume.
        """
        asked, volume = self.question.constraints, self.question.wording.volume
        counts = [asked.max_flagged, *(tier.capacity for tier in tiers_of(self.question.costs))]
        if asked.each:
            return tuple(counts)
        counts = [count * rows // volume if count and volume else count for count in counts]
        limits = [
            counts[0],
            None if asked.max_share is None else int(asked.max_share * rows + 1e-6),
        ]
        return (min((limit for limit in limits if limit is not None), default=None), *counts[1:])

    def periods(self, columns: Mapping[str, Floats], rows: int) -> Array:
        """In which of them capacities hold. Without any, the batch is one."""
        if not self.limits.each:
            return np.zeros(rows)
        return period_starts(columns[str(self.roles.time)], self.limits.each)

    @property
    def sign(self) -> int:
        return -1 if self.roles.lower_is_riskier and self.roles.score else 1

    def decision_rule(self) -> Rule:
        """The stored rule over priorities, where higher is always riskier."""
        rule, sign = self.rule, self.sign if self.rule.kind == "threshold" else 1
        cuts = (NEVER if cut is None else sign * cut for cut in (rule.cut, *rule.later))
        return Rule(tuple(cuts), rule.kind, rule.prices)


def columns_used(manifest: Manifest, names: Iterable[str]) -> dict[str, tuple[Kind, bool]]:
    """Those of the study's columns that a policy reads, with their kinds and if it needs them."""
    names = list(names)
    costs = (find_column(names, name) for name in cost_columns(manifest.question.costs))
    used: dict[str, tuple[Kind, bool]] = dict.fromkeys(
        costs, ("number", manifest.rule.kind == "expected_loss")
    )
    for feature in manifest.features:
        used[feature.column] = feature.kind, True
        if feature.until:
            used[feature.until] = "date", True
    if manifest.limits.each:
        used[str(manifest.roles.time)] = "date", True
    if manifest.predicted:
        used[manifest.predicted] = "category", True
    if manifest.roles.score:
        used[manifest.roles.score] = "number", True
    return {name: used[name] for name in names if name in used}
