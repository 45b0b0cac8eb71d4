"""A table with its roles settled: the rows in use, their labels, and the features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
import pandas as pd
from msgspec import structs

from cutline.core.arrays import Bools, Floats
from cutline.core.dataset.identity import could_be_id, first_copies, names_rows
from cutline.core.dataset.outcome import read_outcome, suggest_target
from cutline.core.errors import InputError, Remedy, mended_by
from cutline.core.settings import ROW_ORDER, ColumnUse, Roles
from cutline.core.tables.columns import numeric_column
from cutline.core.tables.table import Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """`frame` keeps every column, since costs and segments may use any of them.

    `roles` is what the user said; `target`, `group` and `time` are what was settled on.
    """

    frame: pd.DataFrame
    labels: Bools
    target: str
    positive_label: str
    roles: Roles
    weights: Floats | None = None
    weights_note: str = ""
    group: str | None = None
    time: str | None = None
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


REPEATED_ID = "repeated with the same ID"


def assign_roles(table: Table, roles: Roles, weights: Floats | None = None) -> Dataset:
    """Settle the outcome, and leave out the rows and columns that cannot be used."""
    if roles.time == ROW_ORDER and ROW_ORDER not in table.frame:
        dataset = assign_roles(table, structs.replace(roles, time=None), weights)
        frame = dataset.frame.assign(**{ROW_ORDER: np.arange(float(dataset.rows))})
        return replace(dataset, frame=frame, roles=structs.replace(dataset.roles, time=ROW_ORDER))
    roles = _spelled_as_in(table, roles)
    target = roles.target or suggest_target(table)
    if target in (roles.score, roles.group, roles.time):
        raise InputError(
            f"The target '{target}' cannot also be the score, the group or the time.",
            Remedy("target"),
        )
    outcome = read_outcome(table.frame[target], roles.positive, weights)
    others = tuple(name for name in table.frame.columns if name not in (target, roles.score))
    dataset = Dataset(
        table.frame, outcome.labels, target, outcome.positive_label, roles, weights, features=others
    )
    dataset = dataset.without_rows(~outcome.known, "with no label")
    if roles.score:
        with mended_by(Remedy("score")):
            scores = numeric_column(dataset.frame[roles.score], "score")
        dataset = dataset.without_rows(np.isnan(scores), "with no score")
    dataset = _without_repeated_records(dataset)
    reasons = {name: why for name in others if (why := _reason_to_exclude(dataset, name))}
    return dataset.without_columns(reasons)


def _spelled_as_in(table: Table, roles: Roles) -> Roles:
    if both := set(map(table.column, roles.keep)) & set(map(table.column, roles.drop)):
        raise InputError(f"The column '{min(both)}' cannot be both kept and dropped.")
    single = {}
    for role in ("target", "score", "group", "time"):
        if (name := getattr(roles, role)) is not None:
            with mended_by(Remedy(role)):
                single[role] = table.column(name)
    several = {use: tuple(map(table.column, getattr(roles, use))) for use in get_args(ColumnUse)}
    return structs.replace(roles, **single, **several)


def _without_repeated_records(dataset: Dataset) -> Dataset:
    """Find the ID columns. A row that repeats in full, its ID too, is one case entered twice."""
    is_copy = first_copies(dataset.frame) != np.arange(dataset.rows)
    ids = tuple(
        name
        for name in dataset.features
        if could_be_id(dataset.frame[name]) and names_rows(dataset.frame[name][~is_copy])
    )
    if not ids:
        return dataset
    has_id = dataset.frame[list(ids)].notna().any(axis=1).to_numpy()
    return replace(dataset, ids=ids).without_rows(is_copy & has_id, REPEATED_ID)


def _reason_to_exclude(dataset: Dataset, name: str) -> str | None:
    roles, column = dataset.roles, dataset.frame[name]
    if name in roles.drop:
        return "dropped on request"
    if name in roles.known_late:
        return "marked as known only at or after the outcome"
    if column.isna().all():
        return "empty"
    if column.notna().all() and (column == column.iloc[0]).all():
        return "the same in every row"
    if name in dataset.ids and name not in roles.keep:
        return "an ID or free text: nearly every row has its own value"
    return None
