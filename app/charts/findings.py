"""The evidence behind a finding, and a batch over time."""

import pandas as pd
import plotly.graph_objects as go

from cutline.app.charts.style import GOOD, MODEL, NEUTRAL, POSITIVE, figure, line, rows_figure
from cutline.core.audit.finding import Evidence
from cutline.core.words import number


def evidence(shown: Evidence) -> go.Figure:
    drawn, names = rows_figure(shown.values, shown.measure)
    values = list(shown.values.values())
    drawn.add_bar(
        x=values,
        y=names,
        orientation="h",
        marker_color=MODEL,
        text=[number(round(value, 4)) for value in values],
        name="",
        textposition="outside",
        cliponaxis=False,
    )
    if shown.reference is not None:
        drawn.add_vline(
            shown.reference,
            line_color=NEUTRAL,
            line_dash="dash",
            annotation_text=shown.reference_name,
            annotation_position="top",
        )
    return drawn.update_layout(margin_t=22, margin_r=50)


def savings(periods: pd.DataFrame, unit: str) -> go.Figure:
    drawn = figure("", f"Saved so far{f' ({unit})' if unit else ''}", yaxis_rangemode="tozero")
    totals = periods[["saving", "promised"]].fillna(0).cumsum()
    line(drawn, periods["period"], totals["saving"], "Saved", GOOD, mode="lines+markers")
    line(drawn, periods["period"], totals["promised"], "Promised", NEUTRAL, dash="dash")
    return drawn


def timeline(periods: pd.DataFrame, expected_flag_rate: float) -> go.Figure:
    drawn = figure("", "Share of cases", yaxis_tickformat=".1~%", yaxis_rangemode="tozero")
    for column, name, colour in (
        ("flag_rate", "Flagged", MODEL),
        ("mean_risk", "Average risk", GOOD),
        ("base_rate", "Real cases", POSITIVE),
    ):
        if periods[column].notna().any():
            line(drawn, periods["period"], periods[column], name, colour, mode="lines+markers")
    line(
        drawn,
        periods["period"],
        [expected_flag_rate] * len(periods),
        "Expected to be flagged",
        NEUTRAL,
        dash="dash",
    )
    return drawn
