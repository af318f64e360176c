"""A user's draws in place of PyMC's. Nothing here imports PyMC."""

from typing import Any

import numpy as np

from analytic import InputError, UnknownNoiseModel
from compare.claims.claim import Claim, Marginals
from compare.running.comparison import Comparison
from compare.running.draws import judge_handed_in
from compare.studies.fit import Fit
from compare.tables.draws import as_draws


def compare_own_draws(comparison: Comparison, fit: Fit) -> None:
    """Whichever of the model's variables the draws hold: w, variance, f at the rows, or a hyperparameter."""
    posterior, draws = fit.posterior, as_draws(fit.study.draws, None)
    offered: dict[str, Any] = dict(posterior.parameters) if fit.is_pair else {}
    offered |= getattr(posterior, "hyperparameters", {})
    if fit.weight_names:
        offered["w"] = posterior.weights
    if isinstance(posterior, UnknownNoiseModel):
        offered["variance"] = posterior.noise_variance
        if "noise_sd" in draws.values and "variance" not in draws.values:
            draws.values["variance"] = np.square(draws.values["noise_sd"])
    if not fit.is_pair and "f" in draws.values:
        offered["f"] = posterior.function(fit.data.train.x if fit.study.at is None else fit.study.places)
    claim = {name: law for name, law in offered.items() if name in draws.values}
    needed = [name for name in offered if name not in claim]
    if needed or not claim:
        wanted = " and ".join("noise_sd (or variance)" if name == "variance" else name for name in needed) or "f"
        raise InputError(
            f"The draws lack {wanted}. They hold {', '.join(list(draws.values)[:20])}. "
            f"Say which is which, as in --map {wanted.split()[0]}=NAME."
        )
    judge_handed_in(
        comparison,
        Claim(claim if fit.is_pair else Marginals(claim), draws.shapes(claim), {"w": fit.weight_names}),
        draws,
        None,
    )
