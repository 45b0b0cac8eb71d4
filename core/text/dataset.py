"""What was read, what is used, and what was left out."""

import numpy as np

from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds
from cutline.core.tables.columns import Column
from cutline.core.tables.schema import ColumnSchema
from cutline.core.words import counted, either, number, percent, quoted


def description(data: Dataset, folds: Folds, model: str | None) -> str:
    """`model` is the fitted model's title, once there is one."""
    opening = (
        f"In {data.positives:,} of {data.rows:,} rows "
        f"({percent(data.positives / data.rows)}), '{data.target}' is {either(data.events)}."
    )
    if data.score:
        return f"{opening} The scores come ready, from '{data.score}'."
    judged = {
        "stratified": "rows it has not seen",
        "group": f"entities ('{data.group}') it has not seen",
        "time": f"rows that come later by '{data.time}'",
    }
    return (
        f"{opening} {model or 'The model'} uses {counted(len(data.features), 'column')}, and is "
        f"judged on {judged[folds.kind]}."
    )


def notes(data: Dataset, scored_rows: int) -> list[str]:
    """Everything that was changed or left out on the way from the file to the scored rows."""
    told = [*data.table.notes]
    told += [f"Left out {counted(n, 'row')} {why}." for why, n in data.rows_left_out.items()]
    if data.blank_is_negative:
        told.append(f"'{data.target}': a blank means no.")
    if today := data.today:
        acted = either(today.flags) if today.flags else "no value"
        told.append(f"'{today.name}': {acted} is taken to mean that a case is acted on today.")
    if data.score and not data.roles.score:
        told.append(f"'{data.score}': it looks like another model's scores, so nothing is fitted.")
    if data.predicted:
        told.append(
            f"'{data.score}': it is the confidence in '{data.predicted}', and was turned into the "
            f"risk of {either(data.events)}."
        )
    if unscored := data.rows - scored_rows:
        told.append(
            f"The earliest {counted(unscored, 'row')} only train the model, so are not in the "
            "totals."
        )
    return [*told, *filter(None, [data.weights_note]), *unkept_notes(data)]


def unkept_notes(data: Dataset) -> list[str]:
    """The columns that were asked for, and are left out all the same."""
    return [
        f"'{name}' is left out although you asked to use it: {data.excluded[name]}."
        for name in data.roles.keep
        if name in data.excluded
    ]


def use_of(data: Dataset, column: str) -> str:
    """For a column that is no feature by its role, or because nothing is fitted."""
    roles = {data.target: "The outcome", data.score: "The score", data.predicted: "The prediction"}
    roles[data.roles.today] = "Today's decisions"
    return roles.get(column, "For costs and segments")


def changes_of_use(data: Dataset, column: str) -> list[str]:
    """Why the column is left out, and which rows were left out for its values."""
    why = None if data.score else data.excluded.get(column)
    rows = (
        f"Left out {counted(count, 'row')} {reason}."
        for reason, count in data.rows_left_out.items()
        if reason.startswith(f"where '{column}' ")
    )
    return [*([f"Left out: {why}."] if why else []), *rows]


def about(schema: ColumnSchema, column: Column) -> str:
    """Such as "0.5 to 80 · decimal comma · in kg · 12 blank"."""
    blank = len(column) - column.count()
    parts = [
        _values(schema, column),
        "decimal comma" if schema.decimal == "," else "",
        f"in {schema.unit}" if schema.unit else "",
        (schema.date_order or "").replace("-", " "),
        f"{blank:,} blank" if blank else "",
    ]
    return " · ".join(filter(None, parts))


def _values(schema: ColumnSchema, column: Column) -> str:
    if schema.kind == "category":
        levels = column.value_counts().index  # In the order of the picture's bars.
        return quoted(level[:24] for level in levels[:4]) + (
            f" and {len(levels) - 4:,} rarer" if len(levels) > 4 else ""
        )
    if schema.kind == "date":
        return " to ".join(str(np.datetime64(int(days // 1), "D")) for days in schema.range or ())
    ends = schema.range or ()
    return " to ".join(f"{end:.0f}" if 1000 <= end < 2200 else number(end) for end in ends)
