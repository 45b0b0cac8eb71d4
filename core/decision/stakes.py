"""Costs as numbers: the four cells, checked, with columns looked up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from msgspec import structs

from cutline.core.arrays import Bools, Floats
from cutline.core.decision.question import ActionCosts, Amount, AnyCosts, Costs
from cutline.core.errors import InputError
from cutline.core.tables.dataset import numeric_column
from cutline.core.tables.table import find_column
from cutline.core.words import counted, number

Cell: TypeAlias = float | Floats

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
class Stakes:
    fn: Cell
    fp: Cell
    tp: Cell = 0.0
    tn: Cell = 0.0

    @classmethod
    def of(cls, amounts: Mapping[str, Cell]) -> "Stakes":
        if "miss" not in amounts:
            return cls(**amounts)
        miss, act, works = amounts["miss"], amounts["act"], amounts["works"]
        return cls(fn=miss, fp=act, tp=act + (1 - works) * miss)

    @property
    def per_row(self) -> bool:
        return any(np.ndim(cell) for cell in (self.fn, self.fp, self.tp, self.tn))

    @property
    def miss(self) -> Cell:
        """What missing a positive costs beyond catching it."""
        return self.fn - self.tp

    @property
    def alarm(self) -> Cell:
        """What flagging a negative costs beyond passing it."""
        return self.fp - self.tn

    def weighted(self, positive: float, negative: float) -> "Stakes":
        return Stakes(
            self.fn * positive, self.fp * negative, self.tp * positive, self.tn * negative
        )

    def charged(self, labels: Bools, flagged: Bools | bool) -> Floats:
        if_positive = np.where(flagged, self.tp, self.fn)
        return np.where(labels, if_positive, np.where(flagged, self.fp, self.tn))

    def expected_gain(self, risk: Floats) -> Floats:
        return np.asarray(risk * self.miss - (1 - risk) * self.alarm)

    def averaged(self, labels: Bools) -> Costs:
        """Each cell's mean over the class that it applies to."""
        cells = ((self.fn, labels), (self.fp, ~labels), (self.tp, labels), (self.tn, ~labels))
        return Costs(*(mean_of(cell, rows) for cell, rows in cells))


def mean_of(cell: Cell, rows: Bools) -> float:
    return float(cell[rows].mean() if isinstance(cell, np.ndarray) else cell)


def cost_columns(costs: AnyCosts) -> list[str]:
    return [amount for amount in structs.astuple(costs) if isinstance(amount, str)]


def amounts_of(costs: AnyCosts, frame: pd.DataFrame | None) -> dict[str, Cell]:
    return {name: _looked_up(name, amount, frame) for name, amount in structs.asdict(costs).items()}


def restated(costs: AnyCosts, frame: pd.DataFrame, labels: Bools) -> AnyCosts:
    """The costs in the other form, as nearly as that form can say them."""
    fn, fp, tp, _ = map(
        float, structs.astuple(Stakes.of(amounts_of(costs, frame)).averaged(labels))
    )
    if isinstance(costs, ActionCosts):
        return Costs(costs.miss, costs.act, costs.act if costs.works == 1 else round(tp, 6))
    return ActionCosts(
        costs.fn, costs.fp, float(np.clip(round(1 - (tp - fp) / fn, 6), 0, 1)) if fn else 1.0
    )


def _looked_up(name: str, amount: Amount, frame: pd.DataFrame | None) -> Cell:
    if not isinstance(amount, str):
        if not abs(amount) <= LARGEST_COST:
            raise InputError(
                f"The cost of {TITLES[name]} must be a finite number below 1e15, not {amount}."
            )
        if name == "works" and not 0 <= amount <= 1:
            raise InputError(f"How often acting works must be between 0 and 1, not {amount:g}.")
        return float(amount)
    try:
        column = find_column([] if frame is None else frame.columns, amount)
    except InputError as error:
        raise InputError(
            f"The cost of {TITLES[name]} is neither a number nor a column. {error}"
        ) from error
    assert frame is not None
    values = numeric_column(frame[column], "cost")
    if blank := int(np.isnan(values).sum()):
        raise InputError(
            f"The cost column '{column}' is blank in {counted(blank, 'row')}. "
            "Fill in every cell, or give a number instead."
        )
    return values


def checked_stakes(costs: AnyCosts, frame: pd.DataFrame | None, labels: Bools) -> Stakes:
    """Single rows may not be worth acting on, but on average a mistake must not be the cheaper."""
    stakes = Stakes.of(amounts_of(costs, frame))
    fn, fp, tp, tn = (
        structs.astuple(stakes.averaged(labels)) if stakes.per_row else vars(stakes).values()
    )
    if fn < tp:
        raise InputError(
            f"A miss ({number(fn)}) costs less than a catch ({number(tp)}), so acting could never "
            "pay, even on a real case. Check the costs; a gain is a negative cost."
        )
    if fp < tn:
        raise InputError(
            f"A false alarm ({number(fp)}) costs less than a correct pass ({number(tn)}), so "
            "flagging everyone would always win. Check the costs; a gain is a negative cost."
        )
    return stakes
