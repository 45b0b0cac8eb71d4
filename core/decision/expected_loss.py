"""With costs per row: flag a case when its risk times its own stakes makes acting worthwhile."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.decision.decision import Decision, assess, best_rule
from cutline.core.decision.rule import Rule
from cutline.core.decision.sweep import offered_curve
from cutline.core.stats.intervals import Estimate

ANY_GAIN = float(np.finfo(float).tiny)
MOST_ROUNDS = 50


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
    prices = _prices(costs.expected_gains(risk), single) if limits.tier_shares else ()
    gains, offered = costs.best_actions(risk, prices)
    predictions = replace(single.predictions, scores=gains, sign=1, may_be_probabilities=False)
    pricing = replace(
        single.pricing,
        predictions=predictions,
        are_risks=False,
        corners=None,
        offered=offered if len(costs.actions) > 2 else None,
    )
    rule = Rule((ANY_GAIN,))
    actions = pricing.actions(rule, limits)
    if limits.on_flags and limits.broken(
        offered_curve(predictions.curve, actions), predictions.curve.last
    ):
        rule, actions = best_rule(pricing, limits), pricing.held_out_actions(limits)
    rule = replace(rule, kind="expected_loss", prices=prices)
    decision = assess(single.settings, pricing, limits, rule, actions)
    return ExpectedLoss(decision, pricing.total(single.row_costs - decision.row_costs))


def _prices(gains: Floats, single: Decision) -> tuple[float, ...]:
    """The least charge on each action at which it stays within its capacity.

    Raising one sends cases to the others, so they are raised in turn until none needs to be.
    """
    weights, prices = single.predictions.curve.weigh(1.0, 1.0), np.zeros(len(gains))
    for turn in range(MOST_ROUNDS):
        before = prices.copy()
        for tier, share in enumerate(single.limits.tier_shares):
            rivals = np.delete(gains - prices[:, None], tier, axis=0).max(axis=0, initial=0)
            margins = gains[tier] - rivals
            order = (keen := np.flatnonzero(margins >= prices[tier]))[np.argsort(-margins[keen])]
            beyond = order[weights[order].cumsum() > share * single.rows + 1e-6]
            if len(beyond):
                # Two actions could pass one case back and forth for long, so the steps grow.
                step = 1e-9 * 2**turn * (1 + np.abs(gains[:, beyond[0]]).max())
                prices[tier] = margins[beyond[0]] + step
        if (prices == before).all():
            break
    return tuple(prices.tolist())
