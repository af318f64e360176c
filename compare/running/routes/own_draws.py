"""A user's draws in place of PyMC's. Nothing here imports PyMC."""

import numpy as np

from analytic import InputError
from compare.claims.claim import Claim, Marginals
from compare.running.comparison import Comparison
from compare.running.draws import judge_handed_in
from compare.studies.fit import Fit
from compare.tables.draws import as_draws


def compare_own_draws(comparison: Comparison, fit: Fit) -> None:
    """Judge whichever of the model's variables the draws hold: w, variance, f at the rows, or a hyperparameter.

    Raises
    ------
    InputError
        If the draws lack one of the model's parameters, or hold nothing that can be judged.
    """
    posterior, draws = fit.posterior, as_draws(fit.study.draws, None)
    is_chain = posterior.kind != "hyperprior"
    offered = dict(posterior.parameters if is_chain else posterior.marginals)
    if "variance" in offered and "variance" not in draws.values and "noise_sd" in draws.values:
        draws.values["variance"] = np.square(draws.values["noise_sd"])
    if not fit.is_pair and "f" in draws.values:
        offered["f"] = posterior.function(fit.data.train.x if fit.study.at is None else fit.study.x_at)
    held = {name: law for name, law in offered.items() if name in draws.values}
    needed = [name for name in offered if name not in held]
    if needed or not held:
        wanted = ["noise_sd (or variance)" if name == "variance" else name for name in needed] or ["f"]
        options = " ".join(f"--map {name.split()[0]}=NAME" for name in wanted)
        raise InputError(
            f"The draws lack {' and '.join(wanted)}. They hold {', '.join(list(draws.values)[:20])}. "
            f"Say which is which, as in {options}."
        )
    whole = Claim(Marginals(held), draws.shapes(held), {"w": fit.weight_names})
    parameters = [name for name in held if name != "f"]
    claims = [whole]
    if is_chain and parameters:
        claims = [whole.about(parameters, dict), *([whole.about(["f"])] if "f" in held else [])]
    comparison.scope.claim = [line for claim in claims for line in claim.describe()]
    comparison.scope.compared = f"Your draws of {' and '.join(held)} were held against the exact posterior."
    comparison.scope.limits.append("PyMC did not run, so the exact side met no check but these draws.")
    if len(claims) > 1 or not claims[0].states_dependence:
        apart = "f and the parameters" if is_chain else " and ".join(held)
        comparison.scope.limits.append(f"The draws of {apart} were judged apart, so their dependence was not tested.")
    for claim, name in zip(claims, ["Draws", "Draws of f"], strict=False):
        judge_handed_in(comparison, claim, draws, None, blames_sampler=True, name=name)
