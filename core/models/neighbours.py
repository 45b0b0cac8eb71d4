"""Exact nearest neighbours through faiss, in the shape that imbalanced-learn accepts."""

from typing import Any

import faiss
import numpy as np
from sklearn.base import BaseEstimator

from cutline.core.arrays import Bools, Floats, Ints

SPARE = 3
SHARDS = 12
# One call cannot be interrupted.
PAIRS_PER_CALL = 300_000_000
# By default faiss takes some thousands of queries one by one, at a tenth of the speed.
faiss.cvar.distance_compute_blas_threshold = 500


def _search(queries: Floats, points: Floats, count: int) -> Ints:
    faiss.omp_set_num_threads(1)  # The folds fill the cores already.
    asked, known = (np.ascontiguousarray(rows, dtype=np.float32) for rows in (queries, points))
    parts = np.array_split(asked, 1 + len(asked) * len(known) // PAIRS_PER_CALL)
    return np.concatenate([faiss.knn(part, known, count)[1] for part in parts])


def nearest(queries: Floats, points: Floats, count: int) -> Ints:
    """faiss works in single precision, so a few spare candidates are ranked again in double."""
    found = _search(queries, points, min(count + SPARE, len(points)))
    distances = np.column_stack([_squared(queries, points[column]) for column in found.T])
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.asarray(np.take_along_axis(found, order, axis=1))


def _squared(first: Floats, second: Floats) -> Floats:
    gap = first - second
    return np.asarray(np.einsum("ij,ij->i", gap, gap))


def closest(queries: Floats, points: Floats) -> tuple[Ints, Floats]:
    """The one nearest point and its squared distance, for which faiss has a far faster kernel."""
    found = _search(queries, points, 1)[:, 0]
    return found, _squared(queries, points[found])


def among_friends(points: Floats, labels: Bools, count: int) -> Bools:
    """Whether each row's `count` nearest neighbours all have its label.

    The nearest row of each shard is a lower bound on the friends that lie closer than the nearest
    enemy. That settles most rows early and with the fast kernel; the rest get a full search.
    """
    settled = np.zeros(len(labels), dtype=bool)
    for side in (labels, ~labels):
        own = np.ascontiguousarray(points[side])
        if len(own) <= count:
            continue
        enemy = closest(own, points[~side])[1]
        friends = np.zeros(len(own), dtype=int)
        for shard in range(min(SHARDS, len(own))):
            rows = np.flatnonzero(friends < count)
            found, distance = closest(own[rows], own[shard::SHARDS])
            # A row finds itself in its own shard, and so learns nothing there.
            friends[rows] += (distance < enemy[rows]) & (found * SHARDS + shard != rows)
        rows = np.flatnonzero(friends < count)
        last = nearest(own[rows], own, count + 1)[:, count]
        friends[rows[_squared(own[rows], own[last]) < enemy[rows]]] = count
        settled[side] = friends >= count
    return settled


def tomek_links(points: Floats, labels: Bools) -> tuple[Ints, Ints]:
    """Positive and negative rows that are each other's nearest neighbour, in pairs."""
    positives, negatives = np.flatnonzero(labels), np.flatnonzero(~labels)
    partner = negatives[closest(points[positives], points[negatives])[0]]
    mutual = positives[closest(points[partner], points[positives])[0]] == positives
    positives, partner = positives[mutual], partner[mutual]
    for _ in range(2):  # From each end in turn, no row of its own class may be closer.
        two = nearest(points[positives], points, 2)
        linked = (two == partner[:, None]).any(axis=1)
        positives, partner = partner[linked], positives[linked]
    return positives, partner


class Neighbours(BaseEstimator):  # type: ignore[misc]
    def __init__(self, n_neighbors: int) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, points: Floats, labels: object = None) -> "Neighbours":
        self.points_ = points
        return self

    def kneighbors(self, queries: Floats, return_distance: bool = False) -> Ints:
        return nearest(queries, self.points_, self.n_neighbors)

    def kneighbors_graph(self, queries: Floats) -> Any:
        raise NotImplementedError(
            "imbalanced-learn looks for this method; no sampler here calls it."
        )
