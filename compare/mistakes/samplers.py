"""Broken samplers, aimed at a right claim."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from analytic import Gaussian
from analytic.inputs import Array
from compare.checks.tolerance import Sampling
from compare.diagnosis.causes import Cause
from compare.mistakes.case import CHAINS, Case, chain_length, mistake

_DRAWS, _THIN = 2000, 4
_SHAPE, _RATE = 6.0, 2.0


def _log_gamma(rate: Array) -> Array:
    return (_SHAPE - 1) * np.log(rate) - _RATE * rate


def _metropolis(log_ratio: Callable[[Array, Array], Array], steps: Array | float = 1.0) -> Case:
    """A random walk on the log of a Gamma(6, 2) variable. ``log_ratio`` takes the proposal and the current value."""

    def walk(sampling: Sampling) -> dict[str, Array]:
        rng, value = np.random.default_rng(sampling.seed), np.full(CHAINS, _SHAPE / _RATE)
        draws = np.empty((CHAINS, chain_length(_DRAWS, sampling) * _THIN))
        for i in range(draws.shape[1]):
            proposal = value * np.exp(steps * rng.normal(size=CHAINS))
            is_accepted = np.log(rng.random(CHAINS)) < log_ratio(proposal, value)
            draws[:, i] = value = np.where(is_accepted, proposal, value)
        return {"rate": draws[:, ::_THIN]}

    return Case(claim={"rate": stats.gamma(_SHAPE, scale=1 / _RATE)}, draws=walk, simulator=walk, blames_sampler=True)


@mistake(Cause.MISSING_JACOBIAN)
def sampler_without_jacobian(wrong: bool) -> Case:
    """Metropolis on the log scale, without the Jacobian."""
    return _metropolis(lambda new, old: _log_gamma(new) - _log_gamma(old) + (not wrong) * np.log(new / old))


@mistake(Cause.FACTOR_OF_TWO)
def wrong_acceptance_ratio(wrong: bool) -> Case:
    """Metropolis that accepts on a difference of deviances, which is twice the log ratio."""
    return _metropolis(lambda new, old: (1 + wrong) * (_log_gamma(new) - _log_gamma(old)) + np.log(new / old))


@mistake(Cause.STUCK_CHAIN)
def stuck_chain(wrong: bool) -> Case:
    """one chain whose step size has collapsed to zero."""
    steps = np.array([1.0, 1.0, 1.0, 0.0 if wrong else 1.0])
    return _metropolis(lambda new, old: _log_gamma(new) - _log_gamma(old) + np.log(new / old), steps)


@mistake(Cause.CORRELATIONS_DROPPED)
def gibbs_on_stale_values(wrong: bool) -> Case:
    """a Gibbs sweep that conditions both variables on the last sweep's values."""
    correlation = 0.6

    def gibbs(sampling: Sampling) -> dict[str, Array]:
        rng, sd = np.random.default_rng(sampling.seed), np.sqrt(1 - correlation**2)
        draws, a, b = np.empty((CHAINS, chain_length(_DRAWS, sampling), 2)), np.zeros(CHAINS), np.zeros(CHAINS)
        for i in range(draws.shape[1]):
            last_a, a = a, rng.normal(correlation * b, sd)
            b = rng.normal(correlation * (last_a if wrong else a), sd)
            draws[:, i] = np.column_stack([a, b])
        return {"w": draws}

    claim = Gaussian(mean=[0, 0], cov=[[1, correlation], [correlation, 1]])
    return Case(claim={"w": claim}, draws=gibbs, simulator=gibbs, blames_sampler=True)
