"""A typed table, from a file or a DataFrame."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from cutline.core.arrays import Floats
from cutline.core.errors import InputError
from cutline.core.files import open_bytes
from cutline.core.settings import Reading
from cutline.core.tables.columns import Column, Kind, Typist, kind_of
from cutline.core.tables.layout import case_blocks, unique_names
from cutline.core.tables.source import Cells, check_shape, open_cells
from cutline.core.words import quoted

TableLike: TypeAlias = "Table | pd.DataFrame | str | Path | bytes"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of floats, dates or categories, and notes on what reading them changed."""

    frame: pd.DataFrame
    name: str = "table"
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Of every cell: caches are keyed on it."""
        digest = xxhash.xxh3_128()
        for name, column in self.frame.items():
            digest.update(repr((name, kind_of(column), len(column))).encode())
            if kind_of(column) == "category":
                digest.update(repr(column.cat.categories.tolist()).encode())
            digest.update(np.ascontiguousarray(as_numbers(column)).data)
        return digest.hexdigest()

    def column(self, name: str) -> str:
        """The table's own spelling of a column name."""
        return find_column(self.frame.columns, name)

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"column": name, "type": kind_of(column), "blank": int(column.isna().sum())}
            for name, column in self.frame.items()
        )


def as_numbers(column: Column) -> Floats:
    """Any column as floats: codes for categories, days since 1970 for dates, NaN for blanks."""
    if kind_of(column) == "category":
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    if kind_of(column) == "date":
        return np.asarray((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return column.to_numpy(dtype=float)


def match_column(names: Iterable[str], wanted: str) -> str | None:
    key = " ".join(str(wanted).split()).casefold()
    return next((name for name in names if name.casefold() == key), None)


def find_column(names: Iterable[str], wanted: str) -> str:
    names = list(names)
    if found := match_column(names, wanted):
        return found
    close = difflib.get_close_matches(str(wanted), names, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The columns are {quoted(names, 30)}."
    raise InputError(f"There is no column '{wanted}'. {hint}")


def read_table(
    source: TableLike,
    reading: Reading | None = None,
    *,
    name: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Table:
    """Read CSV, TSV, gzipped CSV, Excel or Parquet from a path or bytes, or take a DataFrame.

    `kinds` fixes the type of those columns, where the table has them.
    """
    if isinstance(source, Table):
        return source
    reading = reading or Reading()
    if isinstance(source, pd.DataFrame):
        check_shape(*source.shape)
        cells = Cells(iter(()))
        whole = frame_cells(source, cells.notes)
    else:
        with open_bytes(source) as stream, open_cells(stream, reading.sheet, limited=True) as cells:
            whole = _gathered(case_blocks(cells))
    if not len(whole):
        raise InputError("The table has column names but no rows.")
    fixed = {
        found: kind
        for key, kind in (kinds or {}).items()
        if (found := match_column(whole.column_names, key))
    }
    frame = Typist(whole, reading, cells.separator, fixed).frame(whole, cells.notes)
    # Trailing separators leave columns with neither a name nor a value.
    padding = [
        column
        for place, column in enumerate(frame.columns, start=1)
        if column == f"column {place}" and frame[column].isna().all()
    ]
    name = name or (Path(source).name if isinstance(source, str | Path) else "table")
    return Table(frame.drop(columns=padding), name, tuple(cells.notes), cells.sheets)


def read_stored(parquet: bytes) -> pd.DataFrame:
    """A frame that Cutline typed and stored, with no column's type guessed again."""
    with open_cells(open_bytes(parquet), None, limited=True) as cells:
        whole = _gathered(case_blocks(cells))
    kinds: dict[str, Kind] = {
        f.name: "category"
        for f in whole.schema
        if pa.types.is_dictionary(f.type) or pa.types.is_null(f.type)
    }
    return Typist(whole, Reading(), kinds=kinds).frame(whole, [])


def _gathered(blocks: Iterable[pa.Table]) -> pa.Table:
    kept, rows = [], 0
    for block in blocks:
        kept.append(block)
        rows += len(block)
        check_shape(rows, block.num_columns)
    return pa.concat_tables(kept)


def frame_cells(frame: pd.DataFrame, notes: list[str]) -> pa.Table:
    columns = [_cells(column) for _, column in frame.items()]
    return pa.table(columns, names=unique_names(frame.columns, notes))


def _cells(column: Column) -> pa.Array:
    """Mixed objects, intervals and other odd types go through their text."""
    is_plain = column.dtype.kind in "iufbMm" and not isinstance(column.dtype, pd.SparseDtype)
    return pa.array(column if is_plain else column.astype("string"), from_pandas=True)
