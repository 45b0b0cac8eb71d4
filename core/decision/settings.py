"""What the user asks: the costs, the limits, and the words to answer in."""

from collections.abc import Mapping
from itertools import chain, count
from typing import Literal, TypeAlias

from msgspec import structs

from cutline.core.errors import InputError
from cutline.core.settings import Settings
from cutline.core.words import number

Amount: TypeAlias = float | str


class Costs(Settings, frozen=True, tag="cells"):
    """The four cells, each a number or the name of a column. A gain is negative.

    Args:
        fn: A miss.
        fp: A false alarm.
        tp: A catch.
        tn: A correct pass.
    """

    fn: Amount
    fp: Amount
    tp: Amount = 0.0
    tn: Amount = 0.0


class ActionCosts(Settings, frozen=True, tag="action"):
    """Costs in plain words. A catch costs the action, plus the miss when the action fails.

    Args:
        miss: What a missed event costs: a number or the name of a column.
        act: What acting on one case costs: a number or the name of a column.
        works: How often acting prevents the loss, from 0 to 1.
    """

    miss: Amount
    act: Amount
    works: float = 1.0


AnyCosts: TypeAlias = Costs | ActionCosts


class Constraints(Settings, frozen=True):
    """Limits on the flags.

    Args:
        max_flagged: The capacity, over the scored rows, or per the volume if there is one.
        max_share: The capacity as a share of the cases.
        min_recall: The least share of the events to catch.
        min_precision: The least share of the flags that must be right.
    """

    max_flagged: int | None = None
    max_share: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None


class Wording(Settings, frozen=True):
    """The words and the scale of the sentences.

    Args:
        currency: Such as "$" or "EUR".
        cases: What the rows are, such as "customers".
        action: What is done to a flagged one, such as "call".
        volume: Figures are told per this many cases.
        period: When that many come, such as "a month".
    """

    currency: str = ""
    cases: str = "cases"
    action: str = "flag"
    volume: int | None = None
    period: str = ""

    def money(self, amount: float, *, exact: bool = False) -> str:
        figure = f"{abs(amount):,.12g}" if exact else number(abs(amount))
        if self.currency and "." in figure and not exact and abs(amount) >= 0.1:
            figure = f"{abs(amount):.2f}"
        sign = "-" if amount < 0 else ""
        if self.currency.isalpha():
            return f"{sign}{figure} {self.currency}"
        return f"{sign}{self.currency}{figure}"

    def scale(self, rows: float) -> float:
        return self.volume / rows if self.volume else 1.0

    def span(self, rows: float) -> str:
        if self.volume:
            return f"per {self.volume:,} {self.cases} {self.period}".strip()
        return f"on these {rows:,.0f} {self.cases}"


class DecisionSettings(Settings, frozen=True):
    """`threshold` overrides the search. `base_rate` is the event's share in production.

    `today_threshold` is where the score is cut now. `ranges` are for costs that are unsure: each a
    field of `costs`, with its least and its most.
    """

    costs: AnyCosts
    constraints: Constraints = Constraints()
    threshold: float | Literal["nobody"] | None = None
    base_rate: float | None = None
    wording: Wording = Wording()
    today_threshold: float | None = None
    ranges: tuple[tuple[str, float, float], ...] = ()

    def with_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> "DecisionSettings":
        """These costs are unsure, and figures are told at the middle of their ranges."""
        if unknown := set(ranges) - set(self.costs.__struct_fields__):
            raise InputError(f"These costs have no '{min(unknown)}' to give a range for.")
        middles = {name: round((low + high) / 2, 12) for name, (low, high) in ranges.items()}
        spans = tuple((name, float(min(ends)), float(max(ends))) for name, ends in ranges.items())
        return structs.replace(self, costs=structs.replace(self.costs, **middles), ranges=spans)

    @property
    def open_ranges(self) -> dict[str, tuple[float, float]]:
        """Those that still hold: a cost that was set since to a figure of its own is sure."""
        return {
            name: (low, high)
            for name, low, high in self.ranges
            if low < high and getattr(self.costs, name, None) == round((low + high) / 2, 12)
        }

    @classmethod
    def of(
        cls,
        costs: "AnyCosts | DecisionSettings",
        constraints: Constraints | None = None,
        threshold: float | Literal["nobody"] | None = None,
        base_rate: float | None = None,
        wording: Wording | None = None,
    ) -> "DecisionSettings":
        """From costs, or from other settings, with whatever else is given put in."""
        settings = costs if isinstance(costs, DecisionSettings) else cls(costs)
        return structs.replace(
            settings,
            constraints=constraints or settings.constraints,
            threshold=settings.threshold if threshold is None else threshold,
            base_rate=settings.base_rate if base_rate is None else base_rate,
            wording=wording or settings.wording,
        )


class Scenario(Settings, frozen=True):
    name: str
    question: DecisionSettings


def pinned(
    scenarios: tuple[Scenario, ...], name: str, settings: DecisionSettings
) -> tuple[Scenario, ...]:
    """With one more, under a name that no other has."""
    taken = {scenario.name for scenario in scenarios}
    if name:
        names = chain([name], (f"{name} ({copy})" for copy in count(2)))
    else:
        names = chain(f"Scenario {place}" for place in count(len(scenarios) + 1))
    return (*scenarios, Scenario(next(each for each in names if each not in taken), settings))
