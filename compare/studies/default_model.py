"""From a table and a few options to a model. Every default follows the training rows' own scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    Model,
    UnknownNoiseModel,
    maximize_evidence,
)
from analytic.bases import Basis
from analytic.inputs import Array, InputError
from analytic.kernels import Kernel
from analytic.priors import Prior
from analytic.scales import extent
from analytic.solvers import state_space
from analytic.solvers.dense import refuse_too_many
from compare.studies.expressions import Node, parse
from compare.studies.plain_data import from_data
from compare.tables.columns import kind
from compare.tables.dataset import Dataset, spread
from compare.tables.design import refuse_oversized


@dataclass(frozen=True, kw_only=True)
class Options:
    model: Literal["linear", "gp"] | None = None
    basis: str | None = None
    prior_sd: float | Literal["auto"] | None = None
    prior_mean: float | None = None
    flat_on: Literal["log_sd", "sd"] | None = None
    kernel: str | None = None
    approximation: str | None = None
    noise_sd: float | None = None
    hyperpriors: Sequence[str] = ()


def choose_model(data: Dataset, options: Options) -> tuple[Model, list[str]]:
    """The model, not yet conditioned, and a sentence for each choice made for the user."""
    if not data.design.names:
        raise InputError("No input column is left. Name one with --x.")
    if np.ptp(data.train.y) == 0 and _noise(data, options) is None:
        raise InputError(f'"{data.design.target}" never varies, so its noise cannot be learned. Give --noise-sd.')
    only = {"linear": ("basis", "prior_sd", "prior_mean", "flat_on"), "gp": ("kernel", "approximation")}
    asked = {family: [name for name in names if getattr(options, name) is not None] for family, names in only.items()}
    is_curve = len(data.inputs) == 1 and not data.formula and kind(data.columns[data.inputs[0]]) != "text"
    family = options.model or ("gp" if asked["gp"] or (is_curve and not asked["linear"]) else "linear")
    if misplaced := asked["linear" if family == "gp" else "gp"]:
        raise InputError(f"--{misplaced[0].replace('_', '-')} does not apply to --model {family}.")
    model, choices = _gp(data, options) if family == "gp" else _linear(data, options)
    if options.hyperpriors:
        pairs = [text.partition("=") for text in options.hyperpriors]
        priors = {name.strip(): _setup(parse(text, Prior), {}, "--hyperprior") for name, _, text in pairs}
        model = HyperpriorModel(model=model, priors=priors)
        choices.append(f"In place of any value above, these are integrated over: {', '.join(priors)}.")
    return model, choices


def _noise(data: Dataset, options: Options) -> float | None:
    """The noise sd, if known. With a column of them, new observations get its median."""
    return options.noise_sd if data.train.noise_sd is None else float(np.median(data.train.noise_sd))


def _setup(node: Node, defaults: dict[str, Any], place: str) -> Any:
    return from_data({"type": node.name, **defaults, **node.arguments}, place)


def _gp(data: Dataset, options: Options) -> tuple[Any, list[str]]:
    (x, y, row_noise), noise = data.train, _noise(data, options)
    node = parse(options.kernel or "matern52", Kernel)
    arguments = {
        "kernel": from_data(_kernel_data(node, x), "--kernel"),
        "noise_sd": noise or 1.0,
        "mean": float(y.mean()),
    }
    model: Any = GaussianProcess(**arguments)
    if options.approximation:
        model = _approximation(options.approximation, x, arguments)
    elif not state_space.applies(model.kernel, x):
        refuse_too_many(len(y), "Use a Matérn kernel on one input, --approximation vfe:200, or --model linear.")
    fixed = [*node.given_paths("kernel"), *(["noise_sd"] if noise else [])]
    model = maximize_evidence(model, x, y, noise_sd=row_noise, fixed=fixed, warm_start=False)
    return model, [
        f'The model is a GP with the kernel "{options.kernel or "matern52"}", around the mean of the training rows.',
        f"Hyperparameters that were not given{'' if noise else ', the noise included,'} maximise the evidence.",
    ]


def _kernel_data(node: Node, x: Array) -> dict[str, Any]:
    if node.parts:
        return {"type": node.name, node.key: [_kernel_data(part, x) for part in node.parts]}
    defaults: dict[str, Any] = {}
    if node.name == "linear" and x.shape[1] > 1 and not node.arguments:
        scaled = {"type": "identity", "intercept": False, "center": x.mean(axis=0), "scale": extent(x)}
        return {"type": "from_basis", "basis": scaled}
    if node.name == "linear":
        defaults["center"] = x.mean(axis=0)
    elif node.name != "constant" and x.shape[1] > 1:
        defaults["lengthscale"] = np.ones(x.shape[1])
    return {"type": node.name, **defaults, **node.arguments}


def _approximation(text: str, x: Array, arguments: dict[str, Any]) -> Model:
    if not (match := re.fullmatch(r"(vfe|fitc|hilbert):([1-9]\d{0,3})", text)):
        raise InputError(f'--approximation takes vfe:N, fitc:N or hilbert:N, with N below 10,000, but got "{text}".')
    size = int(match[2])
    if match[1] == "hilbert":
        return HilbertGP.around(x, size=size, **arguments)
    distinct = np.unique(x, axis=0)
    arguments = {**arguments, "method": match[1], "inducing": distinct[spread(len(distinct), size)]}
    return InducingPointGP(**arguments)


def _linear(data: Dataset, options: Options) -> tuple[Any, list[str]]:
    (x, y, row_noise), noise = data.train, _noise(data, options)
    node = parse(options.basis or "identity", Basis)
    basis = _basis(node, x, data.design.intercept)
    prior_sd = options.prior_sd or ("auto" if node.name in ("gaussian", "sigmoid") else np.inf)
    if noise is None and prior_sd == np.inf and not options.hyperpriors:
        flat_on = "the noise sd" if options.flat_on == "sd" else "the log of the noise sd"
        choice = f"The model is linear, with unknown noise and a prior that is flat in the weights and in {flat_on}."
        return UnknownNoiseModel.flat(basis=basis, on=options.flat_on or "log_sd"), [choice]
    choices, fixed, sd = ["The model is linear."], ["noise_sd"] if noise else [], prior_sd
    if prior_sd == "auto":
        sds = basis.columns(x[spread(len(x), 100_000)]).std(axis=0)
        sd = np.r_[[np.inf] * basis.intercept, 1 / np.where(sds > 0, sds, 1.0)]
        choices.append(
            "The intercept's prior is flat. The others follow their column's scale and maximise the evidence."
        )
    else:
        fixed.append("prior_sd")
    model: Any = LinearModel(basis=basis, prior_mean=options.prior_mean or 0.0, prior_sd=sd, noise_sd=noise or 1.0)
    model = maximize_evidence(model, x, y, noise_sd=row_noise, fixed=fixed)
    if noise is None and prior_sd == "auto" and not options.hyperpriors:
        unknown = UnknownNoiseModel.flat(basis=basis, on=options.flat_on or "log_sd")
        model = unknown.replace(prior_mean=model.prior_mean, prior_sd=model.prior_sd / model.noise_sd)
        return model, [*choices, "The noise is unknown, and prior_sd is in units of it."]
    if options.flat_on:
        raise InputError(
            "--flat-on applies only where the noise is unknown: without --noise-sd or a numeric --prior-sd."
        )
    return model, choices + ["The noise sd maximises the evidence."] * (noise is None)


def _basis(node: Node, x: Array, intercept: bool) -> Any:
    """``count`` in place of ``centers`` spreads that many over the data."""
    defaults: dict[str, Any] = {"intercept": intercept}
    sizes = [node.arguments.get(name, 1) for name in ("degree", "order", "count")]
    refuse_oversized(len(x), x.shape[1] * max(size if isinstance(size, int) else 1 for size in sizes))
    if node.name == "polynomial":
        defaults |= {"degree": 3, "center": (x.min(axis=0) + x.max(axis=0)) / 2, "scale": extent(x) / 2}
    elif node.name == "fourier":
        defaults |= {"order": 3, "period": 2 * float(extent(x)[0]), "center": float(x.min())}
    elif node.name in ("gaussian", "sigmoid"):
        arguments = dict(node.arguments)
        count = arguments.pop("count", 9)
        if not isinstance(count, int) or count < 2 or (x.shape[1] > 1 and "centers" not in arguments):
            raise InputError(f"The {node.name} basis takes a count of 2 or more on one input, or its centers.")
        defaults |= {"centers": np.linspace(x.min(), x.max(), count), "width": extent(x) / (count - 1)}
        node = Node(node.name, arguments)
    return _setup(node, defaults, "--basis")
