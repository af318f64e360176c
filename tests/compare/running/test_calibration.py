from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal, stats

import compare
from analytic import Gaussian, InputError


def procedure():
    """Closures, which Dask sends by value."""

    def simulate(rng):
        mu = rng.normal()
        return {"mu": mu}, rng.normal(mu, 1, 4)

    def infer(y):
        return {"mu": Gaussian(mean=y.sum() / (len(y) + 1), sd=(len(y) + 1) ** -0.5)}

    return simulate, infer, lambda parameters, y: -((y - parameters["mu"]) ** 2) / 2


SIMULATE, INFER, LOG_LIKELIHOOD = procedure()


def check(infer, **more):
    return compare.check_calibration(SIMULATE, infer, **more)


def test_the_exact_posterior_is_calibrated(tmp_path):
    report = check(INFER, log_likelihood=LOG_LIKELIHOOD)
    assert report
    assert "<img" in report.save(tmp_path).read_text()


def test_an_optional_rng_is_given_the_seeded_generator():
    given = []

    def infer(y, rng=None):
        given.append(rng)
        return INFER(y)

    check(infer, replications=3)
    assert [type(rng) for rng in given] == [np.random.Generator] * 3


def test_draws_serve_as_well_as_a_distribution():
    assert check(lambda y, rng: {"mu": rng.normal(y.sum() / 5, 5**-0.5, (2, 50))})


@pytest.mark.parametrize("log_likelihood", [LOG_LIKELIHOOD, None])
def test_a_fitter_that_returns_the_prior_fails(log_likelihood):
    report = check(lambda y: {"mu": Gaussian(mean=0, sd=1)}, log_likelihood=log_likelihood, replications=300)
    assert (report.verdict, report.cause) == ("disagree", "data left out")


def test_the_direction_of_a_fault_is_named():
    assert "too narrow" in check(lambda y: Gaussian(mean=y.sum() / 5, sd=0.3), replications=400).diagnosis[0]
    assert "too high" in check(lambda y: Gaussian(mean=y.sum() / 5 + 0.2, sd=5**-0.5), replications=400).diagnosis[0]


def test_ties_are_broken_at_random():
    def simulate(rng):
        z = rng.integers(2)
        return {"z": z}, rng.normal(z)

    def infer(y, rng):
        return {"z": rng.random(63) < stats.logistic.cdf(y - 0.5)}

    assert compare.check_calibration(simulate, infer)


def test_failed_fits_are_counted_and_forbid_agreement():
    def fragile(y):
        if y[0] > 2:
            raise ValueError("did not converge")
        return INFER(y)

    report = check(fragile, replications=200)
    expected = sum(SIMULATE(np.random.default_rng([0, i]))[1][0] > 2 for i in range(200))
    assert (report.verdict, report.record["calibration"]["failed"]) == ("inconclusive", expected)
    assert "did not converge" in report.headline


def test_few_replications_are_inconclusive():
    assert check(INFER, replications=60).verdict == "inconclusive"


def test_the_result_does_not_depend_on_the_executor(dask_client):
    options = {"log_likelihood": LOG_LIKELIHOOD, "replications": 120}
    with ThreadPoolExecutor(3) as threads:
        records = [check(INFER, executor=e, **options).record for e in (None, threads, dask_client.get_executor())]
    assert records[0] == records[1] == records[2]


def test_a_simulator_of_the_wrong_form_is_explained():
    with pytest.raises(InputError, match=r"\(parameters, data\)"):
        compare.check_calibration(lambda rng: rng.normal(size=3), INFER)


def test_any_librarys_arrays_are_draws():
    class Foreign:
        def __init__(self, values):
            self._values = values

        def __array__(self, dtype=None, copy=None):
            return self._values.astype(np.float32)

    assert check(lambda y, rng: {"mu": Foreign(rng.normal(y.sum() / 5, 5**-0.5, 100))})


def test_integers_and_masks_keep_their_types():
    def simulate(rng):
        return {"k": rng.integers(1, 4), "mask": rng.random(2) < 0.5}, None

    def infer(_, rng):
        return {"k": rng.integers(1, 4, 63).astype(float), "mask": rng.random((63, 2)) < 0.5}

    types = set()

    def quantity(parameters, _):
        types.add((parameters["k"].dtype.kind, parameters["mask"].dtype.kind))
        return np.arange(4)[: parameters["k"]].sum()

    report = compare.check_calibration(simulate, infer, quantities={"total": quantity}, replications=40)
    assert (types, report.verdict) == ({("i", "b")}, "inconclusive")


def gaussian_procedure(prior, change):
    """A Gaussian vector seen with unit noise, and draws whose covariance is the exact one after ``change``."""
    cov = np.linalg.inv(np.linalg.inv(prior) + np.eye(len(prior)))
    root, drawn = np.linalg.cholesky(prior), np.linalg.cholesky(change(cov))

    def simulate(rng):
        x = root @ rng.standard_normal(len(root))
        return {"x": x}, rng.normal(x, 1)

    return simulate, lambda y, rng: {"x": cov @ y + rng.standard_normal((63, len(root))) @ drawn.T}


WALK = 1 + 0.25 * np.minimum.outer(np.arange(8), np.arange(8))


def test_right_dependence_agrees():
    assert compare.check_calibration(*gaussian_procedure(WALK, lambda cov: cov))


@pytest.mark.parametrize(("share", "direction"), [(0.0, "too low"), (0.7, "too low"), (1.25, "too high")])
def test_right_margins_with_wrong_dependence_disagree(share, direction):
    procedure = gaussian_procedure(WALK[:3, :3], lambda cov: share * cov + (1 - share) * np.diag(cov.diagonal()))
    report = compare.check_calibration(*procedure, replications=500)
    assert [check.name for check in report.checks if check.status == "failed"] == ["Dependence"]
    assert direction in report.diagnosis[0]


def test_marginals_claim_no_dependence():
    simulate, _ = gaussian_procedure(WALK[:2, :2], lambda cov: cov)
    cov = np.linalg.inv(np.linalg.inv(WALK[:2, :2]) + np.eye(2))

    def margins(y):
        return {"x": Gaussian(mean=cov @ y, sd=cov.diagonal() ** 0.5)}

    assert compare.check_calibration(simulate, margins, replications=200).verdict == "disagree"
    assert compare.check_calibration(simulate, lambda y: compare.Marginals(margins(y)))


def test_single_precision_decides_no_rank_under_an_exact_constraint():
    def simulate(rng):
        w = rng.dirichlet([2, 2])
        return {"w": w}, rng.multinomial(20, w)

    assert compare.check_calibration(simulate, lambda y, rng: {"w": rng.dirichlet(2 + y, 63).astype(np.float32)})


def test_a_quantity_of_ones_own_sees_what_pairs_cannot():
    """Any two of the signs are independent either way, but the draws' product is always positive."""

    def simulate(rng):
        return {"x": rng.normal(size=3)}, None

    def infer(_, rng):
        x = rng.normal(size=(63, 3))
        x[:, 2] *= np.sign(x.prod(axis=1))
        return {"x": x}

    quantities = {"product": lambda parameters, _: parameters["x"].prod()}
    report = compare.check_calibration(simulate, infer, quantities=quantities, replications=100)
    assert report.checks[0].culprit.labels == ("product",)


@pytest.mark.parametrize("memory", [0.7, 0.98])
def test_a_right_sampler_that_mixes_slowly_is_told_what_to_do(memory):
    def infer(y, rng):
        shocks = rng.normal(size=400)
        return {"mu": y.sum() / 5 + signal.lfilter([((1 - memory**2) / 5) ** 0.5], [1, -memory], shocks)[-63:]}

    report = check(infer, replications=300)
    assert report.verdict == "inconclusive"
    assert "draws in place of 63" in report.headline
    assert "check_step" in report.headline
