"""What the user asks: the costs, the limits, and the words to answer in."""

from typing import Literal, TypeAlias

from cutline.core.settings import Settings
from cutline.core.words import number

Amount: TypeAlias = float | str


class Costs(Settings, frozen=True, tag="cells"):
    """What a miss, a false alarm, a catch and a correct pass cost: a number or a column each."""

    fn: Amount
    fp: Amount
    tp: Amount = 0.0
    tn: Amount = 0.0


class ActionCosts(Settings, frozen=True, tag="action"):
    """The same in plain words: what a miss costs, what acting costs, how often acting works."""

    miss: Amount
    act: Amount
    works: float = 1.0


AnyCosts: TypeAlias = Costs | ActionCosts


class Constraints(Settings, frozen=True):
    """`max_flagged` counts the scored rows, or the stated volume if there is one."""

    max_flagged: int | None = None
    max_share: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None


class Wording(Settings, frozen=True):
    """With a `volume`, figures are told per that many cases `period`, such as "a month"."""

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

    def scale(self, rows: int) -> float:
        return self.volume / rows if self.volume else 1.0

    def span(self, rows: int) -> str:
        if self.volume:
            return f"per {self.volume:,} {self.cases} {self.period}".strip()
        return f"on these {rows:,} {self.cases}"


class Question(Settings, frozen=True):
    """`threshold` overrides the search. `base_rate` is the event's share in production."""

    costs: AnyCosts
    constraints: Constraints = Constraints()
    threshold: float | Literal["nobody"] | None = None
    base_rate: float | None = None
    wording: Wording = Wording()


class Scenario(Settings, frozen=True):
    name: str
    question: Question
