"""Give each column one of three types: number, date or category."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutline.core.arrays import Array, spread
from cutline.core.errors import InputError
from cutline.core.settings import Reading
from cutline.core.tables import dates, numbers
from cutline.core.words import counted

Kind: TypeAlias = Literal["number", "date", "category"]
Column: TypeAlias = "pd.Series[Any]"

SAMPLE = 2_000
MOSTLY = 0.9
LARGEST_EXACT_INTEGER = 2**53


def kind_of(column: Column) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    return "date" if column.dtype.kind == "M" else "number"


def keys_of(labels: Iterable[str]) -> pa.Array:
    """What two spellings of one value share: ' Yes', 'yes' and 'yes.', or 1 and 1.0."""
    text = numbers.tidy(pa.array(labels, pa.string()))
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0*$|([^\d\s.])\.$", r"\1\2")


def key_of(label: object) -> str:
    return str(keys_of([str(label)])[0].as_py())


class Typist:
    """Types a table's columns. It learns the file's habits once, so every block is read alike."""

    def __init__(
        self,
        cells: pa.Table,
        reading: Reading,
        separator: str | None = None,
        kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        self.kinds: dict[str, Kind] = dict(kinds or {})
        self.unread: Counter[str] = Counter()
        spellings: dict[str, numbers.Spelling] = {}
        orders: dict[str, set[str]] = {}
        for name in cells.column_names:
            column = _flat(cells[name])
            if not pa.types.is_string(column.type):
                self.kinds.setdefault(
                    name, "date" if pa.types.is_temporal(column.type) else "number"
                )
                continue
            sample = _filled_sample(column)
            spelling = numbers.Spelling.of(sample)
            kind = self.kinds.setdefault(name, _guess_kind(sample, spelling))
            if kind == "number":
                spellings[name] = spelling
            elif kind == "date":
                orders[name] = dates.possible_orders(numbers.tidy(column.unique()))
        self._reading, self._separator = reading, separator
        self._decimals = _decimal_marks(spellings, reading, separator)
        self._orders = _date_orders(orders, reading)

    def frame(self, cells: pa.Table, notes: list[str]) -> pd.DataFrame:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            typed = list(pool.map(self._typed, cells.column_names, cells.columns))
        notes += [note for _, column_notes in typed for note in column_notes]
        columns = dict(zip(cells.column_names, (values for values, _ in typed), strict=True))
        return pd.DataFrame(columns, copy=False)

    def _typed(self, name: str, cells: pa.ChunkedArray) -> tuple[Any, list[str]]:
        column, kind = _flat(cells), self.kinds[name]
        if kind == "category":
            return _categories(name, column.cast(pa.string()))
        if pa.types.is_temporal(column.type) and kind == "date":
            return column.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False), []
        if not pa.types.is_string(column.type) and kind == "number":
            finite = numbers.finite(column)
            return finite, self._blanked(name, column, finite)
        column = column.cast(pa.string())
        values = self._dates(name, column) if kind == "date" else self._numbers(name, column)
        has_comma = (
            self._decimals.get(name) == "," and pc.any(pc.match_substring(column, ",")).as_py()
        )
        notes = [f"'{name}': read with a decimal comma."] if has_comma else []
        return values, notes + self._blanked(name, column, values)

    def _dates(self, name: str, column: pa.Array) -> Array:
        text = numbers.tidy(column)
        if name not in self._orders:  # The first block did not settle it.
            self._orders |= _date_orders({name: dates.possible_orders(text)}, self._reading)
        return dates.parse(text, self._orders.get(name))

    def _numbers(self, name: str, column: pa.Array) -> Array:
        if self._decimals.get(name) != "," and (values := numbers.plain(column)) is not None:
            return values
        text = numbers.tidy(column)
        if name not in self._decimals:  # The sample held only whole numbers.
            marked = text.filter(pc.match_substring_regex(text, r"[.,]\d")).slice(0, SAMPLE)
            spelling = {name: numbers.Spelling.of(marked)}
            self._decimals |= _decimal_marks(spelling, self._reading, self._separator)
        return numbers.parse(text, self._decimals.get(name, "."))

    def _blanked(self, name: str, column: pa.Array, values: Array) -> list[str]:
        """A note on the cells that held something, but not a value of the column's kind."""
        blank, kind = pd.isna(values), self.kinds[name]
        lost = pc.utf8_trim_whitespace(column.filter(blank).drop_null().cast(pa.string()))
        lost = lost.filter(pc.not_equal(lost, ""))
        if not len(lost):
            return []
        odd = lost.filter(pc.invert(numbers.is_blank(numbers.tidy(lost))))
        if len(odd) > (~blank).sum():
            raise InputError(
                f"The column '{name}' should hold {kind}s, but has cells such as "
                f"'{odd[0].as_py()[:30]}'."
            )
        self.unread[name] += len(odd)
        return [
            f"'{name}': {counted(len(lost), 'cell')} with no {kind}, such as "
            f"'{lost[0].as_py()[:30]}', read as blank."
        ]


def _flat(cells: pa.ChunkedArray) -> pa.Array:
    """One array of numbers, moments or text. Anything else is read through its text."""
    column = cells.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind):
        low, high = (bound.as_py() or 0 for bound in pc.min_max(column).values())
        return column if max(-low, high) < LARGEST_EXACT_INTEGER else column.cast(pa.string())
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().dt.total_seconds())
    if pa.types.is_nested(kind):
        return pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    return column.cast(pa.string())


def _filled_sample(column: pa.Array) -> pa.Array:
    """Tidy, non-blank cells from all over the column, however sparse it is."""
    sample = numbers.tidy(column.take(spread(len(column), SAMPLE)))
    filled = sample.filter(pc.invert(numbers.is_blank(sample)))
    if len(filled) < SAMPLE / 10 < len(column) / 10:
        sample = numbers.tidy(column.unique().slice(0, SAMPLE))
        return sample.filter(pc.invert(numbers.is_blank(sample)))
    return filled


def _guess_kind(sample: pa.Array, spelling: numbers.Spelling) -> Kind:
    if numbers.plain(sample) is None and dates.share(sample) >= MOSTLY:
        return "date"
    # Long digit strings, such as card numbers, would merge as floats.
    if spelling.share < MOSTLY or pc.any(pc.match_substring_regex(sample, r"^\d{16,}$")).as_py():
        return "category"
    # In "0, 1, 2, 3+" the odd one out is a level, not a typing slip.
    odd = round((1 - spelling.share) * len(sample))
    return "category" if odd > 1 and len(sample.unique()) <= 12 else "number"


def _decimal_marks(
    spellings: Mapping[str, numbers.Spelling], reading: Reading, separator: str | None
) -> dict[str, str]:
    """A column's own evidence comes first, then the user's word, then the other columns'."""
    certain = {name: min(found.marks) for name, found in spellings.items() if len(found.marks) == 1}
    habits = set(certain.values())
    for name, spelling in spellings.items():
        example = spelling.depends_on_mark
        if name in certain:
            continue
        if reading.decimal or len(habits) == 1:
            certain[name] = reading.decimal or min(habits)
        elif example and (separator == ";" or habits or (separator != "," and "," in example)):
            raise InputError(
                f"In column '{name}', {example} could have a decimal mark or a thousands "
                "separator. Say which mark is the decimal one (--decimal . or --decimal ,)."
            )
    return certain


def _date_orders(orders: Mapping[str, set[str]], reading: Reading) -> dict[str, str]:
    certain = {name: min(found) for name, found in orders.items() if len(found) == 1}
    habits = set(certain.values())
    for name in (name for name, found in orders.items() if len(found) == 2):
        if not reading.dates and len(habits) != 1:
            raise InputError(
                f"The dates in column '{name}' could have the day or the month first. "
                "Say which (--dates day-first or --dates month-first)."
            )
        certain[name] = reading.dates or min(habits)
    return certain


def _categories(name: str, column: pa.Array) -> tuple[Any, list[str]]:
    """Merge spellings that differ in case or spaces, under the commonest one."""
    raw = column.fill_null("").dictionary_encode()
    raw_codes = raw.indices.to_numpy()
    spellings = pc.utf8_trim_whitespace(raw.dictionary)
    keys = pc.if_else(pc.equal(spellings, ""), None, keys_of(spellings)).dictionary_encode()
    merged = keys.indices.fill_null(-1).to_numpy()
    counts = np.bincount(raw_codes, minlength=len(spellings))
    by_count = np.argsort(-counts, kind="stable")
    found, first = np.unique(merged[by_count], return_index=True)
    chosen = by_count[first[found >= 0]]
    labels = pd.Index(spellings.take(chosen).to_pandas(), dtype="str")
    respelled = int(counts[merged >= 0].sum() - counts[chosen].sum())
    note = (
        f"'{name}': {counted(respelled, 'cell')} matched despite letter case, spaces or a full "
        "stop."
    )
    return pd.Categorical.from_codes(merged[raw_codes], labels), [note] if respelled else []
