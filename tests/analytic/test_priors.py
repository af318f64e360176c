import numpy as np
import pytest
from numpy.testing import assert_allclose

from analytic import priors


@pytest.mark.parametrize(
    ("prior", "indices"),
    [
        (priors.Gamma(shape=0.3, rate=2), (0.3, np.inf)),
        (priors.InverseGamma(shape=2, scale=1e6), (np.inf, 2)),
        (priors.HalfNormal(scale=3), (1, np.inf)),
        (priors.HalfCauchy(scale=1e-5), (1, 1)),
        (priors.LogNormal(median=2, log_sd=20), (np.inf, np.inf)),
    ],
)
def test_a_priors_own_density_and_tails_are_scipys(prior, indices):
    values = prior.distribution.ppf([0.01, 0.5, 0.99])
    assert_allclose(prior.log_density_of_log(np.log(values)), prior.distribution.logpdf(values) + np.log(values))
    assert np.array(prior.tail_indices).clip(max=1e9).tolist() == np.clip(indices, 0, 1e9).tolist()
