"""How much of the saving, or of the skill, is lost without each column."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import Decision
from cutline.core.decision.rule import CostCurve, candidates, choose_baseline, choose_rule
from cutline.core.models.cross_validation import FittedModel
from cutline.core.stats.areas import pr_auc
from cutline.core.stats.curve import ConfusionCurve

MOST_NAMED = 4
LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Driver:
    """`importance` is the share that is lost, from 0 to 1."""

    column: str
    importance: float


def drivers(
    model: FittedModel, predictions: Predictions, decision: Decision | None = None
) -> list[Driver]:
    """Permutation importance on held-out rows (Breiman, 2001), with the threshold chosen anew.

    Args:
        model: The cross-validated model, which has scored rows with each column shuffled.
        predictions: Its scores, at the base rate to obey.
        decision: If it saves anything, the loss is of its saving; otherwise it is of PR-AUC.

    Returns:
        The columns that were shuffled, strongest first.
    """
    shuffles = model.validator.shuffles
    assert shuffles
    rows = (np.cumsum(model.validator.folds.tested) - 1)[shuffles.rows]
    labels, sides = predictions.labels[rows], (predictions.labels, ~predictions.labels)
    sampled = (labels.sum(), (~labels).sum())
    weights = np.where(
        labels, *(predictions.count(s) / n for s, n in zip(sides, sampled, strict=True))
    )
    whole, *without = (
        ConfusionCurve.of(labels, scores, weights)
        for scores in (predictions.scores[rows], *model.out_of_fold.shuffled)
    )
    worth = _saving(decision, rows) if decision and decision.saving.value > 0 else _skill
    worth = worth if worth(whole) > 0 else _skill
    full = max(worth(whole), 1e-9)
    lost = {
        name: 1 - worth(curve) / full for name, curve in zip(shuffles.columns, without, strict=True)
    }
    # Where several columns each take all of the saving, the skill tells them apart.
    skill = dict(zip(shuffles.columns, map(_skill, without), strict=True))
    ranked = sorted(lost, key=lambda name: (-round(lost[name], 9), skill[name]))
    return [Driver(name, float(np.clip(lost[name], 0, 1))) for name in ranked]


def chief(ranked: list[Driver], least: int = 1) -> list[Driver]:
    """The few to name."""
    bar = max(LEAST_SHARE, ranked[0].importance / 6)
    return ranked[:least] + [each for each in ranked[least:MOST_NAMED] if each.importance >= bar]


def _skill(curve: ConfusionCurve) -> float:
    return pr_auc(curve) - curve.positives / curve.cases


def _saving(decision: Decision, rows: Ints) -> Callable[[ConfusionCurve], float]:
    costs, limits = decision.pricing.costs.take(rows), decision.limits

    def saving(curve: ConfusionCurve) -> float:
        priced = CostCurve.of(candidates(curve, costs, limits), costs)
        baseline = priced.blanket_costs[choose_baseline(priced, limits)]
        return float(baseline - priced.point(choose_rule(priced, limits)).cost)

    return saving
