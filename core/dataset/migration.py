"""What a study of format 1 meant by the choices that it left unsaid."""

import re

from msgspec import structs

from cutline.core.dataset.identity import first_copies, names_rows, repeats
from cutline.core.dataset.outcome import class_counts
from cutline.core.settings import ModelSettings, Roles
from cutline.core.tables.table import Table

OUTCOME_NAME = re.compile(
    r"^y$|target|label|class|outcome|churn|fraud|default.*(pay|month)|failure|cancer|disease|event",
    re.IGNORECASE,
)


def notes_of_version_1(roles: Roles, model: ModelSettings) -> list[str]:
    note = (
        "This study was saved when the automatic model was logistic regression or boosting. Its "
        "choices are kept, but the automatic model's figures now come from a blend of the two."
    )
    return [note] if model.model == "auto" and not roles.score else []


def roles_of_version_1(table: Table, roles: Roles) -> Roles:
    """The study keeps the outcome, and the rows, that it had when it was saved."""
    frame = table.frame
    if roles.target is None:
        binary = [
            str(name)
            for name, column in frame.items()
            if column.head(1000).nunique() <= 4 and len(class_counts(column)) == 2
        ]
        named = [name for name in binary if OUTCOME_NAME.search(name)]
        roles = structs.replace(roles, target=next(reversed(named or binary), None))
    if repeats(first_copies(frame)):
        distinct = frame.drop_duplicates()
        ids = (name for name in frame.columns if name != roles.score and names_rows(distinct[name]))
        roles = structs.replace(roles, types=tuple((name, "id") for name in ids))
    return roles
