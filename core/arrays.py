"""Names for the arrays that flow through the core."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

SEED = 42


def spread(size: int, most: int) -> Ints:
    """At most `most` evenly spaced positions in `range(size)`, both ends included."""
    return np.arange(size) if size <= most else np.linspace(0, size - 1, most).astype(np.intp)


def case_control(labels: Bools, most: int) -> Ints:
    """At most `most` row numbers in file order, giving up negatives before positives."""
    if len(labels) <= most:
        return np.arange(len(labels))
    random = np.random.default_rng(SEED)
    positives = random.permutation(np.flatnonzero(labels))[: most // 2]
    negatives = random.permutation(np.flatnonzero(~labels))[: most - len(positives)]
    return np.sort(np.concatenate([positives, negatives]))
