"""Find the table among a file's cells: its header, and the rows that are not cases."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.errors import InputError
from cutline.core.tables.cells import Cells, unique_names
from cutline.core.tables.numbers import BLANKS
from cutline.core.words import counted

HEAD_ROWS = 60
# A dash is left out: under a header it says that the column has no unit.
NO_VALUE = set(BLANKS) - {"-", "--", "\u2013", "\u2014"}
FIGURE = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'+%eE-]*\W{0,2}")
TOTALS = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average)\b.{0,20}", re.IGNORECASE)


def case_blocks(cells: Cells) -> Iterator[pa.Table]:
    """The rows that are cases, under their column names. What is set aside goes in the notes."""
    blocks = cells.blocks if cells.named else _without_blank_rows(cells)
    first = next(blocks, None)
    if first is None or not (len(first) or cells.named):
        raise InputError("The file is empty.")
    if cells.named:
        names = unique_names(first.column_names, cells.notes)
        yield from (block.rename_columns(names) for block in chain([first], blocks))
        return
    header, start = _header(_rows(first.slice(0, HEAD_ROWS)), cells.notes)
    names = unique_names(header, cells.notes)
    held = first.slice(start)
    for block in blocks:
        yield held.rename_columns(names)
        held = block
    yield _without_footer(held, cells.notes).rename_columns(names)


def _rows(block: pa.Table) -> list[list[str]]:
    columns = (column.to_pylist() for column in block.columns)
    return [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _without_blank_rows(cells: Cells) -> Iterator[pa.Table]:
    dropped = 0
    for block in cells.blocks:
        blank = np.ones(len(block), dtype=bool)
        for column in block.columns:
            if blank.any():
                blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        dropped += int(blank.sum())
        if not blank.all():
            yield block.filter(~blank) if blank.any() else block
    if dropped:
        cells.notes.append(f"Skipped {counted(dropped, 'blank row')}.")


def _header(rows: list[list[str]], notes: list[str]) -> tuple[list[str], int]:
    """The column names, and the place of the first case."""
    width = len(rows[0])
    body = rows[len(rows) // 2 :]
    figures = [
        place
        for place in range(width)
        if 2 * sum(bool(FIGURE.fullmatch(row[place])) for row in body)
        > max(1, sum(bool(row[place]) for row in body))
    ]
    usual = Counter(map(_filled, body)).most_common(1)[0][0]
    used = sum(any(row[place] for row in body) for place in range(width))
    # Export details such as "Date, 2024-01-31" are narrow; a header spans the table.
    top = next(
        (i for i, row in enumerate(rows) if _filled(row) > max(usual / 2, min(2, used - 1))), 0
    )

    def is_case(row: list[str]) -> bool:
        if not figures:
            seen = (any(cell == other[i] for other in body) for i, cell in enumerate(row) if cell)
            return 2 * sum(seen) > _filled(row)
        hits = sum(bool(FIGURE.fullmatch(row[place])) for place in figures)
        return hits > 0 and 2 * hits >= sum(bool(row[place]) for place in figures)

    def is_words(row: list[str]) -> bool:
        said = (row[place] for place in figures if row[place].casefold() not in NO_VALUE)
        return not is_case(row) and (not figures or any(said))

    def names_like(row: list[str]) -> int:
        seen = [{other[place] for other in body if other is not row} for place in range(width)]
        return len({cell for i, cell in enumerate(row) if cell and cell not in seen[i]})

    if is_case(rows[top]) and len(rows) > 2 and not _names_are_figures(rows[top], body):
        notes.append("The file has no header, so its columns are called 'column 1' and so on.")
        return [""] * width, top
    start = top + 1
    while (
        start < min(top + 4, len(rows) - 1)
        and figures
        and is_words(rows[start])
        and not any(
            cell and any(cell == other[i] for other in body) for i, cell in enumerate(rows[start])
        )
    ):
        start += 1
    # Of several header rows, the names are the fullest: groups and units have gaps or repeats.
    header = max(reversed(rows[top:start]), key=lambda row: (names_like(row), not _is_units(row)))
    if _lacks_its_first_name(header, body):
        notes.append("The header is one name short, as R writes it, so the first column is 'row'.")
        header = ["row", *header[:-1]]
    if start > 1:
        notes.append(f"Skipped {counted(start - 1, 'row')} of titles or units around the header.")
    return header, start


def _names_are_figures(row: list[str], body: list[list[str]]) -> bool:
    """Whether a mostly numeric row, such as "0, 1, 2, label", is a header all the same."""
    if row == [str(place) for place in range(len(row))]:
        return True
    for place, cell in enumerate(row):
        below = [other[place] for other in body if other[place]]
        word = (
            len(cell) > 0
            and cell[0].isalpha()
            and cell.casefold() not in ("na", "n/a", "nan", "null")
        )
        if word and cell not in below and below and all(map(FIGURE.fullmatch, below)):
            return True
    steps = np.diff([int(cell) for cell in row if cell.isdigit()])
    is_run = len(steps) > 0 and bool((steps == 1).all())
    is_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row if FIGURE.fullmatch(cell))
    return is_run and (len(steps) >= 3 or (is_years and not _like_below(row, body)))


def _like_below(row: list[str], body: list[list[str]]) -> bool:
    """Whether a row's years stand over columns of years, and so are a case's own."""
    places = [place for place, cell in enumerate(row) if cell.isdigit()]
    return all(re.fullmatch(r"(19|20)\d\d|", other[place]) for other in body for place in places)


def _lacks_its_first_name(header: list[str], body: list[list[str]]) -> bool:
    """The last column is full but has no name, and the first one only numbers or names the rows."""
    firsts = [row[0] for row in body]
    is_short = len(header) > 2 and not header[-1] and all(header[:-1])
    is_index = len(set(firsts)) == len(firsts) > 1 and not any(
        "." in cell for cell in firsts if FIGURE.fullmatch(cell)
    )
    return is_short and is_index and all(row[-1] for row in body)


def _is_units(row: list[str]) -> bool:
    return any(re.fullmatch(r"[(\[].*[)\]]|\W+", cell) for cell in row if cell)


def _is_total(last: list[str], above: list[list[str]]) -> bool:
    """A shop can be called Total Wine, but then the rest of its row is like any other."""
    first, *rest = filter(None, last)
    if not (named := TOTALS.fullmatch(first)):
        return False
    only_the_word = not re.search(r"\w", first[named.end(2) :])
    has_labels = any(not FIGURE.fullmatch(cell) for cell in rest)
    is_full = _filled(last) >= min(map(_filled, above))
    return only_the_word or not (is_full and (has_labels or _within(last, above)))


def _within(last: list[str], above: list[list[str]]) -> bool:
    """Whether some value in the row is also another row's, as a sum or an average seldom is."""
    return any(cell and cell == row[at] for row in above for at, cell in enumerate(last))


def _without_footer(block: pa.Table, notes: list[str]) -> pa.Table:
    rows = _rows(block.slice(max(0, len(block) - HEAD_ROWS)))
    dropped = 0
    while len(rows) > 1:
        *above, last = rows
        place, first = next((place, cell) for place, cell in enumerate(last) if cell)
        is_new = all(row[place] != first for row in above)
        is_remark = _filled(last) == 1 and place == 0 and not FIGURE.fullmatch(first)
        is_remark &= (" " in first or not first[0].isalnum()) and _filled(above[0]) > 1
        if not (is_new and (_is_total(last, above) or is_remark)):
            break
        rows, dropped = above, dropped + 1
    if dropped:
        notes.append(f"Skipped {counted(dropped, 'row')} of totals or remarks below the table.")
    return block.slice(0, len(block) - dropped)
