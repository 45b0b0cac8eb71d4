"""What the user says about a file and how to model it."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, get_args

from msgspec import Struct, field, structs

from cutline.core.errors import InputError, Remedy

ROW_ORDER = "row order"
SplitChoice: TypeAlias = Literal["auto", "stratified", "group", "time"]
ColumnUse: TypeAlias = Literal["drop", "keep", "known_late"]
ColumnType: TypeAlias = Literal["number", "category", "date", "id"]
ValueList: TypeAlias = Literal["missing", "only", "except_"]
ColumnValues: TypeAlias = tuple[tuple[str, str], ...]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["day-first", "month-first"]


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Immutable, hashable, and checked when it is read from JSON."""


class Reading(Settings, frozen=True):
    """Answers to what a file can leave ambiguous.

    Args:
        sheet: The workbook's sheet. By default, the largest.
        decimal: The decimal mark, for a number such as 1,234.
        dates: Whether 01/02/2024 is "day-first" or "month-first".
        encoding: A text file's encoding, such as "cp1250". By default, it is detected.
    """

    sheet: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None


class Roles(Settings, frozen=True):
    """What the columns mean. Whatever is left open is worked out from the data.

    `time` may be `ROW_ORDER`, for a file that is in time order but has no date. `types`, `missing`,
    `only` and `except_` are pairs of a column and a value, where "" is a blank. `today` holds past
    decisions, of which `today_flags` mean acting.
    """

    target: str | None = None
    positive: str | tuple[str, ...] | None = None
    score: str | None = None
    lower_is_riskier: bool = False
    group: str | None = None
    time: str | None = None
    split: SplitChoice = "auto"
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    known_late: tuple[str, ...] = ()
    types: ColumnValues = ()
    missing: ColumnValues = ()
    only: ColumnValues = ()
    except_: ColumnValues = field(default=(), name="except")
    today: str | None = None
    today_flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.split not in get_args(SplitChoice):
            raise InputError(
                f"There is no split '{self.split}'. Choose auto, stratified, group or time."
            )
        for _, kind in self.types:
            if kind not in get_args(ColumnType):
                raise InputError(
                    f"There is no type '{kind}'. Choose number, category, date or id.",
                    Remedy("types"),
                )

    @property
    def events(self) -> tuple[str, ...]:
        """The outcome's values that were named as the event."""
        return (self.positive,) if isinstance(self.positive, str) else self.positive or ()

    def with_values(
        self, setting: ValueList | Literal["types"], column: str, values: Iterable[str]
    ) -> "Roles":
        """One column's entries in a list of pairs are replaced by these values."""
        others = [pair for pair in getattr(self, setting) if pair[0] != column]
        return structs.replace(self, **{setting: (*others, *((column, each) for each in values))})

    def with_use(self, use: ColumnUse | None, names: Iterable[str]) -> "Roles":
        """These columns get this use, or none. A column has one at most, so it leaves its last."""
        names = tuple(names)
        lists = {
            each: tuple(name for name in getattr(self, each) if name not in names)
            for each in get_args(ColumnUse)
        }
        if use:
            lists[use] += names
        return structs.replace(self, **lists)

    def with_target(self, target: str | None) -> "Roles":
        """Another outcome. All that was said of the other columns stays."""
        taken = {
            role: None
            for role in ("score", "group", "time", "today")
            if getattr(self, role) == target
        }
        return structs.replace(self, target=target, positive=None, **taken)


def by_column(pairs: ColumnValues) -> dict[str, tuple[str, ...]]:
    columns: dict[str, tuple[str, ...]] = {}
    for name, value in pairs:
        columns[name] = (*columns.get(name, ()), value)
    return columns


def as_texts(given: object) -> tuple[str, ...]:
    """One value or several, as a caller gives them. None is a blank."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values: Iterable[object] = given if several else [given]  # type: ignore[assignment]
    return tuple("" if value is None else str(value) for value in values)


def as_pairs(given: Mapping[str, object] | ColumnValues | None) -> ColumnValues:
    if isinstance(given, str):
        raise InputError(
            f"Give columns with their values, as in {{'region': 'North'}}, not '{given}'."
        )
    items = given.items() if isinstance(given, Mapping) else given or ()
    return tuple((str(name), text) for name, values in items for text in as_texts(values) or [""])


class Sampling(Settings, frozen=True):
    """How a strategy resamples.

    Args:
        ratio: Rare rows per common row afterwards, above 0 and at most 1.
        neighbours: How many SMOTE and its kin choose from.
    """

    ratio: float = 1.0
    neighbours: int = 5


class ModelSettings(Settings, frozen=True):
    """How scores are made from features."""

    model: str = "auto"
    strategy: str = "none"
    sampling: Sampling = Sampling()
