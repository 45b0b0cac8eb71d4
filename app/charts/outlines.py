"""A column's small picture, as plain HTML: a page holds too many for Plotly."""

from html import escape

from cutline.app.charts.style import NEUTRAL, POSITIVE
from cutline.core.dataset.outlines import Bar
from cutline.core.words import percent

FEW_ROWS = 20


def picture(bars: list[Bar]) -> str:
    """The event's rate above, and the rows below. A rate on few rows is faint."""
    rows, fullest = sum(bar.rows for bar in bars), max(bar.rows for bar in bars)
    highest = max((bar.rate for bar in bars if bar.rate and bar.rows >= FEW_ROWS), default=1.0)
    overall = sum(bar.rows * (bar.rate or 0) for bar in bars) / rows
    top = min(max(highest, 2 * overall), 1.0)
    told = [
        f"{bar.label}: {percent(bar.rows / rows)} of rows"
        + ("" if bar.rate is None else f", event in {percent(bar.rate)}")
        for bar in bars
    ]
    drawn = "".join(
        f'<span title="{escape(title)}">'
        f'<i style="height:{min((bar.rate or 0) / top, 1) * 50:.0f}%;background:{POSITIVE};'
        f'opacity:{1 if bar.rows >= FEW_ROWS else 0.3}"></i>'
        f'<b style="height:{bar.rows / fullest * 48:.0f}%;background:{NEUTRAL}"></b></span>'
        for bar, title in zip(bars, told, strict=True)
    )
    return f'<div class="outline" role="img" aria-label="{escape("; ".join(told))}">{drawn}</div>'
