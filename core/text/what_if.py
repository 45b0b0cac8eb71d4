"""How firm a decision is, and what could improve on it."""

from cutline.core.decision.decision import Decision
from cutline.core.decision.expected_loss import ExpectedLoss
from cutline.core.decision.what_if import (
    NEAR,
    RatioRange,
    near_best,
    one_more_person,
    price_of_limits,
    steady_ratios,
)
from cutline.core.text.decision import about, money_range, told


def remarks(decision: Decision, by_loss: ExpectedLoss | None) -> list[str]:
    lines = [as_good(decision)] if decision.is_one_cut else []
    if decision.breaks_even:
        lines.insert(
            0,
            "The scores are risks, so the line is where acting breaks even. The curve may dip "
            "lower elsewhere, but on new cases such dips are mostly luck.",
        )
    if decision.limits.binding:
        lines.append(price(decision))
    lines += filter(None, [one_more(decision)])
    if steady := steady_ratios(decision):
        lines.append(ratio_range(steady))
    if by_loss:
        lines.append(expected_loss(by_loss))
    return lines


def as_good(decision: Decision) -> str:
    first, last = near_best(decision)
    if first == last:
        return "No other threshold comes within noise of the best."
    predictions, wording = decision.predictions, decision.settings.wording
    few, many = predictions.curve.flagged[[first, last]] * wording.scale(decision.rows)
    start, end = (
        f"{predictions.sign * predictions.curve.thresholds[at]:.3g}" if at else "flagging nobody"
        for at in (first, last)
    )
    return (
        f"Any threshold from {start} to {end} ({few:,.0f} to {many:,.0f} {wording.cases}) "
        "is as good as the best, within noise."
    )


def price(decision: Decision) -> str:
    """Of the limits."""
    extra = price_of_limits(decision)
    if extra.value <= 0:
        return "The limits cost nothing that can be measured."
    return (
        f"The limits cost about {about(decision, extra)} (likely {money_range(decision, extra)})."
    )


def for_what(decision: Decision) -> str:
    """Which action gets any further capacity, where there are several."""
    action = min(decision.limits.capacities, default=0)
    return f" to {decision.pricing.costs.actions[action]}" if action else ""


def one_more(decision: Decision) -> str:
    if (worth := one_more_person(decision)) is None:
        return ""
    span, (more, likely) = decision.settings.wording.span(decision.rows), told(decision, worth)
    if worth.value <= 0:
        return f"One more person{for_what(decision)} would save nothing that can be measured."
    who = f"One more person{for_what(decision)}"
    return f"{who} would save about {more} more {span} (likely {likely})."


def ratio_range(steady: RatioRange) -> str:
    bounds = (("at least", steady.low), ("at most", steady.high))
    ends = [f"{side} {ratio:.3g}" for side, ratio in bounds if ratio]
    span = f"as long as that ratio is {' and '.join(ends)}" if ends else "at any ratio tried"
    return (
        f"A miss now loses {steady.ratio:.3g} times what a false alarm does. This threshold "
        f"stays within {NEAR:.0%} of the least possible loss {span}."
    )


def expected_loss(by_loss: ExpectedLoss) -> str:
    decision, gain = by_loss.decision, by_loss.gain
    proven = "That is a real gain" if gain.low > 0 else "That difference could be luck"
    return (
        "Weighing each case's risk by its own costs honestly costs "
        f"{told(decision, decision.honest_cost)[0]}, which is "
        f"{about(decision, gain)} {'less' if gain.value >= 0 else 'more'} than one "
        f"threshold for all (the gain is likely {money_range(decision, gain)}). {proven}."
    )
