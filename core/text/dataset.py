"""What was read, what is used, and what was left out."""

import numpy as np

from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds
from cutline.core.tables.schema import ColumnSchema
from cutline.core.words import counted, number, percent, quoted


def description(data: Dataset, folds: Folds, model: str | None) -> str:
    """`model` is the fitted model's title, once there is one."""
    opening = (
        f"In {data.positives:,} of {data.rows:,} rows "
        f"({percent(data.positives / data.rows)}), '{data.target}' is '{data.positive_label}'."
    )
    if data.roles.score:
        return f"{opening} The scores come ready, from '{data.roles.score}'."
    judged = {
        "stratified": "rows it has not seen",
        "group": f"entities ('{data.group}') it has not seen",
        "time": f"rows that come later by '{data.time}'",
    }
    return (
        f"{opening} {model or 'The model'} uses {counted(len(data.features), 'column')}, and is "
        f"judged on {judged[folds.kind]}."
    )


def row_notes(data: Dataset, scored_rows: int) -> list[str]:
    notes = [f"Left out {counted(n, 'row')} {why}." for why, n in data.rows_left_out.items()]
    if unscored := data.rows - scored_rows:
        notes.append(
            f"The earliest {counted(unscored, 'row')} only train the model, so are not in the "
            "totals."
        )
    return notes


def unkept_notes(data: Dataset) -> list[str]:
    """The columns that were asked for, and are left out all the same."""
    return [
        f"'{name}' is left out although you asked to use it: {data.excluded[name]}."
        for name in data.roles.keep
        if name in data.excluded
    ]


def use_of(data: Dataset, column: str) -> str:
    if column in (data.target, data.roles.score):
        return "the outcome" if column == data.target else "the score"
    if data.roles.score:
        return "free for costs and segments"
    return f"left out: {data.excluded[column]}" if column in data.excluded else "used by the model"


def read_as(column: ColumnSchema) -> str:
    """Such as "number, decimal comma, in kg"."""
    parts: list[str] = [column.kind]
    if column.decimal == ",":
        parts.append("decimal comma")
    if column.unit:
        parts.append(f"in {column.unit}")
    if column.date_order:
        parts.append(column.date_order.replace("-", " "))
    return ", ".join(parts)


def values_of(column: ColumnSchema) -> str:
    """The column's range, or its first few levels."""
    if column.range is None:
        return quoted(column.levels, 4)
    if column.kind == "date":
        return " to ".join(str(np.datetime64(int(days // 1), "D")) for days in column.range)
    return " to ".join(map(number, column.range))
