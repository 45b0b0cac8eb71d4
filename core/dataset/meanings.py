"""Numbers that are not quantities: codes, dates written as digits, and marks for "no record"."""

import re
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from cutline.core.arrays import Floats, Ints, spread
from cutline.core.dataset import names
from cutline.core.dataset.identity import is_amount, is_nearly_unique, is_whole, originals
from cutline.core.errors import Remedy, mended_by
from cutline.core.settings import Roles, by_column
from cutline.core.tables.columns import Column, Kind, as_numbers, kind_of
from cutline.core.tables.table import Table

SAMPLE = 20_000
NINES = re.compile(r"-?9+[6-9](\.9+)?")
NEGATIVE_CODES = (-1, -7, -8, -9)
NO_DATES = ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31")
MANY_VALUES = 12


def with_meanings(table: Table, roles: Roles) -> Table:
    """The table under the user's types and blanks, and under guesses where there are none."""
    types, said = dict(roles.types), by_column(roles.missing)
    kinds = {name: cast(Kind, kind) for name, kind in types.items() if kind != "id"}
    missing = {name: tuple(filter(None, values)) for name, values in said.items()}
    notes = []
    for name, column in table.frame.items():
        name = str(name)
        is_free = name not in (*types, roles.target, roles.score, roles.time)
        if is_free and kind_of(column) == "number" and (kind := _kind_in_digits(table.frame, name)):
            kinds[name] = kind
            meaning = "dates" if kind == "date" else "codes"
            notes.append(f"'{name}': its numbers look like {meaning}, not quantities.")
        elif name not in said and kinds.get(name, kind_of(column)) == kind_of(column):
            missing[name] = _no_record_codes(column)
            kinds[name] = kind_of(column)
    missing = {name: values for name, values in missing.items() if values}
    with mended_by(Remedy("types", ("COL=category",))):
        typed = table.retyped(kinds, missing)
    return replace(typed, notes=(*typed.notes, *notes)) if notes else typed


def _kind_in_digits(frame: pd.DataFrame, name: str) -> Kind | None:
    column = frame[name]
    sample = column.iloc[spread(len(column), SAMPLE)].dropna()
    if sample.nunique() <= 2:
        return None
    if is_whole(sample) and _are_dates(sample) and _are_dates(column.dropna()):
        return "date"
    if names.says(names.ID, name):
        is_code = is_whole(sample) and not is_nearly_unique(column)
    elif names.says(names.MEASURE, name):
        is_code = False
    elif names.says(names.CODE, name):
        # A diagnosis can have decimals, as in 250.01; the share of a postcode's homes is no code.
        is_code = is_whole(sample) or (sample.min() >= 1 and (sample % 1 == 0).mean() > 0.3)
    else:
        is_code = _look_like_codes(column) and _look_like_codes(column[originals(frame, name)])
    return "category" if is_code else None


def _are_dates(column: Column) -> bool:
    """Such as 20190315."""
    values = column.to_numpy()
    year, month, day = values // 10_000, values // 100 % 100, values % 100
    fits = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(fits.all() and np.ptp(year * 12 + month) > 0)


def _look_like_codes(column: Column) -> bool:
    """A few odd values out of very many recur, and they are long or all have as many digits."""
    if not (is_whole(column) and column.min() >= 100):
        return False
    values, counts = np.unique(column.dropna(), return_counts=True)
    low, high = np.quantile(values, [0.25, 0.75])
    step = np.gcd.reduce(np.diff(values).astype(np.int64))
    places, rows = 2 * (high - low) / step, counts.sum()
    by_chance = rows - places * -np.expm1(-rows / places)
    if len(values) < MANY_VALUES or len(values) > places / 10:
        return False
    if rows - len(values) < max(10, 0.05 * rows, min(5 * by_chance, 0.9 * rows)):
        return False
    is_even = len(str(int(values[0]))) == len(str(int(values[-1])))
    return (is_even or low >= 1e6) and not is_amount(values)


def _no_record_codes(column: Column) -> tuple[str, ...]:
    """Such as 9999 far above every other value, or -1 where nothing else is negative."""
    if kind_of(column) == "category" or not column.count():
        return ()
    values = as_numbers(column)
    if kind_of(column) == "date":
        days = dict(zip(np.array(NO_DATES, "datetime64[D]").astype(float), NO_DATES, strict=True))
        rest = values[~np.isin(values, list(days)) & ~np.isnan(values)]
        found = [day for day in days if len(rest) and (values == day).any()]
        return tuple(days[day] for day in found if np.abs(rest - day).min() > 20 * 365)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if not (_is_nines(low) or _is_nines(high) or low in NEGATIVE_CODES):
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    codes = _far_nines(distinct, counts) or _negative_codes(distinct, counts)
    return tuple(map(_written, codes))


def _written(value: float) -> str:
    return f"{value:.15g}"


def _is_nines(value: float) -> bool:
    return bool(NINES.fullmatch(_written(value)))


def _far_nines(values: Floats, counts: Ints) -> list[float]:
    is_code = np.zeros(len(values), dtype=bool)
    for end in (np.arange(len(values))[:3], np.arange(len(values))[::-1][:3]):
        is_code[end] |= np.logical_and.accumulate([_is_nines(values[place]) for place in end])
    rest = values[~is_code]
    if len(rest) < 2 or np.mean(rest % 10 == 9) > 0.5:  # Prices end in nines too.
        return []
    is_far = np.maximum(rest[0] - values, values - rest[-1]) > 2 * np.ptp(rest)
    is_far |= (values < 0) & (rest[0] >= 0)
    # One extreme cell in a long tail can be nines by chance, unless they are many digits.
    return list(values[is_code & is_far & ((counts > 2) | (np.abs(values) > 990))])


def _negative_codes(values: Floats, counts: Ints) -> list[float]:
    negative = values < 0
    is_common = counts[negative].sum() >= max(5, 0.005 * counts.sum())
    is_coded = is_common and np.isin(values[negative], NEGATIVE_CODES).all()
    return list(values[negative]) if is_coded and (~negative).sum() > MANY_VALUES else []
