"""Find the column that names a customer, patient or card with several rows."""

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Floats, Ints, spread
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.identity import ID_NAME, could_be_id, first_copies, is_code
from cutline.core.tables.columns import as_numbers, kind_of

LEAST_ENTITIES = 20
SMALL_ENTITY = 30
MOST_PAIRS = 20_000
MOST_WITNESSES = 30


def entity_columns(dataset: Dataset) -> list[str]:
    """The one to split by comes first: the finest, unless it nests in another small entity, as
    cards do in customers. Copies of a row are set aside, or any column would seem to recur."""
    frame, columns = dataset.frame, (*dataset.ids, *dataset.roles.drop, *dataset.features)
    if not (names := [name for name in columns if could_be_id(frame[name])]):
        return []
    originals = np.flatnonzero(first_copies(frame) == np.arange(dataset.rows))
    found = {name: count for name in names if (count := _entities(dataset, name, originals))}
    finest_first = sorted(found, key=lambda name: -found[name])
    owners = [
        name
        for name in finest_first[1:]
        if dataset.rows / found[name] <= SMALL_ENTITY
        and frame.groupby(finest_first[0], observed=True)[name].nunique().max() == 1
    ]
    return list(dict.fromkeys(owners[-1:] + finest_first))


def _entities(dataset: Dataset, name: str, rows: Ints) -> int:
    """How many entities the column names, or 0 for an ordinary category or measurement."""
    column = dataset.frame[name]
    values = as_numbers(column)[rows]
    rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
    sizes = pd.Series(values).value_counts(sort=False).to_numpy()
    if not LEAST_ENTITIES <= len(sizes) < len(rows) or len(rows) < dataset.rows / 4:
        return 0
    is_text = kind_of(column) == "category"
    if ID_NAME.search(name) or (is_text and is_code(column) and sizes.mean() <= SMALL_ENTITY):
        return len(sizes)
    if name in dataset.ids or sizes.max() > max(0.05 * len(rows), 2 * sizes.mean()):
        return 0
    # Rows of one entity are far more alike than rows of the next value along; for a measurement
    # such as age, the same value and the next are about equally alike.
    order = np.lexsort((np.random.default_rng(SEED).random(len(rows)), values))
    same = np.diff(values[order]) == 0
    # One pair of each kind at the end of each value, so that both cover the same range.
    ends = np.flatnonzero(same[:-1] & ~same[1:])
    if len(ends) < LEAST_ENTITIES / 2:
        return 0
    ends = ends[spread(len(ends), MOST_PAIRS)]
    pairs = [(rows[order[start]], rows[order[start + 1]]) for start in (ends, ends + 1)]
    if _is_shared(
        dataset.labels.astype(float), pairs, below=0.5 if sizes.mean() > SMALL_ENTITY else 0.8
    ):
        return len(sizes)
    witnesses = [other for other in dataset.features if other != name][:MOST_WITNESSES]
    if sizes.mean() > SMALL_ENTITY or len(witnesses) < 2:
        return 0
    shared = sum(
        _is_shared(
            as_numbers(dataset.frame[other]),
            pairs,
            below=0.25,
            exact=kind_of(dataset.frame[other]) == "category",
        )
        for other in witnesses
    )
    return len(sizes) if shared >= max(2, len(witnesses) / 3) else 0


def _is_shared(
    values: Floats, pairs: list[tuple[Ints, Ints]], *, below: float, exact: bool = False
) -> bool:
    """Whether pairs within a value differ clearly less than pairs across neighbouring values."""
    gaps = [np.nan_to_num(np.abs(values[first] - values[second])) for first, second in pairs]
    within, across = ((gap > 0).astype(float) if exact else gap for gap in gaps)
    pooled = np.concatenate([within, across]).var()
    noise = np.sqrt(pooled / len(within) + pooled / len(across))
    return bool(within.mean() < below * across.mean() and across.mean() - within.mean() > 4 * noise)
