"""Forests of any depth as plain arrays, which no library upgrade can break."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from propcache import cached_property
from scipy.special import expit

from cutline.core.arrays import Array, Floats, Ints

NODE = np.dtype([("column", "<i4"), ("left", "<i4"), ("right", "<i4"), ("value", "<f8")])
LEAF = -1
BLOCK_ROWS, BLOCK_PATHS = 8_192, 32_768
STEPS_BETWEEN_CHECKS = 4


def nodes_of(tree: Any, columns: Ints | None, leaf_values: Floats) -> Array:
    """From scikit-learn's tree, which saw only these `columns` if they are given."""
    nodes, is_leaf = np.empty(len(leaf_values), NODE), tree.children_left < 0
    column = tree.feature if columns is None else columns[tree.feature.clip(0)]
    nodes["column"] = np.where(is_leaf, LEAF, column)
    nodes["left"], nodes["right"] = tree.children_left, tree.children_right
    nodes["value"] = np.where(is_leaf, leaf_values, tree.threshold)
    return nodes


class _Paths(NamedTuple):
    """All trees' nodes in one row. Node `n` leads to `children[2n]` or `children[2n + 1]`."""

    roots: Ints
    columns: Ints
    values: Floats
    children: Ints
    is_leaf: Array


class Forest(Struct, frozen=True, tag=True, dict=True):
    """Each tree is an array of `NODE`s, the root first.

    A row goes left if its value, in single precision, is at most the node's. A leaf's value is its
    say. The score is the "mean" say; for "isolation", 2 to the minus that; and for "votes", the
    mean over committees of so many trees each, whose says add up to log odds.
    """

    trees: tuple[bytes, ...]
    link: Literal["mean", "isolation", "votes"] = "mean"
    committees: tuple[int, ...] = ()

    @classmethod
    def of(cls, trees: Sequence[Array], *how: Any) -> "Forest":
        return cls(tuple(nodes.tobytes() for nodes in trees), *how)

    def __call__(self, points: Floats) -> Floats:
        blocks = np.array_split(points, 1 + len(points) // BLOCK_ROWS)
        return np.concatenate([self._linked(self._says(block)) for block in blocks])

    def _linked(self, says: Floats) -> Floats:
        if self.link == "votes":
            committees = np.split(says, np.cumsum(self.committees)[:-1])
            return _in_turn(expit([_in_turn(each) for each in committees])) / len(committees)
        mean = _in_turn(says) / len(says)
        return mean if self.link == "mean" else np.exp2(-mean)

    def _says(self, points: Floats) -> Floats:
        """One row for each tree. A few trees are walked at a time, to stay in the cache."""
        roots = self._paths.roots
        cells = np.ascontiguousarray(points, dtype=np.float32).astype(float)
        groups = np.array_split(roots, min(len(roots), 1 + len(roots) * len(cells) // BLOCK_PATHS))
        return np.concatenate([self._walk(group, cells) for group in groups])

    def _walk(self, roots: Ints, points: Floats) -> Floats:
        paths, (rows, width), cells = self._paths, points.shape, points.ravel()
        node, start = roots.repeat(rows), np.tile(np.arange(rows) * width, len(roots))
        says, walking = np.empty(len(node)), np.arange(len(node))
        while len(node):
            for _ in range(STEPS_BETWEEN_CHECKS):
                goes_right = cells.take(start + paths.columns.take(node)) > paths.values.take(node)
                node = paths.children.take(2 * node + goes_right)
            says[walking] = paths.values.take(node)
            on = np.flatnonzero(~paths.is_leaf.take(node))
            node, start, walking = node.take(on), start.take(on), walking.take(on)
        return says.reshape(len(roots), rows)

    @cached_property
    def _paths(self) -> _Paths:
        nodes = np.frombuffer(b"".join(self.trees), NODE)
        sizes = np.array([len(tree) // NODE.itemsize for tree in self.trees])
        roots, here, is_leaf = sizes.cumsum() - sizes, np.arange(len(nodes)), nodes["column"] < 0
        children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
        if ((children <= here[:, None]) | (children >= len(nodes)))[~is_leaf].any():
            raise ValueError("A tree leads back to itself, or nowhere.")
        children[is_leaf] = here[is_leaf, None]
        columns = nodes["column"].clip(0).astype(np.intp)
        return _Paths(roots, columns, nodes["value"].copy(), children.ravel(), is_leaf)


def _in_turn(rows: Floats) -> Floats:
    """Unlike `sum`, it rounds alike however many cases there are."""
    return np.asarray(rows.cumsum(axis=0)[-1])
