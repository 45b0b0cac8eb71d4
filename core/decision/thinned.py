"""The cost curve cut down to the points that a live panel needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.costs import CostMatrix, amounts_of
from cutline.core.decision.decision import Decision
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.settings import AnyCosts, cells_of
from cutline.core.decision.sweep import offered_curve
from cutline.core.decision.what_if import near_best, noise_inflation, squared_weights
from cutline.core.stats.curve import ConfusionCurve, PerRow
from cutline.core.stats.intervals import Z

Terms: TypeAlias = dict[tuple[str, ...], Floats]


@dataclass(frozen=True, eq=False)
class ThinnedCurve:
    """`at` are points of the curve. The marks, `cuts` and `near` are places in `at`.

    `shown` are the `thresholds` with as few digits as flag the same rows. `caught`, `alarms` and
    `allowed` are for the first cut; under a capacity by period, that is the only one that moves.

    Cost is linear in each of the `knobs`, the costs that are plain numbers. So at any setting it
    is the sum of the `terms`, each times the knobs that it names, and the panel needs no formula.
    In the same way the `later_terms` give what each later cut adds, the `blanket_terms` what it
    costs to give everyone each action, the `today_terms` what today's policy costs, and the
    `loss_terms` what a miss and a false alarm lose on average.
    """

    at: Ints
    thresholds: Floats
    shown: Floats
    caught: Floats
    alarms: Floats
    allowed: Bools
    knobs: dict[str, float]
    terms: Terms
    later_terms: list[Terms]
    blanket_terms: Terms
    today_terms: Terms
    loss_terms: Terms
    noise: Floats
    marks: dict[str, int]
    cuts: dict[str, list[int]]
    near: tuple[int, int]


def thinned_curve(decision: Decision, at: Ints | None = None) -> ThinnedCurve:
    """At these points, with each mark moved to the nearest; by default, at all that matter."""
    pricing, predictions, limits = decision.pricing, decision.predictions, decision.limits
    curve, corners = predictions.curve, predictions.curve.corners
    offered = pricing.offers(decision.rule.thresholds[1:], limits) if limits.per_period else None
    handles = len(decision.rule.thresholds) if offered is None else 1
    rules = {
        "chosen": decision.rule,
        "best": pricing.rule(limits) if decision.fixed else decision.rule,
    }
    cuts = {name: list(map(curve.index, rule.thresholds[:handles])) for name, rule in rules.items()}
    marks, near = {}, near_best(decision)
    if decision.is_one_cut:
        f1 = curve.tp[corners] / (curve.flagged[corners] + curve.positives)
        marks["f1"], half = int(corners[f1.argmax()]), curve.index(0.5)
        if predictions.in_unit_range and (at is None or half in at):
            marks["half"] = half
    if at is None:
        winners = curve.hull(corners[limits.allow(curve, corners)])
        marked = [*near, *marks.values(), *cuts["chosen"], *cuts["best"]]
        at = np.unique(np.concatenate([curve.outline(), winners, marked]))

    def place(index: int) -> int:
        return int(np.abs(curve.flagged[at] - curve.flagged[index]).argmin())

    def cost_at(step: int, costs: CostMatrix) -> Floats:
        """The first cut's has the cost of doing nothing in it too."""
        costs = costs if offered is None else costs.offering(offered)
        start = 0.0 if step else curve.total(costs.if_event[0], costs.if_not[0])
        return start + curve.flagged_sum(*costs.steps[step])[at]

    def blankets(costs: CostMatrix) -> Floats:
        return np.array(list(map(curve.total, costs.if_event, costs.if_not)))

    def cost_today(costs: CostMatrix) -> Floats:
        assert pricing.today is not None
        return np.array(
            [Pricing(predictions, costs).row_costs(pricing.today, held_out=False).sum()]
        )

    terms = partial(_terms, amounts_of(decision.settings.costs, predictions.frame))
    counts = curve if offered is None else offered_curve(curve, offered)
    return ThinnedCurve(
        at,
        curve.thresholds[at],
        np.array([curve.shortest(index) for index in at]),
        counts.tp[at],
        counts.fp[at],
        limits.allow(counts, at),
        knobs_of(decision.settings.costs),
        terms(partial(cost_at, 0)),
        [terms(partial(cost_at, step)) for step in range(1, handles)],
        terms(blankets),
        {} if pricing.today is None else terms(cost_today),
        terms(lambda costs: np.array(Pricing(predictions, costs).mean_losses)),
        Z * noise_inflation(decision) * _standard_errors(decision, at),
        {name: place(index) for name, index in marks.items()},
        {name: list(map(place, indices)) for name, indices in cuts.items()},
        (place(near[0]), place(near[1])),
    )


def knobs_of(costs: AnyCosts) -> dict[str, float]:
    given = cells_of(costs).items()
    return {name: float(amount) for name, amount in given if not isinstance(amount, str)}


def _terms(amounts: dict[str, PerRow], figures: Callable[[CostMatrix], Floats]) -> Terms:
    """Set some knobs to 1 and the rest to 0. What the smaller sets leave over is that term."""
    knobs = [name for name, amount in amounts.items() if isinstance(amount, float)]
    # The only product is that of a miss and how often an action works.
    pairs = product(set(knobs) & {"miss", "fn"}, (name for name in knobs if name.endswith("works")))
    terms: Terms = {}
    for names in ((), *((name,) for name in knobs), *pairs):
        totals = figures(CostMatrix.of(amounts | {name: float(name in names) for name in knobs}))
        term = totals - sum(terms[part] for part in terms if set(part) < set(names))
        if np.abs(term).max() > 1e-9 * np.abs(totals).max():
            terms[names] = term
    return terms


def _standard_errors(decision: Decision, at: Ints) -> Floats:
    """Of the gain at each point, which is paired with today's flags or the no-model option."""
    if not decision.is_one_cut:
        return np.zeros(len(at))
    curve, costs, today = decision.predictions.curve, decision.pricing.costs, decision.pricing.today
    squared, before = squared_weights(curve), float(decision.baseline != "flag_nobody")
    flagged_before: PerRow = before if today is None else today.astype(float)

    def changed(on: ConfusionCurve, amounts: tuple[PerRow, PerRow], if_dropped: int) -> Floats:
        """The sum over the rows that each point newly flags, and over those that it drops."""
        dropped = [each * flagged_before for each in amounts]
        added = (
            each - gone - if_dropped * gone for each, gone in zip(amounts, dropped, strict=True)
        )
        return on.flagged_sum(*added)[at] + if_dropped * on.total(*dropped)

    sums = changed(curve, (costs.miss, -costs.alarm), -1)
    squares = changed(squared, (costs.miss**2, costs.alarm**2), 1)
    return np.asarray(np.sqrt(np.maximum(squares - sums**2 / len(curve.labels), 0)))
