"""How the decision holds up when the costs, the base rate or the capacity differ."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.curve import Curve, cheapest
from cutline.core.decision.decision import Decision, price_of_limits
from cutline.core.decision.problem import Problem, class_weights
from cutline.core.decision.stakes import mean_of

NEAR = 0.05


@dataclass(frozen=True)
class RatioRange:
    """Ratios are what a miss loses over what a false alarm loses. None is an open end."""

    ratio: float
    low: float | None
    high: float | None

    @property
    def summary(self) -> str:
        ends = [f"at least {self.low:.3g}"] * bool(self.low) if self.low else []
        ends += [f"at most {self.high:.3g}"] if self.high else []
        span = f"as long as that ratio is {' and '.join(ends)}" if ends else "at any ratio tried"
        return (
            f"A miss now loses {self.ratio:.3g} times what a false alarm does. This threshold "
            f"stays within {NEAR:.0%} of the least possible loss {span}."
        )


def _losses(problem: Problem, at: Ints) -> tuple[Floats, Floats]:
    """What is lost to misses, and to false alarms, at each point."""
    curve, stakes = problem.ranking.curve, problem.stakes
    averted = curve.flagged_sum(stakes.miss, 0.0, np.append(at, -1))
    return averted[-1] - averted[:-1], curve.flagged_sum(0.0, stakes.alarm, at)


def cost_ratio(problem: Problem) -> float | None:
    labels = problem.ranking.labels
    miss, alarm = mean_of(problem.prices.miss, labels), mean_of(problem.prices.alarm, ~labels)
    return miss / alarm if miss > 0 < alarm else None


def steady_ratios(decision: Decision) -> RatioRange | None:
    """None when a kind of mistake is free, or the threshold is near the best at no ratio."""
    problem = decision.problem
    if (ratio := cost_ratio(problem)) is None:
        return None
    rivals = problem.candidates[problem.allowed(problem.candidates)]
    missed, alarmed = _losses(problem, np.append(rivals, decision.index))
    factors = np.geomspace(0.01, 100, 401)
    losses = (factor * missed + alarmed for factor in factors)
    near = np.flatnonzero([loss[-1] <= loss.min() + NEAR * abs(loss.min()) for loss in losses])
    if not len(near):
        return None
    low = float(ratio * factors[near[0]]) if near[0] else None
    return RatioRange(ratio, low, float(ratio * factors[near[-1]]) if near[-1] < 400 else None)


def best_over_ratio_and_rate(problem: Problem) -> pd.DataFrame:
    """The lowest point of the curve, so optimistic, on a grid around today's ratio and rate."""
    curve, at, ratio = problem.ranking.curve, problem.candidates, cost_ratio(problem)
    rate, rows = curve.positives / curve.rows, []
    odds = rate * problem.weights[0] / ((1 - rate) * problem.weights[1]) * 2.0 ** np.arange(-3, 4)
    for base_rate in odds / (1 + odds) if ratio else ():
        shifted = replace(problem, weights=class_weights(rate, base_rate))
        ends = np.array([0, len(curve.tp) - 1])
        (missed, alarmed), allowed = _losses(shifted, at), shifted.allowed(at)
        (all_missed, all_alarmed), usable = _losses(shifted, ends), shifted.allowed(ends)
        for factor in 2.0 ** np.arange(-3, 4) if allowed.any() else ():
            best = cheapest(factor * missed + alarmed, allowed)
            without = (factor * all_missed + all_alarmed)[usable if usable.any() else [0]].min()
            rows.append(
                {
                    "base_rate": base_rate,
                    "ratio": factor * (ratio or 0),
                    "threshold": problem.ranking.sign * curve.thresholds[at[best]]
                    if at[best]
                    else np.nan,
                    "saving": without - (factor * missed + alarmed)[best],
                }
            )
    return pd.DataFrame(rows, columns=["base_rate", "ratio", "threshold", "saving"])


def more_capacity(decision: Decision) -> pd.DataFrame:
    """The honest extra saving from room to flag more rows."""
    limits, rows = decision.problem.limits, []
    shares = {min(1.0, limits.share * factor) for factor in (1.1, 1.25, 1.5, 2)} - {limits.share}
    for share in sorted(shares):
        worth = price_of_limits(decision, replace(limits, share=share))
        rows.append({"capacity": share * decision.rows, **vars(worth)})
    return pd.DataFrame(rows, columns=["capacity", "value", "low", "high"])


def net_benefit(
    labels: Bools, risk: Floats, levels: Floats, weights: tuple[float, float] = (1, 1)
) -> pd.DataFrame:
    """A decision curve: catches per case, less false alarms at the risk's odds."""
    curve = Curve.of(labels, risk)
    at, odds = [curve.index(level) for level in levels], levels / (1 - levels)
    caught, alarms = curve.tp * weights[0] / curve.rows, curve.fp * weights[1] / curve.rows
    return pd.DataFrame(
        {
            "risk": levels,
            "model": caught[at] - alarms[at] * odds,
            "everyone": caught[-1] - alarms[-1] * odds,
        }
    )
