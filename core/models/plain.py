"""Each named model, once fitted, as plain numbers that score without the library that made them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from scipy.special import expit

from cutline.core.arrays import Array, Floats, Ints
from cutline.core.models.forests import Forest, nodes_of
from cutline.core.models.trees import Trees


class Linear(Struct, frozen=True, tag=True):
    coefficients: tuple[float, ...]
    intercept: float

    def __call__(self, points: Floats) -> Floats:
        # Not BLAS, whose rounding depends on where a row stands in its batch.
        terms = np.multiply(points, self.coefficients, order="C")
        return np.asarray(expit(terms.sum(axis=1) + self.intercept))


class Boosted(Struct, frozen=True, tag=True):
    trees: Trees

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(expit(self.trees(points)))


PlainModel: TypeAlias = Linear | Boosted | Forest


def plain(model: str, estimator: Any) -> PlainModel:
    """From the fitted estimator of this name, or from anything with the same attributes."""
    return _CONVERTERS[model](estimator)


def _event_shares(tree: Any, columns: Ints | None = None) -> Array:
    return nodes_of(tree, columns, tree.value[:, 0, -1])


def _bagged(bagging: Any) -> list[tuple[Any, Ints]]:
    """What follows each bag's sampler, and the columns that it saw."""
    bags = zip(bagging.estimators_, bagging.estimators_features_, strict=True)
    return [(pipeline.steps[-1][1], columns) for pipeline, columns in bags]


def _votes(ensemble: Any) -> Forest:
    """Each bag is AdaBoost's weighted vote (SAMME), for the event or against it."""
    trees, sizes = [], []
    for boost, columns in _bagged(ensemble):
        weights = 2 * boost.estimator_weights_ / boost.estimator_weights_.sum()
        for stump, weight in zip(boost.estimators_, weights, strict=False):
            is_for = stump.tree_.value[:, 0].argmax(axis=1) == 1
            trees.append(nodes_of(stump.tree_, columns, np.where(is_for, weight, -weight)))
        sizes.append(len(boost.estimators_))
    return Forest.of(trees, "votes", tuple(sizes))


def _isolating(forest: Any) -> Forest:
    """A leaf's say is its depth, over the depth that is usual (Liu, Ting and Zhou, 2008)."""
    trees = []
    for tree in (each.tree_ for each in forest.estimators_):
        depths = np.zeros(len(tree.feature))
        for node in np.flatnonzero(tree.children_left >= 0):
            depths[[tree.children_left[node], tree.children_right[node]]] = depths[node] + 1
        usual = _usual_depth(tree.n_node_samples)
        trees.append(nodes_of(tree, None, (depths + usual) / usual[0]))
    return Forest.of(trees, "isolation")


def _usual_depth(rows: Array) -> Floats:
    harmonic = np.log((rows - 1).clip(1)) + np.euler_gamma
    return np.where(rows > 2, 2 * harmonic - 2 * (rows - 1) / rows, rows - 1)


def _forest(forest: Any) -> Forest:
    return Forest.of([_event_shares(each.tree_) for each in forest.estimators_])


_CONVERTERS: dict[str, Callable[[Any], PlainModel]] = {
    "logistic": lambda fit: Linear(tuple(fit.coef_[0].tolist()), fit.intercept_.item()),
    "forest": _forest,
    "boosting": lambda fit: Boosted(Trees.of(fit, len(fit._predictors))),
    "balanced_forest": _forest,
    "balanced_bagging": lambda fit: Forest.of(
        [_event_shares(each.tree_, columns) for each, columns in _bagged(fit)]
    ),
    "easy_ensemble": _votes,
    "isolation_forest": _isolating,
}
