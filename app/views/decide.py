"""Where do we draw the line, what does it save, and how sure are we?"""

from concurrent.futures import wait
from typing import Any

import pandas as pd
import streamlit as st
from msgspec import structs

from cutline.app import escape
from cutline.app.panel import panel_data
from cutline.app.panel.component import live_panel
from cutline.app.state import store
from cutline.app.state.session import current
from cutline.app.views import controls, costs, sharing, what_if, widgets
from cutline.core.audit.finding import verdict
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import DecisionSettings
from cutline.core.errors import InputError
from cutline.core.study import Study
from cutline.core.text import decision as sentences

HARMLESS = {"miss": 1.0, "act": 0.0, "works": 1.0, "fn": 1.0, "fp": 1.0, "tp": 0.0, "tn": 0.0}


def show() -> None:
    if (study := widgets.scored_study()) is None:
        return
    session, top = current(), st.container(gap="xsmall")
    decision = None
    try:
        decision = session.decision
        with top:
            _recommendation(study, decision)
    except InputError as error:
        with top:
            controls.problem(error)
    with st.container(border=True):
        _panel(study, decision)
    with st.container():
        if decision:
            widgets.bullets(sentences.caveats(decision))
    sections = {
        "Why this threshold": _reasons,
        "What if": what_if.show,
        "Segments": what_if.segments,
        "Scenarios": sharing.scenarios,
        "Report and share": sharing.show,
    }
    chosen = widgets.sections(["Costs and limits", *sections], "decide_section")
    if decision and chosen in sections:
        sections[chosen](study, decision)
    else:
        costs.show(study)


def _recommendation(study: Study, decision: Decision) -> None:
    data = study.data
    widgets.caption(
        f"{study.table.name} · a real case is one where {data.target} is {data.positive_label}"
    )
    if decision.settings.costs == store.PLACEHOLDER.costs:
        st.info(
            "These costs are placeholders. Enter your own beside the chart before you use any "
            "figure."
        )
    widgets.answer(decision.summary)
    _audit_line(study, decision)
    widgets.cards(
        (title, value, f"likely {likely}" if likely else "")
        for title, value, likely in sentences.evidence(decision)
    )
    widgets.caption(sentences.basis(decision))


def _audit_line(study: Study, decision: Decision) -> None:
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


def _panel(study: Study, decision: Decision | None) -> None:
    """When the costs or limits are refused the panel stays, so they can be put right in it."""
    session = current()
    if decision:
        data = session.shared.answer(
            ("panel", decision.settings), lambda: panel_data(study, decision)
        )
    else:
        asked = structs.asdict(session.settings.costs)
        harmless = {
            name: HARMLESS[name] for name, value in asked.items() if not isinstance(value, str)
        }
        try:
            data = panel_data(
                study,
                study.decide(
                    DecisionSettings(
                        structs.replace(session.settings.costs, **harmless),
                        wording=session.settings.wording,
                    )
                ),
            )
        except InputError:
            return
        data["knobs"] = [
            knob | {"value": asked[knob["name"]], "drawnAt": None} for knob in data["knobs"]
        ]
    live_panel(data, _released)


def _released(message: dict[str, Any] | None) -> None:
    session = current()
    for name, value in (message or {}).get("costs", {}).items():
        if isinstance(getattr(session.settings.costs, name, None), float):
            session.set(f"question.costs.{name}", float(value))
    if message and "threshold" in message:
        threshold = message["threshold"]
        session.set(
            "question.threshold", threshold if threshold in (None, "nobody") else float(threshold)
        )


def _reasons(study: Study, decision: Decision) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        span = decision.settings.wording.span(decision.rows)
        widgets.text_table(
            pd.DataFrame(sentences.alternatives(decision), columns=["Option", f"Cost {span}"])
        )
    with right:
        widgets.bullets([*study.remarks(decision), study.description, *study.notes])
