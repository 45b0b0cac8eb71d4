"""Tell the columns that name a row or an entity from those that describe it."""

import re

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Ints
from cutline.core.tables.columns import Column, as_numbers, kind_of

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|udi|key)$|^id[\W_]|^(index|row|unnamed: 0)$"
    r"|^(customer|client|patient|card|account|user|member|subject|device|policy|order)"
    r"[\W_]?(id|no|nr|num|number|code)?$)|[a-z]I[dD]$"
)
NEARLY_UNIQUE = 0.9


def is_whole(column: Column) -> bool:
    values = column.dropna().to_numpy()
    return kind_of(column) == "number" and bool((values == np.round(values)).all())


def could_be_id(column: Column) -> bool:
    return kind_of(column) == "category" or (is_whole(column.head(100)) and is_whole(column))


def is_code(column: Column) -> bool:
    """Whether text looks like C-00123 rather than like a word or a sentence."""
    levels = pd.Series(column.cat.categories[:200])
    return bool(levels.str.fullmatch(r"\S*(\d.*\d|@)\S*").mean() > NEARLY_UNIQUE)


def names_rows(column: Column) -> bool:
    """Whether nearly every row has its own value, and that value is no measurement."""
    if column.count() < max(len(column) / 2, 10) or not could_be_id(column):
        return False
    distinct = column.nunique()
    if distinct < NEARLY_UNIQUE * column.count():
        return False
    if kind_of(column) == "category" or ID_NAME.search(str(column.name)):
        return True
    is_counter = column.max() - column.min() < 1.2 * distinct
    return bool(is_counter or (column.is_monotonic_increasing and column.is_unique))


def first_copies(frame: pd.DataFrame) -> Ints:
    """For each row, the number of the first row that is identical to it."""
    codes = np.zeros(len(frame), dtype=np.int64)
    for _, column in frame.items():
        values, levels = pd.factorize(column, use_na_sentinel=False)
        codes, distinct = pd.factorize(codes * len(levels) + values)
        if len(distinct) == len(frame):
            return np.arange(len(frame))
    return np.unique(codes, return_index=True)[1][codes]


def repeats(first: Ints) -> int:
    return int((first != np.arange(len(first))).sum())


def repeats_by_chance(frame: pd.DataFrame) -> int:
    """How many rows would repeat if the columns were unrelated: many, for a few coarse columns."""
    random = np.random.default_rng(SEED)
    shuffled = {name: random.permutation(as_numbers(column)) for name, column in frame.items()}
    return repeats(first_copies(pd.DataFrame(shuffled, copy=False)))
