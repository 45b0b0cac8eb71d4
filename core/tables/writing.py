"""Write CSV that a spreadsheet will show, and never run."""

import io
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cutline.core.tables.numbers import plain
from cutline.core.tables.table import frame_cells

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+-]?(\p{Sc}?[\d.,' ]*([eE][+-]?\d+)?[%\p{Sc}]?|inf)\s*$"


def _defused(column: pa.Array) -> pa.Array:
    """An apostrophe makes a spreadsheet read a formula as text. Signed numbers stay as they are."""
    if pa.types.is_dictionary(column.type) or pa.types.is_nested(column.type):
        column = pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    # Most columns are plain numbers, which a cast confirms far faster than a pattern.
    if plain(column) is not None:
        return column
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _SIGNED_NUMBER)
    )
    if not pc.any(risky).as_py():
        return column
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def write_csv(block: pa.Table, stream: BinaryIO, *, header: bool) -> None:
    names = _defused(pa.array(block.column_names, pa.string())).to_pylist()
    block = pa.table([_defused(column.combine_chunks()) for column in block.columns], names=names)
    buffer = pa.BufferOutputStream()
    try:
        pyarrow.csv.write_csv(
            block, buffer, pyarrow.csv.WriteOptions(include_header=header, quoting_style="none")
        )
    except pa.ArrowInvalid:  # Arrow quotes all text or none, and some cell here needs it.
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(block, buffer, pyarrow.csv.WriteOptions(include_header=header))
    stream.write(buffer.getvalue())


def csv_bytes(frame: pd.DataFrame) -> bytes:
    stream = io.BytesIO()
    write_csv(frame_cells(frame, []), stream, header=True)
    return stream.getvalue()
