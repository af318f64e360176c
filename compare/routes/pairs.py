"""Scalar pairs."""

from compare.checks.target import Target
from compare.claims.claim import Claim
from compare.fit import Fit
from compare.routes.common import Compared
from compare.setups import to_data
from compare.trial import Trial
from mcmc.density import Density
from mcmc.pairs import PairTwin


def compare_pair(trial: Trial, fit: Fit) -> Compared:
    y, given = fit.data.train.y, fit.posterior.parameters
    twin = PairTwin(to_data(fit.model), y, fit.study.sampling.sampler)
    density = Density(twin.model())
    claim = Claim(given, density.shapes(list(given)))
    trial.identity(Target(density, claim), claim, fit.log_evidence)
    is_vector = any(claim.shapes.values())
    new = Claim({"y_new": fit.posterior.predictive()}, {"y_new": y.shape[-1:] if is_vector else ()})
    trial.sampled(
        {"Draws: parameters": claim, "Draws: new observations": new}, twin.sample, proven=["Draws: parameters"]
    )
    return Compared(rows=len(y))
