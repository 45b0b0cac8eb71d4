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


def window_minima(values: Floats, firsts: Ints, ends: Ints) -> Floats:
    """The least of `values[first:end]` for each window, from two spans of 2, 4, 8 or so on."""
    if not firsts.any():
        return np.asarray(np.minimum.accumulate(values)[ends - 1])
    minima, powers = np.empty(len(firsts)), np.frexp(ends - firsts)[1] - 1
    for power in range(powers.max() + 1):
        own, span = powers == power, 2**power
        minima[own] = np.minimum(values[firsts[own]], values[ends[own] - span])
        values = np.minimum(values[:-span], values[span:])
    return minima
