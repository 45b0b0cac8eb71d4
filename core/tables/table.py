"""A typed table, from a file or a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from msgspec import structs
from propcache import cached_property

from cutline.core.arrays import SEED
from cutline.core.errors import InputError
from cutline.core.files import open_bytes
from cutline.core.settings import Reading
from cutline.core.tables.cells import Cells, check_shape
from cutline.core.tables.columns import Kind, as_numbers, find_column, flat, kind_of
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.layout import case_blocks
from cutline.core.tables.parsing import parse
from cutline.core.tables.schema import ColumnSchema, Schema
from cutline.core.tables.source import open_cells
from cutline.core.tables.values import without_values


@runtime_checkable
class ArrowStream(Protocol):
    """A polars, pyarrow or DuckDB table, or any other that offers itself in Arrow's form."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


TableLike: TypeAlias = "Table | pd.DataFrame | ArrowStream | str | Path | bytes"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of floats, dates or categories, their schema, and what reading them changed.

    `written` keeps the text that the values do not spell, for a change of type.
    """

    frame: pd.DataFrame
    schema: Schema
    name: str = "table"
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)
    written: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)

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

    def sample(self, rows: int) -> "Table":
        """So many rows, drawn at random and kept in their order."""
        chosen = np.sort(np.random.default_rng(SEED).choice(len(self.frame), rows, replace=False))
        written = {name: cells.take(chosen) for name, cells in self.written.items()}
        return replace(self, frame=self.frame.iloc[chosen].reset_index(drop=True), written=written)

    def retyped(self, kinds: Mapping[str, Kind], missing: Mapping[str, tuple[str, ...]]) -> "Table":
        """The table with these columns read again: as another kind, or with more blanks."""
        before = self.schema
        wanted = {name: ColumnSchema(name, kind) for name, kind in kinds.items()}
        wanted = {name: new for name, new in wanted.items() if new.kind != before[name].kind}
        if not (cells := {name: self._cells(name) for name in (*wanted, *missing)}):
            return self
        # Less its words for "no record", a column of text may turn out to hold numbers.
        settled = {n: before[n] for n in missing if n in kinds or before[n].kind != "category"}
        remaining = {n: without_values(cells[n], missing.get(n, ())) for n in cells}
        known = Schema(tuple((settled | wanted).values()))
        inferred = infer_schema(pa.table(remaining), self.reading, before.dialect, known).columns
        schema = Schema(
            tuple(structs.replace(c, missing=missing.get(c.name, ())) for c in inferred)
        )
        parsed = parse(pa.table(cells), schema)
        schema = schema.describing(parsed.frame)
        columns = tuple(schema[c.name] if c.name in cells else c for c in before.columns)
        outdated = {note for name in cells for note in notes_on(name, self.notes)}
        return replace(
            self,
            frame=pd.DataFrame(dict(self.frame.items()) | dict(parsed.frame.items()), copy=False),
            schema=Schema(columns, before.dialect),
            notes=(*(note for note in self.notes if note not in outdated), *parsed.notes),
        )

    def _cells(self, name: str) -> pa.Array:
        return flat(self.written.get(name) or pa.chunked_array([pa.array(self.frame[name])]))


def notes_on(column: str, notes: Iterable[str]) -> list[str]:
    """A note on one column opens with its name."""
    return [note for note in notes if note.startswith(f"'{column}': ")]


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
    whole, cells = read_cells(source, reading)
    schema = infer_schema(whole, reading, cells.dialect, schema)
    parsed = parse(whole, schema)
    frame = parsed.frame
    del whole  # The text takes several times the room of its values, and Arrow would keep that.
    pa.default_memory_pool().release_unused()
    # Trailing separators leave columns with neither a name nor a value.
    padding = [
        column
        for place, column in enumerate(frame.columns, start=1)
        if column == f"column {place}" and frame[column].isna().all()
    ]
    name = name or (Path(source).name if isinstance(source, str | Path) else "table")
    frame, notes = frame.drop(columns=padding), (*cells.notes, *parsed.notes)
    return Table(
        frame, schema.describing(frame), name, notes, cells.sheets, reading, parsed.written
    )


def read_cells(
    source: TableLike, reading: Reading, code_page: str | None = None
) -> tuple[pa.Table, Cells]:
    """A table's cases before they are typed, and what was learned in opening it."""
    with _opened(
        source.frame if isinstance(source, Table) else source, reading, code_page
    ) as cells:
        whole = _gathered(case_blocks(cells))
    if not len(whole):
        raise InputError("The table has column names but no rows.")
    return whole, cells


@contextmanager
def _opened(
    source: pd.DataFrame | ArrowStream | str | Path | bytes, reading: Reading, code_page: str | None
) -> Iterator[Cells]:
    if isinstance(source, pd.DataFrame):
        yield Cells.of_frame(source)
    elif isinstance(source, ArrowStream):
        yield Cells(map(pa.table, pa.RecordBatchReader.from_stream(source)), named=True)
    elif isinstance(source, str | Path | bytes):
        with (
            open_bytes(source) as stream,
            open_cells(stream, reading, limited=True, code_page=code_page) as cells,
        ):
            yield cells
    else:
        raise InputError(f"Give a path, a file's bytes or a table, not a {type(source).__name__}.")


def read_stored(parquet: bytes) -> pa.Table:
    with open_cells(open_bytes(parquet), Reading(), limited=True) as cells:
        return _gathered(case_blocks(cells))


def restored(typed: pa.Table) -> Table:
    """A table that Cutline typed and stored, with no column's kind guessed again."""
    categories = Schema.of_kinds(
        {
            column.name: "category"
            for column in typed.schema
            if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type)
        }
    )
    schema = infer_schema(typed, Reading(), None, categories)
    frame = parse(typed, schema).frame
    return Table(frame, schema.describing(frame))


def _gathered(blocks: Iterable[pa.Table]) -> pa.Table:
    kept, rows = [], 0
    for block in blocks:
        kept.append(block)
        rows += len(block)
        check_shape(rows, block.num_columns)
    return pa.concat_tables(kept)
