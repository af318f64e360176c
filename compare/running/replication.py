"""One round of calibration: simulate, fit, and rank the truth among the draws."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from analytic.inputs import Array, InputError, finite, refuse_unknown
from compare.checks import chains
from compare.claims.adapters import Shapes, parameters, row
from compare.claims.claim import Claim, Values
from compare.tables.dataset import spread
from compare.tables.draws import from_arviz

DRAWS = 63
LOG_LIKELIHOOD = "the log likelihood"
_MIN_ESS = 30


@dataclass(frozen=True)
class Procedure:
    simulate: Callable[..., Any]
    infer: Callable[..., Any]
    log_likelihood: Callable[..., Any] | None
    seed: int


class Replication(NamedTuple):
    labels: list[str]
    ranks: Array
    """For each label, a fraction that is uniform if the fit is right."""
    means: Array
    variances: Array
    features: Array
    """Summaries of the data."""


class _FailedFit(Exception):
    pass


def replicate(procedure: Procedure, indices: Iterable[int]) -> list[Replication | str]:
    """A replication for each index, or the reason why its fit failed."""
    outcomes: list[Replication | str] = []
    if len(parameters(procedure.simulate)) > 1:
        raise InputError("simulate must take one argument, a NumPy random generator.")
    takes_rng = len(parameters(procedure.infer)) > 1
    for index in indices:
        try:
            outcomes.append(_once(procedure, np.random.default_rng([procedure.seed, index]), takes_rng))
        except _FailedFit as failure:
            outcomes.append(str(failure))
    return outcomes


def _once(procedure: Procedure, rng: np.random.Generator, takes_rng: bool) -> Replication:
    simulated = procedure.simulate(rng)
    if not (
        isinstance(simulated, tuple) and len(simulated) == 2 and isinstance(simulated[0], Mapping) and simulated[0]
    ):
        raise InputError('simulate(rng) must return (parameters, data), as in ({"mu": mu}, y).')
    truth, data = {name: finite(value, name) for name, value in simulated[0].items()}, simulated[1]
    shapes = {name: value.shape for name, value in truth.items()}
    try:
        answer = procedure.infer(data, rng) if takes_rng else procedure.infer(data)
    except Exception as error:  # It is the user's fitter, and its failures are part of the result.
        raise _FailedFit(f"{type(error).__name__}: {error}".rstrip(".")) from None
    draws = _draws(answer, shapes, rng)
    points = {name: np.vstack([truth[name].ravel(), draws[name]]) for name in truth}
    quantities = own = np.hstack(list(points.values()))
    if not np.isfinite(own).all():
        raise _FailedFit("NaN or infinity among its draws")
    labels = [f"{name}[{', '.join(map(str, i))}]" if i else name for name in truth for i in np.ndindex(shapes[name])]
    if procedure.log_likelihood:
        each = (procedure.log_likelihood(row(points, shapes, list(truth), i), data) for i in range(DRAWS + 1))
        quantities = np.column_stack([own, np.nan_to_num([np.sum(value) for value in each], nan=-np.inf)])
        labels.append(LOG_LIKELIHOOD)
    below, ties = (quantities[1:] < quantities[0]).sum(axis=0), (quantities[1:] == quantities[0]).sum(axis=0)
    ranks = (below + (ties + 1) * rng.uniform(1e-9, 1, len(labels))) / (DRAWS + 1)
    return Replication(labels, ranks, own[1:].mean(axis=0), own[1:].var(axis=0), _features(data))


def _draws(answer: Any, shapes: Shapes, rng: np.random.Generator) -> Values:
    if hasattr(answer, "posterior") or hasattr(answer, "data_vars"):
        answer = from_arviz(answer).values
    elif not isinstance(answer, Mapping):
        answer = {next(iter(shapes)): answer}
    refuse_unknown(shapes, answer, "infer returned nothing for the parameter")
    if all(isinstance(answer[name], np.ndarray | list) for name in shapes):
        return {name: _thinned(name, np.asarray(answer[name], dtype=np.float64), shapes[name]) for name in shapes}
    claim = Claim({name: answer[name] for name in shapes}, shapes)
    if claim.is_bare:
        raise InputError("infer must return distributions or draws. A bare log density cannot be sampled.")
    return claim.sample(DRAWS, rng)


def _thinned(name: str, draws: Array, shape: tuple[int, ...]) -> Array:
    leading = draws.shape[: draws.ndim - len(shape)]
    if len(leading) not in (1, 2) or draws.shape[len(leading) :] != shape or np.prod(leading) < DRAWS:
        raise InputError(
            f'infer returned draws of "{name}" with shape {draws.shape}. It needs at least {DRAWS} draws, with the '
            f"axes (draw, ...) or (chain, draw, ...), each of shape {shape}."
        )
    flat = draws.reshape(-1, int(np.prod(shape)))
    if np.isfinite(flat).all() and np.nanmin(chains.ess(flat.T[:10, None, :]), initial=np.inf) < min(
        _MIN_ESS, len(flat) / 25
    ):
        raise _FailedFit(f'fewer than {_MIN_ESS} effective draws of "{name}"')
    return np.asarray(flat[spread(len(flat), DRAWS)])


def _features(data: Any) -> Array:
    """Each array's column means, spreads and first entries, and the products of arrays that share their rows."""
    arrays = [array.reshape(len(array), -1)[:, :6] for array in _arrays(data)][:4]
    products = [(a.T @ b).ravel() for a, b in combinations(arrays, 2) if len(a) == len(b)]
    own = [np.r_[array.mean(axis=0), array.std(axis=0), np.resize(array, 4)] for array in arrays]
    return np.concatenate([np.zeros(0), *products, *own])[:40]


def _arrays(data: Any) -> Iterator[Array]:
    if isinstance(data, Mapping | tuple):
        for part in data.values() if isinstance(data, Mapping) else data:
            yield from _arrays(part)
        return
    try:
        array = np.atleast_1d(np.asarray(data, dtype=np.float64))
    except (TypeError, ValueError):
        return  # The data are the user's own; what is not numeric just yields no summary.
    if array.size:
        yield array
