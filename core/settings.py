"""What the user says about a file and how to model it."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

from msgspec import Struct, structs

from cutline.core.errors import InputError

ROW_ORDER = "row order"
SplitChoice: TypeAlias = Literal["auto", "stratified", "group", "time"]
ColumnUse: TypeAlias = Literal["drop", "keep", "known_late"]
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

    `time` may be `ROW_ORDER`, for a file that is in time order but has no date.
    """

    target: str | None = None
    positive: str | None = None
    score: str | None = None
    lower_is_riskier: bool = False
    group: str | None = None
    time: str | None = None
    split: SplitChoice = "auto"
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    known_late: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.split not in get_args(SplitChoice):
            raise InputError(
                f"There is no split '{self.split}'. Choose auto, stratified, group or time."
            )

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
        taken = {role: None for role in ("score", "group", "time") if getattr(self, role) == target}
        return structs.replace(self, target=target, positive=None, **taken)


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
