"""The one-click answer to a finding: the roles with that problem taken out, or put back."""

from dataclasses import dataclass

from msgspec import structs

from cutline.core.audit.finding import Finding
from cutline.core.settings import ROW_ORDER, Roles
from cutline.core.stats.intervals import Estimate


@dataclass(frozen=True)
class Impact:
    """The figures with or without a finding's problem, over `rows` scored cases."""

    title: str
    rows: float
    roc_auc: float
    pr_auc: float
    saving: Estimate | None


@dataclass(frozen=True)
class Fix:
    label: str
    roles: Roles


def fix_for(finding: Finding, roles: Roles) -> Fix | None:
    """For a handled finding this undoes the default, which also shows what it was worth."""
    if finding.severity == "clear" or not (finding.columns or finding.check == "row_order"):
        return None
    name = finding.columns[0] if finding.columns else ROW_ORDER
    match finding.check, finding.handled:
        case (("target_leak" | "dominant_feature"), False) if not roles.score:
            return Fix("Leave it out", roles.with_use("known_late", [name]))
        case "target_leak", True:
            return Fix("Put it back", roles.with_use("keep", [name]))
        case "entities", False:
            return Fix("Split by this entity", structs.replace(roles, split="group", group=name))
        case (("time" | "row_order"), False):
            return Fix("Split by time", structs.replace(roles, split="time", time=name))
        case (("entities" | "time"), True):
            return Fix(
                "Shuffle the rows instead",
                structs.replace(roles, split="stratified", group=None, time=None),
            )
    return None


def confirmed(finding: Finding, roles: Roles) -> Roles | None:
    """The roles once the user says that a suspect column is known in time."""
    if (
        finding.severity != "suspect"
        or roles.score
        or finding.check not in ("target_leak", "dominant_feature")
    ):
        return None
    return roles.with_use("keep", finding.columns)
