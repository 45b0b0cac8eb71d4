"""How do we use this on new cases, and is it still right?"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import streamlit as st

from cutline.app.state.jobs import Job
from cutline.app.state.session import current
from cutline.app.views import cautions, controls, files, monitoring, widgets
from cutline.core.decision.rule import RuleKind
from cutline.core.deployment.batch import ScoredFile
from cutline.core.deployment.monitor import MonitorReport, monitor
from cutline.core.deployment.policy import Policy
from cutline.core.errors import InputError, Remedy
from cutline.core.study import Study
from cutline.core.tables.writing import as_bytes
from cutline.core.text import decision as sentences


class Batch(NamedTuple):
    """It is scored even if it does not fit, but then nothing is shown until the user insists."""

    scored: ScoredFile
    report: MonitorReport | InputError


FORMATS = {".csv": "CSV", ".xlsx": "Excel", ".parquet": "Parquet"}
SHOWN_ROWS, SHOWN_COLUMNS = 10, 30
RULES: dict[RuleKind, str] = {
    "threshold": "One threshold",
    "expected_loss": "Each case's expected loss",
}


def show() -> None:
    top = st.container()
    left, right = (column.container(border=True) for column in st.columns(2))
    with left:
        st.markdown("**1. The policy**")
        key, policy = _policy()
    with right:
        st.markdown("**2. New cases**")
        upload = files.kept_upload(
            "A file with the same columns. The outcome is optional.",
            f"batch {current().source.table.digest}",
        )
        questions = st.container()
    with top:
        widgets.answer(
            policy.summary
            if policy
            else "A policy is the model and its threshold in one file, ready for new cases."
        )
    if not (policy and upload):
        return
    content, reading = upload.getvalue(), controls.chosen_reading(upload.file_id)
    remedies: tuple[Remedy, ...] = ()

    def work(job: Job) -> Batch:
        scored = ScoredFile.of(policy, content, reading, job.progress, force=True)
        job.progress(1.0, "Comparing with what the policy expected")
        try:
            return Batch(scored, monitor(policy, content, reading))
        except InputError as error:
            return Batch(scored, error)

    try:
        if done := _once(("batch", key, upload.file_id, reading), work):
            with questions:
                ending = _all_rows(done.scored, upload.file_id)
            if isinstance(done.report, MonitorReport):
                monitoring.verdict(policy, done.report)
            if ending:
                _work_list(done.scored, ending)
            if isinstance(done.report, InputError):
                raise done.report
            monitoring.details(policy, done.report)
    except InputError as error:
        widgets.error(error)
        remedies = error.remedies
    controls.reading_choices(upload.file_id, remedies)


def _once(key: Hashable, work: Callable[[Job], Batch]) -> Batch | None:
    """A scored file is large and private, so the session keeps it and the shared store does not."""
    kept: dict[Hashable, Batch] = st.session_state.get("scored_batch", {})
    if key not in kept and (done := widgets.in_background(key, work)):
        kept = st.session_state.scored_batch = {key: done}
        current().shared.drop(key)
    return kept.get(key)


def _policy() -> tuple[object, Policy | None]:
    if widgets.sections(["From this study", "From a file"], "policy_source") == "From a file":
        upload = files.kept_upload("A policy that Cutline exported", "policy")
        if upload is None:
            return None, None
        return upload.file_id, current().shared.answer(
            upload.file_id, lambda: Policy.load(upload.getvalue())
        )
    study = widgets.scored_study()
    return _exported(study) if study else (None, None)


def _exported(study: Study) -> tuple[object, Policy | None]:
    session = current()
    decision, rule = session.decision, session.recommended.rule.kind
    cautions.placeholder_costs()
    if session.shared.answer(
        ("offers", decision.settings), lambda: bool(study.offered_expected_loss(decision))
    ):
        rule = session.choices.rule or rule
        widgets.bound(
            st.radio,
            "Flag by",
            "rule",
            shown=lambda _: rule,
            options=list(RULES),
            format_func=RULES.__getitem__,
            horizontal=True,
        )
    widgets.caption(sentences.assumptions(decision.settings, decision.rows))
    cautions.resting_columns(study, decision)
    cautions.audit_line(study, decision)
    if rule == "threshold":
        widgets.bullets(sentences.caveats(decision))
    if not decision.pays and rule == "threshold":
        st.warning("At these costs the model has not been shown to pay.")
    key = ("policy", decision.settings, rule)
    policy = widgets.in_background(key, lambda job: study.policy(decision, rule, job.progress))
    if policy:
        files.download("Download the policy", policy.to_bytes, "cutline.policy", primary=True)
        st.code(
            "cutline apply cutline.policy new.csv --out scored.csv\ncutline monitor "
            "cutline.policy new.csv",
            "bash",
            wrap_lines=True,
        )
    return key, policy


def _all_rows(scored: ScoredFile, file_id: str) -> str | None:
    """The chosen format, or None while the batch is stopped."""
    if misfits := scored.totals.misfits:
        widgets.error(f"This batch does not fit the policy. {' '.join(misfits[:5])}")
        if not st.checkbox("Score it anyway", key=f"force {file_id}", persist_state="session"):
            return None
    widgets.say(scored.totals.summary)
    widgets.bullets(scored.totals.notes)
    ending = st.radio(
        "Download as",
        FORMATS,
        format_func=FORMATS.__getitem__,
        horizontal=True,
        key="scored format",
        persist_state="session",
    )
    name = f"scored{ending}"
    files.download(
        "Download all rows, scored", lambda: as_bytes(scored.rows, ending), name, primary=True
    )
    return ending


def _work_list(scored: ScoredFile, ending: str) -> None:
    with st.container(border=True):
        st.markdown("**3. The work list**")
        said = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            own = scored.totals.capacity
            capacity = st.number_input(
                "Longest work list",
                0,
                value=None,
                placeholder="No limit" if own is None else f"{own:,}, as in the policy",
                key="longest",
                persist_state="session",
                width=240,
            )
            rows, totals = scored.work_list(capacity)
            name = f"work-list{ending}"
            files.download("Download the ranked work list", lambda: as_bytes(rows, ending), name)
        with said:
            widgets.say(
                totals.listing + f" Here are the first {SHOWN_ROWS}." * (len(rows) > SHOWN_ROWS)
            )
            if len(rows):
                own_columns = rows.column_names[: -len(scored.manifest.added)][:SHOWN_COLUMNS]
                first = rows.slice(0, SHOWN_ROWS).select(
                    ["risk", *scored.manifest.added[3:-1], *own_columns, "unusual"]
                )
                risk = st.column_config.ProgressColumn(
                    "Risk", format="percent", min_value=0, max_value=1
                )
                st.dataframe(first, hide_index=True, column_config={"risk": risk})
