"""Constraints as a test on counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.core.decision.settings import Constraints, Period, Tier
from cutline.core.errors import InputError, Remedy
from cutline.core.stats.curve import EVERY_POINT, ConfusionCurve, Points
from cutline.core.words import percent

SLACK = 1e-12


@dataclass(frozen=True)
class Limits:
    """Capacity is a share of the rows, so that it carries over to a fold or a new batch.

    `tier_shares` are the same for each action after the first. Capacities that hold in `each`
    period are counts instead: `per_period` has that of all flags, and then those of the actions.
    """

    share: float = 1.0
    recall: float = 0.0
    precision: float = 0.0
    tier_shares: tuple[float, ...] = ()
    each: Period | None = None
    per_period: tuple[float | None, ...] = ()

    @classmethod
    def of(cls, constraints: Constraints, cases: float, tiers: Sequence[Tier] = ()) -> "Limits":
        count, share = constraints.max_flagged, constraints.max_share
        counts = (count, *(tier.capacity for tier in tiers))
        if (least := min(each or 0 for each in counts)) < 0:
            raise InputError(f"The capacity cannot be negative, but it is {least}.")
        if constraints.staff is not None and constraints.staff < 1:
            raise InputError(f"The staff must be at least 1, not {constraints.staff}.")
        for title, value in (
            ("share to flag", share),
            ("minimum recall", constraints.min_recall),
            ("minimum precision", constraints.min_precision),
        ):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"The {title} must be from 0% to 100%, not {100 * value:g}%.")
        if constraints.staff and share is None and set(counts) == {None}:
            raise InputError("Give the capacity that the staff stand for.", Remedy("max_flagged"))
        share = 1.0 if share is None else share
        rates = constraints.min_recall or 0.0, constraints.min_precision or 0.0
        if constraints.each not in (None, *get_args(Period)):
            raise InputError(f"There is no period '{constraints.each}'. Choose day, week or month.")
        if constraints.each and set(counts) == {None}:
            raise InputError(
                f"Give the capacity that holds each {constraints.each}.", Remedy("max_flagged")
            )
        if constraints.each:
            return cls(share, *rates, each=constraints.each, per_period=counts)
        shares = [1.0 if each is None else min(each / cases, 1.0) for each in counts]
        if len(tiers) > 1 and min(shares[1:]) < 1:
            return cls(min(share, shares[0]), *rates, tuple(shares[1:]))
        return cls(min(share, *shares), *rates)

    @property
    def on_flags(self) -> bool:
        """Whether any limit is on the flags as a whole, and so is a test on a curve's points."""
        return bool(self.share < 1 or self.recall or self.precision)

    @property
    def binding(self) -> bool:
        return self.on_flags or bool(self.tier_shares or self.per_period)

    def has_room_for_all(self, action: int) -> bool:
        """Whether every case may get this action."""
        counts = (*self.per_period[:1], *self.per_period[action : action + 1])
        shares = (self.share, *self.tier_shares[action - 1 : action])
        return min(shares) >= 1 and all(count is None for count in counts)

    @property
    def capacities(self) -> dict[int, float]:
        """Those that are set, by action, where 0 is all flags: a share, or a count by period."""
        if self.per_period:
            return {at: count for at, count in enumerate(self.per_period) if count is not None}
        return {at: share for at, share in enumerate((self.share, *self.tier_shares)) if share < 1}

    def enlarged(self, factor: float) -> "Limits":
        """With so many times the first capacity, which is taken for the one that staff provide."""
        if not self.capacities:
            return self
        at, room = min(self.capacities.items())
        if self.per_period:
            counts = list(self.per_period)
            counts[at] = math.ceil(room * factor - 1e-9)
            return replace(self, per_period=tuple(counts))
        shares = [self.share, *self.tier_shares]
        shares[at] = min(1.0, room * factor)
        return replace(self, share=shares[0], tier_shares=tuple(shares[1:]))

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
        if not self.on_flags:
            return np.ones(len(curve.tp[at]), dtype=bool)
        return np.asarray(np.max(list(self._breaches(curve, at).values()), axis=0) <= SLACK)

    def broken(self, curve: ConfusionCurve, index: int) -> list[str]:
        """The names of the limits that this point misses."""
        breaches = self._breaches(curve, np.array([index]))
        return [name for name, breach in breaches.items() if breach[0] > SLACK]

    def nearest(self, curve: ConfusionCurve, at: Points = EVERY_POINT) -> int:
        """The point within capacity that misses the other limits by least."""
        capacity, *others = self._breaches(curve, at).values()
        return int(np.argmin(np.where(capacity > SLACK, np.inf, np.max(others, axis=0))))

    def require_reachable(self, curve: ConfusionCurve, scale: float = 1) -> None:
        """Raise unless some point keeps every limit. Counts are told times `scale`."""
        if not self.on_flags:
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

    def described(self, cases: float, tiers: Sequence[Tier] = ()) -> str:
        asked, names = [], ["", *(f" to {tier.name}" for tier in tiers)]
        for count, name in zip(self.per_period, names, strict=False):
            asked += [] if count is None else [f"a capacity of {count:,.0f}{name} a {self.each}"]
        for share, name in zip(self.tier_shares, names[1:], strict=False):
            asked += [f"a capacity of {np.floor(share * cases + 1e-6):,.0f}{name}"] * (share < 1)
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
