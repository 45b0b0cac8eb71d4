"""Pinned operating points, side by side."""

from collections.abc import Container, Sequence

import pandas as pd

from cutline.core.decision.decision import Decision
from cutline.core.decision.scenarios import play_out
from cutline.core.decision.settings import Scenario
from cutline.core.text import decision as sentences
from cutline.core.text.rule import rule

TOO_CLOSE = "Not shown: so close to another option that single cases could be worked out."


def side_by_side(
    present: Decision, scenarios: Sequence[Scenario], points: Container[int] | None = None
) -> pd.DataFrame:
    """As text, worked out afresh on the present scores, and held to the present limits too.

    If only some `points` of the curve may be shown, figures counted at others are withheld.
    """

    def is_hidden(decision: Decision | None) -> bool:
        return bool(
            decision and points is not None and decision.fixed and decision.index not in points
        )

    rows, outcomes = [], play_out(present, scenarios)
    for each in outcomes:
        row = {"Rule": each.refusal or TOO_CLOSE}
        if each.decision and not is_hidden(each.decision):
            row = _figures(each.decision, present)
            if (gap := each.difference) and not is_hidden(outcomes[0].decision):
                told = sentences.told(each.decision, gap)
                row[f"Gain over '{outcomes[0].name}'"] = "{} ({})".format(*told)
        rows.append({"Scenario": each.name, **row})
    return pd.DataFrame(rows).fillna("")


def _figures(decision: Decision, present: Decision) -> dict[str, str]:
    told, settings = rule(decision), decision.settings
    if own := decision.broken_limits:
        told += f". It {sentences.breach(own)} that it assumes"
    elif now := present.limits.broken(present.predictions.curve, decision.index):
        told += f". It {sentences.breach(now)} that you have now"
    basis = "counted" if decision.fixed else "honest estimates"
    return {
        "Assumes": sentences.assumptions(settings, decision.rows),
        "Rule": told,
        **{
            title: f"{value} ({likely})" if likely else value
            for title, value, likely in sentences.evidence(decision)
        },
        "Figures are": f"{basis} {settings.wording.span(decision.rows)}",
    }
