"""The route by NUTS, as every regression takes it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analytic import Model
from analytic.inputs import Array
from compare.claims.claim import Claim, Marginals
from compare.document.blocks import Findings
from compare.plots.bands import Bands
from compare.running.comparison import Comparison
from compare.running.routes.case import Case, Inputs
from compare.running.sequential import NUTS_METHOD, add_sampled
from compare.studies.study import COMPARED_INPUTS
from mcmc.models.base import Twin
from mcmc.models.posterior import Posterior
from mcmc.sampling import Sample

_PSIS_DRAWS = 2000
_UNRELIABLE_K = 0.7
"""The Pareto k above which ArviZ does not trust importance sampling."""


@dataclass(frozen=True)
class Sampled:
    """A case with the draws that NUTS gave for it."""

    case: Case[Model, Twin]
    sample: Sample

    def bands(self, x: Array, draws: int = 4000) -> tuple[Bands, Bands]:
        """The exact bands at ``x``, and those of PyMC's predictions from about so many draws."""
        case = self.case
        drawn = case.twin.predict(case.rows, self.sample.pooled(draws), x, 0)
        exact = Bands.of(case.posterior.function(x), case.posterior.predictive(x))
        return exact, Bands.of_draws(drawn["f"], drawn["y_new"])

    def psis_loo(self) -> list[Findings]:
        """ArviZ's estimate of the leave-one-out density from the draws, beside the exact one, if NUTS saw all rows."""
        from arviz_stats.base import array_stats

        case, (x, y, noise_sd) = self.case, self.case.rows
        if case.subset is not None:
            return []
        log_likelihood = case.twin.log_likelihood(case.rows, self.sample.pooled(_PSIS_DRAWS)).T
        try:
            with np.errstate(all="ignore"):
                exact = case.model.leave_one_out(x, y, noise_sd=noise_sd).marginal_logpdf(y).sum()
                log_weights, pareto_k = array_stats.psislw(log_likelihood)
                psis = np.logaddexp.reduce(log_weights + log_likelihood, axis=1).sum()
        except ValueError:  # Without a row the posterior is improper, or a row's likelihood has no tail to fit.
            return []
        record = {
            "exact": float(exact),
            "psis": float(psis),
            "unreliable_rows": int((pareto_k > _UNRELIABLE_K).sum()),
        }
        return [Findings(record={"elpd_loo": record})] if np.isfinite([exact, psis]).all() else []


def draw_inputs(case: Case[Model, Twin]) -> Inputs:
    """Where draws of the function and of new observations are judged."""
    return Inputs.of(case.study, COMPARED_INPUTS)


def add_nuts(
    comparison: Comparison,
    case: Case[Model, Twin],
    *,
    route: str,
    method: str = NUTS_METHOD,
    rounding: Array | float = 0.0,
    is_proven: bool = False,
) -> Sampled | None:
    """Sample the twin, and judge its draws of the parameters, the function and new observations.

    Parameters
    ----------
    comparison, case
        Where the outcomes go, and what is sampled.
    route, method
        What the checks are called, and what they do.
    rounding
        The rounding error in the draws of the function.
    is_proven
        Whether algebra has covered the same claims.

    Returns
    -------
    Sampled or None
        Nothing, if the sampler failed.
    """
    inputs = draw_inputs(case)
    inputs.state_limit(comparison, case.study, "The draws")
    claims = {f"{route}: {name}": claim for name, claim in _claims(case, inputs, rounding).items()}
    if case.subset is not None:
        comparison.scope.limits.append(f"NUTS ran on {case.subset}, and was held against the exact answer for those.")
    nuts = Posterior(case.twin, case.rows, inputs.x, case.study.sampling.sampler)
    proven = list(claims) if is_proven else []
    sample = add_sampled(comparison, claims, nuts.sample, proven=proven, method=method, qualify=case.qualify)
    return None if sample is None else Sampled(case, sample)


def _claims(case: Case[Model, Twin], inputs: Inputs, rounding: Array | float) -> Mapping[str, Claim]:
    """A claim for each check of draws. Each parameter is claimed on its own."""
    posterior, size, claims = case.posterior, len(inputs.x), {}
    if marginals := posterior.marginals:
        shapes = {name: (len(case.weight_names),) if name == "w" else () for name in marginals}
        claims["parameters"] = Claim(Marginals(marginals), shapes, {"w": case.weight_names})
    claims["function"] = Claim({"f": posterior.function(inputs.x)}, {"f": (size,)}, {"f": inputs.labels("f")})
    claims["function"].rounding["f"] = rounding
    new = {"y_new": posterior.predictive(inputs.x)}
    return claims | {"new observations": Claim(new, {"y_new": (size,)}, {"y_new": inputs.labels("new y")})}
