"""A family, a check and a kernel are each added from outside the package, in one place."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import stats

import compare
from analytic import GaussianProcess
from analytic.kernels import Radial


def test_a_family():
    def log_joint(odds):
        return 6 * np.log(odds) - 20 * np.log1p(odds)

    assert compare.derive(log_joint).posterior is None
    compare.add_family(
        compare.ScalarFamily(
            name="BetaPrime",
            generator=stats.betaprime,
            statistics=lambda x: [np.log(x), np.log1p(x)],
            from_natural=lambda log, log1p: {"a": log + 1, "b": -log - log1p - 1},
        )
    )
    np.testing.assert_allclose(compare.derive(log_joint).conditionals["odds"]().mean(), 7 / 12)


def test_a_check(tmp_path):
    def is_unimodal(claim, model, draws):
        grid = np.linspace(-6, 6, 200)
        heights = model.log_joint({"x": grid[:, None]})
        if (np.diff(np.sign(np.diff(heights))) < 0).sum() == 1:
            return compare.Outcome(name="One mode", status=compare.Status.PASSED, summary="It has one.")
        profile = compare.Profile(
            x=grid, x_label="x", series={"the model": heights}, y_label="log density", how_to_read="Count the humps."
        )
        culprit = compare.Culprit(labels=("x",), profile=profile)
        return compare.Outcome(name="One mode", status=compare.Status.FAILED, summary="It has more.", culprit=culprit)

    def two_humps(x):
        return -((x**2 - 4) ** 2)

    assert compare.check_posterior(stats.norm(), lambda x: -(x**2) / 2, checks=[is_unimodal])
    report = compare.check_posterior(two_humps, two_humps, checks=[is_unimodal])
    assert report.headline == "One mode: It has more."
    assert "Count the humps." in report.save(tmp_path).read_text(encoding="utf-8")


def test_a_kernel(curve):
    @dataclass(frozen=True, kw_only=True, eq=False)
    class Cauchy(Radial):
        def _correlation(self, r2):
            return 1 / (1 + r2)

        def _steepness(self, r2):
            return 2 / (1 + r2)

    @compare.kernel_twin(Cauchy)
    def cauchy_in_pymc(inputs, amplitude, lengthscale):
        return amplitude**2 * pm.gp.cov.RatQuad(inputs, alpha=1.0, ls=lengthscale / np.sqrt(2))

    model = GaussianProcess(kernel=Cauchy(lengthscale=0.3), noise_sd=0.2)
    twin = compare.pymc_model(model, *curve, marginal=True)
    np.testing.assert_allclose(pm.logp(twin["y"], curve[1]).eval(mode="FAST_COMPILE"), model.log_evidence(*curve))
