"""The command's default fits are honest about what they do not know."""

from pathlib import Path

import numpy as np
import pytest

from analytic import GaussianProcess, InputError, kernels
from compare.studies.default_model import Options, choose
from compare.tables.dataset import Dataset


@pytest.fixture
def study(monkeypatch):
    """The benchmark of generated tables."""
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    import fit_quality

    return fit_quality


def posterior(x, y, predict=None, **options):
    return choose(Dataset.from_python(x, y), Options(**options), predict).model.condition(x, y)


@pytest.mark.parametrize("options", [{}, {"approximation": "hilbert:20"}, {"approximation": "vfe:9"}])
@pytest.mark.parametrize("seed", range(4))
def test_the_band_is_never_narrower_than_the_error_of_the_mean(seed, options):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=100)
    y = 0.2 * x + rng.normal(size=100)
    assert posterior(x, y, **options).function([-2.0, 0.0, 2.0]).sd.min() >= y.std() / 10


def test_the_automatic_prior_leaves_a_weak_slope_as_uncertain_as_least_squares():
    for seed in range(90, 100):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=100)
        y = 0.2 * x + rng.normal(size=100)
        error = np.sqrt(np.polyfit(x, y, 1, cov=True)[1][0, 0])
        assert posterior(x, y, prior_sd="auto").weights.sd[1] == pytest.approx(error, rel=0.05)


def test_a_wide_gap_does_not_make_everything_noise():
    rng = np.random.default_rng(3)
    x = np.sort(rng.uniform(0, 10, 150)) + 2000 * (np.arange(150) >= 75)
    y = np.sin(2 * x) + rng.normal(0, 0.1, 150)
    hand_set = GaussianProcess(kernel=kernels.Matern52(amplitude=1.2, lengthscale=1.7), noise_sd=0.1, mean=y.mean())
    model = posterior(x, y).without_data()
    assert model.log_evidence(x, y) >= hand_set.log_evidence(x, y)
    assert model.noise_sd == pytest.approx(0.1, rel=0.15)


def test_a_second_scale_is_added_only_where_the_rows_show_one(rng):
    x = np.arange(140.0)
    slow, noise = 5 * np.sin(x / 20), rng.normal(0, 0.1, 140)
    fast = 0.4 * np.sin(x / 3 + (x / 30) ** 2)  # It speeds up, so that no period fits it.
    short, long = sorted(term.lengthscale for term in posterior(x, slow + fast + noise).kernel.terms)
    assert short < 10 < 30 < long
    assert isinstance(posterior(x, slow + noise).kernel, kernels.Matern52)
    assert isinstance(posterior(x, slow + fast + noise, kernel="matern52").kernel, kernels.Matern52)


@pytest.mark.parametrize(("period", "missing"), [(2, 0), (3.3, 0), (7, 0.1)])
def test_a_cycle_of_a_few_rows_in_a_long_series_is_inside_the_band(period, missing, rng):
    x = np.flatnonzero(rng.random(4000) >= missing)
    truth = np.sin(x / 300) + 0.2 * np.cos(2 * np.pi * x / period)
    function = posterior(x, truth + rng.normal(0, 0.06, len(x))).function(x)
    assert np.mean(np.abs(function.mean - truth) < 1.96 * function.sd) > 0.9
    assert np.std(function.mean - truth) < 0.02


def test_a_week_in_a_long_series_is_forecast(rng):
    x, week = np.arange(3514), np.array([0, 0.1, 0.1, 0.15, 0.3, -0.3, -0.35])
    truth = np.sin(x / 300) + week[x % 7]
    model = posterior(x[:3500], truth[:3500] + rng.normal(0, 0.05, 3500))
    np.testing.assert_allclose(model.function(x[3500:]).mean, truth[3500:], atol=0.05)


def test_a_week_in_daily_rows_gets_a_periodic_term(rng):
    x = np.arange(140)
    truth = np.sin(x / 30) + np.array([0, 0.1, 0.1, 0.15, 0.3, -0.3, -0.35])[x % 7]
    model = posterior(x, truth + rng.normal(0, 0.05, 140))
    assert model.kernel.terms[-1].period == pytest.approx(7, rel=0.01)
    assert model.noise_sd == pytest.approx(0.05, rel=0.2)


def test_a_second_scale_that_only_stood_in_for_a_cycle_is_dropped(rng):
    x = np.arange(140.0)
    kernel = posterior(x, 3 * np.sin(x / 30) + np.sin(2 * np.pi * x / 8) + rng.normal(0, 0.2, 140)).kernel
    assert [type(term) for term in kernel.terms] == [kernels.Matern52, kernels.Periodic]


@pytest.mark.parametrize("end", [14, 25])
def test_the_waves_box_holds_the_rows_to_predict_with_room_for_the_lengthscale(end, rng):
    x, at = rng.uniform(0, 10, 300), np.linspace(10, end, 9)
    y = 2 * x + rng.normal(0, 0.5, 300)
    exact = posterior(x, y).function(at)
    rough = posterior(x, y, {"x": at}, approximation="hilbert:100").function(at)
    assert np.abs((rough.mean - exact.mean) / exact.sd).max() < 0.2
    np.testing.assert_allclose(rough.sd, exact.sd, rtol=0.15)


def test_too_few_waves_for_distant_rows_are_refused_with_a_number_that_serves(rng):
    x, far = rng.uniform(0, 10, 140), {"x": np.array([100.0])}
    y = np.sin(2 * x) + rng.normal(0, 0.1, 140)
    with pytest.raises(InputError, match="too few waves") as refusal:
        posterior(x, y, far, approximation="hilbert:25")
    advised = str(refusal.value).partition("Use ")[2].split()[0]
    assert posterior(x, y, far, approximation=advised).noise_sd == pytest.approx(0.1, rel=0.2)


def test_a_slice_of_the_generated_tables(study):
    kinds = [kind for kind in study.KINDS if kind is not study.long_series]
    tables = [study.generate(kind, 2000) for kind in kinds]
    found = [study.judge_bands(table) for table in tables]
    assert np.mean([entry["coverage"] for entry in found]) > 0.9
    assert 0.8 < np.median([entry["width"] for entry in found]) < 1.4
    assert 0.9 < np.median([entry["left_out"] for entry in found]) < 1.1
    for table in tables:
        if table.generating:
            assert study.tuned_evidence(table)[0] > max(model.log_evidence(*table.rows) for model in table.models())
