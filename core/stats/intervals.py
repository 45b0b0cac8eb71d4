"""95% intervals for sums and shares over rows that may be weighted and come in groups."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.stats.curve import UNWEIGHTED, ClassWeights, shift_odds

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True)
class Estimate:
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def __add__(self, amount: float) -> "Estimate":
        return Estimate(self.value + amount, self.low + amount, self.high + amount)

    @property
    def grain(self) -> float:
        """The finest step that is worth telling: the second digit of the interval's reach."""
        reach = (self.high - self.low) / 2
        return float(10 ** (np.floor(np.log10(reach)) - 1)) if reach > 0 else 0.0

    def rounded(self) -> "Estimate":
        """A figure that is smaller than the grain keeps its digits, and so its sign."""
        grain = self.grain
        figures = self.value, self.low, self.high
        return Estimate(*(round(x / grain) * grain if 0 < grain <= abs(x) else x for x in figures))

    def widened(self, factor: float) -> "Estimate":
        below, above = self.value - self.low, self.high - self.value
        return Estimate(self.value, self.value - factor * below, self.value + factor * above)

    def spanning(self, other: "Estimate | None") -> "Estimate":
        """This value, with an interval that also covers the other's."""
        other = other or self
        return Estimate(self.value, min(self.low, other.low), max(self.high, other.high))

    def clipped(self, low: float = -np.inf, high: float = np.inf) -> "Estimate":
        return Estimate(
            self.value, min(max(self.low, low), self.value), max(min(self.high, high), self.value)
        )


def _deviations(values: Array, groups: Ints | None, sizes: Floats | None = None) -> Floats:
    """What each independent unit adds to the error of the sum."""
    centred = np.asarray(
        values - (values.mean() if sizes is None else sizes * values.sum() / sizes.sum())
    )
    if groups is None:
        return centred
    return np.asarray(np.bincount(groups, centred)[np.bincount(groups) > 0], dtype=float)


def standard_error(values: Array, groups: Ints | None) -> float:
    """Of the sum: the limit of a bootstrap over rows, or over groups where there are some."""
    deviations = _deviations(values, groups)
    return float(np.sqrt(deviations @ deviations * len(deviations) / max(len(deviations) - 1, 1)))


def design_effect(values: Array, groups: Ints | None) -> float:
    """How many rows it takes to learn as much as from one independent row (Kish, 1965)."""
    if groups is None or not (independent := standard_error(values, None)):
        return 1.0
    return max(1.0, (standard_error(values, groups) / independent) ** 2)


def total(
    values: Array, groups: Ints | None, *, sizes: Floats | None = None, unseen: float = 0.0
) -> Estimate:
    """A sum, with Student's interval reaching further on the side of its skew.

    A few costly rows drive these sums, and a sample with too few of them looks both cheap and
    steady. The extra reach is the skewness term of the Cornish-Fisher expansion of a studentised
    mean (Johnson, 1978; Hall, 1992), here added to one side and never taken from the other.

    Args:
        values: Each row's amount, already weighted.
        groups: Numbers the rows that are drawn together, if any are.
        sizes: How many cases each row stands for. The sum is then for that many cases.
        unseen: The size of one costly row, allowed for whether or not any was drawn.

    Returns:
        The sum and its 95% interval.
    """
    deviations, value = _deviations(values, groups, sizes), float(values.sum())
    units, squares = len(deviations), deviations * deviations
    variance = float(squares.sum()) * units / max(units - 1, 1) + unseen**2
    if not variance:
        return Estimate(value, value, value)
    reach = float(stdtrit(max(units - 1, 1), 1 - ALPHA / 2))
    lean = float(squares @ deviations) / variance * (2 * reach**2 + 1) / 6
    half = reach * variance**0.5
    return Estimate(value, value - half + min(lean, 0), value + half + max(lean, 0))


def mean(values: Array, groups: Ints | None, weights: Floats | None = None) -> Estimate:
    """The weighted mean, with the interval of `total`."""
    if weights is None:
        return total(values, groups) * (1 / len(values))
    return total(values * weights, groups, sizes=weights) * (1 / float(weights.sum()))


def share(
    hits: Bools, among: Bools | None, groups: Ints | None, weights: Floats | None = None
) -> Estimate | None:
    """The weighted share of rows that are hits, with Wilson's interval on the effective counts.

    Args:
        hits: The rows to count.
        among: The rows to count them among; None for all.
        groups: Numbers the rows that are drawn together, if any are.
        weights: How many cases each row stands for.

    Returns:
        The share and its 95% interval, or None if there is no row to count among.
    """
    rows = slice(None) if among is None else among
    inside = hits[rows]
    if not len(inside):
        return None
    groups = None if groups is None else groups[rows]
    if weights is None:
        return wilson(float(inside.mean()), len(inside) / design_effect(inside, groups))
    thinning = 1.0
    if groups is not None:
        own = weights[rows]
        thinning = design_effect(own * (inside - own @ inside / own.sum()), groups)
    return weighted_wilson(hits, rows, weights, thinning)


def weighted_wilson(hits: Bools, rows: Array | slice, weights: Floats, thinning: float) -> Estimate:
    """Wilson's interval on the effective counts of hits and misses, weighted back afterwards."""
    inside, own = hits[rows], weights[rows]
    sides = own * inside, own * ~inside

    def unit(side: Floats, value: bool) -> float:
        """A side with no rows takes the weight that one more such row would have."""
        if side.any():
            return row_weight(side)
        return row_weight(weights[hits == value] if value in hits else own)

    hit, miss = unit(sides[0], True), unit(sides[1], False)
    counts = float(sides[0].sum()) / hit, float(sides[1].sum()) / miss
    return wilson(counts[0] / sum(counts), sum(counts) / thinning, (hit, miss))


def row_weight(weights: Floats) -> float:
    """The weight of one effective row (Kish, 1965)."""
    return float(weights @ weights / weights.sum())


def wilson(rate: float, size: float, weights: ClassWeights = UNWEIGHTED) -> Estimate:
    """Wilson's (1927) score interval for a `rate` among `size` rows, weighted as hit or miss."""
    centre = (rate + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * (rate * (1 - rate) / size + Z**2 / (4 * size**2)) ** 0.5 / (1 + Z**2 / size)
    ends = np.clip([rate, centre - half, centre + half], 0, 1)
    return Estimate(*shift_odds(ends, weights).tolist()).clipped()
