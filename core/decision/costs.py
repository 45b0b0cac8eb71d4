"""The cost matrix: what each action costs for each class, with cost columns looked up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from msgspec import structs

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.dataset.dataset import Dataset
from cutline.core.decision.settings import (
    ActionCosts,
    Amount,
    AnyCosts,
    Costs,
    TierCosts,
    cells_of,
    with_cells,
)
from cutline.core.errors import InputError
from cutline.core.stats.curve import PerRow
from cutline.core.tables.columns import find_column, numeric_column
from cutline.core.words import counted, number

LARGEST_COST = 1e15
TITLES = {
    "fn": "a miss",
    "fp": "a false alarm",
    "tp": "a catch",
    "tn": "a correct pass",
    "miss": "a miss",
    "act": "acting",
    "works": "how often acting works",
}


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """The cost of each action, in order of rising risk, if the event happens and if it does not.

    A cell is one number or one for each row, and a gain is negative. The first action is the one
    for the safest cases; a case that gets any other is flagged.
    """

    if_event: tuple[PerRow, ...]
    if_not: tuple[PerRow, ...]
    actions: tuple[str, ...] = ("pass", "flag")

    @classmethod
    def of(cls, amounts: Mapping[str, PerRow]) -> "CostMatrix":
        """From the amounts of any form of costs, by name."""
        if names := [name.removesuffix(".if_not") for name in amounts if name.endswith(".if_not")]:
            miss = amounts["fn"]
            unprevented = (
                (1 - amounts[key]) * miss if (key := f"{name}.works") in amounts else 0.0
                for name in names
            )
            if_event = (
                amounts[f"{name}.if_event"] + x for name, x in zip(names, unprevented, strict=True)
            )
            if_not = (amounts[f"{name}.if_not"] for name in names)
            return cls((miss, *if_event), (amounts["tn"], *if_not), ("pass", *names))
        if "miss" not in amounts:
            return cls((amounts["fn"], amounts["tp"]), (amounts["tn"], amounts["fp"]))
        miss, act, works = amounts["miss"], amounts["act"], amounts["works"]
        return cls((miss, act + (1 - works) * miss), (0.0, act))

    @property
    def miss(self) -> PerRow:
        """What the first action costs beyond the last, for an event."""
        return self.if_event[0] - self.if_event[-1]

    @property
    def alarm(self) -> PerRow:
        """What the last action costs beyond the first, for a case with no event."""
        return self.if_not[-1] - self.if_not[0]

    @property
    def steps(self) -> list[tuple[PerRow, PerRow]]:
        """What each later action costs beyond the one before it, if event and if not."""
        cells = zip(self.if_event, self.if_not, strict=True)
        return [(high[0] - low[0], high[1] - low[1]) for low, high in pairwise(cells)]

    @property
    def is_monotone(self) -> bool:
        """Whether no case without the event is ever cheaper under a later action."""
        return all(np.min(if_not) >= 0 for _, if_not in self.steps)

    def take(self, rows: Ints) -> "CostMatrix":
        if_event, if_not = (
            tuple(cell[rows] if isinstance(cell, np.ndarray) else cell for cell in cells)
            for cells in (self.if_event, self.if_not)
        )
        return CostMatrix(if_event, if_not, self.actions)

    def price(self, labels: Bools, actions: Array | int) -> Floats:
        """What each row costs under its action, which is given by its place in `actions`."""
        cells = (*self.if_not, *self.if_event)
        cell = actions + np.int8(len(self.actions)) * labels
        if any(isinstance(each, np.ndarray) for each in cells):
            return np.asarray(np.choose(cell, [np.asarray(each, dtype=float) for each in cells]))
        return np.asarray(np.array(cells, dtype=float).take(cell))

    def expected_gains(self, risk: Floats) -> Floats:
        """A row for each later action: its expected saving over the first (Elkan, 2001)."""
        (fn, *if_event), (tn, *if_not) = self.if_event, self.if_not
        cells = zip(if_event, if_not, strict=True)
        return np.array([risk * (fn - tp) - (1 - risk) * (fp - tn) for tp, fp in cells])

    def best_actions(self, risk: Floats, prices: Sequence[float] = ()) -> tuple[Floats, Ints]:
        """Each row's best later action, after its gain. Scarce ones are charged their `prices`."""
        gains = self.expected_gains(risk) - np.reshape(prices or 0.0, (-1, 1))
        return gains.max(axis=0), (gains.argmax(axis=0) + 1).astype(np.int8)

    def offering(self, offered: Ints) -> "CostMatrix":
        """Two actions: the first, and for each row the one that it is offered."""
        if_event, if_not = (
            self.price(np.full(len(offered), side), offered) for side in (True, False)
        )
        return CostMatrix((self.if_event[0], if_event), (self.if_not[0], if_not))

    def averaged(self, labels: Bools, weights: Floats | None = None) -> Costs:
        """The first and last actions' cells, each averaged over the class that it applies to."""

        def mean(cell: PerRow, rows: Bools) -> float:
            if not isinstance(cell, np.ndarray):
                return float(cell)
            return float(np.average(cell[rows], weights=None if weights is None else weights[rows]))

        return Costs(
            fn=mean(self.if_event[0], labels),
            fp=mean(self.if_not[-1], ~labels),
            tp=mean(self.if_event[-1], labels),
            tn=mean(self.if_not[0], ~labels),
        )


def title_of(cell: str) -> str:
    """What the amount of this name is the cost of."""
    tier, _, part = cell.rpartition(".")
    if not tier:
        return TITLES[cell]
    titles = {"if_event": "'{}' on a real case", "if_not": "'{}' on any other"}
    return titles.get(part, "how often '{}' works").format(tier)


def cost_columns(costs: AnyCosts) -> list[str]:
    return [amount for amount in cells_of(costs).values() if isinstance(amount, str)]


def amounts_of(costs: AnyCosts, frame: pd.DataFrame | None) -> dict[str, PerRow]:
    return {name: _looked_up(name, amount, frame) for name, amount in cells_of(costs).items()}


def cost_matrix(
    costs: AnyCosts,
    frame: pd.DataFrame | None = None,
    labels: Bools | None = None,
    weights: Floats | None = None,
) -> CostMatrix:
    """Single rows may not be worth acting on, but on average a mistake must not be the cheaper.

    Costs that name a column need the `frame` that holds it, and those rows' `labels`.
    """
    matrix = CostMatrix.of(amounts_of(costs, frame))
    if labels is None:
        (fn, tp), (tn, fp) = matrix.if_event, matrix.if_not
    else:
        fn, fp, tp, tn = structs.astuple(matrix.averaged(labels, weights))
    if fn < tp:
        raise InputError(
            f"A miss ({number(float(fn))}) costs less than a catch ({number(float(tp))}), so "
            "acting could never pay, even on a real case. Check the costs; a gain is a negative "
            "cost."
        )
    if fp < tn:
        raise InputError(
            f"A false alarm ({number(float(fp))}) costs less than a correct pass "
            f"({number(float(tn))}), so flagging everyone would always win. Check the costs; a "
            "gain is a negative cost."
        )
    return matrix


def restated(costs: AnyCosts, data: Dataset) -> tuple[AnyCosts, bool]:
    """The nearest costs in the other form, and whether they are the same for every row."""
    before = CostMatrix.of(amounts_of(costs, data.frame))
    average = before.averaged(data.labels)
    fn, fp, tp = float(average.fn), float(average.fp), float(average.tp)
    other: AnyCosts
    assert not isinstance(costs, TierCosts)
    if isinstance(costs, ActionCosts):
        other = Costs(costs.miss, costs.act, costs.act if costs.works == 1 else round(tp, 9))
    else:
        works = 1.0 if costs.tp == costs.fp or not fn else round(1 - (tp - fp) / fn, 12)
        other = ActionCosts(costs.fn, costs.fp, min(max(works, 0.0), 1.0))
    after = CostMatrix.of(amounts_of(other, data.frame))
    cells = zip(before.if_event + before.if_not, after.if_event + after.if_not, strict=True)
    return other, all(np.allclose(old, new, rtol=1e-9, atol=1e-9) for old, new in cells)


def edited(costs: AnyCosts, numbers: Mapping[str, float], data: Dataset) -> AnyCosts:
    """With these plain numbers changed, even if they were typed just before a switch of form."""

    def changed(form: AnyCosts) -> AnyCosts:
        plain = [name for name, x in cells_of(form).items() if not isinstance(x, str)]
        return with_cells(form, {name: numbers[name] for name in plain if name in numbers})

    if numbers.keys() <= cells_of(costs).keys() or isinstance(costs, TierCosts):
        return changed(costs)
    try:
        as_typed = changed(restated(costs, data)[0])
        switched, is_same = restated(as_typed, data)
    except InputError:
        return costs
    return switched if is_same else as_typed


def _looked_up(name: str, amount: Amount, frame: pd.DataFrame | None) -> PerRow:
    if not isinstance(amount, str):
        if not abs(amount) <= LARGEST_COST:
            raise InputError(
                f"The cost of {title_of(name)} must be a finite number below 1e15, not {amount}."
            )
        if name.endswith("works") and not 0 <= amount <= 1:
            raise InputError(
                f"How often acting works must be from 0% to 100%, not {100 * amount:g}%."
            )
        return float(amount)
    try:
        column = find_column([] if frame is None else frame.columns, amount)
    except InputError as error:
        raise InputError(
            f"The cost of {title_of(name)} is neither a number nor a column. {error}"
        ) from error
    assert frame is not None
    values = numeric_column(frame[column], "cost")
    if blank := int(np.isnan(values).sum()):
        raise InputError(
            f"The cost column '{column}' is blank in {counted(blank, 'row')}. "
            "Fill in every cell, or give a number instead."
        )
    return values
