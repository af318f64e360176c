"""The approximate Gaussian processes against the exact one."""

import numpy as np
import pytest

from analytic import HilbertGP, InducingPointGP, InputError, kernels


@pytest.mark.parametrize("mean_sd", [None, 3.0])
def test_approximations_converge_on_the_exact_gp_and_report_their_error(rng, mean_sd):
    x, at = rng.uniform(0, 5, (200, 1)), np.linspace(0, 5, 20)
    y = np.sin(2 * x[:, 0]) + rng.normal(0, 0.2, 200)
    shared = {"kernel": kernels.RBF(lengthscale=0.5), "noise_sd": 0.2, "mean_sd": mean_sd}
    for build in (
        lambda m: InducingPointGP(inducing=np.linspace(0, 5, m), jitter=1e-10, **shared),
        lambda m: InducingPointGP(inducing=np.linspace(0, 5, m), jitter=1e-10, method="fitc", **shared),
        lambda m: HilbertGP.around(x, size=m, **shared),
    ):
        assert build(5).error(x, y, at).mean > 1
        assert np.abs(build(50).error(x, y, at)).max() < 1e-4
    assert InducingPointGP(inducing=np.linspace(0, 5, 8), **shared).error(x, y, at).log_evidence < 0


@pytest.mark.parametrize("family", [kernels.RBF, kernels.Matern32, kernels.Matern52])
def test_an_enclosing_box_leaves_room_for_each_inputs_lengthscale(family, rng):
    x, kernel = rng.uniform(0, 1, (20, 2)), family(lengthscale=[4.0, 0.5])
    tight = HilbertGP.around(x, size=40, margin=2, kernel=kernel, noise_sd=1.0)
    tight_error, error = (np.abs(model.function(x).cov - kernel(x)).max() for model in (tight, tight.enclosing(x)))
    assert tight_error > 0.5
    assert error < 0.01


def test_the_default_box_leaves_room_for_a_long_lengthscale(rng):
    x = rng.uniform(0, 1, 20)
    model = HilbertGP.around(x, size=30, kernel=kernels.RBF(), noise_sd=0.2)
    assert model.error(x, x + rng.normal(0, 0.2, 20), x).mean < 0.01


def test_a_box_is_neither_left_nor_moved_under_a_posterior():
    model = HilbertGP.around([0, 1], kernel=kernels.RBF(), size=5, noise_sd=1)
    with pytest.raises(InputError, match="outside the box"):
        model.function([9])
    with pytest.raises(InputError, match="Enclose the inputs first"):
        model.condition([0], [1]).enclosing([9])
