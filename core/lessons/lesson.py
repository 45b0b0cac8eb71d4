"""What a lesson is, and what it shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cutline.core.errors import InputError


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    values: tuple[float, ...]
    default: float


@dataclass(frozen=True)
class Number:
    label: str
    value: float
    format: str = ".3f"

    @property
    def text(self) -> str:
        return format(self.value, self.format)


@dataclass(frozen=True)
class Bars:
    """`misleading` and `honest` map each bar's name to its value."""

    measure: str
    misleading: Mapping[str, float]
    honest: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Lines:
    """The first series is the misleading one. Each is a pair of x and y values."""

    x: str
    y: str
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    log_x: bool = False
    marks: Mapping[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Points:
    """Panels of rows with `x`, `y` and `kind`. `path` is a line to draw over them."""

    panels: Mapping[str, pd.DataFrame]
    path: Sequence[Sequence[float]] = ()


Picture: TypeAlias = Bars | Lines | Points


@dataclass(frozen=True, eq=False)
class Shown:
    misleading: Number
    honest: Number
    picture: Picture
    caption: str
    figures: dict[str, float]


@dataclass(frozen=True, eq=False)
class Lesson:
    """`compute` takes the draw, then the controls by name. `page` checks this on real data."""

    title: str
    topic: str
    question: str
    compute: Callable[..., Shown]
    controls: tuple[Control, ...]
    takeaway: str
    page: str

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def snippet(self) -> str:
        return (Path(__file__).parent / "snippets" / f"{self.name}.txt").read_text("utf-8")

    def run(self, draw: int = 0, /, **settings: float | str) -> Shown:
        """Draw 0 is the reference set-up."""
        controls = {control.name: control for control in self.controls}
        if not 0 <= draw < 10**9:
            raise InputError(f"The draw must be a whole number from 0 up, not {draw}.")
        chosen = {name: control.default for name, control in controls.items()}
        for name, value in settings.items():
            if name not in controls:
                raise InputError(
                    f"This lesson has no control '{name}'. It has {', '.join(controls)}."
                )
            allowed = {str(each): each for each in controls[name].values}
            if str(value) not in allowed:
                raise InputError(f"'{name}' can be {', '.join(allowed)}, not '{value}'.")
            chosen[name] = allowed[str(value)]
        return _computed(self.compute, draw, tuple(chosen.items()))


@lru_cache(maxsize=256)
def _computed(
    compute: Callable[..., Shown], draw: int, settings: tuple[tuple[str, float], ...]
) -> Shown:
    from cutline.core.models.workers import on_one_thread

    return on_one_thread(lambda: compute(draw, **dict(settings)))
