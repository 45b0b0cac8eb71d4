"""Checks that fit the pipeline again. They are slower, so pages run them in the background."""

from dataclasses import replace

import numpy as np

from cutline.core.arrays import SEED, case_control
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.dataset.folds import Folds
from cutline.core.models import workers
from cutline.core.models.cross_validation import (
    Candidate,
    CrossValidator,
    FittedModel,
    can_share_a_process,
)
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.pipeline import TrainingSet
from cutline.core.progress import Progress
from cutline.core.settings import Sampling
from cutline.core.stats.areas import roc_area, roc_auc
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import standard_error
from cutline.core.words import percent

SAMPLE = 50_000
SCORED_SAMPLE = 4_000
MOST_FEATURES = 40
LAST_FOLDS = 3
CARRIES = 0.45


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


def reliance(model: FittedModel, columns: list[str]) -> dict[str, float]:
    """The share of the model's skill that is lost on held-out rows when a column is shuffled."""
    (matrix, folds), candidate = _sampled(model.validator), model.candidate
    places = [
        [i for i, feature in enumerate(model.features) if feature.column == name]
        for name in columns[:MOST_FEATURES]
    ]
    last = range(len(folds))[-LAST_FOLDS:]
    tasks = [(matrix, folds, fold, candidate, model.sampling, places) for fold in last]
    seconds = CrossValidator(matrix, folds).seconds([candidate])
    areas = workers.run(_areas, tasks, seconds, threads=can_share_a_process([candidate]))
    whole, *without = np.mean(list(areas), axis=0)
    losses = {
        name: float((whole - area) / max(whole - 0.5, 0.1))
        for name, area in zip(columns, without, strict=False)
    }
    return dict(sorted(losses.items(), key=lambda item: -item[1]))


def _areas(
    matrix: FeatureMatrix,
    folds: Folds,
    fold: int,
    candidate: Candidate,
    sampling: Sampling,
    places: list[list[int]],
) -> list[float]:
    training = TrainingSet.for_fold(matrix, folds, fold, sampling)
    pipeline = training.fit(candidate.model, training.sample(candidate.strategy))
    held_out = matrix.take(folds.test[fold])
    held_out = held_out.take(case_control(held_out.labels, SCORED_SAMPLE))
    order, areas = np.random.default_rng(SEED).permutation(len(held_out.labels)), []
    for shuffled in ([], *places):
        values = held_out.values.copy(order="F")
        values[:, shuffled] = values[:, shuffled][order]
        areas.append(roc_auc(ConfusionCurve.of(held_out.labels, pipeline.scores(values))))
    return areas


def dominant_feature(losses: dict[str, float], confirmed: tuple[str, ...]) -> Finding:
    evidence = Evidence(
        "Share of the model's skill lost without it", dict(list(losses.items())[:8])
    )
    (name, top), *others = losses.items()
    if len(others) < 2 or top < CARRIES or top < 2 * others[0][1]:
        return Finding(
            "dominant_feature", "clear", "No single column carries the model.", (), evidence
        )
    message = (
        f"'{name}' carries the model: shuffling it removes {percent(min(top, 1))} of its skill."
    )
    if name in confirmed:
        return Finding(
            "dominant_feature", "clear", f"{message} You chose to keep it.", (name,), evidence
        )
    ask = "That can be honest, but it is also how a leak looks. Is it known before the outcome?"
    return Finding("dominant_feature", "suspect", f"{message} {ask}", (name,), evidence)
