"""Score a file block by block, so that memory stays level however long it is."""

import io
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
from cutline.core.tables.columns import Typist
from cutline.core.tables.layout import case_blocks, unique_names
from cutline.core.tables.source import open_cells
from cutline.core.tables.writing import write_csv
from cutline.core.words import counted, percent


@dataclass
class Tally:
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
        parts += [f"{counted(self.unscored, 'row')} had no score, so no flag."] * bool(
            self.unscored
        )
        return " ".join(
            parts + [f"The work list has the top {self.listed or 0:,}."] * (self.listed is not None)
        )


def _scored_blocks(
    policy: Policy, source: str | Path | bytes, reading: Reading, tally: Tally, progress: Progress
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    with open_bytes(source) as stream:
        size = stream.seek(0, io.SEEK_END)
        with open_cells(stream, reading.sheet, limited=False) as cells:
            typist = None
            for block in filter(len, case_blocks(cells)):
                needed = policy.select(block)
                typist = typist or Typist(needed, reading, cells.separator, policy.needs)
                found = policy.assess(typist.frame(needed, []))
                tally.rows += len(found)
                tally.flagged += int(found["flagged"].sum())
                tally.unscored += int(found["score"].isna().sum())
                block = block.rename_columns(unique_names(map(kept_name, block.column_names), []))
                for name in ADDED:
                    block = block.append_column(name, pa.array(found[name], from_pandas=True))
                yield block, found
                progress(min(stream.tell() / size, 1.0), f"Scored {tally.rows:,} rows")
    if typist is None:
        raise InputError("The table has column names but no rows.")
    tally.notes = cells.notes + [
        f"'{name}': {counted(count, 'unreadable cell')} read as blank."
        for name, count in typist.unread.items()
        if count
    ]


def apply_file(
    policy: Policy,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
) -> Tally:
    """Every row in its order, with score, risk and flagged added."""
    tally = Tally()
    for number, (block, _) in enumerate(
        _scored_blocks(policy, source, reading or Reading(), tally, progress)
    ):
        write_csv(block, out, header=number == 0)
    return tally


def work_list(
    policy: Policy,
    source: str | Path | bytes,
    out: BinaryIO,
    reading: Reading | None = None,
    progress: Progress = silent,
    capacity: int | None = None,
) -> Tally:
    """The flagged rows, most urgent first, cut at the capacity without splitting a tie."""
    if capacity is not None and capacity < 0:
        raise InputError(f"The capacity cannot be negative, but it is {capacity}.")
    tally, blocks, priorities = Tally(), [], []
    for block, found in _scored_blocks(policy, source, reading or Reading(), tally, progress):
        flagged = found["flagged"].to_numpy(dtype=bool)
        blocks.append(block.filter(flagged))
        priorities.append(found["priority"].to_numpy()[flagged])
    if capacity is None:
        capacity = int(policy.manifest.limits.share * tally.rows + 1e-6)
    priority = np.concatenate(priorities)
    order = np.argsort(-priority, kind="stable")
    if len(order) > capacity:
        order = order[priority[order] > priority[order[capacity]]]
    tally.listed = len(order)
    write_csv(pa.concat_tables(blocks).take(order), out, header=True)
    return tally
