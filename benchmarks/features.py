"""Each feature at a usual size and at ten times that. Usage: python benchmarks/features.py [LABEL]"""

import resource
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats
from timing import python, seconds

import compare
from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    UnknownNoiseModel,
    bases,
    kernels,
    maximize_evidence,
    priors,
)

SHARED = {"kernel": kernels.Matern52(), "noise_sd": 0.3}
LINEAR = LinearModel(basis=bases.Fourier(order=5, period=20), prior_sd=1.0, noise_sd=0.3)
UNKNOWN, GP = UnknownNoiseModel.flat(basis=LINEAR.basis), GaussianProcess(**SHARED)
SPARSE, WAVES = InducingPointGP(inducing=np.arange(20) / 2, **SHARED), HilbertGP.around([0, 10], size=40, **SHARED)
NOISE, LENGTH = {"noise_sd": priors.HalfNormal(scale=1)}, {"kernel.lengthscale": priors.LogNormal(median=1, log_sd=1)}


def table(x, y):
    days = pd.Timestamp("2001") + pd.to_timedelta((x * 1000).round(), "D")
    return pd.DataFrame(
        {"day": days, "x": x.round(4), "z": np.cos(7 * x), "group": [f"g{i % 12}" for i in range(len(x))], "y": y}
    )


def command(name, *options, suffix="csv"):
    def run(x, y, folder):
        path = Path(folder, f"table.{suffix}")
        if suffix == "csv":
            table(x, y).to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        else:
            table(x, y).to_excel(path, index=False)
        return python(
            "-m", "compare", name, path, "--y", "y", *(o.format(path) for o in options), "--out", f"{path}.out"
        )[0]

    return run


def api(work):
    def run(x, y, _):
        work(x[:50], y[:50])  # Compiles.
        return seconds(lambda: work(x, y))[0]

    return run


def hierarchy(y):
    """Group means around a common one: the model, its conditionals, and a simulator with a Gibbs step."""
    import pymc as pm

    count = len(y)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("theta", pm.Normal("mu"), shape=count), observed=y)
    conditionals = {
        "theta": lambda mu: stats.norm((mu + y) / 2, 0.5**0.5),
        "mu": lambda theta: stats.norm(theta.sum() / (count + 1), (count + 1) ** -0.5),
    }

    def simulate(rng):
        mu = rng.normal()
        theta = rng.normal(mu, 1, count)
        return {"mu": mu, "theta": theta}, rng.normal(theta)

    def step(parameters, y, rng):
        theta = rng.normal((parameters["mu"] + y) / 2, 0.5**0.5)
        return {"mu": rng.normal(theta.sum() / (count + 1), (count + 1) ** -0.5), "theta": theta}

    return SimpleNamespace(model=model, conditionals=conditionals, simulate=simulate, step=step)


def on_a_hierarchy(work):
    def run(_, y, __):
        built = hierarchy(y)
        return seconds(lambda: work(built))[0]

    return run


FEATURES = {
    "Unknown noise: leave-one-out": (100_000, api(UNKNOWN.leave_one_out)),
    "Matérn GP: tune": (20_000, api(lambda x, y: maximize_evidence(GP, x, y))),
    "Matérn GP: leave-one-out, and sd at every row": (
        100_000,
        api(lambda x, y: (GP.leave_one_out(x, y), GP.condition(x, y).function(x).sd)),
    ),
    "Inducing points: tune": (10_000, api(lambda x, y: maximize_evidence(SPARSE, x, y))),
    "Hilbert space: tune": (10_000, api(lambda x, y: maximize_evidence(WAVES, x, y))),
    "Hyperprior, linear: predict": (
        10_000,
        api(lambda x, y: HyperpriorModel(model=LINEAR, priors=NOISE).condition(x, y).predictive(x[:30]).sd),
    ),
    "Two hyperpriors, GP: predict": (
        50,
        api(lambda x, y: HyperpriorModel(model=GP, priors=NOISE | LENGTH).condition(x, y).predictive(x[:30]).sd),
    ),
    "`check_posterior`, identity": (
        10_000,
        api(
            lambda x, y: compare.check_posterior(
                LINEAR.condition(x, y).weights, compare.pymc_model(LINEAR, x, y), sample=False
            )
        ),
    ),
    "`check_draws`, 10 components": (
        1000,
        api(
            lambda x, _: compare.check_draws(
                stats.norm(np.zeros(10)), stats.norm.rvs(size=(4, len(x), 10), random_state=1)
            )
        ),
    ),
    "`check_conditionals`": (100, on_a_hierarchy(lambda h: compare.check_conditionals(h.conditionals, h.model))),
    "`derive`": (100, on_a_hierarchy(lambda h: compare.derive(h.model))),
    "`check_step`": (8, on_a_hierarchy(lambda h: compare.check_step(h.simulate, h.step))),
    "`compare.run`, linear": (10_000, api(lambda x, y: compare.run(LINEAR, x, y))),
    "`compare.run`, GP": (300, api(lambda x, y: compare.run(GP, x, y))),
    "`fit`: dates, categories, decimal commas": (50_000, command("fit")),
    "`fit`: a workbook": (5000, command("fit", suffix="xlsx")),
    "`fit --formula --predict`": (20_000, command("fit", "--formula", "y ~ bs(x, df=8) + C(group)", "--predict", "{}")),
    "`fit`: a GP on two inputs": (300, command("fit", "--x", "x", "z", "--model", "gp")),
    "`run`: a GP on one input": (5000, command("run", "--x", "x")),
}


def measure(label):
    """One row of the table. Each runs in a process of its own, so that the peak memory is its own."""
    (count, work), times = FEATURES[label], []
    for size in (count, 10 * count):
        rng = np.random.default_rng(size)
        x = rng.uniform(0, 10, size)
        with tempfile.TemporaryDirectory() as scratch:
            times.append(work(x, np.sin(x) + rng.normal(0, 0.3, size), scratch))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return f"| {label} | {count:,} | {times[0]:.2g} | {times[1]:.2g} | {peak / 1024:,.0f} |"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(measure(sys.argv[1]))
    else:
        print("| Feature | Rows | Seconds | At ten times the rows | Peak MB |\n|---|--:|--:|--:|--:|")
        for label in FEATURES:
            print(python(__file__, label)[1], end="", flush=True)
