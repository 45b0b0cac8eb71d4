"""A table with its roles settled: the rows in use, their labels, and the features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
import pandas as pd
from msgspec import structs

from cutline.core.arrays import Bools, Floats
from cutline.core.dataset import exports, filters
from cutline.core.dataset.identity import could_be_id, first_copies, is_nearly_unique, names_rows
from cutline.core.dataset.meanings import with_meanings
from cutline.core.dataset.outcome import read_outcome
from cutline.core.dataset.target import guess_target
from cutline.core.dataset.today import TodayColumn, flag_values, hidden_outcomes
from cutline.core.errors import InputError, Remedy, mended_by
from cutline.core.settings import ROW_ORDER, ColumnUse, Roles, ValueList
from cutline.core.tables.columns import numeric_column
from cutline.core.tables.table import Table
from cutline.core.tables.values import has_value

REPEATED_ID = "repeated with the same ID"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`frame` keeps every column, since costs and segments may use any of them.

    `roles` is what the user said; the fields of the same names are what was settled on, and `table`
    has all the rows under the settled types. If the score was a model's confidence in the label
    that it `predicted`, `frame` holds it as a risk.
    """

    table: Table
    frame: pd.DataFrame
    labels: Bools
    target: str
    events: tuple[str, ...]
    roles: Roles
    blank_is_negative: bool = False
    score: str | None = None
    predicted: str | None = None
    weights: Floats | None = None
    weights_note: str = ""
    group: str | None = None
    time: str | None = None
    today: TodayColumn | None = None
    features: tuple[str, ...] = ()
    excluded: Mapping[str, str] = field(default_factory=dict)
    ids: tuple[str, ...] = ()
    rows_left_out: Mapping[str, int] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.labels)

    @property
    def positives(self) -> int:
        return int(self.labels.sum())

    @property
    def positive_label(self) -> str:
        return " or ".join(self.events)

    @property
    def types(self) -> dict[str, str]:
        """Each column's kind, or "id" for one that names a row or an entity."""
        ids = (*self.ids, self.group)
        return {n: "id" if n in ids else kind for n, kind in self.table.schema.kinds.items()}

    def without_rows(self, unwanted: Bools, reason: str) -> "Dataset":
        if not unwanted.any():
            return self
        return replace(
            self,
            frame=self.frame[~unwanted],
            labels=self.labels[~unwanted],
            weights=None if self.weights is None else self.weights[~unwanted],
            rows_left_out={**self.rows_left_out, reason: int(unwanted.sum())},
        )

    def without_columns(self, reasons: Mapping[str, str]) -> "Dataset":
        reasons = {name: why for name, why in reasons.items() if name in self.features}
        features = tuple(name for name in self.features if name not in reasons)
        return replace(self, features=features, excluded={**self.excluded, **reasons})


def assign_roles(
    table: Table, roles: Roles, weights: Floats | None = None, *, may_guess_score: bool = True
) -> Dataset:
    """Settle the types and the outcome, and leave out the rows and columns that cannot be used."""
    roles = spelled_as_in(table, roles)
    typed, wanted, left_out = with_meanings(table, roles), np.ones(len(table.frame), bool), {}
    # A filter may name a value that is read as blank, such as 9999.
    seen = table.frame.assign(**{name: typed.frame[name] for name, _ in roles.types})
    for reason, unwanted in filters.unwanted_rows(seen, roles):
        left_out[reason] = int((wanted & unwanted).sum())
        wanted &= ~unwanted
    if not wanted.any():
        raise InputError("No row passes all the filters.", Remedy("only"), Remedy("except_"))
    frame = typed.frame[wanted] if left_out else typed.frame
    weights = None if weights is None else weights[wanted]
    target = roles.target or guess_target(typed.frame.drop(columns=roles.today or []), roles.score)
    if target in (roles.score, roles.group, roles.time, roles.today):
        raise InputError(
            f"The target '{target}' cannot also be the score, the group, the time or "
            "today's decisions.",
            Remedy("target"),
        )
    outcome = read_outcome(frame[target], roles.events, weights)
    dataset = Dataset(
        typed,
        frame,
        outcome.labels,
        target,
        outcome.events,
        roles,
        outcome.blank_is_negative,
        weights=weights,
        features=tuple(frame.columns.drop(target)),
        rows_left_out=left_out,
    )
    dataset = _with_score(_with_known_outcomes(dataset, outcome.known), may_guess_score)
    dataset = _with_ids(dataset)
    reasons = {n: why for n in dataset.features if (why := _reason_to_exclude(dataset, n))}
    if roles.time == ROW_ORDER and ROW_ORDER not in frame:
        order = {ROW_ORDER: np.arange(float(dataset.rows))}
        dataset = replace(dataset, frame=dataset.frame.assign(**order))
    return dataset.without_columns(reasons)


def spelled_as_in(table: Table, roles: Roles) -> Roles:
    """The roles with the table's own spelling of each column's name."""
    if both := set(map(table.column, roles.keep)) & set(map(table.column, roles.drop)):
        raise InputError(f"The column '{min(both)}' cannot be both kept and dropped.")
    spelled: dict[str, object] = {}
    for role in ("target", "score", "group", "time", "today"):
        if (name := getattr(roles, role)) is not None and (role, name) != ("time", ROW_ORDER):
            with mended_by(Remedy(role)):
                spelled[role] = table.column(name)
    for use in get_args(ColumnUse):
        spelled[use] = tuple(map(table.column, getattr(roles, use)))
    for pairs in ("types", *get_args(ValueList)):
        with mended_by(Remedy(pairs)):
            spelled[pairs] = tuple((table.column(n), value) for n, value in getattr(roles, pairs))
    return structs.replace(roles, **spelled)


def _with_known_outcomes(dataset: Dataset, known: Bools) -> Dataset:
    if name := dataset.roles.today:
        flags = flag_values(dataset.table.frame[name], dataset.roles.today_flags)
        hidden = hidden_outcomes(dataset.frame[name], flags, dataset.labels, known)
        dataset = replace(dataset, today=TodayColumn(name, flags, int(hidden.sum())))
        dataset = dataset.without_rows(hidden, "whose outcome today's action hides")
        known = known[~hidden]
    return dataset.without_rows(~known, "with no label")


def _with_score(dataset: Dataset, may_guess: bool) -> Dataset:
    """The score that was named, or the one in another tool's export."""
    roles, target, score = dataset.roles, dataset.target, dataset.roles.score
    offered = dataset.frame.drop(
        columns=list({*roles.drop, *roles.known_late, roles.today} - {target, score, None})
    )
    if score is None and may_guess:
        score = exports.class_probability(offered, dataset.table.frame[target], dataset.events)
        score = score or exports.confidence_column(offered, target)
    if score is None:
        return dataset
    with mended_by(Remedy("score")):
        scores = numeric_column(dataset.frame[score], "score")
    if predicted := exports.predicted_label(offered, target, score):
        said = offered[predicted]
        scores = exports.as_risk(scores, has_value(said, dataset.events), said.notna().to_numpy())
        dataset = replace(dataset, frame=dataset.frame.assign(**{score: scores}))
    others = tuple(name for name in dataset.features if name != score)
    dataset = replace(dataset, score=score, predicted=predicted, features=others)
    return dataset.without_rows(np.isnan(scores), "with no score")


def _with_ids(dataset: Dataset) -> Dataset:
    """A row that repeats in full is one case entered twice, if the user says that it has an ID."""
    frame, types = dataset.frame, dict(dataset.roles.types)
    numbering = [name for name in dataset.roles.drop if frame[name].is_unique]
    is_copy = first_copies(frame.drop(columns=numbering)) != np.arange(dataset.rows)
    declared = [name for name in dataset.features if types.get(name) == "id"]
    guessed = [
        name
        for name in dataset.features
        if name not in types and could_be_id(frame[name]) and names_rows(frame[name][~is_copy])
    ]
    # An entity's ID says nothing about its rows: one card can pay the same amount twice.
    of_rows = [name for name in declared if is_nearly_unique(frame[name][~is_copy])]
    has_id = frame[of_rows].notna().any(axis=1).to_numpy()
    return replace(dataset, ids=(*declared, *guessed)).without_rows(is_copy & has_id, REPEATED_ID)


def _reason_to_exclude(dataset: Dataset, name: str) -> str | None:
    roles, column = dataset.roles, dataset.frame[name]
    if name == roles.today:
        return "today's decisions, which the model is set against"
    if name in roles.drop:
        return "dropped on request"
    if name in roles.known_late:
        return "marked as known only at or after the outcome"
    if column.isna().all():
        return "empty"
    if column.notna().all() and (column == column.iloc[0]).all():
        return "the same in every row"
    if name in dataset.ids and name not in roles.keep:
        is_declared = (name, "id") in roles.types
        return "an ID" if is_declared else "an ID or free text: nearly every row has its own value"
    return None
