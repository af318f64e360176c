"""A cell is read as what it says, or refused."""

import numpy as np
import pandas as pd
import pytest

from analytic import InputError
from compare.tables.cells import Cells
from compare.tables.dataset import Dataset
from compare.tables.sheets import Reading, Sheet
from compare.tables.table_files import read_sheet


def typed(*columns):
    sheet = Sheet.of_values("t", [("c", column) for column in columns], np.arange(len(columns[0])))
    return Cells(sheet, Reading()).typed(0)


@pytest.mark.parametrize("cell", ["10³", "3.5¹", "²3", "1₂", "2½", "7①", "5⁻", "1ᵉ3", "1$2", "5%3", "3 4"])
def test_a_mark_never_becomes_part_of_a_number(cell):
    with pytest.raises(InputError, match="is not a number"):
        typed(["1", "2", cell])


def test_numeric_cells_are_never_parsed():
    assert typed([1.125, 2.5e-7, "1.234,5", "20,5", 3]).tolist() == [1.125, 2.5e-7, 1234.5, 20.5, 3]


def test_one_decimal_comma_does_not_multiply_a_column_of_a_file_with_points():
    with pytest.raises(InputError, match="--decimal"):
        typed([f"{i}.125" for i in range(1, 20)] + ["20,5"], ["311.64"] * 20)


@pytest.mark.parametrize("word", ["today", "now", "Today"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d %b %Y"])
def test_no_date_is_read_off_the_clock(word, spelling):
    with pytest.raises(InputError, match=f'"{word}" is not a date'):
        typed([*pd.date_range("2020", periods=30).strftime(spelling), word])


@pytest.mark.parametrize("cell", ["2020M05", "1st May 2020", "May 2020", "Fri, 1 May 2020", "2020-05"])
def test_further_spellings_of_a_date(cell):
    assert typed([cell]) == np.datetime64("2020-05-01")


@pytest.mark.parametrize(("frequency", "second"), [("M", "2020-02-01"), ("Q", "2020-04-01"), ("Y", "2021-01-01")])
def test_a_period_is_its_first_day(frequency, second, tmp_path):
    periods = pd.period_range("2020", periods=2, freq=frequency)
    frame = pd.DataFrame({"when": [*periods, pd.NaT], "wait": pd.to_timedelta([90, 1, 2], "min")})
    frame.to_parquet(tmp_path / "t.parquet")
    cells = Cells(read_sheet(tmp_path / "t.parquet", [], Reading()), Reading())
    expected = np.array(["2020-01-01", second, "NaT"], dtype="datetime64[us]")
    np.testing.assert_array_equal(cells.typed(0), expected)
    np.testing.assert_array_equal(Dataset.from_python(frame[["when"]][:2], [1, 2]).columns["when"], expected[:2])
    assert cells.typed(1).tolist() == [5400, 60, 120]
