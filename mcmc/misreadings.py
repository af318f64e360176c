"""What a model would be had its author meant an argument otherwise, or not meant a broadcast."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pytensor.tensor as pt
from pytensor.tensor.math import Sum

from mcmc.graphs import Graph


class Misreading(NamedTuple):
    """A number that reached PyMC as one thing, and was meant as another."""

    passed_as: str
    meant_as: str
    mend: Callable[[Graph], Graph]
    """From the parameter that PyMC stores to the one that was meant."""


_SD = (
    Misreading("sd", "a precision", lambda sd: sd**-0.5),
    Misreading("sd", "a variance", pt.sqrt),
    Misreading("precision", "an sd", lambda sd: sd**-2.0),
    Misreading("precision", "a variance", pt.reciprocal),
)
_INVERSE = pt.linalg.inv
_MISREADINGS: dict[str, tuple[int, tuple[Misreading, ...]]] = {
    # By PyMC's name for a family: which of its stored parameters, and how that is misread.
    "normal": (1, _SD),
    "lognormal": (1, _SD),
    "halfnormal": (1, _SD),
    "truncated_normal": (1, _SD),
    "studentt": (2, _SD),
    "exponential": (0, (Misreading("rate", "a mean", pt.reciprocal),)),
    "gamma": (1, (Misreading("rate", "a scale", pt.reciprocal),)),
    "invgamma": (1, (Misreading("scale", "a rate", pt.reciprocal),)),
    "laplace": (1, (Misreading("scale", "a rate", pt.reciprocal),)),
    "multivariate_normal": (1, (Misreading("covariance", "a precision, or the reverse", _INVERSE),)),
}


def misread_arguments(rv: Graph) -> Iterator[tuple[str, Graph]]:
    """For each usual misreading of a variable's arguments: a sentence, and the variable as it was meant."""
    node = rv.owner
    position, misreadings = _MISREADINGS.get(str(getattr(node.op, "name", "")).lower(), (0, ()))
    for passed_as, meant_as, mend in misreadings if isinstance(rv, pt.TensorVariable) else ():
        parameters = node.op.dist_params(node)
        index = [i for i, value in enumerate(node.inputs) if any(value is known for known in parameters)][position]
        inputs = list(node.inputs)
        inputs[index] = mend(inputs[index].astype("float64"))
        sentence = (
            f"The claim is right if the number that the model passes as the {passed_as} of {rv.name} is {meant_as}."
        )
        yield sentence, node.clone_with_new_inputs(inputs, strict=False).outputs[rv.index]


def without_broadcast(name: str, term: Graph) -> Iterator[tuple[str, Graph]]:
    """A term that is a table, as when a column meets a row: a sentence, and its diagonal alone."""
    while term.owner and isinstance(term.owner.op, Sum):
        (term,) = term.owner.inputs
    if term.ndim == 2:
        sentence = (
            f"The claim is right for one term a row, but in {name} a column is broadcast against a row, "
            "so the model sums a term for every pair of rows. Give both the shape (n,)."
        )
        yield sentence, pt.switch(pt.eq(*term.shape), pt.diagonal(term), float("nan"))
