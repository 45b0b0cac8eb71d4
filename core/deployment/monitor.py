"""Set a new batch against what the policy expected."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.audit.finding import Evidence, Finding, worst_first
from cutline.core.dataset.outcome import class_counts, is_labelled
from cutline.core.decision.costs import CostMatrix, amounts_of, cost_columns
from cutline.core.deployment.change import WIDER, WIDER_FOR_BASE_RATE, differs, shift
from cutline.core.deployment.manifest import PROFILED_ROWS, Manifest
from cutline.core.deployment.policy import ADDED, Policy, kept_name
from cutline.core.errors import InputError
from cutline.core.settings import Reading, by_column
from cutline.core.stats.intervals import Estimate, mean, share, total
from cutline.core.tables.columns import kind_of, match_column
from cutline.core.tables.table import TableLike, read_table
from cutline.core.tables.values import has_value
from cutline.core.words import counted, either, percent, quoted

TITLES = {
    "flag_rate": "Share flagged",
    "capacity": "Capacity",
    "score_drift": "Scores",
    "feature_drift": "Columns",
    "base_rate": "Base rate",
    "new_columns": "New columns",
    "cost": "Cost per case",
    "recall": "Real cases caught",
    "precision": "Flags that are right",
    "calibration": "Calibration",
    "echo": "Labels that echo the flags",
}


@dataclass(frozen=True, eq=False)
class MonitorReport:
    """`base_rate` is counted if every row has a label, and otherwise estimated from the risks."""

    rows: int
    findings: list[Finding]
    base_rate: Estimate | None
    timeline: pd.DataFrame | None

    @property
    def new_base_rate(self) -> float | None:
        """The base rate, if it has moved beyond noise."""
        moved = any(finding.check == "base_rate" and finding.is_open for finding in self.findings)
        return (
            self.base_rate.value
            if moved and self.base_rate and 0 < self.base_rate.value < 1
            else None
        )

    @property
    def summary(self) -> str:
        raised = [TITLES[finding.check].lower() for finding in self.findings if finding.is_open]
        if not raised:
            return f"These {self.rows:,} cases look as the policy expected."
        return f"The policy may have gone stale. Look at: {', '.join(raised)}."


def monitor(policy: Policy, source: TableLike, reading: Reading | None = None) -> MonitorReport:
    """Set a batch against what the policy expected.

    Args:
        policy: The policy in use.
        source: The batch: a DataFrame, a path or a file's bytes. Outcomes are optional.
        reading: Answers to what the file leaves ambiguous.

    Returns:
        A finding for each check, worst first, and the batch's base rate.
    """
    manifest = policy.manifest
    frame = read_table(source, reading, schema=policy.schema).frame
    typed = policy.typed(frame)
    found = policy.assess(typed)
    scored = found["score"].notna().to_numpy()
    if not scored.any():
        raise InputError("No row has a score.")
    frame, typed, found = frame[scored], typed[scored], found[scored]
    flags, risk = found["flagged"].to_numpy(dtype=bool), found["risk"].to_numpy()
    entity = match_column(frame.columns, manifest.roles.group or "")
    groups = pd.factorize(frame[entity], use_na_sentinel=False)[0] if entity else None
    labels, known = _labels(manifest, frame)
    everyone = np.ones_like(flags)
    flag_rate = share(flags, everyone, groups)
    base_rate = (
        share(labels, everyone, groups)
        if known.all()
        else _implied_base_rate(manifest, risk, groups)
    )
    findings = [
        *_against("flag_rate", flag_rate, manifest.expected.flag_rate),
        *_capacity(manifest, flag_rate, len(flags)),
        *_drift(manifest, typed, found, groups),
        *_against(
            "base_rate",
            base_rate,
            manifest.expected.base_rate,
            "" if known.all() else " (estimated from the scores)",
        ),
        _new_columns(manifest, frame),
    ]
    if known.any():
        findings.append(echo := _echo(manifest, labels, known, flags))
        if not echo.is_open:
            inside = None if groups is None else groups[known]
            findings += _outcomes(
                manifest, frame[known], labels[known], flags[known], risk[known], inside
            )
    return MonitorReport(
        len(flags),
        worst_first(findings),
        base_rate,
        _timeline(manifest, frame, flags, risk, labels, known),
    )


def _labels(manifest: Manifest, frame: pd.DataFrame) -> tuple[Bools, Bools]:
    """A value that the study took for no record, or left out, is no label here either."""
    roles, name = manifest.roles, match_column(frame.columns, str(manifest.roles.target))
    if name is None:
        return np.zeros(len(frame), dtype=bool), np.zeros(len(frame), dtype=bool)
    column, counts = frame[name], class_counts(frame[name])
    labels = has_value(column, roles.events)
    known = np.ones_like(labels) if manifest.blank_is_negative else is_labelled(column)
    if len(counts) > 1 and not labels.any():
        raise InputError(
            f"The policy's event is {either(roles.events)}, but '{name}' holds {quoted(counts)}."
        )
    missing, only, others = (
        by_column(pairs).get(str(roles.target))
        for pairs in (roles.missing, roles.only, roles.except_)
    )
    known = known & ~has_value(column, [*(missing or ()), *(others or ())])
    return labels, known & has_value(column, only) if only else known


def _against(
    check: str, seen: Estimate | None, expected: Estimate | None, how: str = ""
) -> list[Finding]:
    if seen is None or expected is None:
        return []
    shown = "{:,.4g}".format if check == "cost" else percent
    told = [
        f"{shown(each.value)} ({shown(each.low)} to {shown(each.high)})"
        for each in (seen, expected)
    ]
    is_off = differs(seen, expected, WIDER_FOR_BASE_RATE if check == "base_rate" else WIDER)
    message = (
        f"{TITLES[check]}{how}: {told[0]}, {'but' if is_off else 'and'} the policy expected "
        f"{told[1]}."
    )
    evidence = Evidence(TITLES[check], {"This batch": seen.value, "Expected": expected.value})
    return [Finding(check, "suspect" if is_off else "clear", message, (), evidence)]


def _capacity(manifest: Manifest, flag_rate: Estimate | None, rows: int) -> list[Finding]:
    room, expected = manifest.limits.share, manifest.expected.flag_rate
    if room >= 1 or flag_rate is None:
        return []
    message = (
        f"{flag_rate.value * rows:,.0f} cases are flagged, and the capacity for a batch this size "
        f"is {int(room * rows + 1e-6):,}."
    )
    if flag_rate.value <= room:
        return [Finding("capacity", "clear", message)]
    beyond_noise = differs(
        flag_rate,
        expected * (room / expected.value) if expected.value else Estimate(room, room, room),
    )
    return [
        Finding(
            "capacity",
            "suspect" if beyond_noise else "clear",
            f"{message} The work list cuts it to fit.",
        )
    ]


def _drift(
    manifest: Manifest, typed: pd.DataFrame, found: pd.DataFrame, groups: Ints | None
) -> list[Finding]:
    studied, profiles = min(manifest.expected.rows, PROFILED_ROWS), manifest.feature_profiles
    shifts = {
        feature.column: shift(
            profiles[feature.column],
            feature.values(typed),
            studied,
            groups,
            len(profiles),
        )
        for feature in (manifest.scorer.features if manifest.scorer else ())
        if feature.column in profiles
    }
    ranked = sorted(shifts, key=lambda name: -shifts[name][0])
    drifted = tuple(name for name in ranked if shifts[name][1])
    _, moved = shift(manifest.score_profile, found["score"].to_numpy(), studied, groups, tests=3)
    if manifest.scorer:  # A refitted model's scores differ by themselves, most of all coarse ones.
        moved &= bool(drifted) or differs(
            mean(found["risk"].to_numpy(), groups), manifest.expected.mean_risk
        )
    message = f"The scores are spread {'differently from' if moved else 'as in'} the study."
    findings = [Finding("score_drift", "suspect" if moved else "clear", message)]
    if shifts:
        message = (
            f"{counted(len(drifted), 'column')} shifted since the study: {quoted(drifted)}."
            if drifted
            else "No column has shifted."
        )
        evidence = Evidence(
            "Population stability index", {name: shifts[name][0] for name in ranked[:8]}
        )
        findings.append(
            Finding("feature_drift", "suspect" if drifted else "clear", message, drifted, evidence)
        )
    return findings


def _implied_base_rate(manifest: Manifest, risk: Floats, groups: Ints | None) -> Estimate | None:
    """If only the mix of the classes changes, the mean risk moves in step with it."""
    expected, seen = manifest.expected, mean(risk, groups)
    gap = expected.risk_if_positive - expected.risk_if_negative
    if gap <= 0.1 * expected.base_rate.value:
        return None
    value = expected.base_rate.value + (seen.value - expected.mean_risk.value) / gap
    half = float(
        np.hypot(seen.high - seen.low, expected.mean_risk.high - expected.mean_risk.low)
    ) / (2 * gap)
    return Estimate(*np.clip([value, value - half, value + half], 0, 1).tolist())


def _new_columns(manifest: Manifest, frame: pd.DataFrame) -> Finding:
    familiar = [*manifest.audited, *ADDED, *map(kept_name, ADDED)]
    new = tuple(name for name in frame.columns if not match_column(familiar, name))
    if not new:
        return Finding("new_columns", "clear", "Every column was there when the study was audited.")
    message = (
        f"Never audited, and not used by the policy: {quoted(new)}. Audit them before any refit."
    )
    return Finding("new_columns", "suspect", message, new)


def _echo(manifest: Manifest, labels: Bools, known: Bools, flags: Bools) -> Finding:
    recall, passed = manifest.expected.recall, known & ~flags
    unlabelled = (
        not known.all()
        and (~flags).sum() >= 20
        and known[~flags].mean() < known[flags].sum() / max(flags.sum(), 1) / 2
    )
    if unlabelled or (not labels[passed].any() and recall.high ** labels.sum() < 0.001):
        return Finding(
            "echo",
            "suspect",
            "Outcomes seem to be recorded only where the policy raised a flag, so misses cannot "
            "show "
            "and cost, recall and calibration are not judged. Check a random sample of unflagged "
            "cases.",
        )
    return Finding("echo", "clear", "The labels do not merely repeat the flags.")


def _outcomes(
    manifest: Manifest,
    frame: pd.DataFrame,
    labels: Bools,
    flags: Bools,
    risk: Floats,
    groups: Ints | None,
) -> list[Finding]:
    expected, costs, average = manifest.expected, manifest.question.costs, manifest.average_costs
    findings = [
        *_against("recall", share(flags, labels, groups), expected.recall),
        *_against("precision", share(labels, flags, groups), expected.precision),
    ]
    if all(match_column(frame.columns, name) for name in cost_columns(costs)):
        charged = CostMatrix.of(amounts_of(costs, frame)).price(labels, flags)
        cost = total(charged, groups, unseen=abs(float(average.fn) - float(average.tp))) * (
            1 / len(labels)
        )
        findings += _against("cost", cost, expected.cost)
    off = differs(total(labels - risk, groups, unseen=1) * (1 / len(labels)), expected.risk_error)
    message = (
        f"The risks add up to {risk.sum():,.0f} real cases, {'but' if off else 'and'} there were "
        f"{labels.sum():,}."
    )
    if not off and abs(risk.sum() - labels.sum()) > 0.2 * labels.sum():
        message += " The study or the batch is too small to tell that gap from chance."
    return [*findings, Finding("calibration", "suspect" if off else "clear", message)]


def _timeline(
    manifest: Manifest, frame: pd.DataFrame, flags: Bools, risk: Floats, labels: Bools, known: Bools
) -> pd.DataFrame | None:
    dates = [
        name
        for name in frame.columns
        if kind_of(frame[name]) == "date" and frame[name].nunique() > 1
    ]
    if not dates:
        return None
    moments = frame[match_column(dates, manifest.roles.time or "") or dates[0]]
    days = (moments.max() - moments.min()).days
    unit = next(
        unit
        for unit, most in (("h", 2), ("D", 30), ("W", 200), ("M", 900), ("Y", np.inf))
        if days <= most
    )
    rates = pd.DataFrame(
        {"flag_rate": flags, "mean_risk": risk, "base_rate": np.where(known, labels, np.nan)},
        index=frame.index,
    )
    periods = rates.groupby(moments.dt.to_period(unit).dt.start_time.rename("period"))
    return periods.mean().assign(rows=periods.size()).reset_index()
