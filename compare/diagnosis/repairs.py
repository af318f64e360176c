"""What a claim would have been without each of the usual mistakes."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats

from analytic import Gaussian, StudentT
from analytic.inputs import Array
from compare.claims.adapters import as_law
from compare.claims.claim import Claim
from compare.claims.families.gaussian import EllipticalLaw
from compare.claims.functions import Conditional
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw
from compare.diagnosis.causes import Cause

Elliptical = Gaussian | StudentT

_WITH_A_RATE = {"Gamma": stats.gamma, "InverseGamma": stats.invgamma, "Exponential": stats.expon}
_ON_MATRICES = {"Wishart": stats.wishart, "InverseWishart": stats.invwishart}


def as_elliptical(law: KnownLaw) -> Elliptical | None:
    """The law as a Gaussian or t, if it is one."""
    if isinstance(law, EllipticalLaw):
        return law.distribution
    if law.family == "StudentT" and law.size == 1:
        df, loc, scale = (law.parameters[name].item() for name in ("df", "loc", "scale"))
        return StudentT(df=df, mean=loc, scale=scale**2)
    return Gaussian(mean=law.mean, sd=law.sd) if law.is_gaussian and isinstance(law, IndependentLaw) else None


def with_matrix(claimed: Elliptical, matrix: Array) -> Elliptical:
    if isinstance(claimed, StudentT):
        return StudentT(df=claimed.df, mean=claimed.mean, scale=matrix)
    return Gaussian(mean=claimed.mean, cov=matrix)


def elliptical_repairs(claimed: Elliptical, noise_sd: float | None) -> Iterator[tuple[Cause, Elliptical]]:
    matrix, identity = claimed.spread.matrix, np.eye(claimed.mean.size)
    sd = np.sqrt(matrix.diagonal().clip(0))  # Rounding can leave a variance below zero.
    matrices: list[tuple[Cause, Callable[[], Array]]] = [
        (Cause.SD_FOR_VARIANCE, lambda: matrix * np.outer(sd, sd)),
        (Cause.SD_FOR_VARIANCE, lambda: matrix / np.sqrt(np.outer(sd, sd))),
        (Cause.SD_FOR_VARIANCE, lambda: matrix @ matrix),
        (Cause.PRECISION_FOR_COVARIANCE, lambda: np.linalg.inv(matrix)),
        (Cause.FACTOR_OF_TWO, lambda: matrix * 2),
        (Cause.FACTOR_OF_TWO, lambda: matrix / 2),
    ]
    if noise_sd:
        matrices += [
            (Cause.NOISE_LEFT_OUT, lambda: matrix + noise_sd**2 * identity),
            (Cause.NOISE_COUNTED_TWICE, lambda: matrix - noise_sd**2 * identity),
            (Cause.SD_FOR_VARIANCE, lambda: matrix + (noise_sd**2 - noise_sd) * identity),
        ]
    for cause, build in matrices:
        with contextlib.suppress(ValueError), np.errstate(all="ignore"):  # Not every repair is a covariance.
            repaired = with_matrix(claimed, build())
            yield cause, repaired


def _law_repairs(law: KnownLaw, noise_sd: float | None) -> Iterator[tuple[Cause, object]]:
    given = law.parameters
    if elliptical := as_elliptical(law):
        yield from elliptical_repairs(elliptical, noise_sd)
    elif law.family in _WITH_A_RATE and isinstance(law, IndependentLaw):
        family, shapes = _WITH_A_RATE[law.family], [given["shape"]] if "shape" in given else []
        yield Cause.RATE_FOR_SCALE, family(*shapes, loc=given["loc"], scale=1 / given["scale"])
        if (given["loc"] > 0).all():
            yield Cause.LOC_FOR_SCALE, family(*shapes, scale=given["loc"])
            yield Cause.LOC_FOR_SCALE, family(*shapes, scale=1 / given["loc"])
    elif law.family == "Beta" and isinstance(law, IndependentLaw):
        yield Cause.PARAMETERS_SWAPPED, stats.beta(given["b"], given["a"], given["loc"], given["scale"])
    elif law.family in _ON_MATRICES and given["scale"].ndim == 2:
        inverse = np.linalg.inv(given["scale"])
        yield Cause.PRECISION_FOR_COVARIANCE, _ON_MATRICES[law.family](given["df"].item(), (inverse + inverse.T) / 2)


def repairs(claim: Claim, noise_sd: float | None) -> Iterator[tuple[Cause, Claim]]:
    """Claims that differ from this one by one mistake in one variable. None has a fitted number in it."""
    for name, part in claim.parts.items():
        if isinstance(part, KnownLaw):
            for cause, repaired in _law_repairs(part, noise_sd):
                yield cause, claim.replacing({name: repaired})
        elif claim.example(name).family == "Normal":
            yield Cause.SD_FOR_VARIANCE, claim.replacing({name: _with_root_of_sd(part, name)})


def _with_root_of_sd(conditional: Conditional, name: str) -> Callable[..., object]:
    @functools.wraps(conditional.function)
    def repaired(**parents: object) -> object:
        given = as_law(conditional(**parents), name).parameters
        return stats.norm(given["mean"], np.sqrt(given["sd"]))

    return repaired


def student_ts(claimed: Gaussian, df: float) -> list[StudentT]:
    """The t that a Gaussian could have been written for: with its matrix as the scale, or as the covariance."""
    ratios = (1.0, 1 - 2 / df) if df > 2 else (1.0,)
    return [StudentT(df=df, mean=claimed.mean, scale=claimed.cov * ratio) for ratio in ratios]
