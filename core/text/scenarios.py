"""Pinned operating points, side by side."""

from collections.abc import Container, Sequence

import pandas as pd

from cutline.core.decision.decision import Decision, decide
from cutline.core.decision.settings import Scenario
from cutline.core.errors import InputError
from cutline.core.text import decision as sentences

TOO_CLOSE = "Not shown: so close to another option that single cases could be worked out."


def side_by_side(
    present: Decision, scenarios: Sequence[Scenario], points: Container[int] | None = None
) -> pd.DataFrame:
    """As text, worked out afresh on the present scores, and held to the present limits too.

    If only some `points` of the curve may be shown, figures counted at others are withheld.
    """
    rows = []
    for scenario in scenarios:
        try:
            decision = decide(present.predictions, scenario.question)
            is_hidden = points is not None and decision.fixed and decision.index not in points
            row = {"Rule": TOO_CLOSE} if is_hidden else _figures(decision, present)
        except InputError as error:
            row = {"Rule": str(error)}
        rows.append({"Scenario": scenario.name, **row})
    return pd.DataFrame(rows).fillna("")


def _figures(decision: Decision, present: Decision) -> dict[str, str]:
    rule, settings = sentences.rule(decision), decision.settings
    if own := decision.broken_limits:
        rule += f". It {sentences.breach(own)} that it assumes"
    elif now := present.limits.broken(present.predictions.curve, decision.index):
        rule += f". It {sentences.breach(now)} that you have now"
    basis = "counted" if decision.fixed else "honest estimates"
    return {
        "Assumes": sentences.assumptions(settings, decision.rows),
        "Rule": rule,
        **{
            title: f"{value} ({likely})" if likely else value
            for title, value, likely in sentences.evidence(decision)
        },
        "Figures are": f"{basis} {settings.wording.span(decision.rows)}",
    }
