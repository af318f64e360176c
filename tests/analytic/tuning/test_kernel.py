"""Tuning a Gaussian process ends at the best maximum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from analytic import GaussianProcess, HilbertGP, InducingPointGP, InputError, SingularError, kernels, maximize_evidence
from analytic.tuning import kernel as tuning
from compare.studies import bundled
from compare.studies.files import read_study


def gp(kernel, noise_sd=1.0, **more):
    return GaussianProcess(kernel=kernel, noise_sd=noise_sd, **more)


def lead_over(hand_set, x, y):
    """Nats by which a search that knows only the form of ``hand_set`` beats it."""
    return maximize_evidence(hand_set, x, y, warm_start=False).log_evidence(x, y) - hand_set.log_evidence(x, y)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_tuning_needs_no_starting_values(rng, unit):
    x = rng.uniform(0, 10, 60)
    y = np.sin(3 * x) + rng.normal(0, 0.1, 60)

    def loss(logs):
        amplitude, lengthscale, noise = np.exp(logs)
        cov = amplitude**2 * np.exp(-0.5 * (x[:, None] - x) ** 2 / lengthscale**2) + noise**2 * np.eye(60)
        return -stats.multivariate_normal(cov=cov).logpdf(y)

    best = optimize.minimize(loss, np.log([1, 0.6, 0.1]), method="Nelder-Mead")
    tuned = maximize_evidence(gp(kernels.RBF()), x * unit, y / unit)
    assert tuned.log_evidence(x * unit, y / unit) - 60 * np.log(unit) > -best.fun - 1e-6


@given(
    st.sampled_from([kernels.RBF, kernels.Matern12, kernels.Matern52, kernels.RationalQuadratic]),
    st.floats(0.3, 5),
    st.floats(0.03, 0.5),
    st.sampled_from([1, 2, 40]),
    st.sampled_from([0, 50, 1e4, 1e8]),
)
def test_the_generating_values_are_never_better_whatever_rows_lie_far_off(family, length, noise, moved, far):
    rng = np.random.default_rng(moved)
    x = rng.uniform(0, 20, 80)
    x[:moved] += far
    model = gp(family(lengthscale=length), noise)
    assert lead_over(model, x, model.predictive(x).sample(1, rng)[0]) > 0


def test_a_daily_cycle_in_years_of_hourly_rows_is_not_taken_for_noise(rng):
    x = np.arange(3 * 8760.0)
    y = 10 * np.sin(2 * np.pi * x / 8760) + 3 * np.sin(2 * np.pi * x / 24) + rng.normal(0, 0.5, len(x))
    assert lead_over(gp(kernels.Matern52(amplitude=8.0, lengthscale=22.0), 0.5), x, y) > 0


def test_a_narrow_peak_is_climbed_though_a_long_ridge_scores_higher(rng):
    x = np.arange(100_000.0)
    y = np.sin(x / 12_000) + 0.18 * np.sin(2 * np.pi * x / 10.3) + rng.normal(0, 0.084, len(x))
    assert lead_over(gp(kernels.Matern52(amplitude=0.6, lengthscale=6.6), 0.081), x, y) > 0


def test_subsets_of_costly_rows_keep_the_short_scale(rng, monkeypatch):
    monkeypatch.setattr(tuning, "_SEARCH_ROWS", 200)
    monkeypatch.setattr(tuning, "_SUBSET_ROWS", 100)
    x = np.arange(500.0)
    y = 3 * np.sin(x / 40) + np.sin(2 * np.pi * x / 8) + rng.normal(0, 0.2, 500)
    assert lead_over(gp(kernels.RBF(amplitude=2.0, lengthscale=3.5), 0.2), x, y) > 0


def test_a_short_scale_along_one_of_many_inputs_is_found(rng):
    x = rng.uniform(0, 1, (100, 8))
    y = np.sin(40 * x[:, 5]) + rng.normal(0, 0.1, 100)
    assert lead_over(gp(kernels.RBF(lengthscale=np.where(np.arange(8) == 5, 0.05, 1e3)), 0.1), x, y) > 0


def test_tuning_finds_a_period_and_holds_what_is_fixed(rng):
    x = rng.uniform(0, 100, 150)
    y = np.exp(np.sin(2 * np.pi * x / 7.3)) + rng.normal(0, 0.1, 150)
    tuned = maximize_evidence(gp(kernels.Periodic(), 0.12), x, y, fixed=["noise_sd"])
    assert tuned.kernel.period == pytest.approx(7.3, rel=0.01)
    assert tuned.noise_sd == 0.12


@pytest.mark.parametrize("seed", range(4))
def test_on_a_grid_a_period_is_not_replaced_by_its_alias(seed):
    rng, x = np.random.default_rng(seed), np.arange(60)
    y = x / 30 + rng.normal(size=3)[x % 3] + rng.normal(0, 0.1, 60)
    tuned = maximize_evidence(gp(kernels.Matern52() + kernels.Periodic()), x, y, warm_start=False)
    assert tuned.kernel.terms[1].period == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(("period", "trend", "gap"), [(0.7, 2, 0), (1.3, 20, 0), (0.9, 2, 60)])
def test_a_period_is_found_beside_a_trend(period, trend, gap, rng):
    x = rng.uniform(0, 10, 100) + gap * (np.arange(100) % 2)
    y = trend * (np.sin(x / 1.2) + np.sin(x / 1.9)) + 0.4 * np.sin(2 * np.pi * x / period) + rng.normal(0, 0.1, 100)
    tuned = maximize_evidence(gp(kernels.Matern52() + kernels.Periodic()), x, y, warm_start=False)
    assert tuned.kernel.terms[1].period == pytest.approx(period, rel=0.02)


def test_co2_reaches_scikit_learns_evidence_without_starting_values():
    study = read_study(bundled.path("co2"))
    x, y, _ = study.data.train
    tuned = maximize_evidence(study.model, x, y, fixed=["kernel.terms.1.factors.0.period"], warm_start=False)
    # scikit-learn 1.10 gets -98.27447 from the usual hand-set starting values.
    assert tuned.log_evidence(x, y) >= -98.2745
    assert tuned.kernel.terms[1].factors[0].period == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda x, **shared: InducingPointGP(inducing=np.linspace(0, 5, 25), **shared),
        lambda x, **shared: InducingPointGP(inducing=np.linspace(0, 5, 25), method="fitc", **shared),
        lambda x, **shared: HilbertGP.around(x, size=40, **shared),
    ],
)
def test_a_fine_approximation_tunes_to_the_exact_gps_values(build, rng):
    x = rng.uniform(0, 5, 140)
    y = np.sin(3 * x) + rng.normal(0, 0.2, 140)
    exact = maximize_evidence(gp(kernels.RBF()), x, y)
    rough = maximize_evidence(build(x, kernel=kernels.RBF(), noise_sd=1.0), x, y)
    for path in "kernel.amplitude", "kernel.lengthscale", "noise_sd":
        assert rough.value_at(path) == pytest.approx(exact.value_at(path), rel=0.01)


def test_one_inputs_lengthscale_can_be_held(rng):
    x = rng.uniform(0, 5, (40, 2))
    y = np.sin(x).sum(axis=1) + rng.normal(0, 0.1, 40)
    tuned = maximize_evidence(gp(kernels.RBF(lengthscale=[9.0, 9.0])), x, y, fixed=["kernel.lengthscale.0"])
    assert tuned.kernel.lengthscale[0] == pytest.approx(9.0, rel=1e-14)
    assert tuned.kernel.lengthscale[1] != pytest.approx(9.0, rel=0.1)


def test_the_order_of_the_rows_changes_nothing(rng):
    x, y = rng.integers(0, 6, (40, 3)), rng.normal(size=40)
    model = gp(kernels.Matern52(lengthscale=[1.0] * 3))
    assert maximize_evidence(model, x, y) == maximize_evidence(model, x[::-1], y[::-1])


@pytest.mark.parametrize("kernel", [kernels.Matern52(), kernels.Linear() + kernels.Periodic(), kernels.Constant()])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 1], [1, 2]),
        ([3] * 12, np.arange(12)),
        (np.arange(12), [5] * 12),
        (np.arange(12), [0] * 12),
        (np.arange(12), np.arange(12)),
        (1.7e9 + np.arange(12), 1e5 + np.sin(np.arange(12))),
    ],
)
def test_degenerate_rows_never_end_below_the_start(kernel, x, y):
    start = gp(kernel.with_values({"terms.0.center": np.mean(x)}) if isinstance(kernel, kernels.Sum) else kernel)
    assert maximize_evidence(start, x, y).log_evidence(x, y) >= start.log_evidence(x, y)


def test_what_cannot_be_tuned_is_refused():
    with pytest.raises(InputError, match="at least 2 rows"):
        maximize_evidence(gp(kernels.RBF()), [1], [1])
    with pytest.raises(InputError, match="already conditioned"):
        maximize_evidence(gp(kernels.RBF()).condition([0], [0]), [1, 2], [1, 2])
    with pytest.raises(SingularError, match="Raise noise_sd"):
        maximize_evidence(gp(kernels.RBF(), 1e-12), [0, 0, 1], [1, 2, 3], fixed=["noise_sd"])
