"""Nothing that a visitor has made is lost, or changed behind their back."""

import pytest

from cutline.core import ActionCosts, Costs, Policy
from cutline.core.decision.settings import DecisionSettings
from cutline.core.settings import Roles
from cutline.data import SAMPLES
from support import (
    choose,
    click,
    download,
    headline,
    opened,
    section,
    settle,
    table,
    text_of,
    upload,
    uploaded,
    visit,
)


@pytest.fixture
def export(tmp_path):
    """Unrelated files of one name, told apart by their number of rows."""

    def export(rows):
        (tmp_path / str(rows)).mkdir()
        table(rows, rows).to_csv(path := tmp_path / str(rows) / "export.csv", index=False)
        return path

    return export


def saved(page, button="Save"):
    section(page, "Saved studies")
    click(page, button)
    return page.get_by_test_id("stCode").inner_text().strip()


def field(page, name):
    return page.locator(f"[data-field={name}]").input_value()


def test_a_study_has_its_own_identity(server, open_page, export):
    page = uploaded(server, open_page, export(600))
    first = saved(page)
    section(page, "Your file")
    upload(page, export(700))
    assert saved(page) != first
    page = open_page(first.replace("/?", "/data?"), context=page.context)
    assert "of 600 rows" in headline(page)
    section(page, "Saved studies")
    page.get_by_label("Study name").fill("Q3 plan")
    assert saved(page) == first
    page.reload()
    settle(page, 700)
    section(page, "Saved studies")
    assert page.get_by_label("Study name").input_value() == "Q3 plan"
    assert saved(page, "Save a copy") != first
    assert "Q3 plan (copy)" in text_of(page)
    assert page.get_by_test_id("stPopoverButton").filter(has_text="Delete").count() == 3


def test_only_the_named_study_goes_and_it_can_come_back(server, open_page, export):
    path = export(650)
    other, page = (uploaded(server, open_page, path) for _ in range(2))
    saved(page)
    page.get_by_label("Study name").fill("Second")
    link = saved(page, "Save a copy")
    page.get_by_test_id("stPopoverButton").filter(has_text="Delete").first.click()
    assert "Delete Second?" in page.get_by_test_id("stPopoverBody").inner_text()
    box = page.get_by_role("button", name="Delete this study").bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(400)
    settle(page)
    assert page.get_by_test_id("stPopoverButton").filter(has_text="Delete").count() == 1
    other.reload()
    settle(other, 700)
    assert ["of 650 rows" in headline(each) for each in (page, other)] == [True, True]
    page.get_by_role("button", name="Undo").click()
    settle(page)
    second_tab = open_page(link.replace("/?", "/data?"), context=page.context)
    assert "of 650 rows" in headline(second_tab)
    assert saved(page) == link
    section(second_tab, "Saved studies")
    page.get_by_test_id("stPopoverButton").filter(has_text="Delete").first.click()
    click(page, "Delete this study")
    click(second_tab, "Save")
    assert "of 650 rows" in headline(open_page(saved(second_tab).replace("/?", "/data?")))


def test_a_reload_does_not_let_an_old_tab_save_over_a_newer_one(server, open_page):
    old = open_page(f"{server.url}/data")
    link = saved(old)
    new = open_page(link.replace("/?", "/data?"), context=old.context)
    choose(old, "Model", "Logistic regression")
    choose(new, "Model", "Gradient boosting")
    saved(new)
    old.reload()
    settle(old, 700)
    assert "saved again since" in text_of(old)
    assert saved(old) != link


def test_no_scenario_replaces_another(server, open_page):
    page = open_page(server.url)
    section(page, "Scenarios")
    for button in ("Pin it", "Pin it", "Pin it", "Remove", "Pin it"):
        click(page, button)
    page.get_by_label("Name this operating point").fill("Scenario 2")
    click(page, "Pin it")
    names = page.locator("[data-testid=stTable] tbody td:first-child").all_inner_texts()
    assert names == ["Scenario 2", "Scenario 3", "Scenario 4", "Scenario 2 (2)"]


def test_another_outcome_keeps_the_score_and_the_answers(server, open_page):
    roles = Roles("churned", known_late=("contract",))
    page = opened(server, open_page, "data", roles=roles)
    choose(page, "Ready scores", "monthly_fee")
    choose(page, "Outcome column", "late_payments")
    choose(page, "Outcome column", "churned")
    assert "monthly_fee" in page.url
    assert "contract" in page.url


def test_the_tour_and_the_samples_give_an_upload_back(server, open_page, export):
    page = uploaded(server, open_page, export(620))
    choose(page, "Model", "Logistic regression")
    visit(page, "Learn")
    choose(page, "Lesson", "A worked case: Churn, from file to report")
    click(page, "Take the guided tour")
    assert "of 1,000 rows" in headline(page)
    click(page, "End the tour")
    assert "of 620 rows" in headline(page)
    section(page, "Samples")
    click(page, "Disease screening (synthetic)")
    page.reload()
    settle(page, 700)
    page.get_by_role("button", name="Back to export").click()
    settle(page)
    assert "of 620 rows" in headline(page)
    assert "logistic" in page.url


def test_deploy_keeps_its_rule_and_its_upload(server, open_page):
    page = opened(server, open_page, "deploy", data="fraud", recipe={"model": "logistic"})
    assert "by their least expected loss" in headline(page)
    page.get_by_text("One threshold", exact=True).click()
    settle(page)
    upload(page, SAMPLES["fraud"].path)
    visit(page, "Metrics")
    visit(page, "Deploy")
    assert "of 20,000 rows" in text_of(page)
    assert Policy.load(download(page, "Download the policy")).manifest.rule.kind == "threshold"
    visit(page, "Data")
    assert "from a score of" in headline(open_page(saved(page).replace("/?", "/deploy?")))


@pytest.mark.parametrize(
    ("data", "costs"),
    [("churn", Costs(600.0, 50.0, -200.0)), ("fraud", ActionCosts("amount", 4.0, 0.5))],
)
def test_the_other_form_never_changes_the_costs(server, open_page, data, costs):
    page = opened(
        server, open_page, data=data, question=DecisionSettings(costs), recipe={"model": "logistic"}
    )
    before = headline(page)
    for form in ("Plain words", "Four cells", "Plain words"):
        page.get_by_text(form, exact=True).click()
        settle(page)
        assert headline(page) == before
    assert "cannot say these costs" in text_of(page)


def test_a_number_outlasts_a_column_a_switch_of_form_and_a_quick_pin(server, open_page):
    page = open_page(server.url)
    choose(page, "The cost of a miss comes from", "monthly_fee")
    choose(page, "The cost of a miss comes from", "One number, set beside the chart")
    assert field(page, "miss") == "600"
    page.locator("[data-field=miss]").fill("800")
    page.get_by_text("Four cells", exact=True).click()
    settle(page, 700)
    assert (field(page, "fn"), field(page, "tp")) == ("800", "50")
    section(page, "Scenarios")
    page.locator("[data-field=fn]").fill("901")
    click(page, "Pin it")
    assert "A missed case costs $901" in text_of(page)
