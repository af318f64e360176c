"""Explaining ranks that are not uniform."""

import numpy as np

from compare.checks.distances import Distances
from compare.checks.scores import Statistic
from compare.diagnosis.causes import Diagnosis


def explain_ranks(statistic: Statistic, *, is_fit: bool) -> str:
    """``is_fit`` says that the quantity is the log likelihood."""
    kind, label, estimate = statistic.kind, statistic.label, statistic.estimate
    if is_fit and kind == "mean":
        return f"The draws fit the data {'worse' if estimate > 0 else 'better'} than the truth does."
    if kind == "mean":
        return f"The posterior of {label} sits about {abs(estimate):.2g} sd too {'low' if estimate > 0 else 'high'}."
    if kind == "spread":
        ratio = np.sqrt(1 + estimate)
        fault = "narrow" if ratio > 1 else "wide"
        return f"The posterior of {label} is too {fault}: its errors are {ratio:.2f} times its sd."
    return f"The posterior of {label} has the wrong {kind}."


def explain_dependence(distances: Distances, position: int, z: float) -> Diagnosis:
    """A positive ``z`` means that the truth lies further out than the draws, in the distance at this position."""
    count = len(distances.pairs)
    if position == 2 * count:
        line = f"Taken together, the draws are too {'narrow' if z > 0 else 'wide'} in some direction."
    else:
        (first, second), is_difference = distances.pairs[position % count], position < count
        line = f"The correlation of {first} and {second} is too {'high' if (z > 0) == is_difference else 'low'}."
    advice = (
        "Each component looks right on its own. Look for an update that uses a stale value, or for components that "
        "are drawn one by one. If you meant only the marginals, have infer return compare.Marginals."
    )
    return Diagnosis([line, advice])
