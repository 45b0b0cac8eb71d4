"""What each column is and how the file spelled it, as plain data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from msgspec import Struct, structs
from propcache import cached_property

from cutline.core.settings import DateOrder, DecimalMark
from cutline.core.tables.columns import Column, Kind, as_numbers, name_key

MOST_LEVELS = 1_000


class Dialect(Struct, frozen=True):
    """How a text file's bytes became cells."""

    encoding: str
    separator: str


class ColumnSchema(Struct, frozen=True, omit_defaults=True):
    """One column. A spelling of None is open: no cell has shown it yet.

    `levels` are a category's values, unless it has too many to list. `range` is the least and the
    greatest value, for a date in days since 1970. `missing` are the values that are read as blank.
    `has_zone` if its times were in a zone other than UTC.
    """

    name: str
    kind: Kind
    decimal: DecimalMark | None = None
    unit: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    range: tuple[float, float] | None = None
    has_zone: bool = False

    def describing(self, column: Column) -> "ColumnSchema":
        """With the levels or the range of this typed column."""
        if self.kind == "category":
            levels = column.cat.categories
            return structs.replace(self, levels=tuple(levels) if len(levels) <= MOST_LEVELS else ())
        values = as_numbers(column)
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        return structs.replace(self, range=None if np.isnan(low) else (low, high))


class Schema(Struct, frozen=True, dict=True):
    """A table's columns, and the dialect of the text file that it came from, if any."""

    columns: tuple[ColumnSchema, ...] = ()
    dialect: Dialect | None = None

    @classmethod
    def of_kinds(cls, kinds: Mapping[str, Kind]) -> "Schema":
        """A schema that fixes these columns' kinds and leaves their spelling open."""
        return cls(tuple(ColumnSchema(name, kind) for name, kind in kinds.items()))

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.columns}

    @cached_property
    def _by_key(self) -> dict[str, ColumnSchema]:
        return {name_key(column.name): column for column in self.columns}

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def __getitem__(self, name: str) -> ColumnSchema:
        """The column of this name, in any letter case and spacing."""
        return self._by_key[name_key(name)]

    def describing(self, frame: pd.DataFrame) -> "Schema":
        """Of this typed frame's columns, with their levels and ranges."""
        columns = tuple(self[str(name)].describing(column) for name, column in frame.items())
        return Schema(columns, self.dialect)
