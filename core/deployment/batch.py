"""Score a file block by block, so that memory stays level however long it is."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from cutline.core.arrays import Floats
from cutline.core.deployment.contract import Contract, Decided, kept_name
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
        if self.capacity is None or self.listed == self.flagged:
            return f"The work list has {counted(self.listed, 'row')}, most urgent first."
        told = f"The work list has the top {self.listed:,}, for a capacity of {self.capacity:,}."
        if self.listed == self.capacity:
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
                totals.flagged += int(np.count_nonzero(decided.flagged))
                totals.unscored += int(np.isnan(decided.priority).sum())
                added = {name: pa.array(x, from_pandas=True) for name, x in decided.added.items()}
                names = unique_names(map(kept_name, block.column_names), [])
                yield pa.table([*block.columns, *added.values()], [*names, *added]), decided
                progress(min(stream.tell() / size, 1.0), f"Scored {totals.rows:,} rows")
    if not totals.rows:
        raise InputError("The table has column names but no rows.")
    totals.unusual, totals.notes = contract.unusual_rows, cells.notes + contract.notes
    totals.misfits = [breach.message for breach in contract.breaches]


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """A file's decided rows in memory. `totals` has the policy's own capacity for them."""

    rows: pa.Table
    priority: Floats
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
        manifest, totals, blocks, priorities = policy.manifest, BatchSummary(), [], []
        for block, decided in _scored_blocks(
            manifest, source, reading, totals, progress, force=force
        ):
            kept = (decided.flagged > 0) | (not only_flagged)
            blocks.append(block.filter(kept))
            priorities.append(decided.priority[kept])
        totals.capacity = manifest.capacity(totals.rows)
        return cls(pa.concat_tables(blocks), np.concatenate(priorities), totals)

    def work_list(self, capacity: int | None = None) -> tuple[pa.Table, BatchSummary]:
        """The flagged rows, most urgent first, up to the capacity. A tie is never split."""
        capacity = self.totals.capacity if capacity is None else capacity
        order = np.flatnonzero(self.rows["flagged"].to_numpy())
        order = order[np.argsort(-self.priority[order], kind="stable")]
        tied = 0
        if capacity is not None and len(order) > capacity:
            priority, first_out = self.priority[order], self.priority[order[capacity]]
            order, tied = order[priority > first_out], int(np.sum(priority == first_out))
        totals = replace(self.totals, listed=len(order), capacity=capacity, tied=tied)
        return self.rows.take(order), totals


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
