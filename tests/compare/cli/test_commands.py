"""The commands, as a user runs them."""

import base64
import io
import logging
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from analytic import InputError
from compare.cli import progress
from compare.mistakes.case import Mistake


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


def test_a_planted_mistake_is_sampled_as_asked(command, tmp_path, monkeypatch):
    def report(_, sampling):
        raise InputError(f"{sampling.seed} {sampling.sampler} {sampling.max_draws}")

    monkeypatch.setattr(Mistake, "report", report)
    options = "--seed", 5, "--sampler", "pymc", "--max-draws", 900, "--out", tmp_path
    assert "5 pymc 900" in command("report", "mistake-prior-left-out", *options).err


def test_list_and_help(command):
    listing = command("list").out
    assert all(name in listing for name in ("gp-rbf", "mistake-prior-left-out", "11-cost"))
    for name in ("report", "run", "fit", "lesson", "list"):
        assert f"examples:\n  conjugacy {name}" in command(name, "--help").out


def test_a_folder_that_cannot_be_made_is_bad_input(command, tmp_path):
    (tmp_path / "file").touch()
    result = command("report", "line", "--out", tmp_path / "file" / "out")
    assert result.status == 2
    assert "Cannot write to" in result.err


@pytest.mark.parametrize("name", ["fit.json", "study.toml", "predictions.csv", "report.json"])
def test_fit_refuses_a_foreign_file_before_it_reads_the_table(name, command, tmp_path):
    (tmp_path / name).write_text("mine")
    result = command("fit", "absent.csv", "--y", "y", "--predict", "absent.csv", "--out", tmp_path)
    assert result.status == 2
    assert str(tmp_path) in result.err
    assert contents(tmp_path) == {name: b"mine"}


def test_edited_predictions_of_an_earlier_fit_are_kept_and_named(command, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,3\n3,5\n4,4\n")
    arguments = "fit", tmp_path / "t.csv", "--y", "y", "--model", "linear", "--out", tmp_path
    assert command(*arguments, "--predict", tmp_path / "t.csv").err == ""
    (tmp_path / "predictions.csv").write_text("edited")
    assert "predictions.csv is not part of this result" in command(*arguments).err


def test_help_imports_no_library():
    code = "import sys, compare.cli; compare.cli.parser().format_help(); assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_terminal_is_shown_the_stage_and_left_clean(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.005)
    deadline = time.monotonic() + 10
    with progress.progress("Checking line"):
        logging.getLogger("compare.running").info("Sampling")
        while "Checking line: Sampling" not in terminal.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.005)
    assert not terminal.getvalue().split("\r")[-2].strip()
