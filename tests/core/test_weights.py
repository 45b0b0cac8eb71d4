"""A weight is a repeated row, and another base rate is a weight."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics as oracle

from cutline.core import Constraints, Costs, Curve, InputError, Study
from cutline.core.dataset.folds import by_time, stratified
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision import what_if
from cutline.core.decision.decision import decide
from cutline.core.decision.segments import by_segment
from cutline.core.decision.settings import DecisionSettings
from cutline.core.evaluation import metrics
from cutline.core.stats.areas import pr_auc, roc_auc
from support import public, scored

LIMITS = [Constraints(), Constraints(150), Constraints(min_recall=0.8), Constraints(None, 0.6, 0.3)]


def weighted_and_repeated(seed, in_time=False):
    random, labels = np.random.default_rng(seed), np.arange(240) % 5 == 0
    scores = norm.cdf(random.normal(1.4 * labels - 1)).round(2)
    frame = pd.DataFrame({"loss": random.integers(2, 30, 240) * 1.0, "kind": np.arange(240.0) % 3})
    weights = random.integers(1, 5, 240)
    folds = by_time(np.arange(240.0)).stacked() if in_time else stratified(labels)
    again = np.repeat(np.arange(240), weights)
    return (
        Predictions(labels, scores, folds, weights * 1.0, frame=frame),
        Predictions(labels[again], scores[again], folds.take(again), frame=frame.iloc[again]),
    )


def figures(decision):
    performance = decision.performance
    estimates = [decision.honest_cost, decision.saving, decision.saving_over_chance]
    estimates += [performance.flag_rate, performance.recall, performance.precision]
    found = metrics.of_scores(decision.predictions)
    found |= metrics.of_flags(decision.predictions, decision.flags)
    return [
        *astuple(decision.at_threshold),
        *decision.baselines.values(),
        *(each and each.value for each in estimates),
        *(value for each in found.values() for value in (each.estimate.value, each.no_skill)),
    ]


@given(
    st.integers(0, 10**6),
    st.sampled_from([Costs(6, 1), Costs("loss", 3, 1, -1)]),
    st.sampled_from(LIMITS),
    st.sampled_from([None, 0.07]),
    st.booleans(),
)
def test_whole_weights_equal_repeated_rows(seed, costs, limits, base_rate, in_time):
    settings = DecisionSettings(costs, limits, base_rate=base_rate)
    weighted, repeated = (decide(each, settings) for each in weighted_and_repeated(seed, in_time))
    assert (weighted.rule, weighted.baseline) == (repeated.rule, repeated.baseline)
    assert figures(weighted) == pytest.approx(figures(repeated))
    for table in (what_if.threshold_table, what_if.best_over_ratio_and_rate):
        pd.testing.assert_frame_equal(table(weighted), table(repeated))
    segments = [by_segment(each, each.predictions.frame.kind) for each in (weighted, repeated)]
    pd.testing.assert_frame_equal(*(each.filter(regex="(?<!_low)(?<!high)$") for each in segments))


def test_a_weighted_row_is_as_uncertain_as_its_copies_drawn_together():
    weighted, repeated = weighted_and_repeated(0)
    together = np.repeat(np.arange(240), weighted.sample_weights.astype(int))
    repeated = replace(repeated, folds=replace(repeated.folds, groups=together))
    for name, metric in metrics.of_scores(weighted).items():
        assert astuple(metric.estimate) == pytest.approx(
            astuple(metrics.of_scores(repeated)[name].estimate)
        )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9), st.integers(0, 5)), max_size=30))
def test_weighted_areas_match_scikit_learn(rows):
    y, scores, weights = map(np.array, zip(*rows, (True, 3, 0.5), (False, 4, 2.5), strict=True))
    curve, kept = Curve.of(y, scores, weights), weights > 0
    rest = y[kept], scores[kept]
    assert pr_auc(curve) == pytest.approx(
        oracle.average_precision_score(*rest, sample_weight=weights[kept])
    )
    assert roc_auc(curve) == pytest.approx(oracle.roc_auc_score(*rest, sample_weight=weights[kept]))


def test_a_study_takes_weights_with_ready_scores():
    labels, scores = scored()
    weights = np.random.default_rng(0).integers(0, 4, len(labels))
    weighted = Study.from_scores(labels, scores, weights=weights)
    repeated = Study.from_scores(labels.repeat(weights), scores.repeat(weights))
    one, other = (each.decide(Costs(8, 1), Constraints(200)) for each in (weighted, repeated))
    assert (one.at_threshold, one.rows) == (other.at_threshold, weights.sum())
    for name, metric in weighted.metrics(one).items():
        assert metric.estimate.value == pytest.approx(repeated.metrics(other)[name].estimate.value)
    expected = weighted.policy(one).manifest.expected
    assert expected.flag_rate.value == pytest.approx(one.at_threshold.flagged / weights.sum())


@pytest.mark.parametrize("digits", [1, 2])
def test_a_table_of_counts_gives_every_figure_of_its_cases(digits):
    frame = pd.read_csv(public("dcurves_df_binary.csv")).round(digits)
    counts = frame.value_counts(["cancer", "cancerpredmarker"]).reset_index().to_numpy().T
    labels, scores, cases = (
        each.astype(kind) for each, kind in zip(counts, (bool, float, int), strict=True)
    )
    weighted = Study.from_scores(labels, scores, weights=cases).decide(Costs(10, 1))
    repeated = Study.from_scores(labels.repeat(cases), scores.repeat(cases)).decide(Costs(10, 1))
    assert (weighted.summary, weighted.saving) == (repeated.summary, repeated.saving)


@pytest.mark.parametrize("scale", [1e-9, 1 / 500, 7.5, 1e6])
def test_the_scale_of_the_weights_changes_only_the_totals(scale):
    labels, scores = scored()
    plain, scaled = (
        Study.from_scores(labels, scores**3, weights=w) for w in (None, np.full(500, scale))
    )
    one, other = (each.decide(Costs(8, 1)) for each in (plain, scaled))
    assert astuple(other.saving) == pytest.approx(astuple(one.saving * max(scale, 1)))
    np.testing.assert_allclose(scaled.calibration.risk, plain.calibration.risk, atol=1e-6)
    slopes = [each.calibration.diagnoses["raw"].slope for each in (plain, scaled)]
    assert astuple(slopes[1]) == pytest.approx(astuple(slopes[0]), abs=1e-5)


def test_the_event_is_the_class_that_is_rarer_by_weight():
    labels, scores = scored(rate=0.6)
    study = Study.from_scores(labels, scores, weights=np.where(labels, 1, 8))
    assert study.data.positive_label.lower() == "true"
    assert f"stand for {labels.sum() + 8 * (~labels).sum():,} cases" in study.notes[0]


def test_the_calibration_slopes_interval_covers_at_another_base_rate():
    def covers(seed):
        study = Study.from_scores(*scored(seed, rows=1500, rate=0.2))
        slope = study.evaluation(0.02).calibration.diagnoses["prior"].slope
        return slope.low <= 1 <= slope.high

    assert np.mean([covers(seed) for seed in range(100)]) >= 0.91


@pytest.mark.parametrize(
    "weights", [[1, 2], [0] * 500, [-1] * 500, [np.nan] * 500, ["heavy"] * 500]
)
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InputError, match=r"[Ww]eight"):
        Study.from_scores(*scored(), weights=weights).decide(Costs(8, 1))


def test_every_figure_obeys_a_base_rate_on_bank():
    study = Study(public("bank.csv"), model="logistic")
    decision, y = study.decide(Costs(10, 1), base_rate=0.02), study.predictions.labels
    weights = np.where(y, 0.02 / y.mean(), 0.98 / (1 - y.mean()))
    scores, found = study.predictions.scores, study.metrics(decision)
    flags, point = scores >= decision.threshold, decision.at_threshold
    for name, expected in {
        "precision": oracle.precision_score(y, flags, sample_weight=weights),
        "mcc": oracle.matthews_corrcoef(y, flags, sample_weight=weights),
        "pr_auc": oracle.average_precision_score(y, scores, sample_weight=weights),
        "brier": oracle.brier_score_loss(y, scores, sample_weight=weights),
    }.items():
        assert found[name].estimate.value == pytest.approx(expected)
    assert found["precision"].estimate.value == pytest.approx(point.tp / point.flagged, abs=0.005)
    assert found["pr_auc"].no_skill == pytest.approx(0.02)
    for row in study.segments(decision, "marital").itertuples():
        inside = (study.data.frame.marital == row.segment).to_numpy()
        assert row.precision == pytest.approx(
            oracle.precision_score(y[inside], flags[inside], sample_weight=weights[inside])
        )
    calibration = study.calibration_for(decision)
    assert calibration.diagnoses[calibration.recommended].mean_risk == pytest.approx(
        0.02, abs=0.002
    )
    assert "where 2% of cases are real" in calibration.summary
    (result,) = study.compare(strategies=["none"], costs=decision.settings).results
    assert result.pr_auc == found["pr_auc"].estimate.value
    (dummy,) = (f for f in study.audit(decision, refit=False) if f.check == "dummy")
    assert "guessing gets 0.020" in dummy.message


def test_intervals_cover_at_another_base_rate():
    rate, covered = 0.02, []
    recall, false_alarms = norm.sf(2 - 1.5), norm.sf(2)
    flag_rate = rate * recall + (1 - rate) * false_alarms
    for seed in range(200):
        random = np.random.default_rng(seed)
        labels = random.random(1500) < 0.3
        study = Study.from_scores(labels, random.normal(1.5 * labels))
        decision = study.decide(Costs(10, 1), threshold=2, base_rate=rate)
        precision = rate * recall / flag_rate
        pairs = [
            (decision.performance.flag_rate, flag_rate),
            (decision.performance.precision, precision),
            (study.metrics(decision)["precision"].estimate, precision),
        ]
        covered.append([each.low <= true <= each.high for each, true in pairs])
    assert np.mean(covered, axis=0).min() >= 0.92
