"""What a manager, an analyst and a teacher come to do."""

import pandas as pd

from cutline.core import ActionCosts, Constraints, Policy, Study
from cutline.core.lessons import LESSONS
from cutline.core.lessons.thresholds import _curves
from support import (
    PAGES,
    choose,
    click,
    download,
    enter,
    exported,
    headline,
    public,
    section,
    settle,
    table,
    text_of,
    upload,
    uploaded,
    visit,
)


def test_bank_from_upload_to_a_moved_cost_and_every_page(server, open_page):
    page = uploaded(server, open_page, public("bank.csv"))
    choose(page, "Outcome column", "loan")
    choose(page, "Outcome column", "y")
    assert "521 of 4,521" in headline(page)
    visit(page, "Decide")
    before = headline(page)
    page.locator("[data-knob=miss]").click(position={"x": 360, "y": 10})
    settle(page)
    assert headline(page).split(":")[0] != before.split(":")[0]
    answers = []
    for title in PAGES:
        visit(page, title)
        answers.append(headline(page))
    assert len(set(answers)) == len(PAGES)


def test_a_manager_gets_a_recommendation_and_a_report(server, open_page):
    page = uploaded(server, open_page, public("telco_churn.csv"))
    page.get_by_role("link", name="See where to draw the line").click()
    settle(page)
    assert "placeholders" in text_of(page)
    for label, value in {
        "A missed case costs": 600,
        "Acting on one costs": 50,
        "Acting works (% of the time)": 33.3,
        "Most cases we can act on": 500,
    }.items():
        enter(page, label, value)
    expected = Study(public("telco_churn.csv")).decide(
        ActionCosts(600, 50, 0.333), Constraints(500)
    )
    assert headline(page) == expected.summary
    section(page, "Report and share")
    assert expected.summary in download(page, "Download the report").read_text()


def test_an_analyst_removes_a_leak_exports_and_applies(server, open_page, tmp_path):
    bank = pd.read_csv(public("bank.csv"), sep=";")
    bank[:3500].to_csv(tmp_path / "past.csv", index=False)
    bank[3500:].to_csv(tmp_path / "new.csv", index=False)
    page = uploaded(server, open_page, tmp_path / "past.csv")
    visit(page, "Audit")
    assert "rests most on 'duration'" in text_of(page)
    click(page, "Leave out duration")
    assert "The saving went from" in text_of(page)
    visit(page, "Resampling")
    for title in ("PR curves", "Is it only a moved threshold?", "What the sampler did"):
        section(page, title)
    visit(page, "Deploy")
    policy = Policy.load(download(page, "Download the policy"))
    assert "duration" not in policy.needs
    upload(page, tmp_path / "new.csv")
    scored = pd.read_csv(download(page, "Download all rows, scored"))
    assert scored.flagged.tolist() == policy.apply(bank[3500:]).flagged.tolist()
    assert len(pd.read_csv(download(page, "Download the ranked work list"))) == scored.flagged.sum()
    assert "Keep the policy." in text_of(page)


def test_deploy_stops_a_misfit_and_offers_the_moved_policy(server, open_page, tmp_path):
    policy, risen = exported(table(rows=4000)), table(1, 9000)
    risen = risen[(risen.y == "yes") | (risen.index < 2000)]
    policy.save(tmp_path / "p.policy")
    risen.to_csv(tmp_path / "risen.csv", index=False)
    risen.assign(amount=risen.amount * 100).to_csv(tmp_path / "cents.csv", index=False)
    page = open_page(f"{server.url}/deploy")
    section(page, "From a file")
    for place, name in enumerate(("p.policy", "cents.csv")):
        page.locator("input[type=file]").nth(place).set_input_files(tmp_path / name)
        settle(page, 900)
    assert "'amount' is on another scale" in text_of(page)
    assert "Download all rows" not in text_of(page)
    page.get_by_text("Score it anyway").click()
    settle(page)
    assert len(pd.read_csv(download(page, "Download all rows, scored"))) == len(risen)

    page.locator("input[type=file]").last.set_input_files(tmp_path / "risen.csv")
    settle(page, 900)
    flagged = policy.apply(risen).flagged.sum()
    assert f"The work list has {flagged:,} rows" in text_of(page)
    page.get_by_text("Excel", exact=True).click()
    settle(page)
    assert len(pd.read_excel(download(page, "Download the ranked work list"))) == flagged
    moved = Policy.load(download(page, "Download the moved policy"))
    assert moved.manifest.rule.cut < policy.manifest.rule.cut


def test_one_click_sends_a_strategy_to_decide(server, open_page):
    page = open_page(f"{server.url}/resampling")
    grid = page.get_by_test_id("stDataFrame").bounding_box()
    page.mouse.move(x := grid["x"] + 30, y := grid["y"] + 35 * 2.5)
    page.mouse.click(x, y, delay=80)
    settle(page, 900)
    section(page, "Why this threshold")
    assert "Automatic blend, Class weights uses" in text_of(page)


def test_ready_scores_that_do_not_pay(server, open_page, tmp_path):
    _, test = _curves(0)
    pd.DataFrame({"y": test.labels, "s": test.scores}).to_csv(tmp_path / "scores.csv", index=False)
    page = uploaded(server, open_page, tmp_path / "scores.csv")
    choose(page, "Ready scores", "s")
    for title in PAGES[::-1]:
        visit(page, title)
    enter(page, "A missed case costs", 500)
    enter(page, "Acting on one costs", 5)
    assert headline(page).startswith("The model has not been shown to pay")


def test_an_ambiguous_file_offers_the_choice(server, open_page, tmp_path):
    table().assign(day=[f"0{1 + n % 9}/0{1 + n % 7}/2024" for n in range(600)]).to_csv(
        tmp_path / "t.csv", index=False
    )
    page = uploaded(server, open_page, tmp_path / "t.csv")
    assert "day or the month first" in text_of(page)
    page.get_by_text("1 February (day first)").click()
    settle(page, 900)
    assert "of 600 rows" in headline(page)


def test_a_long_fit_can_be_cancelled(server, open_page, tmp_path):
    table(rows=60_000).to_csv(tmp_path / "t.csv", index=False)
    page = uploaded(server, open_page, tmp_path / "t.csv")
    choose(page, "Model", "Random forest")
    page.get_by_test_id("stTopNavLink").first.click()
    click(page, "Cancel")
    assert "Start again" in text_of(page)


def test_a_teacher_shows_every_lesson_and_the_tour(server, open_page):
    page = open_page(f"{server.url}/learn")
    for lesson in LESSONS.values():
        assert headline(page) == lesson.question
        assert lesson.run().honest.text in text_of(page)
        if lesson.name != "worked_case":
            click(page, "Next")
    click(page, "Take the guided tour")
    for _ in range(5):
        click(page, "Next stop")
    assert "Download the report" in text_of(page)
    page, lesson = open_page(f"{server.url}/learn?lesson=groups"), LESSONS["groups"]
    page.get_by_text("Predict first, then reveal").click()
    settle(page)
    assert lesson.run().honest.text not in text_of(page)
    click(page, "Reveal")
    page.get_by_role("button", name="New random draw").click()
    settle(page, 900)
    assert lesson.run(1).honest.text in text_of(page)
