"""Choose a rule where a flagged row's action does not follow from its score alone.

That is so under a capacity by period, and under expected loss with several actions. Once the later
thresholds are set, each row is offered one action, and the first threshold only says who takes it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.costs import CostMatrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.rule import NEVER, TIE, Rule
from cutline.core.errors import InputError
from cutline.core.stats.curve import ConfusionCurve

# Rows times the settings of the later thresholds that are tried, and the bounds on those.
BUDGET, FEWEST, MOST = 6_000_000, 16, 300


def later_thresholds(curve: ConfusionCurve, count: int) -> list[tuple[float, ...]]:
    """Every setting if they are few, and otherwise a spread of them. The labels play no part."""
    room, points = np.clip(BUDGET // len(curve.labels), FEWEST, MOST), np.arange(curve.last + 1)
    size = max(n for n in range(1, MOST) if comb(n + count - 1, count) <= room)
    if len(points) > size:
        # Later actions are for the riskiest few, so the points crowd towards the top.
        points = np.unique((np.linspace(0, 1, size) ** 3 * curve.last).astype(int))
    settings = combinations_with_replacement(np.sort(curve.thresholds[points]).tolist(), count)
    return sorted(settings, reverse=True)


def offered_curve(curve: ConfusionCurve, offered: Ints) -> ConfusionCurve:
    """Each point counts only the rows that are offered an action. A last one has the totals."""
    some = curve.weighted(offered > 0)
    tp, fp = np.append(some.tp, curve.positives), np.append(some.fp, curve.negatives)
    return replace(some, thresholds=np.append(curve.thresholds, -np.inf), tp=tp, fp=fp)


def swept_rules(
    curve: ConfusionCurve,
    costs: CostMatrix,
    limits: Limits,
    offers: Callable[[tuple[float, ...]], Ints],
    laters: Sequence[tuple[float, ...]],
    trainings: Sequence[Bools | None],
) -> list[Rule]:
    """The cheapest rule on each set of rows, where None is all of them.

    Args:
        curve: Of all rows.
        costs: Of every action.
        limits: What the flags must keep to, beyond what the `offers` see to.
        offers: Each row's action if it is flagged, given the later thresholds.
        laters: The later thresholds to try. The first wins a tie.
        trainings: The sets of rows.

    Returns:
        One rule for each set.
    """
    best = [(np.inf, Rule((NEVER,) * (1 + len(laters[0]))))] * len(trainings)
    weights, untouched = curve.weigh(1.0, 1.0), costs.price(curve.labels, 0)

    def totals_of(actions: Ints | int) -> Iterator[Floats]:
        """For each set of rows, what it adds to the cost to give these down to each point."""
        extra = (costs.price(curve.labels, actions) - untouched) * weights
        for rows in trainings:
            own = extra if rows is None else extra * rows
            yield np.bincount(curve.position, own, curve.last + 1).cumsum(dtype=float)

    unqueued = [int(totals.argmin()) for totals in totals_of(1)]
    for later in laters:
        offered = offers(later)
        for place, (rows, totals) in enumerate(zip(trainings, totals_of(offered), strict=True)):
            slack = TIE * np.ptp(totals)
            if limits.on_flags:
                counts = offered_curve(curve if rows is None else curve.weighted(rows), offered)
                totals[~limits.allow(counts)[:-1]] = np.inf
            at = int((totals <= totals.min() + slack).argmax())
            if totals[at] < best[place][0] - slack:
                # Full periods say nothing of the scores that they never reach. A quiet one will
                # reach them, so the threshold moves towards its usual place where that is free.
                level = np.append(totals[at:] != totals[at], True).argmax()
                first = float(curve.thresholds[np.clip(unqueued[place], at, at + level - 1)])
                best[place] = totals[at], Rule((first, *(max(first, each) for each in later)))
    if any(
        rows is None and cost == np.inf for rows, (cost, _) in zip(trainings, best, strict=True)
    ):
        raise InputError(f"No threshold meets {limits.described(curve.cases)}.")
    return [rule for _, rule in best]
