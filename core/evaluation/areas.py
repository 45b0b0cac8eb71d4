"""PR-AUC and ROC-AUC, with each row's influence on them, from which intervals follow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from cutline.core.arrays import Floats, Ints
from cutline.core.decision.curve import Curve
from cutline.core.decision.uncertainty import ALPHA, Estimate, Z, standard_error


@dataclass(frozen=True, eq=False)
class Area:
    """`influence` is how far the area moves when a row counts once more."""

    value: float
    influence: Floats

    def estimate(self, groups: Ints | None) -> Estimate:
        """On the log-odds scale, so that the interval stays between 0 and 1."""
        if not 1e-9 < self.value < 1 - 1e-9:
            return Estimate(self.value, self.value, self.value)
        half = Z * standard_error(self.influence, groups) / (self.value * (1 - self.value))
        return Estimate(self.value, *expit(logit(self.value) + np.array([-half, half])).tolist())

    def minus(self, other: "Area", groups: Ints | None, alpha: float = ALPHA) -> Estimate:
        """The paired difference: the same rows move both areas, so shared noise cancels."""
        half = float(ndtri(1 - alpha / 2)) * standard_error(
            self.influence - other.influence, groups
        )
        gap = self.value - other.value
        return Estimate(gap, gap - half, gap + half)


def _precision(curve: Curve) -> Floats:
    return np.asarray(curve.tp / np.maximum(curve.flagged, 1))


def pr_auc(curve: Curve) -> float:
    """Average precision."""
    return float(np.diff(curve.tp) @ _precision(curve)[1:] / curve.positives)


def roc_auc(curve: Curve) -> float:
    pairs = curve.positives * (curve.rows - curve.positives)
    return float(np.diff(curve.fp) @ (curve.tp[1:] + curve.tp[:-1]) / (2 * pairs))


def pr_area(curve: Curve) -> Area:
    precision, value = _precision(curve), pr_auc(curve)
    pull = np.append(0, np.diff(curve.tp) / curve.flagged[1:])
    # A row changes the precision of every positive that ranks with it or below it.
    lowers = (pull * precision)[::-1].cumsum()[::-1]
    if_positive = precision - value + pull[::-1].cumsum()[::-1] - lowers
    influence = np.where(curve.labels, if_positive[curve.position], -lowers[curve.position])
    return Area(value, influence / curve.positives)


def roc_area(curve: Curve) -> Area:
    value, positives, negatives = roc_auc(curve), curve.positives, curve.rows - curve.positives
    if_positive = (1 - (curve.fp[1:] + curve.fp[:-1]) / (2 * negatives) - value) / positives
    if_negative = ((curve.tp[1:] + curve.tp[:-1]) / (2 * positives) - value) / negatives
    place = curve.position - 1
    return Area(value, np.where(curve.labels, if_positive[place], if_negative[place]))
