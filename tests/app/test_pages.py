"""What the pages say and offer, without a browser."""

import re
import threading

import msgspec
import pytest
from streamlit.testing.v1 import AppTest

from cutline.app.state import store
from cutline.app.views import widgets
from cutline.core import Costs, Study
from cutline.core.decision.settings import DecisionSettings
from cutline.core.saved import Choices
from cutline.core.settings import ModelSettings, Roles
from cutline.core.tables.table import read_table
from support import case, eventually, page_script, public, table

SETTINGS = DecisionSettings(Costs(10.0, 1.0))


@pytest.fixture
def open_page(monkeypatch):
    monkeypatch.setattr(widgets, "PATIENCE_SECONDS", 60)

    def open_page(name, source, settings=SETTINGS, **roles):
        choices = Choices(settings, Roles(**roles), ModelSettings("logistic"))
        page = AppTest.from_function(page_script, args=(name,), default_timeout=90)
        page.query_params["data"] = store.keep(read_table(source), choices).key
        assert not page.run().exception
        return page

    return open_page


def plain(text):
    return text.replace("\\", "").replace("\u2060", "")


def headline(page):
    return plain(page.subheader[0].value)


@pytest.mark.parametrize(
    ("roles", "label", "value", "answer"),
    [
        ({"target": "kind"}, "The event to catch", "a", "'kind' is 'a'"),
        ({"target": "y", "split": "time"}, "Time", "row order", "come later by 'row order'"),
        ({"target": "y", "split": "group"}, "Entity", "amount", "entities ('amount')"),
    ],
)
def test_an_error_offers_a_control_and_never_a_flag(open_page, roles, label, value, answer):
    page = open_page("metrics", table(), **roles)
    assert "--" not in plain(page.error[0].value)
    (control,) = [*page.selectbox, *page.multiselect]
    assert control.label == label
    control.select(value).run()
    assert not page.error
    assert answer in page.session_state.session.shared.study.description


def test_backward_scores_offer_their_switch(open_page):
    page = open_page("metrics", table(), target="y", score="x1")
    page.checkbox[0].check().run()
    assert "times as well as guessing" in headline(page)


def test_metrics_and_calibration_follow_the_base_rate(open_page):
    study, bank = Study(public("bank.csv"), model="logistic"), public("bank.csv")
    for base_rate in (None, 0.02):
        settings = msgspec.structs.replace(SETTINGS, base_rate=base_rate)
        decision = study.decide(settings)
        shown, matrix = (
            each.value.map(plain) for each in open_page("metrics", bank, settings).table
        )
        precision = float(shown.set_index("Metric")["This score"]["Precision"])
        point = decision.at_threshold
        assert precision == pytest.approx(point.tp / point.flagged, abs=0.005)
        assert matrix["Flagged"].tolist() == [f"{point.tp} caught", f"{point.fp} false alarms"]
        calibration = open_page("calibration", bank, settings)
        assert ("where 2% of cases are real" in headline(calibration)) == bool(base_rate)


def test_data_shows_how_each_column_was_read(open_page):
    frame = table().assign(amount=lambda f: f.amount.map("{} kg".format).str.replace(".", ","))
    page = open_page("data", frame.to_csv(sep=";", decimal=",", index=False).encode())
    captions = [plain(each.value) for each in page.caption]
    assert any(text.endswith("decimal comma · in kg") for text in captions)
    assert any(set(text.split(", ")) == {"'a'", "'b'", "'c'"} for text in captions)


def test_a_long_table_gets_a_provisional_answer_at_its_own_scale(open_page, monkeypatch):
    frame, held = table(rows=6000), threading.Event()
    real = Study.audit
    monkeypatch.setattr(store, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(widgets, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(Study, "audit", lambda *a, **k: held.wait(60) and real(*a, **k))
    page = open_page("decide", frame)
    try:
        assert eventually(lambda: page.run().info)
        assert "Provisional, from a sample of 1,000 rows" in page.info[0].value
        assert "per 6,000 cases" in headline(page)
    finally:
        held.set()


def control(page, label):
    return next(each for each in page.selectbox if plain(each.label) == label)


def marks(page):
    shown = (
        re.fullmatch(r":small\[(.*)\] :\w+-badge\[(.*)\]", each.value) for each in page.markdown
    )
    return {found[1]: found[2] for found in shown if found}


def test_data_marks_each_guess_and_lets_it_be_overruled(open_page):
    page = open_page("data", case("lookup_codes.csv"))
    titles = ("Outcome column", "The event to catch", "Entity", "Time", "Split")
    assert marks(page) == dict.fromkeys(titles, "guessed")
    assert [control(page, title).value for title in titles] == [
        "came_back",
        "1",
        "member_nbr",
        "",
        "group",
    ]
    control(page, "Type of exit_route_id").select("number").run()
    control(page, "Use of nights").select("drop").run()
    control(page, "Entity").select("tests").run()
    data = page.session_state.session.shared.study.data
    assert (data.types["exit_route_id"], data.group) == ("number", "tests")
    assert "nights" in data.excluded
    assert marks(page)["Entity"] == "chosen"


def test_a_type_that_cannot_hold_can_be_taken_back(open_page):
    page = open_page("data", table())
    control(page, "Type of kind").select("number").run()
    assert "should hold numbers" in plain(page.error[0].value)
    control(page, "Type of kind").select("").run()
    assert not page.error


def test_an_unclear_outcome_gets_a_picker(open_page):
    page = open_page("metrics", case("attribute_after_label.csv"))
    assert "'terminated', 'owns_car'" in plain(page.error[0].value)
    control(page, "Outcome column").select("terminated").run()
    assert not page.error
