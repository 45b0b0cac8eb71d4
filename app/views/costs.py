"""Decide's settings: how costs are given, the limits, and the words to answer in."""

from functools import partial
from typing import get_args

import numpy as np
import streamlit as st

from cutline.app import escape
from cutline.app.panel import knob_title
from cutline.app.state.session import current
from cutline.app.views import controls, tiers, widgets
from cutline.core.decision.costs import restated, title_of
from cutline.core.decision.settings import (
    ActionCosts,
    Costs,
    DecisionSettings,
    Period,
    cells_of,
    tiers_of,
    with_cells,
)
from cutline.core.decision.thinned import knobs_of
from cutline.core.errors import InputError
from cutline.core.study import Study
from cutline.core.text.decision import PLACEHOLDER_WARNING, assumptions
from cutline.core.text.what_if import one_more, price

FORMS: dict[type, str] = {ActionCosts: "Plain words", Costs: "Four cells"}
ONE_NUMBER = "One number, set beside the chart"


def show(study: Study) -> None:
    limits, costs, words = (column.container(border=True) for column in st.columns(3))
    with limits:
        _limits()
    with costs:
        _costs(study)
    with words:
        _words()
    left, middle, right = st.columns(3)
    with left.expander("What do you do today?", bool(study.data.today)):
        _today(study)
    with middle.expander("More than one action?", bool(tiers_of(current().settings.costs))):
        tiers.show()
    with right.expander("Not sure of a cost?"):
        _ranges()


def ask() -> None:
    """An upload has no costs of its own, and every figure below rests on them."""
    session = current()
    with st.form("real costs"):
        st.markdown(f"**First, what is at stake?** {PLACEHOLDER_WARNING}")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            miss, act, works = (
                st.number_input(label, 0.0, most, None, format="%g", placeholder=example)
                for label, most, example in (
                    ("What does one real case cost you?", None, "Such as 600"),
                    ("What does one action cost?", None, "Such as 50"),
                    ("How often does it prevent the loss? (%)", 100.0, "Such as 40"),
                )
            )
            is_sent = st.form_submit_button("Use these costs", type="primary")
        if is_sent and miss is not None and act is not None and works is not None:
            session.set("question.costs", ActionCosts(miss, act, works / 100))
            st.rerun()
        if is_sent:
            st.warning("Fill in all three. If acting always prevents the loss, that is 100.")


def _today(study: Study) -> None:
    st.caption("With your present policy, the headline becomes the gain over that.")
    controls.role("today", study.data)
    if study.data.today:
        controls.role("today_flags", study.data)
    else:
        widgets.bound(
            st.number_input,
            "Or the threshold in use",
            "question.today_threshold",
            shown=lambda given: given[0] if isinstance(given, tuple) else given,
            value=None,
            format="%g",
            placeholder="Not set",
        )


def _ranges() -> None:
    session = current()
    if tiers_of(session.settings.costs)[1:] or session.settings.constraints.each:
        st.caption("With several actions or a capacity by period, pin each guess under Scenarios.")
        if not session.settings.open_ranges:
            return
    st.caption(
        "Give its least and its most. The threshold is then the one that can go least wrong "
        "anywhere in between."
    )

    def change(name: str, side: int, unit: int, typed: float | None) -> None:
        settings = session.settings
        ranges, now = settings.open_ranges, cells_of(settings.costs).get(name)
        if not isinstance(now, int | float):  # A late message from the other form's widget.
            return
        low, high = ranges.pop(name, (now, now))
        if typed is not None:
            ranges[name] = (low, typed / unit) if side else (typed / unit, high)
        session.set("question", settings.with_ranges(ranges))

    for name in knobs_of(session.settings.costs):
        ends, unit = session.settings.open_ranges.get(name), 100 if name.endswith("works") else 1
        for side, place in enumerate(st.columns(2)):
            with place:
                widgets.synced(
                    st.number_input,
                    f"{knob_title(name)}, at {('least', 'most')[side]}",
                    f"range of {name} {side}",
                    ends and round(ends[side] * unit, 9),
                    partial(change, name, side, unit),
                    value=None,
                    format="%g",
                    placeholder="Sure",
                )


def _costs(study: Study) -> None:
    costs, schema = current().settings.costs, study.data.table.schema
    st.markdown("**Costs**")
    if not tiers_of(costs):
        _form(study)
    numeric = [n for n, kind in schema.kinds.items() if kind == "number" and n != study.data.target]
    for name, amount in cells_of(costs).items():
        if not name.endswith("works"):
            widgets.synced(
                st.selectbox,
                f"The cost of {title_of(name)} comes from",
                f"source of {name}",
                amount if amount in numeric else ONE_NUMBER,
                partial(_take_from, study, name),
                options=[ONE_NUMBER, *numeric],
                help="A column gives each case its own cost, such as its amount.",
            )
    widgets.percent_input(
        "Real base rate (%)",
        "question.base_rate",
        "Only if the event is rarer or commoner in real life than in this file, as after "
        "under-sampling.",
        0.001,
        99.9,
    )


def _form(study: Study) -> None:
    """Another form is only another way to say the same costs, so it must not change them."""
    session, data = current(), study.data

    def switch(_: str) -> None:
        costs = session.settings.costs
        try:
            other, is_same = restated(costs, data)
        except InputError:  # The page says what is wrong with these costs.
            return
        if is_same:
            session.set("question.costs", other)
        else:
            st.session_state.unsayable = costs, other

    widgets.synced(
        st.radio,
        "Give them as",
        "form of the costs",
        FORMS[type(session.settings.costs)],
        switch,
        options=list(FORMS.values()),
        horizontal=True,
        help=(
            "Four cells are a miss, a false alarm, a catch and a correct pass. A gain is a "
            "negative cost."
        ),
    )
    costs, other = st.session_state.get("unsayable", (None, None))
    if costs == session.settings.costs:
        nearest = assumptions(DecisionSettings(other, wording=session.settings.wording), data.rows)
        st.info(
            escape.markdown(
                f"{FORMS[type(other)]} cannot say these costs, so they stay as they are. The "
                f"nearest would be this. {nearest}"
            )
        )
        st.button("Use those instead", on_click=session.set, args=("question.costs", other))


def _take_from(study: Study, name: str, choice: str) -> None:
    """Going back from a column brings back the number before it, or else the column's average."""
    session, cell = current(), {"miss": "fn", "act": "fp"}.get(name, name)
    numbers = st.session_state.setdefault("numbers", {}).setdefault(study.table.digest, {})
    before = cells_of(session.settings.costs).get(name)
    if before is None:  # A late message from the other form's widget.
        return
    if not isinstance(before, str):
        numbers[cell] = before
    elif cell not in numbers and before in study.data.frame:
        rows = study.data.labels == cell.endswith(("fn", "tp", "if_event"))
        numbers[cell] = float(f"{np.nan_to_num(study.data.frame[before][rows].mean()):.4g}")
    amount = numbers.get(cell, 0.0) if choice == ONE_NUMBER else choice
    session.set("question.costs", with_cells(session.settings.costs, {name: amount}))


def _limits() -> None:
    session = current()
    wording = session.settings.wording
    st.markdown("**Limits**")
    widgets.bound(
        st.number_input,
        "Most cases we can act on",
        "question.constraints.max_flagged",
        shown=lambda count: count and max(count, 0),
        min_value=0,
        value=None,
        step=10,
        placeholder="No limit",
    )
    whole = f"Counted {wording.span(session.shared.study.scoring.rows.cases)}"
    asked = session.settings.constraints
    widgets.bound(
        st.selectbox,
        "The capacity holds",
        "question.constraints.each",
        shown=lambda each: each or "",
        stored=lambda each: each or None,
        options=["", *get_args(Period)],
        format_func=lambda each: f"Each {each}" if each else whole,
        label_visibility="collapsed",
    )
    if asked.each:
        widgets.bound(
            st.number_input,
            "People who do that work",
            "question.constraints.staff",
            shown=lambda count: count and max(count, 1),
            min_value=1,
            value=None,
            placeholder="Not set",
            help="To tell what one more person would be worth.",
        )
    widgets.percent_input(
        "Or the largest share (%)",
        "question.constraints.max_share",
        "Review capacity as a share of all cases.",
    )
    widgets.percent_input(
        "Catch at least (% of real cases)", "question.constraints.min_recall", "Minimum recall."
    )
    widgets.percent_input(
        "Be right at least (% of flags)", "question.constraints.min_precision", "Minimum precision."
    )
    try:
        decision = session.decision
    except InputError:
        return
    if decision.limits.binding:
        widgets.say(price(decision), *filter(None, [one_more(decision)]))


def _words() -> None:
    st.markdown("**Your words**")
    widgets.bound(
        st.text_input,
        "Currency",
        "question.wording.currency",
        max_chars=8,
        placeholder="$, € or CHF",
    )
    left, right = st.columns(2)
    with left:
        widgets.bound(
            st.text_input,
            "The cases are",
            "question.wording.cases",
            stored=lambda text: text.strip() or "cases",
            max_chars=30,
        )
        widgets.bound(
            st.number_input,
            "Show figures per",
            "question.wording.volume",
            shown=lambda count: count and max(count, 1),
            min_value=1,
            value=None,
            step=1000,
            placeholder="This file",
            help="The number of cases you really handle, such as 50,000.",
        )
    with right:
        widgets.bound(
            st.text_input,
            "What we do is",
            "question.wording.action",
            stored=lambda text: text.strip() or "flag",
            max_chars=30,
        )
        widgets.bound(
            st.text_input, "Period", "question.wording.period", max_chars=30, placeholder="a month"
        )
