from functools import cache

import numpy as np
import pandas as pd
import pytest
from benchmarks.simulations import policy_run
from benchmarks.simulations import table as batch

from cutline.core import ActionCosts, Constraints, Costs, InputError, Policy, Study, monitor, retune
from support import SHARED, exported, public, scored, table, unavailable

COSTS = Costs(10.0, 1.0)


def rows(seed, count=4000, **changes):
    return batch(np.random.default_rng(seed), count, **changes)


@cache
def sound():
    return exported(rows(0))


def raised(report):
    return {finding.check for finding in report.findings if finding.is_open}


def test_fresh_rows_fall_in_the_intervals_and_changes_are_seen():
    runs = [policy_run(seed, "logistic", "smote") for seed in range(12)]
    found = pd.DataFrame(runs, dtype=float).mean()
    assert found[["flag rate inside", "cost inside", "and covered"]].min() >= 0.8
    assert found[["tripled rate seen", "shift seen", "shuffled: refit"]].min() >= 0.9
    assert found[["alarm, labelled", "alarm, unlabelled", "not keep, unchanged"]].max() <= 0.1


def test_an_added_id_or_the_studys_own_rows_are_no_alarm():
    forest = exported(rows(0), model="forest")
    for policy, frame in ((sound(), rows(1).assign(ref=range(4000))), (forest, rows(0))):
        for each in (frame, frame.drop(columns="y")):
            report = monitor(policy, each)
            assert (report.verdict, raised(report)) == ("keep", set())


def test_shuffled_outcomes_mean_stop_and_get_no_threshold():
    new = rows(1).assign(y=lambda f: f.y.sample(frac=1, random_state=0).to_numpy())
    for costs in (None, Costs(20.0, 1.0)):
        report = monitor(sound(), new, costs=costs)
        assert (report.verdict, report.retuning) == ("refit", None)
    assert {"ranking", "saving", "cost", "recall", "precision"} <= raised(report)


def test_more_events_move_the_threshold_and_the_moved_policy_holds():
    risen, later = rows(1, odds=5), rows(2, 40_000, odds=5)
    for each in (risen.drop(columns="y"), risen):
        report = monitor(sound(), each)
        assert report.verdict == "move_threshold"
        assert report.base_rate.low <= risen.y.mean() <= report.base_rate.high
    moved = Policy.load(sound().retuned(base_rate=report.retuning.base_rate).to_bytes())
    old, new = (
        10 * (later.y > flags).sum() + (later.y < flags).sum()
        for flags in (sound().predict(later), moved.predict(later))
    )
    promise = moved.expect(len(later))["cost"]
    assert promise.low <= new <= min(promise.high, 0.9 * old)
    assert moved.apply(later).risk.mean() == pytest.approx(later.y.mean(), rel=0.1)
    for each in (rows(3, odds=5), rows(3, odds=5).drop(columns="y")):
        assert (monitor(moved, each).verdict, raised(monitor(moved, each))) == ("keep", set())


def test_new_costs_move_the_threshold():
    assert monitor(sound(), rows(1), costs=Costs(60.0, 1.0)).verdict == "move_threshold"
    assert monitor(sound(), rows(1), costs=Costs(10.1, 1.0)).verdict == "keep"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f: f.assign(x0=f.x0 + 1), "'x0' is at most"),
        (lambda f: f.assign(x1=None), "'x1' is blank in 4,000"),
        (lambda f: f.drop(columns="x1"), "lacks columns that the policy needs: 'x1'"),
    ],
)
def test_a_changed_column_is_named_and_no_base_rate_is_guessed_from_it(change, said):
    report = monitor(sound(), change(rows(1)).drop(columns="y"))
    assert (report.verdict, report.base_rate, report.retuning) == ("check_feed", None, None)
    assert said in report.reason


@pytest.mark.parametrize("model", ["auto", "logistic"])
@pytest.mark.parametrize("dropped", [["duration"], ["duration", "month", "day", "contact"]])
def test_the_end_of_the_bank_campaign_is_not_like_its_start(model, dropped):
    bank = pd.read_csv(public("bank-full.csv"), sep=";")
    policy, end = exported(bank.head(25_000), model=model, drop=dropped), bank.tail(3_000)
    for each in (end, end.drop(columns="y")):
        report = monitor(policy, each)
        assert report.verdict in ("check_feed", "refit")
        if rate := report.base_rate:
            assert rate.low <= (end.y == "yes").mean() <= rate.high


def test_outcomes_are_read_in_other_spellings_and_the_undecided_are_unknown():
    policy, new = exported(table(rows=2000)), table(1, 2000)
    expected = monitor(policy, new)
    for labels in ((new.y == "yes") * 1, new.y == "yes", new.y.str[0].str.upper()):
        assert monitor(policy, new.assign(y=labels)).saving == expected.saving
    for word in ("pending", "?", None, "with the lawyers"):
        report = monitor(policy, new.assign(y=new.y.where(new.index >= 600, word)))
        assert report.base_rate == monitor(policy, new[600:]).base_rate
        assert report.verdict == "keep"
    with pytest.raises(InputError, match="event is 'yes', but 'y' holds"):
        monitor(policy, new.assign(y=new.y.map({"yes": "left", "no": "stayed"})))
    assert monitor(policy, new.assign(y=new.y.replace("yes", "left"))).verdict == "check_feed"


def test_the_saving_is_counted_over_time_without_a_row_that_has_no_cost():
    policy = exported(table(rows=2000), Costs("amount", 60.0), drop="amount")
    new = table(1, 2000).assign(day=pd.date_range("2026-01-01", periods=20).repeat(100))
    new.loc[new.y.eq("yes").idxmax(), "amount"] = np.nan
    report, flags = monitor(policy, new), policy.apply(new).flagged
    saved = (flags * np.where(new.y == "yes", new.amount, -60))[new.amount.notna()]
    over = 60 * (new.y == "no").sum() - new.amount[new.y == "yes"].sum()
    expected = saved.sum() + over * (policy.manifest.expected.baseline == "flag_everyone")
    assert report.saving.value == pytest.approx(expected)
    assert any("leaves out 1 row with no cost" in finding.message for finding in report.findings)
    totals = report.timeline[["saving", "promised"]].sum().tolist()
    assert totals == pytest.approx([expected, report.promised])
    assert report.timeline.flag_rate.tolist() == flags.groupby(new.day).mean().tolist()


def test_echoes_and_capacity_are_seen():
    policy, new = exported(rows(0), constraints=Constraints(max_share=0.1)), rows(1)
    flags = policy.predict(new)
    for labels in (new.y * flags, new.y.where(flags == 1)):
        assert "echo" in raised(monitor(policy, new.assign(y=labels)))
    moved = raised(monitor(policy, new.assign(x0=new.x0 + 1)))
    assert {"capacity", "flag_rate", "score_drift", "calibration"} <= moved


def test_dates_are_watched():
    def dated(frame, start, days, minutes=1440):
        random = np.random.default_rng(len(frame))
        offsets = random.integers(0, days, len(frame)) * 1440 + random.integers(
            1, minutes, len(frame)
        )
        return frame.assign(at=pd.Timestamp(start) + pd.to_timedelta(offsets, "min"))

    policy = exported(dated(rows(0), "2025-01-01", 300), split="stratified")
    for days in (1, 60):
        assert monitor(policy, dated(rows(1), "2027-01-01", days)).verdict == "keep"
    assert "'at (hour)'" in monitor(policy, dated(rows(1), "2026-01-01", 60, minutes=600)).reason
    assert "runs from 1970-01" in monitor(policy, dated(rows(1), "1970-01-01", 1)).reason


def test_a_released_policy_that_learned_a_trend_is_warned_of_later_dates():
    if not (folder := SHARED / "stored").exists():
        unavailable("the released policies are not in ../shared/stored")
    new = pd.read_csv(folder / "new.csv", parse_dates=["joined"])
    policy = Policy.load(folder / "logistic-sklearn1.9.policy")
    assert "dates" not in raised(monitor(policy, new))
    assert (
        "as a trend"
        in monitor(policy, new.assign(joined=new.joined + pd.DateOffset(years=1))).reason
    )


def test_retuning_agrees_with_deciding_again():
    study = Study.from_scores(*scored(rows=5000))
    policy = study.policy(study.decide(COSTS))
    moved = retune(policy.manifest, Costs(30.0, 1.0), base_rate=0.2)
    best, kept = (
        study.decide(Costs(30, 1), base_rate=0.2, threshold=t)
        for t in (None, policy.manifest.rule.cut)
    )
    assert moved.threshold == best.threshold
    assert (moved.cost, moved.old_cost) == pytest.approx(
        (best.at_threshold.cost / 5000, kept.at_threshold.cost / 5000)
    )
    quick, again = policy.retuned(Costs(30.0, 1.0), 0.2).manifest, study.policy(best).manifest
    for name in ("flag_rate", "cost", "saving", "mean_risk"):
        ours, theirs = (getattr(each.expected, name) for each in (quick, again))
        assert abs(ours.value - theirs.value) < (theirs.high - theirs.low) / 3


def test_a_model_with_few_distinct_scores_raises_no_drift_by_itself():
    assert not raised(monitor(exported(table()[["kind", "y"]]), table()[["kind"]]))


def test_a_sample_of_the_unflagged_stands_in_for_them_all():
    new, random = rows(1, 12_000), np.random.default_rng(0)
    checked = (sound().predict(new) == 1) | (random.random(len(new)) < 0.25)
    whole, part = monitor(sound(), new), monitor(sound(), new.assign(y=new.y.where(checked)))
    assert part.verdict == "keep"
    assert part.base_rate.low <= new.y.mean() <= part.base_rate.high
    assert part.saving.value == pytest.approx(whole.saving.value, rel=0.01)
    dead = pd.Series(random.permutation(new.y))
    for known in (checked, sound().predict(new) == 1):
        assert monitor(sound(), new.assign(y=dead.where(known))).verdict == "refit"


def test_events_that_acting_prevented_are_not_held_against_the_policy():
    policy, new = exported(rows(0), ActionCosts(20.0, 1.0, 0.5)), rows(1, 8000)
    stopped = (policy.predict(new) == 1) & (new.index % 2 == 0)
    report = monitor(policy, new.assign(y=new.y.mask(stopped, 0)))
    assert (report.verdict, raised(report), report.saving) == ("keep", {"prevented"}, None)
    assert monitor(policy, new.assign(y=new.y.to_numpy()[::-1])).verdict == "refit"
    assert "prevented" not in raised(monitor(policy, rows(2, 8000, odds=0.4)))


def test_short_batches_get_no_false_verdict():
    new = rows(1)
    batches = [new.sample(size, random_state=n) for n, size in enumerate([1, 5, 20, 40, 100] * 16)]
    verdicts = [monitor(sound(), each.drop(columns="y")).verdict for each in batches]
    assert np.mean(np.array(verdicts) != "keep") < 0.03
