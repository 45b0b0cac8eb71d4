"""The set-up of real tables: the outcome, types, entities and filters, guessed and overruled."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.core import Costs, InputError, Policy, SavedStudy, Study, apply_file, monitor
from cutline.core.decision.settings import DecisionSettings
from cutline.core.saved import Choices
from support import case, fold_of, public, table

COSTS = Costs(10, 1)


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def anonymous(frame, *kept):
    return frame.rename(columns={n: f"c{i}" for i, n in enumerate(frame) if n not in kept})


def logistic(source, **options):
    return Study(source, model="logistic", **options)


@pytest.mark.parametrize(
    ("name", "options", "saving"),
    [
        ("prediction_export.csv", {"score": "p1"}, 213),
        ("prediction_export.csv", {}, 213),
        ("confidence_score.csv", {"score": "prediction_score"}, 390),
        ("confidence_score.csv", {}, 390),
        ("lookup_codes.csv", {"model": "logistic"}, 410),
        ("income_as_entity.csv", {"model": "logistic"}, 439),
        ("honest_pure_value.csv", {"model": "logistic"}, 532),
        ("superset_leak.csv", {"model": "logistic", "drop": "any_repair_later"}, 18),
        ("zero_balance.csv", {"model": "logistic", "drop": ["balance", "principal_repaid"]}, 38),
        ("sentinel.csv", {"model": "logistic"}, 400),
        ("accounting_money.csv", {"model": "logistic"}, 293),
        ("number_with_words.csv", {"model": "logistic"}, 268),
    ],
)
def test_the_cases_save_what_they_should(name, options, saving):
    assert Study(case(name), **options).decide(COSTS).saving.value == pytest.approx(saving, abs=10)


@pytest.mark.parametrize(
    "name", ["lookup_codes.csv", "sentinel.csv", "month_year.csv", "confidence_score.csv"]
)
@pytest.mark.parametrize(
    "options",
    [{"sep": ";", "decimal": ","}, {"sep": "\t", "encoding": "utf-16"}, {"sep": "|", "quoting": 1}],
)
def test_a_case_saved_another_way_is_set_up_the_same(name, options, tmp_path):
    frame = pd.read_csv(case(name))
    if "opened" in frame:
        frame["opened"] = pd.to_datetime(frame.opened, format="%b-%Y").dt.strftime("%m/%Y")
    frame.to_csv(tmp_path / name, index=False, **options)
    clean, other = Study(case(name)).setup, Study(tmp_path / name).setup
    pd.testing.assert_frame_equal(other.dataset.frame, clean.dataset.frame)
    assert other.folds.digest == clean.folds.digest


def flags(*names, rate=0.2):
    random = np.random.default_rng(0)
    return pd.DataFrame({"x": random.normal(size=300)}).assign(
        **{name: (random.random(300) < rate) * 1 for name in names}
    )


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (lambda: case("flag_after_label.csv"), "isFraud"),
        (lambda: public("ai4i2020.csv"), "Machine failure"),
        (lambda: public("online_shoppers.csv"), "Revenue"),
        (lambda: public("bank.csv"), "y"),
        (lambda: flags("renewed", "predicted"), "renewed"),
        (lambda: flags("renewed", "sex"), "renewed"),
        (lambda: flags("previous_defaults", "Attrition"), "Attrition"),
        (
            lambda: flags("renewed").assign(p=lambda f: f.x.rank(pct=True), z=lambda f: f.x > 1),
            "renewed",
        ),
        (lambda: flags("renewed", "Label").assign(Score=np.linspace(0.5, 1, 300)), "renewed"),
    ],
)
def test_the_outcome_is_found_and_is_never_a_prediction(source, target):
    assert Study(source()).data.target == target


@pytest.mark.parametrize(
    ("source", "candidates"),
    [
        (lambda: case("attribute_after_label.csv"), {"terminated", "owns_car"}),
        (lambda: public("dcurves_df_binary.csv"), {"cancer", "dead"}),
        (lambda: flags("use", "urban", rate=0.4), {"use", "urban"}),
        (
            lambda: flags("delinquent").assign(loan_status=list("abc") * 100),
            {"delinquent", "loan_status"},
        ),
    ],
)
def test_a_close_call_is_a_question(source, candidates):
    with pytest.raises(InputError, match="Which column") as raised:
        Study(source()).fit()
    assert set(raised.value.remedies[0].values) == candidates


def test_a_common_attribute_is_not_taken_for_the_outcome():
    frame = flags("parity", "M/F", rate=0.4).assign(state=[1, 2, 3] * 100)
    with pytest.raises(InputError, match=r"Which column.*'state'"):
        Study(frame).fit()


def test_a_harm_that_is_the_commoner_value_is_a_question():
    with pytest.raises(InputError, match="Which value is the event"):
        Study(flags("death", rate=0.7)).fit()
    assert Study(flags("survived", rate=0.7)).data.events == ("0",)


def test_a_filter_changes_neither_the_outcome_nor_the_score():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 600)
    frame = pd.DataFrame(shares, columns=list("ABC")).assign(obs=np.resize(list("ABC"), 600))
    data = Study(frame, positive="A", except_={"obs": "C"}).data
    assert (data.target, data.score) == ("obs", "A")


def test_names_whose_rows_share_their_outcomes_are_entities():
    random, shop = np.random.default_rng(0), np.random.default_rng(1).integers(0, 300, 4000)
    names = np.array(["".join(random.choice(list("abcdefgh"), 9)) for _ in range(300)])
    frame = table(rows=4000).assign(c=names[shop])
    assert Study(frame).data.group is None
    assert Study(frame.assign(y=random.random(4000) < 0.25 * (shop < 40))).data.group == "c"


def test_a_leak_is_one_whichever_class_is_the_event():
    frame = table().assign(refund=lambda f: (f.y == "yes") & (f.index % 2 == 0))
    for event in ("yes", "no"):
        assert Study(frame, target="y", positive=event).data.excluded == {
            "refund": "leaks the outcome"
        }


def loans():
    frame = table(rows=900)
    late = np.where(frame.index % 2, "Charged Off", "Late")
    status = np.where(frame.y == "yes", late, np.where(frame.index % 5, "Paid", "Current"))
    return frame.drop(columns="y").assign(status=status)


def test_several_values_are_the_event_in_the_study_and_in_the_monitor():
    frame = loans()
    with pytest.raises(InputError, match="has 4 values"):
        Study(frame).fit()
    study = logistic(frame, positive=["late", "Charged Off"], except_={"status": "Current"})
    done = frame[frame.status != "Current"]
    np.testing.assert_array_equal(study.data.labels, done.status != "Paid")
    policy = Policy.load(study.policy(study.decide(COSTS)).to_bytes())
    assert monitor(policy, done).base_rate.value == pytest.approx((done.status != "Paid").mean())
    on_all, on_done = (
        next(f.message for f in monitor(policy, rows).findings if f.check == "precision")
        for rows in (frame, done)
    )
    assert on_all == on_done


def test_a_blank_can_mean_no():
    frame = table().assign(y=lambda f: f.y.map({"yes": 1}))
    with pytest.raises(InputError, match="If a blank means no") as raised:
        Study(csv(frame)).fit()
    study = logistic(csv(frame), positive=raised.value.remedies[0].values[0])
    np.testing.assert_array_equal(study.data.labels, frame.y == 1)
    policy = study.policy(study.decide(COSTS))
    assert monitor(policy, frame).base_rate.value == pytest.approx(frame.y.count() / 600)


def test_a_confidence_becomes_a_risk_in_the_policy_too():
    frame = pd.read_csv(case("confidence_score.csv"))
    study = Study(frame.drop(columns="true_probability"))
    np.testing.assert_allclose(study.predictions.scores, frame.true_probability, atol=1e-4)
    decision = study.decide(COSTS)
    policy = Policy.load(study.policy(decision).to_bytes())
    np.testing.assert_array_equal(policy.predict(frame), decision.flags)


def test_a_probability_for_each_class_is_a_ready_score_unless_a_model_is_asked_for():
    path = public("segment_logistic.csv")
    assert Study(path).data.score == ".pred_good"
    assert Study(path, positive="poor").data.score == ".pred_poor"
    assert logistic(path).has_model


def test_a_high_probability_is_not_taken_for_a_confidence():
    frame = table().assign(score=lambda f: 0.5 + f.x0.rank(pct=True) / 2)
    frame["predicted"] = np.where(frame.score > 0.9, "yes", "no")
    np.testing.assert_array_equal(Study(frame, score="score").predictions.scores, frame.score)


def test_lookups_are_categories_and_the_member_is_the_entity_under_any_name():
    frame = pd.read_csv(case("lookup_codes.csv"))
    types = Study(frame).data.types
    assert [types[name] for name in frame.columns[:4]] == ["id", "category", "category", "number"]
    assert Study(anonymous(frame)).data.group == "c0"


@pytest.mark.parametrize("rename", [lambda frame: frame, lambda frame: anonymous(frame, "ID")])
def test_an_amount_is_never_an_entity(rename):
    data = Study(rename(pd.read_csv(case("income_as_entity.csv")))).data
    assert (data.group, len(data.features), set(data.types.values())) == (None, 7, {"id", "number"})


def test_a_value_that_stands_for_nobody_is_no_entity():
    customers = np.where(np.arange(600) % 2, 0, np.arange(600) // 6 + 1)
    folds = Study(table().assign(customer_id=customers)).setup.folds
    spread = pd.Series(fold_of(folds)).groupby(customers).nunique()
    assert (spread[0], spread.drop(0).max()) == (5, 1)


def test_machines_in_a_log_are_entities_under_any_name():
    frame = table(rows=2400).assign(a=np.arange(2400) // 60 + 1, b=np.arange(2400) % 60 + 1)
    assert Study(frame).data.group == "a"


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("zip", [2134, 10001, 94110], "category"),
        ("diag_1", [250.01, 428, 486], "category"),
        ("store_id", range(1, 41), "category"),
        ("c", np.random.default_rng(0).integers(10_000, 99_999, 15), "category"),
        ("opened", [*range(20190301, 20190329), 20211231], "date"),
        ("number_diagnoses", range(1, 9), "number"),
        ("yearID", range(1950, 2005), "number"),
        ("CaptureTime", [f"{h}:{m}0" for h in range(24) for m in range(6)], "category"),
        ("LOAN", range(1100, 9000, 100), "number"),
        ("c", range(1000, 9000, 250), "number"),
        ("c", range(1950, 2005), "number"),
    ],
)
def test_numbers_that_are_not_quantities(name, values, kind):
    data = Study(table().assign(**{name: np.random.default_rng(1).choice(values, 600)})).data
    assert (data.types[name], data.group, name in data.features) == (kind, None, True)


@pytest.mark.parametrize(
    ("usual", "code", "is_blank"),
    [
        (range(300, 851), 9999, True),
        (range(300, 851), 999, False),
        (range(18, 91), 99, False),
        (range(18), 98, True),
        (range(400), -1, True),
        (range(-20, 40), -1, False),
        (range(1, 6), -99, True),
        ([9, 19, 29], 99, False),
        (pd.date_range("2020", periods=90).strftime("%F"), "9999-12-31", True),
        (pd.date_range("1950", "1990").strftime("%F"), "1970-01-01", False),
    ],
)
def test_codes_for_no_record(usual, code, is_blank):
    cells = pd.Series(np.random.default_rng(0).choice(usual, 600)).mask(np.arange(600) < 40, code)
    study = Study(csv(table().assign(c=cells)), target="y", split="stratified")
    assert study.data.frame.c.isna().sum() == 40 * is_blank
    assert any("40 cells read as blank" in note for note in study.notes) == is_blank


def test_a_policy_reads_a_batch_with_the_studys_blanks_and_codes():
    frame = pd.read_csv(case("sentinel.csv")).assign(zip=np.arange(1000) % 7 * 1e12 + 17)
    study = logistic(frame, missing={"other": 0.97})
    policy = Policy.load(study.policy(study.decide(COSTS)).to_bytes())
    cleaned = frame.replace({"bureau": {9999: np.nan}, "other": {0.97: np.nan}})
    apply_file(policy, csv(frame.astype({"zip": int})), out := io.BytesIO())
    expected = policy.apply(cleaned).score
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(out.getvalue())).score, expected)
    assert policy.apply(frame[frame.bureau == 9999].head(1)).score.item() in expected.to_numpy()
    assert policy.apply(cleaned.assign(zip=0), force=True).score.ne(expected).all()


def test_every_guess_can_be_overruled():
    frame = pd.read_csv(case("lookup_codes.csv")).assign(nights=lambda f: f.nights.replace(1, 999))
    types = {"MEMBER_NBR": "category", "exit_route_id": "number", "tests": "id"}
    data = Study(frame, types=types, missing={"nights": [], "medicines": 17}).data
    assert [data.types[name] for name in frame.columns[:2]] == ["category", "number"]
    assert (data.group, "member_nbr" in data.features) == ("tests", True)
    np.testing.assert_array_equal(data.frame.nights, frame.nights)
    np.testing.assert_array_equal(data.frame.medicines.isna(), frame.medicines == 17)


def test_a_change_of_type_reads_the_cells_as_they_were_written_even_in_a_saved_study():
    read = Study(case("number_with_words.csv"), types={"debt": "category"})
    choices = Choices(DecisionSettings(COSTS), read.roles)
    saved = SavedStudy.load(SavedStudy("Debts", read.table, choices).to_bytes())
    for study in (read, Study.of(saved.table, saved.choices.roles)):
        assert study.data.frame.debt.value_counts().index[0] == "not disclosed"
        assert not [note for note in study.notes if "read as blank" in note]


def test_text_less_its_word_for_no_record_is_a_number():
    frame = table().assign(amount=lambda f: f.amount.astype(str).mask(f.index % 3 > 0, "k.A."))
    assert Study(frame, target="y", keep="amount").data.types["amount"] == "category"
    assert Study(frame, missing={"amount": "K.A."}).data.frame.amount.count() == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"kind": "number"}}, "should hold numbers"),
        ({"types": {"x0": "date"}}, "should hold dates"),
        ({"types": {"x0": "text"}}, "no type 'text'"),
        ({"missing": {"x9": 1}}, "no column 'x9'"),
        ({"only": "kind=a"}, "columns with their values"),
        ({"only": {"kind": "d"}}, "no value 'd'"),
        ({"only": {"kind": "a"}, "except_": {"kind": "a"}}, "No row passes"),
        ({"positive": ["yes", "no"]}, "needs two classes"),
    ],
)
def test_a_choice_that_cannot_hold_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Study(table(), **options).fit()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.sets(st.sampled_from("abc"), min_size=1),
    st.sets(st.sampled_from([1.0, 2.0, 3.0, None]), min_size=1, max_size=2),
)
def test_filters_keep_the_rows_that_pandas_keeps(kinds, sizes):
    frame = table(rows=1500).assign(size=np.resize([1, 2, 3, np.nan], 1500))
    data = Study(frame, only={"kind": map(str.upper, kinds)}, except_={"size": sizes}).data
    wanted = frame.kind.isin(kinds) & ~frame["size"].fillna(0).isin([s or 0 for s in sizes])
    np.testing.assert_array_equal(data.frame.x0, frame.x0[wanted])
    assert sum(data.rows_left_out.values()) == (~wanted).sum()


def test_repeats_go_only_on_the_users_word_and_otherwise_share_a_fold():
    named = table().assign(customer_id=[f"R-{n}" for n in range(600)])
    twice = pd.concat([named, named.head(150)])
    assert Study(twice, types={"customer_id": "id"}).data.rows == 600
    for study in (Study(twice), Study(twice, score="x0")):
        folds = fold_of(study.setup.folds)
        np.testing.assert_array_equal(folds[600:], folds[:150])
        assert [f.columns for f in study.setup.findings if f.is_open] == [("customer_id",)]
