"""What-if and segment charts."""

import pandas as pd
import plotly.graph_objects as go

from cutline.app.charts.style import (
    DOUBT,
    GOOD,
    MODEL,
    NEUTRAL,
    figure,
    line,
    rows_figure,
    whiskers,
)
from cutline.core.words import number, percent


def saving_map(grid: pd.DataFrame, scale: float) -> go.Figure:
    saving, threshold = (
        grid.pivot_table(part, "base_rate", "ratio", dropna=False)
        for part in ("saving", "threshold")
    )
    drawn = figure("A miss loses this many times what a false alarm does", "Base rate", 380)
    drawn.add_heatmap(
        x=[number(float(ratio)) for ratio in saving.columns],
        y=[percent(rate) for rate in saving.index],
        z=saving * scale,
        text=threshold.map(
            lambda value: (
                "none" if pd.isna(value) else f"{value:.2g}" if abs(value) < 10 else number(value)
            )
        ),
        texttemplate="%{text}",
        hovertemplate="Threshold %{text}<br>Saving %{z:,.0f}<extra></extra>",
        colorscale=[[0, "#eef3f1"], [1, GOOD]],
        textfont={"color": "#1a2330"},
        colorbar={"title": {"text": "Saving"}, "thickness": 12},
        xgap=2,
        ygap=2,
    )
    return drawn.update_xaxes(type="category").update_yaxes(type="category")


def load(periods: pd.DataFrame, each: str, cases: str) -> go.Figure:
    drawn = figure("", f"{cases.capitalize()} a {each}", barmode="stack")
    days, taken = periods["period"], periods["taken"]
    drawn.add_bar(x=days, y=taken, name="Acted on", marker_color=MODEL)
    return drawn.add_bar(x=days, y=periods["wanted"] - taken, name="No room", marker_color=DOUBT)


def decision_curve(benefit: pd.DataFrame) -> go.Figure:
    top = max(benefit[["model", "everyone"]].max().max(), 1e-6)
    drawn = figure(
        "Risk at which acting is worthwhile",
        "Net benefit per case",
        380,
        xaxis_tickformat=".1~%",
        yaxis_range=[-0.2 * top, 1.1 * top],
    )
    line(drawn, benefit["risk"], benefit["model"], "With the model", MODEL)
    line(drawn, benefit["risk"], benefit["everyone"], "Act on everyone", DOUBT, dash="dash")
    line(drawn, benefit["risk"], benefit["risk"] * 0, "Do nothing", NEUTRAL, dash="dot")
    return drawn


def segments(table: pd.DataFrame, measure: str, title: str) -> go.Figure:
    labels = [
        f"{name} ({rows:,})" for name, rows in zip(table["segment"], table["rows"], strict=True)
    ]
    drawn, names = rows_figure(
        labels,
        title,
        xaxis_tickformat=None if measure == "cost_per_case" else ".1~%",
        xaxis_rangemode="tozero",
    )
    spread = whiskers(*(table[measure + end] for end in ("", "_low", "_high")))
    return drawn.add_scatter(
        x=table[measure],
        y=names,
        error_x=spread,
        mode="markers",
        marker={"color": MODEL, "size": 10},
        name="",
    )
