"""Readers of the formats that a library opens whole: workbooks, Parquet, and statistics files."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import IO

import msgspec
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from cutline.core.errors import InputError, Remedy
from cutline.core.files import check_expanded
from cutline.core.tables.cells import Cells, check_shape
from cutline.core.words import quoted

DECIMAL_COMMA = re.compile(r"\d,(\d\d?|\d{4,})\b")
ARFF_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.I | re.M)


def read_parquet(stream: IO[bytes], limited: bool) -> Cells:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream)
    if limited:
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_expanded(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    return Cells((pa.table(batch) for batch in file.iter_batches(columns=columns)), named=True)


def read_workbook(stream: IO[bytes], sheet: str | None) -> Cells:
    if zipfile.is_zipfile(stream):
        check_expanded(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    names = tuple(book.sheet_names)
    if sheet is not None and sheet not in names:
        message = f"There is no sheet '{sheet}'. The sheets are {quoted(names)}."
        raise InputError(message, Remedy("sheet"))
    visible = [
        each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
    ]
    filled = {name: _filled_rows(book, name) for name in ([sheet] if sheet else visible or names)}
    chosen = max(filled, key=lambda name: sum(len(row) - row.count("") for row in filled[name]))
    columns = list(map(_as_text, zip(*filled[chosen], strict=True)))
    block = pa.table(columns, names=[str(place) for place in range(len(columns))])
    notes = [f"Read the sheet '{chosen}', the largest of {len(filled)}."] if len(filled) > 1 else []
    return Cells(iter([block]), sheets=names, notes=notes)


def _filled_rows(book: CalamineWorkbook, name: str) -> list[Sequence[object]]:
    """One stray cell can put a million blank rows in a sheet, so those are never kept."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_shape(sheet.height, sheet.width)
    rows = sheet.iter_rows() if sheet.height else ()
    return [row for row in rows if row.count("") < len(row)]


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


def read_statistics_file(stream: IO[bytes], reader: str) -> Cells:
    """SPSS, SAS or Stata, by the name of pyreadstat's reader. Value labels replace their codes."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    labelled = {"apply_value_formats": True, "formats_as_category": False}
    try:
        _, about = read(stream, metadataonly=True)
        check_shape(about.number_rows or 0, about.number_columns)
        stream.seek(0)
        options = labelled if reader in ("read_sav", "read_dta") else {}
        return Cells.of_frame(read(stream, dates_as_pandas_datetime=True, **options)[0])
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"The file is damaged or is not a table: {error}") from error


def read_json_lines(text: str) -> Cells:
    try:
        records = msgspec.json.Decoder(dict).decode_lines(text)
    except msgspec.MsgspecError as error:
        raise InputError(
            "Cutline reads JSON only as JSON Lines: one object on each line."
        ) from error
    return Cells.of_frame(pd.DataFrame(records, dtype=object))


def read_arff(text: str) -> Cells:
    """Weka's and KEEL's format: a list of attributes, and then CSV."""
    header, *rest = re.split(r"^\s*@data\s*$", text, maxsplit=1, flags=re.I | re.M)
    names = [name.strip("'\"") for name in ARFF_ATTRIBUTE.findall(header)]
    rows = re.sub(r"^\s*%.*$", "", "".join(rest), flags=re.M).strip()
    if not (names and rows) or rows.startswith("{"):
        raise InputError("This ARFF file has no attributes, no rows, or sparse rows.")
    try:
        frame = pd.read_csv(
            io.StringIO(rows),
            sep="," if "," in rows.partition("\n")[0] else r"\s+",
            header=None,
            dtype=str,
            quotechar="'" if rows.count("'") > rows.count('"') else '"',
            escapechar="\\",
            skipinitialspace=True,
            na_values=["?", "<null>"],
            keep_default_na=False,
        ).set_axis(names, axis=1)
    except ValueError as error:
        raise InputError(f"This ARFF file's rows do not fit its attributes: {error}") from error
    return Cells.of_frame(frame)
