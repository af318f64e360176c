"""The mistakes that can be named, and the rule for naming one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    """A mistake that a report can name in its ``cause``. Each member equals its text.

    Examples
    --------
    >>> Cause.PRIOR_LEFT_OUT == "prior left out"
    True
    """

    SD_FOR_VARIANCE = "sd for variance"
    PRECISION_FOR_COVARIANCE = "precision for covariance"
    PRIOR_LEFT_OUT = "prior left out"
    PRIOR_COUNTED_TWICE = "prior counted twice"
    PRIOR_MEAN_LEFT_OUT = "prior mean left out"
    DATA_LEFT_OUT = "data left out"
    DATA_COUNTED_TWICE = "data counted twice"
    NOISE_LEFT_OUT = "noise left out"
    NOISE_COUNTED_TWICE = "noise counted twice"
    ONLY_THE_NOISE = "only the noise"
    FACTOR_OF_TWO = "factor of two"
    CORRELATIONS_DROPPED = "correlations dropped"
    GAUSSIAN_FOR_STUDENT_T = "Gaussian for Student-t"
    RATE_FOR_SCALE = "rate for scale"
    PARAMETERS_SWAPPED = "parameters swapped"
    LOC_FOR_SCALE = "loc for scale"
    WRONG_SUPPORT = "wrong support"
    WRONG_SIGN = "wrong sign in the exponent"
    WRONG_NORMALISER = "wrong normaliser"
    MISSING_JACOBIAN = "missing Jacobian"
    STUCK_CHAIN = "stuck chain"
    FACTOR_TRANSPOSED = "factor transposed"
    VARIABLE_LEFT_OUT = "variable left out"


_MEANING = {
    Cause.SD_FOR_VARIANCE: "an sd stands where a variance belongs, or the reverse",
    Cause.PRECISION_FOR_COVARIANCE: "a precision stands where a covariance belongs, or the reverse",
    Cause.PRIOR_LEFT_OUT: "the claim is the likelihood alone",
    Cause.PRIOR_COUNTED_TWICE: "the claim is the likelihood times the prior squared",
    Cause.PRIOR_MEAN_LEFT_OUT: "the claim is the posterior under a prior centred on zero",
    Cause.ONLY_THE_NOISE: "the claim leaves out the uncertainty about the function",
    Cause.FACTOR_OF_TWO: "one log density is twice the other, as from a lost ½ or a squared acceptance ratio",
    Cause.DATA_LEFT_OUT: "the claim is still the prior",
    Cause.DATA_COUNTED_TWICE: "the claim is the prior times the likelihood squared",
    Cause.NOISE_LEFT_OUT: "one side lacks the same independent variance in every component",
    Cause.NOISE_COUNTED_TWICE: "the noise's variance is added once too often",
    Cause.CORRELATIONS_DROPPED: "one side treats dependent quantities as independent. If you meant only each "
    "variable's own distribution, wrap the claim in compare.Marginals",
    Cause.GAUSSIAN_FOR_STUDENT_T: "the tails are those of a t, as when a variance is estimated and not known",
    Cause.RATE_FOR_SCALE: "SciPy's scale is one over the rate",
    Cause.PARAMETERS_SWAPPED: "the two shape parameters are in each other's places",
    Cause.LOC_FOR_SCALE: "SciPy takes the argument after the shape as a shift. Write scale= by name",
    Cause.WRONG_SUPPORT: "the shape is right where both have mass, but a bound is wrong or missing",
    Cause.WRONG_SIGN: "the claim rises where the posterior falls",
    Cause.WRONG_NORMALISER: "the posterior is right, so the slip is in a constant factor of the evidence",
    Cause.MISSING_JACOBIAN: "a change of variables lacks its Jacobian",
    Cause.FACTOR_TRANSPOSED: "the sampler multiplies by the Cholesky factor the wrong way round, and gets LᵀL for LLᵀ",
    Cause.STUCK_CHAIN: "a chain never moved, so the draws say nothing about the claim",
    Cause.VARIABLE_LEFT_OUT: "the conditional ignores a variable on which the model's depends",
}


@dataclass(frozen=True)
class Diagnosis:
    """What is wrong, in sentences, and the mistakes that would explain it."""

    lines: Sequence[str] = ()
    causes: frozenset[Cause] = frozenset()
    """Every mistake that the numbers fit."""

    @property
    def cause(self) -> Cause | None:
        """The mistake, if exactly one fits."""
        return next(iter(self.causes)) if len(self.causes) == 1 else None

    def after(self, line: str) -> "Diagnosis":
        return Diagnosis([line, *self.lines], self.causes)

    @property
    def sentences(self) -> list[str]:
        if self.cause:
            return [*self.lines, f'The numbers fit the mistake "{self.cause}": {_MEANING[self.cause]}.']
        alternatives = " or ".join(f'"{cause}"' for cause in sorted(self.causes))
        return [*self.lines, *([f"The numbers fit {alternatives} equally well."] if self.causes else [])]


def diagnosis(lines: Iterable[str], causes: Iterable[Cause] = ()) -> Diagnosis:
    return Diagnosis(list(lines), frozenset(causes))
