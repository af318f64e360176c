import numpy as np
import pytest
from scipy import integrate

from analytic import GaussianProcess, HyperpriorModel, LinearModel, UnknownNoiseModel, bases, kernels, pairs, priors

LINE = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.2)
GP = GaussianProcess(kernel=kernels.RBF(), noise_sd=0.3)
SCALE = priors.HalfNormal(scale=1.0)


@pytest.mark.parametrize(
    ("model", "kind", "names", "noise_sd", "keeps_rows"),
    [
        (LINE, "linear", ["w"], 0.2, False),
        (UnknownNoiseModel.flat(basis=LINE.basis), "linear", ["variance", "w"], None, False),
        (GP, "gp", [], 0.3, True),
        (HyperpriorModel(model=LINE, priors={"beta": SCALE}), "hyperprior", ["beta", "w"], None, True),
        (HyperpriorModel(model=GP, priors={"kernel.amplitude": SCALE}), "hyperprior", ["kernel.amplitude"], 0.3, True),
    ],
)
def test_a_model_answers_for_itself(model, kind, names, noise_sd, keeps_rows, curve):
    posterior = model.condition(*curve)
    assert (model.kind, model.parameter_names, model.known_noise_sd) == (kind, names, noise_sd)
    assert model.weight_names(["t"]) == (["intercept", "t"] if "w" in names else [])
    assert list(posterior.marginals) == names
    assert (model.has_seen_data, posterior.has_seen_data) == (False, keeps_rows)
    assert (posterior.observations is not None) == keeps_rows
    assert posterior.without_data() == (model if keeps_rows else posterior)


def test_a_pairs_marginal_integrates_its_chain():
    pair = pairs.NormalInverseGamma(mean=1, count=0.5, shape=2, scale=3)
    variance, mu = pair.parameters.values()
    expected = integrate.quad(lambda v: variance.pdf(v) * mu(variance=v).pdf(2.5), 0, np.inf, epsrel=1e-5)[0]
    assert pair.marginals["mu"].pdf(2.5) == pytest.approx(expected, rel=1e-4)
