"""The classic conjugate pairs, each a prior with the likelihood that keeps it in its family."""

from analytic.pairs.base import Pair
from analytic.pairs.counts import BetaBinomial, DirichletMultinomial, GammaPoisson
from analytic.pairs.normal import NormalInverseGamma, NormalNormal

__all__ = ["BetaBinomial", "DirichletMultinomial", "GammaPoisson", "NormalInverseGamma", "NormalNormal", "Pair"]
