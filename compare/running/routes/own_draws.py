"""A user's draws in place of PyMC's. Nothing here imports PyMC."""

from collections.abc import Sequence

import numpy as np

from analytic import Gaussian, InputError, UnknownNoiseModel
from compare.checks.chains import storage_step
from compare.claims.claim import Claim, Marginals
from compare.running.comparison import Comparison
from compare.running.draws import judge_handed_in
from compare.studies.fit import Fit
from compare.tables.draws import Draws, as_draws

_SCALED = "w_scaled"


def compare_own_draws(comparison: Comparison, fit: Fit) -> None:
    """Judge whichever of the model's variables the draws hold: w, variance, f at the rows, or a hyperparameter.

    Raises
    ------
    InputError
        If the draws lack one of the model's parameters, or hold nothing that can be judged.
    """
    posterior, draws = fit.posterior, as_draws(fit.study.draws, None)
    offered = dict(posterior.parameters if fit.is_pair else posterior.marginals)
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
    claim = Claim(held if fit.is_pair else Marginals(held), draws.shapes(held), {"w": fit.weight_names})
    comparison.scope.claim = claim.describe()
    comparison.scope.compared = f"Your draws of {' and '.join(held)} were held against the exact posterior."
    comparison.scope.limits.append("PyMC did not run, so the exact side met no check but these draws.")
    judge_handed_in(comparison, claim, draws, None, blames_sampler=True)
    if isinstance(posterior, UnknownNoiseModel) and not comparison.has_failed:
        _add_dependence(comparison, posterior, draws, fit.weight_names)
        del held["variance"]
    if len(held) > 1 and not fit.is_pair:
        comparison.scope.limits.append(f"The dependence between the draws of {' and '.join(held)} was not tested.")


def _add_dependence(comparison: Comparison, posterior: UnknownNoiseModel, draws: Draws, names: Sequence[str]) -> None:
    """Given σ the weights are N(m, σ²V), so (w − m)/σ is N(0, V) in every draw. The marginals do not ensure that."""
    given_one, layout = posterior.weights_given(1.0), draws.values["w"].shape[:2]
    weights, variance = draws.values["w"].reshape(*layout, -1), draws.values["variance"].reshape(*layout, 1)
    if (variance <= 0).any():
        comparison.leave_open("Dependence", "Some draws of the variance are not positive.")
        return
    law = Gaussian(mean=np.zeros(len(names)), cov=given_one.spread)
    claim = Claim({_SCALED: law}, {_SCALED: (len(names),)}, {_SCALED: [f"({name} − mean) ÷ σ" for name in names]})
    claim.rounding[_SCALED] = storage_step(weights.reshape(-1, len(names))) / np.sqrt(variance.min())
    stated = "Dependence: (w − mean) ÷ σ is normal, where σ² is the same draw's variance."
    comparison.scope.claim = [*comparison.scope.claim, stated]
    scaled = Draws({_SCALED: (weights - given_one.mean) / np.sqrt(variance)}, draws.diverging)
    judge_handed_in(comparison, claim, scaled, None, blames_sampler=True, name="Dependence")
