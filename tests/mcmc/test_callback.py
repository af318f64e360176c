"""nutpie reaches PyMC's log density through Python or through its own C wrappers. Both give the posterior."""

import time

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

from mcmc import callback
from mcmc.sampling import Run, Sampler

RUN = Run(chains=2, draws=1000, tune=200, target_accept=0.8, seed=0)
COUNTS = np.array([3, 5, 4], dtype=np.int32)
RATE = stats.gamma(2 + 12, scale=1 / (1 + 3))


def sampler(counts=COUNTS):
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2.0, 1.0)
        pm.Deterministic("wait", 1 / rate)
        pm.Normal("levels", np.arange(6.0).reshape(2, 3))
        pm.Poisson("counts", rate, observed=pm.Data("seen", counts))
    return Sampler(model, "nutpie", ["wait"])


def assert_is_the_posterior(values):
    assert stats.kstest(values["rate"][:, ::5].ravel(), RATE.cdf).pvalue > 1e-3
    assert stats.kstest(values["levels"][:, ::5, 1, 0].ravel(), stats.norm(3).cdf).pvalue > 1e-3
    np.testing.assert_allclose(values["wait"] * values["rate"], 1.0)


def test_a_short_run_needs_no_wrappers_and_follows_its_seed(monkeypatch):
    monkeypatch.delattr("nutpie.compile_pymc_model")
    first = sampler()(RUN).values
    assert_is_the_posterior(first)
    np.testing.assert_array_equal(sampler()(RUN).values["levels"], first["levels"])


def test_a_run_that_outgrows_its_steps_starts_again_with_the_wrappers_in_silence(monkeypatch, capfd):
    calls, evaluate = [], callback.Metered._evaluate

    def slowly(self, vector):
        calls.append(time.sleep(1e-4))
        return evaluate(self, vector)

    monkeypatch.setattr(callback.Metered, "_evaluate", slowly)
    monkeypatch.setattr(callback.Callback, "steps_worth_taking", lambda _: 5000)
    monkeypatch.setattr("mcmc.sampling._USUAL_STEPS_A_DRAW", 1)
    nuts, data = sampler(np.array([40])), {"seen": COUNTS}
    assert_is_the_posterior(nuts(RUN, data).values)
    assert len(calls) > 5000
    assert "_wrapped" in vars(nuts)
    assert not capfd.readouterr().err
    calls.clear()
    nuts(RUN, data)
    assert not calls


def test_more_data_leave_fewer_steps_to_the_callback():
    few, many = (sampler(np.ones(count, dtype=int))._callback.steps_worth_taking() for count in (3, 100_000))
    assert many < few / 10


@pytest.mark.parametrize("error", [np.linalg.LinAlgError, ZeroDivisionError])
def test_a_point_where_the_density_raises_has_no_density(error):
    def fails(_):
        raise error

    assert np.isnan(callback.Metered(fails, lambda _: np.zeros(1), 5)._evaluate(np.ones(1))[0])


def test_the_wrappers_keep_apart_shared_variables_with_one_name_or_none(monkeypatch):
    monkeypatch.setattr(callback.Callback, "steps_worth_taking", lambda _: 0)
    names = [None, None, "used", "unused"]
    terms = [pytensor.shared(np.array(2.0**power), name=name) for power, name in enumerate(names)]
    with pm.Model() as model:
        pm.Data("unused", -100.0)
        pm.Normal("mu", sum(terms, start=pm.Data("used", 16.0)))
    draws = Sampler(model, "nutpie")(RUN).values["mu"]
    assert draws.mean() == pytest.approx(1 + 2 + 4 + 8 + 16, abs=0.2)
    assert [term.name for term in terms] == names
