"""Passing a decision on: scenarios and the report."""

import streamlit as st

from cutline.app.report import render_report
from cutline.app.state.session import current
from cutline.app.views import files, studies, widgets
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import pinned
from cutline.core.decision.what_if import threshold_table
from cutline.core.study import Study
from cutline.core.tables.writing import csv_bytes
from cutline.core.text.scenarios import side_by_side

MOST_SCENARIOS = 12


def scenarios(study: Study, decision: Decision) -> None:
    session = current()
    kept = session.choices.scenarios
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name this operating point", key=f"pin {hash(kept)}", max_chars=40, width=320
        )
        is_full = len(kept) >= MOST_SCENARIOS
        reason = f"Up to {MOST_SCENARIOS} can be pinned. Remove one first." if is_full else None
        if st.button("Pin it", disabled=is_full, help=reason):
            session.set("scenarios", pinned(kept, name.strip(), session.settings))
            st.rerun()
    if not kept:
        st.caption(
            "Pin this point, change the costs, limits or threshold, and pin again to compare."
        )
        return
    table = session.shared.answer((kept, decision.settings), lambda: side_by_side(decision, kept))
    widgets.text_table(table)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("Scenario", kept, format_func=lambda each: each.name, width=320)
        st.button("Go back to it", on_click=session.set, args=("question", chosen.question))
        st.button(
            "Remove",
            key=f"remove {chosen.name}",
            on_click=session.set,
            args=("scenarios", tuple(each for each in kept if each != chosen)),
        )


def show(study: Study, decision: Decision) -> None:
    session = current()

    def report() -> bytes:
        placeholder = session.has_placeholder_costs
        kept = session.choices.scenarios
        return render_report(study, decision, kept, placeholder_costs=placeholder).encode()

    left, right = (column.container(border=True) for column in st.columns(2))
    with left:
        st.markdown("**A report to forward**")
        st.caption(
            "One file that opens in any browser, offline, with the live chart. It has exact totals "
            "at your threshold, and otherwise only steps of ten cases or more. The table of "
            "thresholds does hold each case's score and outcome."
        )
        with st.container(horizontal=True):
            files.download("Download the report", report, "cutline-report.html", primary=True)
            if decision.is_one_cut:
                files.download(
                    "Every threshold as CSV",
                    lambda: csv_bytes(threshold_table(decision)),
                    "cutline-thresholds.csv",
                )
    with right:
        studies.save_form()
