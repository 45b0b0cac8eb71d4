"""Find the column that names a customer, patient or card with several rows."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Bools, Floats, Ints, spread
from cutline.core.dataset import names
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.identity import could_be_id, is_amount, is_code, originals
from cutline.core.tables.columns import Column, Kind, as_numbers, key_of, kind_of
from cutline.core.tables.numbers import BLANKS

Witness: TypeAlias = tuple[Kind, Floats]

LEAST_ENTITIES = 20
# A list to look things up in, such as of wards or products, has at most this many entries.
MOST_LOOKUPS = 100
SMALL_ENTITY = 30
MOST_PAIRS = 20_000
MOST_WITNESSES = 30
NOBODY = (*BLANKS, "0", "-1", "guest", "anonymous")


def entity_columns(dataset: Dataset) -> list[str]:
    """The one to split by, and then those that nest in it, which would tell a model nothing.

    The user's word counts most, then a name such as `patient_nbr`, then being the finest. A small
    entity that holds the chosen one, as customers hold cards, takes its place.
    """
    frame, types = dataset.frame, dict(dataset.roles.types)
    columns = dict.fromkeys((*dataset.ids, *dataset.roles.drop, *dataset.features))
    possible = [
        name
        for name in columns
        if name not in (dataset.target, dataset.score, dataset.roles.time)
        and (types[name] == "id" if name in types else _could_name_entities(frame[name]))
    ]
    if not possible:
        return []
    # Copies of a row are set aside, or any column would seem to recur.
    rows = np.flatnonzero(originals(frame))
    others = {
        n: (kind_of(frame[n]), as_numbers(frame[n])) for n in dataset.features[:MOST_WITNESSES]
    }
    found = {name: count for name in possible if (count := _entities(dataset, name, rows, others))}
    if not found:
        return []
    first = max(found, key=lambda n: (n in types, names.says(names.ENTITY, n), found[n]))
    owners = [
        name
        for name, count in found.items()
        if dataset.rows / SMALL_ENTITY <= count < 0.9 * found[first] and _nests(frame, first, name)
    ]
    group = min(owners, key=found.__getitem__, default=first)
    inside = [name for name in found if name != group and _nests(frame, name, group)]
    return [group, *(name for name in inside if kind_of(frame[name]) == "category")]


def entity_numbers(column: Column) -> Floats:
    """The column as numbers, blank where it stands for nobody, as NULL or a guest's 0 does."""
    values, head = as_numbers(column), column.iloc[spread(len(column), 2000)].value_counts().head(1)
    for value, count in head.items():
        if count > 0.05 * min(len(column), 2000) + 5 and key_of(value) in NOBODY:
            return np.where(column == value, np.nan, values)
    return values


def _nests(frame: pd.DataFrame, inner: str, outer: str) -> bool:
    return bool(frame.groupby(inner, observed=True)[outer].nunique().max() == 1)


def _could_name_entities(column: Column) -> bool:
    if names.says(names.ID, column.name):
        return could_be_id(column)
    if names.says(names.MEASURE, column.name) or not could_be_id(column):
        return False
    if kind_of(column) == "category":
        return len(column.cat.categories) >= LEAST_ENTITIES
    values = np.sort(column.dropna().unique())
    return len(values) >= LEAST_ENTITIES and not is_amount(values)


def _entities(dataset: Dataset, name: str, rows: Ints, others: dict[str, Witness]) -> int:
    """How many entities the column names, or 0 for an ordinary category or measurement."""
    column = dataset.frame[name]
    values = entity_numbers(column)[rows]
    rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
    sizes = pd.Series(values).value_counts(sort=False).to_numpy()
    if not LEAST_ENTITIES <= len(sizes) < len(rows) or len(rows) < dataset.rows / 4:
        return 0
    if (name, "id") in dataset.roles.types or names.says(names.ENTITY, name):
        return len(sizes)
    if names.says(names.CODE, name) or sizes.max() > max(0.05 * len(rows), 2 * sizes.mean()):
        return 0
    is_small = sizes.mean() <= SMALL_ENTITY
    is_text = kind_of(column) == "category"
    is_id = names.says(names.ID, name) or (is_text and is_code(column))
    is_many = is_small and len(sizes) > MOST_LOOKUPS
    if is_many and (is_id or (is_text and _share_outcomes(values, dataset.labels[rows]))):
        return len(sizes)
    if name in dataset.ids:
        return 0
    witnesses = [witness for other, witness in others.items() if other != name]
    is_entity = _has_like_rows(dataset, rows, values, witnesses, is_small=is_small)
    return len(sizes) if is_entity or _is_panel(rows, values, witnesses) else 0


def _share_outcomes(values: Floats, labels: Bools) -> bool:
    """Whether a positive's fellow rows are positive far more often than other rows are."""
    codes = values.astype(np.intp)
    fellows, events = (np.bincount(codes, side)[codes[labels]] - 1 for side in (None, labels))
    shared, rate = events.sum(), labels.mean()
    expected = rate * fellows.sum()
    is_real = shared - expected > 6 * np.sqrt(2 * expected + 2)
    return bool(is_real and shared - expected > 0.1 * (1 - rate) * fellows.sum())


def _has_like_rows(
    dataset: Dataset, rows: Ints, values: Floats, witnesses: list[Witness], *, is_small: bool
) -> bool:
    """Rows of one entity are far more alike than rows of the next value along. For a measurement
    such as age, the same value and the next are about equally alike."""
    order = np.argsort(values + np.random.default_rng(SEED).random(len(rows)) / 2)
    same = np.diff(values[order]) == 0
    # One pair of each kind at the end of each value, so that both cover the same range.
    ends = np.flatnonzero(same[:-1] & ~same[1:])
    if len(ends) < LEAST_ENTITIES / 2:
        return False
    ends = ends[spread(len(ends), MOST_PAIRS)]
    triples = rows[order[np.concatenate([ends, ends + 1, ends + 2])]]
    if _is_shared(dataset.labels[triples].astype(float), below=0.8 if is_small else 0.5):
        return True
    if not is_small or len(witnesses) < 2:
        return False
    shared = sum(
        _is_shared(numbers[triples], below=0.25, exact=kind == "category")
        for kind, numbers in witnesses
    )
    return shared >= max(2, len(witnesses) / 3)


def _is_shared(triples: Floats, *, below: float, exact: bool = False) -> bool:
    """Whether the first two of each three, which share a value, differ clearly less than the last
    two, which do not."""
    gaps = np.nan_to_num(np.abs(np.diff(triples.reshape(3, -1), axis=0)))
    within, across = (gaps > 0).astype(float) if exact else gaps
    noise = np.sqrt(2 * np.concatenate([within, across]).var() / len(within))
    return bool(within.mean() < below * across.mean() and across.mean() - within.mean() > 4 * noise)


def _is_panel(rows: Ints, values: Floats, witnesses: list[Witness]) -> bool:
    """Whether each value's rows stand together, with a date or a counter that runs up through them
    and then starts again, as in a log of machines or of visits."""
    same = np.diff(values) == 0
    if (~same).sum() + 1 != len(pd.unique(values)) or same.mean() < 0.6:
        return False
    for kind, numbers in witnesses:
        steps = np.diff(numbers[rows])
        is_counter = kind == "date" or (kind == "number" and not (steps % 1 > 0).any())
        if is_counter and (steps[same] > 0).mean() > 0.99 and (steps[~same] < 0).mean() > 0.5:
            return True
    return False
