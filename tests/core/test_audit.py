import numpy as np
import pandas as pd
import pytest
from benchmarks.simulations import PLANTED, audit_run, planted
from scipy.stats import binomtest
from sklearn.datasets import load_breast_cancer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from cutline.core import Costs, Study
from cutline.core.audit.finding import verdict
from cutline.core.audit.fixes import fix_for
from cutline.core.evaluation.drivers import drivers
from cutline.core.models.pipeline import TrainingSet
from cutline.core.text.advice import advice
from cutline.data import SAMPLES, generate
from support import case, fold_of, public, scored, table


def raised(study, severity, **options):
    return {name for f in study.audit(**options) if f.severity == severity for name in f.columns}


def test_ai4i_leaks_are_found_under_any_names():
    frame = pd.read_csv(public("ai4i2020.csv"))
    names = dict(
        zip(frame.columns, (f"c{n}" for n in np.random.default_rng(0).permutation(14)), strict=True)
    )
    leaks = {"TWF", "HDF", "PWF", "OSF"}
    assert raised(Study(frame, model="logistic"), "certain", refit=False) == leaks
    renamed = Study(frame.rename(columns=names), target=names["Machine failure"], model="logistic")
    assert set(renamed.data.excluded) == {names[name] for name in (*leaks, "UDI", "Product ID")}


@pytest.mark.parametrize("name", ["bank.csv", "bank-full.csv"])
def test_the_saving_rests_on_the_calls_duration_which_stays_in(name):
    study = Study(public(name), model="logistic")
    assert study.rests_on(study.decide(Costs(10, 1)))[0].column == "duration"
    assert (study.setup.folds.kind, study.data.excluded) == ("stratified", {})


@pytest.mark.parametrize(
    "name",
    ["credit-g.csv", "telco_churn.csv", "online_shoppers.csv", "default_credit_card.xls", None],
)
def test_nothing_is_certain_in_clean_public_data(name):
    study = Study(
        public(name) if name else load_breast_cancer(as_frame=True).frame, model="logistic"
    )
    assert not [f for f in study.audit(refit=False) if f.severity == "certain"]
    assert study.setup.folds.kind == "stratified"


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_problems_are_caught(kind):
    for seed in range(3):
        assert PLANTED[kind] in audit_run(seed, kind)


def test_clean_tables_raise_nothing_certain():
    assert not [
        found for seed in range(6) for found in audit_run(seed, "clean") if found[1] == "certain"
    ]


@pytest.mark.parametrize("name_of", [lambda n: n * 13 + 5000, lambda n: f"P{n:04d}"])
def test_a_coin_flip_per_entity_scores_at_chance(name_of):
    random, entity = np.random.default_rng(0), np.repeat(np.arange(300), 8)
    x = random.normal(size=(300, 4))[entity] + random.normal(0, 0.1, (2400, 4))
    frame = pd.DataFrame(x).assign(
        z=[name_of(n) for n in entity], y=random.integers(0, 2, 300)[entity]
    )
    study = Study(frame, target="y", model="boosting")
    (finding,) = (f for f in study.audit(refit=False) if f.check == "entities")
    without, flattered = study.impact(finding)
    assert study.data.group == "z"
    assert without.roc_auc == pytest.approx(0.5, abs=0.09)
    assert flattered.roc_auc > 0.9


def test_drift_gives_a_time_split_and_dates_are_never_categories():
    drifting, steady = (
        Study(planted(kind, np.random.default_rng(0)), target="y") for kind in ("time", "clean")
    )
    assert (drifting.data.time, steady.data.time) == ("day", None)
    assert [f.kind for f in steady.scoring.features if f.column == "day"] == ["date"]
    for study in (drifting, steady):
        assert [f.part for f in study.scoring.features if f.column == "day"] == ["weekday"]


def test_repeats_without_an_id_share_a_fold():
    study = Study(pd.concat([table(), table().head(150)]), target="y")
    assert study.data.rows == 750
    np.testing.assert_array_equal(
        fold_of(study.setup.folds)[600:], fold_of(study.setup.folds)[:150]
    )


def test_rows_that_match_by_chance_are_not_grouped():
    coarse = table(rows=3000).assign(x0=lambda f: f.x0 > 0)[["x0", "kind", "y"]]
    assert Study(coarse, target="y").setup.folds.groups is None


def test_a_leak_can_be_restored_priced_and_removed_again():
    study = Study(
        SAMPLES["churn"].path, target="churned", model="logistic", keep=["cancellation_reason"]
    )
    leak = study.audit(refit=False)[0]
    assert verdict([leak])[0] == "certain"
    without, flattered = study.impact(leak, SAMPLES["churn"].settings)
    assert flattered.roc_auc == 1
    assert flattered.saving.value > 2 * without.saving.value > 0
    assert (
        "cancellation_reason"
        in Study.of(study.table, fix_for(leak, study.data).roles).data.excluded
    )


def test_a_pure_tail_is_only_a_suspect_and_can_be_confirmed():
    frame = table(rows=1500).assign(y=lambda f: (f.y == "yes") | (f.x2 > 1.7))
    study = Study(frame, target="y", model="logistic")
    (finding,) = (f for f in study.audit(refit=False) if f.check == "target_leak")
    assert (finding.severity, finding.columns) == ("suspect", ("x2",))
    assert not raised(Study(frame, model="logistic", keep="x2"), "suspect", refit=False)


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("honest_pure_value.csv", {"survey_rating"}),
        ("superset_leak.csv", {"any_repair_later"}),
        ("zero_balance.csv", {"balance", "principal_repaid", "lent"}),
    ],
)
def test_what_may_be_honest_is_a_question_and_stays_in(name, asked):
    study = Study(case(name), model="logistic")
    assert raised(study, "suspect", refit=False) == asked
    assert not study.data.excluded
    assert {f.check for f in study.audit() if f.is_open} <= {"target_leak", "joint_leak"}


def test_no_all_clear_is_given_for_checks_that_have_not_run():
    study = Study(table(), model="logistic")
    assert "has not run yet" in study.verdict()[1]
    study.audit()
    assert study.verdict()[1].startswith("The checks leave nothing open")
    assert "how they were made" in Study.from_scores(*scored()).verdict()[1]


def test_importance_is_scikit_learns():
    frame = table(rows=4000)[["x0", "x1", "x2", "y"]]
    study, x, y = Study(frame, model="logistic"), frame.iloc[:, :3], frame.y == "yes"
    model = LogisticRegression().fit(x, y)
    skill = average_precision_score(y, model.predict_proba(x)[:, 1]) - y.mean()
    lost = permutation_importance(model, x, y, scoring="average_precision", random_state=0)
    ranked = drivers(study.model, study.predictions)
    assert [each.column for each in ranked] == ["x0", "x1", "x2"]
    np.testing.assert_allclose(
        [d.importance for d in ranked], lost.importances_mean / skill, atol=0.06
    )


def test_shuffled_labels_expose_a_pipeline_that_sees_every_row(monkeypatch):
    def severity():
        study = Study(table(), target="y", model="boosting")
        return next(f.severity for f in study.audit() if f.check == "shuffled_labels")

    assert severity() == "clear"
    monkeypatch.setattr(
        TrainingSet,
        "of",
        lambda matrix, folds, rows, sampling, thin: TrainingSet(matrix, folds, sampling),
    )
    assert severity() == "suspect"


def test_ready_scores_get_the_checks_that_apply():
    y, scores = scored()
    study = Study.from_scores(y, y + scores / 10)
    findings = {
        f.check: f.severity for f in study.audit(study.decide(Costs(5, 1), threshold="nobody"))
    }
    assert (findings["target_leak"], findings["empty_flags"]) == ("suspect", "suspect")
    assert "shuffled_labels" not in findings


@pytest.mark.parametrize(
    ("positives", "rows", "expected"),
    [
        (500, 5000, {"moving the threshold"}),
        (500, 50_500, {"moving the threshold"}),
        (500, 50_501, {"class weights"}),
        (5000, 205_000, {"moving the threshold", "under-sampling"}),
        (5000, 10**6, {"class weights", "under-sampling"}),
        (100, 1500, {"moving the threshold"}),
        (99, 1500, {"moving the threshold", "anomaly detection"}),
    ],
)
def test_advice_turns_at_its_stated_ratios_and_counts(positives, rows, expected):
    tips = {"moving the threshold", "class weights", "under-sampling", "anomaly detection"}
    assert {tip for tip in tips if tip in " ".join(advice(positives, rows))} == expected


def test_advice_gives_the_range_that_few_positives_allow():
    low, high = binomtest(28, 40).proportion_ci(method="wilson")
    assert f"known only as {low:.0%} to {high:.0%}" in " ".join(advice(40, 1500))


def test_the_samples_are_what_the_generator_writes_and_what_their_stories_say(tmp_path):
    generate.write(tmp_path)
    for sample in SAMPLES.values():
        assert (tmp_path / sample.path.name).read_bytes() == sample.path.read_bytes()
    churn, fraud, screening = (Study.of(sample.path, sample.roles) for sample in SAMPLES.values())
    assert churn.decide(SAMPLES["churn"].settings).pays
    assert churn.data.excluded["cancellation_reason"] == "leaks the outcome"
    assert verdict(churn.audit())[0] == "clear"
    assert (churn.data.rows, round(churn.data.positives, -1), churn.setup.folds.kind) == (
        1000,
        140,
        "stratified",
    )
    assert (fraud.data.positives < 0.01 * fraud.data.rows, fraud.data.group) == (True, "card_id")
    assert 35 <= screening.data.positives <= 45


@pytest.mark.parametrize("options", [{}, {"drop": ["customer_id"]}, {"keep": ["customer_id"]}])
def test_cards_are_split_by_their_customer_whether_or_not_it_is_a_feature(options):
    frame = table().assign(card_id=np.arange(600) // 3, customer_id=np.arange(600) // 6)
    study = Study(frame, target="y", **options)
    assert study.data.group == "customer_id"
    assert set(study.data.features) - set(table()) == set(options.get("keep", []))


def test_a_perfect_leak_is_left_out_with_only_ten_positives():
    frame = table().assign(y=lambda f: f.index % 60 == 0, refund=lambda f: f.y * f.amount)
    assert Study(frame, target="y").data.excluded == {"refund": "leaks the outcome"}


def test_a_telling_row_order_can_become_the_time():
    study = Study(
        planted("row order", np.random.default_rng(0)).tail(900), target="y", model="logistic"
    )
    (finding,) = (f for f in study.audit(refit=False) if f.check == "row_order")
    chained = Study.of(study.table, fix_for(finding, study.data).roles, study.model_settings)
    assert (np.diff(fold_of(chained.setup.folds)) >= 0).all()
    assert chained.data.features == study.data.features
    assert [f.handled for f in chained.audit(refit=False) if f.check == "row_order"] == [True]
    assert len(chained.policy(chained.decide(Costs(9, 1))).predict(study.table.frame)) == 900
