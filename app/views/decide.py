"""Where do we draw the line, what does it save, and how sure are we?"""

from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st
from msgspec import structs

from cutline.app.panel import knob_data, panel_data
from cutline.app.panel.component import live_panel
from cutline.app.state.session import current
from cutline.app.views import cautions, controls, costs, sharing, what_if, widgets
from cutline.core.decision.costs import edited
from cutline.core.decision.decision import Decision
from cutline.core.decision.thinned import thinned_curve
from cutline.core.errors import InputError
from cutline.core.study import Study
from cutline.core.text import decision as sentences
from cutline.core.text.drivers import rests_on
from cutline.core.text.today import against_today


def show() -> None:
    if (study := widgets.scored_study(_provisional)) is None:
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
        if chosen in sections:
            st.caption("That section needs costs and limits that can be used. Here they are.")
        costs.show(study)


def _provisional(sample: Study) -> None:
    """While a long table is being fitted, the answer from a sample of it, at the same scale."""
    session = current()
    settings, rows = session.settings, len(session.source.table.frame)
    wording = structs.replace(settings.wording, volume=settings.wording.volume or rows)
    with suppress(InputError):
        decision = sample.decide(structs.replace(settings, wording=wording, threshold=None))
        st.info(
            f"Provisional, from a sample of {len(sample.table.frame):,} rows. The figures from all "
            f"{rows:,} will replace it."
        )
        widgets.answer(decision.summary)
        widgets.say(rests_on(sample.rests_on(decision), decision, sample.data.roles.keep))
        cautions.placeholder_costs()


def _recommendation(study: Study, decision: Decision) -> None:
    data, best = study.data, current().recommended
    widgets.caption(
        f"{study.table.name} · a real case is one where {data.target} is {data.positive_label}"
    )
    if current().has_placeholder_costs:
        costs.ask()
    widgets.answer(best.summary)
    if broken := decision.broken_limits:
        st.warning(f"This threshold {sentences.breach(broken)}.")
    cautions.resting_columns(study, decision)
    cautions.audit_line(study, decision)
    widgets.cards(
        (title, value, f"likely {likely}" if likely else "")
        for title, value, likely in sentences.evidence(best)
    )
    widgets.caption(sentences.basis(best))
    if lines := current().shared.answer(("today", best.settings), lambda: against_today(best)):
        widgets.bullets(lines)
    if best.rule.kind != decision.rule.kind:
        widgets.say(f"{sentences.one_threshold(decision)} The chart below shows that simpler rule.")


def _panel(study: Study, decision: Decision | None) -> None:
    """When the costs or limits are refused the panel stays, so they can be put right in it."""
    session = current()
    if decision is None:
        return live_panel(knob_data(session.settings.costs), _released)
    data = session.shared.answer(
        ("panel", decision.settings),
        lambda: panel_data(
            decision,
            thinned_curve(decision),
            study.calibration_for(decision),
            study.searched(decision),
            session.recommended,
        ),
    )
    return live_panel(data, _released)


def _released(message: dict[str, Any]) -> None:
    session = current()
    edits = {name: float(value) for name, value in message["costs"].items()}
    session.set("question.costs", edited(session.settings.costs, edits, session.shared.study.data))
    if "threshold" in message:
        cuts = [None if cut is None else float(cut) for cut in message["threshold"] or ()]
        one = cuts and ("nobody" if cuts[0] is None else cuts[0])
        session.set("question.threshold", tuple(cuts) if cuts[1:] else None if not cuts else one)


def _reasons(study: Study, decision: Decision) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        span = decision.settings.wording.span(decision.rows)
        widgets.text_table(
            pd.DataFrame(sentences.alternatives(decision), columns=["Option", f"Cost {span}"])
        )
    with right:
        widgets.bullets([*study.remarks(decision), study.description, *study.notes])
        rival = "other models" if study.has_model else "another score"
        widgets.link("resampling", f"See whether {rival} would save more")
