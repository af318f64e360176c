"""What a check is, for those who write their own."""

from collections.abc import Mapping
from typing import Protocol

from analytic.inputs import Array
from compare.checks.outcome import Outcome
from compare.claims.claim import Claim
from compare.densities.log_density import LogDensity


class Check(Protocol):
    """A function from a claim and the evidence against it to an outcome. Pass it to ``check_posterior``."""

    def __call__(self, claim: Claim, model: LogDensity, draws: Mapping[str, Array] | None, /) -> Outcome:
        """Judge the claim.

        Parameters
        ----------
        claim
            It has ``shapes``, ``logpdf(values)`` and ``sample(count, rng)``.
        model
            It has ``variables`` and ``log_joint(values)``. Values have a row for each point, and a column for
            each of a variable's entries.
        draws
            Those that were judged, with the axes (chain, draw, ...), if there are any.

        Returns
        -------
        Outcome
            It enters the verdict like any other. If it names a ``culprit`` with a profile, the page draws that.
        """
