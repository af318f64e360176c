"""Explaining a step that changes the joint distribution: which update is at fault, and what it does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from analytic.inputs import Array
from compare.checks.outcome import Profile
from compare.checks.paired import Difference
from compare.checks.scores import Bound

_EFFECTS = {
    "mean": ("lowers {}", "raises {}"),
    "spread": ("narrows the spread of {}", "widens the spread of {}"),
    "conditional spread": ("narrows {} given all else that is sampled", "widens {} given all else that is sampled"),
    "residual": ("narrows the spread of {} given the data", "widens the spread of {} given the data"),
    "fit": ("makes {} follow the data too little", "makes {} follow the data too much"),
    "range": ("keeps {} from its extremes", "takes {} outside the range of the prior"),
    "direction": ("gives {} a median that is too high", "gives {} a median that is too low"),
    "distance": ("moves {} less and less far", "moves {} further and further"),
}
# Past these, the error is too large for the linear estimate of where the sampler would settle.
_LARGEST_ESTIMATED = {"mean": 1.0, "sd": 0.4}


def effect(difference: Difference) -> str:
    """What the step does, as a phrase such as "lowers tau"."""
    first, last, is_rise = difference.terms[0], difference.terms[-1], difference.z > 0
    if len(difference.terms) == 1:
        return _EFFECTS[first.kind][is_rise].format(first.label)
    if first.label == last.label and first.kind == last.kind == "value":
        return _EFFECTS["residual"][is_rise].format(first.label)
    if first.label == last.label:
        return f"changes the shape of the distribution of {first.label}"
    one, other = (f"the spread of {term.label}" if term.kind == "size" else term.label for term in difference.terms)
    if last.variable is None:
        return f"changes how {one} depends on the data"
    return f"{'raises' if is_rise else 'lowers'} the correlation of {one} and {other}"


def earliest(differences: Sequence[Difference], order: Mapping[str, float]) -> tuple[Difference, list[str]]:
    """The difference that arises first in a sweep, and the last variables to be updated among those that it involves.

    Every statistic of the variables that were updated before them is sound, so the fault enters there.
    """
    first = min(differences, key=lambda difference: max(order[name] for name in difference.variables))
    when = max(order[name] for name in first.variables)
    return first, [name for name in order if name in first.variables and order[name] == when]


def where_the_fault_is(blocks: Sequence[str], order: Mapping[str, float], is_traced: bool) -> str:
    """``is_traced`` says whether the fault showed within one sweep, before it could spread."""
    names = " and ".join(blocks)
    when = max(order.get(name, np.inf) for name in blocks)
    if len(order) == 1 and blocks[0] in order:
        return f"The fault is in the update of {names}."
    if not is_traced or [name for name in order if order[name] == when] != list(blocks[:1]):
        return f"The fault shows most in {names}. It is in that update, or in one that feeds it."
    earlier = [name for name in order if order[name] < when]
    reason = f"nothing is amiss in {' and '.join(earlier)}, updated before it" if earlier else "it is updated first"
    return f"The fault is in the update of {names}: {reason}."


def stale_value_hint(difference: Difference) -> list[str]:
    """Where what fails is a tie between variables."""
    if len(difference.variables) == 1 and difference.terms[0].kind != "conditional spread":
        return []
    return ["If each conditional is right, look for an update that uses a value from the sweep before."]


def where_it_would_settle(bounds: Sequence[Bound]) -> Iterator[str]:
    """The clearest error in a mean and in an sd, among these bounds."""
    for kind, largest in _LARGEST_ESTIMATED.items():
        clear = [b for b in bounds if b.kind == kind and b.low * b.high > 0]
        if not clear or max(b.worst for b in clear) > largest:
            continue
        bound = max(clear, key=lambda b: abs(b.estimate))
        if kind == "mean":
            error = f"{abs(bound.estimate):.1g} sd too {'high' if bound.estimate > 0 else 'low'}"
        else:
            error = f"{abs(bound.estimate):.0%} too {'large' if bound.estimate > 0 else 'small'}"
        yield f"The sampler would settle with the {kind} of {bound.label} about {error}."


def shift_profile(difference: Difference, before: Array, after: Array, legends: tuple[str, str]) -> Profile:
    """The distribution function of the failing statistic after the step, less that before."""
    cuts = np.unique(np.quantile(before, np.linspace(0, 1, 41), method="nearest"))
    below, later = (np.r_[0, np.searchsorted(np.sort(v), cuts, side="right") / len(v)] for v in (before, after))
    return Profile(
        x=below,
        x_label="quantile of the failing statistic",
        series={legends[0]: np.zeros(len(below)), legends[1]: later - below},
        y_label="extra share below it",
        how_to_read=f"A right step keeps the two lines together, within about {len(before) ** -0.5:.1g}. A hump means "
        f"that the step lowers the statistic, and a dip that it raises it. This step {effect(difference)}.",
    )
