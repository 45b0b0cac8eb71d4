"""The lessons' pictures, sized for a projector. Orange misleads; blue is honest."""

import textwrap

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from cutline.app.charts.style import BAD, GOOD, KINDS, MODEL, NEUTRAL, figure, line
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
    side = 3 if len(shown.panels) > 1 else 1
    drawn = make_subplots(
        side,
        side,
        subplot_titles=list(shown.panels),
        horizontal_spacing=0.03,
        vertical_spacing=0.08,
        figure=figure(height=HEIGHT if side == 1 else 680),
    )
    seen = set()
    for place, rows in enumerate(shown.panels.values()):
        for kind, marker in KINDS.items():
            if len(some := rows[rows["kind"] == kind]):
                drawn.add_scatter(
                    x=some["x"],
                    y=some["y"],
                    mode="markers",
                    marker=marker,
                    name=kind.capitalize(),
                    legendgroup=kind,
                    showlegend=kind not in seen,
                    hoverinfo="skip",
                    row=place // side + 1,
                    col=place % side + 1,
                )
                seen.add(kind)
    if shown.path:
        line(
            drawn,
            [x for x, _ in shown.path],
            [y for _, y in shown.path],
            "To a neighbour",
            MODEL,
            dash="dash",
        )
    drawn.update_layout(legend_y=1.05 if side > 1 else 1.01)
    return drawn.update_xaxes(showticklabels=False).update_yaxes(
        showticklabels=False, showgrid=False, zeroline=False
    )
