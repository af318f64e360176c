"""A study file reruns its study, and a damaged one is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytic import InputError
from compare.report.folder import write_files
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies import files as study_files
from compare.studies.files import read_study

FORMAT_1 = Path(__file__).parents[2] / "cases" / "format-1"


def test_a_study_of_format_1_still_gives_its_record():
    stored = json.loads((FORMAT_1 / "report.json").read_text(encoding="utf-8"))
    record = run_study(read_study(FORMAT_1 / "study.toml")).record
    assert stored.keys() <= record.keys()
    for key in ("format", "verdict", "rows_used", "rows_left_out", "inputs", "model"):
        assert record[key] == stored[key]
    assert record["holdout"] == pytest.approx(stored["holdout"])
    assert record["log_evidence"] == pytest.approx(stored["log_evidence"])


def test_a_large_table_goes_beside_the_study_and_a_change_to_it_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(study_files, "_MAX_INLINE", 10)
    study = read_study(FORMAT_1 / "study.toml")
    write_files(tmp_path, study_files.study_files(study))
    np.testing.assert_array_equal(read_study(tmp_path / "study.toml").data.train.x, study.data.train.x)
    pd.read_parquet(tmp_path / "study-data.parquet")[1:].to_parquet(tmp_path / "study-data.parquet")
    with pytest.raises(InputError, match="has changed"):
        read_study(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise_sd", "noise", 'unknown key "noise"'),
        ("noise_sd = 0.2", 'noise_sd = "low"', "noise_sd must hold real numbers"),
        ("noise_sd = 0.2", "noise_sd = -1", "noise_sd must be positive"),
        ("noise_sd = 0.2", "", 'needs the key "noise_sd"'),
        ('"identity"', '"custom", function = "os.system"', "cannot hold one"),
        ('"identity"', '"polynomial", degree = 1000000000', "the limit is 2,000"),
        ("format = 1", "format = 2", "Upgrade"),
        ("format = 1", "colour = 1", 'Unknown key "colour"'),
        ('y = "y"', "y = 3", "data.y must be text"),
        ('y = "y"', "formula = \"y ~ open('f')\"", "not allowed"),
        ("x = [", "x = [1,", "one length"),
        ("[data]", "[data", "not valid TOML"),
    ],
)
def test_a_damaged_study_is_refused(old, new, message, command, tmp_path):
    (tmp_path / "s.toml").write_text(
        bundled.path("line").read_text(encoding="utf-8").replace(old, new), encoding="utf-8"
    )
    result = command("report", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert result.status == 2
    assert message in result.err


def test_row_numbers_survive_unless_the_rows_are_edited(tmp_path, fit):
    (tmp_path / "t.csv").write_text("Title\nx,y\n1,2\n\n2,NA\n3,4\n4,7\n5,6\n")
    fit(tmp_path / "t.csv", "--y", "y", "--model", "linear", "--out", tmp_path)
    path = tmp_path / "study.toml"
    assert read_study(path).data.train_row_numbers.tolist() == [3, 6, 7, 8]
    path.write_text(path.read_text().replace("    1.0,", "    1.0, 9,").replace("    2.0,", "    2.0, 9,"))
    data = read_study(path).data
    assert (data.source, data.train_row_numbers.tolist()) == (None, [1, 2, 3, 4, 5])
