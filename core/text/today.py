"""A rule against today's policy, in plain words."""

from cutline.core.decision.decision import Decision
from cutline.core.decision.today import Match, contrast
from cutline.core.text.decision import figure


def against_today(decision: Decision) -> list[str]:
    """Who changes sides, and the two points that a manager asks for."""
    if (found := contrast(decision)) is None:
        return []
    wording = decision.settings.wording

    def told(count: float) -> str:
        return f"{round(count * wording.scale(decision.rows)):,}"

    def where(match: Match) -> str:
        if match.threshold is None or decision.rule.kind != "threshold":
            return ""
        return f" That is a threshold of {figure(match.threshold)}."

    changes, workload, catch = found.changes, found.same_workload, found.same_catch
    lines = [
        f"Today {told(found.flagged)} {wording.cases} are flagged and {told(found.caught)} real "
        f"cases caught. This rule catches {told(changes.newly_caught)} that are missed today, and "
        f"misses {told(changes.newly_missed)} that are caught. It spares "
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
    return [
        *lines,
        f"With today's workload, the ranking would catch {told(workload.caught)} instead of "
        f"{told(found.caught)} (a change of likely {told(extra.low)} to {told(extra.high)})."
        f"{where(workload)}",
        f"To catch as many as today it needs {told(catch.flagged)} flags, which is "
        f"{told(abs(saved))} {'fewer' if saved >= 0 else 'more'}.{where(catch)}",
    ]
