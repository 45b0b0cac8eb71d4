"""A decision in plain words."""

from collections.abc import Container
from dataclasses import astuple
from functools import partial

from cutline.core.decision.costs import title_of
from cutline.core.decision.decision import Decision
from cutline.core.decision.limits import Limits
from cutline.core.decision.settings import (
    ActionCosts,
    DecisionSettings,
    TierCosts,
    cells_of,
    tiers_of,
)
from cutline.core.decision.what_if import load
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.columns import key_of
from cutline.core.tables.vocabulary import YES
from cutline.core.text.rule import rule
from cutline.core.words import counted, percent

PLACEHOLDER_WARNING = "These costs are placeholders. Enter your own before you use any figure."
BASELINES = {"flag_nobody": "doing nothing", "flag_everyone": "acting on everyone"}
TODAY = "today's policy"


def blanket(baseline: str) -> str:
    """An option that needs no model."""
    return BASELINES.get(baseline, f"'{baseline.removesuffix('_everyone')}' for everyone")


def money(decision: Decision, amount: float) -> str:
    """An amount over the scored rows, in the user's currency and at their volume."""
    wording = decision.settings.wording
    return wording.money(amount * wording.scale(decision.rows))


def told(decision: Decision, estimate: Estimate) -> tuple[str, str]:
    """An estimate and its range in the same terms, rounded to what that range supports."""
    wording = decision.settings.wording
    value, low, high = map(
        wording.money, astuple((estimate * wording.scale(decision.rows)).rounded())
    )
    return value, f"{low} to {high}"


def about(decision: Decision, estimate: Estimate) -> str:
    """Its size, without the sign."""
    return told(decision, estimate)[0].removeprefix("-")


def money_range(decision: Decision, estimate: Estimate) -> str:
    return told(decision, estimate)[1]


def share_range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def headline(decision: Decision) -> str:
    action, saving = rule(decision), decision.gain
    span = decision.settings.wording.span(decision.rows)
    baseline = TODAY if decision.versus_today else blanket(decision.baseline)
    change = "saves" if saving.value >= 0 else "loses"
    amount = f"{change} about {about(decision, saving)} {span}"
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
            f"shown to pay: {blanket(decision.baseline)} or picking at random could do as well."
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

    def cell(name: str) -> str:
        amount, shown = cells_of(costs)[name], partial(wording.money, exact=True)
        if isinstance(amount, str):
            return f"its '{amount}'"
        ends = settings.open_ranges.get(name, (amount,))
        return " to ".join(
            f"{100 * end:.4g}%" if name.endswith("works") else shown(end) for end in ends
        )

    if isinstance(costs, TierCosts):
        passed = f" and a correct pass {cell('tn')}" * (costs.tn != 0)
        sentence = f"With no action, a real case costs {cell('fn')}{passed}."
        for name, share in ((tier.name, tier.works) for tier in costs.tiers):
            event, other = cell(f"{name}.if_event"), cell(f"{name}.if_not")
            both = event if event == other else f"{event} on a real case and {other} on any other"
            rate = "" if share == 1 else f", and works {cell(f'{name}.works')} of the time"
            sentence += f" To {name} costs {both}{rate}."
    elif isinstance(costs, ActionCosts):
        works = "always works" if costs.works == 1 else f"works {cell('works')} of the time"
        sentence = f"A missed case costs {cell('miss')}; acting costs {cell('act')} and {works}."
    else:
        sentence = (
            f"A missed case costs {cell('fn')}, a false alarm {cell('fp')}, "
            f"a caught case {cell('tp')} and a correct pass {cell('tn')}."
        )
    cases = wording.volume or rows
    limits = Limits.of(settings.constraints, cases, tiers_of(costs))
    asked = limits.described(cases, tiers_of(costs))
    return f"{sentence} The limits are {asked}." if limits.binding else sentence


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
    notes += _about_actions(decision)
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
            f"No option without a model meets the limits; {blanket(decision.baseline)} is shown "
            "for comparison."
        )
    chance = decision.saving_over_chance
    if decision.pays and not decision.versus_today and chance.value < 0.95 * decision.saving.value:
        notes.append(
            "Part of that saving needs no model. Against picking as many at random, the model "
            f"saves {about(decision, chance)} (likely {money_range(decision, chance)})."
        )
    if (base_rate := decision.settings.base_rate) is not None:
        notes.append(base_rate_note(base_rate))
    return notes


def _about_actions(decision: Decision) -> list[str]:
    notes, tiers, today = [], tiers_of(decision.settings.costs), decision.predictions.today
    if len(tiers) > 1 and not decision.fixed:
        unused = (band.name for band in decision.tiers if not band.rows)
        notes += [f"At these costs and limits it is never worth it to {name}." for name in unused]
    is_flag = today and any(key_of(flag) in YES for flag in today.flags)
    threshold, actions = decision.settings.today_threshold, decision.pricing.today
    if len(tiers) > 1 and (is_flag or isinstance(threshold, int | float)):
        notes.append(f"Today's flags are priced as '{tiers[-1].name}'.")
    if actions is not None and threshold is not None and (actions.all() or not actions.any()):
        which = "every case" if actions.all() else "no case"
        notes.append(f"Today's threshold flags {which}. Check that it is on this score's scale.")
    if actions is not None and (broken := decision.pricing.broken(actions, decision.limits)):
        notes.append(f"Today's policy {breach(broken)}, which this rule is held to.")
    if each := decision.limits.each:
        periods = load(decision)
        full = (periods["wanted"] > periods["taken"]) | (periods["moved_down"] > 0)
        notes.append(
            f"There is not room for every case in {full.sum():,} of "
            f"{counted(len(periods), each)}. The figures allow for that."
        )
    return notes


def unsure_costs(decision: Decision) -> str:
    corners, curve, limits = decision.pricing.corners, decision.predictions.curve, decision.limits
    assert corners
    worst = float(corners.regrets(curve, limits)[:, decision.index].max())
    opening = (
        "Figures are for the middle of each cost's range. Wherever in them the costs lie, this "
        f"threshold costs at most {money(decision, max(worst, 0))} more than the best one for "
        "those costs, on these rows."
    )
    if len(corners.unsure) < 2 or worst <= 0:
        return opening
    left = corners.if_known(decision.pricing.candidates(limits), limits)
    name = min(left, key=left.__getitem__)
    which = title_of(name) if name.endswith("works") else f"the cost of {title_of(name)}"
    least = money(decision, left[name])
    return f"{opening} Pin down {which} first: knowing it would cut that to about {least}."


def evidence(decision: Decision) -> list[tuple[str, str, str]]:
    """The key figures: a title, the value, and its 95% range."""
    performance, cost, saving = decision.performance, decision.honest_cost, decision.gain
    title = "Gain over today" if decision.versus_today else "Saving"
    shares = {
        "Real cases caught": performance.recall,
        "Flags that are right": performance.precision,
    }
    return [
        (title, *told(decision, saving)),
        ("Total cost", *told(decision, cost)),
        *(
            (title, percent(found.value), share_range(found)) if found else (title, "no flags", "")
            for title, found in shares.items()
        ),
    ]


def one_threshold(decision: Decision) -> str:
    """Beside a recommendation to flag by expected loss."""
    how = (
        "By the score alone" if tiers_of(decision.settings.costs) else "With one threshold for all"
    )
    change = "saves" if decision.gain.value >= 0 else "loses"
    return (
        f"{how}, the best is to {rule(decision)}, which {change} {about(decision, decision.gain)}."
    )


def basis(decision: Decision) -> str:
    if decision.luck:
        return (
            f"Counted on these rows it would save {money(decision, decision.luck)} more, but that "
            "is hindsight: no threshold can be expected to beat the recommended one. Ranges are "
            "95% intervals."
        )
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
    curve, limits = decision.predictions.curve, decision.limits
    options: list[tuple[str, float, list[str]]] = []
    if decision.versus_today:
        options.append((TODAY, decision.honest_cost.value + decision.gain.value, []))
    for action, (name, cost) in enumerate(decision.baselines.items()):
        broken = limits.broken(curve, curve.last if action else 0)
        is_full = action and not limits.has_room_for_all(action)
        options.append((blanket(name), cost, broken or ["capacity"] * is_full))
    if (half := decision.at_half) and (points is None or curve.index(0.5) in points):
        options.append(
            ("The usual threshold of 0.5", half.cost, limits.broken(curve, curve.index(0.5)))
        )
    title = "Your threshold" if decision.fixed else "This threshold, honest estimate"
    if not (decision.fixed or decision.breaks_even):
        hindsight = "This threshold, on the rows that chose it (optimistic)"
        options.append((hindsight, decision.at_threshold.cost, decision.broken_limits))
    options.append(
        (
            "This threshold" if decision.breaks_even else title,
            decision.honest_cost.value,
            decision.broken_limits,
        )
    )
    return [
        (
            f"{title[:1].upper()}{title[1:]}{f': {breach(broken)}' if broken else ''}",
            money(decision, cost),
        )
        for title, cost, broken in options
    ]
