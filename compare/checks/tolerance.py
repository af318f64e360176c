"""How strictly draws are judged, and how the product samples."""

from dataclasses import dataclass
from typing import Literal

from analytic.inputs import InputError, positive, whole
from analytic.setups import require


@dataclass(frozen=True)
class Tolerance:
    """The largest errors that "agree" on draws may hide.

    Parameters
    ----------
    mean
        In a mean, in posterior sds.
    sd
        In an sd, as a fraction of it.

    Raises
    ------
    InputError
        If either is not positive, or ``sd`` is 1 or more.
    """

    mean: float
    sd: float

    def __post_init__(self) -> None:
        if positive([self.mean, self.sd], "The tolerance")[1] >= 1:
            raise InputError(f"The tolerance on an sd is a fraction below 1, but got {self.sd}.")

    def __str__(self) -> str:
        return f"{self.mean:g} sd and {self.sd:.0%}"


def chosen(tolerance: Tolerance | None, default: Tolerance) -> Tolerance:
    """A user's tolerance, or ``default`` for ``None``. Anything else raises ``InputError``."""
    if tolerance is None:
        return default
    require(tolerance, Tolerance, "tolerance", "compare.Tolerance(mean=0.1, sd=0.05)")
    return tolerance


SAMPLED_HERE = Tolerance(0.1, 0.05)
MAX_DRAWS = 128_000
SamplerName = Literal["nutpie", "pymc"]


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How the product samples: the seed, which NUTS, the most draws to take, and when to stop."""

    seed: int = 0
    sampler: SamplerName = "nutpie"
    max_draws: int = MAX_DRAWS
    tolerance: Tolerance = SAMPLED_HERE

    def __post_init__(self) -> None:
        whole(self.seed, "seed", 0)
        whole(self.max_draws, "max_draws", 400)
        if self.sampler not in ("nutpie", "pymc"):
            raise InputError(f'sampler must be "nutpie" or "pymc", but got {self.sampler!r}.')
