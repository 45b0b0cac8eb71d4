"""Decide's settings: how costs are given, the limits, and the words to answer in."""

from functools import partial

import streamlit as st
from msgspec import structs

from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision.costs import TITLES, restated
from cutline.core.decision.settings import ActionCosts, AnyCosts, Costs
from cutline.core.errors import InputError
from cutline.core.study import Study
from cutline.core.tables.columns import kind_of
from cutline.core.text.what_if import price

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


def _costs(study: Study) -> None:
    session, frame = current(), study.data.frame
    st.markdown("**Costs**")

    def converted(_: str) -> AnyCosts:
        return restated(session.settings.costs, frame, study.data.labels)

    widgets.bound(
        st.radio,
        "Give them as",
        "question.costs",
        shown=lambda costs: FORMS[type(costs)],
        stored=converted,
        options=list(FORMS.values()),
        horizontal=True,
        help=(
            "Four cells are a miss, a false alarm, a catch and a correct pass. A gain is a "
            "negative cost."
        ),
    )
    numeric = [
        name
        for name in frame.columns
        if kind_of(frame[name]) == "number" and name != study.data.target
    ]
    for name in (name for name in structs.asdict(session.settings.costs) if name != "works"):
        widgets.bound(
            st.selectbox,
            f"The cost of {TITLES[name]} comes from",
            f"question.costs.{name}",
            shown=lambda amount: amount if amount in numeric else ONE_NUMBER,
            stored=partial(_amount, name),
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


def _amount(name: str, choice: str) -> float | str:
    if choice != ONE_NUMBER:
        return choice
    return 0.0 if name in ("tp", "tn") else 10.0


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
    widgets.caption(f"Counted {wording.span(session.shared.study.scoring.rows.cases)}.")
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
        widgets.say(price(decision))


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
