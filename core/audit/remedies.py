"""The one-click answer to a finding: the roles with that problem taken out, or put back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import structs

from cutline.core.audit.finding import Finding
from cutline.core.decision.question import Question
from cutline.core.decision.uncertainty import Estimate
from cutline.core.settings import ROW_ORDER, Roles

if TYPE_CHECKING:
    from cutline.core.study import Study


@dataclass(frozen=True)
class Side:
    """The figures on one side of a remedy, over `rows` scored rows."""

    title: str
    rows: int
    roc_auc: float
    pr_auc: float
    saving: Estimate | None


def side_of(title: str, study: "Study", question: Question | None) -> Side:
    roc_auc, pr_auc = (study.score_metrics[name].estimate.value for name in ("roc_auc", "pr_auc"))
    saving = study.decide(structs.replace(question, threshold=None)).saving if question else None
    return Side(title, len(study.ranking.labels), roc_auc, pr_auc, saving)


@dataclass(frozen=True)
class Remedy:
    label: str
    roles: Roles


def remedy(finding: Finding, roles: Roles) -> Remedy | None:
    """For a handled finding this undoes the default, which also shows what it was worth."""
    if finding.severity == "clear" or not (finding.columns or finding.check == "row_order"):
        return None
    name = finding.columns[0] if finding.columns else ROW_ORDER
    others = tuple(kept for kept in roles.keep if kept != name)
    match finding.check, finding.handled:
        case (("target_leak" | "dominant_feature"), False) if not roles.score:
            late = (*roles.known_late, name)
            return Remedy("Leave it out", structs.replace(roles, keep=others, known_late=late))
        case "target_leak", True:
            return Remedy("Put it back", structs.replace(roles, keep=(*others, name)))
        case "entities", False:
            return Remedy("Split by this entity", structs.replace(roles, split="group", group=name))
        case (("time" | "row_order"), False):
            return Remedy("Split by time", structs.replace(roles, split="time", time=name))
        case (("entities" | "time"), True):
            return Remedy(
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
    return structs.replace(roles, keep=(*roles.keep, *finding.columns))
