"""A question put to scored rows: find the threshold, and charge it where it was not chosen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.decision.curve import Point, cheapest
from cutline.core.decision.limits import Limits
from cutline.core.decision.question import Question
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.stakes import Stakes, checked_stakes, mean_of
from cutline.core.decision.uncertainty import Estimate, total
from cutline.core.errors import InputError
from cutline.core.fitting.splits import FOLDS


def class_weights(rate: float, base_rate: float | None) -> tuple[float, float]:
    """Weights that turn these rows into as many rows with another base rate."""
    if base_rate is None:
        return 1.0, 1.0
    if not 0 < base_rate < 1:
        raise InputError(f"The base rate must be above 0 and below 1, not {base_rate:g}.")
    return base_rate / rate, (1 - base_rate) / (1 - rate)


@dataclass(frozen=True, eq=False)
class Problem:
    """`prices` are the costs as given; `stakes` also carry the weights of the classes."""

    ranking: Ranking
    prices: Stakes
    limits: Limits
    weights: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def of(cls, ranking: Ranking, question: Question) -> "Problem":
        rows, volume = len(ranking.labels), question.wording.volume
        if volume is not None and volume < 1:
            raise InputError(f"The volume must be at least 1, not {volume}.")
        return cls(
            ranking,
            checked_stakes(question.costs, ranking.frame, ranking.labels),
            Limits.of(question.constraints, volume or rows),
            class_weights(ranking.curve.positives / rows, question.base_rate),
        )

    @cached_property
    def stakes(self) -> Stakes:
        return self.prices.weighted(*self.weights)

    @cached_property
    def candidates(self) -> Ints:
        """The corners, unless some negative row is cheaper flagged than passed."""
        curve = self.ranking.curve
        return curve.corners if np.min(self.stakes.alarm) >= 0 else np.arange(len(curve.tp))

    def counts(self, at: Ints) -> tuple[Floats, Floats, float, float]:
        """Caught, false alarms, positives and rows, as `Limits` takes them."""
        curve, (positive, negative) = self.ranking.curve, self.weights
        return (
            curve.tp[at] * positive,
            curve.fp[at] * negative,
            curve.positives * positive,
            curve.rows,
        )

    def allowed(self, at: Ints) -> Bools:
        return self.limits.allow(*self.counts(at))

    @cached_property
    def best(self) -> int:
        at = self.candidates
        return int(at[cheapest(self.ranking.curve.cost(self.stakes, at), self.allowed(at))])

    def point(self, index: int) -> Point:
        curve, at = self.ranking.curve, np.array([index])
        (tp,), (fp,), positives, rows = self.counts(at)
        return Point(
            self.ranking.sign * float(curve.thresholds[index]) if index else None,
            tp=round(tp),
            fp=round(fp),
            fn=round(positives) - round(tp),
            tn=round(rows - positives) - round(fp),
            cost=float(curve.cost(self.stakes, at)[0]),
        )

    @cached_property
    def _perfect(self) -> Floats:
        return self.stakes.charged(self.ranking.labels, self.ranking.labels)

    @cached_property
    def _regret(self) -> Floats:
        """What getting each row wrong costs beyond getting it right."""
        return np.where(self.ranking.labels, self.stakes.miss, self.stakes.alarm)

    @cached_property
    def held_out_flags(self) -> Bools:
        """Each fold flagged by the threshold that is best on the other, or earlier, folds."""
        ranking, size = self.ranking, len(self.candidates) + 1
        labels, fold = ranking.labels, ranking.split.fold
        slots = (
            ranking.corner_slots
            if self.candidates is ranking.curve.corners
            else ranking.curve.position
        )
        cell = (fold.astype(np.intp) * 2 + labels) * size + slots

        def tally(amounts: Floats | None) -> Array:
            sums = np.bincount(cell, amounts, minlength=FOLDS * 2 * size)
            return sums.reshape(FOLDS, 2, size).cumsum(axis=2)

        counts, regrets = tally(None), tally(self._regret)
        chosen = np.zeros(FOLDS, dtype=np.intp)
        for held_out in ranking.judged_folds:
            others = (
                np.arange(held_out)
                if ranking.split.kind == "time"
                else np.arange(FOLDS) != held_out
            )
            fp, tp = counts[others].sum(axis=0) * np.array(self.weights)[::-1, None]
            alarms, averted = regrets[others].sum(axis=0)[:, :-1]
            seen = tp[:-1], fp[:-1], tp[-1], tp[-1] + fp[-1]
            allowed = self.limits.allow(*seen)
            chosen[held_out] = (
                cheapest(alarms - averted, allowed) if allowed.any() else self.limits.nearest(*seen)
            )
        return np.asarray(slots <= chosen[fold])

    @cached_property
    def _judged_regret(self) -> Floats:
        """Under a time split the judged rows of each class stand in for the first fold's too."""
        judged, labels = self.ranking.judged, self.ranking.labels
        if judged.all():
            return self._regret
        regret = self._regret * judged
        for side in (labels, ~labels):
            whole, part = self._regret[side].sum(), regret[side].sum()
            regret[side] *= whole / part if whole > 0 < part else side.sum() / (side & judged).sum()
        return regret

    def row_costs(self, flagged: Bools | bool, *, held_out: bool) -> Floats:
        regret = self._judged_regret if held_out else self._regret
        return np.asarray(self._perfect + regret * (self.ranking.labels != flagged))

    def total(self, amounts: Floats) -> Estimate:
        """A sum over the rows, allowing for one more of the costlier kind of mistake."""
        labels = self.ranking.labels
        unseen = max(mean_of(self.stakes.miss, labels), mean_of(self.stakes.alarm, ~labels))
        return total(amounts, self.ranking.split.groups, unseen=unseen if amounts.any() else 0.0)

    def total_cost(self, row_costs: Floats) -> Estimate:
        least = float(self._perfect.sum() + np.minimum(self._regret, 0).sum())
        estimate = self.total(row_costs)
        return estimate if self._perfect.any() else estimate.clipped(low=least)

    @cached_property
    def honest_row_costs(self) -> Floats:
        return self.row_costs(self.held_out_flags, held_out=True)
