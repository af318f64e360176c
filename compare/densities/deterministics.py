"""A PyMC model's log joint as a function of Deterministics that stand in for some of its free variables."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import linalg

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.claims.laws import Space
from compare.densities.coordinates import Coordinates
from compare.densities.exploring import explore
from compare.densities.inversion import invert
from compare.densities.log_density import LogDensity, NotOneToOne, Terms, View
from compare.densities.values import Indices, count_points, joined, repeated, selected
from compare.densities.variables import Variable
from mcmc.joint import Joint

_EXAMPLES = 8
_SAME_IMAGE = 1e-3  # In posterior spreads.


class Reparameterised(View):
    """The density of some Deterministics and free variables, with the Jacobian of the change.

    Where no values of the free variables are found behind a point, its density is NaN.

    Parameters
    ----------
    whole, joint
        The model, and its graphs.
    names
        The variables to speak of. The Deterministics among them replace the free variables that are not.
    rng
        For finding the posterior, from which each inversion starts.

    Raises
    ------
    NotOneToOne
        If they do not determine those free variables.
    """

    def __init__(self, whole: LogDensity, joint: Joint, names: Sequence[str], rng: np.random.Generator) -> None:
        self._hidden = {name: variable for name, variable in whole.variables.items() if name not in names}
        self._derived = {name: whole.variable(name) for name in names if name not in whole.variables}
        self._refuse_unless_as_many()
        super().__init__(whole, {name: self._derived.get(name) or whole.variables[name] for name in names})
        self._derive = joint.derived(list(self._derived))
        self._slopes = joint.slopes(list(self._derived), list(self._hidden))
        examples = explore(whole, _EXAMPLES, rng).points
        if not count_points(examples):
            raise NotOneToOne("No point was found at which the model has a density. Pass start=.")
        self._example = selected(examples, [0])
        self._inner = Coordinates.unbounded(whole.given(self._kept(self._example)), self._example)
        self._outer = Coordinates(self._derived, self._reduced(self._example))
        self._refuse_unless_one_to_one(examples)

    def _refuse_unless_as_many(self) -> None:
        hidden, derived = ", ".join(self._hidden), ", ".join(self._derived)
        if any(v.is_discrete or v.space is Space.OTHER_SURFACE for v in self._hidden.values()):
            raise NotOneToOne(f"No Jacobian leads from {hidden} to {derived}, so claim {hidden} directly.")
        if sum(map(_dimension, self._derived.values())) != sum(map(_dimension, self._hidden.values())):
            raise NotOneToOne(f"{derived} cannot stand in for {hidden or 'nothing'}: their dimensions differ.")

    def _refuse_unless_one_to_one(self, examples: Values) -> None:
        """Points in the posterior must come back from their images, and no other point may share an image."""
        mirrored = (examples | {name: -examples[name]} for name in self._hidden)
        points = joined(examples, *mirrored, self.whole.prior_draws())
        points = selected(points, np.isfinite(self.whole.log_joint(points)))
        images = self._reduced(points)
        given, found = self._inner.of(points), self._inner.of(self.expanded(images))
        # Where the map merely saturates, the point halfway to the one found has the same image too.
        halfway = self._reduced(self._kept(points) | self._inner.values(np.nan_to_num(given + found) / 2))
        with np.errstate(all="ignore"):
            wanted = self._outer.of(images)
            allowed = _SAME_IMAGE * (np.ptp(wanted[:_EXAMPLES], axis=0) + np.abs(wanted - wanted[0]))
            is_other = (np.abs(self._outer.of(halfway) - wanted) > allowed).any(axis=1) & np.isfinite(found).all(axis=1)
        if is_other.any() or not np.isfinite(self.log_joint(selected(images, slice(_EXAMPLES)))).all():
            raise NotOneToOne(f"{', '.join(self._derived)} does not determine {', '.join(self._hidden)}.")

    def _kept(self, values: Values) -> Values:
        return {name: values[name] for name in self.whole.variables if name not in self._hidden}

    def _reduced(self, values: Values) -> Values:
        count, sizes = count_points(values), [variable.size for variable in self._derived.values()]
        images = (_rows(image, count, size) for image, size in zip(self._derive(values), sizes, strict=True))
        everything = values | dict(zip(self._derived, images, strict=True))
        return {name: everything[name] for name in self.variables}

    def expanded(self, values: Values) -> Values:
        kept = self._kept(values)

        def image(at: Array, rows: Indices) -> Array:
            return self._outer.of(self._reduced(selected(kept, rows) | self._inner.values(at)))

        return kept | self._inner.values(invert(image, self._outer.of(values), self._inner.of(self._example)[0]))

    def terms(self, values: Values) -> Terms:
        points = self.expanded(values)
        change = np.full(count_points(values), np.nan)
        rows = _independent_entries(self._derived.values(), along_surface=False)
        moves = _independent_entries(self._hidden.values(), along_surface=True)
        for index in np.flatnonzero(np.isfinite(np.hstack(list(points.values()))).all(axis=1)):
            slopes = _rows(self._slopes(repeated(selected(points, [index]), len(rows)), rows), *moves.shape)
            sign, log_determinant = np.linalg.slogdet(np.nan_to_num(slopes, posinf=0, neginf=0) @ moves.T)
            change[index] = -log_determinant if sign else np.nan
        inner = self.whole.terms(points)
        prior = np.where(self._is_on_surface(values), inner.prior + change, -np.inf)
        return Terms(prior, inner.likelihood, change)

    def _is_on_surface(self, values: Values) -> Array:
        settled = [variable.onto_space(values[name]) for name, variable in self._derived.items()]
        return np.asarray(np.isfinite(np.hstack(settled)).all(axis=1))

    def rereadings(self, values: Values) -> Iterator[tuple[str, Array]]:
        change = self.terms(values).change_of_variables
        return ((sentence, joint + change) for sentence, joint in super().rereadings(values))

    def normal_sds(self) -> tuple[float | None, float | None]:
        return self.whole.normal_sds()


def _rows(found: Array, count: int, size: int) -> Array:
    """A row for each point. Where every point failed, there is only one NaN for each."""
    return np.broadcast_to(found.reshape(count, -1), (count, size))


def _dimension(variable: Variable) -> int:
    return len(_independent_entries([variable], along_surface=False))


def _independent_entries(variables: Iterable[Variable], along_surface: bool) -> Array:
    """A row for each entry in which a density is written: all but a simplex's last, and a matrix's lower triangle.

    The row picks that entry out. ``along_surface``, it also holds what the other entries do when that one moves.
    """
    blocks = []
    for variable in variables:
        order = variable.shape[-1] if variable.shape else 1
        if variable.space is Space.SIMPLEX:
            block = np.eye(order)[:-1] - along_surface * np.eye(order)[-1]
        elif variable.space is Space.POSITIVE_DEFINITE:
            rows, columns = np.tril_indices(order)
            entries = np.eye(order**2)
            block = np.maximum(entries[rows * order + columns], along_surface * entries[columns * order + rows])
        else:
            block = np.eye(1)
        blocks.append(np.kron(np.eye(variable.size // block.shape[1]), block))
    return np.asarray(linalg.block_diag(*blocks))
