"""Find the cells that hold a value which the user has named, in any spelling."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Bools
from cutline.core.tables import dates, numbers
from cutline.core.tables.columns import Column, as_text, keys_of, kind_of, plain_code

MOST_CLASSES = 1_000


def has_value(column: Column, values: Sequence[str]) -> Bools:
    """Whether each typed cell is one of these. "" is a blank."""
    if kind_of(column) == "category":
        listed = _is_listed(pa.array(column.cat.categories, pa.string()), values)
        found = np.append(listed, False)[column.cat.codes.to_numpy()]
    elif kind_of(column) == "date":
        found = np.isin(column.to_numpy(), dates.listed(values))
    else:
        found = np.isin(column.to_numpy(), numbers.listed(tuple(values)))
    return found | column.isna().to_numpy() if "" in values else found


def without_values(cells: pa.Array, values: Sequence[str]) -> pa.Array:
    """The cells, with those that spell one of the values made blank."""
    if not (values and pa.types.is_string(cells.type)):
        return cells
    distinct = cells.dictionary_encode()
    listed = pa.array(_is_listed(distinct.dictionary, values))
    return pc.if_else(listed.take(distinct.indices), None, cells)


def _is_listed(levels: pa.Array, values: Sequence[str]) -> Bools:
    """7 stands for the code 007 only where no level is 7."""
    keys, wanted = keys_of(levels).to_pylist(), set(keys_of(values).to_pylist())
    absent = set(map(plain_code, wanted.difference(keys)))
    return np.array([k in wanted or (bool(absent) and plain_code(k) in absent) for k in keys], bool)


def value_counts(column: Column) -> dict[str, int]:
    """The commonest values as text, with how often they occur. With too many, one extra."""
    counts = column.value_counts().head(MOST_CLASSES + 1)
    counts = counts[counts > 0]
    if kind_of(column) == "number":
        labels = as_text(pa.array(counts.index.to_numpy(dtype=float))).to_pylist()
    else:
        labels = [str(label).removesuffix(" 00:00:00") for label in counts.index]
    return dict(zip(labels, counts.tolist(), strict=True))
