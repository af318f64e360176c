"""Kernels, bases and models from outside the package."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytest

import compare
from analytic import GaussianProcess, HyperpriorModel, InputError, LinearModel, bases, kernels, priors
from compare.running.routes import nuts


def cauchy_kernel():
    """The manual's kernel, as a new class each time, so that no test sees another's twin."""

    @dataclass(frozen=True, kw_only=True, eq=False)
    class Cauchy(kernels.Radial):
        formula = r"k = \frac{a^2}{1 + r^2}"

        def _correlation(self, r2):
            return 1 / (1 + r2)

        def _steepness(self, r2):
            return 2 / (1 + r2)

    return Cauchy


def cauchy_in_pymc(inputs, amplitude, lengthscale):
    return amplitude**2 * pm.gp.cov.RatQuad(inputs, alpha=1.0, ls=lengthscale / np.sqrt(2))


@pytest.fixture
def without_nuts(monkeypatch):
    monkeypatch.setattr(nuts, "add_sampled", lambda *arguments, **keywords: None)


@pytest.mark.parametrize("entry", [compare.run, compare.sample, compare.pymc_model])
def test_a_kernel_without_a_twin_is_refused_with_the_way_out(entry, curve):
    model = GaussianProcess(kernel=kernels.RBF() + cauchy_kernel()(), noise_sd=0.2)
    with pytest.raises(InputError, match=r"@compare.kernel_twin\(Cauchy\).*\(inputs, amplitude, lengthscale\)"):
        entry(model, *curve)


def test_a_kernel_given_its_twin_agrees(curve):
    kernel = cauchy_kernel()
    compare.kernel_twin(kernel)(cauchy_in_pymc)
    model = GaussianProcess(kernel=kernel(amplitude=1.3, lengthscale=0.3), noise_sd=0.2)
    report = compare.run(model, *curve, at=[0.3, 1.2])
    assert report, str(report)
    assert report.record["model"]["kernel"]["type"] == "cauchy"
    assert "study.toml" not in report.files()


def test_its_settings_can_have_priors(curve, without_nuts):
    kernel = cauchy_kernel()
    compare.kernel_twin(kernel)(cauchy_in_pymc)
    inner = GaussianProcess(kernel=kernel(), noise_sd=0.2)
    model = HyperpriorModel(model=inner, priors={"kernel.lengthscale": priors.LogNormal(median=0.3, log_sd=0.5)})
    assert compare.run(model, *curve, at=[0.3])


def test_a_twin_that_is_another_kernel_disagrees(curve, without_nuts):
    kernel = cauchy_kernel()
    compare.kernel_twin(kernel)(lambda inputs, **settings: cauchy_in_pymc(inputs, **settings) * 1.001)
    assert compare.run(GaussianProcess(kernel=kernel(), noise_sd=0.2), *curve).verdict == "disagree"


def test_a_twin_that_is_no_covariance_function_is_refused(curve):
    kernel = cauchy_kernel()
    compare.kernel_twin(kernel)(lambda inputs, amplitude, lengthscale: amplitude)
    with pytest.raises(InputError, match=r"must return a pm\.gp\.cov object"):
        compare.pymc_model(GaussianProcess(kernel=kernel(), noise_sd=0.2), *curve)
    compare.kernel_twin(kernel)(lambda inputs, ls: None)
    with pytest.raises(InputError, match=r"must take \(inputs, amplitude, lengthscale\)"):
        compare.pymc_model(GaussianProcess(kernel=kernel(), noise_sd=0.2), *curve)


@pytest.mark.parametrize("kernel", [kernels.RBF, kernels.Radial, kernels.RBF(), cauchy_in_pymc])
def test_only_a_users_own_class_can_be_given_a_twin(kernel):
    with pytest.raises(InputError, match="your own kernel's class"):
        compare.kernel_twin(kernel)


def test_a_subclass_is_judged_against_its_parents_twin(curve, without_nuts):
    class Careless(LinearModel):
        def predictive(self, x, *, noise_sd=None):
            return self.function(x)

    assert compare.run(Careless(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.2), *curve).verdict == "disagree"


def test_a_basis_of_a_new_class_crosses_as_a_matrix_and_the_report_says_so(curve, without_nuts):
    class Cosine(bases.Basis):
        def columns(self, x):
            return np.cos(x)

    report = compare.run(LinearModel(basis=Cosine(), prior_sd=1.0, noise_sd=0.2), *curve)
    assert report
    assert any("your own function" in limit for limit in report.scope.limits)
