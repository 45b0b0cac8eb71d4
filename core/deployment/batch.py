"""Score a file block by block, so that memory stays level however long it is."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from cutline.core.deployment.policy import ADDED, Policy, kept_name
from cutline.core.errors import InputError
from cutline.core.files import open_bytes
from cutline.core.progress import Progress, silent
from cutline.core.settings import Reading
from cutline.core.tables.cells import unique_names
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.layout import case_blocks
from cutline.core.tables.parsing import parse
from cutline.core.tables.source import open_cells
from cutline.core.tables.writing import Writer, write_csv
from cutline.core.words import counted, percent


@dataclass
class BatchSummary:
    rows: int = 0
    flagged: int = 0
    unscored: int = 0
    listed: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        parts = [
            f"Flagged {self.flagged:,} of {counted(self.rows, 'row')} "
            f"({percent(self.flagged / self.rows)})."
        ]
        if self.unscored:
            parts.append(f"{counted(self.unscored, 'row')} had no score or no cost, so no flag.")
        if self.listed is not None:
            parts.append(f"The work list has the top {self.listed:,}.")
        return " ".join(parts)


def _scored_blocks(
    policy: Policy,
    source: str | Path | bytes,
    reading: Reading,
    totals: BatchSummary,
    progress: Progress,
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    schema, unread = policy.schema, Counter[str]()
    with open_bytes(source) as stream:
        size = stream.seek(0, io.SEEK_END)
        with open_cells(stream, reading, limited=False) as cells:
            for block in filter(len, case_blocks(cells)):
                needed = policy.select(block)
                schema = infer_schema(needed, reading, cells.dialect, schema)
                parsed = parse(needed, schema)
                found = policy.assess(parsed.frame)
                unread.update(parsed.unread)
                totals.rows += len(found)
                totals.flagged += int(found["flagged"].sum())
                totals.unscored += int(found["priority"].isna().sum())
                block = block.rename_columns(unique_names(map(kept_name, block.column_names), []))
                for name in ADDED:
                    block = block.append_column(name, pa.array(found[name], from_pandas=True))
                yield block, found
                progress(min(stream.tell() / size, 1.0), f"Scored {totals.rows:,} rows")
    if not totals.rows:
        raise InputError("The table has column names but no rows.")
    totals.notes = cells.notes + [
        f"'{name}': {counted(count, 'unreadable cell')} read as blank."
        for name, count in unread.items()
    ]


def apply_file(
    policy: Policy,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
    *,
    writer: Writer = write_csv,
) -> BatchSummary:
    """Write every row in its order, with score, risk and flagged added.

    Args:
        policy: What decides the rows.
        source: A table's path or bytes. CSV and Parquet are read a block at a time.
        out: A binary stream to write to.
        reading: Answers to what the file leaves ambiguous.
        progress: Told after each block how far the work is.
        writer: What writes the rows. By default, as CSV.

    Returns:
        How many rows were read and flagged, with notes on the reading.
    """
    totals = BatchSummary()
    scored = _scored_blocks(policy, source, reading or Reading(), totals, progress)
    writer((block for block, _ in scored), out)
    return totals


def work_list(
    policy: Policy,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
    capacity: int | None = None,
    *,
    writer: Writer = write_csv,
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

    Returns:
        How many rows were read, flagged and listed, with notes on the reading.
    """
    if capacity is not None and capacity < 0:
        raise InputError(f"The capacity cannot be negative, but it is {capacity}.")
    totals, blocks, priorities = BatchSummary(), [], []
    for block, found in _scored_blocks(policy, source, reading or Reading(), totals, progress):
        flagged = found["flagged"].to_numpy(dtype=bool)
        blocks.append(block.filter(flagged))
        priorities.append(found["priority"].to_numpy()[flagged])
    if capacity is None:
        capacity = int(policy.manifest.limits.share * totals.rows + 1e-6)
    priority = np.concatenate(priorities)
    order = np.argsort(-priority, kind="stable")
    if len(order) > capacity:
        order = order[priority[order] > priority[order[capacity]]]
    totals.listed = len(order)
    writer([pa.concat_tables(blocks).take(order)], out)
    return totals
