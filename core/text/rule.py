"""A rule as an instruction that someone could carry out."""

from functools import partial

from cutline.core.decision.costs import cost_columns
from cutline.core.decision.decision import Decision
from cutline.core.decision.expected_loss import ANY_GAIN
from cutline.core.decision.settings import (
    ActionCosts,
    Costs,
    DecisionSettings,
    tiers_of,
)
from cutline.core.words import listed, percent, quoted


def figure(threshold: float) -> str:
    return repr(threshold + 0.0).removesuffix(".0")


def worthwhile(settings: DecisionSettings, least_gain: float) -> str:
    """The expected-loss rule, as a sum that someone could do where the costs allow it."""
    costs, exactly = settings.costs, partial(settings.wording.money, exact=True)
    if least_gain <= ANY_GAIN:
        match costs:
            case ActionCosts(str(miss), int(act) | float(act), works) if works > 0:
                return f"where the risk times '{miss}' is over {exactly(round(act / works, 2))}"
            case Costs(str(miss), int(alarm) | float(alarm), 0, 0):
                return f"where the odds times '{miss}' are over {exactly(alarm)}"
    gain = "anything" if least_gain <= ANY_GAIN else f"{settings.wording.money(least_gain)} or more"
    return f"where acting is expected to save {gain}, by the risk and {quoted(cost_columns(costs))}"


def rule(decision: Decision) -> str:
    """Such as "call the 120 customers who score 0.31 or more"."""
    if tiers_of(decision.settings.costs):
        return _tiered(decision)
    if decision.limits.per_period and decision.flags.any():
        return f"{_one_action(decision)}, riskiest first {_in_turn(decision)}"
    return _one_action(decision)


def _in_turn(decision: Decision) -> str:
    limits = decision.limits
    named = limits.per_period[0] if len(limits.per_period) == 1 else None
    return (
        f"up to {named:,.0f} a {limits.each}" if named else f"up to each {limits.each}'s capacity"
    )


def _tiered(decision: Decision) -> str:
    wording, parts = decision.settings.wording, list[str]()
    for band in (band for band in decision.tiers if band.rows):
        count = (
            f"{band.rows * wording.scale(decision.rows):,.0f}{'' if parts else f' {wording.cases}'}"
        )
        start = "" if band.threshold is None else f" from a score of {figure(band.threshold)}"
        start += " down" * bool(start and decision.predictions.sign < 0)
        parts.append(f"{band.name} {count} ({percent(band.rows / decision.rows)}){start}")
    if not parts:
        return "act on nobody"
    how = ", each by its least expected loss" * (decision.rule.kind == "expected_loss")
    turn = f", riskiest first {_in_turn(decision)}" if decision.limits.per_period else ""
    return f"{listed(parts)}{how}{turn}"


def _one_action(decision: Decision) -> str:
    wording, point = decision.settings.wording, decision.at_threshold
    if decision.shown_threshold is None:
        return f"{wording.action} nobody"
    if decision.flags.all():
        return f"{wording.action} all {wording.cases}"
    side = "more" if decision.predictions.sign > 0 else "less"
    count = point.flagged * wording.scale(decision.rows)
    if decision.rule.kind == "expected_loss":
        return (
            f"{wording.action} the {count:,.0f} {wording.cases} "
            f"({percent(point.flagged / decision.rows)}) "
            f"{worthwhile(decision.settings, decision.rule.thresholds[0])}"
        )
    if round(count) == 1:
        return f"{wording.action} the one that scores {figure(decision.shown_threshold)} or {side}"
    return (
        f"{wording.action} the {count:,.0f} {wording.cases} "
        f"({percent(point.flagged / decision.rows)}) "
        f"that score {figure(decision.shown_threshold)} or {side}"
    )
