"""A typed column is one of three kinds: number, date or category."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Floats
from cutline.core.errors import InputError
from cutline.core.tables import dates, numbers
from cutline.core.words import quoted

Kind: TypeAlias = Literal["number", "date", "category"]
Column: TypeAlias = "pd.Series[Any]"

LARGEST_EXACT_INTEGER = 2**53


def kind_of(column: Column) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    return "date" if column.dtype.kind == "M" else "number"


def keys_of(labels: Iterable[str]) -> pa.Array:
    """What two spellings of one value share: ' Yes', 'yes' and 'yes.', or 1 and 1.0."""
    text = numbers.tidy(pa.array(labels, pa.string()))
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0*$|([^\d\s.])\.$", r"\1\2")


def key_of(label: object) -> str:
    return str(keys_of([str(label)])[0].as_py())


def plain_code(key: str) -> str:
    """A spreadsheet saves the code 007 as 7, and 250.10 as 250.1."""
    return re.sub(r"^0*(\d+)(?:(\.\d*[1-9])0*|\.0*)?$", r"\1\2", key)


def as_text(column: pa.Array) -> pa.Array:
    """Whole numbers are written out, so that a code reads the same from a number as from text."""
    if not pa.types.is_floating(column.type):
        return column.cast(pa.string())
    distinct = column.dictionary_encode()
    values = distinct.dictionary
    is_whole = pc.and_(
        pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), float(LARGEST_EXACT_INTEGER))
    )
    whole = pc.if_else(is_whole, values, None).cast(pa.int64()).cast(pa.string())
    others = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
    return pc.coalesce(whole, others).take(distinct.indices)


def as_numbers(column: Column) -> Floats:
    """Any column as floats: codes for categories, days since 1970 for dates, NaN for blanks."""
    if kind_of(column) == "category":
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    if kind_of(column) == "date":
        return dates.as_days(column.to_numpy())
    return column.to_numpy(dtype=float)


def numeric_column(column: Column, role: str) -> Floats:
    if column.isna().all():
        raise InputError(f"The {role} column '{column.name}' is empty.")
    if kind_of(column) != "number":
        example = "".join(f", such as '{cell}'" for cell in column.dropna().head(1))
        raise InputError(
            f"The {role} column '{column.name}' must hold numbers, not text or dates{example}."
        )
    return as_numbers(column)


def name_key(name: object) -> str:
    """What two spellings of one column name share."""
    return " ".join(str(name).split()).casefold()


def match_column(names: Iterable[str], wanted: str) -> str | None:
    key = name_key(wanted)
    return next((name for name in names if name.casefold() == key), None)


def find_column(names: Iterable[str], wanted: str) -> str:
    names = list(names)
    if found := match_column(names, wanted):
        return found
    close = difflib.get_close_matches(str(wanted), names, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The columns are {quoted(names, 30)}."
    raise InputError(f"There is no column '{wanted}'. {hint}")


def flat(cells: pa.ChunkedArray) -> pa.Array:
    """One array of numbers, moments or text. Anything else is read through its text."""
    column = cells.combine_chunks()
    column = plain_type(column)
    kind = column.type
    if pa.types.is_integer(kind):
        low, high = (bound.as_py() or 0 for bound in pc.min_max(column).values())
        return column if max(-low, high) < LARGEST_EXACT_INTEGER else column.cast(pa.string())
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().dt.total_seconds())
    return column.cast(pa.string())


def plain_type(column: pa.Array) -> pa.Array:
    """Codes as their values, and as text whatever is not a number, a time or a truth value."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas"):
        return pa.array(column.to_pandas().astype("string"), pa.string(), from_pandas=True)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind) or "binary" in str(kind):
        return pa.array(map(_text, column.to_pylist()), pa.string())
    return column.cast(pa.string()) if "string" in str(kind) else column


def _text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)
