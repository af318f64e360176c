"""A claim and the model's own distribution side by side, in the claim's own parameters."""

import graphlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Claim, Values
from compare.claims.families.base import JointFamily
from compare.claims.families.gaussian import EllipticalLaw
from compare.claims.families.scalar import ScalarFamily
from compare.claims.families.table import family_of
from compare.claims.laws import KnownLaw, Parameters
from compare.densities.values import count_points, described, selected
from compare.diagnosis.moments import telling_digits

_LOCATIONS = "mean", "loc", "lower", "upper"
_SHOWN_WHOLE = 4  # Entries. Of a longer array, only the worst is shown.
_SETTINGS_TRIED = 5  # A conditional's slip can vanish at one setting of its parents.
_POINTS = 20
_SAME = 1e-6
_QUARTILES = np.array([0.25, 0.75])
_BELOW_THE_LARGEST = 30  # An error this many times smaller than the largest counts, even where rounding is coarser.


@dataclass(frozen=True)
class _Parameter:
    name: str
    claimed: Array
    right: Array
    width: Array
    """Each component's spread, in which errors of location are measured."""

    @cached_property
    def errors(self) -> Array:
        """Each entry's error: in sds for a location, and otherwise relative."""
        claimed, right = self.claimed, self.right
        if self.name in _LOCATIONS:
            unit = self.width.reshape(right.shape) if right.size == self.width.size else self.width.min()
        elif self.is_matrix:
            roots = np.sqrt(np.diagonal(right, axis1=-2, axis2=-1))
            unit = roots[..., None] * roots[..., None, :]
        else:
            unit = np.abs(right) + (self.name in ("p", "probabilities"))
        with np.errstate(all="ignore"):
            return np.where(claimed == right, 0.0, np.nan_to_num(np.abs(claimed - right) / unit, nan=1.0))

    @property
    def is_matrix(self) -> bool:
        """Whether it is a covariance or a Wishart's scale."""
        is_square = self.right.ndim > 1 and self.right.shape[-1] == self.right.shape[-2]
        return self.name in ("cov", "scale") and is_square and np.allclose(self.right, self.right.mT, _SAME, 0)

    @property
    def is_default(self) -> bool:
        """Whether it is one that nobody writes, such as a gamma's loc."""
        defaults = {"loc": 0.0, "scale": 1.0, "lower": -np.inf, "upper": np.inf}
        return self.name == "values" or bool((self.claimed == defaults.get(self.name)).all())

    def correction(self, labels: Sequence[str], threshold: float) -> str:
        """Such as "shape 8, should be 5"."""
        claimed, right, worst = self.claimed.ravel(), self.right.ravel(), int(self.errors.argmax())
        digits, count = max(6, telling_digits(claimed[worst], right[worst])), int((self.errors > threshold).sum())
        if np.ptp(claimed) == 0 and np.ptp(right) <= _SAME * np.abs(right[worst]) and self.name not in _LOCATIONS:
            return f"{self.name} {claimed[0]:.{digits}g}, should be {right[0]:.{digits}g}{self._relation()}"
        if right.size == 1 or (right.size <= _SHOWN_WHOLE and count > 1):
            shown = _numbers(self.claimed, digits), _numbers(self.right, digits)
            return f"{self.name} {shown[0]}, should be {shown[1]}{self._relation()}"
        others = "the only wrong entry" if count == 1 else f"the worst of {count:,} wrong entries"
        shown = f"{claimed[worst]:.{digits}g}", f"{right[worst]:.{digits}g}"
        return (
            f"{self.name} {shown[0]}, should be {shown[1]} at {self._place(worst, labels)}, {others}{self._relation()}"
        )

    def _place(self, position: int, labels: Sequence[str]) -> str:
        if self.right.size == len(labels):
            return labels[position]
        index = [int(i) for i in np.unravel_index(position, self.right.shape)]
        if self.is_matrix and len(self.right) == len(labels):
            return " and ".join(dict.fromkeys(labels[i] for i in index))
        return str(index)

    def _relation(self) -> str:
        """How the right value follows from the claimed one, where it does so simply."""
        claimed = self.claimed
        with np.errstate(all="ignore"):
            relations = {"twice": 2 * claimed, "half": claimed / 2, "minus": -claimed}
            if self.is_matrix:
                relations["the inverse of"] = (
                    np.linalg.inv(claimed) if np.linalg.cond(claimed).max() < 1e15 else claimed
                )
            else:
                relations |= {"one over": 1 / claimed, "the root of": np.sqrt(claimed), "the square of": claimed**2}
        fitting = [
            name
            for name, value in relations.items()
            if _Parameter(self.name, value, self.right, self.width).errors.max() < min(_SAME, self.errors.max() / 100)
        ]
        given = "the matrix given" if self.is_matrix else "what was given"
        return f" ({fitting[0]} {given})" if len(fitting) == 1 else ""


def _numbers(value: Array, digits: int) -> str:
    if value.size == 1:
        return f"{value.item():.{digits}g}"
    return f"[{', '.join(_numbers(part, digits) for part in value)}]"


@dataclass(frozen=True)
class _Pair:
    """One variable's two laws, at one setting of any parents."""

    name: str
    claimed: KnownLaw
    right: KnownLaw
    given: Values

    @cached_property
    def parameters(self) -> list[_Parameter] | None:
        """None if the families differ."""
        laws = self.claimed, self.right
        if self.claimed.family == self.right.family:
            claimed, right = (law.parameters for law in laws)
        elif self.claimed.is_gaussian and self.right.is_gaussian:
            claimed, right = map(_mean_and_cov, laws)
        else:
            return None
        if not claimed or claimed.keys() != right.keys():
            return None
        if "values" in right:
            claimed, right = _on_common_values(claimed, right)
        width = self.right.sd if np.isfinite(self.right.sd).all() else np.ptp(self.right.quantiles(_QUARTILES), axis=0)
        try:
            return [_Parameter(name, *_aligned(claimed[name], right[name]), width) for name in claimed]
        except ValueError:
            return None

    @cached_property
    def largest_error(self) -> float:
        if self.parameters is not None:
            return max(float(p.errors.max()) for p in self.parameters)
        # One distribution can go by the names of two families.
        points = self.right.sample(_POINTS, np.random.default_rng(0))
        with np.errstate(all="ignore"):
            return 0.0 if np.allclose(self.claimed.logpdf(points), self.right.logpdf(points), 0, _SAME) else 1.0

    @property
    def _is_family_ruled_out(self) -> bool:
        """Derivation tries the claimed family first, if it is one that it can find."""
        family = family_of(self.claimed.distribution)
        is_derivable = isinstance(family, JointFamily) or (isinstance(family, ScalarFamily) and family.statistics)
        return self.claimed.family != self.right.family and bool(is_derivable or self.claimed.is_gaussian)

    def sentence(self, labels: Sequence[str], threshold: float) -> str:
        subject = f"{self.name}, given {described(self.given)}" if self.given else self.name
        if self.parameters is None:
            fault = "the family" if self._is_family_ruled_out else "the distribution"
            return (
                f"{subject}: {fault} is wrong. It is {self.claimed.describe()}, and should be {self.right.describe()}."
            )
        for parameter in self.parameters:
            if parameter.name == "values" and self.right.size == 1:  # Its probabilities run over those.
                labels = [f"{self.name} = {value:g}" for value in parameter.right]
        wrong = [p.correction(labels, threshold) for p in self.parameters if p.errors.max() > threshold]
        right = [p.name for p in self.parameters if p.errors.max() <= threshold and not p.is_default]
        confirmed = [f"{' and '.join(right)} {'is' if len(right) == 1 else 'are'} right"] if right else []
        return f"{subject}: {'; '.join(wrong + confirmed)}."


def _aligned(claimed: Array, right: Array) -> tuple[Array, Array]:
    """A flat array may stand for a shaped one, and one number for all the entries."""
    claimed = claimed.reshape(right.shape) if claimed.size == right.size else claimed
    claimed, right = np.broadcast_arrays(claimed, right)
    return claimed, right


def _mean_and_cov(law: KnownLaw) -> Parameters:
    if isinstance(law, EllipticalLaw) and law.size > 1:
        return {"mean": law.mean, "cov": law.distribution.cov}
    return {"mean": law.mean, "sd": law.sd} if law.size == 1 else {"mean": law.mean, "cov": np.diag(law.sd**2)}


def _on_common_values(*tables: Parameters) -> Iterator[Parameters]:
    """Tables of probabilities, with zeros for the values that only the other has."""
    values = np.union1d(*(table["values"] for table in tables))
    for table in tables:
        probabilities = np.zeros((*table["probabilities"].shape[:-1], len(values)))
        probabilities[..., np.searchsorted(values, table["values"])] = table["probabilities"]
        yield {"values": values, "probabilities": probabilities}


def corrections(
    claim: Claim, own: Claim, labels: Callable[[str], Sequence[str]], resolution: float, rng: np.random.Generator
) -> list[str]:
    """A sentence for each variable whose claimed distribution is not the model's.

    There are none if the two chains run in opposite orders, since their links then do not correspond.

    Parameters
    ----------
    claim, own
        The claim, and the model's own distribution.
    labels
        From a variable to the names of its components.
    resolution
        The smallest error, in sds, that rounding leaves visible.
    rng
        It chooses the settings at which conditionals are compared.
    """
    parents = {name: [*dict.fromkeys([*part.parents, *own.parts[name].parents])] for name, part in claim.parts.items()}
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError:
        return []
    points = own.sample(_POINTS, rng)
    if len(claim.known_laws) < len(claim.parts):  # A user's function may fail where its arguments are impossible.
        points = selected(points, np.isfinite(claim.logpdf(points)))
    if not count_points(points):
        return []

    def at_settings(name: str) -> Iterator[_Pair]:
        parts = claim.parts[name], own.parts[name]
        for index in range(min(_SETTINGS_TRIED, count_points(points)) if parents[name] else 1):
            claimed, right = (part if isinstance(part, KnownLaw) else part.at(points, index) for part in parts)
            yield _Pair(name, claimed, right, {parent: points[parent][[index]] for parent in parents[name]})

    pairs = [max(at_settings(name), key=lambda pair: pair.largest_error) for name in parents]
    threshold = min(resolution, max(pair.largest_error for pair in pairs) / _BELOW_THE_LARGEST)
    sentences = [pair.sentence(labels(pair.name), threshold) for pair in pairs if pair.largest_error > threshold]
    right = [pair.name for pair in pairs if pair.largest_error <= threshold]
    if sentences and right:
        sentences.append(f"What is claimed for {' and '.join(right)} is right.")
    return sentences
