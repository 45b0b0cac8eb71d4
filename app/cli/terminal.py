"""Printing for the command line. Users' text is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table

from cutline.core.progress import Progress

if TYPE_CHECKING:
    from cutline.core.audit.finding import Finding


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _console() -> Console:
    width = None if sys.stdout.isatty() else 140
    return Console(markup=False, highlight=False, emoji=False, width=width)


def say(*lines: str, bold: bool = False) -> None:
    for line in lines:
        _console().print(printable(line), style="bold" if bold else None, soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD)
    for header in headers:
        grid.add_column(printable(header), overflow="fold")
    for row in rows:
        grid.add_row(*(_cell(value) for value in row))
    _console().print(grid)


def print_findings(findings: "Iterable[Finding]") -> None:
    rows = (
        (f"{f.severity}, dealt with" if f.handled else f.severity, f.check, f.message)
        for f in findings
    )
    table(["Severity", "Check", "Finding"], rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.4f}" if abs(value) < 100 else f"{value:,.0f}"
    return "" if value is None else printable(str(value))


def print_json(document: Any) -> None:
    """Strict JSON: msgspec writes NaN and infinity as null."""
    encoded = msgspec.json.encode(document, enc_hook=lambda value: value.tolist())
    sys.stdout.buffer.write(msgspec.json.format(encoded) + b"\n")
    sys.stdout.flush()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Reading", total=1.0)
        yield lambda done, doing: bar.update(task, completed=done, description=doing)
