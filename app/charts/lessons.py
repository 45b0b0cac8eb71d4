"""The lessons' pictures, sized for a projector. Orange misleads; blue is honest."""

import textwrap

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cutline.app.charts.comparison import scatter
from cutline.app.charts.style import BAD, GOOD, MODEL, NEUTRAL, figure, line
from cutline.core.lessons.lesson import Bars, Lines, Picture, Points
from cutline.core.words import number

HEIGHT = 370
FONT = {"size": 16}


def picture(shown: Picture) -> go.Figure:
    drawn = (
        _bars(shown)
        if isinstance(shown, Bars)
        else _lines(shown)
        if isinstance(shown, Lines)
        else _points(shown)
    )
    drawn.update_xaxes(tickfont=FONT, title_font=FONT).update_yaxes(tickfont=FONT, title_font=FONT)
    return drawn.update_layout(font=FONT, legend_font=FONT)


def _bars(shown: Bars) -> go.Figure:
    count = len(shown.misleading) + len(shown.honest)
    most = max(*shown.misleading.values(), *shown.honest.values())
    drawn = figure(
        shown.measure,
        height=HEIGHT,
        yaxis_autorange="reversed",
        showlegend=False,
        xaxis_range=[0, 1.16 * most],
    )
    for values, colour in ((shown.misleading, BAD), (shown.honest, MODEL)):
        text = [number(round(value, 3)) for value in values.values()]
        drawn.add_bar(
            x=list(values.values()),
            y=["<br>".join(textwrap.wrap(name, 22 if count < 7 else 60)) for name in values],
            orientation="h",
            marker_color=colour,
            text=text,
            textposition="outside",
            cliponaxis=False,
            name="",
        )
    return drawn.update_layout(barmode="overlay", margin_r=40)


def _lines(shown: Lines) -> go.Figure:
    drawn = figure(shown.x, shown.y, HEIGHT, showlegend=True)
    if shown.log_x:
        drawn.update_xaxes(type="log", dtick=1, tickformat=",~g")
    for (name, (x, y)), colour in zip(shown.series.items(), (BAD, MODEL, NEUTRAL), strict=False):
        line(drawn, list(x), list(y), name, colour)
    for place, (name, (at_x, at_y)) in enumerate(shown.marks.items()):
        position = ("bottom right", "top center")[place % 2]
        drawn.add_scatter(
            x=[at_x],
            y=[at_y],
            text=[name],
            mode="markers+text",
            textposition=position,
            marker={"color": GOOD, "size": 13},
            showlegend=False,
            cliponaxis=False,
            name="",
        )
    return drawn


def _points(shown: Points) -> go.Figure:
    """Panels are shifted copies on one pair of axes, which draws far sooner than subplots."""
    rows = pd.concat(shown.panels.values(), keys=range(len(shown.panels)))
    place, (width, height) = (
        rows.index.get_level_values(0),
        1.25 * np.ptp(rows[["x", "y"]].to_numpy(), axis=0),
    )
    laid_out = rows.assign(x=rows["x"] + place % 3 * width, y=rows["y"] - place // 3 * height)
    drawn = scatter(laid_out, HEIGHT if len(shown.panels) == 1 else 600)
    titles = [
        {
            "text": title,
            "x": rows["x"].mean() + at % 3 * width,
            "y": rows["y"].max() - at // 3 * height,
            "yanchor": "bottom",
            "showarrow": False,
            "font": FONT,
        }
        for at, title in enumerate(shown.panels)
    ]
    if shown.path:
        line(
            drawn,
            [x for x, _ in shown.path],
            [y for _, y in shown.path],
            "To a neighbour",
            MODEL,
            dash="dash",
        )
    return drawn.update_layout(annotations=titles).update_yaxes(showgrid=False, zeroline=False)
