"""With new costs or a new base rate: the threshold that would now be best."""

from dataclasses import dataclass

import numpy as np

from cutline.core.decision.curve import cheapest
from cutline.core.decision.question import AnyCosts
from cutline.core.decision.stakes import checked_stakes, cost_columns
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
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
    if not 0 < rate < 1:
        raise InputError(f"The base rate must be above 0 and below 1, not {rate:g}.")
    stakes = checked_stakes(costs or manifest.average_costs, None, np.array([True, False]))
    scores = np.append(np.inf, manifest.outline.scores)
    tp, fp = (
        rate * np.append(0, manifest.outline.recall),
        (1 - rate) * np.append(0, manifest.outline.false_alarm_rate),
    )
    cost = rate * stakes.fn + (1 - rate) * stakes.tn - tp * stakes.miss + fp * stakes.alarm
    manifest.limits.require_reachable(tp, fp, rate, 1.0, manifest.expected.rows)
    allowed = manifest.limits.allow(tp, fp, rate, 1.0)
    best, cut = cheapest(cost, allowed), manifest.rule.cut
    old = 0 if cut is None else int(np.flatnonzero(scores >= manifest.sign * cut)[-1])
    threshold = manifest.sign * float(scores[best]) if best else None
    wording = manifest.question.wording
    now, before = (
        "flagging nobody" if each is None else f"{each:.4g}" for each in (threshold, cut)
    )
    summary = f"At a base rate of {percent(rate)} and these costs, the best threshold is {now}"
    if best == old:
        summary += ", as it is now."
    elif not allowed[old]:
        summary += f". The present one, {before}, would break the policy's limits."
    else:
        extra = wording.money(1000 * (cost[old] - cost[best]))
        summary += (
            f". Keeping {before} costs up to about {extra} more per 1,000 {wording.cases} (an "
            "optimistic figure, read off the study's curve)."
        )
    if not costs and cost_columns(manifest.question.costs):
        summary += " Cost columns are taken at their averages."
    return Retuning(rate, threshold, cut, float(cost[best]), float(cost[old]), summary)
