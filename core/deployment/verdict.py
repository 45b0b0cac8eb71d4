"""From a batch's findings to the one thing to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cutline.core.audit.finding import Finding
from cutline.core.deployment.retune import Retuning

Verdict: TypeAlias = Literal["keep", "move_threshold", "check_feed", "refit"]

HEADLINES: dict[Verdict, str] = {
    "keep": "Keep the policy.",
    "move_threshold": "Move the threshold.",
    "check_feed": "Check the feed.",
    "refit": "Stop, and refit.",
}
REFIT = "Make a new study from recent cases with their outcomes, and export it."
MEND = (
    "If that is a fault, mend it where the data comes from. If it is real, refit on recent cases."
)


@dataclass(frozen=True)
class Advice:
    verdict: Verdict
    reason: str
    step: str


def advise(
    findings: Sequence[Finding], unexplained: Sequence[str], *, is_judged: bool
) -> Advice | None:
    """What is wrong beyond the base rate, if anything. The first that applies wins.

    Args:
        findings: Of every check.
        unexplained: How each column has moved, of those that the base rate does not account for.
        is_judged: Whether there were outcomes to judge the policy by.

    Returns:
        None if the model still holds, so that at most its threshold needs to move.
    """
    raised = {each.check: each.message for each in reversed(findings) if each.is_open}
    if misfits := [each.message for each in findings if each.check == "contract"]:
        return Advice("check_feed", " ".join(misfits[:3]), f"Do not act on this batch. {MEND}")
    moved = f"Since the study, {'; '.join(unexplained[:3])}." if unexplained else ""
    first = f"First rule out a fault in the feed. {moved} " if moved else ""
    if "ranking" in raised:
        reason = f"The scores no longer tell the cases apart as they did. {raised['ranking']}"
        return Advice("refit", reason, first + REFIT)
    # More or fewer events of the same kind would leave these rates as they were.
    rates = [raised[check] for check in ("recall", "false_alarms") if check in raised]
    if "calibration" in raised and (rates or moved):
        reason = f"A score no longer means what it did. {raised['calibration']}"
        return Advice("refit", " ".join([reason, *rates[:1]]), first + REFIT)
    if "echo" in raised and "precision" in raised and "base_rate" not in raised:
        reason = f"The flags are wrong more often than promised. {raised['precision']}"
        return Advice("refit", reason, first + REFIT)
    for check in ("dates", "outcomes"):
        if check in raised:
            return Advice("check_feed", raised[check], MEND)
    if moved:
        holds = " So far the outcomes show no harm." * (is_judged and "saving" not in raised)
        return Advice("check_feed", moved + holds, MEND)
    if rates and "saving" in raised:
        return Advice(
            "refit", f"It saves less than it promised. {raised['saving']} {rates[0]}", REFIT
        )
    return None


def on_the_threshold(
    findings: Sequence[Finding], retuning: Retuning | None, *, is_judged: bool, is_short: bool
) -> Advice:
    """For a model that still holds. `retuning` is at the base rate and costs of now."""
    raised = {each.check: each.message for each in findings if each.is_open}
    news = raised.get("base_rate", "")
    if retuning and retuning.is_worthwhile:
        step = "Use the same model with the new threshold."
        return Advice("move_threshold", f"{news} {retuning.summary}".strip(), step)
    reason = "Its outcomes bear it out." if is_judged else "These cases look like the study's."
    if is_short and not raised:
        reason = "Nothing is amiss, but so few cases can show only a gross fault."
    elif news:
        reason = f"{news} Another threshold would gain little."
    elif raised:
        reason = f"{next(iter(raised.values()))} Still, nothing shows that a change would help."
    step = (
        "Check the next batch."
        if is_judged
        else "Check again when outcomes are in: only they show that it still pays."
    )
    return Advice("keep", reason, step)
