"""What is typed on a slow line stays typed, and a scrolling finger changes nothing."""

from cutline.core import ActionCosts, Constraints, SavedStudy, Study
from cutline.data import SAMPLES
from support import case, download, headline, section, settle, visit

CHURN = SAMPLES["churn"]
SLOW_REPLIES = """
const listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (kind, handle) {
  listen.call(this, kind, kind === "message" ? (event) => setTimeout(handle, 500, event) : handle);
};
"""


def slow_page(server, open_page):
    page = open_page("about:blank", app=False)
    page.context.add_init_script(SLOW_REPLIES)
    page = open_page(server.url, context=page.context, app=False)
    page.locator(".chart .cost").wait_for(timeout=60_000)
    settle(page, 1500)
    return page


def test_quick_edits_all_hold(server, open_page):
    page = slow_page(server, open_page)
    for label, value in {
        "A missed case costs": 800,
        "Acting on one costs": 70,
        "Acting works (% of the time)": 40,
        "Most cases we can act on": 300,
        "Catch at least (% of real cases)": 20,
        "Or the largest share (%)": 25,
    }.items():
        page.get_by_label(label, exact=True).fill(str(value))
        page.keyboard.press("Tab")
        page.wait_for_timeout(400)
    settle(page, 1500)
    expected = Study.of(CHURN.path, CHURN.roles).decide(
        ActionCosts(800, 70, 0.4), Constraints(300, 0.25, 0.2), wording=CHURN.settings.wording
    )
    assert headline(page) == expected.summary
    assert page.locator("[data-field=act]").input_value() == "70"
    assert page.get_by_label("Catch at least (% of real cases)", exact=True).input_value() == "20"


def test_a_choice_on_the_last_files_page_does_not_bring_its_outcome_along(server, open_page):
    page = slow_page(server, open_page)
    visit(page, "Data")
    settle(page, 1500)
    page.locator("input[type=file]").set_input_files(case("sentinel.csv"))
    page.wait_for_timeout(750)  # The server has the new file, and its reply is on the way.
    page.get_by_test_id("stButtonGroup").get_by_text("Samples").dispatch_event("click")
    settle(page, 2000)
    assert "roles" not in page.url


def test_a_value_typed_just_before_a_click_counts(server, open_page):
    page = slow_page(server, open_page)
    section(page, "Report and share")
    miss = page.locator("[data-field=miss]")
    miss.fill("777")
    assert "A missed case costs $777" in download(page, "Download the report").read_text()
    miss.fill("888")
    assert SavedStudy.load(download(page, "Download")).choices.question.costs.miss == 888
    miss.fill("999")
    page.get_by_role("button", name="Save", exact=True).click()
    link = page.get_by_test_id("stCode").inner_text().strip()
    assert open_page(link).locator("[data-field=miss]").input_value() == "999"


def swipe(page, selector, across, down):
    page.locator(selector).evaluate("each => each.scrollIntoView({block: 'center'})")
    box, device = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2
    for step in range(11):
        point = {"x": x + across * step / 10, "y": y + down * step / 10}
        kind = "touchMove" if step else "touchStart"
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_timeout(500)
    return box["y"] - page.locator(selector).bounding_box()["y"]


def test_scrolling_over_the_panel_moves_nothing(server, open_page, tmp_path):
    app = open_page(server.url, has_touch=True, is_mobile=True)
    section(app, "Report and share")
    (path := tmp_path / "r.html").write_bytes(download(app, "Download the report").read_bytes())
    for page in (app, open_page(path.as_uri(), context=app.context, app=False)):
        page.set_viewport_size({"width": 390, "height": 700})
        before = page.locator(".outcome").inner_text()
        for selector in (".chart", ".position", "[data-knob=miss]"):
            assert swipe(page, selector, 4, -150) > 50
            assert page.locator(".outcome").inner_text() == before, selector
        swipe(page, ".chart", -60, 3)
        assert page.locator(".outcome").inner_text() != before
