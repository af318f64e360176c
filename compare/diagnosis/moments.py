"""Two distributions side by side in their means, sds and correlations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from analytic.inputs import EPSILON, Array
from compare.claims.claim import Claim
from compare.claims.families.gaussian import EllipticalLaw
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw
from compare.densities.values import side_by_side

_SAME = 1e-5  # In sds, or as a correlation.
_LEAST_SIMULATED_CORRELATION = 0.15  # The largest of many errors in simulated correlations can be this by chance.
_ILL_CONDITIONED = 1e6


class Side(NamedTuple):
    """The moments of every component of one distribution."""

    mean: Array
    cov: Array
    noise: float = 0.0
    """Their Monte Carlo error, in sds."""

    @property
    def sd(self) -> Array:
        return np.sqrt(np.maximum(self.cov.diagonal(), 1e-300))

    @property
    def correlation(self) -> Array:
        return self.cov / self.sd / self.sd[:, None]


class Wording(NamedTuple):
    """Whose moments are in doubt, and whose they are held against."""

    suspect: str
    reference: str


CLAIM_AGAINST_MODEL = Wording("The claimed", "the model has")
CLAIM_AGAINST_DRAWS = Wording("The claimed", "the draws have")
DRAWS_AGAINST_CLAIM = Wording("The draws'", "the claim has")


def of_sample(points: Array, weights: Array | None = None) -> Side:
    """With a row for each point."""
    weights = np.full(len(points), 1 / len(points)) if weights is None else weights
    with np.errstate(all="ignore"):
        mean = weights @ points
        return Side(mean, (points - mean).T * weights @ (points - mean), float(np.linalg.norm(weights)))


def of_claim(claim: Claim, names: Sequence[str], rng: np.random.Generator, count: int = 4000) -> Side:
    """Exact if every variable is Gaussian or has independent components. Otherwise simulated where need be."""
    known = claim.known_laws
    matrices = [_covariance(known[name]) if name in known else None for name in names]
    if all(matrix is not None for matrix in matrices):
        return Side(np.concatenate([known[name].mean for name in names]), linalg.block_diag(*matrices))
    sample = claim.sample(count, rng)
    simulated = of_sample(side_by_side(sample, names))
    means, sds = [], []
    with np.errstate(all="ignore"):
        for name in names:
            means.append(known[name].mean if name in known else sample[name].mean(axis=0))
            sds.append(known[name].sd if name in known else sample[name].std(axis=0))
        sd = np.concatenate(sds)
        noise = 0.0 if len(known) == len(names) else simulated.noise
        return Side(np.concatenate(means), simulated.correlation * np.outer(sd, sd), noise)


def _covariance(law: KnownLaw) -> Array | None:
    if isinstance(law, EllipticalLaw) and np.isfinite(law.sd).all():
        return law.distribution.cov
    return np.diag(law.sd**2) if law.size == 1 or isinstance(law, IndependentLaw) else None


def describe(
    suspect: Side,
    reference: Side,
    labels: Sequence[str],
    wording: Wording,
    *,
    noise: float | None = None,
    with_values: bool = True,
    is_correlation_exact: bool = False,
) -> Iterator[str]:
    """The largest error in a mean, an sd and a correlation, leaving out any that is small beside the others.

    Parameters
    ----------
    noise
        The Monte Carlo error of the comparison, if it is less than that of the two sides together.
    with_values
        Whether to give the two means or sds as well as the size of the error.
    is_correlation_exact
        Whether neither side's correlations were simulated.
    """
    noise = float(np.hypot(suspect.noise, reference.noise)) if noise is None else noise
    with np.errstate(all="ignore"):
        shift, ratio = (suspect.mean - reference.mean) / reference.sd, suspect.sd / reference.sd
        change = np.triu(suspect.correlation - reference.correlation, 1)
        errors = [np.where(np.isfinite(error), np.abs(error), 0) for error in (shift, np.log(ratio), change)]
    errors[0] *= np.isfinite(reference.sd)
    least = max(min(max(error.max() for error in errors) / 5, 0.5), 3 * noise, 1e-9)

    def values(own: float, other: float, digits: int) -> str:
        shown = [_number(value, side.noise, digits) for value, side in ((own, suspect), (other, reference))]
        return f": {shown[0]}, where {wording.reference} {shown[1]}." if with_values else "."

    if errors[0].max() > least:
        j = int(errors[0].argmax())
        own, other = suspect.mean[j], reference.mean[j]
        amount = f"{abs(shift[j]):.2g} sd too {'high' if shift[j] > 0 else 'low'}"
        yield f"{wording.suspect} mean of {labels[j]} is {amount}{values(own, other, telling_digits(own, other))}"
    if errors[1].max() > least:
        j = int(errors[1].argmax())
        own, other = (np.sqrt(max(side.cov[j, j], 0)) for side in (suspect, reference))
        fold = np.exp(errors[1][j])
        amount = "far" if fold > 1e100 else f"{fold:.3g} times" if fold >= 2 else f"{100 * abs(ratio[j] - 1):.2g}%"
        amount += f" too {'large' if ratio[j] > 1 else 'small'}"
        yield f"{wording.suspect} sd of {labels[j]} is {amount}{values(own, other, telling_digits(own, other))}"
    if errors[2].max() > max(least, 0 if is_correlation_exact else _LEAST_SIMULATED_CORRELATION):
        i, j = divmod(int(errors[2].argmax()), len(change))
        decimals = int(np.clip(2 - np.log10(errors[2].max()), 3, 12)) if is_correlation_exact else 2
        own, other = (round(float(side.correlation[i, j]), decimals) + 0 for side in (suspect, reference))
        about = "" if is_correlation_exact else "about "
        yield (
            f"{wording.suspect} correlation of {labels[i]} and {labels[j]} is {about}{own:.12g}, "
            f"where {wording.reference} {about}{other:.12g}."
        )


def telling_digits(one: float, other: float) -> int:
    """Enough significant digits to show the first two of the difference."""
    with np.errstate(all="ignore"):
        needed = 2 + np.log10(np.abs(np.float64(other)) / abs(one - other) + 1)
    return int(np.clip(np.nan_to_num(needed), 2, 14))


def _number(value: float, noise: float, digits: int) -> str:
    return f"about {value:.{digits}g}" if noise else f"{value:.{max(digits, 4)}g}"


def drops_correlations(claimed: Side, right: Side) -> bool:
    """The right mean, with the blocks of the right covariance or, as in mean field, of the right precision."""
    kept, correlation = claimed.cov != 0, right.correlation
    if (
        np.abs(correlation[~kept]).max(initial=0) < _SAME
        or np.abs((claimed.mean - right.mean) / right.sd).max() > _SAME
    ):
        return False
    scaled = claimed.cov / right.sd / right.sd[:, None]
    forms = correlation * kept, np.linalg.pinv(np.linalg.pinv(correlation) * kept)
    return any(np.allclose(form, scaled, _SAME, _SAME) for form in forms)


def rounding_hint(claimed: Side, right: Side) -> list[str]:
    """Where the error is no more than an inverse of so ill-conditioned a matrix would leave."""
    condition = np.linalg.cond(right.correlation)
    gaps = (claimed.mean - right.mean) / right.sd, (claimed.cov - right.cov) / right.sd / right.sd[:, None]
    if condition < _ILL_CONDITIONED or max(np.abs(gap).max() for gap in gaps) > min(0.1, 1e3 * EPSILON * condition):
        return []
    return [
        f"Rounding could explain this: the covariance has condition number {condition:.0e}, at which an inverse or "
        "the normal equations lose that many digits. Solve by QR."
    ]


def independence_hint(claim: Claim) -> list[str]:
    if not claim.is_joint or len(claim.known_laws) < 2:
        return []
    names = " and ".join(claim.known_laws)
    return [
        f"The claim also says that {names} are independent. If you did not mean that, wrap it in compare.Marginals."
    ]
