"""Several questions put to the same scores, each paired with the first."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutline.core.decision.decision import Decision, decide
from cutline.core.decision.settings import Scenario
from cutline.core.errors import InputError
from cutline.core.stats.intervals import Estimate


@dataclass(frozen=True, eq=False)
class PlayedOut:
    """A decision, or the `refusal` to make one. `difference` is its gain less the first's."""

    name: str
    decision: Decision | None = None
    difference: Estimate | None = None
    refusal: str = ""


def play_out(present: Decision, scenarios: Sequence[Scenario]) -> list[PlayedOut]:
    """Each scenario on the scores of the `present` decision."""
    played: list[PlayedOut] = []
    for scenario in scenarios:
        try:
            decision = decide(
                present.predictions, scenario.question, are_risks=present.pricing.are_risks
            )
        except InputError as error:
            played.append(PlayedOut(scenario.name, refusal=str(error)))
            continue
        first = played[0].decision if played else None
        gap = decision.pricing.total(decision.row_gains - first.row_gains) if first else None
        played.append(PlayedOut(scenario.name, decision, gap))
    return played
