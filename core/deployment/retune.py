"""With new costs or a new base rate: the threshold that would now be best."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.decision.costs import cost_columns, cost_matrix
from cutline.core.decision.rule import CostCurve, break_even, choose_rule
from cutline.core.decision.settings import AnyCosts
from cutline.core.deployment.manifest import Manifest, Outline
from cutline.core.errors import InputError
from cutline.core.stats.curve import ConfusionCurve, class_weights, shift_odds
from cutline.core.words import percent


@dataclass(frozen=True)
class Retuning:
    """Costs are per case, read off the study's curve, so the gain from moving is optimistic."""

    base_rate: float
    threshold: float | None
    old_threshold: float | None
    cost: float
    old_cost: float
    summary: str


def retune(
    manifest: Manifest, costs: AnyCosts | None = None, base_rate: float | None = None
) -> Retuning:
    """Choose a policy's threshold again, on the curve that it keeps.

    Args:
        manifest: The policy's `manifest`.
        costs: New costs, as plain numbers. By default, the policy's.
        base_rate: The event's share now. By default, the policy's.

    Returns:
        The best threshold and the present one, each with its cost per case.
    """
    if manifest.rule.kind != "threshold":
        raise InputError(
            "This policy flags by expected loss and has no single threshold. Export it again with "
            "the new figures."
        )
    if costs and cost_columns(costs):
        raise InputError(
            "New costs for a policy must be numbers. For a cost column, export it again."
        )
    rate = manifest.expected.base_rate.value if base_rate is None else base_rate
    confusion, limits = _per_case(manifest.outline, rate), manifest.limits
    limits.require_reachable(confusion, manifest.expected.rows)
    matrix = cost_matrix(costs or manifest.average_costs)
    curve, present, steady = CostCurve.of(confusion, matrix), manifest.decision_rule(), None
    if manifest.scores_are_risks and (costs or not cost_columns(manifest.question.costs)):
        # The scores are risks at the study's own base rate, whatever it was told to assume.
        assumed = manifest.expected.base_rate.value
        own = float(shift_odds(np.array(assumed), manifest.class_weights[::-1]))
        steady = break_even(
            replace(confusion, class_weights=class_weights(own, rate)), matrix, limits
        )
    rule = steady or choose_rule(curve, limits)
    best, old = (curve.point(each, manifest.sign) for each in (rule, present))
    threshold = rule.thresholds[0] if steady and best.threshold else best.threshold
    cut = manifest.rule.cut
    wording = manifest.question.wording
    now, before = (
        "flagging nobody" if each is None else f"{each:.4g}" for each in (threshold, cut)
    )
    summary = f"At a base rate of {percent(rate)} and these costs, the best threshold is {now}"
    if best.threshold == old.threshold:
        summary += ", as it is now."
    elif limits.broken(confusion, confusion.index(present.thresholds[0])):
        summary += f". The present one, {before}, would break the policy's limits."
    elif old.cost <= best.cost:
        summary += f". On the study's curve, the present one, {before}, does as well."
    else:
        extra = wording.money(1000 * (old.cost - best.cost))
        summary += (
            f". Keeping {before} costs up to about {extra} more per 1,000 {wording.cases} (an "
            "optimistic figure, read off the study's curve)."
        )
    if not costs and cost_columns(manifest.question.costs):
        summary += " Cost columns are taken at their averages."
    return Retuning(rate, threshold, cut, best.cost, old.cost, summary)


def _per_case(outline: Outline, base_rate: float) -> ConfusionCurve:
    """Each step of the outline as one weighted row of each class, in all as much as one case."""
    weights = np.diff([outline.recall, outline.false_alarm_rate], prepend=0).ravel()
    labels = np.arange(len(weights)) < len(outline.scores)
    curve = ConfusionCurve.of(labels, np.tile(outline.scores, 2), weights)
    positive, negative = class_weights(0.5, base_rate)
    return curve.with_class_weights((positive / 2, negative / 2))
