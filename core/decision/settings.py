"""What the user asks: the costs, the limits, and the words to answer in."""

from collections.abc import Mapping
from itertools import chain, count
from typing import Literal, TypeAlias

from msgspec import structs

from cutline.core.errors import InputError
from cutline.core.settings import Settings
from cutline.core.words import number

Amount: TypeAlias = float | str
Period: TypeAlias = Literal["day", "week", "month"]
# One for each action after the first, where None leaves it unused.
Threshold: TypeAlias = float | Literal["nobody"] | tuple[float | None, ...]

MOST_TIERS = 5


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


class Tier(Settings, frozen=True):
    """One of several actions. A cost is a number or the name of a column.

    Args:
        name: What is done, such as "review".
        if_event: What it costs on a real case.
        if_not: What it costs on any other.
        capacity: The most cases that can get it, counted as `max_flagged` is.
        works: How often it prevents the loss. Otherwise a miss is paid for as well.
    """

    name: str
    if_event: Amount
    if_not: Amount
    capacity: int | None = None
    works: float = 1.0


class TierCosts(Settings, frozen=True, tag="tiers"):
    """Several actions.

    Args:
        fn: What a real case costs if nothing is done.
        tiers: The actions, for ever riskier cases.
        tn: What any other case costs if nothing is done.
    """

    fn: Amount
    tiers: tuple[Tier, ...]
    tn: Amount = 0.0

    def __post_init__(self) -> None:
        structs.force_setattr(self, "tiers", tuple(self.tiers))
        names = [tier.name.strip().casefold() for tier in self.tiers]
        if not 0 < len(names) <= MOST_TIERS:
            raise InputError(f"Give from 1 to {MOST_TIERS} actions, not {len(names)}.")
        if len({*names, "", "pass"}) < len(names) + 2:
            raise InputError("Each action needs a name of its own, and 'pass' is doing nothing.")


AnyCosts: TypeAlias = Costs | ActionCosts | TierCosts


def tiers_of(costs: AnyCosts) -> tuple[Tier, ...]:
    return costs.tiers if isinstance(costs, TierCosts) else ()


def cells_of(costs: AnyCosts) -> dict[str, Amount]:
    """Every amount by name. A tier's are such as "review.if_not"."""
    cells = {name: x for name, x in structs.asdict(costs).items() if name != "tiers"}
    for tier in tiers_of(costs):
        parts = ("if_event", "if_not", *(["works"] if tier.works != 1 else []))
        cells |= {f"{tier.name}.{part}": getattr(tier, part) for part in parts}
    return cells


def with_cells(costs: AnyCosts, cells: Mapping[str, Amount]) -> AnyCosts:
    """With these amounts changed, which are named as by `cells_of`."""
    changes: dict[str, object] = {name: x for name, x in cells.items() if "." not in name}
    if isinstance(costs, TierCosts):
        parts = [(*name.rpartition(".")[::2], amount) for name, amount in cells.items()]
        changes["tiers"] = tuple(
            structs.replace(tier, **{part: x for name, part, x in parts if name == tier.name})
            for tier in costs.tiers
        )
    return structs.replace(costs, **changes)


class Constraints(Settings, frozen=True):
    """Limits on the flags.

    Args:
        max_flagged: The capacity, over the scored rows, or per the volume if there is one.
        max_share: The capacity as a share of the cases.
        min_recall: The least share of the events to catch.
        min_precision: The least share of the flags that must be right.
        each: "day", "week" or "month": `max_flagged` and the tiers' capacities hold in every such
            period of the time column.
        staff: How many people the capacity stands for, to tell what one more would be worth.
    """

    max_flagged: int | None = None
    max_share: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    each: Period | None = None
    staff: int | None = None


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
    threshold: Threshold | None = None
    base_rate: float | None = None
    wording: Wording = Wording()
    today_threshold: float | tuple[float | None, ...] | None = None
    ranges: tuple[tuple[str, float, float], ...] = ()

    def with_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> "DecisionSettings":
        """These costs are unsure, and figures are told at the middle of their ranges."""
        if unknown := set(ranges) - set(cells_of(self.costs)):
            raise InputError(f"These costs have no '{min(unknown)}' to give a range for.")
        middles = {name: round((low + high) / 2, 12) for name, (low, high) in ranges.items()}
        spans = tuple((name, float(min(ends)), float(max(ends))) for name, ends in ranges.items())
        return structs.replace(self, costs=with_cells(self.costs, middles), ranges=spans)

    @property
    def open_ranges(self) -> dict[str, tuple[float, float]]:
        """Those that still hold: a cost that was set since to a figure of its own is sure."""
        return {
            name: (low, high)
            for name, low, high in self.ranges
            if low < high and cells_of(self.costs).get(name) == round((low + high) / 2, 12)
        }

    @classmethod
    def of(
        cls,
        costs: "AnyCosts | DecisionSettings",
        constraints: Constraints | None = None,
        threshold: Threshold | None = None,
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
