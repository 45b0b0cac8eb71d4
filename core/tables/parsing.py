"""Read cells by a schema. Nothing is guessed here, so no cell's value depends on another's."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Array
from cutline.core.errors import InputError
from cutline.core.tables import dates, numbers
from cutline.core.tables.columns import as_text, flat, keys_of
from cutline.core.tables.schema import ColumnSchema, Schema
from cutline.core.tables.values import has_value, without_values
from cutline.core.words import counted, either


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """`unread` counts each column's cells that held something other than a value or a blank.

    `written` keeps the text of the columns that cannot be had back from their values.
    """

    frame: pd.DataFrame
    notes: list[str]
    unread: dict[str, int]
    written: dict[str, pa.ChunkedArray]


@dataclass(frozen=True, eq=False)
class _ParsedColumn:
    values: Any
    notes: list[str] = field(default_factory=list)
    unread: int = 0
    is_verbatim: bool = True


def parse(cells: pa.Table, schema: Schema) -> ParsedTable:
    """Type every column as the schema says, and note what that changed."""
    names = cells.column_names
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parsed = pool.map(_column, cells.columns, [schema[name] for name in names])
    columns = dict(zip(names, parsed, strict=True))
    return ParsedTable(
        pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False),
        [note for column in columns.values() for note in column.notes],
        {name: column.unread for name, column in columns.items() if column.unread},
        {name: cells[name] for name, column in columns.items() if not column.is_verbatim},
    )


def _column(cells: pa.ChunkedArray, schema: ColumnSchema) -> _ParsedColumn:
    column = flat(cells)
    if not schema.missing:
        return _typed(column, schema)
    remaining = without_values(column, schema.missing)
    parsed = _typed(remaining, schema)
    values = pd.Series(parsed.values)
    listed = has_value(values, schema.missing)  # Such as 9999, where the cell has 9,999.00.
    count = remaining.null_count - column.null_count + int(listed.sum())
    note = (
        f"'{schema.name}': {counted(count, 'cell')} read as blank, taking {either(schema.missing)} "
        "to mean no record."
    )
    return replace(parsed, values=values.mask(listed).array, notes=[*parsed.notes, note])


def _typed(column: pa.Array, schema: ColumnSchema) -> _ParsedColumn:
    is_text, is_time = pa.types.is_string(column.type), pa.types.is_temporal(column.type)
    if schema.kind == "category":
        return _categories(as_text(column), schema)
    if schema.kind == "date" and is_time:
        moments = column.cast(pa.timestamp("us"), safe=False)
        return _ParsedColumn(moments.to_numpy(zero_copy_only=False))
    if schema.kind == "number" and not (is_text or is_time):
        return _with_losses(column, numbers.finite(column), schema, [])
    text, notes = as_text(column), []
    if schema.kind == "date":
        moments, short_years = dates.parse(numbers.tidy(text), schema.date_order)
        if short_years:
            cells_with = f"{counted(short_years, 'cell')} with a two-digit year"
            notes.append(f"'{schema.name}': {cells_with}, read as 1940 to 2039.")
        return replace(_with_losses(text, moments, schema, notes), is_verbatim=False)
    if schema.decimal != "," and (values := numbers.plain(text)) is not None:
        return _with_losses(text, values, schema, notes)
    read = numbers.parse(numbers.tidy(text), schema.decimal or ".", schema.unit or "")
    notes = _rescaled(schema.name, read)
    if schema.decimal == "," and pc.any(pc.match_substring(text, ",")).as_py():
        notes.append(f"'{schema.name}': read with a decimal comma.")
    return replace(_with_losses(text, read.values, schema, notes), is_verbatim=False)


def _rescaled(name: str, read: numbers.Numbers) -> list[str]:
    """Notes on the cells whose value is not the number that their digits spell."""
    notes, bare = [], int(np.isfinite(read.values).sum()) - read.percentages
    if read.percentages:
        rest = f", but {counted(bare, 'cell')} with no sign as written" if bare else ""
        notes.append(
            f"'{name}': {counted(read.percentages, 'percentage')} read as hundredths{rest}."
        )
    if read.multiples:
        notes.append(
            f"'{name}': {counted(read.multiples, 'cell')} with k, m or b read as thousands, "
            "millions or billions."
        )
    return notes


def _with_losses(
    cells: pa.Array, values: Array, schema: ColumnSchema, notes: list[str]
) -> _ParsedColumn:
    """Note the cells that held something, but not a value of the column's kind."""
    blank = pd.isna(values)
    lost = pc.utf8_trim_whitespace(cells.filter(blank).drop_null().cast(pa.string()))
    lost = lost.filter(pc.not_equal(lost, ""))
    if not len(lost):
        return _ParsedColumn(values, notes)
    odd = lost.filter(pc.invert(numbers.is_blank(numbers.tidy(lost))))
    if len(odd) > (~blank).sum():
        raise InputError(
            f"The column '{schema.name}' should hold {schema.kind}s, but has cells such as "
            f"'{odd[0].as_py()[:30]}'."
        )
    note = (
        f"'{schema.name}': {counted(len(lost), 'cell')} with no {schema.kind}, such as "
        f"'{lost[0].as_py()[:30]}', read as blank."
    )
    return _ParsedColumn(values, [*notes, note], len(odd))


def without_cells(note: str) -> str:
    """The note less the cell that it quotes, for readers who are not to see the data."""
    return re.sub(r", such as '.*',(?= read as blank\.$)", "", note, flags=re.DOTALL)


def _categories(column: pa.Array, schema: ColumnSchema) -> _ParsedColumn:
    """Merge spellings that differ in case or spaces, under the schema's or else the commonest."""
    raw = column.fill_null("").dictionary_encode()
    raw_codes = raw.indices.to_numpy()
    spellings = pc.utf8_trim_whitespace(raw.dictionary)
    keys = pc.if_else(pc.equal(spellings, ""), None, keys_of(spellings)).dictionary_encode()
    merged = keys.indices.fill_null(-1).to_numpy()
    counts = np.bincount(raw_codes, minlength=len(spellings))
    by_count = np.argsort(-counts, kind="stable")
    found, first = np.unique(merged[by_count], return_index=True)
    chosen = by_count[first[found >= 0]]
    known = pc.index_in(keys.dictionary, keys_of(schema.levels))
    labels = pc.coalesce(pa.array(schema.levels, pa.string()).take(known), spellings.take(chosen))
    values = pd.Categorical.from_codes(merged[raw_codes], pd.Index(labels.to_pandas(), dtype="str"))
    respelled = int(counts[merged >= 0].sum() - counts[chosen].sum())
    note = (
        f"'{schema.name}': {counted(respelled, 'cell')} matched despite letter case, spaces or a "
        "full stop."
    )
    return _ParsedColumn(values, [note] if respelled else [])
