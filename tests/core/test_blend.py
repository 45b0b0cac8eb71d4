"""The default model, its threshold, and what it learns from dates."""

import numpy as np
import pandas as pd
import pytest
from benchmarks.simulations import pipeline_run
from benchmarks.simulations import table as bent_table
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from sklearn.ensemble import HistGradientBoostingClassifier

from cutline.core import ActionCosts, Constraints, Costs, Policy, Sampling, Study, retune
from cutline.core.dataset.folds import by_group, by_time
from cutline.core.models.catalogue import MODELS
from cutline.core.models.pipeline import TrainingSet
from cutline.core.models.resampling import Resampler
from cutline.core.models.trees import Trees
from cutline.data import SAMPLES
from support import public, table


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([2, 8, 9, 16, 32]), st.integers(1, 30))
def test_plain_trees_score_as_scikit_learns(seed, leaves, rounds):
    random = np.random.default_rng(seed)
    x = random.normal(size=(900, 5)).round(1)
    y = random.logistic(size=900) < x[:, 0] * x[:, 1] + x[:, 2]
    booster = HistGradientBoostingClassifier(
        max_iter=rounds, max_leaf_nodes=leaves, min_samples_leaf=3
    )
    booster.fit(x[:600], y[:600])
    np.testing.assert_allclose(
        Trees.of(booster, rounds)(x), booster.decision_function(x), atol=1e-12
    )


def test_the_blend_finds_what_logistic_regression_cannot():
    machines = pd.read_csv(public("ai4i2020.csv")).sample(2000, random_state=0)
    blend, logistic = (
        Study(machines, model=model).decide(Costs(30, 1)).saving.value
        for model in ("auto", "logistic")
    )
    assert blend > 1.1 * logistic


@pytest.mark.parametrize("positives", [5, 20])
def test_it_fits_on_a_handful_of_positives(positives):
    frame = table(rows=300).assign(y=lambda f: f.x0.rank() > 300 - positives)
    study = Study(frame, target="y", keep="x0")
    assert study.metrics(study.decide(Costs(20, 1)))["roc_auc"].estimate.value > 0.8


def test_risks_stay_true_when_most_negatives_are_not_fitted_on():
    frame = bent_table(np.random.default_rng(0), 60_000)
    study = Study(frame[(frame.y == 0) | (frame.index % 4 == 0)])
    (member, *_), labels = study.model.out_of_fold.members, study.predictions.labels
    assert member.encoder.fitted_rows < len(labels) / 3
    assert study.predictions.scores.mean() == pytest.approx(labels.mean(), rel=0.08)


def test_the_quoted_cost_is_what_new_rows_cost_and_noise_does_not_pay():
    true, quoted, covered, _ = np.mean([pipeline_run(seed, 1000) for seed in range(12)], axis=0)
    assert (quoted, covered) == (pytest.approx(true, rel=0.08), pytest.approx(1, abs=0.2))
    assert not any(pipeline_run(seed, 1000, True)[3] for seed in range(4))


def test_the_inner_check_keeps_groups_together_and_comes_last():
    labels, rows = np.arange(400) % 5 == 0, np.arange(400)
    held = by_group(labels, rows // 4).holdout(labels, 4)
    assert pd.Series(held).groupby(rows // 4).nunique().max() == 1
    np.testing.assert_array_equal(by_time(rows * 1.0).holdout(labels, 4), rows >= 300)


@pytest.mark.parametrize("base_rate", [None, 0.02])
def test_its_threshold_is_the_break_even_risk_unless_a_limit_binds(base_rate):
    study = Study(table(rows=1500))
    for miss in (4, 9, 30):
        decision = study.decide(Costs(miss, 1), base_rate=base_rate)
        risk = study.calibration_for(decision).risk_of(np.array([decision.threshold]))
        assert risk.item() == pytest.approx(1 / (1 + miss))
    assert retune(study.policy(decision).manifest, Costs(9, 1)).threshold == pytest.approx(
        study.decide(Costs(9, 1), base_rate=base_rate).threshold
    )
    limited = study.decide(Costs(30, 1), Constraints(40), base_rate=base_rate)
    assert 0 < limited.at_threshold.flagged <= 40


def test_under_a_time_split_the_threshold_is_learned_from_the_past():
    assert not Study(table(rows=1500), time="row order").decide(Costs(9, 1)).breaks_even


def test_risks_are_not_too_low_with_a_dozen_positives():
    studies = [Study(bent_table(np.random.default_rng(seed), 180)) for seed in range(8)]
    ratios = [each.predictions.scores.mean() / each.data.labels.mean() for each in studies]
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_an_export_fits_nothing_and_needs_no_estimator(monkeypatch):
    Study(table()).fit()
    monkeypatch.setattr(TrainingSet, "fit", None)
    study = Study(table())
    policy = study.policy(study.decide(Costs(9, 1)))
    loaded, new = Policy.load(policy.to_bytes()), table(seed=1)
    assert loaded.manifest.scorer.model is None
    pd.testing.assert_frame_equal(loaded.apply(new), policy.apply(new), check_exact=True)
    assert loaded.apply(new.iloc[[7]]).score.item() == loaded.apply(new).score[7]


@pytest.mark.parametrize("model", ["auto", "logistic"])
def test_a_policy_does_not_decay_with_the_calendar(model):
    random, frame = np.random.default_rng(0), table(rows=1500)
    seen = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 500, 1500), "D")
    tenure = pd.to_timedelta((900 - 200 * frame.pop("x0")).round(), "D")
    study = Study(frame.assign(seen=seen, joined=seen - tenure), model=model, split="stratified")
    decision = study.decide(Costs(9, 1))
    assert study.rests_on(decision)[0].column == "joined"
    later, policy = seen + pd.Timedelta(weeks=156), study.policy(decision)
    np.testing.assert_array_equal(
        policy.predict(frame.assign(seen=later, joined=later - tenure)),
        policy.predict(study.table.frame),
    )


def test_expected_loss_is_recommended_where_it_saves_more():
    study = Study(SAMPLES["fraud"].path, target="fraud", drop="decision_today")
    decision = study.decide(ActionCosts("amount", 4.0), wording=SAMPLES["fraud"].settings.wording)
    best = study.recommended(decision)
    assert (best.rule.kind, best.saving.value > decision.saving.value) == ("expected_loss", True)
    assert f"${round(best.saving.value, -2):,.0f}" in best.summary
    assert "where the risk times 'amount' is over $4" in best.summary
    rows = study.table.frame
    scored = study.policy(best).apply(rows.assign(amount=rows.amount.mask(rows.index < 10)))
    np.testing.assert_array_equal(scored.flagged, scored.risk * scored.amount > 4)
    for other in (
        study.decide(ActionCosts(200, 4)),
        study.decide(decision.settings, threshold=0.1),
    ):
        assert study.recommended(other) is other


@pytest.mark.parametrize("strategy", ["random_over", "smote"])
def test_early_stopping_sees_only_real_rows_that_are_not_trained_on(strategy, monkeypatch):
    seen = []
    real = HistGradientBoostingClassifier.fit

    def spy(booster, points, labels, **options):
        seen.append((points, labels, options["X_val"], options["y_val"]))
        return real(booster.set_params(max_iter=2), points, labels, **options)

    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", spy)
    study = Study(table(rows=13_000), model="boosting", strategy=strategy)
    matrix, folds = study.scoring.validator.matrix, study.setup.folds
    training = TrainingSet(matrix, folds, Sampling())
    training.fit(MODELS["boosting"], strategy)
    ((points, labels, held, held_labels),) = seen
    rows, fitted, checked = (
        set(map(bytes, np.ascontiguousarray(x)))
        for x in (training.sample("none").points, points, held)
    )
    assert checked <= rows - fitted
    assert (labels.mean(), held_labels.mean()) == pytest.approx(
        (0.5, matrix.labels.mean()), abs=0.01
    )


def test_ties_are_cleaned_as_imbalanced_learn_cleans_them():
    random = np.random.default_rng(0)
    points = pd.get_dummies(pd.DataFrame(random.choice(list("abc"), (800, 4)))).to_numpy(float)
    labels = random.random(800) < 0.1 + 0.2 * points[:, 0]
    rows = Resampler(points, labels, np.ones(12, dtype=bool), Sampling())
    for ours, cleaner, source in (
        (rows.tomek(), TomekLinks(), rows.untouched),
        (rows.smote_tomek(), TomekLinks(sampling_strategy="all"), rows.smote),
        (rows.smote_enn(), EditedNearestNeighbours(sampling_strategy="all"), rows.smote),
    ):
        np.testing.assert_array_equal(
            ours.points, cleaner.fit_resample(source.points, source.labels * 1)[0]
        )
