"""PR-AUC and ROC-AUC, with each row's influence on them, from which intervals follow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from cutline.core.arrays import Floats, Ints
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import ALPHA, Estimate, Z, standard_error


@dataclass(frozen=True, eq=False)
class Area:
    """`influence` is how far the area moves when a row is drawn once more."""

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


def _per_flag(amounts: Floats, curve: ConfusionCurve) -> Floats:
    return np.asarray(amounts / np.where(curve.flagged > 0, curve.flagged, 1))


def pr_auc(curve: ConfusionCurve) -> float:
    """Average precision, as scikit-learn's `average_precision_score`."""
    return float(np.diff(curve.tp) @ _per_flag(curve.tp, curve)[1:] / curve.positives)


def roc_auc(curve: ConfusionCurve) -> float:
    """The area under the ROC curve, as scikit-learn's `roc_auc_score`."""
    pairs = curve.positives * curve.negatives
    return float(np.diff(curve.fp) @ (curve.tp[1:] + curve.tp[:-1]) / (2 * pairs))


def pr_area(curve: ConfusionCurve) -> Area:
    """Average precision, with influences by the infinitesimal jackknife (Efron, 1982)."""
    precision, value = _per_flag(curve.tp, curve), pr_auc(curve)
    pull = _per_flag(np.diff(curve.tp, prepend=0), curve)
    # A row changes the precision of every positive that ranks with it or below it.
    lowers = (pull * precision)[::-1].cumsum()[::-1]
    if_positive = precision - value + pull[::-1].cumsum()[::-1] - lowers
    influence = curve.weigh(if_positive[curve.position], -lowers[curve.position])
    return Area(value, influence / curve.positives)


def roc_area(curve: ConfusionCurve) -> Area:
    """ROC-AUC, with the placement values of DeLong, DeLong and Clarke-Pearson (1988)."""
    value, positives, negatives = roc_auc(curve), curve.positives, curve.negatives
    if_positive = (1 - (curve.fp[1:] + curve.fp[:-1]) / (2 * negatives) - value) / positives
    if_negative = ((curve.tp[1:] + curve.tp[:-1]) / (2 * positives) - value) / negatives
    place = curve.position - 1
    return Area(value, curve.weigh(if_positive[place], if_negative[place]))
