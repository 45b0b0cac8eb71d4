"""A rule against today's policy, in plain words."""

from cutline.core.decision.decision import Decision
from cutline.core.decision.today import Match, contrast
from cutline.core.text import decision as sentences
from cutline.core.text.rule import figure
from cutline.core.words import listed


def against_today(decision: Decision, *, for_others: bool = False) -> list[str]:
    """Who changes sides, and the two points that a manager asks for.

    `for_others`, who are not to see single cases, those two are rounded and have no threshold.
    """
    if (found := contrast(decision)) is None:
        return []
    wording = decision.settings.wording

    def told(count: float) -> str:
        return f"{round(count * wording.scale(decision.rows)):,}"

    def rough(count: float) -> str:
        return f"about {told(round(count, -1))}" if for_others else told(count)

    def where(match: Match) -> str:
        if for_others or match.threshold is None or decision.rule.kind != "threshold":
            return ""
        return f" That is a threshold of {figure(match.threshold)}."

    changes, workload, catch = found.changes, found.same_workload, found.same_catch
    today, names = decision.pricing.today, decision.pricing.costs.actions
    assert today is not None
    counts = (decision.predictions.count(today == at) for at in range(1, len(names)))
    split = [
        f"{told(count)} to {name}" for count, name in zip(counts, names[1:], strict=True) if count
    ]
    cost = sentences.told(decision, decision.honest_cost + decision.gain.value)[0]
    lines = [
        f"Today {told(found.flagged)} {wording.cases} are flagged"
        f"{f' ({listed(split)})' if split[1:] else ''} and {told(found.caught)} real cases caught, "
        f"at a total cost of {cost}. This rule catches {told(changes.newly_caught)} that are "
        f"missed today, and misses {told(changes.newly_missed)} that are caught. It spares "
        f"{told(changes.false_alarms_spared)} false alarms, and adds "
        f"{told(changes.false_alarms_added)}."
    ]
    # Along one ranking, the same workload is the same catch.
    if (
        not found.caught
        or decision.limits.per_period
        or decision.settings.today_threshold is not None
    ):
        return lines
    extra, saved = workload.extra_caught, found.flagged - catch.flagged
    low, high = (told(found.caught + end) for end in (extra.low, extra.high))
    likely = "" if for_others else f" (likely {low} to {high})"
    return [
        *lines,
        f"With today's workload, the ranking would catch {rough(workload.caught)} instead of "
        f"{told(found.caught)}{likely}.{where(workload)}",
        f"To catch as many as today it needs {rough(catch.flagged)} flags, which is "
        f"{rough(abs(saved))} {'fewer' if saved >= 0 else 'more'}.{where(catch)}",
    ]
