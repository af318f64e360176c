from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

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
