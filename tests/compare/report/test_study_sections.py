import re
from dataclasses import replace

import numpy as np
import pytest

from compare.document.blocks import Picture, Table
from compare.plots.bands import Bands
from compare.report.compared import Compared
from compare.report.page import pictures, sections_of
from compare.report.sweeps import figure_inputs
from compare.studies import bundled
from compare.studies.files import read_study
from compare.studies.fit import Fit
from tests.compare.report.examples import LONG, report_of, table_fit


@pytest.fixture(scope="module")
def fit():
    return table_fit()


def said(report):
    """Every sentence, cell and caption."""
    texts = []
    for block in (block for section in sections_of(report) for block in section.blocks):
        if isinstance(block, Table):
            texts += [block.note, *(" ".join(map(str, row)) for row in block.rows)]
        texts += [block.how_to_read] if isinstance(block, Picture) else [block] if isinstance(block, str) else []
    return "\n".join(texts)


def test_a_tables_page_names_its_file_rows_and_levels(fit):
    text = said(report_of(fit))
    for fact in (
        "energy.csv",
        "10, numbered 112 to 121",
        '"Greater London" for region',
        "19 and 92",
        "predictions.csv",
    ):
        assert fact in text


def test_the_estimates_come_first_and_match_least_squares(fit):
    first = sections_of(report_of(fit))[0]
    x, y, _ = fit.data.train
    expected = np.linalg.lstsq(np.c_[np.ones(len(y)), x], y)[0]
    means, sds = np.array([[float(cell.replace(",", "")) for cell in row[1:3]] for row in first.blocks[0].rows[:-1]]).T
    assert first.title == "Estimates"
    assert (np.abs(means - expected) < 0.006 * sds).all()


def test_effects_are_the_largest_and_come_with_the_data(fit):
    effects, held_out = pictures(sections_of(report_of(fit)))[:2]
    found = effects.draw.args[0]
    assert [effect.name for effect in found[:2]] == [LONG, "region"]
    assert "Of the 11 inputs, the 9" in effects.how_to_read
    assert np.polyfit(*found[0].seen, 1)[0] == pytest.approx(0.001, rel=0.05)
    assert held_out.draw().axes[0].lines[-1].get_ydata() == pytest.approx(fit.data.test.y)


def test_an_answer_from_a_subset_never_stands_for_the_whole(fit):
    x, y, _ = fit.data.train.some(30)
    partial = fit.model.condition(x, y)
    compared = Compared(rows=30, bands=lambda at: (Bands.of(partial.function(at)),) * 2)
    whole, _, both = pictures(sections_of(report_of(fit, compared)))[:3]
    drawn = np.concatenate([effect.exact.mean for effect in whole.draw.args[0]])
    assert drawn == pytest.approx(fit.posterior.function(figure_inputs(fit)).mean)
    assert both.title == "Both answers, given 30 of the 110 rows"


def test_a_hyperprior_is_named_and_what_is_integrated_over_has_no_fixed_value():
    text = said(report_of(Fit(read_study(bundled.path("hyperprior-gp")))))
    assert "kernel.lengthscale is log normal, with median 0.25 and log_sd 0.5" in text
    assert not any(line.endswith(("lengthscale 0.2", "noise_sd 0.2")) for line in text.splitlines())


def test_a_vfe_page_calls_its_bound_a_bound_and_says_when_settings_are_taken_as_given():
    study = read_study(bundled.path("inducing-points"))
    text = said(report_of(Fit(study)))
    assert "lower bound on the exact GP's log evidence" in text
    assert "taken as given" in text
    tuned = replace(study, model=study.model.replace(method="fitc"), tuned=["noise_sd"])
    assert not re.search("lower bound|taken as given", said(report_of(Fit(tuned))))
