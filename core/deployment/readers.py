"""Read one column as the policy knows it. No cell's value depends on another cell.

A reader also keeps count of what it met, from which the contract is judged.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Array, Bools, Floats
from cutline.core.deployment.inputs import Input, Labels
from cutline.core.settings import DateOrder, DecimalMark, Reading
from cutline.core.tables import dates, numbers
from cutline.core.tables.columns import as_text, flat
from cutline.core.tables.values import without_values
from cutline.core.tables.vocabulary import NO, YES, Vocabulary

Marks: TypeAlias = dict[str, Bools]

# What the study had more often than this is nothing unusual.
USUAL_SHARE = 0.01
FAR = 10
EXAMPLES = 4
_BLANKS = frozenset(numbers.BLANKS)
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


def _mask(condition: pa.Array) -> Bools:
    return np.asarray(condition.fill_null(False).to_numpy(zero_copy_only=False))


@dataclass(eq=False)
class Reader:
    """`shown` counts the cells that have only one reading, by the spelling that it takes, and
    `guessed` those that have two, by the spelling that they were given."""

    input: Input
    reading: Reading
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    shown: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str] = field(default_factory=Counter)

    def settle(self, cells: pa.ChunkedArray) -> bool:
        """Take from these cells a spelling that the study left open. False if more are needed."""
        return True

    def read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        """The values, and the rows that are unusual, by what is unusual about them."""
        self.counts["rows"] += len(cells)
        remaining = without_values(cells, self.input.missing)
        self.counts["listed"] += remaining.null_count - cells.null_count
        return self._read(remaining)

    def _read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        raise NotImplementedError

    def _count(self, what: str, rows: Bools) -> int:
        self.counts[what] += (count := int(np.count_nonzero(rows)))
        return count

    def _quote(self, what: str, cells: list[str]) -> None:
        self.examples[what] = list(dict.fromkeys([*self.examples.get(what, []), *cells]))[:EXAMPLES]

    def _blanks(self, cells: pa.Array, values: Floats, listed: Bools | None) -> Marks:
        """Count the cells that gave no value. Those that are `listed` as missing become blank."""
        lost = np.isnan(values)
        if lost.any():
            text = as_text(cells.filter(lost))
            odd = text.filter(pc.invert(numbers.is_blank(numbers.tidy(text))))
            self.counts["unreadable"] += len(odd)
            self._quote("unreadable", odd.slice(0, 100).to_pylist())
        if listed is not None:
            self._count("listed", listed)
            values[listed], lost = np.nan, lost | listed
        is_unusual = self._count("blank", lost) and self.input.blank < USUAL_SHARE
        return {f"no {self.input.kind}": lost} if is_unusual else {}


@dataclass(eq=False)
class NumberReader(Reader):
    mark: DecimalMark | None = None
    log_sum: float = 0.0
    least: float = np.inf
    most: float = -np.inf

    def __post_init__(self) -> None:
        self.mark = self.reading.decimal or self.input.decimal

    def settle(self, cells: pa.ChunkedArray) -> bool:
        if self.mark is None:
            marks = numbers.Spelling.of(numbers.tidy(as_text(flat(cells.slice(0, 2_000))))).marks
            self.mark = "," if marks == {","} else "."
        return True

    def _read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        values = numbers.finite(cells) if is_number else self._from_text(as_text(cells))
        listed = None
        if self.input.missing:
            listed = np.isin(values, numbers.listed(self.input.missing))
        return values, self._blanks(cells, values, listed) | self._sized(values)

    def _from_text(self, text: pa.Array) -> Floats:
        may_group = self.mark == "," or self.input.is_whole
        is_doubtful = may_group and pc.any(pc.match_substring_regex(text, _THOUSANDS)).as_py()
        if not is_doubtful and (plain := numbers.plain(text)) is not None:
            if may_group:
                self.shown["."] += int(np.count_nonzero(plain % 1 > 0))
            return plain
        distinct = text.fill_null("").dictionary_encode()
        codes = distinct.indices.to_numpy()
        return np.asarray(
            self._spelled(numbers.tidy(distinct.dictionary), np.bincount(codes))[codes]
        )

    def _spelled(self, text: pa.Array, repeats: Array) -> Floats:
        """By the study's decimal mark, or by the other where only that makes sense."""
        own: DecimalMark = self.mark or "."
        other: DecimalMark = "," if own == "." else "."
        unit = self.input.unit
        if unit is None:
            unit = numbers.Spelling.of(text.slice(0, 2_000)).unit
        values, marked = (
            numbers.parse(text, own, unit).values,
            _mask(pc.match_substring_regex(text, r"[.,]\d")),
        )
        doubtful = marked & (
            np.isnan(values) | _mask(pc.match_substring_regex(text, r"[.,]\d{3}\b"))
        )
        second = np.full(len(values), np.nan)
        if doubtful.any():
            second[doubtful] = numbers.parse(text.filter(doubtful), other, unit).values
        is_ambiguous, only_other = np.abs(values - second) > 0, np.isnan(values) & ~np.isnan(second)
        switched = np.zeros_like(marked)
        if not self.reading.decimal:
            switched = is_ambiguous & self._prefers_second(np.abs(values), np.abs(second))
            self.guessed[own] += int(repeats @ (is_ambiguous & ~switched))
            self.guessed[other] += int(repeats @ switched)
            self.shown[own] += int(repeats @ (marked & ~np.isnan(values) & ~is_ambiguous))
            self.shown[other] += int(repeats @ only_other)
            self._quote("ambiguous", text.filter(is_ambiguous).slice(0, 1).to_pylist())
        values = np.where(switched | only_other, second, values)
        if self.input.is_whole and (not self.input.sizes or self.input.sizes.largest == 1):
            for truth, words in enumerate((NO, YES)):
                values[_mask(pc.is_in(text, pa.array(words)))] = truth
        return values

    def _prefers_second(self, first: Floats, second: Floats) -> Bools:
        """8.995 is thousands if the study's mark or its whole numbers say so, and they can be."""
        reach = FAR * self.input.sizes.largest if self.input.sizes else np.inf
        is_thousands = ((first > second) | self.input.is_whole) & (np.fmax(first, second) <= reach)
        return np.asarray(is_thousands == (second > first))

    def _sized(self, values: Floats) -> Marks:
        self.least = np.fmin.reduce(values, initial=self.least)
        self.most = np.fmax.reduce(values, initial=self.most)
        if (known := self.input.sizes) is None:
            return {}
        every = np.abs(values)
        sizes = every[every > 0]
        self.counts["sized"] += len(sizes)
        self.log_sum += float(np.log(sizes).sum())
        marks = {}
        if self._count("negative", values < 0) and self.input.negative == 0:
            marks["negative"] = values < 0
        self._count("small", sizes < known.small)
        self._count("above typical", sizes > known.typical)
        self._count("large", sizes > known.large)
        if self._count("above largest", sizes > known.largest):
            self._count("far", sizes > FAR * known.largest)
            if (beyond := every > 2 * known.largest).any():
                marks["far beyond the study's values"] = beyond
        return marks


@dataclass(eq=False)
class DateReader(Reader):
    order: DateOrder | None = None

    def __post_init__(self) -> None:
        self.order = self.reading.dates or self.input.date_order

    def settle(self, cells: pa.ChunkedArray) -> bool:
        if self.order or not pa.types.is_string((text := flat(cells)).type):
            return True
        if dates.plain(text) is not None:
            return True
        orders = dates.possible_orders(numbers.tidy(text.unique()))
        self.order = min(orders) if len(orders) == 1 else None
        return len(orders) < 2

    def _read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        if self.input.has_zone is not None:
            self.counts["zoned"] += dates.in_a_zone(cells)
        if pa.types.is_temporal(cells.type):
            moments = cells.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
        elif (moments := dates.plain(text := as_text(cells))) is None:
            moments = self._spelled(numbers.tidy(text))
        values, listed = dates.as_days(moments), None
        if self.input.missing:
            listed = np.isin(moments, dates.listed(self.input.missing))
        marks = self._blanks(cells, values, listed)
        usual, at_midnight = self.input.midnight, values % 1 == 0
        if usual is not None and self._count("midnight", at_midnight) and usual < USUAL_SHARE:
            marks["no time of day"] = at_midnight
        return values, marks

    def _spelled(self, text: pa.Array) -> Array:
        """In the study's order, or in the other where only that makes a date."""
        clues, ambiguous = dates.order_clues(text)
        if not self.reading.dates:
            self.shown.update({order: int(cells.sum()) for order, cells in clues.items()})
            self.guessed[self.order or "no order"] += int(ambiguous.sum())
            self._quote("ambiguous", text.filter(ambiguous).slice(0, 1).to_pylist())
        month_first = clues["month-first"] | (ambiguous & (self.order == "month-first"))
        moments = np.empty(len(text), "datetime64[us]")
        for order in clues:
            if (rows := month_first == (order == "month-first")).any():
                moments[rows] = dates.parse(text.filter(rows), order)[0]
        return moments


@dataclass(eq=False)
class CategoryReader(Reader):
    levels: tuple[str, ...] = ()
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary(()))

    def _read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        distinct = as_text(cells).fill_null("").dictionary_encode()
        texts, rows = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
        keys = self.vocabulary.keys(texts)
        if self.input.missing:  # Cells that are numbers were not blanked as text.
            listed = self.vocabulary.keys(self.input.missing)
            keys = ["" if key in listed else key for key in keys]
        codes, marks = self.vocabulary.codes(keys), {}
        # A word such as "none" that the study had is a value like any other.
        blank = np.array([not k or (k in _BLANKS and k not in self.vocabulary) for k in keys])
        unknown = (codes == len(self.levels)) & ~blank
        if blank.any() and self._count("blank", blank[rows]) and self.input.blank < USUAL_SHARE:
            marks["blank"] = blank[rows]
        if unknown.any():
            self._count("unknown", unknown[rows])
            self._quote("unknown", [texts[place] for place in np.flatnonzero(unknown)[:EXAMPLES]])
            if self.input.unknown < USUAL_SHARE:
                marks["new or rare value"] = unknown[rows]
        return codes[rows].astype(float), marks


@dataclass(eq=False)
class LabelReader(Reader):
    """Another model's predicted label: 1 for the event, 0 for another, and otherwise blank."""

    labels: Labels = field(default_factory=Labels)

    def _read(self, cells: pa.Array) -> tuple[Floats, Marks]:
        is_event, known = self.labels.read(cells)
        values = np.where(known, is_event, np.nan)
        return values, self._blanks(cells, values, None)
