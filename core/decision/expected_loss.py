"""With costs per row: flag a case when its risk times its own stakes makes acting worthwhile."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.decision import Decision, assess, best_rule
from cutline.core.decision.pricing import Pricing
from cutline.core.decision.rule import Rule
from cutline.core.stats.intervals import Estimate

ANY_GAIN = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class ExpectedLoss:
    """`decision` ranks the cases by expected gain; `gain` is what it saves over one threshold."""

    decision: Decision
    gain: Estimate


def expected_loss(single: Decision, risk: Floats) -> ExpectedLoss:
    """The Bayes minimum-risk rule (Elkan, 2001), set against one threshold on the same rows.

    Args:
        single: The decision with one threshold for all.
        risk: Each row's calibrated risk, from a map that was fitted without it.

    Returns:
        The rule and its gain. Under limits its cut is chosen, and charged, like a threshold.
    """
    costs, limits = single.pricing.costs, single.limits
    gains = costs.expected_gain(risk)
    predictions = replace(single.predictions, scores=gains, sign=1, may_be_probabilities=False)
    pricing, rule = Pricing(predictions, costs, today=single.pricing.today), Rule((ANY_GAIN,))
    actions = rule.actions(gains)
    if limits.broken(predictions.curve, predictions.curve.index(ANY_GAIN)):
        rule, actions = best_rule(pricing, limits), pricing.held_out_actions(limits)
    rule = replace(rule, kind="expected_loss")
    decision = assess(single.settings, pricing, limits, rule, actions)
    return ExpectedLoss(decision, pricing.total(single.row_costs - decision.row_costs))
