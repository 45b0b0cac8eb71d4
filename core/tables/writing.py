"""Write tables as CSV, TSV, Parquet or Excel. A spreadsheet will show their text, never run it."""

import codecs
import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cutline.core.errors import InputError
from cutline.core.tables.cells import frame_cells
from cutline.core.tables.columns import plain_type
from cutline.core.tables.numbers import plain

Writer: TypeAlias = Callable[[Iterable[pa.Table], BinaryIO], None]

CELLS_AT_ONCE = 1_000_000
EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+-]?(\p{Sc}?[\d.,' ]*([eE][+-]?\d+)?[%\p{Sc}]?|inf)\s*$"
# Leading zeros and long digit strings are codes, and 1.234 may be a thousand. Those stay text.
_SAFE_NUMBER = r"^-?(0|[1-9]\d{0,14}|0\.\d+|[1-9]\d{0,14}\.(\d\d?|\d{4,})|[1-9]\d{3,14}\.\d{3})$"


def _defused(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """An apostrophe makes a spreadsheet read a formula as text. Signed numbers stay as they are."""
    column = plain_type(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)
    if not pa.types.is_string(column.type):
        return column
    # Most columns are plain numbers, which a cast confirms far faster than a pattern.
    if plain(column) is not None:
        return cells if cells.type == column.type else column
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _SIGNED_NUMBER)
    )
    if not pc.any(risky).as_py():
        return column
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


@contextmanager
def _whole_or_nothing(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The blocks may end in an error, and then a pipe must not have had a part of them."""
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        shutil.copyfileobj(draft, stream, 2**20)


def write_csv(blocks: Iterable[pa.Table], stream: BinaryIO, separator: str = ",") -> None:
    """Excel needs a byte order mark to see accents. Plain ASCII is spared it."""
    is_ascii = True
    with _whole_or_nothing(stream) as draft:
        for text in _csv_parts(blocks, separator):
            draft.write(text)
            is_ascii = is_ascii and np.frombuffer(text, np.uint8).max(initial=0) < 128
        stream.write(b"" if is_ascii else codecs.BOM_UTF8)


def _csv_parts(blocks: Iterable[pa.Table], separator: str) -> Iterator[pa.Buffer]:
    has_header = True
    for block in blocks:
        names = _defused(pa.array(block.column_names, pa.string())).to_pylist()
        safe = pa.table([_defused(column) for column in block.columns], names=names)
        step = 1 + CELLS_AT_ONCE // block.num_columns
        for rows in (safe.slice(first, step) for first in range(0, max(len(safe), 1), step)):
            options = partial(
                pyarrow.csv.WriteOptions, include_header=has_header, delimiter=separator
            )
            buffer, has_header = pa.BufferOutputStream(), False
            try:
                pyarrow.csv.write_csv(rows, buffer, options(quoting_style="none"))
            except pa.ArrowInvalid:  # Arrow quotes all text or none, and some cell here needs it.
                buffer = pa.BufferOutputStream()
                pyarrow.csv.write_csv(rows, buffer, options())
            yield buffer.getvalue()


def write_parquet(blocks: Iterable[pa.Table], stream: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(blocks := iter(blocks))
    with (
        _whole_or_nothing(stream) as draft,
        pyarrow.parquet.ParquetWriter(draft, first.schema) as writer,
    ):
        for block in chain([first], blocks):
            writer.write_table(block)


def write_excel(blocks: Iterable[pa.Table], stream: BinaryIO) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True}
    with _whole_or_nothing(stream) as draft, xlsxwriter.Workbook(draft, options) as book:
        sheet, written = book.add_worksheet(), 0
        # Left to itself, the library would turn some text into formulas and links.
        sheet.add_write_handler(str, lambda on, row, at, text, *_: on.write_string(row, at, text))
        for block in blocks:
            if written + len(block) > EXCEL_ROWS:
                raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Write CSV or Parquet.")
            if not written:
                sheet.write_row(0, 0, block.column_names)
            for row in zip(*map(_excel_cells, block.column_names, block.columns), strict=True):
                sheet.write_row(written := written + 1, 0, row)


def _excel_cells(name: str, cells: pa.ChunkedArray) -> list[object]:
    column = plain_type(cells.combine_chunks())
    if pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return list(column.to_pylist())
    column = column.cast(pa.string())
    if (pc.max(pc.utf8_length(column)).as_py() or 0) > EXCEL_CHARACTERS:
        raise InputError(f"A cell of '{name}' is too long for Excel. Write CSV or Parquet.")
    is_number = pc.match_substring_regex(column, _SAFE_NUMBER).to_pylist()
    texts = column.to_pylist()
    return [
        (float(text) if number else text or None)
        for text, number in zip(texts, is_number, strict=True)
    ]


WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".parquet": write_parquet,
    ".xlsx": write_excel,
}


def as_bytes(table: pa.Table, ending: str) -> bytes:
    stream = io.BytesIO()
    WRITERS[ending]([table], stream)
    return stream.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return as_bytes(frame_cells(frame, []), ".csv")
