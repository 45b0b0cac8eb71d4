"""Readers of the formats that a library opens whole: Parquet, statistics files, JSON and ARFF."""

import io
import re
from typing import IO

import msgspec
import pandas as pd
import pyarrow as pa

from cutline.core.errors import InputError
from cutline.core.files import check_expanded
from cutline.core.tables.cells import Cells, check_shape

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
