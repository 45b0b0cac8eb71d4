"""Open a file as a stream of cell blocks, whatever its format, within the size limits."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

import pyarrow as pa
from python_calamine import CalamineError

from cutline.core import files
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import Reading
from cutline.core.tables import formats
from cutline.core.tables.cells import Cells
from cutline.core.tables.delimited import encoding_of, read_delimited
from cutline.core.tables.workbooks import read_workbook
from cutline.core.words import quoted

MAX_BYTES = 2 * 2**30
STATISTICS_FILES = {
    rb"\$FL[23]": "read_sav",
    rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01": "read_dta",
    rb"\0{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}
UNREAD_FORMATS = {
    rb"%PDF": "a PDF document",
    rb"SQLite format": "an SQLite database",
    rb".{8}DUCK": "a DuckDB database",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[AX][23]\n|X\n\0\0\0": "an R data file",
    rb"\0\x01\0\0Standard": "an Access database",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|.{257}ustar": "an archive other than ZIP",
    rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table))": "an HTML or XML document",
}
JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
ARFF = re.compile(r"(\s*%[^\n]*\n)*\s*@relation", re.IGNORECASE)


@contextmanager
def open_cells(
    stream: IO[bytes], reading: Reading, *, limited: bool, code_page: str | None = None
) -> Iterator[Cells]:
    """Unless `limited`, any size is taken, for a caller that keeps one block at a time.

    Text that is not Unicode is in the `code_page`, if that is known.
    """
    size = stream.seek(0, io.SEEK_END)
    if limited and size > MAX_BYTES:
        raise InputError(f"The file has {size / 2**30:.1f} GB; the limit is {MAX_BYTES >> 30} GB.")
    try:
        yield _cells(_unpacked(stream), reading, limited, code_page)
    except UnicodeError as error:
        message = f"The file is not in one text encoding throughout: {str(error)[:200]}."
        raise InputError(message, Remedy("encoding")) from error
    except (
        pa.ArrowException,
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        csv.Error,
        EOFError,
        OSError,
    ) as error:
        remedies = [Remedy("encoding")] if "UTF8" in str(error) else []
        message = f"The file is damaged or is not a table: {str(error)[:200]}"
        raise InputError(message, *remedies) from error


def _head(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    head = stream.read(size)
    stream.seek(0)
    return head


def _unpacked(stream: IO[bytes]) -> IO[bytes]:
    """The one file inside gzip or ZIP. A workbook is a ZIP file too, and stays as it is."""
    if (magic := _head(stream, 4)).startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream))
    if magic != b"PK\x03\x04":
        return stream
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return stream
    files.check_expanded(sum(member.file_size for member in archive.infolist()))
    if len(names) != 1:
        raise InputError(
            f"The ZIP file must hold one table, but it holds {quoted(names) or 'none'}."
        )
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise InputError("The ZIP file is encrypted, or packed in an unusual way.") from error


def _cells(stream: IO[bytes], reading: Reading, limited: bool, code_page: str | None) -> Cells:
    """Tell the format from the first bytes, since file names often lie."""
    head = _head(stream, 2**16)
    if head.startswith(b"PAR1"):
        return formats.read_parquet(stream, limited)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(stream, reading.sheet)
    for magic, reader in STATISTICS_FILES.items():
        if re.match(magic, head):
            return formats.read_statistics_file(stream, reader)
    for magic, name in UNREAD_FORMATS.items():
        if re.match(magic, head, re.DOTALL):
            raise InputError(f"This is {name}, which Cutline does not read. Save it as CSV.")
    encoding = encoding_of(stream, reading.encoding, code_page)
    start = head.decode(encoding, "ignore")
    for pattern, read in ((JSON, formats.read_json_lines), (ARFF, formats.read_arff)):
        if pattern.match(start):
            content = stream.read(files.MAX_EXPANDED_BYTES + 1)
            files.check_expanded(len(content))
            return read(content.decode(encoding))
    return read_delimited(stream, encoding, limited)
