"""Fill values and letter case: refused until the user says what they mean, and then remembered."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from compare.studies.files import read_study

LINEAR = "--y", "y", "--model", "linear"


def saved(tmp_path, name="t.csv", **columns):
    frame, path = pd.DataFrame(columns), tmp_path / name
    frame.to_csv(path, index=False) if name.endswith("csv") else frame.to_parquet(path)
    return path


@pytest.mark.parametrize(
    ("low", "high", "value", "is_doubtful"),
    [
        (313, 420, -99.99, True),
        (-30, 35, -99.9, True),
        (0, 1e6, -9999, True),
        (18, 90, 999, True),
        (0, 30, 9.96921e36, True),
        (-500, 500, -99, False),
        (990, 1030, 999.9, False),
        (1, 98, 99, False),
        (99.5, 99.7, 99, False),
        (313, 420, -57.3, False),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "single.parquet"])
def test_a_fill_value_is_doubted_only_far_from_the_rest(low, high, value, is_doubtful, name, tmp_path, command, fit):
    column = np.append(np.linspace(low, high, 19), value).astype(np.float64 if name == "t.csv" else np.float32)
    path = saved(tmp_path, name, x=column, y=np.arange(20) % 7)
    result = command("fit", path, *LINEAR)
    assert result.status == (2 if is_doubtful else 0)
    if is_doubtful:
        drop, keep = (word for word in result.err.split() if word.startswith("--"))
        assert [fit(path, *LINEAR, option)["rows_used"] for option in (drop, keep)] == [19, 20]


def test_a_fill_value_among_the_rows_to_predict_is_not_predicted_at(tmp_path, command):
    arguments = "fit", saved(tmp_path, x=range(9), y=np.arange(9) % 4), *LINEAR
    new = "--predict", saved(tmp_path, "new.csv", x=[3, -9999])
    assert 'new.csv, row 3, column "x"' in command(*arguments, *new).err
    assert command(*arguments, *new, "--missing=-9999").out.splitlines()[2].strip(",") == ""


def test_a_study_remembers_its_marks_and_rows_and_keeps_what_was_fitted(tmp_path, fit):
    path = saved(tmp_path, x=range(8), y=[311, "?", 313, -99.99, 315, 317, 316, 319])
    fit(path, *LINEAR, "--missing=?", "--keep=-99.99", "--holdout", 2, "--out", tmp_path / "out")
    assert tomllib.loads((tmp_path / "out/study.toml").read_text())["data"]["missing"] == ["?"]
    data = read_study(tmp_path / "out/study.toml").data
    assert data.train.y.tolist() == [311, 313, -99.99, 315, 317]
    assert (data.source, data.left_out, data.test_row_numbers.tolist()) == ("t.csv", [3], [8, 9])


@pytest.mark.parametrize(("key", "rows", "notes"), [("", 6, 1), ("missing = [-99.99]", 5, 0)])
def test_a_study_that_names_a_file_keeps_its_result_and_points_out_the_doubt(key, rows, notes, tmp_path):
    saved(tmp_path, x=range(6), y=[311, 313, -99.99, 315, 317, 316])
    model = '[model]\ntype = "linear_model"\nbasis = { type = "identity" }\nprior_sd = 9\nnoise_sd = 1\n'
    (tmp_path / "s.toml").write_text(f'{model}[data]\nfile = "t.csv"\ny = "y"\n{key}')
    study = read_study(tmp_path / "s.toml")
    assert (len(study.data.train.y), len(study.choices)) == (rows, notes)


def test_a_category_in_two_cases_is_one_or_two_as_the_user_says(tmp_path, command, fit):
    path = saved(tmp_path, side=["North", "South", "north"] * 4, y=np.arange(12) % 5)
    assert 'row 4, column "side": "north" and "North"' in command("fit", path, *LINEAR).err
    assert fit(path, *LINEAR, "--case", "distinct", "--out", tmp_path / "out")["inputs"] == [
        "side[South]",
        "side[north]",
    ]
    assert read_study(tmp_path / "out/study.toml").data.design.names == ["side[South]", "side[north]"]
    printed = command("fit", path, *LINEAR, "--case=merge", "--predict", saved(tmp_path, "new.csv", side=["NORTH"])).out
    northern = np.arange(12)[np.arange(12) % 3 != 1] % 5
    assert float(printed.splitlines()[1].split(",")[1]) == pytest.approx(northern.mean())
