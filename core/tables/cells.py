"""A table's cells before they are typed, and the limits on their number."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from cutline.core.errors import InputError
from cutline.core.tables.schema import Dialect

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000


@dataclass
class Cells:
    """Unless `named`, the cells are all text and the header is still among them."""

    blocks: Iterator[pa.Table]
    named: bool = False
    dialect: Dialect | None = None
    sheets: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Cells":
        check_shape(*frame.shape)
        notes: list[str] = []
        return cls(iter([frame_cells(frame, notes)]), named=True, notes=notes)


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"The table has more than the limit of {limit:,} {unit}.")


def unique_names(header: Iterable[object], notes: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for place, cell in enumerate(header, start=1):
        name = wanted = " ".join(str(cell).split()) or f"column {place}"
        copy = 1
        while name.casefold() in names:
            copy += 1
            name = f"{wanted} ({copy})"
        if copy > 1:
            notes.append(f"The column name '{wanted}' repeats; this one is called '{name}'.")
        names[name.casefold()] = name
    return list(names.values())


def frame_cells(frame: pd.DataFrame, notes: list[str]) -> pa.Table:
    columns = [_cells(column) for _, column in frame.items()]
    return pa.table(columns, names=unique_names(frame.columns, notes))


def record_cells(record: Mapping[Any, object]) -> pa.Table:
    """One row, from each column's value."""
    return pa.table([_cell(value) for value in record.values()], names=unique_names(record, []))


def _cell(value: object) -> pa.Array:
    if pd.api.types.is_list_like(value):
        raise InputError("A record has one value for each column. Give many cases as a DataFrame.")
    try:
        return pa.array([value], from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([str(value)])


def _cells(column: "pd.Series[Any]") -> pa.Array:
    """Mixed objects, intervals and other odd types go through their text."""
    dtype = column.dtype
    is_plain = dtype.kind in "iufbMm" and not isinstance(dtype, pd.SparseDtype)
    is_coded = isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iu"
    return pa.array(column if is_plain or is_coded else column.astype("string"), from_pandas=True)
