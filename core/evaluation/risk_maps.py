"""Maps from a score to a risk. Each is plain data, so a policy can store it."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy
from msgspec import Struct
from scipy.special import expit, logit

from cutline.core.arrays import Bools, Floats

MOST_POINTS = 4_000


class Unchanged(Struct, frozen=True, tag=True):
    def __call__(self, scores: Floats) -> Floats:
        return np.clip(scores, 0, 1)


class Sigmoid(Struct, frozen=True, tag=True):
    """Scores from 0 to 1 are kept within `bounds` and enter as logits; others as they are."""

    slope: float
    intercept: float
    bounds: tuple[float, float] | None

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(expit(self.slope * _linked(scores, self.bounds) + self.intercept))


class Isotonic(Struct, frozen=True, tag=True):
    scores: tuple[float, ...]
    risks: tuple[float, ...]

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, self.scores, self.risks))


RiskMap: TypeAlias = Unchanged | Sigmoid | Isotonic


def _linked(scores: Floats, bounds: tuple[float, float] | None) -> Floats:
    return scores if bounds is None else np.asarray(logit(np.clip(scores, *bounds)))


def logit_bounds(scores: Floats) -> tuple[float, float]:
    """Exact zeros and ones sit half a step beyond the most extreme other score."""
    inside = scores[(scores > 0) & (scores < 1)]
    low, high = (inside.min(), inside.max()) if len(inside) else (0.02, 0.98)
    return max(float(low) / 2, 1e-15), min((1 + float(high)) / 2, 1 - 1e-15)


class LabelledScores:
    """Labelled scores. A large class is thinned to weighted quantiles, which fit the same map."""

    def __init__(
        self,
        labels: Bools,
        scores: Floats,
        bounds: tuple[float, float] | None,
        weights: Floats | None = None,
    ) -> None:
        self.bounds = bounds
        # Penalties and margins count rows, so the weights' own scale must not matter.
        weights = None if weights is None else weights / weights.mean()
        (negative, low), (positive, high) = (
            _thinned(scores[side], None if weights is None else weights[side])
            for side in (~labels, labels)
        )
        self.scores, self.weights = np.append(negative, positive), np.append(low, high)
        self.labels = np.arange(len(self.scores)) >= len(negative)


def _thinned(scores: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    if len(scores) <= MOST_POINTS:
        return scores, np.ones(len(scores)) if weights is None else weights
    # Cosine spacing keeps single rows in both tails, where thresholds fall.
    edges = np.unique(
        np.round((1 - np.cos(np.linspace(0, np.pi, MOST_POINTS))) / 2 * len(scores))
    ).astype(int)
    middles = (edges[:-1] + edges[1:]) // 2
    if weights is None:
        return np.sort(scores)[middles], np.diff(edges).astype(float)
    order = np.argsort(scores)
    return scores[order[middles]], np.add.reduceat(weights[order], edges[:-1])


def fit_sigmoid(sample: LabelledScores) -> Sigmoid:
    """Platt's (1999) map, with a light penalty for separable classes. It never reverses ranks."""
    from sklearn.linear_model import LogisticRegression

    x = _linked(sample.scores, sample.bounds)
    centre, scale = float(x.mean()), float(x.std()) or 1.0
    model = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-8)
    model.fit(((x - centre) / scale)[:, None], sample.labels, sample_weight=sample.weights)
    slope = float(model.coef_[0, 0]) / scale
    if slope <= 0:
        return Sigmoid(
            0.0,
            float(logit(np.average(sample.labels, weights=sample.weights))),
            sample.bounds,
        )
    return Sigmoid(slope, float(model.intercept_[0]) - slope * centre, sample.bounds)


def fit_prior(sample: LabelledScores) -> Sigmoid:
    """One shift of the odds, so that the mean risk is the true rate."""
    x = _linked(sample.scores, sample.bounds)
    shift = scipy.optimize.brentq(
        lambda shift: sample.weights @ (expit(x + shift) - sample.labels), -80, 80
    )
    return Sigmoid(1.0, float(shift), sample.bounds)


def fit_isotonic(sample: LabelledScores) -> Isotonic:
    """Zadrozny and Elkan's (2002) map. Half a row at each end keeps risks off 0 and 1."""
    scores, place = np.unique(sample.scores, return_inverse=True)
    rows = np.bincount(place, sample.weights)
    fit = scipy.optimize.isotonic_regression(
        np.bincount(place, sample.weights * sample.labels) / rows, weights=rows
    )
    ends = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
    risks = np.clip(fit.x[ends], 0.5 / rows.sum(), 1 - 0.5 / rows.sum())
    return Isotonic(tuple(scores[ends].tolist()), tuple(risks.tolist()))


METHODS: dict[str, tuple[str, Callable[[LabelledScores], RiskMap]]] = {
    "raw": ("Scores as they are", lambda sample: Unchanged()),
    "prior": ("Prior correction", fit_prior),
    "sigmoid": ("Sigmoid", fit_sigmoid),
    "isotonic": ("Isotonic", fit_isotonic),
}
