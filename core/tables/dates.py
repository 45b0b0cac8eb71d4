"""Read dates, and notice when day and month could be swapped."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Array
from cutline.core.settings import DateOrder

_CLOCK = r"(?:[ t,]+\d{1,2}:\d\d.{0,22})?$"
_YEAR_FIRST = r"^\d{4}[-/.]\d{1,2}[-/.]\d{1,2}" + _CLOCK
_YEAR_LAST = r"^(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.](?P<year>\d{4}|\d\d)" + _CLOCK
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = rf"^(?:\d{{1,2}}[ .-]+{_MONTH}|{_MONTH} \d{{1,2}})[ ,-]+(?:\d{{4}}|\d\d)" + _CLOCK


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def share(text: pa.Array) -> float:
    """The share of tidy cells that are spelled like a date."""
    return float(pc.mean(_matching(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}")).as_py() or 0)


def possible_orders(text: pa.Array) -> set[DateOrder]:
    """Which of day-first and month-first fit the column; empty when the order does not matter."""
    parts = pc.extract_regex(text, _YEAR_LAST).drop_null()
    first, second = (pc.struct_field(parts, place).cast(pa.int8()).to_numpy() for place in (0, 1))
    if (first == second).all():
        return set()
    misfits: dict[DateOrder, int] = {
        "day-first": (second > 12).sum(),
        "month-first": (first > 12).sum(),
    }
    return {order for order, count in misfits.items() if count == min(misfits.values())}


def parse(text: pa.Array, order: DateOrder | None) -> Array:
    """The dates in tidy text, in UTC where they name a zone; NaT where a cell is not one."""
    rewrite = r"\3-\1-\2" if order == "month-first" else r"\3-\2-\1"
    front = r"^(\d{1,2})[-/.](\d{1,2})[-/.]"
    for short, century in (("[0-6]", "20"), ("[7-9]", "19")):
        text = pc.replace_substring_regex(text, rf"{front}({short}\d)\b", rf"\1/\2/{century}\3")
    text = pc.replace_substring_regex(text, front + r"(\d{4})", rewrite)
    spelled = pc.or_(_matching(text, _YEAR_FIRST), _matching(text, _NAMED))
    cells = pc.utf8_upper(pc.if_else(spelled, text, None)).to_pandas()
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = moments.isna() & cells.notna()
    if rest.any():  # Month names and AM/PM take the slow parser, once for each distinct cell.
        codes, distinct = pd.factorize(cells[rest])
        plain = [re.sub(r"\s+", " ", cell) for cell in distinct]
        moments[rest] = pd.to_datetime(plain, format="mixed", errors="coerce", utc=True)[codes]
    return np.asarray(moments.dt.tz_localize(None), dtype="datetime64[us]")
