"""With costs per row: flag a case when its risk times its own stakes makes acting worthwhile."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.decision import Decision, assess
from cutline.core.decision.explain import money, money_range
from cutline.core.decision.uncertainty import Estimate

ANY_GAIN = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class ExpectedLoss:
    """`decision` ranks by expected gain, and flags from `least_gain` up. None flags nobody."""

    decision: Decision
    least_gain: float | None
    gain: Estimate

    @property
    def summary(self) -> str:
        decision, gain = self.decision, self.gain
        proven = "That is a real gain" if gain.low > 0 else "That has not been shown to be better"
        return (
            "Weighing each case's risk by its own costs honestly costs "
            f"{money(decision, decision.honest_cost.value)}, which is "
            f"{money(decision, abs(gain.value))} "
            f"{'less' if gain.value >= 0 else 'more'} than one threshold for all "
            f"(the gain is likely {money_range(decision, gain)}). {proven}."
        )


def expected_loss(single: Decision, risk: Floats) -> ExpectedLoss:
    """`risk` must be held out. Under limits the cut is chosen, and charged, like a threshold."""
    gains = single.problem.prices.expected_gain(risk)
    ranking = replace(single.problem.ranking, scores=gains, sign=1, may_be_probabilities=False)
    problem = replace(single.problem, ranking=ranking)
    index, flags = ranking.curve.index(ANY_GAIN), gains >= ANY_GAIN
    least: float | None = ANY_GAIN
    if not problem.allowed(np.array([index]))[0]:
        problem.limits.require_reachable(*problem.counts(problem.candidates))
        index, flags = problem.best, problem.held_out_flags
        least = problem.point(index).threshold
    decision = assess(problem, single.question, index, flags, held_out=True)
    return ExpectedLoss(decision, least, problem.total(single.row_costs - decision.row_costs))
