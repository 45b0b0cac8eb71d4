"""Costs that are known only to lie in a range: the rule with the least worst-case regret."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.costs import CostMatrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.rule import CostCurve, Rule, choose_rule
from cutline.core.stats.curve import ConfusionCurve


@dataclass(frozen=True, eq=False)
class Corners:
    """The cost matrix at every mix of the ends of the ranges of the costs that are `unsure`.

    Regret is convex in each cost, so its worst case is at one of them.
    """

    unsure: tuple[str, ...]
    matrices: tuple[CostMatrix, ...]

    @property
    def is_monotone(self) -> bool:
        return all(matrix.is_monotone for matrix in self.matrices)

    def regrets(self, curve: ConfusionCurve, limits: Limits) -> Floats:
        """For each corner and point, what it costs beyond the best point for that corner."""
        curves = [CostCurve.of(curve, matrix) for matrix in self.matrices]
        return np.array([c.totals - c.point(choose_rule(c, limits)).cost for c in curves])

    def rule(self, curve: ConfusionCurve, limits: Limits) -> Rule:
        """Savage's (1951) minimax regret."""
        return _least_worst(curve, self.regrets(curve, limits), limits)

    def if_known(self, curve: ConfusionCurve, limits: Limits) -> dict[str, float]:
        """For each cost, the worst regret that would be left if it turned out to be at an end."""
        regrets = self.regrets(curve, limits)
        ends = np.array(list(product((0, 1), repeat=len(self.unsure))))

        def left(part: Floats) -> float:
            return float(
                part[:, curve.index(_least_worst(curve, part, limits).thresholds[0])].max()
            )

        return {
            name: max(left(regrets[ends[:, place] == end]) for end in (0, 1))
            for place, name in enumerate(self.unsure)
        }


def _least_worst(curve: ConfusionCurve, regrets: Floats, limits: Limits) -> Rule:
    worst = np.max(regrets, axis=0)
    return choose_rule(CostCurve(curve, float(worst[0]), (worst - worst[0],)), limits)
