"""Folds that keep the rare class spread out, entities together, and the future out of the past."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import xxhash
from propcache import cached_property

from cutline.core.arrays import SEED, Bools, Floats, Ints
from cutline.core.errors import InputError, Remedy
from cutline.core.words import counted

N_SPLITS = 5
SplitKind: TypeAlias = Literal["stratified", "group", "time"]


@dataclass(frozen=True, eq=False)
class Folds:
    """Train and test pairs, as one mask over the rows for each pair. No row is tested twice.

    `groups` numbers the rows that are not independent of each other, and `times` orders them.
    """

    train: Bools
    test: Bools
    groups: Ints | None = None
    times: Floats | None = None
    kind: SplitKind = "stratified"

    @classmethod
    def of(cls, pairs: Iterable[tuple[Ints, Ints]], rows: int) -> "Folds":
        """From pairs of row numbers, such as a scikit-learn splitter yields."""
        listed = list(pairs)
        train, test = np.zeros((2, len(listed), rows), dtype=bool)
        for fold, (fitted, held_out) in enumerate(listed):
            train[fold, fitted] = test[fold, held_out] = True
        if (train & test).any() or test.sum(axis=0, dtype=np.int16).max() > 1:
            raise InputError("Each row may be tested once, in a fold that does not train on it.")
        return cls(train, test)

    def __len__(self) -> int:
        return len(self.test)

    def __iter__(self) -> Iterator[tuple[Bools, Bools]]:
        return zip(self.train, self.test, strict=True)

    @cached_property
    def tested(self) -> Bools:
        """The earliest block of a time split has no past, and so is in no test set."""
        return np.asarray(self.test.any(axis=0))

    @cached_property
    def digest(self) -> str:
        digest = xxhash.xxh3_128(repr((self.kind, self.test.shape)).encode())
        for part in (self.train, self.test, self.groups, self.times):
            digest.update(b"none" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def take(self, rows: Bools | Ints) -> "Folds":
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            train=self.train.take(numbers, axis=1),
            test=self.test.take(numbers, axis=1),
            groups=None if self.groups is None else self.groups[numbers],
            times=None if self.times is None else self.times[numbers],
        )

    def stacked(self) -> "Folds":
        """The pairs that train on tested rows, and so can learn a rule from out-of-fold scores."""
        usable = (self.train & self.tested).any(axis=1)
        if not usable.any():
            raise InputError("No fold has out-of-fold scores to learn a threshold from.")
        if usable.all():
            return self
        return replace(self, train=self.train[usable], test=self.test[usable])

    def completed(self) -> "Folds":
        """With one more pair, in which the rows that are in no test set are judged by the rest."""
        train, test = np.vstack([self.train, self.tested]), np.vstack([self.test, ~self.tested])
        return replace(self, train=train, test=test)

    def inner(self, labels: Bools) -> "Folds":
        """Fresh folds of these rows that obey the same groups and order."""
        if self.times is not None:
            return by_time(self.times, self.groups)
        return by_group(labels, np.arange(len(labels)) if self.groups is None else self.groups)

    def holdout(self, labels: Bools, parts: int) -> Bools:
        """About one part in so many, to check a fit on the rest: the latest rows, or whole groups.

        With too few rows of a class to spare any, it is all of them.
        """
        rows = np.arange(len(labels))
        choices = (
            *([] if self.times is None else [self.times > np.quantile(self.times, 1 - 1 / parts)]),
            by_group(labels, rows if self.groups is None else self.groups, parts).test[0],
        )
        usable = (
            held for held in choices if all(map(_has_both_classes, (labels[held], labels[~held])))
        )
        return next(usable, np.ones(len(labels), dtype=bool))


def stratified(labels: Bools, first_copies: Ints | None = None, n_splits: int = N_SPLITS) -> Folds:
    """scikit-learn's shuffled, stratified folds, with each copy of a row in that of the first."""
    from sklearn.model_selection import StratifiedKFold

    check_counts(labels, n_splits)
    splitter = StratifiedKFold(n_splits, shuffle=True, random_state=SEED)
    folds = Folds.of(splitter.split(labels, labels), len(labels))
    if first_copies is None:
        return folds
    moved = replace(folds.take(first_copies), groups=first_copies)
    if all(_has_both_classes(labels[test]) for test in moved.test):
        return moved
    return replace(by_group(labels, first_copies, n_splits), kind="stratified")


def by_group(labels: Bools, groups: Ints, n_splits: int = N_SPLITS) -> Folds:
    """Deal whole groups to the folds and back again, those with the most positives first."""
    sizes, positives = np.bincount(groups), np.bincount(groups, labels)
    order = np.lexsort((np.random.default_rng(SEED).random(len(sizes)), -sizes, -positives))
    turn = np.arange(len(sizes)) % (2 * n_splits)
    fold = np.empty(len(sizes), dtype=np.intp)
    fold[order] = np.minimum(turn, 2 * n_splits - 1 - turn)
    test = fold[groups] == np.arange(n_splits)[:, None]
    return Folds(~test, test, groups, kind="group")


def by_time(times: Floats, groups: Ints | None = None, n_splits: int = N_SPLITS) -> Folds:
    """Blocks in time order, each but the first tested after those before it. Ties stay together."""
    ordered, steps = np.sort(times), np.arange(1, n_splits + 1)
    starts = ordered[steps * len(times) // (n_splits + 1)]
    distinct = np.unique(ordered)
    if len(distinct) > n_splits:  # A crowded timestamp must not leave a block empty.
        slack = np.clip(np.searchsorted(distinct, starts) - steps, 0, len(distinct) - n_splits - 1)
        starts = distinct[np.maximum.accumulate(slack) + steps]
    block = np.searchsorted(starts, times, side="right")
    return Folds(block < steps[:, None], block == steps[:, None], groups, times, "time")


def check_counts(labels: Bools, n_splits: int = N_SPLITS) -> None:
    positives = int(labels.sum())
    if min(positives, len(labels) - positives) < n_splits:
        raise InputError(
            f"There are {counted(positives, 'positive row')} and "
            f"{counted(len(labels) - positives, 'negative row')}. At least {n_splits} of each are "
            f"needed, so that each of the {n_splits} folds has one."
        )


def checked(folds: Folds, labels: Bools) -> Folds:
    """The same folds, if each part of the rows has both classes."""
    check_counts(labels, len(folds))
    in_time = folds.kind == "time"
    parts = [~folds.tested, *folds.test] if in_time else list(folds.test)
    for place, rows in enumerate(parts, start=1):
        if not _has_both_classes(inside := labels[rows]):
            raise InputError(
                f"In the {folds.kind} split, {'time block' if in_time else 'fold'} {place} of "
                f"{len(parts)} has {counted(int(inside.sum()), 'positive')} among "
                f"{counted(len(inside), 'row')}, and each needs both classes. The "
                f"{labels.sum():,} positives fall in too few {'periods' if in_time else 'groups'}. "
                "Add data, or shuffle the rows instead, which may flatter the score.",
                Remedy("split", ("stratified",)),
            )
    return folds


def _has_both_classes(labels: Bools) -> bool:
    return bool(labels.any() and not labels.all())
