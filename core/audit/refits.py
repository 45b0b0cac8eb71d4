"""Checks that fit the pipeline again. They are slower, so pages run them in the background."""

from dataclasses import replace

import numpy as np

from cutline.core.arrays import SEED, case_control
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.decision.curve import Curve
from cutline.core.decision.uncertainty import standard_error
from cutline.core.evaluation.areas import roc_area, roc_auc
from cutline.core.fitting import workers
from cutline.core.fitting.engine import Engine, Job, can_share_a_process
from cutline.core.fitting.features import Design, Feature
from cutline.core.fitting.pipeline import Trainer
from cutline.core.fitting.splits import FOLDS, Split
from cutline.core.progress import Progress
from cutline.core.settings import Sampling
from cutline.core.words import percent

SAMPLE = 50_000
SCORED_SAMPLE = 4_000
MOST_FEATURES = 40
CARRIES = 0.45


def _sampled(engine: Engine) -> tuple[Design, Split]:
    rows = case_control(engine.design.labels, SAMPLE)
    return engine.design.take(rows), engine.split.take(rows)


def shuffled_labels(engine: Engine, job: Job, sampling: Sampling, progress: Progress) -> Finding:
    """Labels are shuffled within each fold, which keeps the folds' class counts."""
    design, split = _sampled(engine)
    labels, random = design.labels.copy(), np.random.default_rng(SEED)
    for fold in np.unique(split.fold):
        labels[split.fold == fold] = random.permutation(labels[split.fold == fold])
    fit = dict(Engine(replace(design, labels=labels), split).run([job], sampling, progress))[job]
    if not fit.available:
        return Finding(
            "shuffled_labels", "suspect", f"The shuffled-label test could not run. {fit.note}"
        )
    # Ranks within each fold, so that folds with different base rates cannot pass for skill.
    ranks, folds = np.empty(len(fit.scores)), split.fold[split.scored]
    for fold in range(FOLDS):
        scores = fit.scores[folds == fold]
        ordered = np.sort(scores)
        ranks[folds == fold] = (
            ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")
        ) / (2 * len(scores))
    area = roc_area(Curve.of(labels[split.scored], ranks))
    evidence = Evidence("ROC-AUC", {"With shuffled labels": area.value}, 0.5, "chance")
    figures = f"With the labels shuffled, the same pipeline scores ROC-AUC {area.value:.2f}"
    if area.value - 0.5 > max(0.03, 4.5 * standard_error(area.influence, None)):
        return Finding(
            "shuffled_labels", "suspect", f"{figures}, which is above chance.", (), evidence
        )
    return Finding("shuffled_labels", "clear", f"{figures}: chance, as it should be.", (), evidence)


def reliance(
    engine: Engine, job: Job, sampling: Sampling, features: tuple[Feature, ...], columns: list[str]
) -> dict[str, float]:
    """The share of the model's skill that is lost on held-out rows when a column is shuffled."""
    design, split = _sampled(engine)
    places = [
        [i for i, feature in enumerate(features) if feature.column == name]
        for name in columns[:MOST_FEATURES]
    ]
    tasks = [(design, split, fold, job, sampling, places) for fold in range(FOLDS - 3, FOLDS)]
    whole, *without = np.mean(
        list(
            workers.run(
                _areas,
                tasks,
                Engine(design, split).seconds([job]),
                threads=can_share_a_process([job]),
            )
        ),
        axis=0,
    )
    losses = {
        name: float((whole - area) / max(whole - 0.5, 0.1))
        for name, area in zip(columns, without, strict=False)
    }
    return dict(sorted(losses.items(), key=lambda item: -item[1]))


def _areas(
    design: Design, split: Split, fold: int, job: Job, sampling: Sampling, places: list[list[int]]
) -> list[float]:
    trainer = Trainer.for_fold(design, split, fold, sampling)
    pipeline = trainer.fit(job.model, trainer.sample(job.strategy))
    held_out = design.take(split.validation(fold))
    held_out = held_out.take(case_control(held_out.labels, SCORED_SAMPLE))
    order, areas = np.random.default_rng(SEED).permutation(len(held_out.labels)), []
    for shuffled in ([], *places):
        values = held_out.values.copy(order="F")
        values[:, shuffled] = values[:, shuffled][order]
        areas.append(roc_auc(Curve.of(held_out.labels, pipeline.scores(values))))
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
