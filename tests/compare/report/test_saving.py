import multiprocessing
from dataclasses import replace
from functools import partial

import pytest

from compare.document.blocks import Findings, Picture, Section
from compare.report.saving import ReportSaver
from tests.compare.report.examples import failed_identity, words


def test_earlier_reports_are_saved_whole_and_a_failed_figure_is_raised(tmp_path):
    report = failed_identity()
    picture = Picture("Broken", "", partial(int, "no figure"))
    broken = replace(report, findings=[Findings(sections=lambda: [Section("Broken", [picture])])])
    with pytest.raises(RuntimeError, match="no figure"), ReportSaver() as saver:
        saver.submit(report, tmp_path / "first")
        saver.submit(broken, tmp_path / "second")
    direct = report.save(tmp_path / "direct").read_text(encoding="utf-8")
    assert words((tmp_path / "first/report.html").read_text(encoding="utf-8")) == words(direct)
    assert not (tmp_path / "second").exists()
    assert not multiprocessing.active_children()


def test_ctrl_c_writes_nothing_and_leaves_no_process(tmp_path):
    with pytest.raises(KeyboardInterrupt), ReportSaver() as saver:
        saver.submit(failed_identity(), tmp_path / "first")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    assert not multiprocessing.active_children()
