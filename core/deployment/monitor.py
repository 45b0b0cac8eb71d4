"""Set a new batch against what the policy expected."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from cutline.core.arrays import Floats
from cutline.core.audit.finding import Finding, worst_first
from cutline.core.decision.limits import Limits
from cutline.core.decision.periods import Queue
from cutline.core.decision.settings import AnyCosts
from cutline.core.deployment.batch import HasManifest
from cutline.core.deployment.change import against, differs
from cutline.core.deployment.contract import Contract, Decided
from cutline.core.deployment.drift import Drift
from cutline.core.deployment.manifest import Manifest, StoredRule
from cutline.core.deployment.outcomes import Outcomes, read_outcomes
from cutline.core.deployment.retune import Retuning, retune
from cutline.core.deployment.verdict import (
    HEADLINES,
    REFIT,
    Advice,
    Verdict,
    advise,
    on_the_threshold,
)
from cutline.core.errors import InputError
from cutline.core.settings import Reading
from cutline.core.stats.intervals import Estimate, share
from cutline.core.tables.columns import as_numbers, as_text, flat, match_column, name_key
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.parsing import parse
from cutline.core.tables.table import TableLike, read_cells
from cutline.core.text.decision import blanket
from cutline.core.words import quoted


@dataclass(frozen=True, eq=False)
class MonitorReport:
    """The `verdict`, its `reason` and the `step` to take, with all that they rest on.

    `base_rate` is counted from the outcomes, or else estimated from the risks where that is sound.
    `saving` and `promised` are totals over the rows with an outcome and a cost, and `earnings`
    tells them in a sentence.
    """

    verdict: Verdict
    reason: str
    step: str
    rows: int
    findings: list[Finding]
    base_rate: Estimate | None
    saving: Estimate | None
    promised: float | None
    timeline: pd.DataFrame | None
    retuning: Retuning | None
    earnings: str

    @property
    def headline(self) -> str:
        return HEADLINES[self.verdict]

    @property
    def summary(self) -> str:
        return f"{self.headline} {self.reason} {self.step}"


def monitor(
    policy: HasManifest,
    source: TableLike,
    reading: Reading | None = None,
    *,
    costs: AnyCosts | None = None,
    base_rate: float | None = None,
) -> MonitorReport:
    """Say whether to keep a policy, move its threshold, check the feed, or stop and refit.

    Args:
        policy: The policy in use.
        source: The batch: a DataFrame, a path or a file's bytes. Outcomes are optional.
        reading: Answers to what the file leaves ambiguous.
        costs: The costs of now, if they have changed.
        base_rate: The event's share now, if it is known from elsewhere.

    Returns:
        The verdict, with a finding for each check, worst first.
    """
    manifest, reading = policy.manifest, reading or Reading()
    cells, _ = read_cells(source, reading, manifest.code_page)
    contract = Contract(manifest, reading, every_input=True)
    [(_, batch)] = contract.decide([cells], force=True)
    breaches = contract.breaches
    if asking := next((breach for breach in breaches if breach.remedy), None):
        raise InputError(asking.message, *filter(None, [asking.remedy]))
    if not (scored := ~np.isnan(batch.score)).all():
        if not scored.any():
            raise InputError(" ".join(["No row has a score.", *(b.message for b in breaches)]))
        cells, batch = cells.filter(scored), batch.take(scored)
    if manifest.limits.each:  # The promise was for what fits each period.
        queue = Queue.of(manifest.periods(batch.columns, len(cells)), batch.priority)
        batch = replace(batch, actions=queue.within(batch.actions, manifest.capacities(len(cells))))
    outcomes = _outcomes(manifest, cells, batch)
    drift, is_judged = Drift(manifest, batch, outcomes.groups), outcomes.can_judge
    rate = outcomes.base_rate or (None if breaches else drift.implied_base_rate)
    findings = [
        *(Finding("contract", "certain", breach.message, breach.columns) for breach in breaches),
        *outcomes.findings,
        *_base_rate(manifest, rate, is_counted=is_judged),
        *drift.findings,
        *_workload(manifest, outcomes, may_alarm=drift.scores_can_differ),
        _new_columns(manifest, cells.column_names),
    ]
    has_moved = any(each.check == "base_rate" and each.is_open for each in findings)
    unexplained = [drift.change(name) for name in drift.unexplained(rate.value if rate else None)]
    advice, retuning = advise(findings, unexplained, is_judged=is_judged), None
    if costs or base_rate is not None:
        if base_rate is None and has_moved and rate and not advice:
            base_rate = _inside(rate)
        retuning = retune(manifest, costs, base_rate)
    elif has_moved and rate and not advice:
        advice, retuning = _at_base_rate(manifest, _inside(rate))
    advice = advice or on_the_threshold(
        findings, retuning, is_judged=is_judged, is_short=drift.is_too_short
    )
    priced, promise = (
        round(float(outcomes.cases @ ~np.isnan(outcomes.saved))),
        manifest.expected.saving,
    )
    saving = outcomes.saving and outcomes.saving * priced
    promised = promise.value * priced if promise and saving else None
    return MonitorReport(
        advice.verdict,
        advice.reason,
        advice.step,
        len(cells),
        worst_first(findings),
        rate,
        saving,
        promised,
        _timeline(outcomes, _days(manifest, cells, batch, reading)),
        None if advice.verdict == "refit" else retuning,
        _earnings(outcomes, saving, promised or 0.0, priced) if saving else "",
    )


def _earnings(outcomes: Outcomes, saving: Estimate, promised: float, rows: int) -> str:
    manifest = outcomes.manifest
    wording = manifest.question.wording
    which = " with an outcome" if outcomes.weights is None else ", going by those with an outcome,"
    return (
        f"On {rows:,} {wording.cases}{which} it saved {wording.money(saving.value)} over "
        f"{blanket(manifest.expected.baseline)}, and it promised "
        f"{wording.money(promised)}."
    )


def _inside(rate: Estimate) -> float:
    """No threshold can be chosen for a base rate of 0 or 1."""
    return rate.value if 0 < rate.value < 1 else (rate.low + rate.high) / 2


def _at_base_rate(manifest: Manifest, rate: float) -> tuple[Advice | None, Retuning | None]:
    try:
        if manifest.is_one_cut:
            return None, retune(manifest, base_rate=rate)
        # There is no single threshold to move, but one at average costs shows what is at stake.
        plain = structs.replace(
            manifest,
            rule=StoredRule("threshold", None),
            question=structs.replace(manifest.question, costs=manifest.average_costs),
            limits=Limits(manifest.limits.share),
        )
        plain = structs.replace(plain, rule=StoredRule("threshold", retune(plain).threshold))
        if not retune(plain, base_rate=rate).is_worthwhile:
            return None, None
        reason = "The base rate has moved, and with it where acting pays."
        return Advice(
            "move_threshold", reason, f"Export it again at a base rate of {rate:.2%}."
        ), None
    except InputError as error:
        return Advice("refit", f"The base rate has moved to {rate:.2%}. {error}", REFIT), None


def _outcomes(manifest: Manifest, cells: pa.Table, batch: Decided) -> Outcomes:
    target, entity = (
        match_column(cells.column_names, name or "")
        for name in (manifest.roles.target, manifest.roles.group)
    )
    groups = None
    if entity:
        names = as_text(flat(cells[entity])).fill_null("")
        groups = names.dictionary_encode().indices.to_numpy()
    if target is None:
        nothing = np.zeros(len(cells), dtype=bool)
        return Outcomes(manifest, batch, nothing, nothing, [], groups)
    return Outcomes(manifest, batch, *read_outcomes(manifest, flat(cells[target])), groups)


def _base_rate(manifest: Manifest, rate: Estimate | None, *, is_counted: bool) -> list[Finding]:
    if rate is None:
        message = (
            "The base rate is not known. The scores can tell it only if there are enough, and the "
            "cases have changed in nothing but the mix of the classes."
        )
        return [Finding("base_rate", "clear", message)]
    how = "" if is_counted else " (estimated from the scores)"
    return against("base_rate", rate, manifest.expected.base_rate, how=how)


def _workload(manifest: Manifest, outcomes: Outcomes, *, may_alarm: bool) -> list[Finding]:
    rows, flagged, expected = len(outcomes.flags), outcomes.flags.sum(), manifest.expected.flag_rate
    rate, room = share(outcomes.flags, None, outcomes.groups), manifest.capacities(rows)[0]
    findings = against("flag_rate", rate, expected, may_alarm=may_alarm)
    if rate is None or room is None or manifest.limits.each:
        return findings
    message = f"{flagged:,} cases are flagged, and the capacity for this batch is {room:,}."
    if flagged <= room:
        return [*findings, Finding("capacity", "clear", message)]
    full = room / rows
    allowed = expected * (full / expected.value) if expected.value else Estimate(full, full, full)
    message += " The work list cuts it to fit."
    return [
        *findings,
        Finding("capacity", "suspect" if differs(rate, allowed) else "clear", message),
    ]


def _new_columns(manifest: Manifest, names: list[str]) -> Finding:
    familiar = set(
        map(
            name_key, [*manifest.audited, *manifest.added, *map(manifest.kept_name, manifest.added)]
        )
    )
    if new := tuple(name for name in names if name_key(name) not in familiar):
        message = f"Not in the study, and not used by the policy: {quoted(new)}."
        return Finding("new_columns", "clear", message, new)
    return Finding("new_columns", "clear", "Every column was there when the study was audited.")


def _days(manifest: Manifest, cells: pa.Table, batch: Decided, reading: Reading) -> Floats | None:
    """Each row's date: by the time column, or else the latest that the policy or the file has."""
    used = {name_key(each.name): each for each in manifest.inputs}
    dated = {each.name: batch.columns[each.name] for each in used.values() if each.kind == "date"}
    for name in cells.column_names:
        with suppress(InputError):  # A column that the policy does not need may be ambiguous.
            if name_key(name) not in used:
                schema = infer_schema(column := cells.select([name]), reading, None)
                if schema[name].kind == "date":
                    dated[name] = as_numbers(parse(column, schema).frame[name])
    dated = {
        name: days for name, days in dated.items() if np.fmin.reduce(days) < np.fmax.reduce(days)
    }
    if time := match_column(dated, manifest.roles.time or ""):
        return dated[time]
    return max(dated.values(), key=lambda days: np.nansum(days) / len(days), default=None)


def _timeline(outcomes: Outcomes, days: Floats | None) -> pd.DataFrame | None:
    if days is None:
        return None
    span = np.nanmax(days) - np.nanmin(days)
    units = ("h", 2), ("D", 30), ("W", 200), ("M", 900), ("Y", np.inf)
    unit = next(unit for unit, most in units if span <= most)
    moments = pd.Series((days * 86_400).round().astype("datetime64[s]"))
    saved, promise = outcomes.saved * outcomes.cases, outcomes.manifest.expected.saving
    figures = pd.DataFrame(
        {
            "flag_rate": outcomes.flags,
            "mean_risk": outcomes.batch.risk,
            "base_rate": np.where(outcomes.known & outcomes.can_judge, outcomes.labels, np.nan),
            "saving": saved if outcomes.saving else np.nan,
            "promised": saved * 0 + promise.value * outcomes.cases
            if promise and outcomes.saving
            else np.nan,
        }
    )
    periods = figures.groupby(moments.dt.to_period(unit).dt.start_time.rename("period"))
    sums = periods[["saving", "promised"]].sum(min_count=1)
    return periods.mean().assign(**sums, rows=periods.size()).reset_index()
