"""Does anything beat doing nothing? Paired on the same rows, allowing for how many were tried."""

from dataclasses import asdict, dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from cutline.core.arrays import Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import decide
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError
from cutline.core.evaluation import metrics
from cutline.core.stats.areas import Area, pr_area, roc_auc
from cutline.core.stats.intervals import ALPHA, Estimate

Verdict: TypeAlias = Literal["baseline", "better", "worse", "unclear", "unavailable"]

# Refitting with another seed moves PR-AUC by about this much, and no interval over rows sees it.
LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Result:
    """One model with one strategy. `difference` is in PR-AUC, from the row named in `against`."""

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

    @property
    def winner(self) -> Result | None:
        """The best of those that are better beyond noise, unless the first row still beats it."""
        first = self.results[0].pr_auc or 0
        better = [r for r in self.results if r.verdict == "better" and (r.pr_auc or 0) > first]
        return max(better, key=lambda result: result.pr_auc or 0, default=None)

    @property
    def summary(self) -> str:
        tried = sum(result.verdict in ("better", "worse", "unclear") for result in self.results)
        if (winner := self.winner) and (gap := winner.difference):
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

    @classmethod
    def of(cls, title: str, predictions: Predictions) -> "Contender":
        return cls(title, predictions, pr_area(predictions.curve))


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
    settings: DecisionSettings | None,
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
    if settings is None:
        return result
    try:
        return replace(result, honest_cost=decide(predictions, settings).honest_cost)
    except InputError as error:  # This one cannot meet the limits; others may.
        return replace(result, note=f"{result.note} {error}".strip())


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
