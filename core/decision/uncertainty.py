"""95% intervals for sums and shares over rows that may come in groups."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from cutline.core.arrays import Array, Bools, Floats, Ints

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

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


def _deviations(values: Array, groups: Ints | None) -> Floats:
    """What each independent unit adds to the error of the sum."""
    centred = np.asarray(values - values.mean())
    if groups is None:
        return centred
    return np.asarray(np.bincount(groups, centred)[np.bincount(groups) > 0], dtype=float)


def standard_error(values: Array, groups: Ints | None) -> float:
    """Of the sum: the limit of a bootstrap over rows, or over groups where there are some."""
    deviations = _deviations(values, groups)
    return float(np.sqrt(deviations @ deviations * len(deviations) / max(len(deviations) - 1, 1)))


def design_effect(values: Array, groups: Ints | None) -> float:
    """How many rows it takes to learn as much as from one independent row."""
    if groups is None or not (independent := standard_error(values, None)):
        return 1.0
    return max(1.0, (standard_error(values, groups) / independent) ** 2)


def total(
    values: Array, groups: Ints | None, *, unseen: float = 0.0, alpha: float = ALPHA
) -> Estimate:
    """A sum, with an interval that reaches further on the side of its skew.

    A few costly rows drive these sums, and a sample with too few of them looks both cheap and
    steady. `unseen` is the size of one such row, allowed for whether or not any was drawn.
    """
    deviations, value = _deviations(values, groups), float(values.sum())
    units, squares = len(deviations), deviations * deviations
    variance = float(squares.sum()) * units / max(units - 1, 1) + unseen**2
    if not variance:
        return Estimate(value, value, value)
    reach = float(stdtrit(max(units - 1, 1), 1 - alpha / 2))
    lean = float(squares @ deviations) / variance * (2 * reach**2 + 1) / 6
    half = reach * variance**0.5
    return Estimate(value, value - half + min(lean, 0), value + half + max(lean, 0))


def mean(values: Array, groups: Ints | None) -> Estimate:
    return total(values, groups) * (1 / len(values))


def share(hits: Bools, among: Bools, groups: Ints | None) -> Estimate | None:
    """Wilson's interval for the share of `among` that are `hits`; None if there are none."""
    inside = hits[among]
    if not len(inside):
        return None
    size = len(inside) / design_effect(inside, None if groups is None else groups[among])
    return wilson(float(inside.mean()), size)


def wilson(rate: float, size: float, z: float = Z) -> Estimate:
    centre = (rate + z**2 / (2 * size)) / (1 + z**2 / size)
    half = z * (rate * (1 - rate) / size + z**2 / (4 * size**2)) ** 0.5 / (1 + z**2 / size)
    return Estimate(rate, centre - half, centre + half).clipped(0, 1)
