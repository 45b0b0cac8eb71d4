"""What a saving rests on, and the question that only the user can answer about it."""

from collections.abc import Container

from cutline.core.decision.decision import Decision
from cutline.core.evaluation.drivers import Driver
from cutline.core.words import listed


def unconfirmed(drivers: list[Driver], confirmed: Container[str]) -> list[str]:
    return [driver.column for driver in drivers if driver.column not in confirmed]


def rests_on(drivers: list[Driver], decision: Decision | None, confirmed: Container[str]) -> str:
    """Such as "The saving rests most on 'duration'. Is it known before the decision?"."""
    if not drivers:
        return ""
    subject = "The saving" if decision and decision.saving.value > 0 else "The score"
    first, *others = (f"'{driver.column}'" for driver in drivers)
    opening = f"{subject} rests most on {first}{f', then on {listed(others)}' if others else ''}."
    if not (asked := unconfirmed(drivers, confirmed)):
        return f"{opening} You said that {'these are' if others else 'it is'} known in time."
    which = listed([f"'{name}'" for name in asked])
    which = which if len(asked) < len(drivers) else "they" if others else "it"
    return f"{opening} {'Are' if len(asked) > 1 else 'Is'} {which} known before the decision?"
