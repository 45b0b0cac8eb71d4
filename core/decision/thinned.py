"""The cost curve cut down to the points that a live panel needs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cutline.core.arrays import Floats, Ints
from cutline.core.decision.costs import CostMatrix, amounts_of
from cutline.core.decision.decision import Decision
from cutline.core.decision.rule import CostCurve, choose_rule
from cutline.core.decision.what_if import near_best, noise_inflation, squared_weights
from cutline.core.stats.intervals import Z


@dataclass(frozen=True, eq=False)
class ThinnedCurve:
    """`at` are points of the curve. The marks and `near` are places in `at`.

    Cost is linear in each of the `knobs`, the costs that are plain numbers. So at any setting it
    is the sum of the `terms`, each times the knobs that it names, and the panel needs no formula.
    """

    at: Ints
    knobs: dict[str, float]
    terms: dict[tuple[str, ...], Floats]
    noise: Floats
    marks: dict[str, int]
    near: tuple[int, int]


def thinned_curve(decision: Decision) -> ThinnedCurve:
    predictions, limits = decision.predictions, decision.limits
    curve, corners = predictions.curve, predictions.curve.corners
    f1 = curve.tp[corners] / (curve.flagged[corners] + curve.positives)
    marks = {"chosen": decision.index, "f1": int(corners[f1.argmax()])}
    if predictions.in_unit_range:
        marks["half"] = curve.index(0.5)
    near = near_best(decision)
    best = curve.index(choose_rule(decision.pricing.curve, limits).thresholds[0])
    winners = curve.hull(corners[limits.allow(curve, corners)])
    at = np.unique(np.concatenate([curve.outline(), winners, [best, *near, *marks.values()]]))
    amounts = amounts_of(decision.settings.costs, predictions.frame)
    knobs = {name: amount for name, amount in amounts.items() if isinstance(amount, float)}
    first, last = np.searchsorted(at, near).tolist()
    return ThinnedCurve(
        at,
        knobs,
        _terms(decision, list(knobs), at),
        Z * noise_inflation(decision) * _standard_errors(decision, at),
        {name: int(np.searchsorted(at, index)) for name, index in marks.items()},
        (first, last),
    )


def _terms(decision: Decision, knobs: list[str], at: Ints) -> dict[tuple[str, ...], Floats]:
    """Set some knobs to 1 and the rest to 0. What the smaller sets leave over is that term."""
    predictions = decision.predictions
    amounts = amounts_of(decision.settings.costs, predictions.frame)
    terms: dict[tuple[str, ...], Floats] = {}
    for names in (names for size in range(3) for names in combinations(knobs, size)):
        costs = CostMatrix.of(amounts | {name: float(name in names) for name in knobs})
        totals = CostCurve.of(predictions.curve, costs).totals[at]
        term = totals - sum(terms[part] for part in terms if set(part) < set(names))
        if np.abs(term).max() > 1e-9 * np.abs(totals).max():
            terms[names] = term
    return terms


def _standard_errors(decision: Decision, at: Ints) -> Floats:
    """Of the total cost at each point."""
    curve, costs = decision.pricing.curve, decision.pricing.costs
    squared = CostMatrix(tuple(c**2 for c in costs.if_event), tuple(c**2 for c in costs.if_not))
    squares = CostCurve.of(squared_weights(curve.confusion), squared).totals[at]
    rows = len(decision.predictions.labels)
    return np.asarray(np.sqrt(np.maximum(squares - curve.totals[at] ** 2 / rows, 0)))
