"""A table as people save it gives the clean file's result, or a message."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compare.tables.selection import Roles, select
from compare.tables.sheets import Reading
from compare.tables.table_files import read_sheet

CLEAN = pd.DataFrame(
    {
        "Date": pd.to_datetime(["1958-03-02", "1999-12-13", "2020-01-31", "2020-02-01", "2021-07-04", "2022-10-05"]),
        "Größe": [1234.5, -0.25, 17.0, 2000.125, 3.5, 1500000.75],
        "site": ["Zürich", "São Paulo", "Zürich", "None", "São Paulo", "None"],
        "y": [1.5, 2.25, -3.0, 4.125, 5.5, 6.75],
    }
)
TEXT = CLEAN.to_csv(index=False)


def read(path, **reading):
    return select(read_sheet(path, ["y"], Reading(**reading)), Roles(y="y"), Reading(**reading))


def spelled(number=str, date="%Y-%m-%d", **options):
    table = CLEAN.assign(
        Date=CLEAN["Date"].dt.strftime(date), Größe=CLEAN["Größe"].map(number), y=CLEAN["y"].map(number)
    )
    return table.to_csv(index=False, **options)


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def workbook(**options):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Read me")
        CLEAN.to_excel(book, sheet_name="Data", index=False, **options)
    return content.getvalue()


DATE_SPELLINGS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%d-%b-%y",
    "%B %d, %Y",
    "%a, %d %b %Y",
    "%Y%m%d",
    "%m/%d/%y %I:%M %p",
)
FORMS = {
    "tabs": spelled(sep="\t"),
    "pipes": spelled(sep="|"),
    "decimal commas": spelled(lambda v: str(v).replace(".", ","), sep=";"),
    "quoted decimal commas": spelled(lambda v: str(v).replace(".", ",")),
    "German thousands": spelled(german, sep=";"),
    "English thousands": spelled("{:,}".format),
    "spaces for thousands": spelled(lambda v: f"{v:,}".replace(",", "\u202f")),
    "accounting": spelled(lambda v: f"${v:,}" if v > 0 else f"(${-v:,})"),
    "typographic minus": spelled(lambda v: str(v).replace("-", "−")),
    "full-width digits": spelled(lambda v: "".join(chr(ord(c) + 0xFEE0) for c in str(v))),
    "title": "Survey of y, 2022\n\n" + TEXT,
    "Excel's hint": "sep=;\n" + spelled(sep=";"),
    "empty rows": TEXT.replace("\n", "\n\n,,,\n"),
    "stray spaces": TEXT.replace(",", " , "),
    "trailing separators": TEXT.replace("\n", ",\n").replace("y,\n", "y\n"),
    "capitals": TEXT.replace(",y\n", ",Y\n"),
    "index": CLEAN.to_csv(),
    "carriage returns": TEXT.replace("\n", "\r"),
    "day numbers": CLEAN.assign(Date=(CLEAN["Date"] - pd.Timestamp("1899-12-30")).dt.days).to_csv(index=False),
    **{
        encoding: TEXT.replace("\n", "\r\n").encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    },
    **{spelling: spelled(date=spelling) for spelling in DATE_SPELLINGS},
    "workbook": workbook(),
    "workbook with a margin": workbook(startrow=3, startcol=2),
    "parquet": CLEAN.to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(form, tmp_path):
    content = FORMS[form]
    (tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
    data, notes = read(tmp_path / "table")
    assert not data.left_out
    assert '"site" (3)' in " ".join(notes)
    for found, name in zip(data.columns.values(), CLEAN, strict=True):
        np.testing.assert_array_equal(found, CLEAN[name].to_numpy())


def test_standard_input_and_korean_windows(monkeypatch, fit):
    table = "지역,온도,판매량\n" + "".join(f"{'서울' if i % 2 else '부산'},{i},{i * i % 7}\n" for i in range(9))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode("cp949"))))
    assert fit("-", "--y", "판매량")["inputs"] == ["지역[서울]", "온도"]


@given(st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=8, unique=True), st.sampled_from([",", ";", "\t"]))
def test_numbers_written_by_a_program_come_back_exactly(tmp_path_factory, values, separator):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    pd.DataFrame({"x": np.arange(len(values)) + 0.5, "y": values}).to_csv(path, sep=separator, index=False)
    assert read(path)[0].columns["y"].tolist() == values


@pytest.mark.parametrize(
    ("text", "option", "value", "first"),
    [
        ("x,y\n01/02/2020,1\n01/03/2020,2\n", "dates", "dmy", np.datetime64("2020-02-01")),
        ("x,y\n01/02/2020,1\n01/03/2020,2\n", "dates", "mdy", np.datetime64("2020-01-02")),
        ('x,y\n"1,234",1\n"2,500",2\n', "decimal", "comma", 1.234),
        ("x;y\n1.234;1\n2.500;2\n", "decimal", "comma", 1234),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(text, option, value, first, tmp_path, command):
    (tmp_path / "t.csv").write_text(text)
    result = command("fit", tmp_path / "t.csv", "--y", "y")
    assert result.status == 2
    assert f"--{option} {value}" in result.err
    assert read(tmp_path / "t.csv", **{option: value})[0].columns["x"][0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nx,y\n1,2\n\n3l5.2,4\n5,6\n", 'row 6, column "x": "3l5.2" is not a number'),
        ("x,y\n1,2\n?,4\n5,6\n", 'row 3, column "x": "?"'),
        ("x,y\n1,2\n3,inf\n", 'row 3, column "y" is infinite'),
        ("x,y\n2020-01-01,1\n2020-13-45,2\n2020-02-02,3\n", 'row 3, column "x": "2020-13-45" is not a date'),
        ("x,y\n1,2\n3\n4,5\n", "row 3 has 1 cell"),
        ("x,y\n1,2\n3,4,5\n4,5\n", "row 3 has 3 cells"),
        ("x,y\n$1,2\n€3,4\n", "mixes $ and €"),
        ("x,y\n1,2\n3\0,4\n", "line 3 holds a NUL"),
        ("x,y\na,1\nb,2\na,3\nb,4\nTotal,10\n", "row 6 is a total"),
        ("x,y\n1,1\n2,2\n3,3\n4,4\nTotal,10\n", "row 6 is a total"),
        ('x,y,"note\n1,2,ok\n3,4,5"\n5,6,ok\n7,9,ok\n', "row 1: the quote"),
        ("x,y,y\n1,2,3\n", '2 columns called "y"'),
        ("x,yy\n1,2\n", 'Did you mean "yy"'),
        ("x,y\n", "no complete row"),
        ("", "is empty"),
        ("a,b,y\n1,2,1\n2,4,3\n3,6,2\n4,8,9\n5,10,1\n", 'the column "b" is a combination'),
        ("x,y\n" + "".join(f"k{i % 1001},{i}\n" for i in range(3000)), "the limit is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused_with_its_place(text, message, tmp_path, command):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    result = command("fit", tmp_path / "t.csv", "--y", "y")
    assert result.status == 2
    assert message in result.err


def test_rows_with_missing_values_are_counted_and_listed(tmp_path, fit):
    (tmp_path / "t.csv").write_text("x,unused,y\n1,,2\n,5,3\n\n3,5,NA\n4,5,4\n5,5,7\n6,5,6\n")
    record = fit(tmp_path / "t.csv", "--y", "y", "--x", "x", "--model", "linear")
    assert (record["rows_used"], record["rows_left_out"]) == (4, [3, 5])
    assert "2 rows (3, 5)" in " ".join(record["notes"])
    assert "encoding" not in " ".join(record["notes"])
