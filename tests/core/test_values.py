"""Cells and layouts as real files have them."""

import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cutline.core import Costs, InputError, Reading, Study
from cutline.core.tables.table import read_table
from support import case


def column(*cells):
    read = read_table(
        pd.DataFrame({"v": cells}).to_csv(index=False, sep="\t").encode().replace(b"\n", b"\tno\n")
    )
    return read.frame.v, " ".join(read.notes)


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["950", "1.2k", "77k", "3M"], [950, 1200, 77_000, 3e6], "3 cells with k, m or b"),
        (["$1.5m", "$20", "$2bn"], [1.5e6, 20, 2e9], "2 cells with k, m or b"),
        (["1,5 k€", "20 €", "3 M€"], [1500, 20, 3e6], "2 cells with k, m or b"),
        (["77k", "2k", "5k"], [77_000, 2000, 5000], "3 cells with k, m or b"),
        (["5mm", "12mm", "7mm"], [5, 12, 7], ""),
        (["1.5 m", "2 m", "12 m"], [1.5, 2, 12], ""),
        (["298.1 K", "300 K", "301 K"], [298.1, 300, 301], ""),
        (["12%", "15", "40%"], [0.12, 15, 0.4], "2 percentages read as hundredths, but 1 cell"),
        (["12 zł", "7 zł", "30 zł"], [12, 7, 30], ""),
        (["Rs. 12", "Rs. 7", "Rs.30"], [12, 7, 30], ""),
        (["12円", "7円", "30円"], [12, 7, 30], ""),
        (["$(1,650.88)", "($20.50)", " $-   ", " $3.25 "], [-1650.88, -20.5, 0, 3.25], ""),
        (["1650.88-", "20.5", "3-"], [-1650.88, 20.5, -3], ""),
    ],
)
def test_amounts(cells, values, note):
    read, notes = column(*cells)
    assert read.tolist() == values
    assert note in notes
    assert bool(note) == bool(notes)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "90210", "10001", "01234"],
        [*map(str, range(400, 460)), "V57", "E888", "V45", "250.01"],
        [*map(str, range(1, 17)), "C", "D"],
        [*map(str, range(5)), "none of these"] * 3,
    ],
)
def test_codes_are_categories(cells):
    assert column(*cells)[0].tolist() == cells


def test_a_policy_knows_its_codes_without_their_leading_zeros():
    study = Study(case("codes_train.csv"), target="churned", model="logistic")
    policy, new = (
        study.policy(study.decide(Costs(10, 1))),
        pd.read_csv(case("codes_new.csv"), dtype=str),
    )
    resaved = new.assign(branch=new.branch.str.removeprefix("0"))
    assert not resaved.equals(new)
    np.testing.assert_array_equal(policy.predict_proba(resaved), policy.predict_proba(new))


def test_an_integer_categorical_stays_a_category():
    frame = pd.DataFrame({"v": pd.Categorical([3, 1, 3, None]), "n": [3, 1, 3, 2]})
    assert read_table(frame).schema.kinds == {"v": "category", "n": "number"}


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["Sep-2015", "Mar-2019"], "2015-09-01"),
        (["2019-03", "2020-11"], "2019-03-01"),
        (["Mar-19", "Nov-85"], "2019-03-01"),
        (["Nov-85", "Mar-19"], "1985-11-01"),
        (["March 2019", "May 2020"], "2019-03-01"),
        (["03/2019", "11/2020"], "2019-03-01"),
        (["01MAR2019", "15NOV2020"], "2019-03-01"),
        (["01MAR2019:14:30:00", "15NOV2020:01:00:00"], "2019-03-01 14:30"),
        (["3/14/65", "1/2/03"], "1965-03-14"),
        (["14-Mar-65", "2-Jan-03"], "1965-03-14"),
        (["2024-03-14 09:30:00 EST", "2024-07-01 10:00:00 EDT"], "2024-03-14 14:30"),
        (["3/14/2024 9:30 PM PST", "7/1/2024 10:00 AM PDT"], "2024-03-15 05:30"),
    ],
)
def test_dates(cells, first):
    read, _ = column(*cells)
    assert (read[0], read.isna().sum()) == (pd.Timestamp(first), 0)


def test_a_two_digit_year_is_noted():
    assert "2 cells with a two-digit year" in column("3/14/65", "1/2/03", "1/2/2003")[1]


@pytest.mark.parametrize("name", ["accounting_money.csv", "number_with_words.csv"])
def test_no_row_is_dropped_for_an_amount_that_looked_like_an_id(name):
    study = Study(case(name), target="default", model="logistic")
    assert (study.data.rows, study.data.excluded) == (1500, {})
    assert study.decide(Costs(10, 1)).saving.value > 200


def test_months_give_a_time_split_that_shows_the_loss():
    study = Study(case("month_year.csv"), target="defaulted")
    assert study.data.time == "opened"
    assert study.decide(Costs(10, 1)).saving.value < 0


@pytest.mark.parametrize(
    ("town", "encoding"),
    [
        ("España", "cp1252"),
        ("Liège", "cp1252"),
        ("Tromsø", "cp1252"),
        ("Łódź i Kraków i Wrocław", "cp1250"),
    ],
)
def test_a_few_accents_are_read_as_written(town, encoding):
    content = f"town,y\nYork,0\n{town},1\nYork,0\n".encode(encoding)
    assert read_table(content).frame.town[1] == town


def test_the_encoding_can_be_given():
    content = "town,y\nYork,0\nRīga,1\nYork,0\n".encode("cp1257")
    assert read_table(content, Reading(encoding="cp1257")).frame.town[1] == "Rīga"
    for name, message in (("klingon", "no encoding"), ("utf-8", "UTF8"), ("ascii", "one text")):
        with pytest.raises(InputError, match=message) as refusal:
            read_table(content, Reading(encoding=name))
        assert refusal.value.remedies[0].setting == "encoding"


ROWS = [f"Shop {chr(65 + n)},{10 + 7 * n},{5 + n % 4},{n % 2}" for n in range(20)]


@pytest.mark.parametrize(
    ("lines", "names", "rows"),
    [
        (["name,2021,2022,churn", *ROWS], ["name", "2021", "2022", "churn"], 20),
        (['"sales","staff","churn"', *ROWS], ["row", "sales", "staff", "churn"], 20),
        (["n,a,b,y", *ROWS, "Total Wine & More,44,6,1"], list("naby"), 21),
        (["n,a,b,y", *ROWS, "Total of all shops,1530,130,10"], list("naby"), 20),
        (["n,a,b,y", *ROWS, "Total,1530,130,1"], list("naby"), 20),
        (["n,a,b,y", "-,-,-,-", *ROWS], list("naby"), 20),
        (["n,a,b,y", "First shop,N/A,N/A,N/A", *ROWS], list("naby"), 21),
        (
            ["at,y", *['"Flat 1, Elm Rd\nEly, Cambs\nCB7, UK\nEarth",1', "York,0"] * 9],
            ["at", "y"],
            18,
        ),
        (["Shop,2001,2002"] + [f"S{n},{2003 + n},{2009 - n}" for n in range(9)], None, 10),
    ],
)
def test_layouts(lines, names, rows):
    frame = read_table("\n".join(lines).encode()).frame
    assert (list(frame.columns), len(frame)) == (names or [f"column {n}" for n in (1, 2, 3)], rows)


def workbook(*rows, change=lambda book: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(content)
    return content.getvalue()


def test_excels_own_numbers_are_never_read_by_the_texts_decimal_mark():
    content = workbook(["mixed", "pure"], [1.125, 2.375], ["1,5", 1.125], ["2,25", 3])
    np.testing.assert_array_equal(
        read_table(content).frame, [[1.125, 2.375], [1.5, 1.125], [2.25, 3]]
    )


def test_a_hidden_sheet_and_a_stray_cell_do_not_choose_the_sheet():
    def clutter(book):
        lookup = book.create_sheet("lookup")
        lookup.sheet_state = "hidden"
        for number in range(200):
            lookup.append([number, number])
        book.create_sheet("notes")["A1"] = book["notes"]["H5000"] = "stray"

    content = workbook(["x", "y"], *([n, n % 2] for n in range(9)), change=clutter)
    assert read_table(content).frame.shape == (9, 2)


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_takes_little_memory(cell, tmp_path):
    def stray(book):
        book.active[cell] = "stray"

    rows = ([n / 8, n % 2] for n in range(40))
    (path := tmp_path / "stray.xlsx").write_bytes(workbook(["x", "y"], *rows, change=stray))
    code = (
        "import sys; from cutline.core import Study; "
        "print(Study(sys.argv[1], target='y').table.frame.x.sum(), "
        "*[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line])"
    )
    total, kilobytes = subprocess.check_output([sys.executable, "-c", code, path]).split()
    assert (float(total), int(kilobytes) < 400_000) == (97.5, True)
