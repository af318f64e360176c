"""Slips in the scalar pairs. PyMC is imported late, so that listing the mistakes stays quick."""

import numpy as np
from scipy import stats

from compare.diagnosis.causes import Cause
from compare.mistakes.case import Case, mistake

_COUNTS, _VALUES = np.array([3, 5, 2, 4, 7]), np.array([0.4, -1.3, 2.1, 0.8, -0.6, 1.5])


def _coin(a: float, b: float) -> Case:
    import pymc as pm

    with pm.Model() as model:
        pm.Binomial("y", 16, pm.Beta("p", 2, 3), observed=5)
    return Case(claim={"p": stats.beta(a, b)}, model=model)


@mistake(Cause.PARAMETERS_SWAPPED)
def beta_swapped(wrong: bool) -> Case:
    """successes and failures in each other's places."""
    return _coin(14, 7) if wrong else _coin(7, 14)


@mistake(Cause.PRIOR_LEFT_OUT)
def beta_counts_alone(wrong: bool) -> Case:
    """a beta posterior made of the counts alone."""
    return _coin(5, 11) if wrong else _coin(7, 14)


@mistake(Cause.RATE_FOR_SCALE)
def gamma_rate_for_scale(wrong: bool) -> Case:
    """a gamma's rate passed as SciPy's scale."""
    import pymc as pm

    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 0.5), observed=_COUNTS)
    rate = 0.5 + len(_COUNTS)
    return Case(claim={"rate": stats.gamma(2 + _COUNTS.sum(), scale=rate if wrong else 1 / rate)}, model=model)


@mistake(Cause.SD_FOR_VARIANCE)
def variance_as_scale(wrong: bool) -> Case:
    """a variance passed as SciPy's scale."""
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2), 1.5, observed=_VALUES)
    variance = 1 / (1 / 2**2 + len(_VALUES) / 1.5**2)
    claim = stats.norm(variance * _VALUES.sum() / 1.5**2, variance if wrong else variance**0.5)
    return Case(claim={"mu": claim}, model=model)


@mistake(Cause.MISSING_JACOBIAN)
def variance_without_jacobian(wrong: bool) -> Case:
    """σ² substituted for σ in a density, without the Jacobian."""
    import pymc as pm

    with pm.Model() as model:
        sd = pm.HalfFlat("sd")
        pm.Deterministic("variance", sd**2)
        pm.Normal("y", 0, sd, observed=_VALUES)
    shape = len(_VALUES) / 2 - (1 if wrong else 0.5)
    return Case(claim={"variance": stats.invgamma(shape, scale=_VALUES @ _VALUES / 2)}, model=model)
