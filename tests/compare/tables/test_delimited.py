"""Every data row of a file is used, listed as left out, or the cause of a refusal."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytic import InputError
from compare.tables import delimited
from compare.tables.selection import Roles, select
from compare.tables.sheets import Reading
from compare.tables.table_files import read_sheet

CASES = Path(__file__).parents[2] / "cases" / "tables"
LINEAR = "--y", "y", "--x", "x", "--model", "linear"


@pytest.mark.parametrize(
    ("name", "options", "slope", "rows"),
    [
        ("clean.csv", (), 1.4862105, 20),
        ("spaces.txt", (), 1.4862105, 20),
        ("row-names.txt", (), 1.4862105, 20),
        ("hash-labels.csv", (), 1.4862105, 20),
        ("mixed-cells.xlsx", (), 1.4780477, 20),
        ("fill-value.csv", ("--missing=-99.99",), 1.4785950, 17),
        ("stars.csv", ("--missing", "***", "--missing=?"), 1.4785950, 17),
    ],
)
def test_a_kept_file_gives_its_slope(name, options, slope, rows, fit):
    record = fit(CASES / name, *LINEAR, *options)
    assert record["estimates"][1]["mean"] == pytest.approx(slope, abs=1e-7)
    assert (record["rows_used"], len(record["rows_left_out"])) == (rows, 20 - rows)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("stray-quote.tsv", ["row 6", "quote", "new pipe"]),
        ("footnote.csv", ['row 8, column "y": "320.29¹"']),
        ("power.csv", ['row 21, column "x": "10³"']),
        ("fill-value.csv", ['row 5, column "y"', "--missing=-99.99", "--keep=-99.99"]),
        ("stars.csv", ['row 5, column "y"', '--missing="***"']),
    ],
)
def test_a_kept_file_is_refused_by_its_cell(name, parts, command):
    result = command("fit", CASES / name, *LINEAR)
    assert result.status == 2
    assert all(part in result.err for part in parts), result.err


NOTES = ["ok", "#13", "# 7", "a b", "a, b", "a;b", '5" pipe', "it's", "two\nlines", "y", "x", "", "=1", "é"]
MARKS = ["", "NA", "#DIV/0!", "***", "-99.99"]
DAMAGE = ["open quote", "two quotes", "short row", "long row", "footnote"]


def written(rng):
    """A random table in a random form, each row's x and y (NaN if missing), and whether it was damaged."""
    count, order = rng.integers(3, 12), list(rng.permutation(["x", "y", "note"]))
    x, y = rng.permutation(count) + 0.25, rng.normal(300, 20, count).round(2)
    separator = rng.choice([",", ";", "\t", "|", " ", ", "])
    is_aligned, is_comma = separator == " ", separator == ";" and rng.random() < 0.5

    def cell(text):
        needs_quotes = re.search(f'[{separator.strip() or " "}\t\n]|^"', text) or (is_aligned and not text)
        return '"' + text.replace('"', '""') + '"' if needs_quotes or rng.random() < 0.1 else text

    rows = []
    for i in range(count):
        row = {"x": str(x[i]), "y": str(y[i])}
        row = {name: text.replace(".", ",") if is_comma else text for name, text in row.items()}
        if i > 1 and rng.random() < 0.2:
            row["y"], y[i] = rng.choice(MARKS), np.nan
        rows.append([cell(str((row | {"note": rng.choice(NOTES)})[name])) for name in order])
    damage = rng.choice(DAMAGE) if rng.random() < 0.4 else None
    first, second = sorted(rng.choice(count, 2, replace=False))
    if damage in ("open quote", "two quotes"):
        rows[first][order.index("note")] = '"new'
    if damage == "two quotes":
        rows[second][order.index("note")] = '5"'
    if damage in ("short row", "long row") and rows[second][0].strip('"') == "# 7":
        rows[second][0] = "#7"  # With its space and the wrong width it is a comment, and is listed as one.
    if damage == "short row":
        rows[second].pop()
    if damage == "long row":
        rows[second].append("7")
    if damage == "footnote":
        rows[first][order.index("x")] += rng.choice(list("¹²³*†ᵃ①"))
    if rng.random() < 0.2:
        rows = [[f'"{i + 1}"', *row] for i, row in enumerate(rows)]
    gap = " " * rng.integers(1, 5) if is_aligned else separator
    lines = [gap.join(order)]
    for row in rows:
        lines += [rng.choice(["", "  ", "# checked"])] if rng.random() < 0.15 else []
        lines.append(gap * is_aligned + gap.join(row) + (gap if rng.random() < 0.1 and len(row) == 3 else ""))
    above = [[], ["Readings of y against x", ""], ["# y in ppm, x in days", '# "raw', "#"], ["Exported,2020"]]
    text = rng.choice(["\n", "\r\n", "\r"]).join(above[rng.integers(4)] + lines) + "\n" * rng.integers(3)
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), x, y, damage


def test_every_row_is_used_or_listed_or_the_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CELLS", 10)
    path, reading = tmp_path / "t.txt", Reading(missing=["***", "-99.99"])
    for seed in range(400):
        content, x, y, damage = written(np.random.default_rng(seed))
        path.write_bytes(content)
        try:
            data, _ = select(read_sheet(path, ["y", "x"], reading), Roles(y="y", x=["x"]), reading)
        except InputError as error:
            assert damage and re.search(r"row \d+", str(error)), (seed, content, error)
            continue
        present = ~np.isnan(y)
        assert data.columns["x"].tolist() == x[present].tolist(), (seed, content)
        assert data.columns["y"].tolist() == y[present].tolist(), (seed, content)
        assert len(data.left_out) == np.sum(~present), (seed, content)


def read(text, tmp_path, wanted=("y",)):
    (tmp_path / "t.txt").write_text(text, encoding="utf-8")
    sheet = read_sheet(tmp_path / "t.txt", wanted, Reading())
    return {name: cells.to_pylist() for name, cells in zip(sheet.names, sheet.cells, strict=True)}, sheet


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('x, "y"\n"a, b", 1\n"c", 2\n', {"x": ["a, b", "c"], "y": ["1", "2"]}),
        ('"","x","y"\n"1",5,6\n', {"": ["1"], "x": ["5"], "y": ["6"]}),
        ("x\ty\nMazda RX4\t5\t6\nValiant\t7\t8\n", {"": ["Mazda RX4", "Valiant"], "x": ["5", "7"], "y": ["6", "8"]}),
        ("# x y\n1 2\n3 4\n", {"x": ["1", "3"], "y": ["2", "4"]}),
        ("#,y\n1,2\n", {"#": ["1"], "y": ["2"]}),
        ("# about y\n" * 200 + "x y\n1 2\n", {"x": ["1"], "y": ["2"]}),
        (",flag,y\n0,y,2\n1,n,3\n", {"": ["0", "1"], "flag": ["y", "n"], "y": ["2", "3"]}),
        ('"Weight\n(kg)",y\n1,2\n', {"Weight (kg)": ["1"], "y": ["2"]}),
        ('a,y\n"Dear all,\nno news",2\n', {"a": ["Dear all,\nno news"], "y": ["2"]}),
        ("y\n1 Jan 2020\n2 Jan 2020\n", {"y": ["1 Jan 2020", "2 Jan 2020"]}),
        ("'x','y'\n'a,b',2\n", {"x": ["a,b"], "y": ["2"]}),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_cells_are_split_as_meant(text, columns, tmp_path):
    assert read(text, tmp_path)[0] == columns


@pytest.mark.parametrize(
    "text",
    ["x,y\n1,311,64\n2,313,33\n", "day y\n2020-01-01 10:00 3\n2020-01-02 11:00 4\n", "n,x,y\n#1,2\n#2,3,4\n"],
)
def test_an_extra_or_absent_cell_is_no_row_name_and_no_comment(text, tmp_path):
    with pytest.raises(InputError, match="row 2 has"):
        read(text, tmp_path)


@pytest.mark.parametrize("before", [2, 50])
def test_a_quote_that_is_never_closed_is_refused_by_its_row(before, tmp_path):
    rows = [f"{i},{i},{'note ' * 50}\n" for i in range(900)]
    with pytest.raises(InputError, match=rf"row {before + 2}\b.*quote"):
        read("".join(["x,y,note\n", *rows[:before], '1,2,"new\n', *rows]), tmp_path)


def test_rows_are_numbered_as_a_spreadsheet_does_and_unread_ones_are_listed(tmp_path):
    text = 'Title\n\nx,y\n"a\nb",1\n\n# later\nc,2\n'
    records = [number for number, row in enumerate(csv.reader(io.StringIO(text)), 1) if row[-1:] in (["1"], ["2"])]
    _, sheet = read(text, tmp_path)
    assert (sheet.row_numbers.tolist(), sheet.unread) == (records, [1, 6])


def test_an_error_cell_means_the_same_in_text_as_in_a_workbook(tmp_path, fit):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1, "#DIV/0!", 2, 5, "#REF!", 7]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    assert [fit(tmp_path / name, *LINEAR)["rows_left_out"] for name in ("t.csv", "t.xlsx")] == [[3, 6], [3, 6]]
