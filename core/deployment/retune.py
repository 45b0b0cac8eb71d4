"""With new costs or a new base rate: the threshold that would now be best."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from cutline.core.arrays import Floats
from cutline.core.decision.costs import cost_columns, cost_matrix
from cutline.core.decision.rule import CostCurve, break_even, choose_baseline, choose_rule
from cutline.core.decision.settings import AnyCosts
from cutline.core.deployment.manifest import Expected, Manifest, StoredRule
from cutline.core.errors import InputError
from cutline.core.stats.curve import class_weights, shift_odds
from cutline.core.stats.intervals import Estimate, Z, wilson
from cutline.core.words import percent

# A gain that is read off the study's curve is optimistic, so a smaller one is not worth a change.
LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Retuning:
    """Costs are per case, read off the study's curve, so the gain from moving is optimistic."""

    base_rate: float
    threshold: float | None
    old_threshold: float | None
    cost: float
    old_cost: float
    is_worthwhile: bool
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
    if not manifest.is_one_cut:
        raise InputError(
            "This policy is more than a single threshold. Export it again with the new figures."
        )
    if costs and cost_columns(costs):
        raise InputError(
            "New costs for a policy must be numbers. For a cost column, export it again."
        )
    rate = manifest.expected.base_rate.value if base_rate is None else base_rate
    confusion, limits = manifest.outline.curve(rate), manifest.limits
    limits.require_reachable(confusion, manifest.expected.rows)
    matrix = cost_matrix(costs or manifest.average_costs)
    curve, present, steady = CostCurve.of(confusion, matrix), manifest.decision_rule(), None
    if manifest.scores_are_risks and (costs or not cost_columns(manifest.question.costs)):
        # The scores are risks at the study's own base rate, whatever it was told to assume.
        weights = class_weights(manifest.own_base_rate, rate)
        steady = break_even(replace(confusion, class_weights=weights), matrix, limits)
    rule = steady or choose_rule(curve, limits)
    best, old = (curve.point(each, manifest.sign) for each in (rule, present))
    threshold = rule.thresholds[0] if steady and best.threshold else best.threshold
    cut = manifest.rule.cut
    wording = manifest.question.wording
    now, before = (
        "flagging nobody" if each is None else f"{each:.4g}" for each in (threshold, cut)
    )
    summary = f"At a base rate of {percent(rate)} and these costs, the best threshold is {now}"
    breaks_limits = bool(limits.broken(confusion, confusion.index(present.thresholds[0])))
    is_worthwhile = best.threshold != old.threshold and (
        breaks_limits or old.cost - best.cost > LEAST_GAIN * abs(old.cost)
    )
    if best.threshold == old.threshold:
        summary += ", as it is now."
    elif breaks_limits:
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
    return Retuning(rate, threshold, cut, best.cost, old.cost, is_worthwhile, summary)


def retuned(
    manifest: Manifest, costs: AnyCosts | None = None, base_rate: float | None = None
) -> Manifest:
    """The same policy with the threshold that `retune` finds, and what to expect of that."""
    found, before = retune(manifest, costs, base_rate), manifest.expected.base_rate.value
    rate, question = found.base_rate, manifest.question
    changed = structs.replace(
        manifest,
        rule=StoredRule("threshold", found.threshold),
        question=structs.replace(
            question, costs=costs or question.costs, base_rate=rate, threshold=None
        ),
        class_weights=class_weights(manifest.own_base_rate, rate),
        average_costs=cost_matrix(costs or manifest.average_costs).averaged(
            np.array([True, False])
        ),
        score_profile=manifest.score_profile.mixed(before, rate),
        feature_profiles={
            name: profile.mixed(before, rate) for name, profile in manifest.feature_profiles.items()
        },
    )
    return structs.replace(changed, expected=_expected(manifest, changed, rate))


def _expected(old: Manifest, new: Manifest, rate: float) -> Expected:
    """Read off the curve. The old threshold's honest cost says how optimistic that is."""
    before, rows = old.expected, old.expected.rows
    events = rows * old.own_base_rate
    cost, blanket, action, (recall, alarms) = _on_the_curve(new, rate)
    old_cost = _on_the_curve(old, before.base_rate.value)[0]
    caught, raised = wilson(recall, events), wilson(alarms, rows - events)
    base_rate = wilson(rate, rows)

    def total(if_caught: float, if_raised: float, value: float, per_event: float) -> Estimate:
        parts = (caught, rate * if_caught), (raised, (1 - rate) * if_raised), (base_rate, per_event)
        half = float(np.linalg.norm([(each.high - each.low) / 2 * size for each, size in parts]))
        return Estimate(value, value - half, value + half)

    fn, fp, tp, tn = map(float, structs.astuple(new.average_costs))
    size = abs(cost / old_cost) if old_cost else 0.0
    cost += max(before.cost.value - old_cost, 0) * size
    per_event = fn + recall * (tp - fn) - tn - alarms * (fp - tn)
    honest = total(fn - tp, fp - tn, cost, per_event)
    if cost_columns(new.question.costs):  # Amounts that vary add a noise of their own.
        half = (before.cost.high - before.cost.low) / 2 * size
        honest = honest.spanning(Estimate(cost, cost - half, cost + half))
    flagged = rate * recall + (1 - rate) * alarms
    if_event, if_not = np.array([before.risk_if_positive, before.risk_if_negative]) * (
        _mean_risks(new) / _mean_risks(old)
    )
    risk = float(rate * if_event + (1 - rate) * if_not)
    noise = Z * (rate * (1 - rate) / rows) ** 0.5
    return Expected(
        rows=rows,
        base_rate=base_rate,
        flag_rate=total(1, 1, flagged, recall - alarms).clipped(0, 1),
        cost=honest,
        recall=caught,
        precision=wilson(rate * recall / flagged, events * recall + (rows - events) * alarms)
        if flagged
        else None,
        mean_risk=before.mean_risk * (risk / before.mean_risk.value),
        risk_if_positive=float(if_event),
        risk_if_negative=float(if_not),
        risk_error=Estimate(rate - risk, rate - risk - noise, rate - risk + noise),
        saving=Estimate(blanket - cost, blanket - honest.high, blanket - honest.low),
        baseline=("flag_nobody", "flag_everyone")[action],
    )


def _on_the_curve(manifest: Manifest, rate: float) -> tuple[float, float, int, tuple[float, float]]:
    """The rule's cost, the no-model option's cost and place, and each class's share flagged."""
    confusion, rule = manifest.outline.curve(rate), manifest.decision_rule()
    curve = CostCurve.of(confusion, cost_matrix(manifest.average_costs))
    at, action = confusion.index(rule.thresholds[0]), choose_baseline(curve, manifest.limits)
    shares = (
        float(confusion.tp[at] / confusion.positives),
        float(confusion.fp[at] / confusion.negatives),
    )
    return curve.point(rule).cost, float(curve.blanket_costs[action]), action, shares


def _mean_risks(manifest: Manifest) -> Floats:
    """Among the events and among the others, by the outline."""
    outline = manifest.outline
    risks = shift_odds(manifest.risk_map(np.array(outline.scores)), manifest.class_weights)
    return np.asarray(
        np.diff([outline.recall, outline.false_alarm_rate], prepend=0) @ risks + 1e-12
    )
