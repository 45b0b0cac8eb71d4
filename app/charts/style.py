"""One colour means one thing everywhere. The hues follow Okabe and Ito's colour-blind-safe set."""

from typing import Any

import plotly.graph_objects as go

from cutline.app import escape

MODEL = "#2b83c6"
GOOD = "#009e73"
BAD = "#d55e00"
DOUBT = "#e69f00"
NEUTRAL = "#8a94a0"
POSITIVE = "#cc79a7"
SERIES = [MODEL, DOUBT, GOOD, POSITIVE, BAD, "#56b4e9"]
VERDICTS = {"better": GOOD, "worse": BAD, "unclear": NEUTRAL}
KINDS = {
    "negative": {"color": NEUTRAL, "opacity": 0.45, "size": 5},
    "removed": {"color": BAD, "symbol": "x-thin", "line": {"color": BAD, "width": 1}, "size": 6},
    "added": {"color": DOUBT, "symbol": "diamond", "opacity": 0.6, "size": 5},
    "positive": {"color": POSITIVE, "size": 9},
    "copied": {"color": POSITIVE, "size": 11, "line": {"color": DOUBT, "width": 2}},
    "picked": {"color": POSITIVE, "size": 20},
    "new point": {"color": DOUBT, "symbol": "diamond", "size": 20},
}


def figure(x: str = "", y: str = "", height: int = 330, **layout: Any) -> go.Figure:
    """No template: Streamlit's theme supplies light and dark, and building one is slow."""
    return go.Figure(
        layout={
            "template": {},
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "legend": {"orientation": "h", "y": 1.01, "yanchor": "bottom", "x": 0},
            "dragmode": False,
            "xaxis": {"title": {"text": escape.chart(x)}, "automargin": True},
            "yaxis": {"title": {"text": escape.chart(y)}, "automargin": True},
        }
    ).update_layout(**layout)


def line(
    drawn: go.Figure,
    x: Any,
    y: Any,
    name: str,
    colour: str,
    *,
    dash: str | None = None,
    **options: Any,
) -> None:
    style = {"color": colour, "dash": dash, "width": 1.5 if dash else 2.5}
    drawn.add_scatter(
        **{"x": x, "y": y, "name": escape.chart(name), "mode": "lines", "line": style, **options}
    )


def whiskers(value: Any, low: Any, high: Any) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "thickness": 1.5, "width": 3}


def rows_figure(labels: Any, x: str, **layout: Any) -> tuple[go.Figure, list[str]]:
    """A chart with one labelled row for each item, first at the top."""
    names = [
        escape.chart(label if len(label) < 48 else f"{label[:22]}…{label[-24:]}")
        for label in labels
    ]
    drawn = figure(x, height=90 + 30 * len(names), **layout)
    return drawn.update_yaxes(type="category", autorange="reversed"), names
