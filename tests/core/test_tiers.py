"""Several actions, their capacities and capacities by period, against brute force."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.core import (
    Constraints,
    Costs,
    InputError,
    Policy,
    Study,
    Tier,
    TierCosts,
    monitor,
    work_list,
)
from cutline.core.decision import what_if
from cutline.core.text.decision import caveats
from support import applied, scored, table

ROWS = 40
COSTS = TierCosts(100.0, (Tier("review", 5.0, 5.0, works=0.7), Tier("decline", 0.0, 30.0)))


def small(seed):
    random, labels = np.random.default_rng(seed), np.arange(ROWS) % 3 == 0
    scores = random.integers(0, 9, ROWS) + labels * random.integers(0, 5, ROWS)
    days = pd.Timestamp("2026-03-01") + pd.to_timedelta(random.integers(0, 4, ROWS), "D")
    return pd.DataFrame({"y": labels * 1, "s": scores * 1.0, "day": days}), random


def any_costs(random, count, capacities):
    if_not = random.integers(0, 9, count) * 1.0
    if_not = if_not if random.random() < 0.3 else np.sort(if_not)
    cells = zip(random.integers(0, 20, count).tolist(), if_not.tolist(), capacities, strict=False)
    return TierCosts(20.0, [Tier(f"t{place}", *cell) for place, cell in enumerate(cells)])


def price(costs, frame, actions):
    cells = [(costs.tn, costs.fn), *((tier.if_not, tier.if_event) for tier in costs.tiers)]
    return sum(cells[action][y] for action, y in zip(actions, frame.y, strict=True))


def every_rule(frame, count):
    for cuts in combinations_with_replacement([*np.unique(frame.s), np.inf], count):
        yield sum(frame.s.to_numpy() >= cut for cut in cuts)


ROOM = st.one_of(st.none(), st.integers(0, 14))


@given(st.integers(0, 10**6), st.integers(2, 3), st.tuples(ROOM, ROOM, ROOM), ROOM)
def test_the_cuts_are_the_best_within_every_capacity(seed, count, capacities, total):
    frame, random = small(seed)
    costs = any_costs(random, count, capacities)
    decision = Study(frame, target="y", score="s").decide(costs, Constraints(total))

    def fits(actions):
        counts = [np.count_nonzero(actions), *np.bincount(actions, minlength=4)[1 : count + 1]]
        return all(
            room is None or n <= room for n, room in zip(counts, (total, *capacities), strict=False)
        )

    assert fits(decision.actions)
    least = min(price(costs, frame, each) for each in every_rule(frame, count) if fits(each))
    assert decision.at_threshold.cost == price(costs, frame, decision.actions) == least


def queued(frame, actions, total, capacities):
    actions, scores = actions.copy(), frame.s.to_numpy()
    for rows in frame.groupby("day").indices.values():
        for action, room in [*reversed(list(enumerate(capacities, start=1))), (None, total)]:
            own = [row for row in rows if (actions[row] == action if action else actions[row])]
            for row in own if room is not None else ():
                if sum(scores[other] >= scores[row] for other in own) > room:
                    actions[row] = action - 1 if action else 0
    return actions


@given(st.integers(0, 10**6), st.integers(1, 2), st.tuples(ROOM, ROOM), st.integers(1, 6))
def test_a_rule_by_the_day_is_the_best_that_fits_every_day(seed, count, capacities, total):
    frame, random = small(seed)
    capacities = [room and room // 4 for room in capacities[:count]]
    costs = any_costs(random, count, capacities)
    frame = frame.assign(day=pd.Timestamp("2026-03-01") + pd.to_timedelta(frame.index // 6, "D"))
    study = Study(frame.head(36), target="y", score="s", time="day")
    frame, decision = frame.head(36), study.decide(costs, Constraints(total, each="day"))
    options = (queued(frame, each, total, capacities) for each in every_rule(frame, count))
    assert decision.at_threshold.cost == min(price(costs, frame, each) for each in options)
    assert price(costs, frame, decision.actions) == decision.at_threshold.cost
    assert pd.Series(decision.judged_flags).groupby(frame.day).sum().max() <= total


def dated(seed=0, rows=6000):
    frame, random = table(seed, rows), np.random.default_rng(seed)
    days = np.sort(random.choice(35, rows, p=random.dirichlet([3] * 35)))
    risk = 1 / (1 + np.exp(2.6 - 1.2 * frame.x0 + 0.9 * frame.x1))
    return frame.assign(day=pd.Timestamp("2026-03-02") + pd.to_timedelta(days, "D"), risk_in=risk)


@pytest.mark.parametrize(("each", "room"), [("day", 40), ("week", 200), ("month", 700)])
def test_no_period_exceeds_its_capacity_in_the_study_the_work_list_or_the_monitor(each, room):
    study = Study(dated(), target="y", score="risk_in", time="day")
    decision = study.decide(Costs(20.0, 1.0), Constraints(room, each=each, staff=4))
    load = what_if.load(decision)
    assert load.taken.max() == room < load.wanted.max()
    wider = study.decide(Costs(20.0, 1.0), Constraints(room * 5 // 4, each=each))
    assert what_if.one_more_person(decision).value == pytest.approx(
        decision.honest_cost.value - wider.honest_cost.value
    )
    policy = Policy.load(study.policy(decision).to_bytes())
    listed = applied(policy, dated(), work_list)
    assert sorted(listed.x0) == sorted(dated().x0[decision.flags])
    realised = decision.baselines["flag_nobody"] - decision.at_threshold.cost
    assert monitor(policy, dated()).saving.value == pytest.approx(realised)


def test_a_capacity_by_the_day_needs_dates():
    with pytest.raises(InputError, match="needs a time column with dates"):
        Study.from_scores(*scored()).decide(Costs(9, 1), Constraints(5, each="day"))


def test_an_action_that_is_never_worth_using_is_named():
    costs = TierCosts(100.0, (Tier("review", 60.0, 29.0), Tier("decline", 0.0, 30.0)))
    decision = Study.from_scores(*scored(rows=3000)).decide(costs)
    assert [band.rows > 0 for band in decision.tiers] == [False, True]
    assert "never worth it to review" in " ".join(caveats(decision))


def test_todays_actions_are_priced_by_name():
    frame = dated().assign(
        now=lambda f: np.select([f.x0 > 2, f.x0 > 1], ["Declined", "review"], "approve")
    )
    decision = Study(frame, target="y", score="risk_in", today="now", split="stratified").decide(
        COSTS
    )
    event = frame.y == "yes"
    cells = {"approve": 100 * event, "review": 5 + 30 * event, "Declined": 30 * ~event}
    today = sum(cost[frame.now == name].sum() for name, cost in cells.items())
    assert decision.versus_today.value == pytest.approx(today - decision.honest_cost.value)
    with pytest.raises(InputError, match="'hold', which is none of the actions"):
        Study(frame.replace("review", "hold"), target="y", score="risk_in", today="now").decide(
            COSTS
        )


@pytest.mark.parametrize("room", [None, 300])
def test_with_amounts_each_case_gets_the_action_of_least_expected_loss(room):
    costs = TierCosts(
        "amount", (Tier("review", 20.0, 20.0, room, 0.7), Tier("decline", 0.0, 150.0))
    )
    study = Study(dated(), target="y", score="risk_in", split="stratified")
    best = study.recommended(study.decide(costs))
    assert best.rule.kind == "expected_loss"
    policy = Policy.load(study.policy(best).to_bytes())
    found = policy.apply(dated(1))
    losses = {
        "pass": found.risk * found.amount,
        "review": 20 + 0.3 * found.risk * found.amount + sum(best.rule.prices),
        "decline": 150 * (1 - found.risk),
    }
    assert found.action.tolist() == pd.DataFrame(losses).idxmin(axis=1).tolist()
    assert room is None or best.tiers[0].rows == room


def test_the_policy_its_work_list_and_the_monitor_follow_the_tiers():
    study, new = Study(dated(), target="y", score="risk_in", split="stratified"), dated(1)
    decision = study.decide(COSTS)
    policy = Policy.load(study.policy(decision).to_bytes())
    counts = policy.apply(dated().assign(action="mine")).action.value_counts()
    assert [counts[band.name] for band in decision.tiers] == [band.rows for band in decision.tiers]
    found, report, event = policy.apply(new), monitor(policy, new), new.y == "yes"
    cells = {"pass": 100 * event, "review": 5 + 30 * event, "decline": 30 * ~event}
    charged = sum(cost[found.action == name].sum() for name, cost in cells.items())
    blanket = cells[
        decision.baseline.replace("flag_nobody", "pass").removesuffix("_everyone")
    ].sum()
    assert (report.verdict, report.saving.value) == ("keep", pytest.approx(blanket - charged))

    tight = TierCosts(100.0, (COSTS.tiers[0], Tier("decline", 0.0, 30.0, 50)))
    by_hand = study.decide(tight, threshold=(0.1, 0.3))
    assert by_hand.broken_limits == ["capacity to decline"]
    listed = applied(study.policy(by_hand), new, work_list)
    assert listed.action.tolist() == ["decline"] * 50 + ["review"] * (
        (new.risk_in >= 0.1).sum() - 50
    )


def test_a_threshold_set_by_hand_is_never_told_as_saving_more_than_the_recommended_one():
    study = Study.from_scores(*scored(rows=400))
    searched = study.decide(Costs(900, 120))
    fixed = [study.decide(Costs(900, 120), threshold=t) for t in np.linspace(0.02, 0.6, 30)]
    assert max(each.saving.value for each in fixed) > searched.saving.value
    assert max(study.recommended(each).saving.value for each in fixed) == searched.saving.value


@pytest.mark.parametrize("power", [0.4, 2.5])
def test_a_daily_capacity_is_charged_as_it_is_when_the_volume_changes(power):
    days = pd.to_timedelta((90 * np.linspace(0, 1, 6000) ** power).astype(int), "D")
    frame = dated().assign(day=pd.Timestamp("2026-01-01") + days)
    study = Study(frame, target="y", score="risk_in", time="day")
    decision = study.decide(Costs(20.0, 1.0), Constraints(5, each="day"))
    counted = decision.baselines["flag_nobody"] - decision.at_threshold.cost
    assert decision.saving.value == decision.judged_flags @ np.where(frame.y == "yes", 20, -1)
    assert decision.saving.low < counted < decision.saving.high


@pytest.mark.parametrize("rooms", [(300, 100), (50, 20), (900, 5)])
def test_expected_loss_keeps_to_two_capacities_at_once(rooms):
    tiers = Tier("review", 5.0, 5.0, rooms[0], np.float64(0.8)), Tier("decline", 0, 30.0, rooms[1])
    study = Study(dated(), target="y", score="risk_in", split="stratified")
    decision = study.expected_loss(study.decide(TierCosts("amount", tiers))).decision
    assert all(
        0.9 * room - 1 <= b.rows <= room for b, room in zip(decision.tiers, rooms, strict=True)
    )
    with pytest.raises(InputError, match="No thresholds meet the minimum recall"):
        study.decide(TierCosts("amount", tiers), Constraints(min_recall=0.95))
