"""Exact nearest neighbours through faiss, in the shape that imbalanced-learn accepts."""

from typing import Any

import faiss
import numpy as np
from sklearn.base import BaseEstimator

from cutline.core.arrays import Array, Bools, Floats, Ints

SPARE = 3
SHARDS = 12
SIEVES, SIFTED_ROWS, FAST_KERNEL_COLUMNS, ROUNDING = 32, 12_000, 32, 1e-5
# One call cannot be interrupted.
PAIRS_PER_CALL = 300_000_000
# By default faiss takes some thousands of queries one by one, at a tenth of the speed.
faiss.cvar.distance_compute_blas_threshold = 500


def _search(queries: Array, points: Array, count: int) -> tuple[Array, Ints]:
    """The squared distances and the places of the nearest points, in single precision."""
    faiss.omp_set_num_threads(1)  # The folds fill the cores already.
    asked, known = (np.ascontiguousarray(rows, dtype=np.float32) for rows in (queries, points))
    parts = np.array_split(asked, 1 + len(asked) * len(known) // PAIRS_PER_CALL)
    distances, places = zip(*(faiss.knn(part, known, count) for part in parts), strict=True)
    return np.concatenate(distances), np.concatenate(places)


def nearest(queries: Floats, points: Floats, count: int) -> Ints:
    """faiss works in single precision, so a few spare candidates are ranked again in double."""
    is_large = min(len(queries), len(points)) >= SIFTED_ROWS
    suits = is_large and points.shape[1] <= FAST_KERNEL_COLUMNS and 2 * count <= SIEVES
    if suits and (sifted := _sifted(queries, points, count)) is not None:
        return sifted
    found = _search(queries, points, min(count + SPARE, len(points)))[1]
    distances = np.column_stack([_squared(queries, points[column]) for column in found.T])
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.asarray(np.take_along_axis(found, order, axis=1))


def _sifted(queries: Floats, points: Floats, count: int) -> Ints | None:
    """The same neighbours in half the time, or None where many rows are equally near.

    The nearest row of each shard, which the fast kernel finds, bounds how far the last neighbour
    can be. Only the few shards that come within that reach are looked through.
    """
    asked, known = (np.ascontiguousarray(rows, dtype=np.float32) for rows in (queries, points))
    least = np.array([_search(asked, known[s::SIEVES], 1)[0][:, 0] for s in range(SIEVES)])
    norms = (asked * asked).sum(axis=1)
    reach = np.partition(least, count - 1, axis=0)[count - 1]
    reach += ROUNDING * (1 + norms + reach)
    # One product of these gives the squared distance less the reach.
    left = np.column_stack([-2 * asked, np.ones_like(norms), norms - reach])
    right = np.column_stack([known, (known * known).sum(axis=1), np.ones(len(known), np.float32)])
    pairs = []
    for shard in range(SIEVES):
        near, own = np.flatnonzero(least[shard] <= reach), right[shard::SIEVES].T.copy()
        for rows in np.array_split(near, 1 + len(near) // 256):
            row, place = np.divmod(np.flatnonzero(left[rows] @ own <= 0), own.shape[1])
            if len(row) > 4 * 256:
                return None
            pairs.append((rows[row], place * SIEVES + shard))
    query, point = map(np.concatenate, zip(*pairs, strict=True))
    sizes = np.bincount(query, minlength=len(queries))
    if sizes.min() < count:
        return None
    order = np.lexsort((_squared(queries[query], points[point]), query))
    return np.asarray(point[order][(sizes.cumsum() - sizes)[:, None] + np.arange(count)])


def _squared(first: Floats, second: Floats) -> Floats:
    gap = first - second
    return np.asarray(np.einsum("ij,ij->i", gap, gap))


def closest(queries: Floats, points: Floats) -> tuple[Ints, Floats]:
    """The one nearest point and its squared distance, for which faiss has a far faster kernel."""
    found = _search(queries, points, 1)[1][:, 0]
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
