"""Everything that the exact side offers has a twin, and the twins compute the same things by their own route."""

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytic import Belief, bases, kernels, priors
from compare.running.twins import cross
from compare.studies.plain_data import from_data, kinds
from mcmc.bases import BASES
from mcmc.graphs import quietly
from mcmc.kernels import KERNELS
from mcmc.models import MODELS
from mcmc.priors import PRIORS
from mcmc.tensors import evaluate


def example(name, columns):
    """A basis or kernel away from its defaults, with a setting for each column where it takes one."""
    each = list(np.linspace(0.6, 1.9, columns))
    centers = [[0.1] * columns, each]
    radial = {"amplitude": 1.7, "lengthscale": each}
    settings = {
        "identity": {"center": each, "scale": each[::-1]},
        "polynomial": {"degree": 3, "center": 0.3, "scale": each},
        "gaussian": {"centers": centers, "width": each},
        "sigmoid": {"centers": centers, "width": 0.3},
        "fourier": {"order": 2, "period": 0.7, "center": 0.1},
        "custom": {"function": np.sin},
        "rational_quadratic": radial | {"alpha": 0.7},
        "periodic": radial | {"period": 1.3},
        "constant": {"amplitude": 1.7},
        "linear": {"amplitude": 1.7, "center": each},
        "from_basis": {"amplitude": 1.7, "basis": {"type": "identity"}, "prior_sd": [2.0, *each]},
        "sum": {"terms": [{"type": "rbf", **radial}, {"type": "linear", "center": 0.2}, {"type": "constant"}]},
        "product": {"factors": [{"type": "matern32", **radial}, {"type": "periodic", "period": 0.3}]},
    }
    return from_data({"type": name, **settings.get(name, radial)})


@pytest.mark.parametrize(
    ("family", "twins"), [(bases.Basis, BASES), (kernels.Kernel, KERNELS), (priors.Prior, PRIORS), (Belief, MODELS)]
)
def test_neither_side_has_what_the_other_lacks(family, twins):
    assert set(kinds(family)) == set(twins)


@pytest.mark.parametrize("name", BASES)
@given(columns=st.integers(1, 4), seed=st.integers(0, 1000))
def test_bases_match(name, columns, seed):
    columns = 1 if name in ("sigmoid", "fourier") else columns
    basis, x = example(name, columns), np.random.default_rng(seed).normal(size=(9, columns))
    np.testing.assert_allclose(cross(basis).design(x), basis(x), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("name", KERNELS)
def test_kernels_match(name, columns, rng):
    kernel, a, b = example(name, columns), rng.normal(size=(9, columns)), rng.normal(size=(4, columns))
    with quietly():
        twin = cross(kernel).covariance(columns)
        among, between, diagonal = evaluate(twin(a), twin(a, b), twin(a, diag=True))
    for theirs, ours in ((among, kernel(a)), (between, kernel(a, b)), (diagonal, kernel.diagonal(a))):
        np.testing.assert_allclose(theirs, ours, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", PRIORS)
def test_priors_match(name):
    kind, points = kinds()[name], np.array([0.2, 1.0, 5.0])
    prior = kind(**{field: 1.3 + i for i, field in enumerate(kind.__dataclass_fields__)})
    with pm.Model(), quietly():
        (theirs,) = evaluate(pm.logp(cross(prior).variable("v"), points))
    np.testing.assert_allclose(theirs, prior.distribution.logpdf(points), rtol=1e-12)
