"""Turn a decision, and the data and model behind it, into a policy."""

from collections import defaultdict
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
from msgspec import structs

from cutline.core.arrays import SEED, Floats
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds
from cutline.core.decision.decision import Decision, Performance
from cutline.core.decision.rule import NEVER
from cutline.core.deployment.inputs import Input, Labels
from cutline.core.deployment.manifest import (
    PROFILED_ROWS,
    Expected,
    Manifest,
    Outline,
    Profile,
    Scorer,
    StoredRule,
    columns_used,
)
from cutline.core.evaluation.calibration import Calibration
from cutline.core.evaluation.risk_maps import Isotonic
from cutline.core.models import workers
from cutline.core.models.cache import LIBRARIES
from cutline.core.models.cross_validation import Candidate, FittedModel, can_share_a_process
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.pipeline import Member, Pipeline, TrainingSet, in_parts, mean_scores
from cutline.core.models.plain import plain
from cutline.core.progress import Progress
from cutline.core.settings import ModelSettings, Sampling, as_pairs
from cutline.core.tables.delimited import code_page_for

STAND_INS, STAND_IN_CELLS = 20_000, 4_000_000
AVERAGED_POSITIVES = 20_000


def build_manifest(
    data: Dataset,
    model: FittedModel | None,
    calibration: Calibration,
    decision: Decision,
    progress: Progress,
) -> Manifest:
    """Refit the model, if there is one, on all rows, and record what to expect of the rule.

    Args:
        data: The rows that the decision was made on.
        model: What scored them; None for ready scores.
        calibration: Of those scores, at the decision's base rate.
        decision: By one threshold, or by expected loss.
        progress: Told how far the refit is.

    Returns:
        All that a policy for new cases holds.
    """
    predictions, curve = calibration.predictions, calibration.predictions.curve
    scorer = _scorer(model, progress) if model else None
    at, rule = curve.outline(), decision.rule
    if decision.rule.kind == "threshold":
        at = np.union1d(at, [decision.index])
    rows = np.sort(np.random.default_rng(SEED).permutation(data.rows)[:PROFILED_ROWS])
    frame, labels = data.frame.iloc[rows], data.labels[rows]
    weights = np.where(labels, *predictions.class_weights)
    # A filter on another column plays no part in scoring, and its values could name a person.
    only, others = (
        tuple(pair for pair in pairs if pair[0] == data.target)
        for pairs in (data.roles.only, data.roles.except_)
    )
    manifest = Manifest(
        libraries={name: version(name) for name in ("cutline", *LIBRARIES)},
        roles=structs.replace(
            data.roles,
            target=data.target,
            positive=data.events,
            score=data.score,
            group=data.group,
            time=data.time,
            only=only,
            except_=others,
            missing=as_pairs({c.name: c.missing for c in data.table.schema.columns if c.missing}),
        ),
        recipe=ModelSettings(model.candidate.name, model.candidate.strategy, model.sampling)
        if model
        else None,
        scorer=scorer,
        risk_map=calibration.risk_map,
        class_weights=predictions.class_weights,
        rule=StoredRule(
            rule.kind,
            decision.threshold,
            tuple(None if cut == NEVER else predictions.sign * cut for cut in rule.thresholds[1:]),
            rule.prices,
        ),
        question=decision.settings,
        average_costs=decision.pricing.costs.averaged(predictions.labels, predictions.weights),
        limits=decision.limits,
        expected=_expected(decision, calibration.risk),
        outline=Outline(
            tuple(curve.thresholds[at[1:]].tolist()),
            tuple((curve.tp[at[1:]] / curve.positives).tolist()),
            tuple((curve.fp[at[1:]] / curve.negatives).tolist()),
        ),
        score_profile=Profile.of(
            predictions.sign * predictions.scores, predictions.labels, curve.weigh(1.0, 1.0)
        ),
        feature_profiles={
            each.name: Profile.of(
                each.values(frame), labels, weights, categorical=each.is_categorical
            )
            for each in (model.features if model else ())
        },
        audited=tuple(data.frame.columns),
        excluded=dict(data.excluded) if model else {},
        predicted=data.predicted,
        scores_are_risks=decision.pricing.are_risks,
        blank_is_negative=data.blank_is_negative,
        labels=Labels.of(data.events, data.frame[data.target][~data.labels]),
    )
    inputs, levels = (
        _inputs(manifest, data, frame),
        (x for f in manifest.features for x in f.levels),
    )
    text = "".join([*(each.name for each in inputs), *data.events, *levels])
    code_page = code_page_for(text, data.table.schema.dialect)
    return structs.replace(manifest, inputs=inputs, code_page=code_page)


def _inputs(manifest: Manifest, data: Dataset, sample: pd.DataFrame) -> tuple[Input, ...]:
    features, inputs = defaultdict(list), []
    for feature in manifest.features:
        features[feature.column].append(feature)
    for name, (kind, is_needed) in columns_used(manifest, data.frame.columns).items():
        schema = structs.replace(data.table.schema[name], kind=kind)
        # Rows with no score were left out, and a confidence was turned into a risk.
        is_score = name == data.score
        column = data.table.frame[name] if is_score else sample[name]
        if kind != "category" and column.isna().all():
            column = data.frame[name]
        described = Input.of(schema, column, features[name], is_score=is_score)
        inputs.append(structs.replace(described, is_needed=is_needed))
    return tuple(inputs)


def _expected(decision: Decision, risk: Floats) -> Expected:
    predictions = decision.predictions
    labels, base_rate = predictions.labels, predictions.share(predictions.labels)
    assert base_rate
    # The exported threshold's own rates, since the folds' thresholds can lie far from it.
    own = Performance.of(predictions, decision.flags)
    return Expected(
        rows=len(labels),
        base_rate=base_rate,
        flag_rate=own.flag_rate,
        cost=decision.honest_cost * (1 / decision.rows),
        recall=own.recall.spanning(decision.performance.recall),
        precision=own.precision and own.precision.spanning(decision.performance.precision),
        mean_risk=predictions.mean(risk),
        risk_if_positive=predictions.mean(risk, labels).value,
        risk_if_negative=predictions.mean(risk, ~labels).value,
        risk_error=predictions.mean(labels - risk),
        saving=decision.saving * (1 / decision.rows),
        baseline=decision.baseline,
    )


def _scorer(model: FittedModel, progress: Progress) -> Scorer:
    """A blend's fold models serve as they are, together, unless the latest rows are in none."""
    validator, members = model.validator, model.out_of_fold.members
    if not members:
        return _refitted(model, progress)
    stand_ins = _stand_ins(validator.matrix)
    folds = np.concatenate([in_parts(member.scores, stand_ins) for member in members])
    if validator.folds.kind == "time":
        [(pipeline, _)] = _fits(model, [None], stand_ins, progress)
        assert pipeline
        members = (Member(pipeline.encoder, pipeline.estimator),)
    # Averaging steadies a model that had few positives. With many, it only slows scoring.
    members = members[: max(1, AVERAGED_POSITIVES // int(validator.matrix.labels.sum()))]
    match = _quantile_match(in_parts(partial(mean_scores, members), stand_ins), folds)
    return Scorer(model.features, match, members=members)


def _refitted(model: FittedModel, progress: Progress) -> Scorer:
    """The model on all rows, with its scores matched by quantile to those of the fold models.

    The threshold and the calibration were learned on the folds' scale, and more data moves that
    scale. The match is made on stand-in rows, since the final model has seen every real one.
    """
    stand_ins = _stand_ins(model.validator.matrix)
    results = _fits(model, [None, *range(len(model.validator.folds))], stand_ins, progress)
    pipeline, final = next((pipeline, scores) for pipeline, scores in results if pipeline)
    folds = np.concatenate([scores for pipeline, scores in results if not pipeline])
    stored = plain(model.candidate.name, pipeline.estimator)
    match = _quantile_match(final, folds)
    return Scorer(model.features, match, encoder=pipeline.encoder, model=stored)


def _fits(
    model: FittedModel, folds: list[int | None], rows: Floats, progress: Progress
) -> list[tuple[Pipeline | None, Floats]]:
    """Each fold's scores for these rows. None stands for all rows, and keeps its pipeline."""
    validator, candidate = model.validator, model.candidate
    tasks = [(validator.matrix, validator.folds, f, candidate, model.sampling, rows) for f in folds]
    results: list[tuple[Pipeline | None, Floats]] = []

    def report() -> None:
        progress(len(results) / len(tasks), "Refitting on all rows")

    seconds, threads = validator.seconds([candidate]), can_share_a_process([candidate])
    report()
    for result in workers.run(_fit_and_score, tasks, seconds, report, threads=threads):
        results.append(result)
    return results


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


def _stand_ins(matrix: FeatureMatrix) -> Floats:
    """Each takes about half its cells from one row, and the rest from another of the same class."""
    random, columns = np.random.default_rng(SEED), matrix.values.shape[1]
    count = int(np.clip(STAND_IN_CELLS // columns, 1_000, STAND_INS))
    first = random.integers(0, len(matrix.labels), count)
    second = np.empty_like(first)
    for side in (matrix.labels, ~matrix.labels):
        second[side[first]] = random.choice(np.flatnonzero(side), side[first].sum())
    swapped = random.random((count, columns)) < 0.5
    return np.where(swapped, matrix.values[second], matrix.values[first])


def _fit_and_score(
    matrix: FeatureMatrix,
    folds: Folds,
    fold: int | None,
    candidate: Candidate,
    sampling: Sampling,
    rows: Floats,
) -> tuple[Pipeline | None, Floats]:
    known = np.ones_like(matrix.labels) if fold is None else folds.train[fold]
    training = TrainingSet.of(matrix, folds, known, sampling, thin=candidate.is_plain_blend)
    pipeline, _ = training.fit(candidate.model, candidate.strategy)
    return (pipeline if fold is None else None), pipeline.scores(rows)
