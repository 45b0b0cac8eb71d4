"""What a policy knows of the columns that it reads. It is all aggregate: no row can be had back."""

import math
import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from msgspec import Struct
from propcache import cached_property

from cutline.core.arrays import Bools, Floats
from cutline.core.models.features import LEAST_ROWS, Feature
from cutline.core.settings import DateOrder, DecimalMark
from cutline.core.tables.columns import Column, Kind, as_numbers, as_text, key_of, keys_of
from cutline.core.tables.numbers import BLANKS
from cutline.core.tables.schema import ColumnSchema
from cutline.core.tables.values import value_counts
from cutline.core.tables.vocabulary import YES, Vocabulary

Label: TypeAlias = bool | int | float | str

# A number is of another size from this many times the typical one, or that much less.
OTHER_SIZE = 5


class Sizes(Struct, frozen=True, array_like=True):
    """Of a column's numbers other than 0, without their signs. `typical` is the geometric mean.

    At most a tenth of them are below `small`, and at most a tenth above `large`.
    """

    small: float
    typical: float
    large: float
    largest: float

    @classmethod
    def of(cls, values: Floats) -> "Sizes | None":
        sizes = np.abs(values[np.abs(values) > 0])
        if len(sizes) < LEAST_ROWS:
            return None
        typical, (low, high) = np.exp(np.log(sizes).mean()), np.quantile(sizes, [0.1, 0.9])
        ends = min(low, typical / OTHER_SIZE), typical, max(high, typical * OTHER_SIZE)
        small, typical, large = (float(f"{end:.3g}") for end in ends)
        return cls(small, typical, large, _rounded_up(sizes.max()))


def _rounded_up(size: float) -> float:
    step = 10.0 ** (math.floor(math.log10(size)) - 1)
    return float(f"{math.ceil(size / step - 1e-9) * step:.3g}")


class Input(Struct, frozen=True, omit_defaults=True):
    """How a column was spelled in the study, and what it held. A spelling of None is open.

    `blank`, `unknown` (in none of a category's levels), `negative` and `midnight` are shares of
    the cells; the last two only where they say something. `span` is in days since 1970.
    """

    name: str
    kind: Kind
    is_needed: bool = True
    decimal: DecimalMark | None = None
    unit: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    blank: float = 0.0
    unknown: float = 0.0
    negative: float | None = None
    midnight: float | None = None
    sizes: Sizes | None = None
    is_whole: bool = False
    is_probability: bool = False
    span: tuple[float, float] | None = None
    has_zone: bool | None = None

    @classmethod
    def of(
        cls, schema: ColumnSchema, column: Column, features: Sequence[Feature], *, is_score: bool
    ) -> "Input":
        """`features` are those that are made of this column."""
        name, missing, blank = schema.name, schema.missing, float(column.isna().mean())
        if schema.kind == "category":
            if not features:  # Another model's predicted label.
                return cls(name, "category", missing=missing, blank=blank)
            says_nothing = np.isin(keys_of(column.cat.categories).to_pylist(), BLANKS)
            if says_nothing.sum() == 1:  # A blank may then stand for that word.
                blank += float(column.isin(column.cat.categories[says_nothing]).mean())
            codes, others = features[0].values(column.to_frame()), len(features[0].levels)
            unknown = float(np.mean((codes == others) & column.notna()))
            return cls(name, "category", missing=missing, blank=blank, unknown=unknown)
        values = as_numbers(column)
        values = values[~np.isnan(values)]
        if schema.kind == "date":
            has_hour = any(feature.part == "hour" for feature in features)
            return cls(
                name,
                "date",
                date_order=schema.date_order,
                missing=missing,
                blank=blank,
                midnight=float((values % 1 == 0).mean()) if has_hour else None,
                has_zone=schema.has_zone if has_hour else None,
                span=(values.min().item() // 30 * 30, (values.max().item() // 30 + 1) * 30),
            )
        return cls(
            name,
            "number",
            decimal=schema.decimal or ".",
            unit=schema.unit or "",
            missing=missing,
            blank=blank,
            negative=float(np.mean(values < 0) / (np.mean(values != 0) or 1)),
            sizes=Sizes.of(values),
            is_whole=bool((values % 1 == 0).all()),
            is_probability=is_score and bool(((values >= 0) & (values <= 1)).all()),
        )


class Labels(Struct, frozen=True, dict=True):
    """The outcome's values: the `events`, and the `others` that were seen often enough to keep.

    `classes` are what a classifier answers, first for no event and then for the event.
    """

    events: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    classes: tuple[Label, Label] = (0, 1)

    @classmethod
    def of(cls, events: tuple[str, ...], outcomes_of_the_rest: Column) -> "Labels":
        counts = value_counts(outcomes_of_the_rest)
        others = tuple(label for label, count in counts.items() if count >= LEAST_ROWS)
        if outcomes_of_the_rest.hasnans:
            return cls(events, ("", *others, *(["no"] if key_of(events[0]) in YES else [])))
        if len(events) > 1 or len(counts) > 1:
            return cls(events, others)
        return cls(events, others, typed_pair(others[0], events[0]))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(keys_of([*self.events, *self.others]).to_pylist(), blanks_alike=False)

    def read(self, cells: pa.Array) -> tuple[Bools, Bools]:
        """Whether each cell says the event, and whether it is a known outcome at all."""
        distinct = as_text(cells).fill_null("").dictionary_encode()
        keys = self._vocabulary.keys(distinct.dictionary.to_pylist())
        codes = self._vocabulary.codes(keys)[distinct.indices.to_numpy()]
        return codes < len(self.events), codes < len(self.events) + len(self.others)


def typed_pair(other: str, event: str) -> tuple[Label, Label]:
    """The two labels as pandas reads them from a file."""
    keys = key_of(other), key_of(event)
    if set(keys) == {"true", "false"}:
        return keys[0] == "true", keys[1] == "true"
    if all(re.fullmatch(r"-?\d+", key) for key in keys):
        return int(keys[0]), int(keys[1])
    if all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in keys):
        return float(keys[0]), float(keys[1])
    return other, event
