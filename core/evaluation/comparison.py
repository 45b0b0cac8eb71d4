"""Does anything beat doing nothing? Paired on the same rows, allowing for how many were tried."""

from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cutline.core.arrays import Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import Decision, decide
from cutline.core.decision.settings import DecisionSettings, Wording
from cutline.core.errors import InputError
from cutline.core.evaluation import metrics
from cutline.core.stats.areas import Area, pr_area, roc_auc
from cutline.core.stats.intervals import ALPHA, Estimate, Z

Verdict: TypeAlias = Literal["baseline", "better", "worse", "unclear", "unavailable"]

# Refitting with another seed moves PR-AUC by about this much, and no interval over rows sees it.
LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Result:
    """One model with one strategy.

    `difference` is in PR-AUC and `saving` in money, both from the row named in `against`.
    """

    model: str
    strategy: str
    title: str
    verdict: Verdict
    note: str = ""
    pr_auc: float | None = None
    roc_auc: float | None = None
    pr_auc_interval: Estimate | None = None
    difference: Estimate | None = None
    against: str | None = None
    brier: float | None = None
    mean_score: float | None = None
    honest_cost: Estimate | None = None
    saving: Estimate | None = None
    recall_at_half: float | None = None
    precision_at_half: float | None = None
    flagged_at_half: int | None = None
    untouched_recall_at_same_flags: float | None = None
    rows_added: int = 0
    rows_removed: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Comparison:
    results: list[Result]
    base_rate: float
    curves: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    of_ready_scores: bool = False
    wording: Wording = field(default_factory=Wording)
    cases: float = 1.0

    @property
    def in_money(self) -> bool:
        return any(result.saving for result in self.results)

    @property
    def winner(self) -> Result | None:
        """The best of those that are better beyond noise, unless the first row still beats it."""

        def merit(result: Result) -> float:
            if self.in_money:
                return -result.honest_cost.value if result.honest_cost else -np.inf
            return result.pr_auc or 0

        better = [r for r in self.results if r.verdict == "better"]
        return max(
            (r for r in better if merit(r) > merit(self.results[0])), key=merit, default=None
        )

    @property
    def summary(self) -> str:
        tried = sum(result.verdict in ("better", "worse", "unclear") for result in self.results)
        if (winner := self.winner) and winner.saving:
            wording = self.wording
            value, low, high = map(
                wording.money, astuple((winner.saving * wording.scale(self.cases)).rounded())
            )
            return (
                f"{winner.title} beats {winner.against} beyond noise: it saves about {value} more "
                f"{wording.span(self.cases)} (likely {low} to {high})."
            )
        if winner and (gap := winner.difference):
            return (
                f"{winner.title} beats {winner.against} beyond noise: PR-AUC is higher by "
                f"{gap.value:.3f} (likely {gap.low:.3f} to {gap.high:.3f})."
            )
        if self.of_ready_scores:
            return f"No other score beats {self.results[0].title} beyond noise ({tried} tried)."
        if not tried:
            return "There is nothing to set against doing nothing."
        if len({result.model for result in self.results}) > 1:
            return (
                f"Nothing beats {self.results[0].title} with no resampling beyond noise ({tried} "
                "tried). Keep it, and move the threshold."
            )
        return (
            f"Nothing beats doing nothing beyond noise ({tried} tried). Leave the data alone and "
            "move the threshold."
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each result, with estimates as their values."""
        return pd.DataFrame(
            {
                name: value["value"] if isinstance(value, dict) else value
                for name, value in asdict(result).items()
            }
            for result in self.results
        ).drop(columns="pr_auc_interval")


@dataclass(frozen=True, eq=False)
class Contender:
    title: str
    predictions: Predictions
    area: Area
    decision: Decision | None = None
    refusal: str = ""

    @classmethod
    def of(
        cls, title: str, predictions: Predictions, settings: DecisionSettings | None
    ) -> "Contender":
        plain = cls(title, predictions, pr_area(predictions.curve))
        try:
            return replace(plain, decision=decide(predictions, settings)) if settings else plain
        except InputError as error:  # This one cannot meet the limits; others may.
            return replace(plain, refusal=str(error))


def judge(area: Area, incumbent: Area, groups: Ints | None, tried: int) -> tuple[Verdict, Estimate]:
    """The interval widens with the number tried (Bonferroni)."""
    gap = area.minus(incumbent, groups, ALPHA / max(tried, 1))
    if gap.low > 0 and gap.value > LEAST_GAIN:
        return "better", gap
    return ("worse" if gap.high < 0 and gap.value < -LEAST_GAIN else "unclear"), gap


def measured(
    result: Result,
    contender: Contender,
    incumbent: Contender | None,
    tried: int,
) -> Result:
    """Fill in a result's figures and its verdict. With no incumbent it is a baseline."""
    predictions, groups = contender.predictions, contender.predictions.groups
    result = replace(
        result,
        verdict="baseline",
        pr_auc=contender.area.value,
        pr_auc_interval=contender.area.estimate(groups),
        roc_auc=roc_auc(predictions.curve),
    )
    if incumbent:
        verdict, gap = judge(contender.area, incumbent.area, groups, tried)
        result = replace(result, verdict=verdict, difference=gap, against=incumbent.title)
    if predictions.in_unit_range:
        result = _as_probabilities(result, predictions, incumbent)
    own, rival = contender.decision, incumbent.decision if incumbent else None
    if own and rival:
        verdict, saving = judge_in_money(own, rival, tried)
        result = replace(result, verdict=verdict, saving=saving)
    elif rival:
        result = replace(result, verdict="worse")
    note = f"{result.note} {contender.refusal}".strip()
    return replace(result, honest_cost=own.honest_cost if own else None, note=note)


def judge_in_money(own: Decision, incumbent: Decision, tried: int) -> tuple[Verdict, Estimate]:
    """By the paired difference in honest cost, with its interval widened in the same way."""
    wider = float(ndtri(1 - ALPHA / max(tried, 1) / 2)) / Z
    saving = own.pricing.total(incumbent.row_costs - own.row_costs).widened(wider)
    return ("better" if saving.low > 0 else "worse" if saving.high < 0 else "unclear"), saving


def _as_probabilities(
    result: Result, predictions: Predictions, incumbent: Contender | None
) -> Result:
    """What the scores give if they are taken at their word, and cut at 0.5."""
    curve, weights = predictions.curve, predictions.weights
    half, plain = curve.index(0.5), incumbent.predictions.curve if incumbent else None
    flagged, caught = float(curve.flagged[half]), float(curve.tp[half])
    errors = metrics.squared_errors(predictions.labels, predictions.scores)
    matched = (
        float(np.interp(flagged, plain.flagged, plain.tp)) / plain.positives if plain else None
    )
    return replace(
        result,
        brier=float(np.average(errors, weights=weights)),
        mean_score=float(np.average(predictions.scores, weights=weights)),
        flagged_at_half=round(flagged),
        recall_at_half=caught / curve.positives,
        precision_at_half=caught / flagged if flagged else None,
        untouched_recall_at_same_flags=matched,
    )
