"""The one place where a column's kind and spelling are guessed."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from cutline.core.arrays import spread
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import DateOrder, DecimalMark, Reading
from cutline.core.tables import dates, numbers
from cutline.core.tables.columns import Kind, flat
from cutline.core.tables.schema import ColumnSchema, Dialect, Schema

SAMPLE = 2_000
MOSTLY = 0.9
FEW_VALUES = 12


def infer_schema(
    cells: pa.Table, reading: Reading, dialect: Dialect | None, known: Schema | None = None
) -> Schema:
    """Settle what the cells show, and ask where they could be read in two ways.

    Args:
        cells: A table, or one block of it, as text or as the types that its format gave.
        reading: The user's answers.
        dialect: That of the text file, whose separator hints at the decimal mark.
        known: What is settled already, from another file or an earlier block. It never changes.

    Returns:
        A schema of these cells' columns.
    """
    columns: list[ColumnSchema] = []
    spellings: dict[str, numbers.Spelling] = {}
    orders: dict[str, set[DateOrder]] = {}
    for name in cells.column_names:
        column = structs.replace(known[name], name=name) if known and name in known else None
        if column and _is_settled(column):
            columns.append(column)
            continue
        values = flat(cells[name])
        if not pa.types.is_string(values.type):
            kind: Kind = "date" if pa.types.is_temporal(values.type) else "number"
            kind = "category" if pa.types.is_dictionary(cells[name].type) else kind
            columns.append(column or ColumnSchema(name, kind, has_zone=dates.in_a_zone(values) > 0))
            continue
        sample = _filled_sample(values)
        spelling = numbers.Spelling.of(sample)
        column = column or ColumnSchema(name, _guess_kind(sample, spelling))
        if column.kind == "number" and column.unit is None:
            column = structs.replace(column, unit=spelling.unit)
        if column.kind == "number" and column.decimal is None:
            is_clear = len(spelling.marks) == 1
            spellings[name] = spelling if is_clear else _closer_look(values, sample)
        elif column.kind == "date":
            column = structs.replace(column, has_zone=2 * dates.in_a_zone(sample) > len(sample))
            orders[name] = dates.possible_orders(numbers.tidy(values.unique()))
        columns.append(column)
    decimals = _decimal_marks(spellings, reading, dialect.separator if dialect else None)
    date_orders = _date_orders(orders, reading)
    spelled = (
        structs.replace(
            column,
            decimal=decimals.get(column.name, column.decimal),
            date_order=date_orders.get(column.name, column.date_order),
        )
        for column in columns
    )
    return Schema(tuple(spelled), dialect)


def _is_settled(column: ColumnSchema) -> bool:
    if column.kind == "number":
        return column.decimal is not None and column.unit is not None
    return column.kind == "category" or column.date_order is not None


def _filled_sample(column: pa.Array) -> pa.Array:
    """Tidy, non-blank cells from all over the column, however sparse it is."""
    sample = numbers.tidy(column.take(spread(len(column), SAMPLE)))
    filled = sample.filter(pc.invert(numbers.is_blank(sample)))
    if len(filled) < SAMPLE / 10 < len(column) / 10:
        sample = numbers.tidy(column.unique().slice(0, SAMPLE))
        return sample.filter(pc.invert(numbers.is_blank(sample)))
    return filled


def _closer_look(column: pa.Array, sample: pa.Array) -> numbers.Spelling:
    """A sample of whole numbers can miss the few cells that show the decimal mark."""
    others = column.filter(pc.invert(pc.ascii_is_decimal(column)))
    marked = others.filter(pc.match_substring_regex(others, r"[.,]\d")).slice(0, SAMPLE)
    return numbers.Spelling.of(pa.concat_arrays([sample, numbers.tidy(marked)]))


def _guess_kind(sample: pa.Array, spelling: numbers.Spelling) -> Kind:
    if numbers.plain(sample) is None and dates.share(sample) >= MOSTLY:
        return "date"
    # Long digit strings, such as card numbers, would merge as floats. A leading zero marks a code.
    if pc.any(pc.match_substring_regex(sample, r"^\d{16,}$")).as_py() or _is_padded(sample):
        return "category"
    if spelling.share in (0, 1):
        return "number" if spelling.share else "category"
    mark = min(spelling.marks)
    is_odd = np.isnan(numbers.parse(sample, mark, spelling.unit).values)
    odd, values = sample.filter(is_odd), sample.filter(~is_odd).unique()
    # In "0, 1, 2, 3+" the odd one out is a level, not a typing slip.
    if len(odd) > 1 and len(sample.unique()) <= FEW_VALUES:
        return "category"
    # In "250.01, 428, V57, E888" the letters show that all are codes.
    if pc.sum(pc.match_substring_regex(odd.unique(), r"^[a-z]\d[\d.]*$"), min_count=0).as_py() >= 2:
        return "category"
    # A few phrases, such as "not disclosed", stand for a missing amount however often they come.
    words = odd.unique().to_pylist()
    is_phrases = len(words) <= 3 and all(
        len(word) > 1 and not re.search(r"\d", word) for word in words
    )
    least = 0.6 if is_phrases and len(values) > FEW_VALUES else MOSTLY
    return "number" if spelling.share >= least else "category"


def _is_padded(sample: pa.Array) -> bool:
    is_whole = pc.mean(pc.ascii_is_decimal(sample)).as_py() or 0
    return is_whole >= MOSTLY and bool(pc.any(pc.match_substring_regex(sample, r"^0\d+$")).as_py())


def _decimal_marks(
    spellings: Mapping[str, numbers.Spelling], reading: Reading, separator: str | None
) -> dict[str, DecimalMark]:
    """A column's own evidence comes first, then the user's word, then the other columns'."""
    marks = {name: min(found.marks) for name, found in spellings.items() if len(found.marks) == 1}
    habits = set(marks.values())
    for name, spelling in spellings.items():
        example = spelling.depends_on_mark
        if name in marks:
            continue
        if reading.decimal or len(habits) == 1:
            marks[name] = reading.decimal or min(habits)
        elif example and (separator == ";" or habits or (separator != "," and "," in example)):
            raise InputError(
                f"In column '{name}', {example} could have a decimal mark or a thousands "
                "separator. Say which mark is the decimal one.",
                Remedy("decimal", (".", ",")),
            )
        elif example:
            marks[name] = "."
    return marks


def _date_orders(orders: Mapping[str, set[DateOrder]], reading: Reading) -> dict[str, DateOrder]:
    certain = {name: min(found) for name, found in orders.items() if len(found) == 1}
    habits = set(certain.values())
    for name in (name for name, found in orders.items() if len(found) == 2):
        if not reading.dates and len(habits) != 1:
            raise InputError(
                f"The dates in column '{name}' could have the day or the month first. Say which.",
                Remedy("dates", ("day-first", "month-first")),
            )
        certain[name] = reading.dates or min(habits)
    return certain
