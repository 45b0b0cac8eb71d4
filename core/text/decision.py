"""A decision in plain words."""

from collections.abc import Container
from functools import partial

from cutline.core.decision.costs import TITLES, cost_columns
from cutline.core.decision.decision import Decision
from cutline.core.decision.expected_loss import ANY_GAIN
from cutline.core.decision.limits import Limits
from cutline.core.decision.settings import ActionCosts, Costs, DecisionSettings
from cutline.core.stats.intervals import Estimate
from cutline.core.words import percent, quoted

PLACEHOLDER_WARNING = "These costs are placeholders. Enter your own before you use any figure."
BASELINES = {"flag_nobody": "doing nothing", "flag_everyone": "acting on everyone"}
TODAY = "today's policy"


def money(decision: Decision, amount: float) -> str:
    """An amount over the scored rows, in the user's currency and at their volume."""
    wording = decision.settings.wording
    return wording.money(amount * wording.scale(decision.rows))


def money_range(decision: Decision, estimate: Estimate) -> str:
    return f"{money(decision, estimate.low)} to {money(decision, estimate.high)}"


def share_range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def figure(threshold: float) -> str:
    return repr(threshold + 0.0).removesuffix(".0")


def worthwhile(settings: DecisionSettings, least_gain: float) -> str:
    """The expected-loss rule, as a sum that someone could do where the costs allow it."""
    costs, told = settings.costs, partial(settings.wording.money, exact=True)
    if least_gain <= ANY_GAIN:
        match costs:
            case ActionCosts(str(miss), int(act) | float(act), works) if works > 0:
                return f"where the risk times '{miss}' is over {told(round(act / works, 2))}"
            case Costs(str(miss), int(alarm) | float(alarm), 0, 0):
                return f"where the odds times '{miss}' are over {told(alarm)}"
    gain = "anything" if least_gain <= ANY_GAIN else f"{settings.wording.money(least_gain)} or more"
    return f"where acting is expected to save {gain}, by the risk and {quoted(cost_columns(costs))}"


def rule(decision: Decision) -> str:
    """Such as "call the 120 customers who score 0.31 or more"."""
    wording, point = decision.settings.wording, decision.at_threshold
    if decision.shown_threshold is None:
        return f"{wording.action} nobody"
    if decision.index == decision.predictions.curve.last:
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


def headline(decision: Decision) -> str:
    action, saving = rule(decision), decision.gain
    span = decision.settings.wording.span(decision.rows)
    baseline = TODAY if decision.versus_today else BASELINES[decision.baseline]
    change = "saves" if saving.value >= 0 else "loses"
    amount = f"{change} about {money(decision, abs(saving.value))} {span}"
    effect = f"{amount} compared with {baseline}"
    likely = money_range(decision, saving)
    if decision.pays:
        opening = (
            f"At your threshold, {action}" if decision.fixed else action[:1].upper() + action[1:]
        )
        return f"{opening}: that {effect} (likely {likely})."
    opening = "Your threshold" if decision.fixed else "The model"
    if decision.versus_today and saving.low > 0:
        return (
            f"If you {action}, that {effect} (likely {likely}). But {opening.lower()} has not been "
            f"shown to pay: {BASELINES[decision.baseline]} or picking at random could do as well."
        )
    if decision.versus_today:
        found = "does worse than" if saving.high < 0 else "has not been shown to beat"
        return (
            f"{opening} {found} {TODAY}: if you {action}, that {amount} (the gain is likely "
            f"{likely})."
        )
    if saving.low > 0:
        return (
            f"{opening} has not been shown to pay: if you {action}, that {effect}, "
            "but picking as many at random could do as well."
        )
    if decision.needs_no_model or saving.low == saving.high == 0:
        return (
            f"{opening} has not been shown to pay: at these costs it does no better than "
            f"{baseline}."
        )
    return (
        f"{opening} has not been shown to pay: if you {action}, that {effect} (the saving is "
        f"likely {likely})."
    )


def assumptions(settings: DecisionSettings, rows: float) -> str:
    costs, wording = settings.costs, settings.wording

    def told(name: str) -> str:
        amount, shown = getattr(costs, name), partial(wording.money, exact=True)
        if isinstance(amount, str):
            return f"its '{amount}'"
        ends = settings.open_ranges.get(name, (amount,))
        return " to ".join(f"{100 * end:.4g}%" if name == "works" else shown(end) for end in ends)

    if isinstance(costs, ActionCosts):
        works = "always works" if costs.works == 1 else f"works {told('works')} of the time"
        sentence = f"A missed case costs {told('miss')}; acting costs {told('act')} and {works}."
    else:
        sentence = (
            f"A missed case costs {told('fn')}, a false alarm {told('fp')}, "
            f"a caught case {told('tp')} and a correct pass {told('tn')}."
        )
    cases = wording.volume or rows
    limits = Limits.of(settings.constraints, cases)
    return f"{sentence} The limits are {limits.described(cases)}." if limits.binding else sentence


def base_rate_note(base_rate: float) -> str:
    return f"All figures are reweighted to a base rate of {percent(base_rate)}."


def caveats(decision: Decision) -> list[str]:
    """What a reader must know to read the headline rightly."""
    notes = []
    if (today := decision.predictions.today) and today.hidden:
        notes.append(
            f"Today's policy hides the outcome of {today.hidden:,} "
            f"{decision.settings.wording.cases} that it acts on, so what letting those through "
            "would cost cannot be estimated. The figures are for the others: use this rule on top "
            "of today's, not in its place."
        )
    if decision.pricing.corners:
        notes.append(unsure_costs(decision))
    if decision.fixed:
        notes.append(
            "This threshold was set by hand, so its figures are counted on all rows. If it was "
            "picked by looking at this curve, they are optimistic."
        )
    if decision.needs_no_model and decision.saving.value:
        notes.append(
            "The best choice needs no model. The estimates show what searching for a threshold "
            "would have come to instead."
        )
    if broken := decision.broken_limits:
        notes.append(f"This threshold {breach(broken)}.")
    if not decision.baseline_meets_limits:
        notes.append(
            f"No option without a model meets the limits; {BASELINES[decision.baseline]} is shown "
            "for comparison."
        )
    chance = decision.saving_over_chance
    if decision.pays and not decision.versus_today and chance.value < 0.95 * decision.saving.value:
        notes.append(
            "Part of that saving needs no model. Against picking as many at random, the model "
            f"saves {money(decision, chance.value)} (likely {money_range(decision, chance)})."
        )
    if (base_rate := decision.settings.base_rate) is not None:
        notes.append(base_rate_note(base_rate))
    return notes


def unsure_costs(decision: Decision) -> str:
    corners, curve, limits = decision.pricing.corners, decision.predictions.curve, decision.limits
    assert corners
    worst = float(corners.regrets(curve, limits)[:, decision.index].max())
    told = (
        "Figures are for the middle of each cost's range. Wherever in them the costs lie, this "
        f"threshold costs at most {money(decision, max(worst, 0))} more than the best one for "
        "those costs, on these rows."
    )
    if len(corners.unsure) < 2 or worst <= 0:
        return told
    left = corners.if_known(decision.pricing.candidates, limits)
    name = min(left, key=left.__getitem__)
    which = TITLES[name] if name == "works" else f"the cost of {TITLES[name]}"
    least = money(decision, left[name])
    return f"{told} Pin down {which} first: knowing it would cut that to about {least}."


def evidence(decision: Decision) -> list[tuple[str, str, str]]:
    """The key figures: a title, the value, and its 95% range."""
    performance, cost, saving = decision.performance, decision.honest_cost, decision.gain
    title = "Gain over today" if decision.versus_today else "Saving"
    shares = {
        "Real cases caught": performance.recall,
        "Flags that are right": performance.precision,
    }
    return [
        (title, money(decision, saving.value), money_range(decision, saving)),
        ("Total cost", money(decision, cost.value), money_range(decision, cost)),
        *(
            (title, percent(found.value), share_range(found)) if found else (title, "no flags", "")
            for title, found in shares.items()
        ),
    ]


def one_threshold(decision: Decision) -> str:
    """Beside a recommendation to flag by expected loss."""
    return (
        f"With one threshold for all, the best is to {rule(decision)}, for a saving of "
        f"{money(decision, decision.gain.value)}."
    )


def basis(decision: Decision) -> str:
    if decision.fixed:
        return "Counted on all rows at your threshold. Ranges are 95% intervals."
    return (
        "Honest estimates: each case is judged by a rule that was chosen without it. "
        "Ranges are 95% intervals."
    )


def breach(broken: list[str]) -> str:
    return f"breaks the {' and the '.join(broken)}"


def alternatives(decision: Decision, points: Container[int] | None = None) -> list[tuple[str, str]]:
    """What each option costs, and how that cost was found. Those outside the limits say so.

    If only some `points` of the curve may be shown, options at others are left out.
    """
    curve, here = decision.predictions.curve, decision.index
    options = [
        ("Doing nothing", decision.baselines["flag_nobody"], 0),
        ("Acting on everyone", decision.baselines["flag_everyone"], curve.last),
    ]
    if (half := decision.at_half) and (points is None or curve.index(0.5) in points):
        options.append(("The usual threshold of 0.5", half.cost, curve.index(0.5)))
    if decision.fixed:
        options.append(("Your threshold", decision.honest_cost.value, here))
    elif decision.breaks_even:
        options.append(("This threshold", decision.honest_cost.value, here))
    else:
        hindsight = "This threshold, on the rows that chose it (optimistic)"
        options.append((hindsight, decision.at_threshold.cost, here))
        options.append(("This threshold, honest estimate", decision.honest_cost.value, here))
    rows = []
    if decision.versus_today:
        rows.append(
            (TODAY.capitalize(), money(decision, decision.honest_cost.value + decision.gain.value))
        )
    for title, cost, index in options:
        broken = decision.limits.broken(curve, index)
        rows.append((f"{title}: {breach(broken)}" if broken else title, money(decision, cost)))
    return rows
