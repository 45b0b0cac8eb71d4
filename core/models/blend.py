"""The default model: logistic regression and boosted trees, mixed in log odds.

Every choice that looks at labels is made on a part of the training rows, so the scores of held-out
rows stay honest.
"""

from typing import Any

import numpy as np
from msgspec import Struct, structs
from scipy.special import expit, logit

from cutline.core.arrays import SEED, Floats, Ints, spread
from cutline.core.models.resampling import Resampled
from cutline.core.models.trees import MOST_LEAVES, Trees

CLIP = 5.0
PENALTIES = np.array([0.01, 0.05, 0.25, 1.25])
MIXES = np.linspace(0, 1, 11)
# What to believe where the validation rows say little. `FEW` positives halve the trees' share.
LOG_PENALTY_PRIOR = np.log(0.2), 2.0
TREE_SHARE, MIX_SPREAD, FEW = 0.9, 0.3, 10
LEAST_ROUNDS, MOST_ROUNDS = 30, 400
MOST_GAPS, MOST_PAIRED, RELATED = 6, 600, 0.7
# With this many positives, the validation rows are not worth a second fit.
PLENTY = 1_000


class Blend(Struct, frozen=True):
    """Works on encoded points, in which feature `i` is the columns from `starts[i]` to the next.

    The trees see each number, each category as its effect in the regression, and the `gaps`
    between closely related numbers, such as billed and paid, which trees find hard to learn.
    """

    coefficients: tuple[float, ...]
    intercept: float
    starts: tuple[int, ...]
    gaps: tuple[tuple[int, int, float], ...]
    trees: Trees = Trees(0.0, ())
    tree_share: float = 0.0
    shift: float = 0.0

    def predict_proba(self, points: Floats) -> Floats:
        linear, trees = self._linear(points), self.trees(self.tree_inputs(points))
        risk = expit(linear + self.tree_share * (trees - linear) + self.shift)
        return np.column_stack([1 - risk, risk])

    def _linear(self, points: Floats) -> Floats:
        # Not BLAS, whose rounding depends on where a row stands in its batch.
        terms = np.clip(points, -CLIP, CLIP, order="C", dtype=float)
        terms *= self.coefficients
        return np.asarray(terms.sum(axis=1) + self.intercept)

    def tree_inputs(self, points: Floats) -> Floats:
        starts, weights = np.array(self.starts), np.array(self.coefficients)
        is_category = np.diff(starts) > 2
        effects = (
            points[:, first:end] @ weights[first:end]
            for first, end in zip(starts[:-1][is_category], starts[1:][is_category], strict=True)
        )
        gaps = (points[:, one] - sign * points[:, other] for one, other, sign in self.gaps)
        numbers = (
            points[:, np.repeat(~is_category, np.diff(starts))] if is_category.any() else points
        )
        return np.column_stack([numbers, *extra]) if (extra := [*effects, *gaps]) else numbers


def fit_blend(whole: Resampled, inner: Resampled, check: Resampled, starts: Ints) -> Blend:
    """Choose the penalty, the rounds and the mix by how `inner` foretells `check`.

    Args:
        whole: The training rows, encoded.
        inner: A part of them, to try settings on.
        check: The real rows that are not in that part.
        starts: Where each feature's encoded columns begin.

    Returns:
        The blend, with more leaves and a quicker pace for more positives.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    origins, first = np.unique(whole.origin, return_index=True)
    real = whole.labels[first[origins >= 0]]
    positives = int(min(real.sum(), (~real).sum()))
    is_plenty = positives >= PLENTY
    final = inner if is_plenty else whole

    regression = LogisticRegression(max_iter=200, tol=1e-3, warm_start=True)
    tried, checked = inner.points.clip(-CLIP, CLIP), check.points.clip(-CLIP, CLIP)
    penalties = PENALTIES[-2:-1] if positives > 100 * len(starts) else PENALTIES
    linear = np.array(
        [
            _fit(regression.set_params(C=c), tried, inner).decision_function(checked)
            for c in penalties
        ]
    )
    belief = _posterior(check, linear, np.log(penalties), LOG_PENALTY_PRIOR)
    regression.set_params(C=np.exp(belief @ np.log(penalties)))
    _fit(regression, tried if is_plenty else final.points.clip(-CLIP, CLIP), final)
    coefficients, intercept = tuple(regression.coef_[0].tolist()), regression.intercept_.item()
    blend = Blend(
        coefficients,
        intercept,
        tuple(starts.tolist()),
        _gaps(final.points, starts, regression.coef_[0]),
    )

    del tried
    inputs, checked = blend.tree_inputs(inner.points), blend.tree_inputs(check.points)
    booster = HistGradientBoostingClassifier(
        learning_rate=0.12 if is_plenty else 0.08,
        max_iter=MOST_ROUNDS,
        max_leaf_nodes=int(np.clip(positives**0.5 / 1.5, 4, MOST_LEAVES)),
        min_samples_leaf=20 if is_plenty else 8,
        l2_regularization=3.0,
        max_features=min(0.4, 20 / inputs.shape[1]),
        max_bins=31 if inputs.shape[1] > 100 else 127 if is_plenty else 255,
        early_stopping=True,
        n_iter_no_change=10 if is_plenty else LEAST_ROUNDS,
        random_state=SEED,
    )
    validation = {"X_val": checked, "y_val": check.labels, "sample_weight_val": check.weights}
    best = int(_fit(booster, inputs, inner, **validation).validation_score_.argmax())
    rounds = max(best, 1 if is_plenty else LEAST_ROUNDS)
    trees, average = Trees.of(booster, rounds), belief @ linear
    mixed = average + MIXES[:, None] * (trees(checked) - average)
    prior = TREE_SHARE * positives / (positives + FEW), MIX_SPREAD
    belief = _posterior(check, mixed, MIXES, prior)
    shift = 0.0
    if not is_plenty:
        del inputs
        booster.set_params(max_iter=round(1.15 * rounds), early_stopping=False)
        trees = Trees.of(_fit(booster, blend.tree_inputs(final.points), final), booster.max_iter)
        shift = _shortfall(check, belief @ mixed) * FEW / (FEW + positives / 5)
    return structs.replace(blend, trees=trees, tree_share=float(belief @ MIXES), shift=shift)


def _shortfall(check: Resampled, log_odds: Floats) -> float:
    """A model that has learned its few positives by heart gives new rows too little risk."""
    rate, mean = (
        np.average(each, weights=check.weights) for each in (check.labels, expit(log_odds))
    )
    return float(np.clip(logit(rate) - logit(mean), -1, 1))


def _fit(estimator: Any, points: Floats, rows: Resampled, **options: Any) -> Any:
    return estimator.fit(points, rows.labels, sample_weight=rows.weights, **options)


def _posterior(
    check: Resampled, log_odds: Floats, settings: Floats, prior: tuple[float, float]
) -> Floats:
    """How much to believe each setting, given its log odds for the rows. Averaging over them is
    steadier than taking the best (Hoeting et al., 1999)."""
    losses = np.logaddexp(0, log_odds) - check.labels * log_odds
    surprise = (losses if check.weights is None else losses * check.weights).sum(axis=1)
    surprise += ((settings - prior[0]) / prior[1]) ** 2 / 2
    belief = np.exp(surprise.min() - surprise)
    return np.asarray(belief / belief.sum())


def _gaps(points: Floats, starts: Ints, effects: Floats) -> tuple[tuple[int, int, float], ...]:
    """The most closely correlated pairs of measurements, with the sign of their correlation."""
    sample, first = points[spread(len(points), 2_000)], starts[:-1][np.diff(starts) <= 2]
    first = np.sort(first[np.argsort(-np.abs(effects[first]), kind="stable")[:MOST_PAIRED]])
    first = first[(np.diff(np.sort(sample[:, first], axis=0), axis=0) > 0).sum(axis=0) >= 10]
    if len(first) < 2:
        return ()
    related = np.triu(np.corrcoef(sample[:, first].T), 1)
    ones, others = np.nonzero(np.abs(related) > RELATED)
    closest = np.argsort(-np.abs(related[ones, others]), kind="stable")[:MOST_GAPS]
    return tuple(
        (int(first[one]), int(first[other]), float(np.sign(related[one, other])))
        for one, other in zip(ones[closest], others[closest], strict=True)
    )
