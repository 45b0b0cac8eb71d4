"""A column at a glance: how its values are spread, and how often the event comes with each."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Bools, Ints, spread
from cutline.core.tables.columns import Column, as_numbers, kind_of
from cutline.core.words import number

BARS = 12
SAMPLE = 100_000


@dataclass(frozen=True)
class Bar:
    """`rows` are counted in a sample of a long table. Without an outcome there is no `rate`."""

    label: str
    rows: int
    rate: float | None


def outline(column: Column, labels: Bools | None) -> list[Bar]:
    """A category's commonest values, or even ranges of a number or date; then its blanks."""
    rows = spread(len(column), SAMPLE)
    column = column.iloc[rows]
    bins, titles = _levels(column) if kind_of(column) == "category" else _ranges(column)
    if (blank := column.isna().to_numpy()).any():
        bins, titles = np.where(blank, len(titles), bins), [*titles, "blank"]
    counts = np.bincount(bins, minlength=len(titles))
    events = None if labels is None else np.bincount(bins, labels[rows], len(titles))
    return [
        Bar(title, int(count), None if events is None or not count else events[place] / count)
        for place, (title, count) in enumerate(zip(titles, counts, strict=True))
    ]


def _levels(column: Column) -> tuple[Ints, list[str]]:
    counts = column.value_counts()
    levels = counts.index[counts > 0]
    shown = list(levels if len(levels) <= BARS else levels[: BARS - 1])
    shown = shown if counts.max() > 2 or len(levels) <= BARS else []
    codes = column.cat.set_categories(shown).cat.codes.to_numpy()
    others = [f"{len(levels) - len(shown):,} others"] if len(shown) < len(levels) else []
    return np.where(codes < 0, len(shown), codes), [*shown, *others]


def _ranges(column: Column) -> tuple[Ints, list[str]]:
    def shown(value: float) -> str:
        is_date = kind_of(column) == "date"
        return str(np.datetime64(int(value // 1), "D")) if is_date else number(value)

    values = as_numbers(column)
    present = values[~np.isnan(values)]
    if len(distinct := np.unique(present)) <= BARS:
        return np.searchsorted(distinct, values), list(map(shown, distinct))
    low, high = np.quantile(present, [0.01, 0.99])  # One outlier must not squash the rest.
    low, high = (low, high) if low < high else (distinct[0], distinct[-1])
    edges = np.linspace(low, high, BARS + 1)[1:-1]
    ends = [distinct[0], *edges, distinct[-1]]
    titles = [f"{shown(ends[place])} to {shown(ends[place + 1])}" for place in range(BARS)]
    return np.searchsorted(edges, values), titles
