"""A cost curve that can be passed on: no single row can be read back from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.decision import Decision
from cutline.core.decision.thinned import Terms, ThinnedCurve, thinned_curve
from cutline.core.stats.curve import ConfusionCurve

LEAST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Disclosure:
    """The curve, and the points of the whole one at which exact figures may be given too.

    `is_whole` is False if the decision's own point is too near an end to hide its rows.
    """

    curve: ThinnedCurve
    points: frozenset[int]
    is_whole: bool


def disclose(decision: Decision, wanted: Sequence[float] = ()) -> Disclosure:
    """The curve in steps of at least ten rows, at round thresholds, with rounded sums.

    Where a class's costs come from a column, each step also has ten rows of that class, or none.
    The decision's own point and the two ends stay exact, since the headline states them anyway.

    Args:
        decision: What is to be reported.
        wanted: Further thresholds to report on. Each becomes a step if it is far enough from the
            others, since two figures that lie close together give away the rows between them.

    Returns:
        What can be shown.
    """
    predictions, costs = decision.predictions, decision.pricing.costs
    rows = ConfusionCurve.of(predictions.labels, predictions.scores)
    taken, limits, cuts = rows, decision.limits, decision.rule.thresholds
    if limits.per_period:  # Only the rows that fit their period move a figure.
        taken = rows.weighted(decision.pricing.offers(cuts[1:], limits) > 0)
    sides = ((taken.tp, costs.if_event), (taken.fp, costs.if_not))
    priced = [counts for counts, cells in sides if any(np.ndim(cell) for cell in cells)]
    counts = np.array([taken.flagged, *priced])
    stops = {rows.index(cut): rows.shortest(rows.index(cut)) for cut in cuts[1:]}
    stops |= {decision.index: predictions.sign * (decision.shown_threshold or 0.0), 0: np.inf}
    exact = sorted({*stops, rows.last})
    stops[rows.last] = _roundest(-np.inf, rows.thresholds[-1])
    for threshold in (*wanted, 0.5) if predictions.in_unit_range else wanted:
        index = rows.index(threshold)
        if all(_is_safe(counts, index, stop) for stop in stops):
            stops.setdefault(index, threshold)
    points = frozenset(stops)
    outline = rows.outline()
    for start, end in pairwise(sorted(stops)):
        stops |= _steps(rows, counts, outline, start, end)
    at = np.array(sorted(stops))
    drawn = thinned_curve(decision, at)
    shown = np.array([stops[index] for index in at])
    is_exact = np.isin(at, exact)

    def blurred(terms: Terms, kept: Bools | bool) -> Terms:
        return {
            k: np.where(kept, term, _rounded(term, 3)) if priced else term
            for k, term in terms.items()
        }

    curve = replace(
        drawn,
        thresholds=shown,
        shown=shown,
        terms=blurred(drawn.terms, is_exact),
        later_terms=[blurred(terms, is_exact) for terms in drawn.later_terms],
        today_terms=blurred(drawn.today_terms, False),
        noise=_rounded(drawn.noise, 3),
    )
    return Disclosure(curve, points, all(_is_safe(counts, *ends) for ends in pairwise(exact)))


def _is_safe(counts: Floats, start: int, end: int) -> bool:
    between = np.abs(counts[:, end] - counts[:, start])
    return bool(((between == 0) | (between >= LEAST_ROWS)).all())


def _steps(
    rows: ConfusionCurve, counts: Floats, outline: Ints, start: int, end: int
) -> dict[int, float]:
    """Points between two stops, each with the roundest threshold that falls near it."""
    steps: dict[int, float] = {}
    while True:
        # A class that has no rows left before the end asks for none.
        waiting = counts[counts[:, end] > counts[:, start]]
        enough = (
            max(int(np.searchsorted(each, each[start] + LEAST_ROWS)) for each in waiting)
            if len(waiting)
            else end
        )
        first = max(enough, int(outline[np.searchsorted(outline, start, "right")]))
        if first >= end:
            return steps
        below = int(np.searchsorted(rows.flagged, rows.flagged[first] + LEAST_ROWS / 2))
        threshold = _roundest(rows.thresholds[min(below, end)], rows.thresholds[first])
        start = rows.index(threshold)
        if not _is_safe(counts, start, end):
            return steps
        steps[start] = threshold


def _roundest(above: float, at_most: float) -> float:
    digits = Decimal(repr(float(at_most)))
    for kept in range(1, 17):
        rounded = float(
            digits.quantize(Decimal(1).scaleb(digits.adjusted() + 1 - kept), ROUND_FLOOR)
        )
        if rounded > above:
            return rounded
    return float(at_most)


def _rounded(values: Floats, digits: int) -> Floats:
    """To so many digits of the largest value."""
    largest = np.abs(values).max()
    return np.round(values, digits - 1 - int(np.floor(np.log10(largest)))) if largest else values
