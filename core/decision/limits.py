"""Constraints as a test on counts."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.core.decision.settings import Constraints
from cutline.core.errors import InputError
from cutline.core.stats.curve import EVERY_POINT, ConfusionCurve, Points
from cutline.core.words import percent

SLACK = 1e-12


@dataclass(frozen=True)
class Limits:
    """Capacity is a share of the rows, so that it carries over to a fold or a new batch."""

    share: float = 1.0
    recall: float = 0.0
    precision: float = 0.0

    @classmethod
    def of(cls, constraints: Constraints, cases: float) -> "Limits":
        count, share = constraints.max_flagged, constraints.max_share
        if count is not None and count < 0:
            raise InputError(f"The capacity cannot be negative, but it is {count}.")
        for title, value in (
            ("share to flag", share),
            ("minimum recall", constraints.min_recall),
            ("minimum precision", constraints.min_precision),
        ):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"The {title} must be from 0% to 100%, not {100 * value:g}%.")
        share = min(1.0 if share is None else share, 1.0 if count is None else count / cases)
        return cls(share, constraints.min_recall or 0.0, constraints.min_precision or 0.0)

    @property
    def binding(self) -> bool:
        return bool(self.share < 1 or self.recall or self.precision)

    def _breaches(self, curve: ConfusionCurve, at: Points = EVERY_POINT) -> dict[str, Floats]:
        """By how much each limit is missed. Flagging nobody counts as precise."""
        tp, flagged = curve.tp[at], curve.flagged[at]
        return {
            "capacity": flagged / curve.cases - self.share,
            "minimum recall": self.recall - tp / curve.positives,
            "minimum precision": (self.precision * flagged - tp) / np.maximum(flagged, SLACK),
        }

    def allow(self, curve: ConfusionCurve, at: Points = EVERY_POINT) -> Bools:
        """Whether each of these points keeps every limit."""
        if not self.binding:
            return np.ones(len(curve.tp[at]), dtype=bool)
        return np.asarray(np.max(list(self._breaches(curve, at).values()), axis=0) <= SLACK)

    def broken(self, curve: ConfusionCurve, index: int) -> list[str]:
        """The names of the limits that this point misses."""
        breaches = self._breaches(curve, np.array([index]))
        return [name for name, breach in breaches.items() if breach[0] > SLACK]

    def nearest(self, curve: ConfusionCurve) -> int:
        """The point within capacity that misses the other limits by least."""
        capacity, *others = self._breaches(curve).values()
        return int(np.argmin(np.where(capacity > SLACK, np.inf, np.max(others, axis=0))))

    def require_reachable(self, curve: ConfusionCurve, scale: float = 1) -> None:
        """Raise unless some point keeps every limit. Counts are told times `scale`."""
        if not self.binding:
            return
        allowed = self.allow(curve)
        if allowed[1:].any() or (allowed[0] and not (self.precision and self.share)):
            return
        flagged = curve.flagged
        recall, precision = curve.tp / curve.positives, curve.tp / np.maximum(flagged, SLACK)
        room, finds, precise = (breach <= SLACK for breach in self._breaches(curve).values())
        precise[0] = False
        ways = []
        if self.share < 1 and (finds & precise).any():
            ways.append(f"a capacity of {np.ceil(flagged[finds & precise].min() * scale):,.0f}")
        if self.recall and (rest := room & (precise | (not self.precision))).any():
            ways.append(f"a minimum recall of {_floored(recall[rest].max())}")
        if self.precision and (room & finds).any():
            ways.append(f"a minimum precision of {_floored(precision[room & finds].max())}")
        if not ways:
            ways.append(
                f"a minimum recall of {_floored(recall[room].max())} together with a minimum "
                f"precision of {_floored(precision[room][-1])}"
            )
        raise InputError(
            f"No threshold meets {self.described(curve.cases * scale)}. "
            f"The nearest that can be reached: {', or '.join(ways)}."
        )

    def described(self, cases: float) -> str:
        asked = []
        if self.share < 1:
            asked.append(f"a capacity of {np.floor(self.share * cases + 1e-6):,.0f}")
        if self.recall:
            asked.append(f"a minimum recall of {percent(self.recall)}")
        if self.precision:
            asked.append(f"a minimum precision of {percent(self.precision)}")
        return " and ".join(asked)


def _floored(share: float) -> str:
    """Rounded down, so that asking for exactly this succeeds."""
    return f"{np.floor(share * 1000 + 1e-9) / 10:g}%"
