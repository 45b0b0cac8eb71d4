"""Pinned operating points, side by side."""

from collections.abc import Sequence

import pandas as pd

from cutline.core.decision import explain
from cutline.core.decision.decision import decide
from cutline.core.decision.question import Scenario
from cutline.core.decision.ranking import Ranking
from cutline.core.errors import InputError


def side_by_side(ranking: Ranking, scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """As text, worked out afresh on today's scores."""
    rows = []
    for scenario in scenarios:
        row = {"Scenario": scenario.name}
        try:
            decision = decide(ranking, scenario.question)
        except InputError as error:
            row["Rule"] = str(error)
        else:
            row["Assumes"] = explain.assumptions(scenario.question, decision.rows)
            row["Rule"] = explain.rule(decision)
            row |= {
                title: f"{value} ({likely})" if likely else value
                for title, value, likely in explain.evidence(decision)
            }
            row["Figures are"] = (
                f"{'counted' if decision.fixed else 'honest estimates'} "
                f"{scenario.question.wording.span(decision.rows)}"
            )
        rows.append(row)
    return pd.DataFrame(rows).fillna("")
