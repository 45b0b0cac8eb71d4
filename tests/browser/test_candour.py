"""No page shows a figure or a choice that is not what it seems."""

import re

from cutline.app.state.store import PLACEHOLDER
from cutline.core import ActionCosts, Constraints, Study
from cutline.core.decision.settings import DecisionSettings, Scenario
from cutline.core.settings import Roles
from support import (
    case,
    choose,
    click,
    download,
    enter,
    eventually,
    headline,
    opened,
    public,
    section,
    settle,
    text_of,
    uploaded,
    visit,
)


def test_what_breaks_the_limits_is_marked_and_refused_costs_are_not_priced(
    server, open_page, tmp_path
):
    free = DecisionSettings(ActionCosts(600.0, 50.0))
    limited = DecisionSettings(free.costs, Constraints(100))
    page = opened(server, open_page, question=limited, scenarios=[Scenario("Free", free)])
    section(page, "Why this threshold")
    assert "Acting on everyone: breaks the capacity" in text_of(page)
    section(page, "Scenarios")
    assert "breaks the capacity that you have now" in text_of(page)
    section(page, "Report and share")
    (path := tmp_path / "r.html").write_bytes(download(page, "Download the report").read_bytes())
    enter(page, "Acting works (% of the time)", 150)
    assert "from 0% to 100%, not 150%" in text_of(page)
    report = open_page(path.as_uri(), app=False)
    for each, name, value, reason in (
        (page, "works", "150", "0% to 100%"),
        (report, "works", "250", "0% to 100%"),
        (report, "works", "1", "less than a catch"),
    ):
        each.locator(f"[data-field={name}]").fill(value)
        each.keyboard.press("Tab")
        assert each.locator("[data-show=cost]").text_content() == ""
        assert reason in each.locator(".panel .warning").inner_text()


def test_warnings_reach_the_report_and_deploy(server, open_page):
    page = uploaded(server, open_page, public("bank.csv"))
    choose(page, "Model", "Logistic regression")
    visit(page, "Decide")
    enter(page, "Acting works (% of the time)", 50)
    section(page, "Report and share")
    opening = download(page, "Download the report").read_text().partition('class="cards"')[0]
    assert "costs are placeholders" in opening
    assert "rests most on &#39;duration&#39;" in opening
    visit(page, "Deploy")
    assert "costs are placeholders" in text_of(page)
    assert "rests most on 'duration'" in text_of(page)


def test_audit_answers_can_be_undone(server, open_page):
    page = uploaded(server, open_page, case("superset_leak.csv"))
    visit(page, "Deploy")
    assert "The audit has 1 question" in text_of(page)
    visit(page, "Audit")
    for answer in ("Leave it out", "It is known in time"):
        click(page, answer)
        assert eventually(lambda: "leave nothing open" in headline(page))
        page.get_by_role("button", name="Undo").click()
        assert eventually(lambda: "1 question" in headline(page))


def test_using_a_column_despite_the_audit_has_effect(server, open_page):
    page = opened(server, open_page, "data", roles=Roles("churned", known_late=("contract",)))
    before = int(re.search(r"uses (\d+) columns", headline(page))[1])
    for more, name in enumerate(("contract", "cancellation"), start=1):
        choose(page, f"Use of {name}", "Used")
        assert eventually(lambda more=more: f"uses {before + more} columns" in headline(page))


def test_the_saving_names_what_it_rests_on_and_one_click_shows_it_without(server, open_page):
    page = uploaded(server, open_page, public("bank-full.csv"))
    choose(page, "Model", "Logistic regression")
    visit(page, "Decide")
    assert "The saving rests most on 'duration'" in text_of(page)
    click(page, "Leave out duration")
    before, after = (
        Study(public("bank-full.csv"), model="logistic", drop=drop).decide(PLACEHOLDER).saving
        for drop in ((), "duration")
    )
    assert eventually(
        lambda: (
            f"went from {before.rounded().value:,.0f} to {after.rounded().value:,.0f}"
            in text_of(page)
        )
    )
    click(page, "Yes")
    page.reload()
    assert eventually(lambda: "You said that these are known in time" in text_of(page))


def test_leaving_a_column_out_quotes_the_headlines_savings(server, open_page):
    page = opened(server, open_page, data="fraud", recipe={"model": "logistic"})

    def saving():
        return re.search(r"saves about (\S+)", headline(page))[1]

    before = saving()
    page.get_by_role("button", name="Leave out").last.click()
    assert eventually(lambda: "The saving went from" in text_of(page))
    assert f"went from {before} to {saving()}." in text_of(page)


def test_escape_only_closes_a_list(server, open_page):
    page = uploaded(server, open_page, case("lookup_codes.csv"))
    for label in ("Entity", "Outcome column"):
        page.get_by_role("combobox", name=label).click()
        page.keyboard.press("Escape")
        settle(page)
    assert ("roles" in page.url, "member_nbr" in headline(page)) == (False, True)
    choose(page, "Entity", "None")
    assert eventually(lambda: "rows it has not seen" in headline(page))


def test_rows_and_blanks_are_chosen_beside_their_column(server, open_page):
    page = uploaded(server, open_page, case("sentinel.csv"))
    assert "42 cells read as blank" in text_of(page)
    page.get_by_test_id("stPopoverButton").first.click()
    choose(page, "Leave out the rows with", "9999")
    assert eventually(lambda: "of 958 rows" in headline(page))


def test_resampling_starts_from_the_model_in_use_and_calibration_offers_no_false_choice(
    server, open_page
):
    page = opened(server, open_page, "resampling", data="screening", recipe={"model": "boosting"})
    if page.get_by_role("button", name="Start the comparison").count():
        click(page, "Start the comparison")
    rows = page.get_by_test_id("stDataFrame").locator("tbody tr").all_text_contents()
    assert "Gradient boosting (in use)" in rows[0]
    assert not any("Logistic" in row for row in rows)
    visit(page, "Calibration")
    before = headline(page)
    choose(page, "Also draw on the chart", "Isotonic")
    assert (headline(page), text_of(page).count("Isotonic (in use)")) == (before, 0)
