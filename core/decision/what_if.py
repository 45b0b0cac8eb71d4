"""How the decision holds up when the threshold, the costs, the base rate or the limits differ."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from cutline.core.arrays import Floats
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import Decision
from cutline.core.decision.limits import Limits
from cutline.core.decision.rule import CostCurve, candidates, choose_baseline, choose_rule
from cutline.core.errors import InputError
from cutline.core.stats.curve import ConfusionCurve, class_weights
from cutline.core.stats.intervals import Estimate, Z, design_effect

NEAR = 0.05
DOUBLINGS = 2.0 ** np.arange(-3, 4)


@dataclass(frozen=True)
class RatioRange:
    """Ratios are what a miss loses over what a false alarm loses. None is an open end."""

    ratio: float
    low: float | None
    high: float | None


def noise_inflation(decision: Decision) -> float:
    """How much wider groups make this decision's intervals."""
    return float(design_effect(decision.row_costs, decision.predictions.groups) ** 0.5)


def squared_weights(curve: ConfusionCurve) -> ConfusionCurve:
    """The curve on which sums of squared amounts are variances."""
    positive, negative = curve.class_weights
    squared = curve.with_class_weights((positive**2, negative**2))
    return squared if curve.sample_weights is None else squared.weighted(curve.sample_weights)


def near_best(decision: Decision) -> tuple[int, int]:
    """The first and last points whose extra cost over the best is within its own noise."""
    if not decision.is_one_cut:
        return decision.index, decision.index
    curve, costs = decision.pricing.curve, decision.pricing.costs
    best = curve.confusion.index(choose_rule(curve, decision.limits).thresholds[0])
    squares = squared_weights(curve.confusion).flagged_sum(costs.miss**2, costs.alarm**2)
    noise = Z * noise_inflation(decision) * np.sqrt(np.abs(squares - squares[best]))
    is_close = curve.totals - curve.totals[best] <= noise
    close = np.flatnonzero(is_close & decision.limits.allow(curve.confusion))
    return (int(close[0]), int(close[-1])) if len(close) else (decision.index, decision.index)


def price_of_limits(decision: Decision, relaxed: Limits | None = None) -> Estimate:
    """What would honestly be saved under other limits; by default, under none."""
    pricing = decision.pricing
    now = pricing.honest_row_costs(decision.limits) if decision.fixed else decision.row_costs
    return pricing.total(now - pricing.honest_row_costs(relaxed or Limits()))


def more_capacity(decision: Decision) -> pd.DataFrame:
    """The honest extra saving from more of the first capacity."""
    limits, rows = decision.limits, []
    for wider in dict.fromkeys(map(limits.enlarged, (1.1, 1.25, 1.5, 2))):
        if wider != limits:
            worth = price_of_limits(decision, wider)
            room = wider.capacities.get(min(limits.capacities), 1.0)
            rows.append(
                {"capacity": room if limits.each else room * decision.rows, **asdict(worth)}
            )
    return pd.DataFrame(rows, columns=["capacity", "value", "low", "high"])


def one_more_person(decision: Decision) -> Estimate | None:
    staff, limits = decision.settings.constraints.staff, decision.limits
    wider = limits.enlarged(1 + 1 / staff) if staff else limits
    return None if wider == limits else price_of_limits(decision, wider)


def load(decision: Decision) -> pd.DataFrame:
    """In each period, how many cases the rule `wanted` to act on and how many were `taken`, of
    which some were `moved_down` to a lesser action."""
    pricing = decision.pricing
    wanted, weights = (
        pricing.actions(decision.rule, Limits()),
        decision.predictions.curve.weigh(1.0, 1.0),
    )
    moved_down = decision.flags & (wanted > decision.actions)
    counts = {"wanted": wanted > 0, "taken": decision.flags, "moved_down": moved_down}
    frame = pd.DataFrame({name: rows * weights for name, rows in counts.items()})
    return frame.assign(period=pricing.periods).groupby("period", as_index=False).sum()


def _losses(curve: ConfusionCurve, decision: Decision) -> tuple[Floats, Floats]:
    """What is lost to misses, and to false alarms, at each point."""
    costs = decision.pricing.costs
    averted = curve.flagged_sum(costs.miss, 0.0)
    return averted[-1] - averted, curve.flagged_sum(0.0, costs.alarm)


def _cost_ratio(decision: Decision) -> float | None:
    miss, alarm = decision.pricing.mean_losses
    return miss / alarm if min(miss, alarm) > 0 and decision.is_one_cut else None


def steady_ratios(decision: Decision) -> RatioRange | None:
    """None when a kind of mistake is free, or the threshold is near the best at no ratio."""
    if (ratio := _cost_ratio(decision)) is None:
        return None
    whole = decision.predictions.curve
    curve = candidates(whole, decision.pricing.costs)
    allowed = decision.limits.allow(curve)
    missed, alarmed = (
        np.append(rivals[allowed], own[decision.index])
        for rivals, own in zip(_losses(curve, decision), _losses(whole, decision), strict=True)
    )
    factors = np.geomspace(0.01, 100, 401)
    losses = (factor * missed + alarmed for factor in factors)
    near = np.flatnonzero([loss[-1] <= loss.min() + NEAR * abs(loss.min()) for loss in losses])
    if not len(near):
        return None
    low = float(ratio * factors[near[0]]) if near[0] else None
    high = float(ratio * factors[near[-1]]) if near[-1] < len(factors) - 1 else None
    return RatioRange(ratio, low, high)


def best_over_ratio_and_rate(decision: Decision) -> pd.DataFrame:
    """The lowest point of the curve, so optimistic, on a grid around today's ratio and rate."""
    columns = ["base_rate", "ratio", "threshold", "saving"]
    if (ratio := _cost_ratio(decision)) is None:
        return pd.DataFrame(columns=columns)
    predictions, limits, rows = decision.predictions, decision.limits, []
    odds = predictions.base_rate / (1 - predictions.base_rate) * DOUBLINGS
    points = candidates(predictions.curve, decision.pricing.costs)
    for base_rate in odds / (1 + odds):
        shifted = points.with_class_weights(class_weights(predictions.own_base_rate, base_rate))
        missed, alarmed = _losses(shifted, decision)
        for factor in DOUBLINGS if limits.allow(shifted).any() else ():
            loss = factor * missed + alarmed
            curve = CostCurve(shifted, loss[0], (loss - loss[0],))
            best = curve.point(choose_rule(curve, limits), predictions.sign)
            saving = curve.blanket_costs[choose_baseline(curve, limits)] - best.cost
            rows.append((base_rate, factor * ratio, best.threshold, saving))
    return pd.DataFrame(rows, columns=columns, dtype=float)


def net_benefit(predictions: Predictions, risk: Floats, levels: Floats) -> pd.DataFrame:
    """A decision curve (Vickers and Elkin, 2006): catches per case, less weighted false alarms."""
    curve = replace(predictions, scores=risk).curve
    at, odds = [curve.index(level) for level in levels], levels / (1 - levels)
    return pd.DataFrame(
        {
            "risk": levels,
            "model": (curve.tp[at] - curve.fp[at] * odds) / curve.cases,
            "everyone": (curve.positives - curve.negatives * odds) / curve.cases,
        }
    )


def threshold_table(decision: Decision) -> pd.DataFrame:
    """Every threshold, counted on all rows. The first line flags nobody."""
    if not decision.is_one_cut:
        raise InputError("The table of thresholds is for one action, with no capacity by period.")
    curve, sign = decision.predictions.curve, decision.predictions.sign
    return pd.DataFrame(
        {
            "threshold": np.append(np.nan, sign * curve.thresholds[1:]),
            "flagged": curve.flagged,
            "caught": curve.tp,
            "false_alarms": curve.fp,
            "missed": curve.positives - curve.tp,
            "correct_passes": curve.negatives - curve.fp,
            "precision": np.append(np.nan, curve.tp[1:] / curve.flagged[1:]),
            "recall": curve.tp / curve.positives,
            "cost_on_these_rows": decision.pricing.curve.totals,
            "within_limits": decision.limits.allow(curve).astype(int),
        }
    )
