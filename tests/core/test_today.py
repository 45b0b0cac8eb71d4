"""Against today's policy, a challenger, another scenario and unsure costs."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.core import ActionCosts, Constraints, Costs, InputError, Study
from cutline.core.decision.scenarios import play_out
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.decision.today import contrast
from cutline.core.text.decision import caveats
from support import scored, table

COSTS = Costs(10.0, 1.0)


def with_rule(seed=0, rows=2000, words=("review", "approve")):
    frame = table(seed, rows)
    return frame.assign(rule=np.where(frame.x0 > 1, *words))


def cost(labels, flags, fn=10, fp=1):
    return fn * np.sum(labels & ~flags) + fp * np.sum(~labels & flags)


@pytest.mark.parametrize("words", [("review", "approve"), (1, 0), (True, False), ("held", None)])
def test_the_gain_is_over_todays_flags_which_are_no_feature(words):
    frame = with_rule(words=words)
    study = Study(frame, target="y", today="rule", keep="rule", model="logistic")
    decision, labels, today = study.decide(COSTS), frame.y == "yes", frame.x0 > 1
    assert "rule" not in study.data.features
    assert decision.versus_today.value == cost(labels, today) - decision.honest_cost.value
    assert "compared with today's policy" in decision.summary
    found, changes = contrast(decision), contrast(decision).changes
    assert decision.versus_today.value == (
        10 * (changes.newly_caught - changes.newly_missed)
        + changes.false_alarms_spared
        - changes.false_alarms_added
    )
    ranked = labels.to_numpy()[np.argsort(-study.predictions.scores)].cumsum()
    assert found.same_workload.caught == ranked[today.sum() - 1]
    assert found.same_catch.flagged == np.searchsorted(ranked, (labels & today).sum()) + 1


def test_todays_threshold_is_in_the_users_units():
    labels, scores = scored(rows=3000)
    study = Study.from_scores(labels, 1 - scores, lower_is_riskier=True)
    decision = study.decide(COSTS, threshold=0.9, today_threshold=0.5)
    assert decision.versus_today.value == cost(labels, scores >= 0.5) - cost(labels, scores >= 0.1)
    assert "has not been shown to beat" in study.decide(COSTS, today_threshold=0.91).summary


def test_actions_that_no_word_explains_are_asked_about():
    frame = with_rule(words=("A", "B"))
    with pytest.raises(InputError, match="Say which of them mean acting"):
        Study(frame, target="y", today="rule").decide(COSTS)
    study = Study(frame, target="y", today="rule", today_flags="a", model="logistic")
    assert contrast(study.decide(COSTS)).flagged == (frame.x0 > 1).sum()


@pytest.mark.parametrize("recorded", [None, "no"])
def test_outcomes_that_todays_action_hides_are_not_counted(recorded):
    frame = with_rule(words=("decline", "approve"))
    declined = frame.rule == "decline"
    study = Study(frame.assign(y=frame.y.mask(declined, recorded)), target="y", today="rule")
    decision = study.decide(COSTS)
    assert study.data.rows == (~declined).sum()
    assert f"hides the outcome of {declined.sum()} cases" in caveats(decision)[0]
    assert (
        decision.versus_today.value
        == decision.baselines["flag_nobody"] - decision.honest_cost.value
    )


def test_a_challenger_that_ranks_better_but_costs_more_is_not_called_better():
    random = np.random.default_rng(0)
    labels, amount = random.random(20_000) < 0.1, random.choice([5.0, 200.0], 20_000, p=[0.9, 0.1])
    noise = random.normal(size=(2, 20_000))
    frame = pd.DataFrame(
        {
            "y": labels,
            "amount": amount,
            "champion": noise[0] + labels * np.where(amount > 5, 3, 0.5),
            "challenger": noise[1] + labels * np.where(amount > 5, 0, 2),
        }
    )
    study, costs = Study(frame, target="y", score="champion"), Costs("amount", 3.0)
    assert study.compare(scores=["challenger"]).results[1].verdict == "better"
    comparison = study.compare(scores=["challenger"], costs=costs)
    first, second = comparison.results
    assert (second.verdict, comparison.winner, second.difference.low > 0) == ("worse", None, True)
    assert second.saving.value == first.honest_cost.value - second.honest_cost.value
    back = Study(frame, target="y", score="challenger").compare(scores=["champion"], costs=costs)
    assert "champion beats challenger beyond noise: it saves about" in back.summary


def test_scenarios_are_paired_with_the_first_and_agree_with_deciding():
    study = Study(table(rows=2000), target="y")
    plain, lean = DecisionSettings(COSTS), DecisionSettings(COSTS, Constraints(100))
    first, second = play_out(study.decide(COSTS), [Scenario("a", plain), Scenario("b", lean)])
    assert first.decision.saving == study.decide(plain).saving
    assert first.difference is None
    assert second.difference.value == study.decide(lean).saving.value - first.decision.saving.value


@given(
    seed=st.integers(0, 999),
    miss=st.floats(2, 30),
    spread=st.floats(1.1, 6),
    room=st.integers(5, 60),
)
def test_the_threshold_for_unsure_costs_has_the_least_worst_regret(seed, miss, spread, room):
    labels, scores = scored(seed, rows=60, rate=0.4)
    scores, ranges = scores.round(2), {"miss": (miss, miss * spread), "works": (0.6, 1.0)}
    decision = Study.from_scores(labels, scores, positive=True).decide(
        ActionCosts(1.0, 1.0), Constraints(room), ranges=ranges
    )
    cuts = [cut for cut in [np.inf, *np.unique(scores)] if np.sum(scores >= cut) <= room]

    def charged(cut, miss, works):
        return np.sum((scores >= cut) * (1 - labels * works * miss))

    def worst(cut):
        grid = product(*(np.linspace(*ends, 3) for ends in ranges.values()))
        return max(charged(cut, *mix) - min(charged(c, *mix) for c in cuts) for mix in grid)

    assert worst(decision.rule.thresholds[0]) == pytest.approx(min(map(worst, cuts)), abs=1e-6)


def test_the_cost_that_matters_most_is_named():
    study = Study.from_scores(*scored(rows=5000))
    for ranges, named in (
        ({"fn": (3, 40), "fp": (0.95, 1.05)}, "a miss"),
        ({"fn": (9.5, 10.5), "fp": (0.2, 3)}, "a false alarm"),
    ):
        assert (
            f"Pin down the cost of {named} first" in caveats(study.decide(COSTS, ranges=ranges))[0]
        )


def test_todays_cost_is_a_plain_count_under_a_time_split():
    frame = with_rule().assign(day=range(2000), s=lambda f: f.x0 - f.x1)
    frame.loc[:600, "rule"] = "approve"
    decision = Study(frame, target="y", score="s", today="rule", time="day").decide(COSTS)
    today = cost(frame.y == "yes", frame.rule == "review")
    assert decision.honest_cost.value + decision.versus_today.value == pytest.approx(today)


def test_one_stray_event_among_the_declined_does_not_make_their_outcomes_known():
    frame = with_rule(words=("decline", "approve"))
    declined = frame.rule == "decline"
    frame.loc[declined, "y"] = ["yes", *["no"] * (declined.sum() - 1)]
    assert Study(frame, target="y", today="rule").data.today.hidden == declined.sum()


def test_a_yes_under_approved_means_no_action_and_today_is_held_to_the_limits():
    frame = with_rule(words=("no", "yes")).rename(columns={"rule": "approved"})
    decision = Study(frame, target="y", score="x0", today="approved").decide(COSTS, Constraints(50))
    assert contrast(decision).flagged == (frame.x0 > 1).sum()
    assert "Today's policy breaks the capacity" in " ".join(caveats(decision))
