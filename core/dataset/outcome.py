"""Which of the outcome's values make up the rare event."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.core.dataset import names
from cutline.core.errors import InputError, Remedy
from cutline.core.tables.columns import Column, key_of, kind_of
from cutline.core.tables.numbers import BLANKS
from cutline.core.tables.values import MOST_CLASSES, has_value, value_counts
from cutline.core.tables.vocabulary import NO, YES
from cutline.core.words import counted, quoted

AFFIRMATIVE = (*YES, "positive", "bad")


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each row, whether it is positive and whether it has a label at all."""

    events: tuple[str, ...]
    labels: Bools
    known: Bools
    blank_is_negative: bool


def class_counts(column: Column) -> dict[str, int]:
    """The labels and how often they occur, commonest first."""
    named = value_counts(column)
    if kind_of(column) != "category" or len(named) > MOST_CLASSES:
        return named
    # Beside two real labels "N/A" is a blank; in "None" and "Fraud" it is a label.
    real = {label: count for label, count in named.items() if key_of(label) not in BLANKS}
    return real if len(real) >= 2 and "none" not in map(key_of, named) else named


def is_labelled(column: Column) -> Bools:
    is_text = kind_of(column) == "category"
    return (column.isin(class_counts(column)) if is_text else column.notna()).to_numpy()


def read_outcome(column: Column, events: tuple[str, ...], weights: Floats | None = None) -> Outcome:
    """Without `events`, the rarer of two values is the event.

    If they are all the values that there are, a blank is the other class.
    """
    counts = class_counts(column)
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"The target '{column.name}' has over {MOST_CLASSES:,} values, so it is not an "
            "outcome with classes.",
            Remedy("target"),
        )
    labels = _as_spelled(column, events, counts) or (_rarer(column, counts, weights),)
    is_event, blank_is_negative = has_value(column, labels), len(labels) == len(counts)
    if is_event.all():
        raise InputError(
            f"The target '{column.name}' needs two classes, but all {len(column):,} rows are "
            f"{quoted(labels)}.",
            Remedy("target"),
            Remedy("positive"),
        )
    known = np.ones_like(is_event) if blank_is_negative else is_labelled(column)
    return Outcome(labels, is_event, known, blank_is_negative)


def _as_spelled(column: Column, events: tuple[str, ...], counts: dict[str, int]) -> tuple[str, ...]:
    spellings = {key_of(label): label for label in counts}
    if unknown := [event for event in events if key_of(event) not in spellings]:
        raise InputError(
            f"The target '{column.name}' has no value '{unknown[0]}'. It has "
            f"{quoted(counts) or 'none'}.",
            Remedy("positive"),
        )
    return tuple(dict.fromkeys(spellings[key_of(event)] for event in events))


def _rarer(column: Column, counts: dict[str, int], weights: Floats | None) -> str:
    if not counts:
        raise InputError(
            f"The target '{column.name}' needs two classes, but it is empty.", Remedy("target")
        )
    if len(counts) == 1 and column.hasnans:
        raise InputError(
            f"The target '{column.name}' needs two classes, but it is {quoted(counts)} in "
            f"{counted(column.count(), 'row')} and blank in the rest. If a blank means no, say "
            f"that {quoted(counts)} is the event.",
            Remedy("positive", tuple(counts)),
        )
    if len(counts) > 2:
        raise InputError(
            f"The target '{column.name}' has {len(counts):,} values: {quoted(counts)}. "
            "Say which are the event; they are then set against the rest.",
            Remedy("positive"),
        )
    cases = counts if weights is None else {c: weights @ has_value(column, [c]) for c in counts}
    rarer, *others = sorted(
        counts, key=lambda c: (cases[c], key_of(c) not in AFFIRMATIVE, key_of(c))
    )
    if others and key_of(rarer) in NO and names.says(names.HARM, column.name):
        raise InputError(
            f"In '{column.name}' the rarer value is '{rarer}', which sounds like no event. Which "
            "value is the event?",
            Remedy("positive", (*others, rarer)),
        )
    return rarer
