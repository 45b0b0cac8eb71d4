"""What to know before relying on a decision. Every page that hands one out shows these."""

from concurrent.futures import wait

import streamlit as st

from cutline.app import escape
from cutline.app.state.session import current
from cutline.app.views import widgets
from cutline.core.audit.finding import verdict
from cutline.core.decision.decision import Decision
from cutline.core.study import Study
from cutline.core.text.decision import PLACEHOLDER_WARNING


def placeholder_costs() -> None:
    if current().has_placeholder_costs:
        st.info(f"{PLACEHOLDER_WARNING} They are set beside the chart on Decide.")


def audit_line(study: Study, decision: Decision) -> None:
    """The slow checks run behind the page, and only this line waits for them."""
    session = current()
    job = session.shared.job("audit", lambda job: study.audit(progress=job.progress), session.id)
    running = not wait([job.future], 0.05).done

    @st.fragment(run_every=1.5 if running else None)
    def line() -> None:
        if running and job.future.done():
            st.rerun()
        severity, sentence = verdict(study.audit(decision, refit=False))
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            ending = " Slower checks are still running." if running else ""
            st.markdown(
                f"{widgets.MARKS[severity]} {escape.markdown(sentence)}{ending}", width="content"
            )
            widgets.link("audit", "See the audit")

    line()
