"""Score a file block by block, so that memory stays level however long it is."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from cutline.core.arrays import Array, Floats, Ints
from cutline.core.decision.periods import Queue
from cutline.core.deployment.contract import Contract, Decided
from cutline.core.deployment.manifest import Manifest
from cutline.core.errors import InputError
from cutline.core.files import open_bytes
from cutline.core.progress import Progress, silent
from cutline.core.settings import Reading
from cutline.core.tables.cells import unique_names
from cutline.core.tables.layout import case_blocks
from cutline.core.tables.source import open_cells
from cutline.core.tables.writing import Writer, write_csv
from cutline.core.words import counted, percent

Item = TypeVar("Item")

LEAST_BLOCK_ROWS = 2_000


class HasManifest(Protocol):
    @property
    def manifest(self) -> Manifest: ...


@dataclass
class BatchSummary:
    """`unusual` counts the rows that are marked. `misfits` are the reasons to stop, if forced."""

    rows: int = 0
    flagged: int = 0
    unscored: int = 0
    unusual: int = 0
    listed: int | None = None
    capacity: int | None = None
    each: str | None = None
    tied: int = 0
    misfits: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        parts = [
            f"Flagged {self.flagged:,} of {counted(self.rows, 'row')} "
            f"({percent(self.flagged / self.rows)})."
        ]
        if self.unscored:
            parts.append(f"{counted(self.unscored, 'row')} had no score or no cost, so no flag.")
        if self.unusual:
            parts.append(f"The column 'unusual' has a remark on {counted(self.unusual, 'row')}.")
        if self.misfits:
            parts.append("The batch does not fit the policy, so these decisions may be wrong.")
        return " ".join([*parts, *filter(None, [self.listing])])

    @property
    def listing(self) -> str:
        if self.listed is None:
            return ""
        if self.listed == self.flagged:
            return f"The work list has {counted(self.listed, 'row')}, most urgent first."
        if self.each or self.capacity is None:
            when = f" of each {self.each}" if self.each else ""
            return f"The work list has the {self.listed:,} that fit the capacity{when}."
        told = f"The work list has the top {self.listed:,}, for a capacity of {self.capacity:,}."
        if self.listed == self.capacity or not self.tied:
            return told
        room = self.listed + self.tied
        return (
            f"{told} The next {self.tied:,} tie, so it takes a capacity of {room:,} to list them."
        )


def _long_enough(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Each column of a block has a fixed cost, and a wide file's blocks have few rows."""
    held: list[pa.Table] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= LEAST_BLOCK_ROWS:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The next block is decided while this one is written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _scored_blocks(
    manifest: Manifest,
    source: str | Path | bytes,
    reading: Reading | None,
    totals: BatchSummary,
    progress: Progress,
    *,
    force: bool,
) -> Iterator[tuple[pa.Table, Decided]]:
    """The last thing that it does is to raise, if the batch does not fit."""
    contract = Contract(manifest, reading := reading or Reading())
    with open_bytes(source) as stream:
        size = stream.seek(0, io.SEEK_END)
        with open_cells(stream, reading, limited=False, code_page=manifest.code_page) as cells:
            blocks = _long_enough(filter(len, case_blocks(cells)))
            for block, decided in _one_ahead(contract.decide(blocks, force=force)):
                totals.rows += len(block)
                totals.flagged += int(np.count_nonzero(decided.actions))
                totals.unscored += int(np.isnan(decided.priority).sum())
                added = {
                    name: pa.array(x, from_pandas=True)
                    for name, x in decided.added(manifest).items()
                }
                names = unique_names(map(manifest.kept_name, block.column_names), [])
                yield pa.table([*block.columns, *added.values()], [*names, *added]), decided
                progress(min(stream.tell() / size, 1.0), f"Scored {totals.rows:,} rows")
    if not totals.rows:
        raise InputError("The table has column names but no rows.")
    totals.unusual, totals.notes = contract.unusual_rows, cells.notes + contract.notes
    totals.misfits = [breach.message for breach in contract.breaches]


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """A file's decided rows in memory, with what it takes to queue them."""

    manifest: Manifest
    rows: pa.Table
    priority: Floats
    actions: Ints
    periods: Array
    totals: BatchSummary

    @classmethod
    def of(
        cls,
        policy: HasManifest,
        source: str | Path | bytes,
        reading: Reading | None,
        progress: Progress,
        *,
        force: bool,
        only_flagged: bool = False,
    ) -> "ScoredFile":
        manifest, totals, blocks, parts = policy.manifest, BatchSummary(), [], []
        for block, decided in _scored_blocks(
            manifest, source, reading, totals, progress, force=force
        ):
            kept = decided.flags | (not only_flagged)
            blocks.append(block.filter(kept))
            periods = manifest.periods(decided.columns, len(block))
            parts.append((decided.priority[kept], decided.actions[kept], periods[kept]))
        priority, actions, periods = map(np.concatenate, zip(*parts, strict=True))
        totals.capacity, totals.each = manifest.capacities(totals.rows)[0], manifest.limits.each
        return cls(manifest, pa.concat_tables(blocks), priority, actions, periods, totals)

    def work_list(self, capacity: int | None = None) -> tuple[pa.Table, BatchSummary]:
        """The flagged rows, most urgent first in each period, within the capacities.

        What does not fit one action gets the one below, and a tie is never split.
        """
        own, *tiers = self.manifest.capacities(self.totals.rows)
        capacity, flagged = own if capacity is None else capacity, np.flatnonzero(self.actions)
        order, actions, tied = flagged, self.actions[flagged], 0
        if len(flagged):
            queue = Queue.of(self.periods[flagged], self.priority[flagged])
            actions = queue.within(actions, (capacity, *tiers))[queue.order]
            order, left_out = (flagged[queue.order][rows] for rows in (actions > 0, actions == 0))
            if len(left_out) and not (self.totals.each or any(tiers)):
                tied = int(np.sum(self.priority[left_out] == self.priority[left_out[0]]))
        rows = self.rows.take(order)
        if "action" in self.manifest.added:
            names = pa.array(self.manifest.actions).take(actions[actions > 0])
            rows = rows.set_column(rows.column_names.index("action"), "action", names)
        return rows, replace(self.totals, listed=len(order), capacity=capacity, tied=tied)


def apply_file(
    policy: HasManifest,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
    *,
    writer: Writer = write_csv,
    force: bool = False,
) -> BatchSummary:
    """Write every row in its order, with score, risk, flagged and unusual added.

    If the batch does not fit the policy, nothing is written and `InputError` says why.

    Args:
        policy: What decides the rows.
        source: A table's path or bytes. CSV and Parquet are read a block at a time.
        out: A binary stream to write to.
        reading: Answers to what the file leaves ambiguous.
        progress: Told after each block how far the work is.
        writer: What writes the rows. By default, as CSV.
        force: Go on even if the batch does not fit.

    Returns:
        How many rows were read and flagged, with notes on the reading.
    """
    totals = BatchSummary()
    scored = _scored_blocks(policy.manifest, source, reading, totals, progress, force=force)
    writer((block for block, _ in scored), out)
    if each := policy.manifest.limits.each:
        totals.notes.append(f"Only the work list keeps to each {each}'s capacity.")
    return totals


def work_list(
    policy: HasManifest,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
    capacity: int | None = None,
    *,
    writer: Writer = write_csv,
    force: bool = False,
) -> BatchSummary:
    """Write the flagged rows, most urgent first, and never split a tie.

    Args:
        policy: What decides the rows.
        source: A table's path or bytes.
        out: A binary stream to write to.
        reading: Answers to what the file leaves ambiguous.
        progress: Told after each block how far the work is.
        capacity: The most rows to list. By default, the policy's capacity.
        writer: What writes the rows. By default, as CSV.
        force: Go on even if the batch does not fit.

    Returns:
        How many rows were read, flagged and listed, with notes on the reading.
    """
    _check(capacity)
    scored = ScoredFile.of(policy, source, reading, progress, force=force, only_flagged=True)
    rows, totals = scored.work_list(capacity)
    writer([rows], out)
    return totals


def _check(capacity: int | None) -> None:
    if capacity is not None and capacity < 0:
        raise InputError(f"The capacity cannot be negative, but it is {capacity}.")
