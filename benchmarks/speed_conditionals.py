"""check_conditionals against the time of importing PyMC, and against itself on ten times the components."""

import statistics
import sys
from pathlib import Path

import numpy as np
from scipy import stats
from timing import HEADER, Row, python, seconds

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import gibbs_samplers

import compare

TIME_AN_IMPORT = "import time; start = time.perf_counter(); import pymc; pymc.Model; print(time.perf_counter() - start)"


def checking(conditionals, build):
    """The median time to check right conditionals against a freshly built model."""
    times = []
    for model in (build() for _ in range(3)):
        taken, report = seconds(lambda model=model: compare.check_conditionals(conditionals, model))
        assert report, report
        times.append(taken)
    return statistics.median(times)


def one_at_a_time(size):
    import pymc as pm

    y = np.random.default_rng(0).normal(size=size)

    def build():
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("theta", pm.Normal("mu"), shape=size), observed=y)
        return model

    conditionals = {
        "mu": lambda theta: stats.norm(theta.sum() / (size + 1), (size + 1) ** -0.5),
        "theta[j]": lambda j, mu: stats.norm((mu + y[j]) / 2, 0.5**0.5),
    }
    return conditionals, build


def conditionals():
    importing = statistics.median(float(python("-c", TIME_AN_IMPORT)[1]) for _ in range(3))
    for name, sampler in gibbs_samplers.SAMPLERS.items():
        work = f"`check_conditionals`, {name.replace('_', ' ')}"
        yield Row(work, "importing PyMC", checking(sampler.conditionals, sampler.model), importing, 0.5)
    for name, size in ("eight_schools", 100), ("mixture", 100), ("probit", 100), ("local_level", 30):
        small, large = (getattr(gibbs_samplers, name)(count) for count in (size, 10 * size))
        times = (checking(sampler.conditionals, sampler.model) for sampler in (large, small))
        yield Row(f"The same, {name.replace('_', ' ')}, {10 * size:,} components", f"itself on {size}", *times, 0.1)
    times = (checking(*one_at_a_time(size)) for size in (1000, 100))
    yield Row("The same, 1,000 components drawn one at a time", "itself on 100", *times, 0.1)


if __name__ == "__main__":
    print(HEADER, *conditionals(), sep="\n")
