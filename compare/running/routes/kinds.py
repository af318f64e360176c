"""The routes that each kind of regression takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from analytic.inputs import Array
from compare.report.compared import Compared
from compare.running.comparison import Comparison
from compare.running.routes import gp, hyperpriors, linear
from compare.running.routes.case import Case
from compare.running.routes.reference import Reference

AnyCase = Case[Any, Any]
"""Each kind's functions take the case of its own model and twin, which its name in ``ROUTES`` guarantees."""


class Routes(NamedTuple):
    """How one kind of model meets its twin.

    Parameters
    ----------
    prove
        Checks the posterior and the evidence by algebra, which is all that a rival model needs.
    by_algebra
        Does that and more, and returns predictions at some inputs by an independent route, if it has one.
    by_nuts
        Samples the twin and judges its draws.
    """

    prove: Callable[[Comparison, AnyCase], None]
    by_algebra: Callable[[Comparison, AnyCase, Array], Reference | None]
    by_nuts: Callable[[Comparison, AnyCase], Compared]


ROUTES = {
    "linear": Routes(linear.prove, linear.by_algebra, linear.by_nuts),
    "gp": Routes(gp.prove, gp.by_algebra, gp.by_nuts),
    "hyperprior": Routes(hyperpriors.prove, hyperpriors.by_algebra, hyperpriors.by_nuts),
}
"""By a model's ``kind``."""
