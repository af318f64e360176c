import multiprocessing
from dataclasses import replace
from functools import partial

import pytest
from scipy import stats

import compare
from analytic import InputError
from compare.cli.publishing import publish
from compare.document.blocks import Findings, Picture, Section
from tests.compare.report.examples import failed_identity, words


def judging(mean):
    """A job that pickles."""
    draws = stats.norm.rvs(size=(4, 1000), random_state=1)
    return partial(compare.check_draws, stats.norm(mean), draws, title=f"Mean {mean}")


def test_reports_made_side_by_side_are_those_made_directly_and_come_in_order(tmp_path, capsys):
    assert publish({tmp_path / "first": judging(0), tmp_path / "second": judging(3)}) == 1
    printed = capsys.readouterr().out
    assert printed.index("AGREE: Mean 0") < printed.index("DISAGREE: Mean 3")
    judging(3)().save(tmp_path / "direct")
    assert (tmp_path / "second/report.json").read_bytes() == (tmp_path / "direct/report.json").read_bytes()


def test_a_lone_report_gets_its_figures_and_draws_from_the_second_process(tmp_path):
    report = judging(0)()  # Made once, since a page shows how long its stages took.
    assert publish({tmp_path / "only": lambda: report}) == 0
    direct = report.save(tmp_path / "direct").read_text(encoding="utf-8")
    page = (tmp_path / "only/report.html").read_text(encoding="utf-8")
    assert words(page) == words(direct)
    assert page.count("<img") == direct.count("<img") > 0
    assert (tmp_path / "only/draws.nc").exists()


def test_bad_input_in_a_later_job_is_named_and_earlier_reports_are_saved(tmp_path):
    with pytest.raises(InputError, match="claim is empty"):
        publish({tmp_path / "first": failed_identity, tmp_path / "second": partial(compare.check_draws, {}, {"x": 1})})
    direct = failed_identity().save(tmp_path / "direct").read_text(encoding="utf-8")
    assert words((tmp_path / "first/report.html").read_text(encoding="utf-8")) == words(direct)
    assert not (tmp_path / "second").exists()
    assert not multiprocessing.active_children()


def test_a_failed_figure_is_raised_and_nothing_is_written(tmp_path):
    picture = Picture("Broken", "", partial(int, "no figure"))
    broken = replace(failed_identity(), findings=[Findings(sections=lambda: [Section("Broken", [picture])])])
    with pytest.raises(RuntimeError, match="no figure"):
        publish({tmp_path / "only": lambda: broken})
    assert not (tmp_path / "only").exists()


def test_ctrl_c_writes_nothing_and_leaves_no_process(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        publish({tmp_path / "first": interrupted, tmp_path / "second": judging(0)})
    assert not list(tmp_path.iterdir())
    assert not multiprocessing.active_children()
