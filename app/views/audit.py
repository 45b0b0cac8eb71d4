"""Can this score be believed?"""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from cutline.app import escape
from cutline.app.charts.findings import evidence
from cutline.app.state.session import current
from cutline.app.views import cautions, widgets
from cutline.core.audit import fixes
from cutline.core.audit.catalogue import CHECKS
from cutline.core.audit.finding import Finding
from cutline.core.errors import InputError
from cutline.core.study import Study
from cutline.core.text.advice import advice

MOST_CARDS = 12
SMALL_TABLE_CELLS = 100_000


def show() -> None:
    if (study := widgets.scored_study()) is None:
        return
    top = st.container()
    widgets.in_background("audit", lambda job: study.audit(progress=job.progress))
    try:
        decision = current().decision
    except InputError:
        decision = None
    findings = study.audit(decision, refit=False)
    with top:
        widgets.answer(study.verdict(decision)[1])
        cautions.resting_columns(study, decision)
    titles = ["Findings", "When is this known?", "What to try"]
    if not study.has_model:
        titles.remove("When is this known?")
    chosen = widgets.sections(titles, f"audit_section {study.has_model}")
    if chosen == "Findings":
        _findings(study, findings)
    elif chosen == "What to try":
        widgets.bullets(advice(study.data.positives, study.data.rows))
    else:
        _timing(study)


def heading(finding: Finding, title: str) -> str:
    return (
        f"{widgets.MARKS['clear' if finding.handled else finding.severity]} **{title}** · "
        f"{finding.status}"
    )


def _answers(study: Study) -> None:
    """What the user has told the audit, each with its way back."""
    session, roles = current(), study.data.roles
    answers = dict.fromkeys(roles.keep, "is known in time, and to be used")
    answers |= dict.fromkeys(roles.known_late, "is known too late, so it is left out")
    for name, said in list(answers.items())[:MOST_CARDS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(escape.markdown(f"You said that '{name}' {said}."), width="content")
            undone = ("roles", roles.with_use(None, [name]))
            st.button(
                "Undo",
                key=f"undo {name}",
                icon=":material/undo:",
                on_click=session.set,
                args=undone,
            )


def _findings(study: Study, findings: list[Finding]) -> None:
    _answers(study)
    raised = [finding for finding in findings if finding.severity != "clear"]
    for finding in raised[:MOST_CARDS]:
        key = f"{finding.check} {finding.columns}"
        left, right = st.container(border=True).columns([3, 2], gap="large")
        with left:
            st.markdown(heading(finding, CHECKS[finding.check].title))
            widgets.say(finding.message)
            _actions(study, finding, key)
        with right:
            if finding.evidence:
                widgets.chart(evidence(finding.evidence), f"Evidence for {key}")
    widgets.bullets(finding.message for finding in raised[MOST_CARDS:])
    for finding in (finding for finding in findings if finding.severity == "clear"):
        key = f"{finding.check} {finding.columns}"
        fold = st.expander(
            f"{widgets.MARKS['clear']} {escape.markdown(finding.message)}",
            key=f"open {key}",
            on_change="rerun",
        )
        with fold:
            st.caption(CHECKS[finding.check].title)
            if fold.open and finding.evidence:
                widgets.chart(evidence(finding.evidence), f"Evidence for {key}")


def _actions(study: Study, finding: Finding, key: str) -> None:
    session = current()
    if (fix := fixes.fix_for(finding, study.data)) is None:
        return
    figures = st.container()
    with st.container(horizontal=True):
        st.button(
            escape.markdown(fix.label),
            key=f"fix {key}",
            type="secondary" if finding.handled else "primary",
            on_click=session.set,
            args=("roles", fix.roles),
        )
        if fixes.asks_when_known(finding, study.data):
            label = "They are known in time" if len(finding.columns) > 1 else "It is known in time"
            st.button(label, key=f"keep {key}", on_click=session.confirm, args=(finding.columns,))
        is_wanted = st.toggle(
            "Show what it changes", study.table.frame.size < SMALL_TABLE_CELLS, key=f"impact {key}"
        )
    if not is_wanted:
        return
    settings = session.settings
    with figures:
        try:
            sides = widgets.in_background(
                ("impact", key, settings), lambda _: study.impact(finding, settings)
            )
        except InputError as error:
            widgets.caption(f"The two cannot be compared. {error}")
            return
        if sides:
            wording = settings.wording
            rows = [
                (
                    side.title,
                    f"{side.roc_auc:.3f}",
                    f"{side.pr_auc:.3f}",
                    f"{wording.money(side.saving.value * wording.scale(side.rows))} "
                    f"{wording.span(side.rows)}",
                )
                for side in sides
                if side.saving
            ]
            widgets.text_table(
                pd.DataFrame(rows, columns=["This problem", "ROC-AUC", "PR-AUC", "Saving"])
            )


def _timing(study: Study) -> None:
    st.markdown(
        "No test can tell *when* a value was written down. Tick every column that is recorded at "
        "or "
        "after the outcome: it is left out, and the report says so."
    )
    late, strengths = study.data.roles.known_late, study.setup.strengths
    names = [*late, *(name for name in strengths if name in study.data.features)]
    table = pd.DataFrame(
        {
            "Column": names,
            "Known too late": [name in late for name in names],
            "Strength alone (ROC-AUC)": [strengths.get(name) for name in names],
        }
    )
    key = f"timing {late}"

    def save() -> None:
        edits: Mapping[int, Mapping[str, bool]] = st.session_state[key]["edited_rows"]
        marked = tuple(
            name
            for row, name in enumerate(names)
            if edits.get(row, {}).get("Known too late", name in late)
        )
        current().set("roles", study.data.roles.with_use(None, late).with_use("known_late", marked))

    strength = st.column_config.ProgressColumn(min_value=0.5, max_value=1.0, format="%.2f")
    st.data_editor(
        table,
        hide_index=True,
        disabled=["Column", "Strength alone (ROC-AUC)"],
        column_config={"Strength alone (ROC-AUC)": strength},
        key=key,
        on_change=save,
    )
