"""The cost curve cut down to the points that a live panel needs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from msgspec import structs

from cutline.core.arrays import Floats, Ints
from cutline.core.decision.costs import CostMatrix, amounts_of
from cutline.core.decision.decision import Decision
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.rule import CostCurve
from cutline.core.decision.settings import AnyCosts
from cutline.core.decision.what_if import near_best, noise_inflation, squared_weights
from cutline.core.stats.curve import PerRow
from cutline.core.stats.intervals import Z


@dataclass(frozen=True, eq=False)
class ThinnedCurve:
    """`at` are points of the curve. The marks and `near` are places in `at`.

    `shown` are the `thresholds` with as few digits as flag the same rows.

    Cost is linear in each of the `knobs`, the costs that are plain numbers. So at any setting it
    is the sum of the `terms`, each times the knobs that it names, and the panel needs no formula.
    The `loss_terms` give in the same way what a miss and a false alarm lose on average, and
    the `today_terms` what today's policy costs.
    """

    at: Ints
    thresholds: Floats
    shown: Floats
    knobs: dict[str, float]
    terms: dict[tuple[str, ...], Floats]
    loss_terms: dict[tuple[str, ...], Floats]
    today_terms: dict[tuple[str, ...], Floats]
    noise: Floats
    marks: dict[str, int]
    near: tuple[int, int]


def thinned_curve(decision: Decision, at: Ints | None = None) -> ThinnedCurve:
    """At these points, with each mark moved to the nearest; by default, at all that matter."""
    predictions, limits = decision.predictions, decision.limits
    curve, corners = predictions.curve, predictions.curve.corners
    f1 = curve.tp[corners] / (curve.flagged[corners] + curve.positives)
    marks = {
        "chosen": decision.index,
        "best": curve.index(decision.pricing.rule(limits).thresholds[0]),
        "f1": int(corners[f1.argmax()]),
    }
    near, half = near_best(decision), curve.index(0.5)
    if predictions.in_unit_range and (at is None or half in at):
        marks["half"] = half
    if at is None:
        winners = curve.hull(corners[limits.allow(curve, corners)])
        at = np.unique(np.concatenate([curve.outline(), winners, [*near, *marks.values()]]))

    def place(index: int) -> int:
        return int(np.abs(curve.flagged[at] - curve.flagged[index]).argmin())

    def cost_today(costs: CostMatrix) -> Floats:
        assert today is not None
        return np.array([Pricing(predictions, costs).row_costs(today, held_out=False).sum()])

    today = decision.pricing.today
    amounts = amounts_of(decision.settings.costs, predictions.frame)
    return ThinnedCurve(
        at,
        curve.thresholds[at],
        np.array([curve.shortest(index) for index in at]),
        knobs_of(decision.settings.costs),
        _terms(amounts, lambda costs: CostCurve.of(curve, costs).totals[at]),
        _terms(amounts, lambda costs: np.array(Pricing(predictions, costs).mean_losses)),
        {} if today is None else _terms(amounts, cost_today),
        Z * noise_inflation(decision) * _standard_errors(decision, at),
        {name: place(index) for name, index in marks.items()},
        (place(near[0]), place(near[1])),
    )


def knobs_of(costs: AnyCosts) -> dict[str, float]:
    given = structs.asdict(costs).items()
    return {name: float(amount) for name, amount in given if not isinstance(amount, str)}


def _terms(
    amounts: dict[str, PerRow], figures: Callable[[CostMatrix], Floats]
) -> dict[tuple[str, ...], Floats]:
    """Set some knobs to 1 and the rest to 0. What the smaller sets leave over is that term."""
    knobs = [name for name, amount in amounts.items() if isinstance(amount, float)]
    terms: dict[tuple[str, ...], Floats] = {}
    for names in (names for size in range(3) for names in combinations(knobs, size)):
        totals = figures(CostMatrix.of(amounts | {name: float(name in names) for name in knobs}))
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
