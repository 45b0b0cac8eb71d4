"""Strategies against doing nothing."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cutline.app.charts.style import (
    DOUBT,
    KINDS,
    MODEL,
    NEUTRAL,
    VERDICTS,
    figure,
    rows_figure,
    whiskers,
)
from cutline.core.evaluation.comparison import Comparison, Result

VERDICT_NAMES = {
    "better": "Better",
    "worse": "Worse",
    "unclear": "No clear difference",
}


def _titles(results: Sequence[Result]) -> list[str]:
    one_model = len({result.model for result in results}) == 1
    return [result.title.rpartition(", ")[2] if one_model else result.title for result in results]


def forest(comparison: Comparison, against: str) -> go.Figure:
    """Those results that are set against this one, so that zero means one thing."""
    results = [result for result in comparison.results if result.against == against]
    in_money, wording = any(result.saving for result in results), comparison.wording
    unit = f"Money saved {wording.span(comparison.cases)}," if in_money else "Gain in PR-AUC"
    drawn, names = rows_figure(_titles(results), f"{unit} over {against}", showlegend=True)
    scale = wording.scale(comparison.cases)
    gaps = [r.saving and r.saving * scale if in_money else r.difference for r in results]
    for verdict, colour in VERDICTS.items():
        rows = [
            (name, gap)
            for name, gap, result in zip(names, gaps, results, strict=True)
            if result.verdict == verdict and gap
        ]
        if rows:
            value, low, high = np.array([astuple(gap) for _, gap in rows]).T
            marker = {"color": colour, "size": 10}
            drawn.add_scatter(
                x=value,
                y=[name for name, _ in rows],
                error_x=whiskers(value, low, high),
                mode="markers",
                marker=marker,
                name=VERDICT_NAMES[verdict],
            )
    return drawn.update_yaxes(categoryorder="array", categoryarray=names).add_vline(
        0, line_color=NEUTRAL
    )


def moved_threshold(results: Sequence[Result]) -> go.Figure:
    results = [
        r for r in results if r.strategy != "none" and r.untouched_recall_at_same_flags is not None
    ]
    drawn, names = rows_figure(
        _titles(results), "Real cases caught (recall)", xaxis_tickformat=".0%"
    )
    drawn.add_bar(
        x=[r.recall_at_half for r in results],
        y=names,
        orientation="h",
        name="Resampled, at 0.5",
        marker_color=DOUBT,
    )
    return drawn.add_bar(
        x=[r.untouched_recall_at_same_flags for r in results],
        y=names,
        orientation="h",
        name="Untouched, flagging as many",
        marker_color=MODEL,
    )


def scatter(points: pd.DataFrame, height: int = 420) -> go.Figure:
    drawn = figure(
        height=height, xaxis_showticklabels=False, yaxis_showticklabels=False, showlegend=True
    )
    for kind, marker in KINDS.items():
        if len(rows := points[points["kind"] == kind]):
            drawn.add_scatter(
                x=rows["x"],
                y=rows["y"],
                mode="markers",
                marker=marker,
                name=kind.capitalize(),
                hoverinfo="skip",
            )
    return drawn
