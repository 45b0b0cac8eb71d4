"""The answer: a threshold, what it honestly costs and saves, and how sure that is."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.core.decision.curve import Point
from cutline.core.decision.explain import headline
from cutline.core.decision.limits import SLACK, Limits
from cutline.core.decision.problem import Problem
from cutline.core.decision.question import Question
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.uncertainty import Estimate, Z, design_effect, share
from cutline.core.errors import InputError


@dataclass(frozen=True)
class Performance:
    """What a set of flags achieves. Precision is None when nothing is flagged."""

    flag_rate: Estimate
    recall: Estimate
    precision: Estimate | None

    def spanning(self, other: "Performance") -> "Performance":
        """The folds' thresholds can lie far from the final one, so the ranges cover both."""
        precision = self.precision and self.precision.spanning(other.precision)
        return Performance(
            self.flag_rate.spanning(other.flag_rate), self.recall.spanning(other.recall), precision
        )


@dataclass(frozen=True, eq=False)
class Decision:
    """Costs are totals over the scored rows.

    `at_threshold` is counted on the rows that chose the threshold, so it is optimistic.
    `honest_cost`, `saving` and `performance` come from rows that had no say in it, unless the
    user `fixed` the threshold; then they are counted on all rows.
    """

    question: Question
    problem: Problem = field(repr=False)
    index: int = field(repr=False)
    row_costs: Floats = field(repr=False)
    honest_cost: Estimate
    saving: Estimate
    performance: Performance
    baseline: Literal["flag_nobody", "flag_everyone"]
    baselines: dict[str, float]
    baseline_meets_limits: bool
    saving_over_chance: Estimate

    @property
    def fixed(self) -> bool:
        return self.question.threshold is not None

    @property
    def rows(self) -> int:
        return self.problem.ranking.curve.rows

    @property
    def at_threshold(self) -> Point:
        return self.problem.point(self.index)

    @property
    def threshold(self) -> float | None:
        """In the user's units. None means flag nobody."""
        asked = self.question.threshold
        return self.at_threshold.threshold if asked is None or asked == "nobody" else float(asked)

    @property
    def shown_threshold(self) -> float | None:
        """The same with as few digits as still flag the same rows; None if no row is flagged."""
        if not self.index or self.threshold is None:
            return None
        ranking = self.problem.ranking
        return min(
            self.threshold,
            ranking.sign * ranking.curve.shortest(self.index),
            key=lambda value: len(repr(value)),
        )

    @property
    def at_half(self) -> Point | None:
        """What the usual 0.5 would do, where scores run from 0 to 1."""
        ranking = self.problem.ranking
        return self.problem.point(ranking.curve.index(0.5)) if ranking.in_unit_range else None

    @property
    def needs_no_model(self) -> bool:
        """Whether the operating point is the no-model option itself."""
        last = len(self.problem.ranking.curve.tp) - 1
        return self.index == (last if self.baseline == "flag_everyone" else 0)

    @property
    def pays(self) -> bool:
        """Whether it beats, beyond noise, both the no-model option and flagging at random."""
        return min(self.saving.low, self.saving_over_chance.low) > 0 and not self.needs_no_model

    @property
    def broken_limits(self) -> list[str]:
        breaches = self.problem.limits.breaches(*self.problem.counts(np.array([self.index])))
        return [name for name, breach in breaches.items() if breach[0] > SLACK]

    @property
    def summary(self) -> str:
        """The recommendation in a sentence or two."""
        return headline(self)

    def __repr__(self) -> str:
        return self.summary


def decide(ranking: Ranking, question: Question) -> Decision:
    problem, curve = Problem.of(ranking, question), ranking.curve
    if question.threshold is None:
        scale = question.wording.scale(curve.rows)
        problem.limits.require_reachable(*problem.counts(problem.candidates), scale)
        return assess(problem, question, problem.best, problem.held_out_flags, held_out=True)
    if question.threshold == "nobody":
        index = 0
    elif isinstance(question.threshold, str) or not np.isfinite(question.threshold):
        raise InputError(f"The threshold must be a finite number, not {question.threshold}.")
    else:
        index = curve.index(ranking.sign * question.threshold)
    return assess(problem, question, index, ranking.flags(index), held_out=False)


def assess(
    problem: Problem, question: Question, index: int, flags: Bools, *, held_out: bool
) -> Decision:
    curve = problem.ranking.curve
    ends = np.array([0, len(curve.thresholds) - 1])
    nobody, everyone = (problem.row_costs(flagged, held_out=held_out) for flagged in (False, True))
    costs, allowed = curve.cost(problem.stakes, ends), problem.allowed(ends)
    # When the limits rule out both, the comparison is with the cheaper one that there is room for.
    usable = allowed if allowed.any() else np.array([True, problem.limits.share >= 1])
    flag_everyone = bool(usable[1] and (not usable[0] or costs[1] < costs[0]))
    charged = problem.row_costs(flags, held_out=held_out)
    performance = performance_of(problem, flags, held_out=held_out)
    rate = performance.flag_rate.value
    if held_out:
        performance = performance.spanning(
            performance_of(problem, problem.ranking.flags(index), held_out=False)
        )
    return Decision(
        question,
        problem,
        index,
        charged,
        honest_cost=problem.total_cost(charged),
        saving=problem.total((everyone if flag_everyone else nobody) - charged),
        performance=performance,
        baseline="flag_everyone" if flag_everyone else "flag_nobody",
        baselines={"flag_nobody": float(costs[0]), "flag_everyone": float(costs[1])},
        baseline_meets_limits=bool(allowed.any()),
        saving_over_chance=problem.total(rate * everyone + (1 - rate) * nobody - charged),
    )


def performance_of(problem: Problem, flags: Bools, *, held_out: bool) -> Performance:
    ranking, (positive, negative) = problem.ranking, problem.weights
    labels, groups = ranking.labels, ranking.split.groups
    rows = ranking.judged if held_out else np.ones(len(labels), dtype=bool)
    recall, false_alarms = (share(flags, rows & side, groups) for side in (labels, ~labels))
    flag_rate, precision = share(flags, rows, groups), share(labels, rows & flags, groups)
    assert recall
    assert false_alarms
    assert flag_rate
    if problem.weights == (1.0, 1.0):
        return Performance(flag_rate, recall, precision)
    rate = positive * float(labels.mean())
    pairs = zip(vars(recall).values(), vars(false_alarms).values(), strict=True)
    flag_rate = Estimate(*(rate * caught + (1 - rate) * alarmed for caught, alarmed in pairs))
    if precision:
        bounds = vars(precision).values()
        precision = Estimate(*(p * positive / (p * positive + (1 - p) * negative) for p in bounds))
    return Performance(flag_rate, recall, precision)


def noise_inflation(decision: Decision) -> float:
    """How much wider groups make this decision's intervals."""
    return float(design_effect(decision.row_costs, decision.problem.ranking.split.groups) ** 0.5)


def near_best(decision: Decision) -> tuple[int, int]:
    """The first and last points whose extra cost over the best is within its own noise."""
    problem = decision.problem
    curve, stakes = problem.ranking.curve, problem.stakes
    at = np.arange(len(curve.thresholds))
    cost = curve.cost(stakes, at)
    squares = curve.flagged_sum(stakes.miss**2, stakes.alarm**2, at)
    noise = Z * noise_inflation(decision) * np.sqrt(np.abs(squares - squares[problem.best]))
    close = np.flatnonzero((cost - cost[problem.best] <= noise) & problem.allowed(at))
    return (int(close[0]), int(close[-1])) if len(close) else (decision.index, decision.index)


def price_of_limits(decision: Decision, limits: Limits | None = None) -> Estimate:
    """What would honestly be saved under other limits; by default, under none."""
    problem = decision.problem
    relaxed = replace(problem, limits=limits or Limits())
    return problem.total(problem.honest_row_costs - relaxed.honest_row_costs)
