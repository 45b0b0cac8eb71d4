"""Pinned operating points, side by side."""

from collections.abc import Sequence

import pandas as pd

from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import decide
from cutline.core.decision.settings import Scenario
from cutline.core.errors import InputError
from cutline.core.text import decision as sentences


def side_by_side(predictions: Predictions, scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """As text, worked out afresh on today's scores."""
    rows = []
    for scenario in scenarios:
        row = {"Scenario": scenario.name}
        try:
            decision = decide(predictions, scenario.question)
        except InputError as error:
            row["Rule"] = str(error)
        else:
            row["Assumes"] = sentences.assumptions(scenario.question, decision.rows)
            row["Rule"] = sentences.rule(decision)
            row |= {
                title: f"{value} ({likely})" if likely else value
                for title, value, likely in sentences.evidence(decision)
            }
            row["Figures are"] = (
                f"{'counted' if decision.fixed else 'honest estimates'} "
                f"{scenario.question.wording.span(decision.rows)}"
            )
        rows.append(row)
    return pd.DataFrame(rows).fillna("")
