"""The cost curve cut down to the rows that a live panel needs."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from cutline.core.arrays import Floats, Ints
from cutline.core.decision.curve import Curve
from cutline.core.decision.decision import Decision, near_best, noise_inflation
from cutline.core.decision.problem import Problem
from cutline.core.decision.stakes import Stakes, amounts_of
from cutline.core.decision.uncertainty import Z

STEPS = 700


@dataclass(frozen=True, eq=False)
class Sketch:
    """`at` are points of the curve. The marks and `near` are places in `at`.

    Cost is linear in each of the `knobs`, the costs that are plain numbers. `corner_costs` has
    the curve for every way to set them to 0 or 1, first knob slowest; any other setting is a
    weighted sum of those, so the panel needs no formula of its own.
    """

    at: Ints
    knobs: dict[str, float]
    corner_costs: list[Floats]
    noise: Floats
    marks: dict[str, int]
    near: tuple[int, int]


def along_ranking(flagged: Floats, rows: float) -> Floats:
    """From 0 to 1 on a log-odds scale, which gives both ends of the ranking room."""
    pad = max(3.0, rows * 2e-4)
    return np.asarray(
        0.5 + np.log((flagged + pad) / (rows - flagged + pad)) / (2 * np.log(rows / pad + 1))
    )


def hull(curve: Curve, at: Ints) -> Ints:
    """The points among `at` that are cheapest for some fixed costs."""
    if len(at) < 3:
        return at
    rows = np.diff(curve.flagged[at])
    blocks = isotonic_regression(
        np.diff(curve.tp[at]) / rows, weights=rows, increasing=False
    ).blocks
    return np.asarray(at[blocks])


def outline(curve: Curve) -> Ints:
    """Enough points to draw the curve, and every one that can be best without limits."""
    if len(curve.tp) <= 2 * STEPS:
        return np.arange(len(curve.tp))
    places = along_ranking(curve.flagged.astype(float), curve.rows)
    even = np.searchsorted(places, np.linspace(0, 1, STEPS)).clip(max=len(places) - 1)
    return np.union1d(np.append(even, [0, len(places) - 1]), hull(curve, curve.corners))


def sketch(decision: Decision) -> Sketch:
    problem = decision.problem
    curve = problem.ranking.curve
    tp, fp, positives, _ = problem.counts(curve.corners)
    marks = {
        "chosen": decision.index,
        "f1": int(curve.corners[np.argmax(tp / (tp + fp + positives))]),
    }
    if problem.ranking.in_unit_range:
        marks["half"] = curve.index(0.5)
    near = near_best(decision)
    winners = hull(curve, curve.corners[problem.allowed(curve.corners)])
    at = np.unique(
        np.concatenate([outline(curve), winners, [problem.best, *near, *marks.values()]])
    )
    amounts = amounts_of(decision.question.costs, problem.ranking.frame)
    knobs = {name: amount for name, amount in amounts.items() if isinstance(amount, float)}
    settings = (
        dict(zip(knobs, corner, strict=True)) for corner in product((0.0, 1.0), repeat=len(knobs))
    )
    first, last = np.searchsorted(at, near).tolist()
    return Sketch(
        at,
        knobs,
        [
            curve.cost(Stakes.of(amounts | setting).weighted(*problem.weights), at)
            for setting in settings
        ],
        Z * noise_inflation(decision) * _spread(problem, at),
        {name: int(np.searchsorted(at, index)) for name, index in marks.items()},
        (first, last),
    )


def _spread(problem: Problem, at: Ints) -> Floats:
    """The standard error of the total cost at each point."""
    curve, stakes = problem.ranking.curve, problem.stakes
    squares = curve.cost(Stakes(*(cell**2 for cell in vars(stakes).values())), at)
    return np.asarray(np.sqrt(np.maximum(squares - curve.cost(stakes, at) ** 2 / curve.rows, 0)))


def threshold_table(problem: Problem) -> pd.DataFrame:
    """Every threshold, counted on all rows. The first line flags nobody."""
    curve = problem.ranking.curve
    at = np.arange(len(curve.thresholds))
    tp, fp, positives, rows = problem.counts(at)
    return pd.DataFrame(
        {
            "threshold": np.where(at > 0, problem.ranking.sign * curve.thresholds, np.nan),
            "flagged": tp + fp,
            "caught": tp,
            "false_alarms": fp,
            "missed": positives - tp,
            "correct_passes": rows - positives - fp,
            "precision": tp / np.where(at > 0, tp + fp, np.nan),
            "recall": tp / positives,
            "cost_on_these_rows": curve.cost(problem.stakes, at),
            "within_limits": problem.allowed(at).astype(int),
        }
    )
