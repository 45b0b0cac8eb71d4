"""What to know before relying on a decision. Every page that hands one out shows these."""

from concurrent.futures import wait

import streamlit as st

from cutline.app import escape
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision.decision import Decision
from cutline.core.evaluation.drivers import Driver
from cutline.core.study import Study
from cutline.core.text.decision import PLACEHOLDER_WARNING, told
from cutline.core.text.drivers import rests_on, unconfirmed
from cutline.core.words import quoted


def placeholder_costs() -> None:
    if current().has_placeholder_costs:
        st.info(f"{PLACEHOLDER_WARNING} They are set beside the chart on Decide.")


def _drivers(study: Study, decision: Decision | None) -> list[Driver]:
    settings = decision and decision.settings
    return current().shared.answer(("rests on", settings), lambda: study.rests_on(decision))


def resting_columns(study: Study, decision: Decision | None) -> None:
    """No check can tell when a column was recorded, so the user is asked, once for each."""
    session, kept = current(), study.data.roles.keep
    drivers = _drivers(study, decision)
    _left_out(study, decision)
    if not drivers:
        return
    asked = unconfirmed(drivers, kept)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        mark = widgets.MARKS["suspect" if asked else "clear"]
        st.markdown(f"{mark} {escape.markdown(rests_on(drivers, decision, kept))}", width="content")
        if not asked:
            return
        with st.container(horizontal=True, gap="xsmall", width="content", key="answers"):
            st.button("Yes", key="known in time", on_click=session.confirm, args=(asked,))
            for name in asked:
                label = escape.markdown(f"Leave out {name}")
                st.button(label, on_click=_leave_out, args=(study, decision, name))


def _saving() -> str:
    """That of the recommended rule, as in the headline."""
    best = current().recommended
    return told(best, best.gain)[0]


def _leave_out(study: Study, decision: Decision | None, name: str) -> None:
    session = current()
    saving = decision and _saving()
    session.set("roles", study.data.roles.with_use("known_late", [name]))
    st.session_state.left_out = (session.source.key, session.choices), name, saving


def _left_out(study: Study, decision: Decision | None) -> None:
    """Until anything else changes, what the last click did to the saving, and the way back."""
    session = current()
    choices, name, before = st.session_state.get("left_out", (None, "", None))
    if choices != (session.source.key, session.choices):
        return
    said = f"{quoted([name])} is left out."
    if decision and before:
        said += f" The saving went from {before} to {_saving()}."
    with st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", key="answers given"
    ):
        st.markdown(f":blue[:material/info:] {escape.markdown(said)}", width="content")
        undone = ("roles", study.data.roles.with_use(None, [name]))
        st.button("Put it back", key="put back", on_click=session.set, args=undone)


def audit_line(study: Study, decision: Decision) -> None:
    """The slow checks run behind the page, and only this line waits for them."""
    session = current()
    job = session.shared.job("audit", lambda job: study.audit(progress=job.progress), session.id)
    asked = unconfirmed(_drivers(study, decision), study.data.roles.keep)
    running = not wait([job.future], 0.05).done

    @st.fragment(run_every=1.5 if running else None)
    def line() -> None:
        if running and job.future.done():
            st.rerun()
        severity, sentence = study.verdict(decision)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            is_settled = severity != "clear" or not (running or asked)
            mark = widgets.MARKS[severity] if is_settled else ":gray[:material/pending:]"
            st.markdown(f"{mark} {escape.markdown(sentence)}", width="content")
            widgets.link("audit", "See the audit")

    line()
