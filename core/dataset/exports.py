"""Recognise another tool's predictions in a table: its labels, probabilities and confidence."""

import re

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats
from cutline.core.dataset import names
from cutline.core.dataset.outcome import class_counts
from cutline.core.tables.columns import Column, key_of, kind_of
from cutline.core.tables.values import has_value

HEAD = 1_000


def is_prediction(frame: pd.DataFrame, name: str, score: str | None) -> bool:
    """Whether the name says so, or the column only repeats what a score beside it says."""
    if names.says(names.PREDICTION, name):
        return True
    place = list(frame.columns).index(name)
    after = [str(other) for other in frame.columns[place + 1 : place + 2]]
    if names.words(name) == "label" and any(_is_confidence(frame[other]) for other in after):
        return True
    beside = [str(other) for other in frame.columns[max(place - 2, 0) : place + 3]]
    scores = [other for other in beside if _are_probabilities(frame[other].head(HEAD))]
    return any(_is_cut_of(frame[name], frame[other]) for other in filter(None, (score, *scores)))


def class_probability(frame: pd.DataFrame, target: Column, events: tuple[str, ...]) -> str | None:
    """The event's column, where each class has one and they add up to 1, such as p0 and p1."""
    columns = {}
    for label in list(class_counts(target))[:10]:
        word = re.compile(rf"(\b|(?<=[a-z])(?=\d)|(?<=^p)){re.escape(names.words(label))}\b")
        found = [n for n in names.named(word, frame.columns) if _are_probabilities(frame[n])]
        if len(found) != 1:
            return None
        columns[label] = found[0]
    sums = frame[list(columns.values())].dropna().sum(axis=1)
    return columns.get(events[0]) if len(events) == 1 and np.allclose(sums, 1, atol=0.011) else None


def confidence_column(frame: pd.DataFrame, target: str) -> str | None:
    """A column that is named as a confidence, and has a predicted label."""
    sure = (name for name in frame.columns if _is_confidence(frame[name]))
    return next((name for name in sure if predicted_label(frame, target, name)), None)


def predicted_label(frame: pd.DataFrame, target: str, score: str) -> str | None:
    """The column of a model's choices, if the score only says how sure it was of each."""
    if not _are_probabilities(frame[score]) or frame[score].min() < 0.5:
        return None
    labels = set(map(key_of, class_counts(frame[target])))
    for name in frame.columns.drop([target, score]):
        column = frame[name]
        if column.head(HEAD).nunique() > 2 or set(map(key_of, class_counts(column))) != labels:
            continue
        if is_prediction(frame, name, None) and not _is_cut_of(column, frame[score]):
            return str(name)
    return None


def as_risk(confidence: Floats, says_event: Bools, says_anything: Bools) -> Floats:
    risk = np.where(says_event, confidence, (1 - confidence).round(12))
    return np.where(says_anything, risk, np.nan)


def _are_probabilities(column: Column) -> bool:
    if kind_of(column) != "number" or not 0 <= column.min() <= column.max() <= 1:
        return False
    return bool((column % 1 > 0).any())


def _is_confidence(column: Column) -> bool:
    is_named = names.says(names.CONFIDENCE, column.name)
    return is_named and _are_probabilities(column) and bool(column.min() >= 0.5)


def _is_cut_of(column: Column, scores: Column) -> bool:
    """Whether the column only says on which side of some threshold the score lies."""
    labels = list(class_counts(column))
    if kind_of(scores) != "number" or len(labels) != 2:
        return False
    one, other = (scores[has_value(column, [label])] for label in labels)
    return bool(one.max() <= other.min() or other.max() <= one.min())
