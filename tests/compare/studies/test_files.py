"""What is written, and that nothing is lost."""

import base64
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from analytic import InputError
from compare.report.folder import write_files
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies import files as study_files
from compare.studies.files import read_study

FORMAT_1 = Path(__file__).parents[2] / "cases" / "format-1"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_a_table_with_awkward_names_gives_a_whole_report_that_reruns_elsewhere(command, tmp_path, rng, monkeypatch):
    names = "<script>alert(1)</script>", "가격 $x^2$", "day"
    frame = pd.DataFrame({names[0]: ["<b>", "$\\frac$"] * 10, names[1]: rng.normal(size=20) + 1e6})
    frame = frame.assign(day=pd.date_range("2020", periods=20, freq="W"), y=rng.normal(size=20))
    frame.loc[3, "y"] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = command("run", tmp_path / "t.csv", "--y", "y", "--predict", tmp_path / "t.csv", "--out", tmp_path / "out")
    assert (result.status, result.err) == (0, "")
    saved = contents(tmp_path / "out")
    assert set(saved) == {"report.html", "report.json", "study.toml", "draws.nc", "predictions.csv"}
    page = saved["report.html"].decode()
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    figures = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)', page)]
    assert set(names) <= {text for figure in figures for text in figure.itertext()}
    with xr.open_datatree(tmp_path / "out/draws.nc") as draws:
        assert draws["posterior"]["w"].shape[2] == 4

    (tmp_path / "elsewhere").mkdir()
    shutil.copy(tmp_path / "out/study.toml", tmp_path / "elsewhere")
    (tmp_path / "t.csv").unlink()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert command("report", "study.toml").status == 0
    again = contents(Path("reports/study"))
    assert all(again[name] == saved[name] for name in ("report.json", "study.toml", "predictions.csv"))


def test_exit_statuses_and_the_index(command, tmp_path):
    assert command("report", "mistake-stuck-chain", "--out", tmp_path).status == 3
    assert command("report", "mistake-wrong-acceptance-ratio", "--out", tmp_path).status == 1
    assert re.findall(r'href="(mistake[^/]+)', (tmp_path / "index.html").read_text()) == [
        "mistake-stuck-chain",
        "mistake-wrong-acceptance-ratio",
    ]
    assert 'Did you mean "line"' in command("report", "lin", "--out", tmp_path).err


def test_list_and_help(command):
    listing = command("list").out
    assert all(name in listing for name in ("gp-rbf", "mistake-prior-left-out", "11-cost"))
    for name in ("report", "run", "fit", "lesson", "list"):
        assert f"examples:\n  conjugacy {name}" in command(name, "--help").out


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


def test_only_our_own_untouched_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_files(tmp_path, {"report.json": b"1", "draws.nc": b"1", "predictions.csv": b"1"})
    (tmp_path / "predictions.csv").write_text("edited")
    write_files(tmp_path, {"report.json": b"2"})
    kept = {"notes.txt": b"mine", "predictions.csv": b"edited", "report.json": b"2"}
    assert contents(tmp_path) == kept
    for name in ("notes.txt", "predictions.csv"):
        with pytest.raises(InputError, match="would be lost"):
            write_files(tmp_path, {"report.json": b"3", name: b"3"})
    assert contents(tmp_path) == kept


def test_an_interrupted_save_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    earlier = {"report.json": b"1", "report.html": b"1"}
    write_files(tmp_path, earlier)
    write = Path.write_bytes

    def interrupted(path, content):
        if path.name == "report.html":
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, dict.fromkeys(earlier, b"2"))
    assert contents(tmp_path) == earlier
    assert not list(tmp_path.glob(".writing*"))


def test_saves_at_the_same_time_do_not_mix(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda i: write_files(tmp_path, dict.fromkeys(("report.json", "report.html"), bytes([i]))), range(8)
            )
        )
    assert len(set(contents(tmp_path).values())) == 1


def test_a_folder_that_cannot_be_made_is_bad_input(command, tmp_path):
    (tmp_path / "file").touch()
    result = command("report", "line", "--out", tmp_path / "file" / "out")
    assert result.status == 2
    assert "Cannot write to" in result.err
