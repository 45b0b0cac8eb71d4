"""The one-click answer to a finding: the roles with that problem taken out, or put back."""

from dataclasses import dataclass

from msgspec import structs

from cutline.core.audit.finding import Finding
from cutline.core.dataset.dataset import Dataset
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


def fix_for(finding: Finding, data: Dataset) -> Fix | None:
    """For a handled finding this undoes the default, which also shows what it was worth."""
    if finding.severity == "clear" or not (finding.columns or finding.check == "row_order"):
        return None
    roles, name = data.roles, finding.columns[0] if finding.columns else ROW_ORDER
    match finding.check, finding.handled:
        case (("target_leak" | "joint_leak"), False) if not data.score:
            late = next((each for each in finding.columns if each not in roles.keep), name)
            label = f"Leave out {late}" if len(finding.columns) > 1 else "Leave it out"
            return Fix(label, roles.with_use("known_late", [late]))
        case "target_leak", True:
            return Fix("Put it back", roles.with_use("keep", [name]))
        case "duplicates", False:
            return Fix("Count each once", roles.with_values("types", name, ["id"]))
        case "duplicates", True:
            return Fix("Keep the repeats", roles.with_values("types", name, []))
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


def asks_when_known(finding: Finding, data: Dataset) -> bool:
    """Whether keeping the finding's columns answers it."""
    is_leak = finding.check in ("target_leak", "joint_leak")
    return is_leak and finding.severity == "suspect" and not data.score
