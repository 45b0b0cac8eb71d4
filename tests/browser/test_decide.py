"""The live panel, in the app and in the report."""

import json

import numpy as np
import pytest
from msgspec import structs

from cutline.app import panel
from cutline.core import ActionCosts, Constraints, Costs, Study, Tier, TierCosts
from cutline.core.decision.settings import DecisionSettings
from cutline.core.decision.thinned import thinned_curve
from cutline.core.text.decision import BASELINES
from cutline.data import SAMPLES
from support import (
    choose,
    click,
    download,
    enter,
    headline,
    opened,
    scored,
    section,
    settle,
    table,
    text_of,
    uploaded,
    visit,
)

CHURN, FRAUD = SAMPLES["churn"], SAMPLES["fraud"]


def shown(page):
    names = ("caught", "alarms", "missed", "passed")
    counts = (page.locator(f"[data-show={name}]").inner_text().replace(",", "") for name in names)
    return [*map(float, counts), float(page.locator(".money").get_attribute("data-cost"))]


def figures(decision, study=None):
    """With the `study`, the cost is as on the cards, and otherwise as while a cost is dragged."""
    point = decision.at_threshold
    told = study.recommended(decision) if study and decision.fixed else decision
    cost = told.honest_cost.value if study else point.cost
    return pytest.approx([point.tp, point.fp, point.fn, point.tn, cost], abs=0.5)


def drag(page, selector, stops):
    """Yield at each stop with the button still down."""
    box = page.locator(selector).bounding_box()
    for count, stop in enumerate(stops):
        page.mouse.move(box["x"] + stop * box["width"], box["y"] + box["height"] / 2, steps=3)
        if not count:
            page.mouse.down()
        yield
    page.mouse.up()


def follows_the_hand(page, study, *, in_steps=False):
    seen = []
    for selector in (".chart", ".position"):
        for _ in drag(page, selector, (0.25, 0.4, 0.8)):
            seen.append(shown(page))
            threshold = float(page.locator(".threshold").input_value())
            assert seen[-1] == figures(
                study.decide(CHURN.settings.costs, threshold=threshold), study
            )
        page.wait_for_timeout(600)
    page.get_by_role("button", name="Recommended").click()
    page.wait_for_timeout(600)
    for _ in drag(page, "[data-knob=miss]", (0.55, 0.4, 0.7)):
        miss = float(page.locator("[data-field=miss]").input_value())
        seen.append(shown(page))
        best = study.decide(ActionCosts(miss, 50))
        if in_steps:
            assert 0 <= best.at_threshold.flagged - sum(seen[-1][:2]) < 25  # Within one step.
            threshold = float(page.locator(".threshold").input_value())
            best = study.decide(ActionCosts(miss, 50), threshold=threshold)
        assert seen[-1] == figures(best)
    assert len({tuple(each) for each in seen}) >= 7
    return miss


def test_the_panel_follows_the_hand_and_equals_the_core(server, open_page):
    page, study = open_page(server.url), Study.of(CHURN.path, CHURN.roles)
    assert headline(page) == study.decide(CHURN.settings).summary
    miss = follows_the_hand(page, study)
    settle(page)
    assert (
        headline(page)
        == study.decide(structs.replace(CHURN.settings, costs=ActionCosts(miss, 50))).summary
    )


@pytest.mark.parametrize(
    ("costs", "options"),
    [
        (Costs(10.0, 1.0), {}),
        (Costs(10.0, 1.0), {"constraints": Constraints(min_recall=0.5, max_share=0.4)}),
        (Costs(10.0, 1.0), {"constraints": Constraints(min_precision=0.3), "base_rate": 0.04}),
        (ActionCosts(20_000.0, 300.0, 0.5), {"constraints": Constraints(min_recall=0.2)}),
    ],
)
def test_the_panel_chooses_as_python_does_even_among_ties(costs, options, open_page, tmp_path):
    labels, scores = scored(rows=400)
    study, random = Study.from_scores(labels, scores.round(2)), np.random.default_rng(0)
    first = study.decide(costs, **options)
    calibration = study.calibration_for(first)
    data = json.dumps(panel.panel_data(first, thinned_curve(first), calibration, None, first))
    script = f"{panel.JS} mount({{ parentElement: document, data: {data} }});"
    (path := tmp_path / "panel.html").write_text(
        f'<style>{panel.CSS}</style>{panel.HTML}<script type="module">{script}</script>'
    )
    page = open_page(path.as_uri(), app=False)
    for miss, alarm, extra in random.integers([1, 1, 0], [12, 4, 3], (25, 3)).tolist():
        if isinstance(costs, Costs):
            typed = asked = {"fn": miss + extra, "fp": alarm, "tp": extra}
        else:
            typed = {"miss": 4000 * miss, "act": 300 * alarm, "works": 30 + 10 * extra}
            asked = typed | {"works": typed["works"] / 100}
        for name, value in typed.items():
            page.locator(f"[data-field={name}]").evaluate(
                "(field, value) => { field.value = value; field.onchange(); }", value
            )
        decision = study.decide(structs.replace(costs, **asked), **options)
        assert shown(page) == figures(decision)
        assert BASELINES[decision.baseline] in page.locator("[data-show=saving]").inner_text()


def test_the_report_has_the_same_panel_offline(server, open_page, tmp_path):
    page = open_page(server.url)
    section(page, "Report and share")
    (path := tmp_path / "report.html").write_bytes(
        download(page, "Download the report").read_bytes()
    )
    assert download(page, "Every threshold as CSV").read_text().count("\n") == 1002
    report = open_page(path.as_uri(), app=False, offline=True)
    assert report.locator("h1").inner_text() == headline(page)
    report.locator(".panel").scroll_into_view_if_needed()
    assert shown(report) == shown(page)
    follows_the_hand(report, Study.of(CHURN.path, CHURN.roles), in_steps=True)


def test_the_keyboard_a_reload_and_a_page_switch(server, open_page):
    page, study = open_page(server.url), Study.of(CHURN.path, CHURN.roles)
    before = shown(page)
    page.locator(".position").press("ArrowRight")
    assert sum(shown(page)[:2]) == sum(before[:2]) + 1
    settle(page, 900)
    enter(page, "Threshold", 0.3)
    enter(page, "Most cases we can act on", 200)
    enter(page, "Acting works (% of the time)", 40)
    decision = study.decide(
        ActionCosts(600, 50, 0.4), Constraints(200), threshold=0.3, wording=CHURN.settings.wording
    )
    visit(page, "Metrics")
    visit(page, "Decide")
    for each in (page, open_page(page.url)):
        assert (headline(each), shown(each)) == (
            study.recommended(decision).summary,
            figures(decision, study),
        )
        assert each.get_by_label("Most cases we can act on").input_value() == "200"


def test_refused_costs_can_be_put_right_in_the_panel(server, open_page):
    page = open_page(server.url)
    enter(page, "A missed case costs", 5)
    assert "costs less than a catch" in text_of(page)
    enter(page, "Acting on one costs", 0.5)
    assert "saves about" in headline(page)


def test_per_row_costs_and_every_section(server, open_page):
    question = DecisionSettings(ActionCosts("amount", 4.0))
    page = opened(server, open_page, data="fraud", question=question)
    study = Study.of(FRAUD.path, FRAUD.roles)
    expected = figures(study.decide(question), study)
    assert shown(page) == expected
    section(page, "Scenarios")
    click(page, "Pin it")
    section(page, "Costs and limits")
    page.get_by_text("Four cells", exact=True).click()
    settle(page)
    assert shown(page) == expected
    enter(page, "Or the largest share (%)", 1)
    for title, words in {
        "Why this threshold": "its own costs",
        "What if": "more capacity",
        "Segments": "Split by",
        "Scenarios": "Scenario 1",
    }.items():
        section(page, title)
        assert words in text_of(page)
    click(page, "Go back to it")
    assert shown(page) == expected
    section(page, "Segments")
    choose(page, "Split by", "channel")
    assert "In person" in text_of(page)


def test_each_action_has_a_handle_and_the_panel_equals_the_core(server, open_page):
    page, study = open_page(f"{server.url}/?data=fraud"), Study.of(FRAUD.path, FRAUD.roles)
    first = study.decide(FRAUD.settings)
    assert headline(page) == study.recommended(first).summary
    assert shown(page) == figures(first, study)
    cuts = [band.threshold for band in first.tiers]
    for step, (name, stop) in enumerate((("review", 0.25), ("decline", 0.2))):
        page.get_by_role("button", name=f"Move “{name}”").click()
        for _ in drag(page, ".position", (stop + 0.05, stop)):
            live, cuts[step] = shown(page), float(page.locator(".threshold").input_value())
        settle(page, 900)
        decision = study.decide(FRAUD.settings, threshold=tuple(cuts))
        assert live == shown(page) == figures(decision, study)
        assert headline(page) == study.recommended(decision).summary
        gain = page.locator("[data-show=gain]").inner_text().split()[-1]
        assert f"about {gain} " in headline(page)


def test_a_capacity_by_the_day_in_the_panel_and_over_time(server, open_page):
    question = DecisionSettings(Costs(300.0, 2.0), Constraints(5, each="day", staff=2))
    roles = structs.replace(FRAUD.roles, time="time")
    page = opened(server, open_page, data="fraud", question=question, roles=roles)
    study = Study.of(FRAUD.path, roles)
    assert shown(page) == figures(study.decide(question), study)
    for _ in drag(page, ".chart", (0.4, 0.7)):
        threshold = float(page.locator(".threshold").input_value())
        assert shown(page) == figures(study.decide(question, threshold=threshold), study)
    settle(page, 900)
    assert "One more person would save" in text_of(page)
    section(page, "What if")
    assert "The load over time" in text_of(page)


def test_an_upload_asks_for_its_costs_and_takes_a_second_action(server, open_page, tmp_path):
    frame = table(rows=2000).assign(now=lambda f: np.where(f.x0 > 1, "decline", "approve"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    page = uploaded(server, open_page, tmp_path / "t.csv")
    visit(page, "Decide")
    for label, value in (("one real case cost", 100), ("one action cost", 4), ("it prevent", 70)):
        page.get_by_label(label).fill(str(value))
    click(page, "Use these costs")
    assert "placeholders" not in text_of(page)
    page.get_by_text("More than one action?").click()
    click(page, "Add an action for riskier cases")
    enter(page, "Decline: on any other", 30)
    page.get_by_text("What do you do today?").click()
    settle(page, 900)
    choose(page, "Today's decisions", "now")
    costs = TierCosts(100.0, (Tier("review", 4.0, 4.0, works=0.7), Tier("decline", 0.0, 30.0)))
    assert headline(page) == Study(frame, today="now").decide(costs).summary
