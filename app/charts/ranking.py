"""How well the scores rank."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cutline.app.charts.style import GOOD, MODEL, NEUTRAL, POSITIVE, SERIES, figure, line

AXES = {
    "recall": "Real cases caught (recall)",
    "precision": "Flags that are right (precision)",
    "false_alarm_rate": "Others flagged (false alarm rate)",
    "flag_rate": "Share flagged",
    "lift": "Times better than guessing",
}


def trade_off(
    curves: Mapping[str, pd.DataFrame],
    x: str,
    y: str,
    no_skill: tuple[float, float],
    here: pd.DataFrame | None = None,
) -> go.Figure:
    drawn = figure(
        AXES[x],
        AXES[y],
        xaxis_tickformat=".0%",
        yaxis_tickformat=None if y == "lift" else ".0%",
        yaxis_rangemode="tozero",
    )
    for place, (name, curve) in enumerate(curves.items()):
        dash = (None, "dot", "dashdot")[place // len(SERIES) % 3]
        line(drawn, curve[x], curve[y], name, SERIES[place % len(SERIES)], dash=dash)
    line(drawn, [0, 1], no_skill, "Guessing", NEUTRAL, dash="dash")
    if here is not None:
        drawn.add_scatter(
            x=here[x],
            y=here[y],
            name="At the threshold",
            mode="markers",
            marker={"color": GOOD, "size": 11},
        )
    return drawn


def distributions(
    bins: pd.DataFrame,
    title: str,
    threshold: float | None = None,
    *,
    log: bool = False,
    height: int = 330,
) -> go.Figure:
    drawn = figure(
        title,
        "Share of the class",
        height,
        yaxis_tickformat=".0%",
        xaxis_type="log" if log else None,
    )
    edges = [*bins["left"], bins["right"].iloc[-1]]
    for side, name, colour in (
        ("negative", "Others", NEUTRAL),
        ("positive", "Real cases", POSITIVE),
    ):
        line(drawn, edges, [*bins[side], 0], name, colour, line_shape="hv", fill="tozeroy")
    if threshold is not None:
        line(
            drawn,
            [threshold] * 2,
            [0, bins[["negative", "positive"]].max(axis=None)],
            "Threshold",
            GOOD,
            dash="dash",
        )
    return drawn


def reliability(tables: Mapping[str, pd.DataFrame], *, log: bool) -> go.Figure:
    """The last table is the recommended one."""
    every = pd.concat(tables.values())
    low, high = (
        max(every["risk"].min() * 0.7, 1e-5) if log else 0,
        max(every["risk"].max(), every["high"].max()),
    )
    axis: dict[str, Any] = (
        {"type": "log", "tickformat": ".1~%", "dtick": 1} if log else {"tickformat": ".1~%"}
    )
    drawn = figure("Stated risk", "How often it really happened", 380, xaxis=axis, yaxis=axis)
    line(drawn, [low, high], [low, high], "Perfect", NEUTRAL, dash="dash")
    for (name, table), colour in zip(
        tables.items(), [SERIES[1], MODEL][-len(tables) :], strict=True
    ):
        table = table.clip(lower=low)
        band = {
            "x": [*table["risk"], *table["risk"][::-1]],
            "y": [*table["high"], *table["low"][::-1]],
        }
        drawn.add_scatter(
            **band,
            fill="toself",
            fillcolor=colour,
            opacity=0.18,
            mode="none",
            showlegend=False,
            hoverinfo="skip",
        )
        line(drawn, table["risk"], table["value"], name, colour, mode="lines+markers")
    return drawn
