"""The monitor's verdict on a batch, and what it rests on."""

import streamlit as st

from cutline.app import escape
from cutline.app.charts.findings import evidence, savings, timeline
from cutline.app.panel import KNOB_TITLES
from cutline.app.views import files, widgets
from cutline.core.decision.settings import AnyCosts
from cutline.core.deployment.change import TITLES
from cutline.core.deployment.monitor import MonitorReport
from cutline.core.deployment.policy import Policy
from cutline.core.deployment.retune import retune
from cutline.core.deployment.verdict import Verdict

MARKS: dict[Verdict, str] = {
    "keep": ":green[:material/check_circle:]",
    "move_threshold": ":blue[:material/swap_horiz:]",
    "check_feed": ":orange[:material/warning:]",
    "refit": ":red[:material/error:]",
}


def verdict(policy: Policy, report: MonitorReport) -> None:
    with st.container(border=True):
        st.markdown(
            f"#### {MARKS[report.verdict]} {escape.markdown(report.headline)}", anchors=False
        )
        widgets.say(*filter(None, [report.reason, report.earnings]))
        st.markdown(f"**Next:** {escape.markdown(report.step)}")
        if report.verdict == "move_threshold" and report.retuning:
            _download("Download the moved policy", policy, None, report.retuning.base_rate)


def _download(label: str, policy: Policy, costs: AnyCosts | None, base_rate: float) -> None:
    files.download(label, lambda: policy.retuned(costs, base_rate).to_bytes(), "moved.policy")


def details(policy: Policy, report: MonitorReport) -> None:
    manifest = policy.manifest
    if (periods := report.timeline) is not None:
        places = st.columns(2 if report.saving else 1, gap="large")
        with places[0]:
            widgets.chart(
                timeline(periods, manifest.expected.flag_rate.value), "The batch over time"
            )
        if report.saving:
            with places[1]:
                drawn = savings(periods, manifest.question.wording.currency)
                widgets.chart(drawn, "The saving against the promise, over time")
    if raised := [finding for finding in report.findings if finding.is_open]:
        with st.expander(f"What has changed ({len(raised)})"):
            for finding in raised:
                left, right = st.container(border=True).columns([3, 2], gap="large")
                with left:
                    st.markdown(f"**{TITLES[finding.check]}**")
                    widgets.say(finding.message)
                with right:
                    if finding.evidence:
                        widgets.chart(evidence(finding.evidence), f"Evidence for {finding.check}")
    with st.expander("What else was checked"):
        widgets.bullets(finding.message for finding in report.findings if not finding.is_open)
    if manifest.is_one_cut and report.verdict in ("keep", "move_threshold"):
        with st.expander("Try other costs or another base rate"):
            _retuning(policy, report)


def _retuning(policy: Policy, report: MonitorReport) -> None:
    manifest, before = policy.manifest, policy.manifest.average_costs
    with st.container(horizontal=True):
        now = report.retuning.base_rate if report.retuning else manifest.expected.base_rate.value
        rate = st.number_input(
            "Base rate (%)",
            value=round(100 * now, 3),
            format="%g",
            key=f"rate {now}",
            persist_state="session",
        )
        typed = type(before)(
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
    costs = None if typed == before else typed
    found = retune(manifest, costs, rate / 100)
    widgets.say(found.summary)
    if found.is_worthwhile:
        _download("Download the policy for these figures", policy, costs, found.base_rate)
