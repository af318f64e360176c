"""A fault planted in any public method whose result reaches a report ends in "disagree".

The methods are found by watching a sound run, so a new one is tried as soon as a report uses it.
"""

import copy
import inspect
import pickle
import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
from scipy import stats

from analytic import (
    Distribution,
    Gaussian,
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    Mixture,
    StudentT,
    UnknownNoiseModel,
    bases,
    kernels,
    pairs,
    priors,
)
from analytic.distributions.marginal import Marginal
from compare.running import sequential
from compare.running.routes import linear, nuts
from compare.running.run import run_study
from compare.studies.fit import Fit
from compare.studies.study import Study
from compare.tables.dataset import Dataset
from mcmc.models import approximate, gp

LINEAR = LinearModel(basis=bases.Identity(), prior_sd=2.0, noise_sd=0.2)
UNKNOWN = UnknownNoiseModel(basis=bases.Identity(), prior_sd=5.0, shape=2.0, scale=0.1)
GP = GaussianProcess(kernel=kernels.Matern32(lengthscale=0.3), noise_sd=0.2)
SPARSE = InducingPointGP(kernel=GP.kernel, noise_sd=0.2, inducing=[0, 0.3, 0.6, 1])
WAVES = HilbertGP(kernel=GP.kernel, noise_sd=0.2, size=8, center=0.5, half_width=1.5)
HYPERPRIOR = HyperpriorModel(model=LINEAR, priors={"noise_sd": priors.HalfNormal(scale=1.0)})

SETTINGS = {"arguments", "value_at", "known_noise_sd"}
"""These return what the user gave, which both sides start from."""


def study_of(model, count, **more):
    """With held-out rows and rows to predict, so that a report shows all that it can."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, count + 3)
    data = Dataset(columns={"x": x, "y": x + rng.normal(0, 0.2, len(x))}, target="y", inputs=["x"], holdout=3)
    at, predict = {"x": np.array([0.2, 1.1])}, {"x": np.array([0.45])}
    return Study(title="Faults", model=model, data=data, at=at, predict=predict, **more)


def bent(value, size):
    """``value`` with its numbers off by about ``size``. What holds no numbers comes back as it is."""
    if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype == float):
        return value * (1 + size)
    if isinstance(value, Distribution):
        moved = copy.copy(value)
        moved.mean = value.mean + size * value.sd
        return moved
    if hasattr(value, "dist"):  # A frozen SciPy distribution.
        return value.dist(bent(float(value.args[0]), size), *value.args[1:], **value.kwds)
    if hasattr(value, "alpha"):
        return stats.dirichlet(bent(value.alpha, size)) if hasattr(value, "rvs") else value
    if isinstance(value, dict | list | tuple):
        items = list(value.values() if isinstance(value, dict) else value)
        changed = [bent(item, size) for item in items]
        if all(new is old for new, old in zip(changed, items, strict=True)):
            return value
        if isinstance(value, dict):
            return dict(zip(value, changed, strict=True))
        return type(value)(*changed) if hasattr(value, "_fields") else type(value)(changed)
    return value


def plant(patch, owner, name, size, applies=lambda self, arguments: True):
    """Bend a method's result, or ``condition``'s first target. Returns a list that grows whenever that happens."""
    member, happened = inspect.getattr_static(owner, name), []
    right = member.fget if isinstance(member, property) else getattr(member, "func", member)

    def wrong(self, *arguments, **keywords):
        given = inspect.signature(right).bind(self, *arguments, **keywords).arguments
        if not applies(self, given):
            return right(**given)
        if name == "condition":
            happened.append(name)
            return right(
                **given | {"y": np.roll(given["y"], 1) if "x" in given else given["y"][: -1 if size else None]}
            )
        result = right(self, *arguments, **keywords)
        # Draws can show only a fault that stands out from chance.
        changed = bent(result, 100 * size if name in ("sample", "rvs") and size < 0.01 else size)
        happened.extend([name] * (changed is not result))
        return changed

    patch.setattr(owner, name, property(wrong) if isinstance(member, property | cached_property) else wrong)
    return happened


def public_methods(owner):
    members = {name: inspect.getattr_static(owner, name) for name in dir(owner) if not name.startswith("_")}
    return [
        name
        for name, member in members.items()
        if (inspect.isfunction(member) or isinstance(member, property | cached_property))
        and name not in SETTINGS | {"replace", "condition"}
    ]


def survivors(study, owner, size, names=None, applies=lambda self, arguments: True):
    """The methods of ``owner`` that a run of ``study`` uses, and those in which a fault does not disagree."""
    if names is None:
        with pytest.MonkeyPatch.context() as patch:
            watched = [plant(patch, owner, name, 0.0) for name in public_methods(owner)]
            assert run_study(replace(study))
        names = [calls[0] for calls in watched if calls] + ["condition"] * hasattr(owner, "condition")
    missed = set()
    for name in names:
        with pytest.MonkeyPatch.context() as patch:
            happened = plant(patch, owner, name, size, applies)
            if run_study(replace(study)).verdict != "disagree" or not happened:
                missed.add(name)
    return set(names), missed


OF_EVERY_MODEL = ["condition", "function", "predictive", "log_evidence", "leave_one_out"]
OF_EVERY_DISTRIBUTION = {"sd", "interval", "quantile", "marginal_logpdf", "marginal_cdf", "sample"}


@pytest.fixture(autouse=True)
def without_diagnosis(monkeypatch):
    monkeypatch.setattr("compare.running.comparison.Comparison.add", lambda self, check, *_: self.checks.append(check))


@pytest.fixture(autouse=True, scope="module")
def pymc_works_each_thing_out_once():
    """Faults are planted in the exact side alone, so the twin's answers are the same from run to run."""

    def remembering(method, results):
        def remembered(twin, *arguments):
            key = repr(twin), pickle.dumps(arguments)
            if key not in results:
                results[key] = method(twin, *arguments)
            return results[key]

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        for name in ("conditional", "prior_variance", "kernel_among", "kernel_with_rows"):
            patch.setattr(gp.GaussianProcess, name, remembering(getattr(gp.GaussianProcess, name), {}))
        yield


@pytest.mark.parametrize("model", [LINEAR, UNKNOWN, GP, SPARSE, WAVES], ids=lambda model: type(model).__name__)
def test_a_fault_in_any_method_of_a_model_disagrees(model):
    tried, missed = survivors(study_of(model, 12), type(model), 5e-3)
    assert tried >= set(OF_EVERY_MODEL)
    assert not missed


@pytest.mark.parametrize(("model", "owner"), [(LINEAR, Gaussian), (UNKNOWN, StudentT)], ids=["Gaussian", "StudentT"])
def test_a_fault_in_any_method_of_a_distribution_disagrees(model, owner):
    tried, missed = survivors(study_of(model, 12), owner, 1e-3)
    assert tried >= OF_EVERY_DISTRIBUTION | {"cov", "logpdf", "plus_noise"}
    assert not missed


@pytest.mark.parametrize("owner", [HyperpriorModel, Mixture, Marginal])
def test_a_fault_under_hyperpriors_disagrees(owner):
    tried, missed = survivors(study_of(HYPERPRIOR, 12), owner, 0.1)
    assert len(tried) >= 5
    assert not missed


@pytest.mark.parametrize("model", [LINEAR, UNKNOWN, GP, SPARSE, WAVES], ids=lambda model: type(model).__name__)
def test_a_fault_that_shows_only_on_more_rows_than_pymc_takes_disagrees(model, monkeypatch):
    for module, limit in ((gp, "MARGINAL_ROWS"), (approximate, "MARGINAL_ROWS"), (linear, "SAMPLED_ROWS")):
        monkeypatch.setattr(module, limit, 12)
    large, condition = [], type(model).condition

    def remembered(self, x, y, *, noise_sd=None):
        posterior = condition(self, x, y, noise_sd=noise_sd)
        large.extend([posterior] * (len(y) > 50))
        return posterior

    def is_large(self, arguments):
        return len(arguments["y"]) > 50 if "y" in arguments else any(self is posterior for posterior in large)

    monkeypatch.setattr(type(model), "condition", remembered)
    assert not survivors(study_of(model, 80), type(model), 1e-3, OF_EVERY_MODEL, is_large)[1]


@pytest.mark.parametrize(
    ("pair", "y"),
    [
        (pairs.BetaBinomial(alpha=2, beta=3, trials=5), [1, 4]),
        (pairs.GammaPoisson(shape=2, rate=0.5), [3, 0, 7]),
        (pairs.NormalNormal(mean=1, sd=2, noise_sd=0.5), [0.3, 1.1]),
        (pairs.NormalInverseGamma(mean=1, count=0.5, shape=3, scale=2), [0.3, 1.1, 2.0]),
        (pairs.DirichletMultinomial(concentration=[1, 2, 0.5]), [[3, 0, 2], [1, 1, 4]]),
    ],
)
def test_a_fault_in_a_pair_disagrees(pair, y):
    study = Study(title="Faults", model=pair, data=Dataset.from_python(None, y))
    assert not survivors(study, type(pair), 1e-3, ["condition", "parameters", "log_evidence"])[1]


def test_a_fault_that_only_draws_can_show_disagrees(monkeypatch):
    """Predictions made at the wrong inputs are true to themselves, and quadrature has no algebra to meet."""
    right = HyperpriorModel.function
    monkeypatch.setattr(nuts, "add_sampled", sequential.add_sampled)
    monkeypatch.setattr(HyperpriorModel, "function", lambda self, x: right(self, x + 0.05))
    report = run_study(study_of(HYPERPRIOR, 12))
    assert [check.name for check in report.checks if check.status == "failed"] == ["Draws: function"]


def test_a_fault_in_a_rival_disagrees(monkeypatch):
    study = study_of(LINEAR, 12, rivals={"smooth": GP})
    assert not run_study(study).scope.not_checked
    plant(monkeypatch, GaussianProcess, "log_evidence", 1e-3)
    assert [check.name for check in run_study(study).checks if check.status == "failed"] == ["Rival smooth: Evidence"]


def test_each_fold_of_a_tuned_model_is_checked_against_its_own_twin(monkeypatch):
    study, right = study_of(GP, 15, tuned=["noise_sd"]), GaussianProcess.leave_one_out
    report = run_study(study)
    assert report
    assert not report.scope.not_checked

    def untuned(self, x, y, *, noise_sd=None):
        return right(self.replace(noise_sd=GP.noise_sd), x, y, noise_sd=noise_sd)

    monkeypatch.setattr(GaussianProcess, "leave_one_out", untuned)
    assert [check.name for check in run_study(study).checks if check.status == "failed"] == ["Leave-one-out"]


def test_a_wrong_number_is_named_with_its_row_and_drawn(monkeypatch):
    right = LinearModel.leave_one_out

    def one_row_off(self, x, y, *, noise_sd=None):
        found = right(self, x, y, noise_sd=noise_sd)
        return Gaussian(mean=found.mean + 0.01 * (np.arange(len(y)) == 6), sd=found.sd)

    monkeypatch.setattr(LinearModel, "leave_one_out", one_row_off)
    (failure,) = [check for check in run_study(study_of(LINEAR, 12)).checks if check.status == "failed"]
    assert (failure.name, failure.culprit.labels) == ("Leave-one-out", ("row 7",))
    assert np.abs(failure.culprit.profile.series["predicted mean"]).argmax() == 6


@pytest.mark.parametrize(
    ("model", "owner", "name"),
    [(UNKNOWN, UnknownNoiseModel, "noise_sd_summary"), (SPARSE, InducingPointGP, "error"), (GP, Gaussian, "quantile")],
)
def test_an_error_beyond_what_the_headline_promises_disagrees(model, owner, name, monkeypatch):
    study = study_of(model, 12)
    promised = max(map(float, re.findall(r"\de-\d+", run_study(study).headline)))
    assert promised < 1e-5
    right = getattr(owner, name)

    def wrong(*arguments, **keywords):
        """The first number is off by three times the promise, on a scale that is at most about one."""
        found = right(*arguments, **keywords)
        first = found[0] + 3 * promised * (1 + abs(found[0]))
        return found._replace(mean=first) if name == "error" else np.array([first, *found[1:]])

    monkeypatch.setattr(owner, name, wrong)
    assert run_study(study).verdict == "disagree"


def test_under_hyperpriors_the_headline_claims_algebra_for_the_density_alone(monkeypatch):
    study, right = study_of(HYPERPRIOR, 12), Marginal.mean
    assert "sd in the density before quadrature" in run_study(study).headline
    monkeypatch.setattr(Marginal, "mean", lambda self: right(self) + 0.005 * self.std())
    assert run_study(study).verdict == "disagree"


def test_a_new_number_in_the_record_is_marked_until_a_check_covers_it(monkeypatch):
    right = Fit.findings
    more = {"information": {"bits": [3.2]}, "remark": "No number"}
    monkeypatch.setattr(Fit, "findings", lambda self: replace(right(self), record={**right(self).record, **more}))
    assert list(run_study(study_of(LINEAR, 12)).scope.not_checked) == ["information"]
