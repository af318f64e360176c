"""Statements that appear in print, taken at their word."""

import numpy as np

from analytic import Gaussian, GaussianProcess, bases, equivalent_kernel, exact_bias_variance, kernels
from analytic.inputs import Array
from compare.checks.tolerance import Sampling
from compare.diagnosis.causes import Cause
from compare.mistakes.case import CHAINS, Case, chain_length, mistake
from compare.mistakes.textbook import LINE, NOISE_SD, PRIOR_SD, Regression, X, Y, by_nuts

_BUMPS = bases.Gaussian(centers=[0.0, 1.0, 2.0], width=0.3)


@mistake(Cause.DATA_LEFT_OUT)
def curves_from_the_prior(wrong: bool) -> Case:
    """fitted curves drawn from the prior."""
    return LINE.of_weights(LINE.exact.weights if wrong else LINE.textbook())


@mistake(Cause.ONLY_THE_NOISE)
def uncertainty_vanishes(wrong: bool) -> Case:
    """ "with many rows only the noise is left", in a direction that the rows do not inform."""
    rng, at = np.random.default_rng(0), np.array([2.0])
    regression = Regression(_BUMPS, rng.uniform(0, 0.5, 200), rng.normal(0.5, NOISE_SD, 200))
    right = regression.exact.condition(regression.x, regression.y).predictive(at)
    return regression.of_new(Gaussian(mean=right.mean, sd=NOISE_SD) if wrong else right, at)


@mistake(Cause.ONLY_THE_NOISE)
def constant_basis_forgotten(wrong: bool) -> Case:
    """ "far from the bumps only the noise is left", though the constant keeps its variance."""
    regression, at = Regression(_BUMPS), np.array([10.0])
    right = regression.exact.condition(X, Y).predictive(at)
    return regression.of_new(Gaussian(mean=right.mean, sd=NOISE_SD) if wrong else right, at)


@mistake(Cause.PRIOR_MEAN_LEFT_OUT)
def prior_mean_left_out(wrong: bool) -> Case:
    """the mean as a weighted sum of targets, under a prior not centred on zero."""
    regression = Regression(prior_mean=1.0)
    return regression.of_weights(regression.textbook() if wrong else regression.exact.condition(X, Y).weights)


@mistake()
def kernel_sums_to_one(wrong: bool) -> Case:
    """the equivalent kernel taken to sum to one, so that adding 5 to y adds 5 to the prediction."""
    regression, at = Regression(_BUMPS, y=Y + 5), np.array([4.0])
    before = regression.exact.condition(X, Y).predictive(at)
    total = 1.0 if wrong else equivalent_kernel(regression.exact, X, at).sum()
    return regression.of_new(Gaussian(mean=before.mean + 5 * total, cov=before.cov), at)


@mistake()
def bias_from_few_sets(wrong: bool) -> Case:
    """bias² estimated from L data sets, without taking off variance/L."""
    at, sets, repeats = np.linspace(0, 2, 5), 4, 100
    exact = exact_bias_variance(LINE.exact, np.sin, designs=[X], at=at, noise_sd=NOISE_SD).bias_squared

    def averages(sampling: Sampling) -> dict[str, Array]:
        """Each is of a hundred estimates, so all but Gaussian."""
        shape = CHAINS, chain_length(1000, sampling), repeats, sets, len(X)
        targets = np.random.default_rng(sampling.seed).normal(np.sin(X), NOISE_SD, shape)
        fits = targets @ equivalent_kernel(LINE.exact, X, at).T
        estimates = (fits.mean(axis=-2) - np.sin(at)) ** 2 - (0 if wrong else fits.var(axis=-2, ddof=1) / sets)
        return {"bias²": estimates.mean(axis=(-2, -1))}

    sd = averages(Sampling())["bias²"].std()
    return Case(claim={"bias²": Gaussian(mean=exact, sd=sd)}, draws=averages, simulator=averages, blames_sampler=True)


@mistake()
def kernel_of_a_random_slope(wrong: bool) -> Case:
    """the kernel of X(t) = tA taken as E(tA·ts), which is zero, in place of E(tA·sA) = ts."""
    t = np.array([1.0, 2.0, 3.0])

    def lines(sampling: Sampling) -> dict[str, Array]:
        slopes = np.random.default_rng(sampling.seed).normal(size=(CHAINS, chain_length(1000, sampling), 1))
        return {"X": t * slopes}

    return Case(claim={"X": Gaussian(mean=0 * t, cov=np.outer(t, t) * (not wrong))}, draws=lines, simulator=lines)


def _log_density(w: Array, residual: Array) -> float:
    return float(-(residual @ residual / NOISE_SD**2 + w @ w / PRIOR_SD**2) / 2)


@mistake()
def target_in_the_residual(wrong: bool) -> Case:
    """the residual written y − yᵀw in place of y − xᵀw."""
    return Case(claim=lambda w: _log_density(w, Y - LINE.basis(Y if wrong else X) @ w), model=LINE.model())


@mistake(Cause.WRONG_SIGN)
def positive_exponent(wrong: bool) -> Case:
    """exp(+…) in place of exp(−…)."""
    return Case(claim=lambda w: (-1 if wrong else 1) * _log_density(w, Y - LINE.basis(X) @ w), model=LINE.model())


@mistake(Cause.WRONG_NORMALISER)
def normaliser_upside_down(wrong: bool) -> Case:
    """(2πσ²) to the power 2/n in place of n/2."""
    slip = (len(Y) / 2 - 2 / len(Y)) * np.log(2 * np.pi * NOISE_SD**2)
    return LINE.of_weights(LINE.textbook(), LINE.exact.log_evidence(X, Y) + wrong * slip)


@mistake(Cause.WRONG_NORMALISER)
def equals_for_proportional(wrong: bool) -> Case:
    """posterior = likelihood × prior, as though the evidence were one."""
    return LINE.of_weights(LINE.textbook(), 0.0 if wrong else LINE.exact.log_evidence(X, Y))


@mistake(Cause.NOISE_LEFT_OUT)
def noise_left_out(wrong: bool) -> Case:
    """the noise-free function given as the prediction."""
    posterior, at = LINE.exact.condition(X, Y), np.array([-1.0, 3.0])
    return LINE.of_new(posterior.function(at) if wrong else posterior.predictive(at), at)


@mistake()
def lengthscale_for_identity(wrong: bool) -> Case:
    """a GP's σ²I misread as σ²l, with l the lengthscale."""
    model, at = GaussianProcess(kernel=kernels.RBF(lengthscale=0.5), noise_sd=NOISE_SD), np.array([0.3, 1.0, 1.7])
    claim = model.condition(X, Y, noise_sd=NOISE_SD * (0.5**0.5 if wrong else 1)).function(at)
    return Case(claim={"f": claim}, draws=by_nuts(model, X, Y, at))
