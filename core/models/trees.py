"""Boosted trees as plain numbers, which no library upgrade can break."""

from typing import Any

import numpy as np
from msgspec import Struct
from propcache import cached_property

from cutline.core.arrays import Array, Floats

MOST_LEAVES = 32
BLOCK_CELLS = 2**17


class Tree(Struct, frozen=True, array_like=True):
    """`leaves` run from left to right.

    A split is a column, a threshold, and the first and last leaf of its left branch, which a row
    takes if its value is at most the threshold.
    """

    leaves: tuple[float, ...]
    splits: tuple[tuple[int, float, int, int], ...]

    @classmethod
    def of(cls, nodes: Array) -> "Tree":
        """From the nodes of one of scikit-learn's histogram trees."""
        names = ["is_leaf", "value", "feature_idx", "num_threshold", "left", "right"]
        rows, leaves, splits = nodes[names].tolist(), [], []

        def visit(place: int) -> None:
            is_leaf, value, column, threshold, left, right = rows[place]
            if is_leaf:
                return leaves.append(value)
            first = len(leaves)
            visit(left)
            splits.append((column, threshold, first, len(leaves) - 1))
            return visit(right)

        visit(0)
        return cls(tuple(leaves), tuple(splits))


class Trees(Struct, frozen=True, dict=True):
    """A sum of trees, in log odds."""

    start: float
    trees: tuple[Tree, ...]

    @classmethod
    def of(cls, booster: Any, rounds: int) -> "Trees":
        """The first rounds of a fitted `HistGradientBoostingClassifier`."""
        trees = (Tree.of(predictor.nodes) for (predictor,) in booster._predictors[:rounds])
        return cls(booster._baseline_prediction.item(), tuple(trees))

    def __call__(self, points: Floats) -> Floats:
        """By QuickScorer (Lucchese et al., 2015): each column's value rules out some leaves of
        every tree at once, and the leftmost that remains is the row's."""
        leaves, step = self._leaves, BLOCK_CELLS // len(self.trees)
        sums, starts = np.empty(len(points)), np.arange(len(leaves)) * leaves.shape[1] - 1
        passed = [
            (masks, _passed(cuts, points[:, at])) for at, (cuts, masks) in self._tables.items()
        ]
        for first in range(0, len(points), step):
            block = slice(first, first + step)
            left = ~np.zeros((len(sums[block]), len(leaves)), dtype=self._bits)
            for masks, counts in passed:
                left &= masks.take(counts[block], axis=0)
            left ^= left - 1  # As many bits as there are leaves up to the row's.
            sums[block] = leaves.take(starts + np.bitwise_count(left)).sum(axis=1)
        return sums + self.start

    @cached_property
    def _leaves(self) -> Floats:
        leaves = np.zeros((len(self.trees), max(len(tree.leaves) for tree in self.trees)))
        for row, tree in zip(leaves, self.trees, strict=True):
            row[: len(tree.leaves)] = tree.leaves
        return leaves

    @cached_property
    def _bits(self) -> np.dtype[Any]:
        return np.min_scalar_type(2 ** self._leaves.shape[1] - 1)

    @cached_property
    def _tables(self) -> dict[int, tuple[Floats, Array]]:
        """For each column its thresholds, and the leaves that remain once so many are passed."""
        splits = [(n, *split) for n, tree in enumerate(self.trees) for split in tree.splits]
        tree, column, threshold, first, last = np.array(splits).reshape(-1, 5).T
        kept = ~(2 ** (last + 1) - 2**first).astype(self._bits)
        tables = {}
        for each in np.unique(column):
            own = column == each
            thresholds, place = np.unique(threshold[own], return_inverse=True)
            masks = ~np.zeros((len(thresholds) + 1, len(self.trees)), dtype=self._bits)
            np.bitwise_and.at(masks, (place + 1, tree[own].astype(np.intp)), kept[own])
            tables[int(each)] = thresholds, np.bitwise_and.accumulate(masks)
        return tables


def _passed(thresholds: Floats, values: Floats) -> Array:
    """How many thresholds lie below each value. In order, that is found three times as fast."""
    if len(values) < 100:
        return thresholds.searchsorted(values)
    order, counts = values.argsort(), np.empty(len(values), np.int16)
    counts[order] = thresholds.searchsorted(values.take(order))
    return counts
