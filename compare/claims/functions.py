"""The parts of a claim that are a user's functions: conditionals, and bare log densities."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array, InputError, refuse_unknown
from compare.claims.adapters import Argument, Shapes, as_argument, as_law, check_shape, parameters, row
from compare.claims.independent import IndependentLaw
from compare.claims.laws import Generator, KnownLaw, Law, Mask, Scores, cell_widths

_Result = TypeVar("_Result")

_WORTH_VECTORISING = 20  # Rows. Freezing a SciPy distribution for each takes half a millisecond.
_SPOT_CHECKS = 8


class _Attempts(Generic[_Result]):
    """Calls of a user's function. Failing at some points makes it undefined there; never working is an error."""

    def __init__(self) -> None:
        self._has_worked = False

    def at(self, call: Callable[[int], _Result], rows: Iterable[int]) -> list[_Result | Exception]:
        results: list[_Result | Exception] = []
        for index in rows:
            try:
                results.append(call(int(index)))
                self._has_worked = True
            except (ValueError, ArithmeticError) as error:  # LinAlgError and InputError are ValueErrors.
                results.append(error)
        if results and not self._has_worked and isinstance(results[0], Exception):
            raise results[0]
        return results


class Conditional:
    """A function from other variables to a distribution.

    Parameters
    ----------
    function
        Its arguments are named after its parents.
    name
        The variable whose distribution it returns.
    shapes
        The shapes of that variable and its parents.
    integers
        The variables that the function must receive as integers.
    """

    def __init__(
        self, function: Callable[..., object], name: str, shapes: Shapes, integers: Collection[str] = ()
    ) -> None:
        self.function, self._name, self._shapes, self._integers = function, name, shapes, integers
        self.parents = parameters(function)
        self._attempts = _Attempts[KnownLaw]()

    def __call__(self, **parents: object) -> object:
        return self.function(**parents)

    def at(self, others: Mapping[str, Array], index: int) -> KnownLaw:
        """The law at one row of the other variables."""
        with np.errstate(all="ignore"):
            distribution = self.function(**row(others, self._shapes, self.parents, index, self._integers))
        return as_law(distribution, self._name)

    def given(self, others: Mapping[str, Array]) -> Law:
        """The law at every row of the other variables."""
        settings = np.hstack([others[name] for name in self.parents])
        _, firsts, groups = np.unique(settings, axis=0, return_index=True, return_inverse=True)
        law = self._vectorised(others, len(settings)) if len(firsts) >= _WORTH_VECTORISING else None
        if law is None:
            laws = self._attempts.at(lambda index: self.at(others, index), firsts)
            law = RowByRow(self._name, self._shapes[self._name], laws, groups.ravel())
        return law

    def _vectorised(self, others: Mapping[str, Array], count: int) -> Law | None:
        """One call for all rows, if the function broadcasts."""
        spots = np.linspace(0, count - 1, _SPOT_CHECKS).astype(int)
        try:
            first = self.at(others, 0)
            if not isinstance(first, IndependentLaw):
                return None
            check_shape(first, self._name, self._shapes[self._name])
            with np.errstate(all="ignore"):
                distribution = self.function(**{n: as_argument(others[n], n in self._integers) for n in self.parents})
                law = IndependentLaw(distribution, first.family, per_row=True)
            probe = law.sample(count, np.random.default_rng(0))
            apart = [self.at(others, i).logpdf(probe[[i]])[0] for i in spots]
            matches = law.size == first.size and np.allclose(law.logpdf(probe)[spots], apart, rtol=1e-12, atol=1e-12)
        except Exception:  # It is the user's function: any failure means only that it takes one point at a time.
            return None
        return law if matches and law.is_valid else None


class RowByRow(Law):
    """A law for each group of rows, or the error that the user's function raised there."""

    def __init__(
        self, name: str, shape: tuple[int, ...], laws: Sequence[KnownLaw | Exception], groups: NDArray[np.intp]
    ) -> None:
        self._name, self._laws, self.shape = name, laws, shape
        self._rows = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        self._defined = [law for law in laws if isinstance(law, KnownLaw)]
        for law in self._defined:
            check_shape(law, name, shape)
        if self._defined:
            self.space, self.is_discrete = self._defined[0].space, self._defined[0].is_discrete

    @property
    def coordinates(self) -> Mask:
        return self._defined[0].coordinates if self._defined else super().coordinates

    def _groups(self) -> Iterator[tuple[KnownLaw, NDArray[np.intp]]]:
        for law, rows in zip(self._laws, self._rows, strict=True):
            if isinstance(law, Exception):
                raise InputError(
                    f'The claim for "{self._name}" fails at some values that the other variables can take: {law}'
                ) from law
            yield law, rows

    def logpdf(self, values: Array) -> Array:
        """NaN where the function failed."""
        densities = np.full(len(values), np.nan)
        for law, rows in zip(self._laws, self._rows, strict=True):
            if isinstance(law, KnownLaw):
                densities[rows] = law.logpdf(values[rows])
        return densities

    def sample(self, count: int, rng: Generator) -> Array:
        draws = np.empty((count, self.size))
        for law, rows in self._groups():
            draws[rows] = law.sample(len(rows), rng)
        return draws

    def outside(self, values: Array, step: Array) -> Mask:
        ruled_out = np.zeros(len(values), dtype=bool)
        for law, rows in self._groups():
            ruled_out[rows] = law.outside(values[rows], step)
        return ruled_out

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        widths = np.broadcast_to(step, values.shape) if self._defined[0].is_gaussian else cell_widths(values, step)
        each = [law.scores(values[rows], widths[rows].max(axis=0), rng) for law, rows in self._groups()]
        original_order = np.argsort(np.concatenate(self._rows))
        rank = min(len(scores.components) for scores in each)
        white = np.vstack([scores.white[:, :rank] for scores in each])[original_order]
        marginals = [scores.marginal for scores in each if scores.marginal is not None]
        marginal = np.vstack(marginals)[original_order] if len(marginals) == len(each) else None
        return Scores(white, each[0].components[:rank], marginal)


class BareDensity:
    """A log density up to a constant, which can be neither sampled nor held against draws.

    Its arguments are named after variables. One with any other name receives the only variable, or a dict of all.
    """

    def __init__(self, function: Callable[..., object], shapes: Shapes, integers: Collection[str] = ()) -> None:
        self.function, self._shapes, self._integers = function, shapes, integers
        names = parameters(function)
        self._by_position = len(names) == 1 and names[0] not in shapes
        if not self._by_position:
            refuse_unknown(names, shapes, "The log density takes the unknown variable")
        self.variables = list(shapes) if self._by_position or not names else names
        self._attempts = _Attempts[float]()

    def _call(self, point: dict[str, Argument]) -> float:
        if self._by_position:
            terms = self.function(point if len(point) > 1 else next(iter(point.values())))
        else:
            terms = self.function(**point)
        return float(np.asarray(terms, dtype=np.float64).sum())

    def logpdf(self, values: Mapping[str, Array]) -> Array:
        """The function at each row, and NaN where it failed."""
        results = self._attempts.at(
            lambda index: self._call(row(values, self._shapes, self.variables, index, self._integers)),
            range(len(values[self.variables[0]])),
        )
        return np.array([np.nan if isinstance(result, Exception) else result for result in results])
