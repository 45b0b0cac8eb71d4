"""The same case gets the same decision, or the run stops."""

import codecs
import io
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.core import Costs, InputError, Policy, Reading, apply_file
from cutline.core.models.catalogue import MODELS
from cutline.core.tables import delimited
from cutline.core.tables.writing import WRITERS
from cutline.data import SAMPLES
from support import applied, case, exported, scored, table

ANSWERS = ["score", "risk", "flagged"]


def mixed(seed=0, rows=400):
    """A synthetic table with a column of every kind."""
    random, frame = np.random.default_rng(seed), table(seed, rows)
    is_event = frame.y == "yes"
    return frame.assign(
        x2=frame.x2.mask(random.random(rows) < 0.1),
        visits=random.integers(0, 4_000, rows),
        town=random.choice(["Málaga", "Besançon", "Zürich", "A Coruña", "Omsk"], rows),
        branch=random.choice(["007", "02", "X1"], rows),
        paper=np.where(random.random(rows) < 0.3 + 0.3 * is_event, "Yes", "No"),
        rate=[f"{each:.1f}%" for each in random.uniform(1, 30, rows)],
        at=pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 5e5, rows), "min"),
    )


@cache
def policy_of(model="logistic"):
    return Policy.load(exported(mixed(), model=model, split="stratified").to_bytes())


def saved(frame, write, **options):
    getattr(frame, f"to_{write}")(out := io.BytesIO(), index=False, **options)
    return out.getvalue()


FORMS = [
    lambda frame: saved(frame, "csv"),
    lambda frame: saved(frame, "csv", sep=";", decimal=",", encoding="cp1252"),
    lambda frame: saved(frame, "csv", sep="\t", encoding="utf-16", date_format="%d %b %Y %H:%M"),
    lambda frame: saved(frame, "parquet"),
    lambda frame: saved(frame, "excel"),
    lambda frame: saved(frame, "json", orient="records", lines=True, date_format="iso"),
]


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=8)
@given(rows=st.lists(st.integers(0, 399), min_size=1, max_size=30))
def test_a_row_scores_the_same_alone_in_any_batch_and_in_any_form(model, rows):
    policy, new = policy_of(model), mixed(1).drop(columns="y")
    new.loc[::50, "town"] = "Oslo"
    expected, some = policy.apply(new).iloc[rows], new.iloc[rows]
    found = [policy.apply(some, force=True), policy.apply(pa.table(some), force=True)]
    found += [applied(policy, form(some), force=True) for form in FORMS]
    for each in found:
        np.testing.assert_array_equal(each[ANSWERS], expected[ANSWERS])
    alone = policy.decide(some.iloc[0].to_dict())
    assert alone == expected.iloc[0][[*ANSWERS, "unusual"]].to_dict()


def test_codes_and_truth_values_in_other_spellings_get_the_same_flags():
    policy = exported(case("codes_train.csv"), target="churned")
    new = pd.read_csv(case("codes_new.csv"), dtype=str)
    expected = applied(policy, case("codes_new.csv").read_bytes())
    assert expected.flagged.sum() == 104
    batches = [new.assign(branch=new.branch.str.lstrip("0"))]
    for words in ((1, 0), ("Y", "N"), ("t", "f"), ("Yes", "No"), (True, False), (1.0, 0.0)):
        batches.append(new.assign(overdue=np.where(new.overdue == "True", *words)))
    for batch in batches:
        for found in (applied(policy, batch), policy.apply(batch)):
            np.testing.assert_array_equal(found[ANSWERS], expected[ANSWERS])


def test_a_flag_that_was_a_number_can_come_as_words():
    policy, new = exported(table().assign(kind=lambda f: (f.kind == "a") * 1)), table(1)
    words, numbers = (new.assign(kind=np.where(new.kind == "a", *w)) for w in ("YN", (1, 0)))
    assert policy.apply(words).score.equals(policy.apply(numbers).score)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.encode().decode("cp1252"),
        lambda text: text.upper().encode().decode("latin-1"),
        lambda text: text.encode("cp1252").decode(errors="replace"),
        lambda text: text.encode("cp1252").decode("cp1250"),
        lambda text: text.encode("ascii", "replace").decode(),
        lambda text: text.translate(str.maketrans("áçüñ", "acun")),
    ],
)
def test_a_damaged_accent_is_the_same_value(damage):
    policy, new = policy_of(), mixed(1)
    found = policy.apply(new.assign(town=new.town.map(damage)))
    assert found.score.equals(policy.apply(new).score)
    assert policy.decide(new.iloc[0].to_dict() | {"town": "Mölaga"})["unusual"]


@pytest.mark.parametrize(("largest", "meant"), [(20, 8.995), (20_000, 8995)])
def test_a_number_with_two_readings_has_one_whatever_stands_beside_it(largest, meant):
    past = table().assign(x2=np.linspace(1, largest, 600).round(2))
    policy = exported(saved(past, "csv", sep=";", decimal=","))
    row = table(1).head(1)
    expected = policy.apply(row.assign(x2=meant)).score.item()
    others = ["12,5", "7"] if meant > 100 else ["12.5", "7"]
    for beside in ([], others):
        batch = row.loc[[0] * (1 + len(beside))].assign(x2=["8.995", *beside])
        assert applied(policy, batch).score[0] == policy.apply(batch).score.iloc[0] == expected
    against = row.loc[[0, 0]].assign(x2=["8.995", "12.5" if meant > 100 else "12,5"])
    with pytest.raises(InputError, match=r"In 'x2' the policy would read '8\.995' with a decimal"):
        applied(policy, against)
    told = applied(policy, against, reading=Reading(decimal="."))
    assert told.score[0] == policy.apply(row.assign(x2=8.995)).score.item()


@pytest.mark.parametrize("trained", ["%d/%m/%Y %H:%M", "%Y-%m-%d %H:%M"])
def test_a_file_that_starts_with_ambiguous_dates_is_read_in_their_order(trained, monkeypatch):
    policy = exported(saved(mixed(), "csv", date_format=trained), split="stratified")
    new = mixed(1, 2000).assign(at=pd.date_range("2026-03-01 00:07", periods=2000, freq="13min"))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    monkeypatch.setattr("cutline.core.deployment.batch.LEAST_BLOCK_ROWS", 1)
    day_first = saved(new, "csv", date_format="%d/%m/%Y %H:%M")
    assert applied(policy, day_first).score.equals(policy.apply(new).score)
    start = saved(new.head(50), "csv", date_format="%d/%m/%Y %H:%M")
    if trained.startswith("%d"):
        assert applied(policy, start).score.equals(policy.apply(new.head(50)).score)
        with pytest.raises(InputError, match="day first, but other cells have the month first"):
            applied(policy, saved(new, "csv", date_format="%m/%d/%Y %H:%M"))
    else:
        with pytest.raises(InputError, match="could have the day or the month first"):
            applied(policy, start)


def test_the_fraud_sample_a_year_on_gets_about_the_same_flags():
    sample = SAMPLES["fraud"]
    policy, frame = (
        exported(sample.path, sample.settings.costs, target="fraud"),
        pd.read_csv(sample.path),
    )
    [date] = [name for name, kind in policy.needs.items() if kind == "date"]
    later = frame.assign(**{date: pd.to_datetime(frame[date]) + pd.DateOffset(years=1)})
    flags = [policy.apply(each).flagged.sum() for each in (frame, later)]
    assert flags[1] == pytest.approx(flags[0], rel=0.1)


MISFITS = {
    "lacks columns that the policy needs: 'x1'": lambda f: f.drop(columns="x1"),
    "'x0' is blank in 400 of 400 rows, against 0%": lambda f: f.assign(x0=None),
    r"'x2' is blank in \d+ of 400 rows, against 1?\d": lambda f: f.assign(x2=f.x2.where(f.x0 > 0)),
    "'paper' is blank": lambda f: f.assign(paper="N/A"),
    "'kind' has values .* expected 'a', 'b', 'c', and got 'k.'": lambda f: f.assign(
        kind="k" + f.kind
    ),
    "'paper' has values": lambda f: f.assign(paper=np.where(f.paper == "Yes", 1, 2)),
    r"'amount' is on another scale: .* about \d\d,\d+ .* about \d{3}\.": lambda f: f.assign(
        amount=f.amount * 100
    ),
    "'visits' is on another scale": lambda f: f.assign(visits=f.visits / 1000 + 1e-5),
    r"'rate' is on another scale: .* about 1\d%": lambda f: f.assign(rate=f.rate.str[:-1]),
    "'amount' has changed its sign": lambda f: f.assign(amount=-f.amount),
    "'at' has no time of day in 400": lambda f: f.assign(at=f["at"].dt.date),
    "'at' should hold dates": lambda f: f.assign(at=45_000.5),
}


@pytest.mark.parametrize("message", MISFITS)
def test_a_batch_that_does_not_fit_is_stopped_before_any_output(message, monkeypatch):
    policy, batch = policy_of(), MISFITS[message](mixed(1))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    monkeypatch.setattr("cutline.core.deployment.batch.LEAST_BLOCK_ROWS", 1)
    for writer in WRITERS.values():
        with pytest.raises(InputError, match=message):
            apply_file(policy, saved(batch, "csv"), out := io.BytesIO(), writer=writer)
        assert not out.getvalue()
    for decide in (policy.apply, policy.predict, policy.predict_proba):
        with pytest.raises(InputError, match=message):
            decide(batch)
        assert len(decide(batch, force=True)) == 400
    assert apply_file(policy, saved(batch, "csv"), io.BytesIO(), force=True).misfits


def test_scores_in_percent_are_stopped_even_alone():
    labels, scores = scored()
    policy = exported(pd.DataFrame({"y": labels, "p": scores}), score="p")
    for batch in (scores * 100, [37.0]):
        with pytest.raises(InputError, match=r"'p' is on another scale: .* expected 0 to 1"):
            policy.apply(pd.DataFrame({"p": batch}))
    assert policy.decide({"p": "37%"})["score"] == 0.37
    assert applied(policy, b"p\n0,37\n0,5\n0,25\n").score.tolist() == [0.37, 0.5, 0.25]


def test_a_few_new_values_and_blanks_are_scored_counted_and_marked():
    new = mixed(1)
    new.loc[:9, "town"], new.loc[8:11, "x0"], new.loc[20, "amount"] = "Oslo", np.nan, 1e9
    totals = apply_file(policy_of(), saved(new, "csv"), io.BytesIO())
    found = policy_of().apply(new)
    assert found.score.notna().all()
    assert (
        totals.unusual
        == (found.unusual != "").sum()
        == 13 + (new["at"].dt.normalize() == new["at"]).sum()
    )
    assert found.unusual[9] == "x0: no number; town: new or rare value"
    assert "'town': new or rare value in 10 rows." in totals.notes


def test_sound_batches_of_any_size_or_from_one_end_are_not_stopped():
    policy, new = policy_of(), mixed(2, 3000)
    ranked = new.iloc[np.argsort(-policy.apply(new).score)]
    batches = [
        new.sample(size, random_state=n) for n, size in enumerate([1, 2, 5, 10, 30, 200] * 25)
    ]
    batches += [ranked.head(100), ranked.tail(100), new.nlargest(300, "amount")]
    assert [len(policy.predict(batch)) for batch in batches] == list(map(len, batches))


def test_its_own_output_gets_the_same_flags():
    def renamed(frame):
        signs = frame.kind.map({"a": "=a", "b": "-b", "c": "c"})
        return frame.assign(kind=signs).rename(columns={"x0": "score", "x1": "Risk"})

    policy = exported(renamed(table()))
    once = applied(policy, renamed(table(1)))
    for again in (applied(policy, once), policy.apply(once), policy.apply(policy.apply(once))):
        assert again.flagged.tolist() == once.flagged.tolist()


def test_a_blank_cost_leaves_only_its_row_unflagged():
    policy, new = exported(costs=Costs("amount", 60.0), rule="expected_loss"), table(1)
    flags = policy.apply(new).flagged
    new.loc[flags.idxmax(), "amount"] = np.nan
    assert policy.apply(new).flagged.sum() == flags.sum() - 1


def test_a_csv_file_has_a_byte_order_mark_where_excel_needs_one():
    for towns, has_mark in ((mixed(1).town, True), ("Omsk", False)):
        apply_file(policy_of(), saved(mixed(1).assign(town=towns), "csv"), out := io.BytesIO())
        assert out.getvalue().startswith(codecs.BOM_UTF8) == has_mark


def test_a_quoted_cell_that_ends_in_a_separator_and_a_space_is_scored():
    new = mixed(1).assign(item="BIRTHDAY CARD, ")
    assert applied(policy_of(), new).score.equals(policy_of().apply(new).score)


def test_codes_that_were_saved_as_decimals_are_the_same_codes():
    past, new = (
        t.assign(kind=t.kind.map({"a": 4, "b": 3040, "c": 7})) for t in (table(), table(1))
    )
    policy = exported(past, types={"kind": "category"})
    european = saved(new.astype({"kind": float}), "csv", sep=";", decimal=",")
    assert applied(policy, european).score.equals(policy.apply(new).score)


@pytest.mark.parametrize("words", [("None", "b"), ("None", "NA")])
def test_a_blank_stands_for_a_word_such_as_none_only_if_there_is_just_one(words):
    names = dict(zip("abc", (*words, "EU"), strict=True))
    past, new = (saved(t.assign(kind=t.kind.map(names)), "csv") for t in (table(), table(1)))
    policy, frame = exported(past), pd.read_csv(io.BytesIO(new))
    if "NA" in words:
        with pytest.raises(InputError, match="'kind' is blank"):
            policy.apply(frame)
    else:
        assert policy.apply(frame).score.equals(applied(policy, new).score)


def test_times_that_gain_a_zone_are_stopped_unless_it_is_utc():
    new = mixed(1)
    zoned = new.assign(at=new["at"].dt.tz_localize("Asia/Jakarta"))
    for batch in (zoned, zoned.astype({"at": str})):
        with pytest.raises(InputError, match="'at' has a time zone"):
            policy_of().apply(batch)
    utc = new.assign(at=new["at"].dt.tz_localize("UTC").astype(str))
    assert policy_of().apply(utc).score.equals(policy_of().apply(new).score)
    assert len(exported(zoned, split="stratified").apply(zoned.astype({"at": str}))) == 400


def test_a_long_tailed_column_in_cents_is_stopped_and_its_usual_code_is_not():
    def made(seed):
        random = np.random.default_rng(seed)
        days = np.where(random.random(2000) < 0.8, -1, random.integers(1, 300, 2000))
        return table(seed, 2000).assign(fans=random.lognormal(6, 2.8, 2000).round(), days=days)

    policy, new = exported(made(0), missing={"days": -1}), made(1)
    with pytest.raises(InputError, match="'fans' is on another scale"):
        policy.apply(new.assign(fans=new.fans * 100))
    assert len(applied(policy, new[new.days < 0])) == len(policy.apply(new[new.days < 0]))


def test_a_file_with_no_rows_is_called_that():
    with pytest.raises(InputError, match="column names but no rows"):
        applied(policy_of(), mixed(1).head(0))
