"""Keeping and passing on a decision: scenarios, the report, and saved studies."""

from urllib.parse import urljoin

import streamlit as st

from cutline.app import escape
from cutline.app.report import render_report
from cutline.app.server import access
from cutline.app.state import store
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import Scenario
from cutline.core.decision.what_if import threshold_table
from cutline.core.saved import SavedStudy, StudyStore
from cutline.core.study import Study
from cutline.core.tables.writing import csv_bytes
from cutline.core.text.scenarios import side_by_side

MOST_SCENARIOS = 12


def my_studies() -> StudyStore:
    """Those of the signed-in user, or else of this browser."""
    if access.uses_oidc() and st.user.get("is_logged_in"):
        return StudyStore(f"{st.user.get('iss')} {st.user.get('sub')}")
    return StudyStore(f"browser {st.context.cookies.get(access.VISITOR_COOKIE) or current().id}")


def scenarios(study: Study, decision: Decision) -> None:
    session = current()
    pinned = session.choices.scenarios

    def pin() -> None:
        name = st.session_state.scenario_name.strip() or f"Scenario {len(pinned) + 1}"
        session.set(
            "scenarios",
            (*(each for each in pinned if each.name != name), Scenario(name, session.settings)),
        )

    with (
        st.form("pin", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input("Name this operating point", key="scenario_name", max_chars=40, width=320)
        st.form_submit_button("Pin it", on_click=pin, disabled=len(pinned) >= MOST_SCENARIOS)
    if not pinned:
        st.caption(
            "Pin this point, change the costs, limits or threshold, and pin again to compare."
        )
        return
    widgets.text_table(
        session.shared.answer(pinned, lambda: side_by_side(study.predictions, pinned))
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("Scenario", pinned, format_func=lambda each: each.name, width=320)
        st.button("Go back to it", on_click=session.set, args=("question", chosen.question))
        st.button(
            "Remove",
            on_click=session.set,
            args=("scenarios", tuple(each for each in pinned if each != chosen)),
        )


def show(study: Study, decision: Decision) -> None:
    pinned = current().choices.scenarios
    left, right = (column.container(border=True) for column in st.columns(2))
    with left:
        st.markdown("**A report to forward**")
        st.caption(
            "One file that opens in any browser, offline, with the live chart. It holds no data "
            "rows."
        )
        with st.container(horizontal=True):
            st.download_button(
                "Download the report",
                lambda: render_report(study, decision, pinned),
                "cutline-report.html",
                "text/html",
                type="primary",
                on_click="ignore",
            )
            st.download_button(
                "Every threshold as CSV",
                lambda: csv_bytes(threshold_table(decision)),
                "cutline-thresholds.csv",
                "text/csv",
                on_click="ignore",
            )
    with right:
        save_form()


def save_form() -> None:
    session = current()
    table, choices = session.source.table, session.choices
    st.markdown("**Save and share this study**")
    st.caption(
        "Keeps the data, roles, audit answers, costs and scenarios. Whoever has the link can open "
        "a copy."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Study name", table.name.rpartition(".")[0] or table.name, max_chars=80
        ).strip()
        saved = SavedStudy(name, table, choices)
        if st.button("Save"):
            session.open(store.keep(table, choices), my_studies().save(saved))
            st.rerun()
        st.download_button(
            "Download", saved.to_bytes, "study.cutline", "application/zip", on_click="ignore"
        )
    if session.study_link:
        st.caption(
            "Saved. This link opens it:"
            if choices == session.source.choices
            else "This link opens it as it was saved, without your later changes:"
        )
        st.code(
            urljoin(st.context.url or "", f"./?study={session.study_link}"), None, wrap_lines=True
        )


def saved_studies() -> None:
    session, mine = current(), my_studies()
    entries = mine.entries()
    if not entries:
        st.caption("Studies that you save are listed here.")
    for entry in entries:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape.markdown(entry.name)}**, saved {entry.saved:%Y-%m-%d}", width="stretch"
            )
            if st.button("Open", key=f"open {entry.link}"):
                session.open_saved(entry.link)
                st.session_state.go_to = "decide"
                st.rerun()
            if st.popover("Delete").button(
                "Delete it for good", key=f"delete {entry.link}", type="primary"
            ):
                store.forget(mine.delete(entry.link))
                if session.study_link == entry.link:
                    session.open(store.first_source())
                st.rerun()
