"""What the user says about a file and how to model it."""

from typing import Literal, TypeAlias

from msgspec import Struct

ROW_ORDER = "row order"
SplitChoice: TypeAlias = Literal["auto", "stratified", "group", "time"]


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Immutable, hashable, and checked when it is read from JSON."""


class Reading(Settings, frozen=True):
    """Answers to what a file can leave ambiguous."""

    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None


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


class Sampling(Settings, frozen=True):
    """`ratio` is rare rows per common row after resampling."""

    ratio: float = 1.0
    neighbours: int = 5


class Recipe(Settings, frozen=True):
    """How scores are made from features."""

    model: str = "auto"
    strategy: str = "none"
    sampling: Sampling = Sampling()
