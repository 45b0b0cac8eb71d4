"""The worked case: a banner that leads through the real pages."""

import streamlit as st

from cutline.app.state import store
from cutline.app.state.session import current

SAMPLE = "churn"
STOPS = [
    (
        "data",
        "This is a raw export. Find what was left out, and why: an ID, some repeated rows, and "
        "one column that looks innocent.",
    ),
    (
        "audit",
        "The cancellation reason is filled in only for those who left. Compare the saving with "
        "and without it.",
    ),
    (
        "metrics",
        "Without the leak the model is useful, not perfect. Set its accuracy beside that of "
        "always saying no.",
    ),
    (
        "resampling",
        "Would SMOTE or class weights have done better? Each is set against doing nothing.",
    ),
    (
        "decide",
        "Drag the line to 0.5 and watch the cost. Then make the offer dearer, and see the best "
        "line move.",
    ),
    (
        "decide",
        "Below the chart, Report and share has one file to forward, with the saving, its range "
        "and the audit.",
    ),
]


def start() -> None:
    st.session_state.setdefault("before_tour", current().work)
    current().open(store.sample(SAMPLE))
    _go(0)


def _end() -> None:
    """Give back what was open, unless the visitor has opened something else since."""
    st.session_state.pop("tour", None)
    before = st.session_state.pop("before_tour", None)
    if before and current().source.key == SAMPLE:
        current().resume(before)


def _go(stop: int) -> None:
    if stop == len(STOPS):
        _end()
        return
    st.session_state.tour, st.session_state.go_to = stop, STOPS[stop][0]
    if stop == len(STOPS) - 1:
        st.session_state.decide_section = "Report and share"


def banner() -> None:
    stop = st.session_state.tour
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Tour, {stop + 1} of {len(STOPS)}.** {STOPS[stop][1]}", width="stretch")
        if stop + 1 < len(STOPS):
            st.button("Next stop", type="primary", on_click=_go, args=(stop + 1,))
        st.button("End the tour", on_click=_go, args=(len(STOPS),))
