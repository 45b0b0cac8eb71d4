"""The check that fits the pipeline again. It is slower, so pages run it in the background."""

from dataclasses import replace

import numpy as np

from cutline.core.arrays import SEED, case_control
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.dataset.folds import Folds
from cutline.core.models.cross_validation import (
    CrossValidator,
    FittedModel,
)
from cutline.core.models.features import FeatureMatrix
from cutline.core.progress import Progress
from cutline.core.stats.areas import roc_area
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import standard_error

SAMPLE = 50_000


def _sampled(validator: CrossValidator) -> tuple[FeatureMatrix, Folds]:
    rows = case_control(validator.matrix.labels, SAMPLE)
    return validator.matrix.take(rows), validator.folds.take(rows)


def shuffled_labels(model: FittedModel, progress: Progress) -> Finding:
    """Labels are shuffled within each fold, which keeps the folds' class counts."""
    matrix, folds = _sampled(model.validator)
    labels, random = matrix.labels.copy(), np.random.default_rng(SEED)
    for rows in (~folds.tested, *folds.test):
        labels[rows] = random.permutation(labels[rows])
    validator = CrossValidator(replace(matrix, labels=labels), folds)
    fit = dict(validator.run([model.candidate], model.sampling, progress))[model.candidate]
    if not fit.available:
        return Finding(
            "shuffled_labels", "suspect", f"The shuffled-label test could not run. {fit.note}"
        )
    # Ranks within each fold, so that folds with different base rates cannot pass for skill.
    ranks = np.empty(len(fit.scores))
    for test in folds.test[:, folds.tested]:
        scores = fit.scores[test]
        ordered = np.sort(scores)
        below, up_to = ordered.searchsorted(scores), ordered.searchsorted(scores, "right")
        ranks[test] = (below + up_to) / (2 * len(scores))
    area = roc_area(ConfusionCurve.of(labels[folds.tested], ranks))
    evidence = Evidence("ROC-AUC", {"With shuffled labels": area.value}, 0.5, "chance")
    figures = f"With the labels shuffled, the same pipeline scores ROC-AUC {area.value:.2f}"
    if area.value - 0.5 > max(0.03, 4.5 * standard_error(area.influence, None)):
        return Finding(
            "shuffled_labels", "suspect", f"{figures}, which is above chance.", (), evidence
        )
    return Finding("shuffled_labels", "clear", f"{figures}: chance, as it should be.", (), evidence)
