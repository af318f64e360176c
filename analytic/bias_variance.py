"""Expected squared loss = bias² + variance + noise, for the posterior mean as an estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions import Seed
from analytic.inputs import Array, InputError, floats, positive, rows, targets, whole
from analytic.models.base import KnownNoiseModel
from analytic.smoothing import equivalent_kernel

Truth = Callable[[Array], ArrayLike]


@dataclass(frozen=True)
class BiasVariance:
    """The three parts of the expected squared loss.

    Parameters
    ----------
    bias_squared, variance, noise
        Each averaged over the test inputs.
    average_fit
        The fit at each test input, averaged over data sets.
    fits
        From a simulation: the fit to each data set, one a row.
    """

    bias_squared: float
    variance: float
    noise: float
    average_fit: Array
    fits: Array | None = None

    @property
    def expected_loss(self) -> float:
        """bias² + variance + noise."""
        return self.bias_squared + self.variance + self.noise


def exact_bias_variance(
    model: KnownNoiseModel, truth: Truth, *, designs: Sequence[ArrayLike], at: ArrayLike, noise_sd: float
) -> BiasVariance:
    """The decomposition with the noise integrated out, which a linear smoother allows.

    Parameters
    ----------
    model
        The prior: a model with known noise.
    truth
        The true function.
    designs
        The sets of training inputs, each as likely. For fixed inputs x, pass ``[x]``.
    at
        The test inputs.
    noise_sd
        The true noise sd, which need not be the one that ``model`` assumes.

    Returns
    -------
    BiasVariance

    Raises
    ------
    InputError
        If ``designs`` is not a list of sets of inputs, or ``truth`` does not give one value a row.

    Examples
    --------
    >>> from analytic import LinearModel, bases, exact_bias_variance
    >>> level = LinearModel(basis=bases.Polynomial(degree=0), prior_sd=1.0, noise_sd=1.0)
    >>> setting = {"designs": [[0.0, 1.0, 2.0]], "at": [1.0], "noise_sd": 1.0}
    >>> parts = exact_bias_variance(level, lambda x: 4 + 0 * x, **setting)
    >>> round(parts.bias_squared, 6), round(parts.variance, 6)
    (1.0, 0.1875)
    """
    noise = float(positive(noise_sd, "noise_sd")) ** 2
    means = np.array([model.condition(x, _values(truth, x)).function(at).mean for x in _checked(designs)])
    from_noise = noise * np.mean([(equivalent_kernel(model, x, at) ** 2).sum(axis=1) for x in designs])
    average = means.mean(axis=0)
    bias_squared = np.mean((average - _values(truth, at)) ** 2)
    return BiasVariance(float(bias_squared), float(from_noise + means.var(axis=0).mean()), noise, average)


def simulate_bias_variance(
    model: KnownNoiseModel,
    truth: Truth,
    *,
    designs: Sequence[ArrayLike],
    at: ArrayLike,
    noise_sd: float,
    sets: int = 100,
    rng: Seed = None,
) -> BiasVariance:
    """The same decomposition, from fits to L simulated data sets.

    The average of L fits still varies, which inflates the plain estimate of bias² by variance/L. That is taken off, so
    the estimate is unbiased and can be slightly negative.

    Parameters
    ----------
    model
        The prior: a model with known noise.
    truth
        The true function.
    designs
        The sets of training inputs, each as likely. For fixed inputs x, pass ``[x]``.
    at
        The test inputs.
    noise_sd
        The true noise sd, which need not be the one that ``model`` assumes.
    sets
        L.
    rng
        A NumPy generator, or a seed for one.

    Returns
    -------
    BiasVariance
        With the ``fits``.

    Raises
    ------
    InputError
        If ``designs`` is not a list of sets of inputs, or ``truth`` does not give one value a row.

    Examples
    --------
    >>> from analytic import LinearModel, bases, simulate_bias_variance
    >>> level = LinearModel(basis=bases.Polynomial(degree=0), prior_sd=1.0, noise_sd=1.0)
    >>> setting = {"designs": [[0.0, 1.0, 2.0]], "at": [1.0], "noise_sd": 1.0}
    >>> simulate_bias_variance(level, lambda x: 4 + 0 * x, sets=20, rng=0, **setting).fits.shape
    (20, 1)
    """
    rng, sd = np.random.default_rng(rng), float(positive(noise_sd, "noise_sd"))
    chosen = [designs[i] for i in rng.integers(len(_checked(designs)), size=whole(sets, "sets", 2))]
    fits = np.array([model.condition(x, rng.normal(_values(truth, x), sd)).function(at).mean for x in chosen])
    average, variance = fits.mean(axis=0), float(fits.var(axis=0, ddof=1).mean())
    bias_squared = float(np.mean((average - _values(truth, at)) ** 2)) - variance / sets
    return BiasVariance(bias_squared, variance, sd**2, average, fits)


def _checked(designs: Sequence[ArrayLike]) -> Sequence[ArrayLike]:
    if not len(designs) or np.ndim(designs[0]) == 0:
        raise InputError("designs must be a list of sets of inputs. For one set x, pass [x].")
    return designs


def _values(truth: Truth, x: ArrayLike) -> Array:
    return targets(truth(floats(x, "x")), len(rows(x)))
