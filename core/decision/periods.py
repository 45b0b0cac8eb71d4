"""Capacity by the day, week or month: in each period, the riskiest cases up to the limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Array, Floats, Ints
from cutline.core.decision.settings import Period


def period_starts(days: Floats, each: Period) -> Array:
    """The first day of each row's period. Weeks begin on Monday."""
    dates = np.floor(days).astype("datetime64[D]")
    if each == "month":
        return np.asarray(dates.astype("datetime64[M]").astype("datetime64[D]"))
    if each == "week":  # 1970 began on a Thursday.
        return np.asarray(np.floor((days + 3) // 7 * 7 - 3).astype("datetime64[D]"))
    return dates


@dataclass(frozen=True, eq=False)
class Queue:
    """The rows in `order` of period and then urgency.

    For each place, `first` is where its period begins and `last` where its ties end.
    """

    order: Ints
    first: Ints
    last: Ints
    weights: Floats | float

    @classmethod
    def of(cls, periods: Array, priority: Floats, weights: Floats | None = None) -> "Queue":
        codes = periods.astype(np.int64)
        order = np.lexsort((-priority, codes))
        opens = np.append(True, codes[order][1:] != codes[order][:-1])
        steps = opens | np.append(True, priority[order][1:] != priority[order][:-1])
        first = np.flatnonzero(opens)[opens.cumsum() - 1]
        last = np.append(np.flatnonzero(steps)[1:], len(order))[steps.cumsum() - 1]
        return cls(order, first, last, 1.0 if weights is None else weights[order])

    def within(self, actions: Ints, capacities: Sequence[float | None]) -> Ints:
        """What does not fit an action's capacity gets the action below. Ties are never split.

        The first capacity is for all flags together, and each later one for an action.
        """
        queued = actions[self.order]
        for action in range(len(capacities) - 1, 0, -1):
            queued -= self._overflow(queued == action, capacities[action])
        queued[self._overflow(queued > 0, capacities[0])] = 0
        kept = np.empty_like(actions)
        kept[self.order] = queued
        return kept

    def _overflow(self, wanted: Array, capacity: float | None) -> Array:
        if capacity is None:
            return np.zeros(len(wanted), dtype=bool)
        sums = np.append(0, np.cumsum(wanted * self.weights))
        return np.asarray(wanted & (sums[self.last] - sums[self.first] > capacity + 1e-6))
