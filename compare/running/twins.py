"""The crossing from a model of ``analytic`` to its twin in ``mcmc``. Only settings cross, never results."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from analytic import Belief, InputError, bases, kernels
from analytic.setups import Setup
from compare.studies.plain_data import built_in_parent, type_name

if TYPE_CHECKING:
    from mcmc.models.base import Twin

Builder = TypeVar("Builder", bound=Callable[..., object])

_KERNEL_TWINS: dict[type[kernels.Kernel], Callable[..., object]] = {}
_NO_EFFECT_ON_RESULTS = {"solver"}


def kernel_twin(kernel: type[kernels.Kernel]) -> Callable[[Builder], Builder]:
    """Give a kernel of your own its twin in PyMC, so that ``run``, ``sample`` and ``pymc_model`` can take it.

    Parameters
    ----------
    kernel
        Your subclass of ``analytic.kernels.Kernel``.

    Returns
    -------
    Callable
        A decorator for a function that returns a ``pm.gp.cov`` object. The function gets the number of input
        columns, and then each of the kernel's arguments by keyword. Numbers come as PyTensor tensors, because one
        with a prior is a random variable. Do not call the kernel itself there: the two must share no arithmetic.

    Raises
    ------
    InputError
        If ``kernel`` is not a class of kernels, or is one of ours.

    Examples
    --------
    >>> from analytic.kernels import RBF
    >>> class Wide(RBF):
    ...     def block(self, a, b):
    ...         return super().block(a / 2, b / 2)
    >>> @kernel_twin(Wide)
    ... def wide_in_pymc(inputs, amplitude, lengthscale):
    ...     import pymc as pm
    ...     return amplitude**2 * pm.gp.cov.ExpQuad(inputs, ls=2 * lengthscale)
    """
    if not (isinstance(kernel, type) and issubclass(kernel, kernels.Kernel)) or kernel in vars(kernels).values():
        raise InputError(f"kernel_twin takes your own kernel's class, as in @kernel_twin(Cauchy), but got {kernel!r}.")

    def register(builder: Builder) -> Builder:
        _KERNEL_TWINS[kernel] = builder
        return builder

    return register


def twin_of(model: Belief) -> "Twin":
    """The twin of a model that has seen no data.

    Raises
    ------
    InputError
        If the model, or a part of it, has no twin.
    """
    from mcmc.models.base import Twin

    twin = cross(model)
    assert isinstance(twin, Twin)
    return twin


def unchecked_parts(model: Belief) -> list[str]:
    """A sentence for each part of a model that both sides share, because it is the user's own function."""
    shared = [part for part in model.parts() if isinstance(part, bases.Basis) and _is_own_basis(part)]
    return ["The basis is your own function. It crossed to PyMC as a matrix, so it is not checked."][: len(shared)]


def _is_own_basis(basis: bases.Basis) -> bool:
    return built_in_parent(type(basis)) in (None, bases.Custom)


def cross(value: object) -> object:
    """A setting as ``mcmc`` takes it: a setup becomes its twin, and an array a copy."""
    if isinstance(value, Setup):
        return _cross_setup(value)
    if isinstance(value, Mapping):
        return {key: cross(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(cross, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _cross_setup(setup: Setup) -> object:
    import mcmc.bases
    import mcmc.kernels
    import mcmc.models
    import mcmc.priors

    kind, parent = type(setup), built_in_parent(type(setup))
    arguments = {name: cross(value) for name, value in setup.arguments().items()}
    for ancestor in kind.__mro__:
        if ancestor in _KERNEL_TWINS:
            return mcmc.kernels.UsersKernel(twin=partial(_users_covariance, ancestor), settings=arguments)
    if parent is None and isinstance(setup, bases.Basis):
        return mcmc.bases.Custom(intercept=setup.intercept, function=setup.columns)
    twins: dict[str, type] = {**mcmc.models.MODELS, **mcmc.kernels.KERNELS, **mcmc.bases.BASES, **mcmc.priors.PRIORS}
    if parent is None or type_name(parent) not in twins:
        raise InputError(_without_twin(setup))
    twin = twins[type_name(parent)]
    taken = {field.name for field in dataclasses.fields(twin)}
    # A subclass's further arguments are its own business: it claims to be its parent.
    for field in dataclasses.fields(parent):
        is_ignored = field.name in arguments and field.name not in taken | _NO_EFFECT_ON_RESULTS
        if is_ignored and not np.array_equal(setup.arguments()[field.name], np.asarray(field.default)):
            raise InputError(f"The PyMC twin of {parent.__name__} does not take {field.name}. Leave it at its default.")
    return twin(**{name: value for name, value in arguments.items() if name in taken})


def _users_covariance(kernel: type[kernels.Kernel], inputs: int, /, **settings: object) -> object:
    """What the user's twin returns, if it keeps to its side of the contract."""
    from pymc.gp.cov import BaseCovariance

    builder = _KERNEL_TWINS[kernel]
    try:
        inspect.signature(builder).bind(inputs, **settings)
    except TypeError:
        raise InputError(f"The twin of {kernel.__name__} must take ({', '.join(['inputs', *settings])}).") from None
    covariance = builder(inputs, **settings)
    if not isinstance(covariance, BaseCovariance):
        raise InputError(f"The twin of {kernel.__name__} must return a pm.gp.cov object, but gave {covariance!r}.")
    return covariance


def _without_twin(setup: Setup) -> str:
    name = type(setup).__name__
    if not isinstance(setup, kernels.Kernel):
        return f"{name} has no twin in PyMC. Write its PyMC model yourself, and call compare.check_posterior."
    arguments = ", ".join(["inputs", *setup.arguments()])
    return (
        f"The kernel {name} has no twin in PyMC. Give it one: put @compare.kernel_twin({name}) above a function of "
        f"({arguments}) that returns a pm.gp.cov object."
    )
