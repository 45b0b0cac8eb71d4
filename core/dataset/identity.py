"""Tell the columns that name a row or an entity from those that describe it."""

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Bools, Floats, Ints
from cutline.core.dataset import names
from cutline.core.tables.columns import Column, as_numbers, kind_of

NEARLY_UNIQUE = 0.9


def is_whole(column: Column) -> bool:
    if kind_of(column) != "number":
        return False
    values = column.to_numpy()
    return not any((part > np.floor(part)).any() for part in (values[:100], values))


def could_be_id(column: Column) -> bool:
    return kind_of(column) == "category" or is_whole(column)


def is_amount(values: Floats) -> bool:
    """Whether these distinct, sorted numbers are round, or thin out in tails as no counter does."""
    low, high = np.quantile(values, [0.25, 0.75])
    is_round = np.mean((values % 5 == 0) | (values % 10 == 9)) > 0.6
    return bool(values[0] < 0 or is_round or high - low < 0.3 * np.ptp(values))


def is_code(column: Column) -> bool:
    """Whether text looks like C-00123 rather than like a word or a sentence."""
    levels = pd.Series(column.cat.categories[:200])
    return bool(levels.str.fullmatch(r"\S*(\d.*\d|@)\S*").mean() > NEARLY_UNIQUE)


def is_nearly_unique(column: Column) -> bool:
    return bool(column.nunique() >= NEARLY_UNIQUE * column.count())


def names_rows(column: Column) -> bool:
    """Whether nearly every row has its own value, and that value is no measurement."""
    if column.count() < max(len(column) / 2, 10) or not could_be_id(column):
        return False
    if not is_nearly_unique(column):
        return False
    if kind_of(column) == "category" or names.says(names.ID, column.name):
        return True
    is_counter = column.max() - column.min() < 1.2 * column.nunique()
    return bool(is_counter or (column.is_monotonic_increasing and column.is_unique))


def first_copies(frame: pd.DataFrame) -> Ints:
    """For each row, the number of the first row that is identical to it."""
    if _are_distinct(frame):
        return np.arange(len(frame))
    codes = np.zeros(len(frame), dtype=np.int64)
    for _, column in frame.items():
        values, levels = pd.factorize(column, use_na_sentinel=False)
        codes, distinct = pd.factorize(codes * len(levels) + values)
        if len(distinct) == len(frame):
            return np.arange(len(frame))
    return np.unique(codes, return_index=True)[1][codes]


def _are_distinct(frame: pd.DataFrame) -> bool:
    """The quick way: rows whose first columns hash apart cannot be copies."""
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for _, column in frame.iloc[:, :6].items():
        values = as_numbers(column) + 0.0  # Or -0 and 0 would differ.
        values[np.isnan(values)] = np.inf
        hashes = (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15) + values.view(np.uint64)
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def originals(frame: pd.DataFrame, *needed: str) -> Bools:
    """The rows that are no copy of an earlier one, even under a new row number or ID."""
    telling = [n for n in frame.columns if n in needed or not _is_unique_id(frame[n])]
    return np.asarray(first_copies(frame[telling]) == np.arange(len(frame)))


def _is_unique_id(column: Column) -> bool:
    return column.head(1000).is_unique and names_rows(column) and column.is_unique


def repeats(first: Ints) -> int:
    return int((first != np.arange(len(first))).sum())


def repeats_by_chance(frame: pd.DataFrame) -> int:
    """How many rows would repeat if the columns were unrelated: many, for a few coarse columns."""
    random = np.random.default_rng(SEED)
    shuffled = {name: random.permutation(as_numbers(column)) for name, column in frame.items()}
    return repeats(first_copies(pd.DataFrame(shuffled, copy=False)))
