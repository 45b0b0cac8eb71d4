"""What every check returns."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cutline.core.words import counted

Severity: TypeAlias = Literal["certain", "suspect", "clear"]
SEVERITIES: tuple[Severity, ...] = ("certain", "suspect", "clear")


@dataclass(frozen=True)
class Evidence:
    """Figures to draw as bars, and the level that they should be read against."""

    measure: str
    values: dict[str, float]
    reference: float | None = None
    reference_name: str = ""


@dataclass(frozen=True)
class Finding:
    """`handled` means that the set-up already keeps this problem out of the figures."""

    check: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
    evidence: Evidence | None = field(default=None, repr=False)
    handled: bool = False

    @property
    def status(self) -> str:
        return "dealt with" if self.handled else self.severity

    @property
    def is_open(self) -> bool:
        return self.severity != "clear" and not self.handled


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: (not found.is_open, SEVERITIES.index(found.severity)))


def verdict(
    findings: list[Finding], *, has_model: bool = True, is_complete: bool = True
) -> tuple[Severity, str]:
    """The audit in a sentence or two, which claim no more than was checked."""
    open_ones = [finding for finding in worst_first(findings) if finding.is_open]
    handled = sum(finding.handled for finding in findings)
    dealt = (
        f" {counted(handled, 'problem')} {'was' if handled == 1 else 'were'} found and dealt with."
        if handled
        else ""
    )
    if not open_ones:
        if not has_model:
            found = "The scores look plausible, but no check can see how they were made."
        elif is_complete:
            found = "The checks leave nothing open, but none can tell when a column was recorded."
        else:
            found = "The quick checks leave nothing open; the slower one has not run yet."
        return "clear", f"{found}{dealt}"
    if open_ones[0].severity == "certain":
        return "certain", f"Do not trust these figures. {open_ones[0].message}"
    return (
        "suspect",
        f"The audit has {counted(len(open_ones), 'question')} for you before you rely on these "
        f"figures.{dealt}",
    )
