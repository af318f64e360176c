"""What a claim would have been without each of the usual mistakes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, stats

from analytic import Gaussian, InputError, StudentT
from compare.claims.claim import Claim
from compare.claims.families.gaussian import EllipticalLaw
from compare.claims.functions import Conditional
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw, Law
from compare.diagnosis.causes import Cause

Elliptical = Gaussian | StudentT


def _family(law: Law) -> tuple[str, dict[str, Any]]:
    """A univariate SciPy distribution's name, and its parameters by keyword."""
    frozen: Any = law.distribution if isinstance(law, IndependentLaw) else None
    if type(frozen).__name__ in ("Normal", "StandardNormal"):
        return "norm", {}
    if not hasattr(frozen, "dist"):
        return "", {}
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return frozen.dist.name, {"scale": 1.0} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds


def as_elliptical(law: KnownLaw) -> Elliptical | None:
    """The law as a Gaussian or t, if it is one."""
    if isinstance(law, EllipticalLaw):
        return law.distribution
    name, parameters = _family(law)
    if name == "t" and law.size == 1:
        return StudentT(
            df=float(np.sum(parameters["df"])), mean=parameters.get("loc", 0.0), scale=parameters["scale"] ** 2
        )
    return Gaussian(mean=law.mean, sd=law.sd) if name == "norm" else None


def with_matrix(claimed: Elliptical, matrix: Any) -> Elliptical:
    if isinstance(claimed, StudentT):
        return StudentT(df=claimed.df, mean=claimed.mean, scale=matrix)
    return Gaussian(mean=claimed.mean, cov=matrix)


def elliptical_repairs(claimed: Elliptical, noise_sd: float | None) -> Iterator[tuple[Cause, Elliptical]]:
    matrix, identity = claimed.spread.matrix, np.eye(claimed.mean.size)
    sd = np.sqrt(matrix.diagonal())
    matrices: list[tuple[Cause, Callable[[], Any]]] = [
        (Cause.SD_FOR_VARIANCE, lambda: matrix * np.outer(sd, sd)),
        (Cause.SD_FOR_VARIANCE, lambda: matrix / np.sqrt(np.outer(sd, sd))),
        (Cause.SD_FOR_VARIANCE, lambda: matrix @ matrix),
        (Cause.PRECISION_FOR_COVARIANCE, lambda: linalg.pinvh(matrix, rtol=1e-15)),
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
        with contextlib.suppress(InputError), np.errstate(all="ignore"):  # Not every repair is a covariance.
            repaired = with_matrix(claimed, build())
            yield cause, repaired


def _scipy_repairs(law: KnownLaw) -> Iterator[tuple[Cause, Any]]:
    name, parameters = _family(law)
    if name in ("gamma", "invgamma", "expon", "erlang"):
        yield Cause.RATE_FOR_SCALE, getattr(stats, name)(**parameters | {"scale": 1 / np.asarray(parameters["scale"])})
        if np.all((loc := np.asarray(parameters.get("loc", 0.0))) > 0):
            for scale in (loc, 1 / loc):
                yield Cause.LOC_FOR_SCALE, getattr(stats, name)(**parameters | {"loc": 0.0, "scale": scale})
    if name == "beta":
        yield Cause.PARAMETERS_SWAPPED, stats.beta(**parameters | {"a": parameters["b"], "b": parameters["a"]})


def repairs(claim: Claim, noise_sd: float | None) -> Iterator[tuple[Cause, Claim]]:
    """Claims that differ from this one by one mistake in one variable. None has a fitted number in it."""
    for name, law in claim.known_laws.items():
        elliptical = as_elliptical(law)
        for cause, repaired in elliptical_repairs(elliptical, noise_sd) if elliptical else _scipy_repairs(law):
            yield cause, claim.replacing({name: repaired})
    for name, part in claim.parts.items():
        example = part.at(claim.sample(1, np.random.default_rng(0)), 0) if isinstance(part, Conditional) else None
        if isinstance(part, Conditional) and example and _family(example)[0] == "norm":
            yield Cause.SD_FOR_VARIANCE, claim.replacing({name: _with_root_of_scale(part.function)})


def _with_root_of_scale(conditional: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(conditional)
    def repaired(**parents: Any) -> Any:
        claimed = conditional(**parents)
        return stats.norm(claimed.mean(), np.sqrt((getattr(claimed, "std", None) or claimed.standard_deviation)()))

    return repaired


def student_ts(claimed: Gaussian, df: float) -> list[StudentT]:
    """The t that a Gaussian could have been written for: with its matrix as the scale, or as the covariance."""
    ratios = (1.0, 1 - 2 / df) if df > 2 else (1.0,)
    return [StudentT(df=df, mean=claimed.mean, scale=claimed.cov * ratio) for ratio in ratios]
