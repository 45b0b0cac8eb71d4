"""Everything in a policy but the model itself, as plain data. docs/formats.md describes it."""

import numpy as np
import pandas as pd
from msgspec import Struct

from cutline.core.arrays import Array, Floats, Ints
from cutline.core.decision.limits import Limits
from cutline.core.decision.rule import NEVER, Rule, RuleKind
from cutline.core.decision.settings import Costs, DecisionSettings
from cutline.core.evaluation.risk_maps import Isotonic, RiskMap
from cutline.core.models.encoding import Encoder
from cutline.core.models.features import Feature, feature_values
from cutline.core.models.pipeline import Member, Pipeline, mean_scores
from cutline.core.settings import ModelSettings, Roles
from cutline.core.stats.curve import ClassWeights
from cutline.core.stats.intervals import Estimate

BINS = 10
PROFILED_ROWS = 100_000


class StoredRule(Struct, frozen=True):
    """Flag from `cut` up: a score in the user's units, or an expected gain. None flags nobody."""

    kind: RuleKind
    cut: float | None


class Expected(Struct, frozen=True):
    """What the study measured on `rows` rows. Cost is per case."""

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


class Profile(Struct, frozen=True):
    """How a column was spread: between `cuts`, or for a category over those codes, then blanks."""

    cuts: tuple[float, ...]
    categorical: bool
    shares: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: Floats, weights: Floats, *, categorical: bool = False) -> "Profile":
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
        empty = cls(tuple(map(float, cuts)), categorical)
        shares = np.bincount(empty.bins(values), weights, len(cuts) + 2) / weights.sum()
        return cls(empty.cuts, categorical, tuple(shares.tolist()))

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


class Scorer(Struct, frozen=True):
    """A blend's `members`, or else the `encoder` of the stored estimator.

    `probe` holds that estimator's scores on fixed made-up rows.
    """

    features: tuple[Feature, ...]
    to_fold_scale: Isotonic
    encoder: Encoder | None = None
    probe: tuple[float, ...] = ()
    members: tuple[Member, ...] = ()

    def scores(self, frame: pd.DataFrame, estimator: object) -> Floats:
        values = feature_values(frame, self.features)
        if self.encoder:
            return self.to_fold_scale(Pipeline(self.encoder, estimator).scores(values))
        return self.to_fold_scale(mean_scores(self.members, values))


class Manifest(Struct, frozen=True):
    """`roles` are as they were settled. With `predicted`, the score is a confidence in that."""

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

    @property
    def sign(self) -> int:
        return -1 if self.roles.lower_is_riskier and self.roles.score else 1

    def decision_rule(self) -> Rule:
        """The stored rule over priorities, where higher is always riskier."""
        sign, cut = self.sign if self.rule.kind == "threshold" else 1, self.rule.cut
        return Rule((NEVER if cut is None else sign * cut,), self.rule.kind)
