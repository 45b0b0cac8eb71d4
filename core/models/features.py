"""The feature columns as one matrix. Nothing here is learned from the outcome."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import xxhash
from msgspec import Struct
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.tables.columns import Column, Kind, as_numbers, keys_of, kind_of
from cutline.core.tables.vocabulary import Vocabulary

LIFELONG_DAYS = 20 * 365
MOST_UNDATED = 0.05
LEAST_ROWS = 5
# An e-mail address, a telephone number, or more than a label's length.
PERSONAL = re.compile(
    r"\w@[\w-]+\.\w|\+\d[\d ()-]{8,}|\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|.{120}", re.S
)


class Feature(Struct, frozen=True, dict=True):
    """One input of the model. A category's code is its place in `levels`; a blank is a level.

    Any other value, be it rare or new, gets the code after the last.
    A date's "age" is its days before the date `until`. Its "value" is held within `bounds`.
    """

    column: str
    kind: Kind
    part: Literal["value", "hour", "weekday", "age"] = "value"
    levels: tuple[str, ...] = ()
    until: str | None = None
    bounds: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        return self.column if self.part == "value" else f"{self.column} ({self.part})"

    @property
    def is_categorical(self) -> bool:
        return self.kind == "category" or self.part == "weekday"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.levels)

    def values(self, frame: pd.DataFrame) -> Floats:
        if self.kind != "category":
            return self.derived(lambda name: as_numbers(frame[name]))
        column = frame[self.column]
        return self.vocabulary.codes(_keys(column))[column.cat.codes.to_numpy()].astype(float)

    def derived(self, column: Callable[[str], Floats]) -> Floats:
        """From columns that are numbers already: codes for a category, and days for a date."""
        values = column(self.column)
        match self.part:
            case "hour":
                return values % 1 * 24
            case "weekday":  # 1970 began on a Thursday.
                return np.nan_to_num((values // 1 + 3) % 7, nan=7)
            case "age":
                return column(str(self.until)) - values
        return values.clip(*self.bounds) if self.bounds else values


def _keys(column: Column) -> list[str]:
    """The levels' keys, then the blank, which pandas codes as -1."""
    return [*keys_of(column.cat.categories).to_pylist(), ""]


def common_levels(column: Column, entities: Ints | None = None) -> tuple[str, ...]:
    """The values that several rows and entities share. Others teach little, and can name people."""
    keys = _keys(column)
    codes = column.cat.codes.to_numpy().astype(np.int64) % len(keys)
    is_common = np.bincount(codes) >= LEAST_ROWS
    if entities is not None:
        sharing = np.bincount(pd.unique(entities * len(keys) + codes) % len(keys))
        is_common &= sharing >= np.clip(entities.max() // 20, 2, LEAST_ROWS)
    common = (keys[code] for code in np.flatnonzero(is_common))
    return tuple(sorted({key for key in common if not PERSONAL.search(key)}))


def describe(
    frame: pd.DataFrame, names: Iterable[str], time: str | None = None, entities: Ints | None = None
) -> tuple[Feature, ...]:
    """Sorted by name, so that the order of a file's columns cannot change a result."""
    names = sorted(names, key=str.casefold)
    now, features = _time_of_the_row(frame, names, time), list[Feature]()
    for name in names:
        column, kind = frame[name], kind_of(frame[name])
        if kind == "date":
            features += _lasting_parts(column, now, orders_rows=name == time)
        elif name != time:
            levels = common_levels(column, entities) if kind == "category" else ()
            features.append(Feature(name, kind, levels=levels))
    return tuple(features)


def filled_dates(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of these columns that give nearly every row a date."""
    dates = (name for name in names if kind_of(frame[name]) == "date")
    return [name for name in dates if frame[name].isna().mean() <= MOST_UNDATED]


def _time_of_the_row(frame: pd.DataFrame, names: list[str], time: str | None) -> str | None:
    """The time column, or else the latest of the dates that nearly every row has."""
    if time and kind_of(frame[time]) == "date":
        return time
    dates = filled_dates(frame, names)
    means = {name: np.nanmean(as_numbers(frame[name])) for name in dates}
    return max(dates, key=means.__getitem__, default=None)


def _lasting_parts(column: Column, now: str | None, *, orders_rows: bool) -> list[Feature]:
    """New cases lie beyond every date that the model has seen, so it learns only what recurs."""
    name, days = str(column.name), as_numbers(column)
    low, high = float(np.nanmin(days)), float(np.nanmax(days))
    parts = []
    if now and now != name:
        parts.append(Feature(name, "date", "age", until=now))
    elif high - low > LIFELONG_DAYS and not orders_rows:  # A birthday: a year moves it little.
        parts.append(Feature(name, "date", bounds=(low, high)))
    if has_weekday(column):
        parts.append(Feature(name, "date", "weekday"))
    if has_clock(column):
        parts.append(Feature(name, "date", "hour"))
    return parts


def has_weekday(column: Column) -> bool:
    """Whether it names days, and not only months or a few set dates."""
    return kind_of(column) == "date" and column.head(20_000).dt.day.nunique() >= 14


def has_clock(column: Column) -> bool:
    return kind_of(column) == "date" and bool((as_numbers(column) % 1 > 0).any())


def feature_values(frame: pd.DataFrame, features: tuple[Feature, ...]) -> Floats:
    values = np.empty((len(frame), len(features)), order="F")
    for place, feature in enumerate(features):
        values[:, place] = feature.values(frame)
    return values


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """What a fit needs, as plain arrays that worker processes can share."""

    values: Floats
    categorical: Bools
    labels: Bools

    @classmethod
    def of(
        cls, frame: pd.DataFrame, features: tuple[Feature, ...], labels: Bools
    ) -> "FeatureMatrix":
        categorical = np.array([each.is_categorical for each in features], dtype=bool)
        return cls(feature_values(frame, features), categorical, labels)

    def take(self, rows: Bools | Ints) -> "FeatureMatrix":
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows
        return FeatureMatrix(
            self.values.T.take(numbers, axis=1).T, self.categorical, self.labels[numbers]
        )

    @cached_property
    def digest(self) -> str:
        digest = xxhash.xxh3_128(repr(self.values.shape).encode())
        for part in (self.values.T, self.categorical, self.labels):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()
