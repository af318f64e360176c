"""Seeded tables whose true function is known, for the study in fit_quality.py."""

from dataclasses import dataclass, field

import numpy as np

from analytic import GaussianProcess, kernels
from compare.studies.default_model import Options

NEW_ROWS = 200


@dataclass
class Table:
    """The last ``NEW_ROWS`` rows are kept from every fit."""

    x: np.ndarray
    truth: np.ndarray
    noise_sd: float
    generating: list
    """Kernels with the values that made the table, or with each of its scales. The first gives the form to tune."""
    options: Options = field(default_factory=lambda: Options(model="gp"))
    y: np.ndarray = None

    @property
    def rows(self):
        return self.x[:-NEW_ROWS], self.y[:-NEW_ROWS]

    def models(self):
        mean = self.rows[1].mean()
        return [GaussianProcess(kernel=kernel, noise_sd=self.noise_sd, mean=mean) for kernel in self.generating]


def between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def inputs(rng, low=20, high=200, columns=1):
    """Uniform or normal inputs about one unit wide."""
    shape = round(between(rng, low, high)) + NEW_ROWS, columns
    return rng.uniform(0, 1, shape) if rng.random() < 0.6 else rng.normal(0.5, 0.25, shape)


def matern(amplitude, lengthscale):
    return kernels.Matern52(amplitude=amplitude, lengthscale=lengthscale)


def draw(rng, x, kernel, waves=100):
    """A function from a Matérn 5/2 process, whose frequencies follow a t with five degrees of freedom."""
    frequencies = rng.normal(size=(waves, x.shape[1])) / np.sqrt(rng.chisquare(5, (waves, 1)) / 5) / kernel.lengthscale
    total = sum(rng.rayleigh() * np.cos(x @ frequency + rng.uniform(0, 2 * np.pi)) for frequency in frequencies)
    return kernel.amplitude * total / np.sqrt(waves)


def sine(rng, x, cycles):
    return np.sin(2 * np.pi * (cycles * x[:, 0] + rng.random()))


def no_signal(rng):
    x = inputs(rng)
    return Table(x, np.zeros(len(x)), 1.0, [matern(1e-3, 1.0)])


def weak_slope(rng):
    x, slope = inputs(rng), between(rng, 0.4, 1.6)
    return Table(x, slope * x[:, 0], 1.0, [matern(slope, 2.0)])


def weak_wave(rng):
    x, size, cycles = inputs(rng), between(rng, 0.2, 0.7), between(rng, 0.7, 3)
    return Table(x, size * sine(rng, x, cycles), 1.0, [matern(size, 0.3 / cycles)])


def clear_curve(rng):
    x, kernel = inputs(rng), matern(1.0, between(rng, 0.08, 0.8))
    return Table(x, draw(rng, x, kernel), between(rng, 0.02, 0.3), [kernel])


def fast_cycle(rng):
    x = inputs(rng, 60, 200)
    cycles = (len(x) - NEW_ROWS) / between(rng, 6, 20)
    return Table(x, sine(rng, x, cycles), between(rng, 0.1, 0.6), [matern(1.0, 0.3 / cycles)])


def two_scales(rng, x=None):
    x = inputs(rng, 100, 250) if x is None else x
    cycles, size = (len(x) - NEW_ROWS) / between(rng, 8, 25), between(rng, 0.15, 0.5)
    truth = sine(rng, x, between(rng, 1, 3)) + size * sine(rng, x, cycles)
    return Table(x, truth, size * between(rng, 0.15, 0.7), [matern(0.8, 0.8 / cycles), matern(1.5, 0.3)])


def long_series(rng):
    count = round(between(rng, 1000, 200_000))
    return two_scales(rng, rng.permutation(np.linspace(0, 1, min(count, 100_000) + NEW_ROWS))[:, None])


def gap(rng):
    x, kernel = inputs(rng, 40, 200), matern(1.0, between(rng, 0.1, 0.5))
    x[rng.random(len(x)) < rng.uniform(0.2, 0.5)] += between(rng, 3, 1000)
    return Table(x, draw(rng, x, kernel), between(rng, 0.05, 0.4), [kernel])


def outlying_inputs(rng):
    x, kernel = inputs(rng, 30, 200), matern(1.0, between(rng, 0.1, 0.5))
    for row in range(rng.integers(1, 4)):
        x[row] = rng.choice([-1, 1]) * between(rng, 10, 1e4)
    return Table(x, draw(rng, x, kernel), between(rng, 0.05, 0.4), [kernel])


def trend_and_period(rng):
    x = inputs(rng, 50, 120)
    trend, cycles, size = matern(1.0, between(rng, 0.2, 0.8)), between(rng, 4, 18), between(rng, 0.2, 1.0)
    truth = draw(rng, x, trend) + size * np.exp(sine(rng, x, cycles))
    kernel = trend + kernels.Periodic(amplitude=size, lengthscale=1.5, period=1 / cycles)
    return Table(x, truth, size * between(rng, 0.1, 0.6), [kernel], Options(kernel="matern52 + periodic"))


def few_inputs(rng):
    x = inputs(rng, 40, 150, rng.integers(2, 6))
    kernel = matern(1.0, [between(rng, 0.3, 4) for _ in x.T])
    return Table(x, draw(rng, x, kernel), between(rng, 0.05, 0.5), [kernel])


def many_inputs(rng):
    """Of 6 to 20 inputs, one to three matter."""
    x, used = inputs(rng, 50, 120, rng.integers(6, 21)), rng.integers(1, 4)
    kernel = matern(1.0, [between(rng, 0.3, 1.5) if j < used else 1e4 for j in range(x.shape[1])])
    return Table(x, draw(rng, x, kernel), between(rng, 0.1, 0.5), [kernel])


def many_inputs_no_signal(rng):
    x = inputs(rng, 30, 100, rng.integers(6, 21))
    return Table(x, np.zeros(len(x)), 1.0, [matern(1e-3, np.ones(x.shape[1]))])


def short_cycle(rng):
    """A pattern of 3 to 8 rows, such as a week in daily data, on an evenly spaced series with a trend."""
    count, period = round(between(rng, 60, 250)), rng.integers(3, 9)
    days = np.r_[np.arange(count), rng.integers(0, count, NEW_ROWS)]
    x, size = days[:, None] / count, between(rng, 0.15, 0.5)
    pattern = rng.normal(size=period) if rng.random() < 0.5 else sine(rng, np.arange(period)[:, None], 1 / period)
    truth = draw(rng, x, matern(1.0, between(rng, 0.2, 0.8))) + size * pattern[days % period]
    return Table(x, truth, size * between(rng, 0.15, 0.7), [])


def automatic_prior(rng):
    """A plane on 1 to 20 inputs, some of which matter, from faintly to clearly."""
    x = inputs(rng, 30, 300, round(between(rng, 1, 20)))
    slopes = between(rng, 0.2, 5) * rng.normal(size=x.shape[1]) * (rng.random(x.shape[1]) < rng.uniform(0.2, 1))
    return Table(x, x @ slopes, 1.0, [], Options(prior_sd="auto"))


KINDS = [
    *(no_signal, weak_slope, weak_wave, clear_curve, fast_cycle, two_scales, long_series, gap, outlying_inputs),
    *(trend_and_period, few_inputs, many_inputs, many_inputs_no_signal, automatic_prior, short_cycle),
]


def generate(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    table = kind(rng)
    table.y = table.truth + rng.normal(0, table.noise_sd, len(table.x))
    return table
