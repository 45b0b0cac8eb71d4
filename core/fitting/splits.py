"""Folds that keep the rare class spread out, entities together, and the future out of the past."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from cutline.core.arrays import SEED, Bools, Floats, Ints
from cutline.core.errors import InputError
from cutline.core.words import counted

FOLDS = 5
TRAINING_ONLY = -1
SplitKind: TypeAlias = Literal["stratified", "group", "time"]


@dataclass(frozen=True, eq=False)
class Split:
    """Each row's fold. `groups` numbers the rows that are not independent of each other."""

    kind: SplitKind
    fold: Ints
    groups: Ints | None = None
    times: Floats | None = None

    def training(self, fold: int) -> Bools:
        return np.asarray(self.fold < fold if self.kind == "time" else self.fold != fold)

    def validation(self, fold: int) -> Bools:
        return np.asarray(self.fold == fold)

    @property
    def scored(self) -> Bools:
        """The earliest block of a time split has no past to be scored from."""
        return np.asarray(self.fold != TRAINING_ONLY)

    def take(self, rows: Bools | Ints) -> "Split":
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return Split(self.kind, self.fold[rows], groups, times)

    def inner(self, labels: Bools) -> "Split":
        """A fresh split of these rows that obeys the same groups and order."""
        if self.times is not None:
            return by_time(self.times, self.groups)
        groups = np.arange(len(labels)) if self.groups is None else self.groups
        return by_group(labels, groups)


def stratified(labels: Bools, first_copies: Ints | None = None) -> Split:
    """The default folds, with each copy of a row moved to the fold of the first."""
    from sklearn.model_selection import StratifiedKFold

    check_counts(labels)
    fold = np.empty(len(labels), dtype=np.int8)
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=SEED)
    for number, (_, rows) in enumerate(splitter.split(labels, labels)):
        fold[rows] = number
    if first_copies is None:
        return Split("stratified", fold)
    moved = Split("stratified", fold[first_copies], first_copies)
    if _empty_fold(moved, labels) is None:
        return moved
    return Split("stratified", by_group(labels, first_copies).fold, first_copies)


def by_group(labels: Bools, groups: Ints) -> Split:
    """Deal whole groups to the folds and back again, those with the most positives first."""
    sizes, positives = np.bincount(groups), np.bincount(groups, labels)
    order = np.lexsort((np.random.default_rng(SEED).random(len(sizes)), -sizes, -positives))
    turn = np.arange(len(sizes)) % (2 * FOLDS)
    fold = np.empty(len(sizes), dtype=np.int8)
    fold[order] = np.minimum(turn, 2 * FOLDS - 1 - turn)
    return Split("group", fold[groups], groups)


def by_time(times: Floats, groups: Ints | None = None) -> Split:
    """Six blocks in time order, each scored from those before it. Equal times stay together."""
    ordered = np.sort(times)
    starts = ordered[np.arange(1, FOLDS + 1) * len(times) // (FOLDS + 1)]
    distinct = np.unique(ordered)
    if len(distinct) > FOLDS:  # A crowded timestamp must not leave a block empty.
        steps = np.arange(1, FOLDS + 1)
        slack = np.clip(np.searchsorted(distinct, starts) - steps, 0, len(distinct) - FOLDS - 1)
        starts = distinct[np.maximum.accumulate(slack) + steps]
    fold = np.searchsorted(starts, times, side="right") - 1
    return Split("time", fold.astype(np.int8), groups, times)


def check_counts(labels: Bools) -> None:
    positives = int(labels.sum())
    if min(positives, len(labels) - positives) < FOLDS:
        raise InputError(
            f"There are {counted(positives, 'positive row')} and "
            f"{counted(len(labels) - positives, 'negative row')}. At least {FOLDS} of each are "
            f"needed, so that each of the {FOLDS} folds has one."
        )


def checked(split: Split, labels: Bools) -> Split:
    check_counts(labels)
    fold = _empty_fold(split, labels)
    if fold is None:
        return split
    rows = split.validation(fold)
    place = (
        f"time block {fold + 2} of {FOLDS + 1}"
        if split.kind == "time"
        else f"fold {fold + 1} of {FOLDS}"
    )
    raise InputError(
        f"In the {split.kind} split, {place} has {counted(int(labels[rows].sum()), 'positive')} "
        f"among {counted(int(rows.sum()), 'row')}, and each needs both classes. The "
        f"{labels.sum():,} positives fall in too few "
        f"{'periods' if split.kind == 'time' else 'groups'}. "
        "Add data, or ignore the structure (--split stratified), which may flatter the score."
    )


def _empty_fold(split: Split, labels: Bools) -> int | None:
    for fold in range(TRAINING_ONLY if split.kind == "time" else 0, FOLDS):
        inside = labels[split.validation(fold)]
        if inside.all() or not inside.any():
            return fold
    return None
