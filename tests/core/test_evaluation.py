import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from benchmarks.simulations import verdict_run
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics as oracle
from sklearn.base import BaseEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from cutline.core import Costs, Curve, Study
from cutline.core.evaluation import candidates
from cutline.core.evaluation.calibration import calibrate
from cutline.core.evaluation.risk_maps import LabelledScores, fit_isotonic, fit_sigmoid
from cutline.core.lessons.datasets import synthetic
from cutline.core.stats.areas import pr_area, roc_area
from cutline.core.stats.intervals import standard_error
from support import public, scored, table


def test_metrics_match_scikit_learn():
    y, scores = scored()
    study = Study.from_scores(y, scores)
    found, flags = study.metrics(study.decide(Costs(5, 1), threshold=0.2)), scores >= 0.2
    on_flags = {
        "accuracy": oracle.accuracy_score,
        "balanced_accuracy": oracle.balanced_accuracy_score,
        "recall": oracle.recall_score,
        "precision": oracle.precision_score,
        "f1": oracle.f1_score,
        "mcc": oracle.matthews_corrcoef,
    }
    on_scores = {
        "pr_auc": oracle.average_precision_score,
        "roc_auc": oracle.roc_auc_score,
        "brier": oracle.brier_score_loss,
        "log_loss": oracle.log_loss,
    }
    for name, metric in found.items():
        expected = on_flags[name](y, flags) if name in on_flags else on_scores[name](y, scores)
        assert metric.estimate.low < metric.estimate.value == pytest.approx(expected)
        assert metric.estimate.value < metric.estimate.high
    assert len(found) == 10
    assert found["accuracy"].no_skill == 1 - y.mean()
    assert found["log_loss"].no_skill == pytest.approx(
        oracle.log_loss(y, np.full(len(y), y.mean()))
    )


@pytest.mark.parametrize(
    ("area", "score"), [(pr_area, oracle.average_precision_score), (roc_area, oracle.roc_auc_score)]
)
def test_the_paired_error_matches_a_bootstrap(area, score):
    random = np.random.default_rng(0)
    y, first = scored(rows=1500)
    second = (first + random.normal(0, 0.15, 1500)).round(2)
    gaps = [
        score(y[rows], first[rows]) - score(y[rows], second[rows])
        for rows in random.integers(0, 1500, (300, 1500))
    ]
    influence = area(Curve.of(y, first)).influence - area(Curve.of(y, second)).influence
    assert standard_error(influence, None) == pytest.approx(np.std(gaps), rel=0.12)


@pytest.mark.parametrize("rows", [800, 60_000])
def test_risk_maps_match_scikit_learn(rows):
    y, scores = scored(rows=rows)
    scores = scores**0.5
    sample, logits = (
        LabelledScores(y, scores, (1e-9, 1 - 1e-9)),
        np.log(scores / (1 - scores))[:, None],
    )
    np.testing.assert_allclose(
        fit_sigmoid(sample)(scores),
        LogisticRegression(C=1e9).fit(logits, y).predict_proba(logits)[:, 1],
        atol=2e-3,
    )
    assert (
        np.abs(
            fit_isotonic(sample)(scores) - IsotonicRegression().fit(scores, y).predict(scores)
        ).mean()
        < 2e-3
    )


def test_calibration_repairs_smote():
    rows = synthetic(4000, 0.93, 0, seed=3)
    study = Study(
        pd.DataFrame(rows.x).assign(y=rows.y), target="y", model="logistic", strategy="smote"
    )
    found = study.calibration.diagnoses
    assert found["raw"].mean_risk > 0.3
    assert found["raw"].intercept.high < -2
    for method in ("prior", "sigmoid", "isotonic"):
        assert found[method].mean_risk == pytest.approx(rows.y.mean(), abs=0.01)
    for method, risk in study.calibration.held_out.items():
        best = IsotonicRegression().fit_transform(risk, rows.y)
        brier, ideal, guessing = (
            oracle.brier_score_loss(rows.y, each)
            for each in (risk, best, np.full(4000, rows.y.mean()))
        )
        each = found[method]
        assert (each.miscalibration, each.discrimination, each.uncertainty) == pytest.approx(
            (brier - ideal, guessing - ideal, guessing), abs=1e-6
        )
    assert study.calibration.recommended != "raw"
    assert study.calibration.price_of_trusting_scores(study.decide(Costs(5, 1)).pricing).low > 0


def test_a_rows_risk_does_not_depend_on_its_own_fold():
    study = Study.from_scores(*scored())
    predictions, held = study.predictions, study.predictions.folds.test[2]
    flipped = calibrate(replace(predictions, labels=predictions.labels ^ held))
    for method, risk in study.calibration.held_out.items():
        np.testing.assert_array_equal(flipped.held_out[method][held], risk[held])


def test_true_risks_are_left_alone_and_naive_bayes_is_corrected():
    honest = Study.from_scores(*scored(rows=4000)).calibration
    assert honest.recommended == "raw"
    assert honest.diagnoses["raw"].slope.low < 1 < honest.diagnoses["raw"].slope.high
    assert (
        Study(public("segment_naive_bayes.csv"), score=".pred_good").calibration.recommended
        != "raw"
    )


def test_scores_that_are_right_on_average_are_faulted_where_they_are_wrong():
    labels, risk = scored(rows=20_000)
    bold = expit(2 * logit(risk))
    shift = brentq(lambda by: expit(logit(bold) + by).mean() - labels.mean(), -9, 9)
    summary = Study.from_scores(labels, expit(logit(bold) + shift)).calibration.summary
    stated, real = re.search(r"Do not .* they say (\d+)%, (\d+)% of cases", summary).groups()
    assert int(stated) > int(real) + 10


def test_plain_models_get_a_verdict_and_the_headline_names_the_best():
    study = Study(public("ai4i2020.csv"))
    comparison = study.compare(["logistic", "boosting", "balanced_bagging"], ["none"])
    assert [result.verdict for result in comparison.results] == ["baseline", "better", "better"]
    assert comparison.summary.startswith("Gradient boosting beats Logistic regression")


def test_nothing_is_called_better_unless_it_truly_helps():
    assert sum(verdict_run(seed, helps=False) for seed in range(10)) == 0
    assert all(verdict_run(seed, helps=True) for seed in range(3))


class Broken(BaseEstimator):
    def fit(self, x, y):
        if y.mean() > 0.4:
            raise MemoryError("no room")
        return self

    def decision_function(self, x):
        return x[:, -3]


def test_own_estimators_are_compared_and_one_failure_stops_nothing():
    stages = []
    Study(table(), target="y").compare(
        [GaussianNB(), Broken()], ["smote", "tomek"], costs=Costs(9, 1), on_result=stages.append
    )
    results = {(r.model, r.strategy): r for r in stages[-1].results}
    assert len(stages[0].results) < len(results) == 6
    assert [key for key, r in results.items() if r.verdict == "unavailable"] == [
        ("Broken", "smote")
    ]
    assert "no room" in results["Broken", "smote"].note
    smote = results["GaussianNB", "smote"]
    assert smote.rows_added > 300
    assert smote.recall_at_half == pytest.approx(smote.untouched_recall_at_same_flags, abs=0.1)


def test_a_quadratic_sampler_on_a_huge_table_waits_to_be_named(monkeypatch):
    monkeypatch.setattr(candidates, "LONGEST_UNASKED_SEARCH_SECONDS", 1e-9)
    study = Study(table(), target="y")
    skipped = {r.strategy for r in study.compare().results if "by name" in r.note}
    assert skipped == {"smote", "borderline_smote", "adasyn", "tomek", "smote_enn", "smote_tomek"}
    assert study.compare(strategies=["smote_enn"]).results[1].pr_auc > 0


def test_ready_score_columns_are_compared_in_pairs():
    frame = table(rows=3000).assign(both=lambda f: 1.2 * f.x0 - 0.9 * f.x1)
    results = Study(frame, target="y", score="x0").compare(scores=["both", "x2"]).results
    assert [r.verdict for r in results] == ["baseline", "better", "worse"]
