"""Turn a study and its decision into a policy."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import structs

from cutline.core.arrays import SEED, Floats
from cutline.core.decision.decision import Decision, performance_of
from cutline.core.decision.sketch import outline
from cutline.core.decision.uncertainty import mean, share
from cutline.core.deployment.manifest import Expected, Manifest, Outline, Profile, Rule, Scorer
from cutline.core.deployment.policy import Policy
from cutline.core.deployment.storage import probe
from cutline.core.evaluation.risk_maps import Isotonic, reweighted
from cutline.core.fitting import workers
from cutline.core.fitting.cache import LIBRARIES
from cutline.core.fitting.engine import Job, can_share_a_process
from cutline.core.fitting.features import Design
from cutline.core.fitting.pipeline import Pipeline, Trainer
from cutline.core.fitting.splits import FOLDS, Split
from cutline.core.progress import Progress
from cutline.core.settings import Sampling

if TYPE_CHECKING:
    from cutline.core.study import Study

STAND_INS = 20_000


def build_policy(
    study: "Study",
    decision: Decision,
    kind: Literal["threshold", "expected_loss"],
    progress: Progress,
) -> Policy:
    data, ranking, problem = study.data, study.ranking, decision.problem
    rule, measured = Rule(kind, decision.threshold), decision
    if kind == "expected_loss":
        by_loss = study.expected_loss(decision)
        rule, measured = Rule(kind, by_loss.least_gain), by_loss.decision
    scorer, estimator = _refitted(study, progress) if study.has_model else (None, None)
    curve, weights = ranking.curve, np.where(data.labels, *problem.weights)
    at = np.union1d(outline(curve), [decision.index])[1:]
    manifest = Manifest(
        libraries={name: version(name) for name in ("cutline", *LIBRARIES)},
        roles=structs.replace(
            data.roles,
            target=data.target,
            positive=data.positive_label,
            group=study.setup.group,
            time=study.setup.time,
        ),
        recipe=structs.replace(study.recipe, model=study.fitted.job.name)
        if study.has_model
        else None,
        scorer=scorer,
        risk_map=study.calibration.risk_map,
        class_weights=problem.weights,
        rule=rule,
        question=decision.question,
        average_costs=problem.prices.averaged(ranking.labels),
        limits=problem.limits,
        expected=_expected(measured, reweighted(study.calibration.risk, problem.weights)),
        outline=Outline(
            tuple(curve.thresholds[at].tolist()),
            tuple((curve.tp[at] / curve.positives).tolist()),
            tuple((curve.fp[at] / curve.fp[-1]).tolist()),
        ),
        score_profile=Profile.of(
            ranking.sign * ranking.scores, np.where(ranking.labels, *problem.weights)
        ),
        feature_profiles={
            feature.column: Profile.of(
                feature.values(data.frame[feature.column]),
                weights,
                categorical=feature.kind == "category",
            )
            for feature in study.features
            if feature.kind != "date"
        },
        audited=tuple(data.frame.columns),
        excluded=dict(data.excluded) if study.has_model else {},
    )
    return Policy(manifest, estimator)


def _expected(decision: Decision, risk: Floats) -> Expected:
    problem, ranking = decision.problem, decision.problem.ranking
    labels, groups = ranking.labels, ranking.split.groups
    weights = np.where(labels, *problem.weights)
    flags = ranking.flags(decision.index)
    base_rate = share(labels, np.ones_like(labels), groups)
    assert base_rate
    # The exported threshold's own rates, since the folds' thresholds can lie far from it.
    own = performance_of(problem, flags, held_out=False)
    return Expected(
        rows=decision.rows,
        base_rate=base_rate * problem.weights[0],
        flag_rate=own.flag_rate,
        cost=decision.honest_cost * (1 / decision.rows),
        recall=own.recall.spanning(decision.performance.recall),
        precision=own.precision and own.precision.spanning(decision.performance.precision),
        mean_risk=mean(weights * risk, groups),
        risk_if_positive=float(risk[labels].mean()),
        risk_if_negative=float(risk[~labels].mean()),
        risk_error=mean(weights * (labels - risk), groups),
    )


def _refitted(study: "Study", progress: Progress) -> tuple[Scorer, object]:
    """The model on all rows, with its scores matched by quantile to those of the fold models.

    The threshold and the calibration were learned on the folds' scale, and more data moves that
    scale. The match is made on stand-in rows, since the final model has seen every real one.
    """
    engine, job = study.engine, study.fitted.job
    stand_ins = _stand_ins(engine.design)
    tasks = [
        (engine.design, engine.split, fold, job, study.recipe.sampling, stand_ins)
        for fold in (None, *range(FOLDS))
    ]
    results = []
    progress(0.0, "Refitting on all rows")
    for result in workers.run(
        _fit_and_score, tasks, engine.seconds([job]), threads=can_share_a_process([job])
    ):
        results.append(result)
        progress(len(results) / len(tasks), "Refitting on all rows")
    pipeline, final = next((pipeline, scores) for pipeline, scores in results if pipeline)
    folds = np.concatenate([scores for pipeline, scores in results if not pipeline])
    match = _quantile_match(final, folds)
    scores = probe(pipeline.estimator, len(pipeline.encoder.discrete))
    return Scorer(
        study.features, pipeline.encoder, match, tuple(scores.tolist())
    ), pipeline.estimator


def _quantile_match(final: Floats, folds: Floats) -> Isotonic:
    """A score that many rows share goes to the middle of the fold scores that it stands for."""
    levels = (1 - np.cos(np.linspace(0, np.pi, 203)[1:-1])) / 2
    knots, tie = np.unique(np.quantile(final, levels), return_inverse=True)
    middles = np.bincount(tie, levels) / np.bincount(tie)
    inside = (knots > 0) & (knots < 1)
    return Isotonic(
        (0.0, *knots[inside].tolist(), 1.0),
        (0.0, *np.quantile(folds, middles[inside]).tolist(), 1.0),
    )


def _stand_ins(design: Design) -> Floats:
    """Each takes about half its cells from one row, and the rest from another of the same class."""
    random = np.random.default_rng(SEED)
    first = random.integers(0, len(design.labels), STAND_INS)
    second = np.empty_like(first)
    for side in (design.labels, ~design.labels):
        second[side[first]] = random.choice(np.flatnonzero(side), side[first].sum())
    swapped = random.random((STAND_INS, design.values.shape[1])) < 0.5
    return np.where(swapped, design.values[second], design.values[first])


def _fit_and_score(
    design: Design, split: Split, fold: int | None, job: Job, sampling: Sampling, rows: Floats
) -> tuple[Pipeline | None, Floats]:
    trainer = (
        Trainer(design, split, sampling)
        if fold is None
        else Trainer.for_fold(design, split, fold, sampling)
    )
    pipeline = trainer.fit(job.model, trainer.sample(job.strategy))
    return (pipeline if fold is None else None), pipeline.scores(rows)
