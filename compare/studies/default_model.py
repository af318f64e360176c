"""From a table and a few options to a model. Every default follows the training rows' own scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    LinearModel,
    Model,
    UnknownNoiseModel,
    kernels,
    maximize_evidence,
)
from analytic.bases import Basis
from analytic.inputs import Array, InputError
from analytic.priors import Prior
from analytic.tuning.coordinates import tunable_paths
from compare.studies.default_curve import refined
from compare.studies.default_gp import tuned_gp, untuned_gp, with_fitting_box
from compare.studies.default_linear import spread_basis, with_automatic_prior, with_relative_prior
from compare.studies.expressions import parse
from compare.studies.plain_data import from_data, type_name
from compare.tables.columns import Columns, has_every_value, kind, take
from compare.tables.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's options of the same names. ``None`` leaves the choice to the defaults."""

    model: Literal["linear", "gp"] | None = None
    basis: str | None = None
    prior_sd: float | Literal["auto"] | None = None
    prior_mean: float | None = None
    flat_on: Literal["log_sd", "sd"] | None = None
    kernel: str | None = None
    approximation: str | None = None
    noise_sd: float | None = None
    hyperpriors: Sequence[str] = ()


class Choice(NamedTuple):
    """A model that has seen no data, and how it was arrived at."""

    model: Model
    sentences: list[str]
    """One for each choice that was made for the user."""
    tuned: list[str]
    """The paths whose values were learned from the training rows; with hyperpriors, paths in the inner model."""


def choose(data: Dataset, options: Options, predict: Columns | None = None) -> Choice:
    """The model that the command fits.

    Parameters
    ----------
    data
        The table. Only its training rows' targets are looked at.
    options
        What the user asked for.
    predict
        Rows that the model will be asked to predict.

    Raises
    ------
    InputError
        If the options contradict each other, or do not suit the table.

    Examples
    --------
    >>> x = np.linspace(0, 6, 30)
    >>> choose(Dataset.from_python(x, np.sin(x)), Options(noise_sd=0.1)).tuned
    ['kernel.amplitude', 'kernel.lengthscale']
    """
    if not data.design.names:
        raise InputError("No input column is left. Name one with --x.")
    if np.ptp(data.train.y) == 0 and _known_noise(data, options) is None:
        raise InputError(f'"{data.design.target}" never varies, so its noise cannot be learned. Give --noise-sd.')
    choice = _gp(data, options, predict) if _family(data, options) == "gp" else _linear(data, options)
    return _with_hyperpriors(choice, options.hyperpriors) if options.hyperpriors else choice


def _family(data: Dataset, options: Options) -> str:
    of_linear = {
        "--basis": options.basis,
        "--prior-sd": options.prior_sd,
        "--prior-mean": options.prior_mean,
        "--flat-on": options.flat_on,
    }
    of_gp = {"--kernel": options.kernel, "--approximation": options.approximation}
    linear, gp = ([name for name, value in given.items() if value is not None] for given in (of_linear, of_gp))
    is_curve = len(data.inputs) == 1 and not data.formula and kind(data.columns[data.inputs[0]]) != "text"
    family = options.model or ("gp" if gp or (is_curve and not linear) else "linear")
    if misplaced := linear if family == "gp" else gp:
        raise InputError(f"{misplaced[0]} does not apply to --model {family}.")
    return family


def _known_noise(data: Dataset, options: Options) -> float | None:
    """The noise sd, if known. With a column of them, new observations get its median."""
    return options.noise_sd if data.train.noise_sd is None else float(np.median(data.train.noise_sd))


def _with_hyperpriors(choice: Choice, texts: Sequence[str]) -> Choice:
    if not isinstance(choice.model, LinearModel | GaussianProcess):
        raise InputError("--hyperprior needs an exact GP or a linear model. Leave out --approximation.")
    priors = {}
    for name, _, text in (text.partition("=") for text in texts):
        node = parse(text, Prior)
        priors[name.strip()] = from_data({"type": node.name, **node.arguments}, "--hyperprior")
    sentence = f"These have priors and are integrated over: {', '.join(priors)}."
    return Choice(HyperpriorModel(model=choice.model, priors=priors), [*choice.sentences, sentence], choice.tuned)


def _gp(data: Dataset, options: Options, predict: Columns | None) -> Choice:
    rows, noise, name = data.train, _known_noise(data, options), options.kernel or "matern52"
    kernel = parse(name, kernels.Kernel)
    fixed = [*kernel.given_paths("kernel"), *(["noise_sd"] if noise else [])]
    model = untuned_gp(kernel, rows, noise, options.approximation)
    remarks: list[str] = []
    if isinstance(model, HilbertGP):
        model = with_fitting_box(model, rows, _new_inputs(data, predict), fixed)
        remarks.append("The waves' box leaves room for the lengthscale around every row, and every row to predict.")
    else:
        model = tuned_gp(model, rows, fixed)
    # A hyperprior names a path in the kernel, whose form must then be the one that the user expects.
    if isinstance(model, GaussianProcess) and rows.x.shape[1] == 1 and not (options.kernel or options.hyperpriors):
        model, fixed, remarks = refined(model, rows, fixed)
        terms = model.kernel.terms if isinstance(model.kernel, kernels.Sum) else [model.kernel]
        name = " + ".join(type_name(type(term)) for term in terms)
    sentences = [
        f'The model is a GP with the kernel "{name}", and an unknown level near the mean of the training rows.',
        *remarks,
        f"Hyperparameters that were not given{'' if 'noise_sd' in fixed else ', the noise included,'} are the most "
        "probable under weak priors.",
    ]
    return Choice(model, sentences, [path for path in tunable_paths(model, rows.x, rows.y) if path not in fixed])


def _new_inputs(data: Dataset, predict: Columns | None) -> Array:
    """The inputs of the held-out rows and of the rows to predict."""
    parts = [data.train.x[:0], *([data.test.x] if data.holdout else [])]
    if predict is not None:
        is_complete = has_every_value(predict[name] for name in data.inputs)
        if is_complete.any():
            parts.append(data.design.x(take(predict, is_complete)))
    return np.vstack(parts)


def _linear(data: Dataset, options: Options) -> Choice:
    rows, noise = data.train, _known_noise(data, options)
    node = parse(options.basis or "identity", Basis)
    basis = spread_basis(node, rows.x, data.design.intercept)
    prior_sd = options.prior_sd or ("auto" if node.name in ("gaussian", "sigmoid") else np.inf)
    prior_mean = options.prior_mean or 0.0
    automatic = "The intercept's prior is flat. The others follow their column's scale, as wide as the rows allow."
    if noise is None and prior_sd in ("auto", np.inf) and not options.hyperpriors:
        flat = UnknownNoiseModel.flat(basis=basis, on=options.flat_on or "log_sd")
        if prior_sd == "auto":
            sentences = ["The model is linear.", automatic, "The noise is unknown, and prior_sd is in units of it."]
            return Choice(with_relative_prior(flat.replace(prior_mean=prior_mean), rows), sentences, ["prior_sd"])
        flat_on = "the noise sd" if options.flat_on == "sd" else "the log of the noise sd"
        sentence = f"The model is linear, with unknown noise and a prior that is flat in the weights and in {flat_on}."
        return Choice(flat, [sentence], [])
    if options.flat_on:
        raise InputError(
            "--flat-on applies only where the noise is unknown: without --noise-sd or a numeric --prior-sd."
        )
    given_sd = 1.0 if prior_sd == "auto" else prior_sd
    model = LinearModel(basis=basis, prior_mean=prior_mean, prior_sd=given_sd, noise_sd=noise or 1.0)
    tuned = ["prior_sd"] * (prior_sd == "auto") + ["noise_sd"] * (noise is None)
    fixed = {"prior_sd", "noise_sd"}.difference(tuned)
    sentences = ["The model is linear."]
    if prior_sd == "auto":
        model = with_automatic_prior(model, rows, fixed)
        sentences.append(automatic)
    elif noise is None:
        model = maximize_evidence(model, rows.x, rows.y, fixed=fixed)
    return Choice(model, sentences + ["The noise sd maximises the evidence."] * (noise is None), tuned)
