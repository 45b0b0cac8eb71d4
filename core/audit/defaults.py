"""The checks that run before any fit, and the honest set-up that they lead to."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutline.core.arrays import Ints
from cutline.core.audit.entities import entity_columns, entity_numbers
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.audit.leaks import screen
from cutline.core.audit.time_order import TimeTrial, time_trial
from cutline.core.dataset import identity
from cutline.core.dataset.dataset import REPEATED_ID, Dataset
from cutline.core.dataset.folds import Folds, by_group, by_time, check_counts, checked, stratified
from cutline.core.errors import InputError, Remedy
from cutline.core.models.features import describe, filled_dates
from cutline.core.tables.columns import as_numbers, kind_of
from cutline.core.words import counted, either

MOST_DATE_TRIALS = 3
MOST_TRIAL_FEATURES = 25
MOST_TAILS = 3


@dataclass(frozen=True, eq=False)
class Setup:
    """`strengths` holds each screened column's ROC-AUC on its own, strongest first."""

    dataset: Dataset
    folds: Folds
    strengths: dict[str, float]
    findings: list[Finding]


def honest_setup(dataset: Dataset) -> Setup:
    roles = dataset.roles
    try:
        check_counts(dataset.labels)
    except InputError as error:
        event = f"The event is that '{dataset.target}' is {either(dataset.events)}."
        raise InputError(f"{error} {event}", Remedy("target"), Remedy("positive")) from None
    entities = [roles.group] if roles.group else entity_columns(dataset)
    group = entities[0] if entities and (roles.split != "stratified" or roles.group) else None
    if roles.split == "group" and not group:
        raise InputError("A group split needs the column that names the entity.", Remedy("group"))
    if group:
        reasons = dict.fromkeys(entities, "names an entity") | {
            group: "names an entity, whose rows are kept together"
        }
        dataset = dataset.without_columns(
            {name: why for name, why in reasons.items() if name not in roles.keep}
        )
        if group in dataset.excluded:  # One that seldom recurs was left out as an ID.
            dataset = replace(dataset, excluded={**dataset.excluded, group: reasons[group]})

    dataset, strengths, findings = _without_leaks(dataset)
    trial = _worst_time_trial(dataset, group, strengths)
    time = _time_column(dataset, trial)
    if time:
        if kind_of(dataset.frame[time]) == "category":
            raise InputError(
                f"The time column '{time}' must hold dates or numbers, not text.", Remedy("time")
            )
        dataset = dataset.without_rows(dataset.frame[time].isna().to_numpy(), f"with no '{time}'")
    dataset = _without_idle_dates(dataset, time)

    copies = _copies(dataset)
    groups = _group_codes(dataset, group) if group and roles.split != "stratified" else None
    if time:
        folds = by_time(as_numbers(dataset.frame[time]), groups)
    elif groups is not None:
        folds = by_group(dataset.labels, groups)
    else:
        folds = stratified(dataset.labels, copies)
    findings += [
        _duplicate_finding(dataset, copies, folds),
        _entity_finding(dataset, entities, folds),
        *_time_finding(trial, time),
    ]
    dataset = replace(dataset, group=group, time=time)
    return Setup(dataset, checked(folds, dataset.labels), strengths, findings)


def _without_idle_dates(dataset: Dataset, time: str | None) -> Dataset:
    """Those with no weekday, hour or gap to learn from, and a time column that is a number."""
    dates = [n for n in dataset.features if n == time or kind_of(dataset.frame[n]) == "date"]
    used = {name for f in describe(dataset.frame, dates, time) for name in (f.column, f.until)}
    idle = "a date that new cases will lie beyond, with nothing in it that recurs"
    return dataset.without_columns(
        {n: "puts the rows in time order" if n == time else idle for n in dates if n not in used}
    )


def _without_leaks(dataset: Dataset) -> tuple[Dataset, dict[str, float], list[Finding]]:
    """With ready scores no column is a feature, so only the score itself is screened."""
    roles = dataset.roles
    screened = screen(
        dataset.frame, (dataset.score,) if dataset.score else dataset.features, dataset.labels
    )
    strengths = {
        name: screened[name].strength
        for name in sorted(screened, key=lambda n: -screened[n].strength)
    }
    findings, leaks = [], {}
    for name in strengths:
        finding = screened[name].finding
        if finding is None or (dataset.score and strengths[name] < 0.99):
            continue
        if dataset.score:
            message = (
                "The score separates the classes almost perfectly (ROC-AUC "
                f"{strengths[name]:.3f}). "
                "Was it made without these rows, and only from what was known beforehand?"
            )
            finding = replace(finding, severity="suspect", message=message)
        elif finding.severity == "certain" and name not in roles.keep:
            leaks[name] = "leaks the outcome"
            finding = replace(finding, handled=True, message=f"{finding.message} It is left out.")
        elif finding.severity == "suspect" and name in roles.keep:
            finding = replace(
                finding, severity="clear", message=f"{finding.message} You said it is."
            )
        findings.append(finding)
    # Where many measurements are strong, as in a tumour's sizes, the strongest stand for the rest.
    tails = [screened[name].finding for name in strengths if screened[name].is_tail]
    findings = [finding for finding in findings if finding not in tails[MOST_TAILS:]]
    if not findings:
        evidence = Evidence(
            "ROC-AUC of each column alone", dict(list(strengths.items())[:8]), 0.5, "chance"
        )
        findings.append(
            Finding(
                "target_leak", "clear", "No column gives the outcome away on its own.", (), evidence
            )
        )
    return dataset.without_columns(leaks), strengths, findings


def _group_codes(dataset: Dataset, name: str) -> Ints:
    """A row with no entity is a group of its own."""
    codes, levels = pd.factorize(entity_numbers(dataset.frame[name]))
    return np.where(codes < 0, len(levels) + np.cumsum(codes < 0) - 1, codes)


def _worst_time_trial(
    dataset: Dataset, group: str | None, strengths: dict[str, float]
) -> TimeTrial | None:
    if dataset.score or dataset.roles.time:
        return None
    dates = filled_dates(dataset.frame, dataset.features)[:MOST_DATE_TRIALS]
    if not dates:
        return None
    strongest = [name for name in strengths if name in dataset.features][:MOST_TRIAL_FEATURES]
    features = list(dict.fromkeys(strongest + dates))
    groups = _group_codes(dataset, group) if group else _copies(dataset)
    trials = [trial for name in dates if (trial := time_trial(dataset, name, features, groups))]
    return max(trials, key=lambda trial: (trial.flatters, trial.gap.value), default=None)


def _time_column(dataset: Dataset, trial: TimeTrial | None) -> str | None:
    roles = dataset.roles
    if roles.split == "auto":
        is_open = trial and trial.flatters and not roles.group
        return roles.time or (trial.column if trial and is_open else None)
    if roles.split != "time":
        return None
    candidates = [roles.time] if roles.time else filled_dates(dataset.frame, dataset.features)
    if not candidates:
        raise InputError("A time split needs the column that holds the time.", Remedy("time"))
    return trial.column if trial else candidates[0]


def _copies(dataset: Dataset) -> Ints | None:
    """Rows with the same features, unless the columns are so coarse that chance explains them.

    Rows that repeat with their ID are copies in any case.
    """
    if dataset.features and not dataset.score:
        features = dataset.frame[list(dataset.features)]
        first = identity.first_copies(features)
        if (repeats := identity.repeats(first)) and repeats > 2 * identity.repeats_by_chance(
            features
        ):
            return first
    return _with_the_same_id(dataset)


def _guessed_ids(dataset: Dataset) -> list[str]:
    return [name for name in dataset.ids if name not in dict(dataset.roles.types)]


def _with_the_same_id(dataset: Dataset) -> Ints | None:
    if not (ids := _guessed_ids(dataset)):
        return None
    has_id = dataset.frame[ids].notna().any(axis=1).to_numpy()
    first = np.where(has_id, identity.first_copies(dataset.frame), np.arange(dataset.rows))
    return first if identity.repeats(first) else None


def _duplicate_finding(dataset: Dataset, copies: Ints | None, folds: Folds) -> Finding:
    dropped = dataset.rows_left_out.get(REPEATED_ID, 0)
    twins = 0 if copies is None else identity.repeats(copies)
    if not dropped + twins:
        return Finding("duplicates", "clear", "No row repeats another beyond what chance explains.")
    counts = {"Dropped": dropped, "Kept with a twin": twins, "Distinct": dataset.rows - twins}
    evidence = Evidence("Rows", {title: float(count) for title, count in counts.items() if count})
    if twins and (entered_twice := _with_the_same_id(dataset)) is not None:
        name = _guessed_ids(dataset)[0]
        message = (
            f"{counted(identity.repeats(entered_twice), 'row')} repeated another in full, "
            f"'{name}' included. They stay, and count in every total. If '{name}' is each case's "
            "own ID, give it that type, and each counts once."
        )
        return Finding("duplicates", "suspect", message, (name,), evidence)
    together = copies is None or bool((folds.test[:, copies] == folds.test).all())
    parts = []
    if dropped:
        parts.append(
            f"{counted(dropped, 'row')} repeated another in full, ID included, and were dropped "
            "before the split."
        )
    if twins:
        where = "in the same fold as their twins" if together else "some in other folds"
        parts.append(
            f"{counted(twins, 'row')} had the same features as an earlier row. They may be "
            f"different cases, so they stay, {where}."
        )
    # Under a split by entity, twins in other folds are other entities.
    handled = together or twins < 0.02 * dataset.rows or folds.kind == "group"
    ids = dataset.ids[:1] if dropped and handled else ()
    return Finding("duplicates", "suspect", " ".join(parts), ids, evidence, handled)


def _entity_finding(dataset: Dataset, entities: list[str], folds: Folds) -> Finding:
    if not entities:
        return Finding("entities", "clear", "No customer, patient or other entity seems to recur.")
    count = int(dataset.frame[entities[0]].nunique())
    outcome = {
        "group": (
            "Each one's rows stay in one fold, so the model is judged on entities that it has "
            "never seen."
        ),
        "time": "Rows are split by time, so the model may meet an entity again, as in real use.",
        "stratified": "The folds ignore this, so the model can score well by recognising them.",
    }[folds.kind]
    return Finding(
        "entities",
        "suspect",
        f"'{entities[0]}' names {count:,} entities in {dataset.rows:,} rows. {outcome}",
        tuple(entities),
        Evidence("Count", {"Rows": float(dataset.rows), "Entities": float(count)}),
        handled=folds.kind != "stratified",
    )


def _time_finding(trial: TimeTrial | None, time: str | None) -> list[Finding]:
    chained = f"Each row is scored by a model that knows only earlier '{time}'."
    if trial is None:
        return [Finding("time", "clear", chained, (time,))] if time else []
    evidence = Evidence(
        "ROC-AUC of a quick model",
        {"Shuffled": trial.shuffled, "Past to future": trial.forward},
        0.5,
        "chance",
    )
    figures = (
        f"ROC-AUC is {trial.shuffled:.2f} with rows shuffled and {trial.forward:.2f} in the order "
        f"of '{trial.column}'"
    )
    if not trial.flatters:
        return [
            Finding(
                "time",
                "clear",
                f"{figures}: shuffling does not measurably flatter.",
                (trial.column,),
                evidence,
            )
        ]
    ending = chained if time else "The folds ignore time, so the figures are likely too good."
    return [
        Finding(
            "time",
            "suspect",
            f"{figures}: shuffling flatters. {ending}",
            (trial.column,),
            evidence,
            bool(time),
        )
    ]
