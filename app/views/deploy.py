"""How do we use this on new cases, and is it still right?"""

import io
from collections.abc import Callable, Hashable
from typing import TypeAlias

import streamlit as st

from cutline.app.charts.findings import evidence, timeline
from cutline.app.panel import KNOB_TITLES
from cutline.app.state.jobs import Job
from cutline.app.state.session import current
from cutline.app.views import cautions, controls, files, widgets
from cutline.app.views.audit import heading
from cutline.core.decision.rule import RuleKind
from cutline.core.deployment.batch import BatchSummary, apply_file, work_list
from cutline.core.deployment.monitor import TITLES, MonitorReport, monitor
from cutline.core.deployment.policy import Policy
from cutline.core.deployment.retune import retune
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import Reading
from cutline.core.study import Study
from cutline.core.text import decision as sentences

Batch: TypeAlias = tuple[BatchSummary, bytes, MonitorReport]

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
        out = io.BytesIO()
        totals = apply_file(policy, content, out, reading, job.progress)
        job.progress(1.0, "Comparing with what the policy expected")
        return totals, out.getvalue(), monitor(policy, content, reading)

    try:
        if done := _once(("batch", key, upload.file_id, reading), work):
            with questions:
                _downloads(policy, content, reading, *done[:2])
            _report(policy, done[2])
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


def _downloads(
    policy: Policy, content: bytes, reading: Reading, totals: BatchSummary, scored: bytes
) -> None:
    widgets.say(totals.summary)
    capacity = st.number_input(
        "Longest work list",
        0,
        value=None,
        placeholder="The policy's capacity",
        key="longest",
        persist_state="session",
    )

    def ranked() -> bytes:
        out = io.BytesIO()
        work_list(policy, content, out, reading, capacity=capacity)
        return out.getvalue()

    with st.container(horizontal=True):
        files.download("Download all rows, scored", lambda: scored, "scored.csv", primary=True)
        files.download("Download the ranked work list", ranked, "work-list.csv")
    widgets.bullets(totals.notes)


def _report(policy: Policy, report: MonitorReport) -> None:
    widgets.answer(report.summary)
    for finding in report.findings:
        if finding.is_open:
            left, right = st.container(border=True).columns([3, 2], gap="large")
            with left:
                st.markdown(heading(finding, TITLES[finding.check]))
                widgets.say(finding.message)
            with right:
                if finding.evidence:
                    widgets.chart(evidence(finding.evidence), f"Evidence for {finding.check}")
    with st.expander("What is as expected"):
        widgets.bullets(finding.message for finding in report.findings if not finding.is_open)
    if report.timeline is not None:
        widgets.chart(
            timeline(report.timeline, policy.manifest.expected.flag_rate.value),
            "The batch over time",
        )
    if policy.manifest.rule.kind == "threshold":
        _retuning(policy, report)


def _retuning(policy: Policy, report: MonitorReport) -> None:
    manifest = policy.manifest
    st.markdown("**If the base rate or the costs have moved**")
    before = manifest.average_costs
    with st.container(horizontal=True):
        start = 100 * (report.new_base_rate or manifest.expected.base_rate.value)
        rate = st.number_input(
            "Base rate (%)",
            value=round(start, 3),
            format="%g",
            key=f"rate {start}",
            persist_state="session",
        )
        costs = type(before)(
            *(
                st.number_input(
                    KNOB_TITLES[name],
                    value=float(getattr(before, name)),
                    format="%g",
                    key=f"{name} {before}",
                    persist_state="session",
                )
                for name in before.__struct_fields__
            )
        )
    widgets.say(retune(manifest, None if costs == before else costs, rate / 100).summary)
