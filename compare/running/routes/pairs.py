"""Scalar pairs."""

from compare.claims.claim import Claim
from compare.densities.target import Target
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes.common import Compared
from compare.running.sequential import add_sampled
from compare.studies.fit import Fit
from compare.studies.plain_data import to_data
from mcmc.density import Density
from mcmc.pairs import PairTwin


def compare_pair(comparison: Comparison, fit: Fit) -> Compared:
    y, given = fit.data.train.y, fit.posterior.parameters
    twin = PairTwin(to_data(fit.model), y, fit.study.sampling.sampler)
    density = Density(twin.model())
    claim = Claim(given, density.shapes(list(given)))
    add_identity(comparison, Target(density, claim), claim, fit.log_evidence)
    is_vector = any(claim.shapes.values())
    new = Claim({"y_new": fit.posterior.predictive()}, {"y_new": y.shape[-1:] if is_vector else ()})
    add_sampled(
        comparison,
        {"Draws: parameters": claim, "Draws: new observations": new},
        twin.sample,
        proven=["Draws: parameters"],
    )
    return Compared(rows=len(y))
