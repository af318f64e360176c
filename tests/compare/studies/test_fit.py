"""A fit's scores hold on new rows, and say what is wrong."""

import numpy as np
import pandas as pd
import pytest

from analytic import InputError
from compare.studies.default_model import Options, choose
from compare.studies.fit import Fit
from compare.studies.goodness import cycle_in
from compare.studies.study import Study
from compare.tables.dataset import Dataset


def fitted(x, y, **options):
    data = Dataset.from_python(x, y)
    choice = choose(data, Options(**options))
    return Fit(Study(title="", model=choice.model, data=data, tuned=choice.tuned))


def test_leave_one_out_on_noise_with_many_inputs_holds_on_new_rows():
    ratios = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(60, 12)), rng.normal(size=60)
        fit = fitted(x, y, model="gp")
        assert "it predicts no better than the mean" in fit.faults
        ratios.append(fit.left_out.summary["rmse"] / y.std())
    assert min(ratios) > 0.99


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"noise_sd": 0.2, "kernel": "rbf(amplitude=1)"},
        {"approximation": "fitc:6"},
        {"basis": "gaussian"},
        {"basis": "gaussian", "noise_sd": 0.2},
        {"basis": "polynomial", "prior_sd": 2.0},
        {"hyperpriors": ["noise_sd=half_normal(scale=1)"]},
    ],
)
def test_each_row_is_predicted_by_a_model_that_never_saw_it(options, curve):
    x, y = curve
    fit = fitted(x, y, **options)
    assert sorted(np.concatenate([fold.rows for fold in fit.folds])) == list(range(15))
    fold = fit.folds[0]
    assert fold.model != fit.model
    row, others = fold.rows[0], np.arange(15) != fold.rows[0]
    refitted = fold.model.condition(x[others], y[others]).predictive(x[[row]])
    assert fit.left_out.log_density[row] == pytest.approx(refitted.marginal_logpdf(y[[row]])[0], abs=1e-4)
    # The level is centred on all the rows, but is vague, so a row's own value barely reaches its prediction.
    moved = fitted(x, y + 0.3 * ~others, **options)
    assert moved.left_out.mean[row] == pytest.approx(fit.left_out.mean[row], abs=0.01)


def test_nothing_is_tuned_again_where_nothing_was_or_rows_are_ample(curve, rng):
    x = rng.uniform(0, 1, 500)
    for fit in fitted(*curve, model="linear"), fitted(x, x + rng.normal(size=500), kernel="matern52"):
        assert [fold.model for fold in fit.folds] == [fit.model]


def test_a_tuned_path_that_the_model_lacks_is_named(curve):
    fit = fitted(*curve)
    stale = Fit(Study(title="", model=fit.model, data=fit.data, tuned=["kernel.period"]))
    with pytest.raises(InputError, match=r'"tuned" list .* "kernel\.period" names nothing'):
        stale.findings()


def test_outlying_rows_are_given_by_their_numbers_in_the_file(fit, tmp_path, rng):
    frame = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60.0) + rng.normal(size=60)})
    frame.loc[3, "x"], frame.loc[20, "y"] = None, 45.0
    frame.to_csv(tmp_path / "t.csv", index=False)
    record = fit(tmp_path / "t.csv", "--y", "y", "--model", "linear")
    (number,) = record["outlying_rows"]
    assert (tmp_path / "t.csv").read_text().splitlines()[number - 1] == "20.0,45.0"
    assert "1 row lies far outside what the noise allows (row 22)" in record["poor_fit"]
    assert any(note.startswith("The fit is poor") for note in record["notes"])


def test_a_cycle_too_short_to_correlate_neighbours_is_named(rng):
    x = np.arange(90.0)
    fit = fitted(x, x / 10 + np.sin(2 * np.pi * x / 3) + rng.normal(0, 0.5, 90), model="linear")
    assert fit.faults == ["the residuals repeat with a period of 3, which the model misses"]


def test_noise_is_seldom_taken_for_a_cycle(rng):
    tables = (rng.normal(size=(2, count)) for count in rng.integers(10, 200, 300))
    assert sum(cycle_in(*table) is not None for table in tables) <= 3


def test_a_good_fit_has_no_faults_and_no_warning(rng):
    x = rng.uniform(0, 5, 80)
    findings = fitted(x, np.sin(x) + rng.normal(0, 0.2, 80)).findings()
    assert (findings.record["poor_fit"], findings.record["outlying_rows"], findings.warnings) == ([], [], [])


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("options", [{}, {"prior_sd": "auto"}, {"kernel": "periodic"}, {"approximation": "hilbert:5"}])
def test_the_fewest_rows_still_get_finite_intervals(count, options):
    x, y = np.arange(count), np.array([1.0, 3.0, 3.0, 3.0])[:count]
    fit = fitted(x, y, **options)
    lower, upper = fit.posterior.function([0.5]).interval(0.95)
    assert lower < 2 < upper < np.inf
    assert fit.findings().record["rows_used"] == count
