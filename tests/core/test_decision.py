import numpy as np
import pandas as pd
import pytest
from benchmarks.simulations import honest_run, structured_run
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from sklearn.metrics import precision_score, recall_score

from cutline.core import ActionCosts, Constraints, Costs, Curve, InputError, Study, Wording
from cutline.core.decision import what_if
from cutline.core.decision.costs import restated
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.decision.what_if import near_best, price_of_limits
from cutline.core.lessons.thresholds import _curves
from cutline.core.stats.intervals import standard_error
from cutline.core.text import decision as sentences
from cutline.core.text.scenarios import side_by_side
from cutline.data import SAMPLES
from support import public, scored, table


@pytest.fixture
def study():
    return Study.from_scores(*scored(rows=2000))


def test_the_honest_cost_is_unbiased_and_its_interval_covers():
    true, honest, naive, covered, _ = np.mean([honest_run(seed, 45) for seed in range(400)], axis=0)
    assert honest / true == pytest.approx(1, abs=0.02)
    assert naive / true < 0.94
    assert covered >= 0.9


@pytest.mark.parametrize("split", ["group", "time"])
def test_the_interval_covers_under_group_and_time_splits(split):
    true, honest, _, covered, _ = np.mean(
        [structured_run(seed, split) for seed in range(300)], axis=0
    )
    assert honest / true == pytest.approx(1, abs=0.03)
    assert covered >= 0.92


def test_an_interval_that_ignored_the_groups_would_not_cover():
    assert np.mean([structured_run(seed, "stratified")[3] for seed in range(100)]) < 0.8


def test_arguments_amend_whole_settings(study):
    settings = DecisionSettings(Costs(20, 1), base_rate=0.05, wording=Wording("$"))
    limited = study.decide(settings, Constraints(max_flagged=50), wording=Wording("€"))
    assert limited.at_threshold.flagged <= 50 < study.decide(settings).at_threshold.flagged
    assert limited.settings == DecisionSettings(
        Costs(20, 1), Constraints(50), None, 0.05, Wording("€")
    )
    assert study.decide(settings, threshold=0).at_threshold.flagged == 2000


def test_a_model_that_loses_to_flagging_everyone_is_not_said_to_pay():
    _, test = _curves(0)
    decision = Study.from_scores(test.labels, test.scores).decide(Costs(500, 5))
    assert decision.baselines["flag_everyone"] == 7255
    assert "has not been shown to pay" in decision.summary


def test_under_a_capacity_noise_is_not_said_to_pay():
    random = np.random.default_rng(0)
    noise = Study.from_scores(random.random(5000) < 0.3, random.random(5000))
    decision = noise.decide(Costs(100, 1), Constraints(max_flagged=500))
    assert decision.saving.low > 0
    assert "at random could do as well" in decision.summary


def test_net_benefit_matches_the_published_curve():
    study = Study(public("dcurves_df_binary.csv"), target="cancer", score="cancerpredmarker")
    benefit = study.net_benefit(study.decide(Costs(9, 1)), np.array([0.1, 0.2, 0.3]))
    assert benefit["model"].round(4).tolist() == [0.0874, 0.0673, 0.0547]


def test_another_base_rate_equals_repeating_the_negatives():
    y, scores = scored()
    again = np.append(np.arange(len(y)), np.repeat(np.flatnonzero(~y), 3))
    limits = Constraints(min_precision=0.25)
    expected = Curve.of(y[again], scores[again]).best(Costs(40, 1), limits)
    decision = Study.from_scores(y, scores).decide(Costs(40, 1), limits, base_rate=y[again].mean())
    assert decision.threshold == expected.threshold
    assert decision.at_threshold.cost / len(y) == pytest.approx(expected.cost / len(again))


def test_a_volume_scales_the_money_and_the_capacity(study):
    monthly = study.decide(
        Costs(20, 1),
        Constraints(max_flagged=1000),
        wording=Wording("€", volume=20_000, period="a month"),
    )
    plain = study.decide(Costs(20, 1), Constraints(max_flagged=100))
    assert monthly.threshold == plain.threshold
    assert f"€{round(10 * plain.saving.value, -2):,.0f} per 20,000 cases a month" in monthly.summary


def test_a_fixed_threshold_is_counted_and_says_so(study):
    decision = study.decide(Costs(20, 1), Constraints(max_flagged=10), threshold=0.1)
    flags = study.predictions.scores >= 0.1
    assert decision.honest_cost.value == decision.at_threshold.cost
    assert decision.performance.recall.value == recall_score(study.predictions.labels, flags)
    assert "breaks the capacity" in " ".join(sentences.caveats(decision))


def test_the_price_of_a_limit_and_the_worth_of_more_capacity(study):
    free, tight, looser = (
        study.decide(Costs(20, 1), Constraints(max_flagged=most)) for most in (None, 100, 200)
    )
    assert price_of_limits(tight).value == pytest.approx(
        tight.honest_cost.value - free.honest_cost.value
    )
    doubled = what_if.more_capacity(tight).iloc[-1]
    assert doubled["value"] == pytest.approx(tight.honest_cost.value - looser.honest_cost.value)


def test_the_map_and_the_steady_range_agree_with_deciding_again(study):
    decision = study.decide(Costs(10, 1))
    for cell in what_if.best_over_ratio_and_rate(decision).dropna().iloc[::6].itertuples():
        again = study.decide(Costs(cell.ratio, 1), base_rate=cell.base_rate)
        assert cell.threshold == again.threshold
        assert cell.saving == pytest.approx(
            again.baselines[again.baseline] - again.at_threshold.cost
        )
    steady = what_if.steady_ratios(decision)
    for ratio, near in (
        (steady.low, True),
        (steady.high, True),
        (steady.low / 1.1, False),
        (steady.high * 1.1, False),
    ):
        kept, best = (
            study.decide(Costs(ratio, 1), threshold=t).at_threshold.cost
            for t in (decision.threshold, None)
        )
        assert (kept <= 1.05 * best) == near
    first, last = near_best(decision)
    assert 0 < first < decision.index < last < len(study.predictions.curve.tp) - 1


def test_segments_match_scikit_learn():
    frame = table().assign(s=lambda f: f.x0 - f.x1)
    study = Study(frame, target="y", score="s")
    decision = study.decide(Costs(8, 1))
    for row in study.segments(decision, "kind").itertuples():
        part = frame[frame.kind == row.segment]
        y, flags = part.y == "yes", part.s >= decision.threshold
        assert (row.recall, row.precision) == pytest.approx(
            (recall_score(y, flags), precision_score(y, flags))
        )
        assert row.recall_low < row.recall <= row.recall_high


def test_expected_loss_beats_one_threshold_when_amounts_vary():
    study = Study(SAMPLES["fraud"].path, target="fraud", model="logistic")
    decision = study.decide(ActionCosts("amount", 4))
    rule, amount = study.expected_loss(decision), study.data.frame["amount"].to_numpy()
    flags = study.calibration.risk * amount > 4
    assert rule.decision.honest_cost.value == pytest.approx(
        4 * flags.sum() + amount[study.data.labels & ~flags].sum()
    )
    assert rule.gain.low > 0


def test_expected_loss_refuses_a_cost_that_is_known_only_afterwards():
    frame = table().assign(loss=lambda f: f.amount * (f.y == "yes"))
    study = Study(frame, target="y", model="logistic")
    with pytest.raises(InputError, match="known only with the outcome"):
        study.expected_loss(study.decide(Costs("loss", 5)))


def test_the_standard_error_matches_a_bootstrap_over_groups():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 5)
    values = random.normal(size=200)[groups] + random.normal(size=1000)
    sums = np.bincount(groups, values)
    assert standard_error(values, groups) == pytest.approx(
        random.choice(sums, (4000, 200)).sum(axis=1).std(), rel=0.05
    )


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (Costs("ten", 1), "neither a number nor a column"),
        (Costs(float("nan"), 1), "finite number"),
        (Costs("gappy", 1), "blank in 1 row"),
        (Costs("kind", 1), "must hold numbers"),
        (Costs(5, 1, tp=9), r"A miss \(5\) costs less than a catch \(9\)"),
        (Costs(5, 1, tn=2), "less than a correct pass"),
        (ActionCosts(5, 1, works=3), "from 0% to 100%, not 300%"),
    ],
)
def test_unusable_costs_say_what_is_wrong(costs, message):
    frame = table().assign(gappy=pd.Series(np.ones(600)).mask(lambda s: s.index == 3))
    with pytest.raises(InputError, match=message):
        Study(frame, target="y", score="x0").decide(costs)


@given(
    st.sampled_from([Costs, ActionCosts]),
    st.lists(st.sampled_from([0.0, 50.0, 600.0, -200.0, "amount"]), min_size=4, max_size=4),
    st.sampled_from([0.0, 0.33, 1.0]),
)
def test_costs_are_called_the_same_in_the_other_form_only_if_they_are(form, amounts, works):
    frame, data = table(), Study(table(), target="y", score="x0").data
    costs = Costs(*amounts) if form is Costs else ActionCosts(*amounts[:2], works)

    def cells(given):
        x = [frame[each] if isinstance(each, str) else each for each in structs.astuple(given)]
        x = x if isinstance(given, Costs) else [x[0], x[1], x[1] + (1 - x[2]) * x[0], 0]
        return np.array([np.broadcast_to(each, 600) for each in x])

    other, is_same = restated(costs, data)
    assert type(other) is not form
    assert is_same == np.allclose(cells(costs), cells(other))
    assert is_same or form is Costs or (works < 1 and "amount" in amounts[:2])


def test_options_and_scenarios_outside_the_limits_say_so(study):
    decision = study.decide(Costs(20, 1), Constraints(max_flagged=100))
    titles = [title for title, _ in sentences.alternatives(decision)]
    assert decision.at_half.flagged > 100
    assert [title.endswith(": breaks the capacity") for title in titles] == [
        False,
        True,
        True,
        False,
        False,
    ]
    scenarios = [
        Scenario("free", DecisionSettings(Costs(20, 1))),
        Scenario("by hand", DecisionSettings(Costs(20, 1), Constraints(100), 0.05)),
        Scenario("now", decision.settings),
    ]
    free, by_hand, now = side_by_side(decision, scenarios)["Rule"]
    assert free.endswith("breaks the capacity that you have now")
    assert by_hand.endswith("breaks the capacity that it assumes")
    assert "breaks" not in now


def test_flagging_everyone_is_never_said_to_lose_against_itself():
    decision = Study(table()[["kind", "y"]], model="logistic").decide(Costs(10, 1))
    assert (decision.at_threshold.flagged, decision.saving.value < 0) == (600, True)
    assert decision.summary.endswith("no better than acting on everyone.")
