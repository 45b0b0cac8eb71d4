"""Read delimited text, such as CSV, a block at a time."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cutline.core.errors import InputError, Remedy
from cutline.core.files import check_expanded
from cutline.core.tables.cells import Cells, check_shape
from cutline.core.tables.schema import Dialect

BLOCK_BYTES = 4 * 2**20
SEPARATORS = [",", ";", "\t", "|"]
DECIMAL_COMMAS_ALONE = re.compile(r"[^,;\t|\n]+(\n-?[\d.]+(,\d+)?%?)+\n?")
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]
# A few accents fit several code pages about equally well, and this one is by far the commonest.
PRIOR = {"Windows-1252": 1.5}


def code_page_for(text: str, dialect: Dialect | None) -> str | None:
    """What a later file with this text is in, if not in Unicode. A few rows would not show it."""
    if (
        dialect
        and (name := codecs.lookup(dialect.encoding).name) in CODE_PAGES
        and not text.isascii()
    ):
        return name
    # The last can write any text, so says nothing.
    fitting = (page for page in CODE_PAGES[:-1] if text.encode(page, "ignore").decode(page) == text)
    return None if text.isascii() else next(fitting, None)


def encoding_of(stream: IO[bytes], given: str | None, code_page: str | None = None) -> str:
    """The user's word, or else the best guess from the first lines that are not plain ASCII."""
    import chardet

    if given:
        try:
            "".encode(given)
        except LookupError as error:
            raise InputError(f"There is no encoding '{given}'.", Remedy("encoding")) from error
        return given
    telling = b""
    while not telling and (block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)):
        if b"\0" in block and stream.tell() == len(block):  # UTF-16, or not text at all
            telling = block
        elif not block.isascii():
            telling = b"\n".join(line for line in block.splitlines() if not line.isascii())
    stream.seek(0)
    guesses = chardet.detect_all(
        telling, ignore_threshold=True, include_encodings=[*UNICODE, *CODE_PAGES]
    )
    best = max(
        guesses, key=lambda guess: guess["confidence"] * PRIOR.get(str(guess["encoding"]), 1)
    )
    if best["encoding"] is None:
        raise InputError("The file is not a table in any format that Cutline reads.")
    is_unicode = codecs.lookup(best["encoding"]).name in UNICODE
    if code_page and not is_unicode and "\ufffd" not in telling.decode(code_page, "replace"):
        return code_page
    return best["encoding"]


def read_delimited(stream: IO[bytes], encoding: str, limited: bool) -> Cells:
    import clevercsv

    head = io.StringIO(stream.read(BLOCK_BYTES // 4).decode(encoding, "ignore"), newline=None)
    lines = [line for line in islice(head, 200) if line.strip()]
    if not lines:
        raise InputError("The file is empty.")
    sample = "".join(lines)
    # Its time grows with the text, so it gets some whole lines.
    enough = max(5, 2**14 * len(lines) // len(sample))
    found = clevercsv.Detector().detect("".join(lines[:enough]).replace("\0", ""), SEPARATORS)
    separator = (found and found.delimiter) or ","
    if DECIMAL_COMMAS_ALONE.fullmatch(sample):
        separator = ";"
    width = max(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    check_shape(0, width)
    if limited:
        _check_size(stream, width)
    stream.seek(0)
    blocks = _text_blocks(stream, encoding, separator, width, spaced=f'{separator} "' in sample)
    return Cells(blocks, dialect=Dialect(encoding, separator))


def _check_size(stream: IO[bytes], width: int) -> None:
    """Counting lines is quick, so an oversized table is refused before any of it is kept."""
    size = lines = stream.seek(0)
    while block := stream.read(BLOCK_BYTES):
        size, lines = size + len(block), lines + block.count(b"\n")
        check_expanded(size)
        check_shape(lines - 1, width)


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
        rows = split(text := io.TextIOWrapper(stream, encoding, newline=""))
        yield from map(padded, iter(lambda: list(islice(rows, 50_000)), []))
        text.detach()  # Or it would close the stream, which is the caller's.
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
            column_names=names,
            encoding=encoding,
            block_size=BLOCK_BYTES * (1 + width // 1_000),
            use_threads=False,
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
    row = rf"(?:{cell}[{separator}]){{{min(block.num_columns - 1, 400)}}}{cell}\n"
    # In a narrow table, the lines of an address look like rows too, so it takes more of them,
    # or a cell that runs to the end of the file.
    rows = rf"\n(?:{row}){{{2 if block.num_columns > 3 else 8}}}|\n{row}$"
    for chunk in (chunk for column in block.columns for chunk in column.chunks):
        if block.num_columns > 1 and b"\n" in bytes(chunk.buffers()[2] or b""):
            for text in chunk.filter(pc.match_substring_regex(chunk, rows)).to_pylist():
                raise InputError(f"A quote is never closed in the cell that starts {text[:30]!r}.")
    return block
