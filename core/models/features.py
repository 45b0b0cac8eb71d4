"""The feature columns as one matrix. Nothing here is learned from the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import xxhash
from msgspec import Struct
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.tables.columns import Column, Kind, as_numbers, keys_of, kind_of, plain_code


class Feature(Struct, frozen=True, dict=True):
    """One input of the model. A category's code is its place in `levels`; a blank is a level."""

    column: str
    kind: Kind
    part: Literal["value", "hour"] = "value"
    levels: tuple[str, ...] = ()

    @cached_property
    def _index(self) -> "pd.Index[str]":
        return pd.Index(self.levels, dtype="str")

    @cached_property
    def _plain_codes(self) -> dict[str, int]:
        return {plain_code(level): code for code, level in enumerate(self.levels)}

    def values(self, column: Column) -> Floats:
        """A level that was never seen gets the code after the last."""
        if self.kind != "category":
            return as_numbers(column) % 1 * 24 if self.part == "hour" else as_numbers(column)
        codes = self._index.get_indexer(keys := _keys(column))
        if (unknown := codes < 0).any():
            others, unseen = self._plain_codes, len(self.levels)
            codes[unknown] = [others.get(plain_code(key), unseen) for key in keys[unknown].tolist()]
        return codes[column.cat.codes.to_numpy()].astype(float)


def _keys(column: Column) -> "pd.Index[str]":
    """The levels' keys, then the blank, which pandas codes as -1."""
    return pd.Index([*keys_of(column.cat.categories).to_pylist(), ""], dtype="str")


def describe(
    frame: pd.DataFrame, names: Iterable[str], time: str | None = None
) -> tuple[Feature, ...]:
    """Sorted by name, so that the order of a file's columns cannot change a result."""
    features = []
    for name in sorted(names, key=str.casefold):
        column, kind = frame[name], kind_of(frame[name])
        levels = tuple(_keys(column).unique().sort_values()) if kind == "category" else ()
        if name != time:  # The future lies beyond every date that the model has seen.
            features.append(Feature(name, kind, levels=levels))
        if has_clock(column):
            features.append(Feature(name, kind, "hour"))
    return tuple(features)


def has_clock(column: Column) -> bool:
    return kind_of(column) == "date" and bool((as_numbers(column) % 1 > 0).any())


def feature_values(frame: pd.DataFrame, features: tuple[Feature, ...]) -> Floats:
    values = np.empty((len(frame), len(features)), order="F")
    for place, feature in enumerate(features):
        values[:, place] = feature.values(frame[feature.column])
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
        categorical = np.array([feature.kind == "category" for feature in features], dtype=bool)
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
