import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from analytic import pairs

seeds = st.integers(0, 2**32)
PAIRS = [
    (pairs.BetaBinomial(alpha=2, beta=3, trials=5), lambda rng: rng.integers(0, 6, 6)),
    (pairs.GammaPoisson(shape=2, rate=0.5), lambda rng: rng.poisson(4, 6)),
    (pairs.NormalNormal(mean=1, sd=2, noise_sd=0.5), lambda rng: rng.normal(size=6)),
    (pairs.NormalInverseGamma(mean=1, count=0.5, shape=2, scale=3), lambda rng: rng.normal(size=6)),
    (pairs.DirichletMultinomial(concentration=[1, 2, 3]), lambda rng: rng.multinomial(1, [0.2, 0.3, 0.5], 6)),
]


@pytest.mark.parametrize(("pair", "simulate"), PAIRS)
@given(seed=seeds)
def test_a_pairs_evidence_is_the_product_of_its_one_step_predictives(pair, simulate, seed):
    y, belief, total = simulate(np.random.default_rng(seed)), pair, 0.0
    for value in y:
        predictive = belief.predictive()
        total += predictive.logpmf(value) if hasattr(predictive, "logpmf") else predictive.logpdf(value)
        belief = belief.condition([value])
    assert total == pytest.approx(pair.log_evidence(y))
    for name, value in pair.condition(y[::-1]).arguments().items():
        assert_allclose(belief.value_at(name), value)
