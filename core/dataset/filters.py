"""The rows that the user wants, by the values in their columns."""

from collections.abc import Iterator

import pandas as pd

from cutline.core.arrays import Bools
from cutline.core.errors import InputError, Remedy
from cutline.core.settings import Roles, by_column
from cutline.core.tables.values import has_value, value_counts
from cutline.core.words import either, quoted


def unwanted_rows(frame: pd.DataFrame, roles: Roles) -> Iterator[tuple[str, Bools]]:
    """For each filtered column, the reason and the rows that it leaves out."""
    _check_values(frame, roles)
    for name, values in by_column(roles.only).items():
        yield f"where '{name}' is not {either(values)}", ~has_value(frame[name], values)
    for name, values in by_column(roles.except_).items():
        yield f"where '{name}' is {either(values)}", has_value(frame[name], values)


def _check_values(frame: pd.DataFrame, roles: Roles) -> None:
    """A value that no row has is a slip, and would leave the wrong rows in without a word."""
    for setting in ("only", "except_"):
        for name, value in getattr(roles, setting):
            if value and not has_value(frame[name], [value]).any():
                raise InputError(
                    f"The column '{name}' has no value '{value}'. It has "
                    f"{quoted(value_counts(frame[name])) or 'none'}.",
                    Remedy(setting),
                )
