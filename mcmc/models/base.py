"""What every twin can do."""

import inspect
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from mcmc.centring import Centring
from mcmc.graphs import Array, draw, quietly
from mcmc.tensors import Draws, Number, at_draws, evaluate, parameters_of


class Rows(NamedTuple):
    """The data: inputs, targets, and each row's noise sd where it replaces the model's."""

    x: Array
    y: Array
    noise_sd: Array | None = None

    def take(self, index: NDArray[np.intp] | slice) -> "Rows":
        """Some of the rows."""
        return Rows(self.x[index], self.y[index], None if self.noise_sd is None else self.noise_sd[index])

    def noise(self, otherwise: Number) -> Number:
        """The rows' own noise sds, or else the model's."""
        return otherwise if self.noise_sd is None else self.noise_sd


class Start(NamedTuple):
    """Where chains start, before their jitter, and the coordinates in which they move a regression's weights."""

    values: Mapping[str, Array]
    centring: Centring | None = None


class Twin(ABC):
    """A model's settings, and how to state it in PyMC."""

    @abstractmethod
    def declare(self, rows: Rows) -> None:
        """Put the priors and the likelihood of ``rows`` in the current model."""

    @abstractmethod
    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        """The functions that state the model of ``rows``."""

    @abstractmethod
    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        """A new observation "y_new" for each of the posterior's ``draws``, and a regression's function "f".

        Parameters
        ----------
        rows
            What the posterior was conditioned on.
        draws
            Its draws of the model's free variables.
        at
            The inputs to predict at.
        seed
            For PyMC's forward sampling.
        """

    def build(self, rows: Rows, coords: Mapping[str, Sequence[str]] | None = None) -> pm.Model:
        """The PyMC model of ``rows``. ``coords`` may label its dims."""
        with new_model(coords) as model, quietly():
            self.declare(rows)
        return model

    def source(self, rows: Rows) -> str:
        """The Python source of the builders."""
        return "\n\n".join(textwrap.dedent(inspect.getsource(builder)) for builder in self.builders(rows))

    def log_likelihood(self, rows: Rows, draws: Draws) -> Array:
        """Each row's log density at each draw, where the rows are independent given the free variables."""
        model = self.build(rows)
        with quietly():
            density = pm.logp(pm.Normal.dist(*parameters_of(model["y"])), rows.y, warn_rvs=False)
        return evaluate(*at_draws(model, [density], draws))[0]

    def start(self, rows: Rows) -> Start:
        """How the sampler is set up for ``rows``, where PyMC's default would leave it far from them."""
        return Start({})


def new_model(coords: Mapping[str, Sequence[str]] | None = None) -> pm.Model:
    """An empty model that is no part of one that the caller may be inside."""
    return pm.Model(coords=coords, model=None)


def predict_through_likelihood(model: pm.Model, draws: Draws, seed: int) -> dict[str, Array]:
    """Predictions where the free variables determine the function. ``model`` is built on the new inputs."""
    function, noise_sd = evaluate(*at_draws(model, parameters_of(model["y"]), draws))
    return with_new_observations(function, noise_sd, seed)


def with_new_observations(function: Array, noise_sd: Number, seed: int) -> dict[str, Array]:
    """Draws of the function as "f", and as "y_new" with noise added by PyMC."""
    return {"f": function, "y_new": draw(pm.Normal.dist(function, np.asarray(noise_sd)), seed)}
