"""Read dates and months, and notice when day and month could be swapped."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Array, Bools, Floats
from cutline.core.settings import DateOrder
from cutline.core.tables.numbers import tidy, without_empty

# Two-digit years run from 1940 to 2039, whatever today is, so that a file always reads the same.
CENTURIES = {"[0-3]": "20", "[4-9]": "19"}
ZONES = {
    **{"est": "-0500", "edt": "-0400", "cst": "-0600", "cdt": "-0500", "mst": "-0700"},
    **{"mdt": "-0600", "pst": "-0800", "pdt": "-0700", "bst": "+0100", "cet": "+0100"},
    **{"cest": "+0200", "eet": "+0200", "eest": "+0300", "jst": "+0900", "aest": "+1000"},
    **{"aedt": "+1100", "ist": "+0530"},
}
_CLOCK = r"(?:[ t,:]+\d{1,2}:\d\d.{0,22})?$"
_YEAR, _WHOLE_YEAR = r"(?:\d{4}|\d\d)", r"(?:19|20)\d\d"
_YEAR_FIRST = r"^\d{4}[-/.]\d{1,2}[-/.]\d{1,2}" + _CLOCK
_YEAR_LAST = rf"^(?P<a>\d{{1,2}})[-/.](?P<b>\d{{1,2}})[-/.]{_YEAR}" + _CLOCK
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_NAMED = rf"^(?:\d{{1,2}}[ ./-]*{_MONTH}[ ,/-]*|{_MONTH} \d{{1,2}}[ ,-]+){_YEAR}" + _CLOCK
# Each spelling of a month, and the same as its first day.
_MONTHS = {
    rf"^({_WHOLE_YEAR})[-/m](0[1-9]|1[0-2])$": r"\1-\2-01",
    rf"^(0?[1-9]|1[0-2])[-/]({_WHOLE_YEAR})$": r"\2-\1-01",
    rf"^({_MONTH})[ ,/'-]*({_YEAR})$": r"1 \1 \2",
    rf"^({_WHOLE_YEAR})[ /-]({_MONTH})$": r"1 \2 \1",
}
# Digits alone are a number unless the column is known to hold dates.
_COMPACT = {
    rf"^({_WHOLE_YEAR})(\d\d)(\d\d)$": r"\1-\2-\3",
    rf"^({_WHOLE_YEAR})(\d\d)$": r"\1-\2-01",
    rf"^({_WHOLE_YEAR})$": r"\1-01-01",
}


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def share(text: pa.Array) -> float:
    """The share of tidy cells that are spelled like a date."""
    pattern = "|".join([_YEAR_FIRST, _YEAR_LAST, _NAMED, *_MONTHS])
    return float(pc.mean(_matching(text, pattern)).as_py() or 0)


def order_clues(text: pa.Array) -> tuple[dict[DateOrder, Bools], Bools]:
    """The tidy cells that can have only one order, and those whose date depends on the order."""
    parts = pc.extract_regex(text, _YEAR_LAST)
    first, second = (
        pc.struct_field(parts, place).cast(pa.int8()).fill_null(0).to_numpy() for place in (0, 1)
    )
    clues: dict[DateOrder, Bools] = {"day-first": first > 12, "month-first": second > 12}
    return clues, (first != second) & (first <= 12) & (second <= 12)


def possible_orders(text: pa.Array) -> set[DateOrder]:
    """Which of day-first and month-first fit the column; empty when the order does not matter."""
    clues, ambiguous = order_clues(text)
    counts = {order: cells.sum() for order, cells in clues.items()}
    most = max(counts.values())
    return {order for order in counts if counts[order] == most and (most or ambiguous.any())}


def plain(text: pa.Array) -> Array | None:
    """The quick way, for ISO dates with no zone. None when the column needs a closer look."""
    try:
        if len(text) > 100 and plain(text.slice(0, 100)) is None:
            return None
        moments = without_empty(text).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    return np.asarray(moments.to_numpy(zero_copy_only=False))


def in_a_zone(cells: pa.Array) -> int:
    """How many of the cells are moved by reading them in UTC."""
    if pa.types.is_timestamp(cells.type):
        is_moved = cells.type.tz not in (None, "UTC", "+00:00")
        return int(len(cells) - cells.null_count) * is_moved
    if not pa.types.is_string(cells.type):
        return 0
    offset = r"[+-](0[1-9]|1\d)(:?\d\d)?|[+-]00:?[1-5]\d"
    return int(_matching(cells, rf"(?i):\d\d.*({offset}|{'|'.join(ZONES)})\s*$").true_count)


def as_days(moments: Array) -> Floats:
    """Days since 1970."""
    return np.asarray((moments - np.datetime64(0, "D")) / np.timedelta64(1, "D"))


def parse(text: pa.Array, order: DateOrder | None) -> tuple[Array, int]:
    """The dates in tidy text, and how many of them had a two-digit year.

    They are in UTC where they name a zone, and NaT where a cell is not a date.
    """
    encoded = text.dictionary_encode()
    codes, cells = encoded.indices.to_numpy(), encoded.dictionary
    is_iso = _matching(cells, r"^\d{4}-\d\d-\d\d(?:[ t][\d:.+z-]+)?$")
    others = cells.filter(pc.invert(is_iso))
    respelled, short = _with_whole_years(others)
    front, rewrite = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})", r"\3-\2-\1"
    respelled = pc.replace_substring_regex(
        respelled, front, r"\3-\1-\2" if order == "month-first" else rewrite
    )
    spelled = _matching(respelled, f"{_YEAR_FIRST}|{_NAMED}")
    cells = pc.replace_with_mask(cells, pc.invert(is_iso), pc.if_else(spelled, respelled, None))
    is_short = np.zeros(len(cells), dtype=bool)
    is_short[~is_iso.to_numpy(zero_copy_only=False)] = short
    return _moments(cells.to_pandas())[codes], int(is_short[codes].sum())


def listed(values: Sequence[str]) -> Array:
    """Dates as a user names them."""
    return parse(tidy(pa.array(values, pa.string())), None)[0]


def _with_whole_years(text: pa.Array) -> tuple[pa.Array, Array]:
    for pattern, first_day in (_MONTHS | _COMPACT).items():
        text = pc.replace_substring_regex(text, pattern, first_day)
    text = pc.replace_substring_regex(text, rf"^(\d{{1,2}})({_MONTH})(\d+):?", r"\1 \2 \3 ")
    front = (
        rf"^(\d{{1,2}}[-/.]\d{{1,2}}[-/.]|\d{{1,2}}[ ./-]+{_MONTH}[ ,/-]+|{_MONTH} \d{{1,2}}[ ,-]+)"
    )
    whole = text = pc.utf8_trim_whitespace(text)
    for decade, century in CENTURIES.items():
        whole = pc.replace_substring_regex(whole, rf"{front}({decade}\d)\b", rf"\1{century}\2")
    return whole, pc.not_equal(whole, text).to_numpy(zero_copy_only=False)


def _moments(cells: "pd.Series[str]") -> Array:
    upper = cells.str.upper()
    moments = pd.to_datetime(upper, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = moments.isna() & cells.notna()
    if rest.any():  # Month names, AM or PM, and zones by name take the slow parser.
        plain = [_with_offset(" ".join(cell.split())) for cell in cells[rest]]
        moments[rest] = pd.to_datetime(plain, format="mixed", errors="coerce", utc=True)
    return np.asarray(moments.dt.tz_localize(None), dtype="datetime64[us]")


def _with_offset(cell: str) -> str:
    return re.sub(r"[a-z]{3,4}$", lambda zone: ZONES.get(zone[0], zone[0]), cell).upper()
