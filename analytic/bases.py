"""Basis functions: maps from inputs to the columns of a design matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.inputs import Array, InputError, finite, per_column, positive, rows, whole
from analytic.setups import Setup, require

_MAX_ORDER = 2000  # Of a polynomial or a Fourier series. A higher one is a slip, and would exhaust memory.


@dataclass(frozen=True, kw_only=True, eq=False)
class Basis(Setup, ABC):
    """φ(x): a row of features for each row of inputs. A subclass implements ``columns``.

    Parameters
    ----------
    intercept
        Whether a constant column comes first.

    Examples
    --------
    >>> from analytic import bases
    >>> bases.Polynomial(degree=2)([3.0])
    array([[1., 3., 9.]])
    """

    intercept: bool = True

    def __post_init__(self) -> None:
        require(self.intercept, bool, "intercept", "True")

    def __call__(self, x: ArrayLike) -> Array:
        """The design matrix Φ.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.

        Returns
        -------
        ndarray
            A row for each row of ``x``, and a column for each weight.

        Raises
        ------
        InputError
            If ``x`` is not finite, or its columns do not suit the basis.
        """
        columns = self.columns(rows(x))
        return np.column_stack([np.ones(len(columns)), columns]) if self.intercept else columns

    @abstractmethod
    def columns(self, x: Array) -> Array:
        """The design matrix less its constant, for checked inputs."""

    def names(self, inputs: Sequence[str]) -> list[str]:
        """A name for each weight.

        Parameters
        ----------
        inputs
            A name for each column of x.
        """
        return ["intercept"] * self.intercept + self._names(inputs)

    def _names(self, inputs: Sequence[str]) -> list[str]:
        count = self.columns(np.ones((1, len(inputs)))).shape[1]
        return [f"φ{i + 1}" for i in range(count)]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Standardised(Basis):
    center: ArrayLike = 0.0
    scale: ArrayLike = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("center", finite, max_ndim=1)
        self._settle("scale", positive, max_ndim=1)

    def _standardised(self, x: Array) -> Array:
        if isinstance(self.center, float) and isinstance(self.scale, float) and (self.center, self.scale) == (0, 1):
            return x
        return (x - per_column(self.center, x, "center")) / per_column(self.scale, x, "scale")

    def _standardised_names(self, inputs: Sequence[str]) -> list[str]:
        names = []
        for name, center, scale in np.broadcast(np.array(inputs, dtype=object), self.center, self.scale):
            shifted = f"({name} {'−' if center > 0 else '+'} {abs(center):.6g})" if center else name
            names.append(shifted if scale == 1 else f"({shifted}/{scale:.6g})")
        return names


@dataclass(frozen=True, kw_only=True, eq=False)
class Identity(_Standardised):
    """φⱼ(x) = (xⱼ − cⱼ)/sⱼ: the inputs themselves.

    Parameters
    ----------
    center
        c: one number, or one for each input.
    scale
        s, likewise.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi_j(x) = (x_j - c_j)/s_j"

    def columns(self, x: Array) -> Array:
        return self._standardised(x)

    def _names(self, inputs: Sequence[str]) -> list[str]:
        return self._standardised_names(inputs)


@dataclass(frozen=True, kw_only=True, eq=False)
class Polynomial(_Standardised):
    """φⱼ(x) = ((x − c)/s)ʲ, input by input, without cross terms.

    Parameters
    ----------
    degree
        The highest power j.
    center
        c: one number, or one for each input.
    scale
        s, likewise.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi_j(x) = \left(\frac{x - c}{s}\right)^j"
    degree: int

    def __post_init__(self) -> None:
        super().__post_init__()
        whole(self.degree, "degree", 0, _MAX_ORDER)

    def columns(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            powers = self._standardised(x)[:, :, None] ** np.arange(1, self.degree + 1)
        if not np.isfinite(powers).all():
            raise InputError(f"x to the power {self.degree} overflows. Give the basis a center and a scale.")
        return powers.reshape(len(x), x.shape[1] * self.degree)

    def _names(self, inputs: Sequence[str]) -> list[str]:
        powers = range(1, self.degree + 1)
        return [f"{name}^{k}" if k > 1 else name for name in self._standardised_names(inputs) for k in powers]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Local(Basis):
    centers: ArrayLike
    width: ArrayLike

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("centers", finite, max_ndim=2)
        self._settle("width", positive, max_ndim=1)

    def _offsets(self, x: Array) -> Array:
        """(x − center)/width, with axes row, center, input."""
        centers = rows(self.centers, "centers")
        if centers.shape[1] != x.shape[1]:
            raise InputError(f"centers have {centers.shape[1]} coordinates but x has {x.shape[1]} columns.")
        return (x[:, None, :] - centers) / per_column(self.width, x, "width")


@dataclass(frozen=True, kw_only=True, eq=False)
class Gaussian(_Local):
    """φⱼ(x) = exp(−½‖(x − μⱼ)/s‖²): bumps.

    Parameters
    ----------
    centers
        μⱼ, one a row.
    width
        s: one number, or one for each input.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi_j(x) = \exp\left(-\frac{\|x - \mu_j\|^2}{2s^2}\right)"

    def columns(self, x: Array) -> Array:
        return np.asarray(np.exp(-0.5 * (self._offsets(x) ** 2).sum(axis=2)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Sigmoid(_Local):
    """φⱼ(x) = 1/(1 + exp(−(x − μⱼ)/s)): steps, on one input.

    Parameters
    ----------
    centers
        μⱼ.
    width
        s.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi_j(x) = \frac{1}{1 + e^{-(x - \mu_j)/s}}"

    def columns(self, x: Array) -> Array:
        return np.asarray(special.expit(self._offsets(_one_input(x, "sigmoid"))[:, :, 0]))


@dataclass(frozen=True, kw_only=True, eq=False)
class Fourier(Basis):
    """sin and cos of 2πk(x − c)/p, in pairs, on one input.

    Parameters
    ----------
    order
        The highest k.
    period
        p.
    center
        c.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi_{2k-1}(x) = \sin\frac{2\pi k (x - c)}{p}, \quad \phi_{2k}(x) = \cos\frac{2\pi k (x - c)}{p}"
    order: int
    period: float
    center: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole(self.order, "order", 1, _MAX_ORDER)
        self._settle("period", positive)
        self._settle("center", finite)

    def columns(self, x: Array) -> Array:
        phase = np.remainder(_one_input(x, "Fourier") - self.center, self.period) / self.period
        angles = 2 * np.pi * phase * np.arange(1, self.order + 1)
        return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(x), 2 * self.order)

    def _names(self, inputs: Sequence[str]) -> list[str]:
        return [f"{wave} {k}" for k in range(1, self.order + 1) for wave in ("sin", "cos")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Custom(Basis):
    """Features of your own.

    Parameters
    ----------
    function
        φ, from an (n, inputs) array to an (n, features) array. It is applied to blocks of rows, so each row's features
        must depend on that row alone.
    intercept
        Whether a constant column comes first.
    """

    formula = r"\phi(x) \text{ is the user's function}"
    function: Callable[[Array], ArrayLike]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise InputError("A custom basis needs a Python function, so a study file cannot hold one.")

    def columns(self, x: Array) -> Array:
        columns = rows(self.function(x), "the basis function's result")
        if len(columns) != len(x):
            raise InputError(f"The basis function returned {len(columns)} rows for {len(x)} inputs.")
        return columns


def _one_input(x: Array, basis: str) -> Array:
    if x.shape[1] != 1:
        raise InputError(f"The {basis} basis takes one input, but x has {x.shape[1]} columns.")
    return x
