"""Every format gives the same table, and any other is refused by name."""

import bz2
import gzip
import io
import pickle
import sqlite3
import subprocess
import uuid
import zipfile

import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

from cutline.core import Costs, InputError, Study, apply_file
from cutline.core.tables import cells
from cutline.core.tables.table import read_table
from support import CUTLINE, case, table

CLEAN = table(rows=120)
TEXT = CLEAN.to_csv(index=False)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def labelled(write):
    def written(path):
        coded, labels = CLEAN.assign(y=(CLEAN.y == "yes") * 1), {"y": {0: "no", 1: "yes"}}
        write(coded, str(path), variable_value_labels=labels)
        return path

    return written


def arff(relation, separator):
    attributes = "".join(f"@attribute '{name}' {relation}\n" for name in CLEAN)
    rows = CLEAN.to_csv(index=False, header=False).replace(",", separator)
    return f"% A remark\n@RELATION t\n{attributes}@inputs x0\n@DATA\n% Another\n{rows}".encode()


SOURCES = {
    "SPSS": labelled(pyreadstat.write_sav),
    "Stata": labelled(pyreadstat.write_dta),
    "SAS transport": lambda path: pyreadstat.write_xport(CLEAN, str(path)) or path,
    "ARFF": lambda _: arff("numeric", ","),
    "ARFF with tabs": lambda _: arff("numeric", "\t"),
    "KEEL": lambda _: arff("real [0.0, 1.0]", ", "),
    "JSON Lines": lambda _: CLEAN.to_json(orient="records", lines=True).encode(),
    "gzipped JSON Lines": lambda _: gzip.compress(
        CLEAN.to_json(orient="records", lines=True).encode()
    ),
    "zipped CSV": lambda _: zipped(**{"data/t.csv": TEXT, "__MACOSX/data/._t.csv": "x"}),
    "polars": lambda _: polars.read_csv(TEXT.encode()),
    "Arrow": lambda _: pa.table(CLEAN),
}


@pytest.mark.parametrize("name", SOURCES)
def test_reads_as_the_clean_file(name, tmp_path):
    read = read_table(SOURCES[name](tmp_path / "table"))
    pd.testing.assert_frame_equal(read.frame, read_table(CLEAN).frame, rtol=1e-12)


@pytest.mark.parametrize(
    "name", ["SPSS", "Stata", "SAS transport", "ARFF", "JSON Lines", "zipped CSV"]
)
def test_a_file_cut_short_gets_a_message(name, tmp_path):
    source = SOURCES[name](tmp_path / "table")
    with pytest.raises(InputError):
        read_table((source if isinstance(source, bytes) else source.read_bytes())[:110])


def test_arff_keeps_its_names():
    assert list(read_table(case("firms.arff")).frame.columns) == ["margin", "debt", "failed"]


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe(name):
    command = [CUTLINE, "decide", name, "--cost-fn=9", "--cost-fp=1", "--model=logistic"]
    out = subprocess.check_output(command, input=TEXT, text=True)
    assert Study(CLEAN, model="logistic").decide(Costs(9, 1)).summary in out


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (x)")
    return connection.serialize()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.7\n1,2\n", "PDF"),
        (database(), "SQLite"),
        (pickle.dumps([1]), "pickle"),
        (bz2.compress(TEXT.encode()), "archive other than ZIP"),
        (gzip.compress(b"RDX3\nX\n"), "R data"),
        (CLEAN.to_html().encode(), "HTML"),
        (CLEAN.to_json(orient="records", indent=1).encode(), "JSON Lines"),
        (zipped(a=TEXT, b=TEXT), "holds 'a', 'b'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(content, name):
    with pytest.raises(InputError, match=name):
        read_table(content)


def test_parquets_rarer_types_are_read_and_their_text_stays_text():
    months = pd.DataFrame({"month": pd.period_range("2015-01", periods=120, freq="M")})
    odd = pa.table(pd.concat([CLEAN, months], axis=1))
    for name, column in {
        "ref": pa.array([uuid.UUID(int=n).bytes for n in range(120)], pa.uuid()),
        "view": pa.array(["=1+1"] * 120, pa.string_view()),
        "json": pa.array(["-1"] * 60 + ['{"a": 1}'] * 60, pa.json_()),
        "bytes": pa.array([b"=2+2", b"\xff"] * 60),
    }.items():
        odd = odd.append_column(name, column)
    pyarrow.parquet.write_table(odd, content := io.BytesIO())
    frame = read_table(content.getvalue()).frame
    assert (frame.month[1], frame.ref[1]) == (pd.Timestamp("2015-02-01"), str(uuid.UUID(int=1)))
    study = Study(CLEAN, model="logistic")
    apply_file(study.policy(study.decide(Costs(9, 1))), content.getvalue(), out := io.BytesIO())
    first = pd.read_csv(io.BytesIO(out.getvalue())).iloc[0]
    assert (first["view"], first["bytes"], first["month"]) == ("'=1+1", "'=2+2", "2015-01")


def test_too_many_cells_are_refused_before_any_is_parsed(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 500)
    monkeypatch.setattr(pyarrow.csv, "open_csv", None)
    with pytest.raises(InputError, match="limit of 500 cells"):
        read_table(TEXT.encode())
