"""What the pages say and offer, without a browser."""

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
from support import page_script, public, table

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
    (control,) = page.selectbox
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
    columns = page.dataframe[0].value.set_index("Column")
    assert columns["Read as"]["amount"] == "number, decimal comma, in kg"
    assert set(columns["Values"]["kind"].split(", ")) == {"'a'", "'b'", "'c'"}
