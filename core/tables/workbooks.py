"""Excel workbooks: choose the sheet, and give its cells as text."""

import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import IO, TypeAlias

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from cutline.core.errors import InputError, Remedy
from cutline.core.files import check_expanded
from cutline.core.tables.cells import Cells, check_shape
from cutline.core.words import quoted

Rows: TypeAlias = Iterable[Sequence[object]]

DECIMAL_COMMA = re.compile(r"\d,(\d\d?|\d{4,})\b")
LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')


def read_workbook(stream: IO[bytes], sheet: str | None) -> Cells:
    is_sparse = False
    if zipfile.is_zipfile(stream):
        archive = zipfile.ZipFile(stream)
        check_expanded(sum(member.file_size for member in archive.infolist()))
        is_sparse = any(_is_sparse(archive, member) for member in archive.infolist())
    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    names = tuple(book.sheet_names)
    if sheet is not None and sheet not in names:
        message = f"There is no sheet '{sheet}'. The sheets are {quoted(names)}."
        raise InputError(message, Remedy("sheet"))
    visible = [
        each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
    ]
    rows_of = _streamed(stream) if is_sparse else _gridded(book)
    filled = {
        name: [row for row in rows_of(name) if row.count("") < len(row)]
        for name in ([sheet] if sheet else visible or names)
    }
    chosen = max(filled, key=lambda name: sum(len(row) - row.count("") for row in filled[name]))
    cells = zip_longest(*filled[chosen], fillvalue="")
    columns = [_as_text(each) for each in cells if not is_sparse or each.count("") < len(each)]
    block = pa.table(columns, names=[str(place) for place in range(len(columns))])
    notes = [f"Read the sheet '{chosen}', the largest of {len(filled)}."] if len(filled) > 1 else []
    return Cells(iter([block]), sheets=names, notes=notes)


def _is_sparse(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Whether a sheet spans more cells than it has bytes, as one stray cell can make it."""
    with archive.open(member) as part:
        last = LAST_CELL.search(part.read(4096))
    if last is None:
        return False
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
    return bool(width * int(last[2]) > max(member.file_size, 10**6))


def _gridded(book: CalamineWorkbook) -> Callable[[str], Rows]:
    """Quick, but it takes memory for every cell up to the last."""

    def rows(name: str) -> Rows:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_shape(sheet.height, sheet.width)
        return sheet.iter_rows() if sheet.height else ()

    return rows


def _streamed(stream: IO[bytes]) -> Callable[[str], Rows]:
    import openpyxl

    book = openpyxl.load_workbook(stream, read_only=True, data_only=True)

    def rows(name: str) -> Rows:
        if (sheet := book[name]) not in book.worksheets:
            return ()
        sheet.reset_dimensions()
        filled = filter(None, sheet.iter_rows(values_only=True))
        return (["" if cell is None else cell for cell in row] for row in filled)

    return rows


def _as_text(column: Sequence[object]) -> list[str]:
    """Numeric cells are spelled as the column's text spells numbers, and never as in 1.125,
    which could be a thousand."""
    has_commas = any(isinstance(cell, str) and DECIMAL_COMMA.search(cell) for cell in column)

    def spelled(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        text = str(int(cell)) if cell.is_integer() else repr(cell)
        text = f"{text}0" if text[-4:-3] == "." and "e" not in text else text
        return text.replace(".", ",") if has_commas else text

    return list(map(spelled, column))
