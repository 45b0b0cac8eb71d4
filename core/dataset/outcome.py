"""Which column is the outcome, and which of its values is the rare event."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats
from cutline.core.errors import InputError, Remedy
from cutline.core.tables.columns import Column, key_of, keys_of, kind_of
from cutline.core.tables.numbers import BLANKS
from cutline.core.tables.table import Table
from cutline.core.words import quoted

OUTCOME_NAME = re.compile(
    r"^y$|target|label|class|outcome|churn|fraud|default.*(pay|month)|failure|cancer|disease|event",
    re.IGNORECASE,
)
MOST_CLASSES = 1_000
AFFIRMATIVE = ("1", "yes", "y", "true", "t", "positive", "bad")


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each row, whether it is positive and whether it has a label at all."""

    positive_label: str
    labels: Bools
    known: Bools


def class_counts(column: Column) -> dict[str, int]:
    """The labels and how often they occur, commonest first."""
    counts = column.value_counts().head(MOST_CLASSES + 1)
    named = {
        key_of(label) if kind_of(column) == "number" else str(label): int(count)
        for label, count in counts[counts > 0].items()
    }
    # Beside two real labels "N/A" is a blank; in "None" and "Fraud" it is a label.
    real = {label: count for label, count in named.items() if key_of(label) not in BLANKS}
    return real if len(real) >= 2 and "none" not in map(key_of, named) else named


def suggest_target(table: Table) -> str:
    """A two-valued column: the last one that is named like an outcome, or else the last."""
    names = [
        str(name)
        for name, column in table.frame.items()
        if column.head(1000).nunique() <= 4 and len(class_counts(column)) == 2
    ]
    if not names:
        raise InputError(
            "No column has exactly two values. Name the outcome column.", Remedy("target")
        )
    return ([name for name in names if OUTCOME_NAME.search(name)] or names)[-1]


def has_label(column: Column, label: str) -> Bools:
    codes, values = pd.factorize(column)
    keys = keys_of([str(value) for value in values]).to_numpy(zero_copy_only=False)
    return np.isin(codes, np.flatnonzero(keys == key_of(label)))


def is_labelled(column: Column) -> Bools:
    is_text = kind_of(column) == "category"
    return (column.isin(class_counts(column)) if is_text else column.notna()).to_numpy()


def read_outcome(column: Column, positive: str | None, weights: Floats | None = None) -> Outcome:
    counts = class_counts(column)
    if len(counts) < 2:
        found = "".join(f"all {count:,} rows are '{label}'" for label, count in counts.items())
        raise InputError(
            f"The target '{column.name}' needs two classes, but {found or 'it is empty'}."
        )
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"The target '{column.name}' has over {MOST_CLASSES:,} values, so it is not an "
            "outcome with classes."
        )
    if positive is None:
        if len(counts) > 2:
            raise InputError(
                f"The target '{column.name}' has {len(counts):,} values: {quoted(counts)}. "
                "Say which one is the event; it is then set against the rest.",
                Remedy("positive"),
            )
        cases = counts if weights is None else {c: weights @ has_label(column, c) for c in counts}
        positive = min(counts, key=lambda c: (cases[c], key_of(c) not in AFFIRMATIVE, key_of(c)))
    label = next((label for label in counts if key_of(label) == key_of(positive)), None)
    if label is None:
        raise InputError(
            f"The target '{column.name}' has no value '{positive}'. It has {quoted(counts)}.",
            Remedy("positive"),
        )
    return Outcome(label, has_label(column, label), is_labelled(column))
