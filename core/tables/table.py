"""A typed table, from a file or a DataFrame."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from propcache import cached_property

from cutline.core.errors import InputError
from cutline.core.files import open_bytes
from cutline.core.settings import Reading
from cutline.core.tables.cells import Cells, check_shape
from cutline.core.tables.columns import as_numbers, find_column, kind_of
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.layout import case_blocks
from cutline.core.tables.parsing import parse
from cutline.core.tables.schema import Schema
from cutline.core.tables.source import open_cells


@runtime_checkable
class ArrowStream(Protocol):
    """A polars, pyarrow or DuckDB table, or any other that offers itself in Arrow's form."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


TableLike: TypeAlias = "Table | pd.DataFrame | ArrowStream | str | Path | bytes"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of floats, dates or categories, their schema, and what reading them changed."""

    frame: pd.DataFrame
    schema: Schema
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


def read_table(
    source: TableLike,
    reading: Reading | None = None,
    *,
    name: str | None = None,
    schema: Schema | None = None,
) -> Table:
    """Read a table in any format that docs/formats.md lists, and type its columns.

    Args:
        source: A path, a file's bytes, or a pandas, polars or Arrow table.
        reading: Answers to what the file leaves ambiguous.
        name: What to call the table. By default, the file's name.
        schema: How to read the columns that it names. Only what it leaves open is inferred.

    Returns:
        The typed table, with the schema that it was read by.
    """
    if isinstance(source, Table):
        return source
    reading = reading or Reading()
    with _opened(source, reading) as cells:
        whole = _gathered(case_blocks(cells))
    if not len(whole):
        raise InputError("The table has column names but no rows.")
    schema = infer_schema(whole, reading, cells.dialect, schema)
    parsed = parse(whole, schema)
    frame = parsed.frame
    # Trailing separators leave columns with neither a name nor a value.
    padding = [
        column
        for place, column in enumerate(frame.columns, start=1)
        if column == f"column {place}" and frame[column].isna().all()
    ]
    name = name or (Path(source).name if isinstance(source, str | Path) else "table")
    frame, notes = frame.drop(columns=padding), (*cells.notes, *parsed.notes)
    return Table(frame, schema.describing(frame), name, notes, cells.sheets)


@contextmanager
def _opened(
    source: pd.DataFrame | ArrowStream | str | Path | bytes, reading: Reading
) -> Iterator[Cells]:
    if isinstance(source, pd.DataFrame):
        yield Cells.of_frame(source)
    elif isinstance(source, ArrowStream):
        yield Cells(map(pa.table, pa.RecordBatchReader.from_stream(source)), named=True)
    elif isinstance(source, str | Path | bytes):
        with open_bytes(source) as stream, open_cells(stream, reading, limited=True) as cells:
            yield cells
    else:
        raise InputError(f"Give a path, a file's bytes or a table, not a {type(source).__name__}.")


def read_stored(parquet: bytes, name: str, notes: tuple[str, ...]) -> Table:
    """A table that Cutline typed and stored, with no column's kind guessed again."""
    with open_cells(open_bytes(parquet), Reading(), limited=True) as cells:
        whole = _gathered(case_blocks(cells))
    categories = Schema.of_kinds(
        {
            field.name: "category"
            for field in whole.schema
            if pa.types.is_dictionary(field.type) or pa.types.is_null(field.type)
        }
    )
    schema = infer_schema(whole, Reading(), cells.dialect, categories)
    frame = parse(whole, schema).frame
    return Table(frame, schema.describing(frame), name, notes)


def _gathered(blocks: Iterable[pa.Table]) -> pa.Table:
    kept, rows = [], 0
    for block in blocks:
        kept.append(block)
        rows += len(block)
        check_shape(rows, block.num_columns)
    return pa.concat_tables(kept)
