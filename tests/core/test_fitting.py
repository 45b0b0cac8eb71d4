import threading
import time
import warnings
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import combine, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from cutline.core import Costs, InputError, Sampling, Study
from cutline.core.dataset.folds import Folds, by_group, by_time, stratified
from cutline.core.lessons.datasets import CV, synthetic
from cutline.core.models import cache, cross_validation, encoding, neighbours, workers
from cutline.core.models.catalogue import MODELS, STRATEGIES
from cutline.core.models.cross_validation import Candidate, CrossValidator
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.resampling import Resampler
from support import fold_of, public, table

SAMPLERS = {
    "random_over": over_sampling.RandomOverSampler(random_state=42),
    "random_under": under_sampling.RandomUnderSampler(random_state=42),
    "smote": over_sampling.SMOTE(random_state=42),
    "borderline_smote": over_sampling.BorderlineSMOTE(random_state=42),
    "adasyn": over_sampling.ADASYN(random_state=42),
    "tomek": under_sampling.TomekLinks(),
    "smote_enn": combine.SMOTEENN(random_state=42),
    "smote_tomek": combine.SMOTETomek(random_state=42),
}


@pytest.fixture
def fits(monkeypatch):
    """The jobs that were really fitted, once for each."""
    seen, real = [], cross_validation._fit_fold

    def spy(design, split, fold, jobs, *rest):
        seen.extend(f"{job.name} {job.strategy}" for job in jobs if fold == 0)
        return real(design, split, fold, jobs, *rest)

    monkeypatch.setattr(cross_validation, "_fit_fold", spy)
    return seen


@pytest.mark.parametrize("strategy", SAMPLERS)
@pytest.mark.parametrize(("draw", "columns"), [(0, 12), (1, 3), (2, 2)])
def test_each_sampler_returns_imbalanced_learns_rows(strategy, draw, columns):
    rows = synthetic(1500, 0.9, draw)
    x = rows.x[:, :columns]
    sample = STRATEGIES[strategy].sample(
        Resampler(x, rows.y == 1, np.zeros(columns, dtype=bool), Sampling())
    )
    points, labels = SAMPLERS[strategy].fit_resample(x, rows.y)
    np.testing.assert_array_equal(sample.labels, labels)
    np.testing.assert_allclose(sample.points, points)


@pytest.mark.parametrize(
    ("name", "model", "strategy"),
    [
        ("logistic", LogisticRegression(max_iter=1000), "smote"),
        ("boosting", HistGradientBoostingClassifier(random_state=42), "random_under"),
        ("boosting", HistGradientBoostingClassifier(random_state=42), "smote"),
    ],
)
def test_scores_equal_a_plain_pipelines(name, model, strategy):
    """Trees turn the last bit of a mean into other splits, so both sides scale in the same way."""
    rows = synthetic(600, 0.9, 0)
    frame = pd.DataFrame(rows.x, columns=list("abcdefghijkl")).assign(y=rows.y)
    scores = Study(frame, target="y", model=name, strategy=strategy).predictions.scores
    scaler = StandardScaler() if name == "logistic" else ColumnScaler()
    plain = make_pipeline(scaler, SAMPLERS[strategy], model)
    expected = cross_val_predict(plain, rows.x, rows.y, cv=CV, method="predict_proba")[:, 1]
    np.testing.assert_allclose(scores, expected, atol=1e-9)


class ColumnScaler(TransformerMixin, BaseEstimator):
    def fit(self, x, y):
        self.mean_, self.scale_ = np.array([(each.mean(), each.std()) for each in x.T.copy()]).T
        return self

    def transform(self, x):
        return (x - self.mean_) / self.scale_


@pytest.mark.parametrize(
    "splitter", [KFold(3, shuffle=True, random_state=0), KFold(8), TimeSeriesSplit(4, gap=20)]
)
def test_any_number_of_train_and_test_pairs(splitter):
    rows = synthetic(600, 0.8, 0)
    folds, candidate = Folds.of(splitter.split(rows.x), 600), Candidate("logistic")
    matrix = FeatureMatrix(rows.x, np.zeros(12, dtype=bool), rows.y == 1)
    scores = dict(CrossValidator(matrix, folds).run([candidate], Sampling()))[candidate].scores
    expected = np.full(600, np.nan)
    for train, test in splitter.split(rows.x):
        plain = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        expected[test] = plain.fit(rows.x[train], rows.y[train]).predict_proba(rows.x[test])[:, 1]
    np.testing.assert_allclose(scores, expected[~np.isnan(expected)], atol=1e-9)


@pytest.mark.parametrize("pairs", [[([0, 1], [1, 2])], [([0], [1, 2]), ([0, 1], [2])]])
def test_pairs_that_overlap_are_refused(pairs):
    with pytest.raises(InputError, match="tested once"):
        Folds.of(pairs, 3)


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from(list(STRATEGIES)),
    st.sampled_from(["stratified", "group", "time"]),
    st.integers(0, 4),
)
def test_no_validation_row_reaches_a_fitted_step_or_a_sampler(seed, strategy, kind, fold):
    """Wreck all test rows but one. If any were learned from, that one's score would move."""
    random = np.random.default_rng(seed)
    labels = np.arange(360) % 4 == 0
    values = np.column_stack(
        [
            random.normal(labels),
            np.where(random.random(360) < 0.1, np.nan, random.normal(size=360)),
            random.integers(0, 4, 360),
            random.integers(0, 70, 360),
        ]
    )
    split = {
        "stratified": stratified(labels),
        "group": by_group(labels, np.arange(360) // 3),
        "time": by_time(np.arange(360.0) // 2),
    }[kind]
    witness = np.flatnonzero(split.test[fold])[0]
    unseen = ~split.train[fold] & (np.arange(360) != witness)
    wrecked = np.where(unseen[:, None], [1e6, -1e6, 9, 99], values)
    categorical, job = np.array([False, False, True, True]), Candidate("logistic", strategy)
    clean, dirty = (
        cross_validation._fit_fold(
            FeatureMatrix(x, categorical, y), split, fold, [job], Sampling(), None
        )[1][job]
        for x, y in ((values, labels), (wrecked, labels ^ ~split.train[fold]))
    )
    assert len(clean.scores) == split.test[fold].sum()
    assert clean.scores[0] == dirty.scores[0]
    assert clean.scores[1] != dirty.scores[1]


@given(st.lists(st.integers(0, 30), min_size=12, max_size=200))
def test_groups_and_equal_times_are_never_split(keys):
    keys = np.array(keys)
    grouped, timed = (
        by_group(np.arange(len(keys)) % 3 == 0, keys),
        by_time(keys.astype(float)),
    )
    for split in (grouped, timed):
        assert (pd.Series(fold_of(split)).groupby(keys).nunique() == 1).all()
    assert (np.diff(fold_of(timed)[np.argsort(keys)]) >= 0).all()


def test_a_category_with_many_levels_is_learned_but_not_memorised():
    random = np.random.default_rng(0)
    town = random.integers(0, 100, 6000)
    frame = pd.DataFrame({"town": [f"Town {n}" for n in town], "x": random.normal(size=6000)})
    real, noise = (
        frame.assign(y=random.random(6000) < rate) for rate in (np.where(town % 3, 0.05, 0.3), 0.1)
    )
    areas = [
        Study(each, target="y", model="logistic").evaluation().metrics["roc_auc"].estimate.value
        for each in (real, noise)
    ]
    assert areas[0] > 0.7
    assert areas[1] == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("name", "options", "roc_auc", "pr_auc"),
    [
        ("bank.csv", {}, 0.887, 0.506),
        ("bank.csv", {"drop": ["duration"]}, 0.720, 0.341),
        ("ai4i2020.csv", {}, 0.893, 0.452),
        ("ai4i2020.csv", {"keep": ["TWF", "HDF", "PWF", "OSF"]}, 0.982, 0.975),
        ("credit-g.csv", {}, 0.785, 0.604),
        ("telco_churn.csv", {}, 0.845, 0.654),
        ("online_shoppers.csv", {}, 0.893, 0.641),
    ],
)
def test_public_files_score_as_published(name, options, roc_auc, pr_auc):
    (result,) = Study(public(name), **options).compare(strategies=["none"]).results
    assert (result.roc_auc, result.pr_auc) == pytest.approx((roc_auc, pr_auc), abs=0.015)


def test_a_repeat_fits_nothing_and_one_more_strategy_fits_only_that(fits):
    first = Study(table(), target="y").compare(strategies=["smote"])
    again = Study(table(), target="y").compare(strategies=["smote"], costs=Costs(9, 1))
    assert fits == ["logistic none", "logistic smote"]
    assert [r.pr_auc for r in again.results] == [r.pr_auc for r in first.results]
    Study(table(), target="y").compare(strategies=["smote", "tomek"])
    assert fits[2:] == ["logistic tomek"]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:], lambda b: b""],
)
def test_a_corrupt_cache_entry_is_refitted(home, fits, damage):
    scores = Study(table(), target="y", model="logistic").predictions.scores
    for entry in home.glob("cache/*/*/*.val"):
        entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(
        Study(table(), target="y", model="logistic").predictions.scores, scores
    )
    assert len(fits) == 2


def test_the_cache_is_bounded(home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 55_000)
    Study(table(), target="y").compare(strategies=["smote", "tomek", "random_over", "adasyn"])
    assert 0 < sum(path.stat().st_size for path in home.glob("cache/*/*/*.val")) <= 20_000


def test_worker_processes_give_the_same_scores(monkeypatch):
    study, job = Study(table(), target="y"), Candidate("logistic", "smote")
    uncached = CrossValidator(study.scoring.validator.matrix, study.setup.folds)
    here = dict(uncached.run([job], Sampling()))[job].scores
    monkeypatch.setattr(workers, "WORTH_PROCESSES_SECONDS", 0)
    np.testing.assert_array_equal(dict(uncached.run([job], Sampling()))[job].scores, here)


def test_one_studys_fit_does_not_hold_up_anothers(monkeypatch):
    entered, gate, real = threading.Event(), threading.Event(), cross_validation._fit_fold

    def held(matrix, *rest):
        if len(matrix.labels) == 600:
            entered.set()
            gate.wait(60)
        return real(matrix, *rest)

    monkeypatch.setattr(cross_validation, "_fit_fold", held)
    slow, quick = (Study(table(rows=rows), target="y", model="logistic") for rows in (600, 300))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(slow.decide, Costs(9, 1))
        entered.wait(60)
        second = pool.submit(quick.decide, Costs(9, 1))
        done, _ = wait([first, second], 20, FIRST_COMPLETED)
        gate.set()
    assert done == {second}


def test_every_model_scores_better_than_guessing():
    results = Study(table(rows=400), target="y").compare(list(MODELS), ["none"]).results
    assert [result.model for result in results] == list(MODELS)
    assert all(
        result.roc_auc > (0.5 if result.model == "isolation_forest" else 0.7) for result in results
    )


def test_threads_leave_the_warning_filters_as_they_were():
    before = list(warnings.filters)
    list(workers.run(warnings.resetwarnings, [()] * 4, 2, lambda: None, threads=True))
    assert warnings.filters == before


@pytest.mark.parametrize(
    ("seconds", "threads"),
    [(0, False), (9, True), (9, False)],
    ids=["here", "threads", "processes"],
)
def test_a_cancelled_fit_stops_without_finishing_its_fold(seconds, threads, tmp_path):
    def endless(mark):
        while True:
            mark.write_text(str(time.monotonic()))

    marks, before = [tmp_path / "first", tmp_path / "second"], set(threading.enumerate())

    def cancel_once_started():
        if marks[0].exists():
            raise TimeoutError

    tasks = [(mark,) for mark in marks]
    with pytest.raises(TimeoutError):
        list(workers.run(endless, tasks, seconds, cancel_once_started, threads=threads))
    for thread in set(threading.enumerate()) - before:
        thread.join(0 if thread.daemon else 10)
    marks[0].unlink()
    time.sleep(0.2)
    assert not marks[0].exists()


def test_a_large_table_is_fitted_in_single_precision_to_the_same_scores(monkeypatch):
    def areas():
        study = Study(table(rows=9_000, seed=3), target="y")
        cache.ScoreCache(study.table.digest).clear()
        return study.compare(strategies=["random_over", "smote"]).to_frame().pr_auc.to_numpy()

    double = areas()
    monkeypatch.setattr(encoding, "SINGLE_PRECISION_CELLS", 0)
    assert areas() == pytest.approx(double, abs=2e-4)


@pytest.mark.parametrize("decimals", [9, 1, -1])
def test_a_large_neighbour_search_is_exact_with_and_without_ties(decimals, monkeypatch):
    monkeypatch.setattr(neighbours, "SIFTED_ROWS", 0)
    points = np.random.default_rng(0).standard_t(3, (3000, 6)).round(decimals)
    found = neighbours.nearest(points, points, 6)
    exact = NearestNeighbors(algorithm="kd_tree").fit(points).kneighbors(points, 6)[0]
    assert np.linalg.norm(points[found] - points[:, None], axis=2) == pytest.approx(exact)
