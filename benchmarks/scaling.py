"""Time against rows for each solver. Usage: python benchmarks/scaling.py docs/scaling.png"""

import sys

import numpy as np
from timing import side_by_side

from analytic import GaussianProcess, HilbertGP, InducingPointGP, LinearModel, bases, kernels
from compare.plots.style import legend, new_figure, style

SHARED = {"kernel": kernels.Matern32(), "noise_sd": 0.3}
PLACES = np.linspace(0, 20, 100)
MODELS = {
    "dense GP": (GaussianProcess(solver="dense", **SHARED), 10**4),
    "state-space GP": (GaussianProcess(solver="state_space", **SHARED), 10**7),
    "100 inducing points": (InducingPointGP(inducing=PLACES, **SHARED), 10**6),
    "100 Hilbert-space waves": (HilbertGP.around(PLACES, size=100, **SHARED), 10**6),
    "linear, 20 bumps": (
        LinearModel(basis=bases.Gaussian(centers=PLACES[::5], width=1), prior_sd=1, noise_sd=0.3),
        10**7,
    ),
}


def seconds(model, count):
    x = np.random.default_rng(0).uniform(0, 20, count)
    return side_by_side(lambda: model.condition(x, np.sin(x)).function(PLACES).sd, budget=0.3)[0][0]


if __name__ == "__main__":
    with style():
        figure = new_figure(7, 4.2)
        ax = figure.subplots()
        for (name, (model, most)), marker in zip(MODELS.items(), "osD^v", strict=True):
            counts = np.geomspace(100, most, 2 * round(np.log10(most)) - 3).astype(int)
            ax.loglog(counts, [seconds(model, count) for count in counts], marker=marker, markersize=4, label=name)
        ax.set(xlabel="rows, unsorted", ylabel="seconds to condition and predict with sd")
        legend(figure, ax).savefig(sys.argv[1], dpi=110)
