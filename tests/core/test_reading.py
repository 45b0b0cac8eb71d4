"""A file as people save it gives the same table as the clean one."""

import csv
import gzip
import io
import zipfile

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.core import InputError, Reading, Study, files
from cutline.core.tables import cells, delimited, source
from cutline.core.tables.inference import infer_schema
from cutline.core.tables.layout import case_blocks
from cutline.core.tables.parsing import parse
from cutline.core.tables.schema import ColumnSchema, Dialect, Schema
from cutline.core.tables.table import read_table
from cutline.core.tables.writing import csv_bytes
from support import public, table

CLEAN = table(rows=80).assign(
    day=pd.date_range("2024-01-05", periods=80),
    town=["Zürich", "Besançon", "Málaga", 'Ely, "north"'] * 20,
    amount=lambda f: (f.amount * 10).round(2),
)
TEXT = CLEAN.to_csv(index=False)
HEADER, *LINES = TEXT.splitlines(keepends=True)


def respelled(column, spell, **options):
    return CLEAN.assign(**{column: CLEAN[column].map(spell)}).to_csv(index=False, **options)


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=0)
    return buffer.getvalue()


VARIANTS = {
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces before quotes": CLEAN.to_csv(index=False, sep="|").replace("|", ", "),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "Windows encoding": TEXT.encode("cp1252"),
    "gzip": gzip.compress(TEXT.encode()),
    "Parquet": CLEAN.to_parquet(),
    "Excel with a notes sheet": workbook(notes=pd.DataFrame({"about": ["x"]}), data=CLEAN),
    "title rows": "Quarterly export\nCreated,2024-05-01\n\n" + TEXT,
    "separator hint": "sep=,\n" + TEXT,
    "group names above": "Inputs,,,More,,Outcome,,\n" + TEXT,
    "units below": HEADER + "m,m,m,,EUR,,,\n" + "".join(LINES),
    "blank rows": HEADER + "".join(LINES[:5]) + "\n  \n,,,,,,,\n" + "".join(LINES[5:]) + "\n\n",
    "totals row": TEXT + "Total,,,,123456.7\n",
    "trailing separators": HEADER + "".join(line.replace("\n", ",\n") for line in LINES),
    "spaces around names": HEADER.replace(",", " , ") + "".join(LINES),
    "currency and thousands": respelled("amount", "${:,.2f}".format),
    "units": respelled("amount", "{} kg".format),
    "percent": respelled("x0", lambda value: f"{100 * value:.2f}%"),
    "accounting negatives": respelled("x1", lambda value: f"({-value})" if value < 0 else value),
    "day first": respelled("day", "{:%d.%m.%Y}".format),
    "month first, short year": respelled("day", "{:%m/%d/%y}".format),
    "month names": respelled("day", "{:%d %b %Y}".format),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_reads_as_the_clean_file(name):
    content = VARIANTS[name]
    read = read_table(content if isinstance(content, bytes) else content.encode())
    pd.testing.assert_frame_equal(read.frame, read_table(CLEAN).frame, check_exact=True)


@pytest.mark.parametrize("cell", ["?", "N/A", "#DIV/0!", "inf", "about 3"])
def test_a_number_column_stays_numeric_and_the_loss_is_counted(cell):
    read = read_table(
        (HEADER + cell + LINES[0][LINES[0].index(",") :] + "".join(LINES[1:])).encode()
    )
    assert len(read.frame) == 80
    assert read.frame.x0.isna().tolist() == [True] + [False] * 79
    assert f"1 cell with no number, such as '{cell}'" in read.notes[0]


def test_spellings_of_one_category_are_merged():
    towns = ["Zürich", "Zürich", " ZÜRICH", "Zu\u0308rich", "Zürich.", "\uff3aürich", "Bern"]
    read = read_table(pd.DataFrame({"town": towns}))
    assert read.frame.town.tolist() == ["Zürich"] * 6 + ["Bern"]
    assert "4 cells matched" in read.notes[0]


def test_no_header_and_repeated_names():
    bare = read_table("".join(LINES).encode())
    assert (bare.frame.shape, bare.frame.columns[0]) == ((80, 8), "column 1")
    assert list(read_table(TEXT.replace("x1", "X0", 1).encode()).frame.columns[:2]) == [
        "x0",
        "X0 (2)",
    ]


def test_a_header_of_many_kilobytes_with_commas_in_its_names():
    frame = pd.DataFrame(np.ones((8, 1200))).add_prefix("Sensor reading, no ")
    assert read_table(frame.to_csv(sep=";", index=False).encode()).frame.shape == (8, 1200)


def test_numbered_column_names_are_a_header():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 6))).assign(y=[0, 1] * 15)
    assert read_table(frame.to_csv(index=False).encode()).frame.shape == (30, 7)


def test_short_rows_keep_their_place_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    lines = [f"{n},{n % 7},x" if n % 11 else f"{n},{n % 7}" for n in range(1, 3000)]
    assert read_table("\n".join(["n,m,note", *lines]).encode()).frame.n.tolist() == list(
        range(1, 3000)
    )


def test_an_accent_far_down_the_file_sets_the_encoding():
    content = ("a,b\n" + "1,plain words here\n" * 300_000 + "2,Besançon été\n").encode("cp1252")
    assert read_table(content).frame.b.iloc[-1] == "Besançon été"


def test_long_card_numbers_stay_distinct():
    content = "card,y\n" + "".join(f"{45_000_000_000_000_000 + n},{n % 2}\n" for n in range(50))
    assert read_table(content.encode()).frame.card.nunique() == 50


def test_the_schema_records_how_each_column_was_spelled():
    content = "fee;day;town;n\n1.234,5 €;25.01.2024;Besançon;1\n8,25 €;02.03.2024;Liège été;2\n"
    assert read_table(content.encode("cp1252")).schema == Schema(
        (
            ColumnSchema("fee", "number", ",", "€", range=(8.25, 1234.5)),
            ColumnSchema("day", "date", date_order="day-first", range=(19747, 19784)),
            ColumnSchema("town", "category", levels=("Besançon", "Liège été")),
            ColumnSchema("n", "number", ",", "", range=(1, 2)),
        ),
        Dialect("Windows-1252", ";"),
    )


def test_reading_by_a_schema_guesses_nothing_again():
    first = read_table(b"fee;day;code\n8,25;25.01.2024;A1\n1.234,5;02.03.2024;7\n3;02.03.2024;b\n")
    schema = msgspec.json.decode(msgspec.json.encode(first.schema), type=Schema)
    row = read_table(
        b"Fee;day;code\n8.995;01.02.2024;7\n1.100;01.02.2024;a1\n", schema=schema
    ).frame
    assert row.to_dict("list") == {
        "Fee": [8995, 1100],
        "day": [pd.Timestamp("2024-02-01")] * 2,
        "code": ["7", "A1"],
    }


@pytest.mark.parametrize("name", VARIANTS)
def test_every_row_reads_alone_as_it_does_in_its_table(name):
    content = VARIANTS[name] if isinstance(VARIANTS[name], bytes) else VARIANTS[name].encode()
    with source.open_cells(io.BytesIO(content), Reading(), limited=True) as opened:
        text = pa.concat_tables(case_blocks(opened))
    schema = infer_schema(text, Reading(), opened.dialect)
    whole = parse(text, schema).frame
    for row in (0, 7, 79):
        alone = parse(text.slice(row, 1), schema).frame
        assert alone.iloc[0].astype(str).equals(whole.iloc[row].astype(str))


def test_one_decimal_comma_among_whole_numbers_sets_the_mark():
    lines = [f"{n};x" for n in range(20_000)]
    lines[12_345] = "7,5;x"
    assert read_table("\n".join(["n;m", *lines]).encode()).frame.n[12_345] == 7.5


def test_ambiguity_names_the_cause_and_takes_the_choice():
    dates = b"day,y\n01/02/2024,0\n03/04/2024,1\n"
    with pytest.raises(InputError, match="day or the month first"):
        read_table(dates)
    assert read_table(dates, Reading(dates="month-first")).frame.day[0] == pd.Timestamp(
        "2024-01-02"
    )
    numbers = b"v;y\n1,234;0\n5,678;1\n"
    with pytest.raises(InputError, match="1,234 could have a decimal mark"):
        read_table(numbers)
    assert [read_table(numbers, Reading(decimal=mark)).frame.v[0] for mark in ".,"] == [1234, 1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"PK\x03\x04broken", "damaged"),
        (gzip.compress(TEXT.encode())[:200], "damaged"),
        (b"a,b\n" + b"1,2\n" * 300 + b"1,2,3\n", "has 3 cells"),
        (b'a,b,c\n1,"open,3\n' + b"1,2,3\n" * 300, "never closed"),
        (b"a,b,c\n" + b"1,2,3\n" * 300 + b'1,2,"open\n' + b"1,2,3\n" * 300, "never closed"),
        (b"a,b\n" + b"1,2\n" * 300 + b'1,"open\n' + b"1,2\n" * 3, "never closed"),
        (b",".join([b"c"] * 6000) + b"\n", "5,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_message(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


def test_limits_on_rows_and_on_unpacked_size(monkeypatch):
    monkeypatch.setattr(files, "MAX_EXPANDED_BYTES", 10_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b"0" * 20_000)
    for content in (gzip.compress(b"1,2\n" * 5000), packed.getvalue()):
        with pytest.raises(InputError, match="unpacks to more"):
            read_table(content)
    monkeypatch.setattr(cells, "MAX_ROWS", 50)
    with pytest.raises(InputError, match="limit of 50 rows"):
        read_table(TEXT.encode())


@given(st.binary(max_size=200) | st.text('ab12,;."\n -/%$', max_size=120).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    try:
        assert len(read_table(content).frame) > 0
    except InputError as error:
        message = str(error)
        assert message


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=3, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_numbers_read_exactly(cents, marks):
    amounts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    content = "v\ty\n" + "".join(f"{cell}\tno\n" for cell in amounts)
    assert read_table(content.encode()).frame.v.tolist() == [value / 100 for value in cents]


def test_editing_one_cell_of_a_million_changes_the_digest():
    frame = pd.DataFrame({"x": np.arange(1e6), "y": np.arange(10**6) % 2})
    before = read_table(frame).digest
    frame.loc[654_321, "x"] += 1e-6
    assert read_table(frame).digest != before


def test_formulas_are_written_as_text():
    frame = pd.DataFrame({"=head": ["=1+1", "@x", "+cmd", "-5", " =2", "-1,234.5", "plain"]})
    assert pd.read_csv(io.BytesIO(csv_bytes(frame))).to_dict("list") == {
        "'=head": ["'=1+1", "'@x", "'+cmd", "-5", "' =2", "-1,234.5", "plain"]
    }


@pytest.mark.parametrize(
    ("name", "target", "rows", "label"),
    [
        ("bank-full.csv", "y", 45_211, "yes"),
        ("ai4i2020.csv", "Machine failure", 10_000, "1"),
        ("default_credit_card.xls", "default payment next month", 30_000, "1"),
        ("online_shoppers.csv", "Revenue", 12_330, "TRUE"),
        ("segment_naive_bayes.csv", "Class", 1_010, "good"),
        ("telco_churn.csv", "Churn", 7_043, "Yes"),
    ],
)
def test_public_files_need_no_options(name, target, rows, label):
    data = Study(public(name)).data
    assert (data.target, data.rows, data.positive_label) == (target, rows, label)


def test_odd_pandas_types_and_extreme_numbers():
    frame = table()
    odd = frame.assign(
        band=pd.cut(frame.x0, 4),
        thin=pd.arrays.SparseArray(frame.x1),
        complex=frame.x2 + 1j,
        tiny=frame.x2 * 1e-300,
        capped=frame.x2.mask(frame.index == 0, 1.7e308),
    )
    study = Study(odd, target="y", model="logistic")
    assert (study.table.frame.band.nunique(), study.table.frame.capped.isna().sum()) == (4, 1)
    assert study.evaluation().metrics["roc_auc"].estimate.low > 0.7


def test_a_column_named_like_one_of_its_values_is_still_a_header():
    content = b"plan,churn\n" + b"basic,churn\nplus,stay\n" * 10
    assert list(read_table(content).frame.columns) == ["plan", "churn"]
