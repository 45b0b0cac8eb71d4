"""Where a command may write, and in which format."""

import os
from collections.abc import Collection
from pathlib import Path

from cutline.core.errors import InputError
from cutline.core.tables.writing import WRITERS, Writer, write_csv

# Endings that promise a format. A name with any other ending is the user's own affair.
FORMATS = {
    *WRITERS,
    *(".arrow", ".bz2", ".db", ".doc", ".docx", ".feather", ".gz", ".htm", ".html", ".json"),
    *(".jsonl", ".ods", ".pdf", ".pkl", ".png", ".policy", ".sql", ".xls", ".xlsb", ".xlsm"),
    *(".xml", ".xz", ".zip", ".zst"),
}


def destination(name: str, endings: Collection[str], *inputs: str) -> Path:
    """The path, unless it is one of the `inputs` or promises a format other than the `endings`."""
    path = Path(name)
    if name == "-" or name.endswith(("/", os.sep)) or path.is_dir():
        raise InputError(f"Give the name of a file to write, not '{name}'.")
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise InputError(f"Writing to {name} would overwrite an input. Choose another name.")
    if path.suffix.lower() in FORMATS.difference(endings):
        raise InputError(
            f"This cannot be written as {path.suffix}. End the name in {' or '.join(endings)}."
        )
    return path


def table_destination(name: str, *inputs: str) -> tuple[Path, Writer]:
    """The path, and the writer that its ending asks for."""
    path = destination(name, WRITERS, *inputs)
    return path, WRITERS.get(path.suffix.lower(), write_csv)
