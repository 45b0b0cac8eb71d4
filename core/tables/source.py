"""Open a file as a stream of cell blocks, whatever its format, within the size limits."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook

from cutline.core.errors import InputError, Remedy
from cutline.core.files import check_expanded
from cutline.core.tables.schema import Dialect
from cutline.core.words import quoted

MAX_BYTES = 2 * 2**30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
BLOCK_BYTES = 4 * 2**20
SEPARATORS = [",", ";", "\t", "|"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250"]
ENCODINGS += ["cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]


@dataclass
class Cells:
    """A file's cells. Unless `named`, they are all text and the header is still among them."""

    blocks: Iterator[pa.Table]
    named: bool = False
    dialect: Dialect | None = None
    sheets: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


@contextmanager
def open_cells(stream: IO[bytes], sheet: str | None, *, limited: bool) -> Iterator[Cells]:
    """Tell the format from the first bytes, since file names often lie."""
    size = stream.seek(0, io.SEEK_END)
    if limited and size > MAX_BYTES:
        raise InputError(f"The file has {size / 2**30:.1f} GB; the limit is {MAX_BYTES >> 30} GB.")
    stream.seek(0)
    magic = stream.read(4)
    stream.seek(0)
    try:
        if magic == b"PAR1":
            yield _parquet(stream, limited)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield _workbook(stream, sheet)
        elif magic.startswith(b"\x1f\x8b"):
            yield _text(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), limited)
        else:
            yield _text(stream, limited)
    except (
        pa.ArrowException,
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        csv.Error,
        EOFError,
        UnicodeError,
        OSError,
    ) as error:
        raise InputError(f"The file is damaged or is not a table: {str(error)[:200]}") from error


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"The table has more than the limit of {limit:,} {unit}.")


def _parquet(stream: IO[bytes], limited: bool) -> Cells:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream)
    if limited:
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_expanded(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    return Cells((pa.table(batch) for batch in file.iter_batches(columns=columns)), named=True)


def _workbook(stream: IO[bytes], sheet: str | None) -> Cells:
    if zipfile.is_zipfile(stream):
        check_expanded(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    names = tuple(book.sheet_names)
    if sheet is not None and sheet not in names:
        raise InputError(
            f"There is no sheet '{sheet}'. The sheets are {quoted(names)}.", Remedy("sheet")
        )
    candidates = [
        book.get_sheet_by_name(name, load_merged_cells=False)
        for name in ([sheet] if sheet else names)
    ]
    chosen = max(candidates, key=lambda candidate: candidate.height * candidate.width)
    check_shape(chosen.height, chosen.width)
    columns = [list(map(_cell_text, column)) for column in zip(*chosen.to_python(), strict=True)]
    block = pa.table(columns, names=[str(place) for place in range(len(columns))])
    notes = [f"Read the sheet '{chosen.name}', the largest of {len(names)}."]
    return Cells(iter([block]), sheets=names, notes=notes if len(candidates) > 1 else [])


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _text(stream: IO[bytes], limited: bool) -> Cells:
    import chardet
    import clevercsv

    encoding = chardet.detect(_telling_bytes(stream, limited), include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise InputError("The file is not a table. Cutline reads CSV, TSV, Excel and Parquet.")
    stream.seek(0)
    head = io.StringIO(stream.read(BLOCK_BYTES // 4).decode(encoding, "ignore"), newline=None)
    lines = [line for line in islice(head, 200) if line.strip()]
    if not lines:
        raise InputError("The file is empty.")
    sample = "".join(lines)
    # Its time grows with the text, so it gets some whole lines.
    enough = max(5, 2**14 * len(lines) // len(sample))
    found = clevercsv.Detector().detect("".join(lines[:enough]).replace("\0", ""), SEPARATORS)
    dialect = Dialect(encoding, (found and found.delimiter) or ",")
    width = max(map(len, csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)))
    check_shape(0, width)
    stream.seek(0)
    spaced = f'{dialect.separator} "' in sample
    return Cells(_text_blocks(stream, encoding, dialect.separator, width, spaced), dialect=dialect)


def _telling_bytes(stream: IO[bytes], limited: bool) -> bytes:
    """The lines that can reveal the encoding. The same pass refuses an oversized file."""
    telling, size, lines = b"", 0, 0
    while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
        if size == 0 and b"\0" in block:
            telling = block
        elif not telling and not block.isascii():
            telling = b"\n".join(line for line in block.splitlines() if not line.isascii())
        size, lines = size + len(block), lines + block.count(b"\n")
        if limited:
            check_expanded(size)
            check_shape(lines - 1, 1)
    return telling


def _text_blocks(
    stream: IO[bytes], encoding: str, separator: str, width: int, spaced: bool
) -> Iterator[pa.Table]:
    """Arrow parses the regular rows; the ragged ones are padded and put back in their place."""
    names = [str(place) for place in range(width)]

    def padded(rows: list[list[str]]) -> pa.Table:
        if long := next((row for row in rows if any(map(str.strip, row[width:]))), None):
            raise InputError(
                f"The row that starts '{separator.join(long)[:60]}' has {len(long)} cells, but "
                f"the table has {width} columns. Put quotes around cells that hold '{separator}'."
            )
        columns = zip(*((row + [""] * width)[:width] for row in rows), strict=True)
        return pa.table(list(map(list, columns)), names=names)

    def split(lines: Any) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    if spaced:  # Arrow cannot see a quote that follows a space.
        rows = split(io.TextIOWrapper(stream, encoding, newline=""))
        yield from map(padded, iter(lambda: list(islice(rows, 50_000)), []))
        return

    ragged: deque[tuple[int, str]] = deque()

    def set_aside(row: Any) -> str:
        ragged.append((row.number - 1, row.text))
        return "skip"

    def ragged_rows(texts: list[str]) -> pa.Table:
        return padded([next(split([text]), []) for text in texts])

    reader = pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(
            column_names=names, encoding=encoding, block_size=BLOCK_BYTES, use_threads=False
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    done = 0
    for batch in reader:
        block = pa.table(batch)
        slots: list[int] = []
        texts: list[str] = []
        while ragged and (slot := ragged[0][0] - done - len(texts)) <= len(batch):
            slots.append(slot)
            texts.append(ragged.popleft()[1])
        if texts:
            order = np.insert(np.arange(len(batch)), slots, len(batch) + np.arange(len(texts)))
            block = pa.concat_tables([block, ragged_rows(texts)]).take(order)
        done += len(block)
        yield _check_quotes(block, separator)
    if ragged:
        yield _check_quotes(ragged_rows([text for _, text in ragged]), separator)


def _check_quotes(block: pa.Table, separator: str) -> pa.Table:
    """A quote that is never closed swallows the rows after it into one cell."""
    cell = rf"[^\n{separator}]*"
    rows = rf"\n(?:(?:{cell}[{separator}]){{{min(block.num_columns - 1, 400)}}}{cell}\n){{2}}"
    for chunk in (chunk for column in block.columns for chunk in column.chunks):
        if block.num_columns > 1 and b"\n" in bytes(chunk.buffers()[2] or b""):
            for text in chunk.filter(pc.match_substring_regex(chunk, rows)).to_pylist():
                raise InputError(f"A quote is never closed in the cell that starts {text[:30]!r}.")
    return block
