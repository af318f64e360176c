"""The routes' way to a log density."""

from compare.claims.claim import Claim
from compare.densities.adapters import as_log_density
from compare.densities.log_density import LogDensity
from mcmc.density import Density


def Target(density: Density, claim: Claim) -> LogDensity:
    return as_log_density(density._original)
