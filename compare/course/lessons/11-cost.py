# %% [markdown]
# # What each costs
#
# **You will learn** how accuracy grows with time for a closed form and for NUTS, why Gaussian processes are called
# cubic, and when they need not be. Every time here was measured as this lesson ran.
#
# ## Accuracy against time
#
# By lesson 8, a sampled mean is off by about $1/\sqrt{\text{ESS}}$ sds, and the ESS grows in proportion to the time.
# So each further digit costs a hundred times more. The closed form pays once, and is right to rounding.

# %%
import timeit

import numpy as np

import compare
from analytic import GaussianProcess, LinearModel, bases, kernels
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
rng = np.random.default_rng(0)
x, y = rng.normal(size=(100, 19)), rng.normal(size=100)
model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)
exact = model.condition(x, y).weights
closed_form = min(timeit.repeat(lambda: model.condition(x, y).weights.sd, number=1))

compare.sample(model, x, y, draws=10)  # Compiling takes seconds, once. It is left out below.
times, errors = [], []
for draws in (100, 400, 1600, 6400, 25_600):
    start = timeit.default_timer()
    w = compare.sample(model, x, y, at=x[:1], draws=draws)["w"]
    times.append(timeit.default_timer() - start)
    errors.append(np.sqrt(np.mean(((w.mean(axis=(0, 1)) - exact.mean) / exact.sd) ** 2)))

# %%
figure, ax = panels()
ax.loglog(times, errors, "o-", color=plots.SAMPLED, label="NUTS")
ax.axvline(closed_form, color=plots.EXACT, linewidth=2, label="closed form: only rounding error")
ax.set(xlabel="seconds", ylabel="error of the means, in sds")
show(figure, "Once warm-up is paid for, the error of NUTS falls as one over the square root of the time.")

# %%
say(f"""
The closed form took {1000 * closed_form:.2f} ms. NUTS took {times[-1]:.1f} s to reach {errors[-1]:.4f} sd. What that
time buys is generality: the sampler would not have minded lesson 10's outliers.
""")

# %% [markdown]
# ## The cubic wall
#
# A Gaussian process needs $(K + \sigma^2 I)^{-1} y$. No inverse is formed: factorise $K + \sigma^2 I = LL^\top$
# and solve two triangular systems. That still takes $n^3/3$ operations, and $K$ has $n^2$ entries.
#
# On a line there is a way round. Under the kernel $a^2 e^{-|t - s|/\ell}$, with $\rho = e^{-\Delta/\ell}$,
#
# $$f(t + \Delta) \mid f(t) \sim \mathcal{N}(\rho f(t),\ a^2 (1 - \rho^2)),$$
#
# whatever came before $t$. The process is Markov, so the evidence splits into one-step predictions,
#
# $$\log p(y) = \sum_i \log p(y_i \mid y_1, \ldots, y_{i-1}),$$
#
# and each is lesson 3's sequential update on one number. That is a Kalman filter, and it is linear in $n$. The smoother
# Matérn kernels carry a derivative or two as well. Nothing is approximated.

# %%
gp = GaussianProcess(kernel=kernels.Matern32(lengthscale=1.0), noise_sd=0.3)
t = np.sort(rng.uniform(0, 1000, 1_000_000))
values = np.sin(t) + rng.normal(0, 0.3, len(t))


def evidence(solver: str, count: int) -> float:
    return gp.replace(solver=solver).log_evidence(t[:count], values[:count])


sizes = {"dense": [250, 500, 1000, 2000, 4000], "state_space": [250, 1000, 4000, 30_000, 1_000_000]}
seconds = {
    solver: [min(timeit.repeat(lambda s=solver, n=n: evidence(s, n), number=1, repeat=3)) for n in counts]
    for solver, counts in sizes.items()
}
print(evidence("dense", 2000), evidence("state_space", 2000))
compare.run(gp.replace(solver="state_space"), t[:25_000:1000], values[:25_000:1000])

# %%
figure, ax = panels()
for solver, marker in zip(sizes, "os", strict=True):
    ax.loglog(sizes[solver], seconds[solver], marker=marker, label=solver.replace("_", " "))
ax.set(xlabel="rows", ylabel="seconds for the evidence")
show(
    figure,
    "The two solvers give the same number. On log axes the dense one's slope tends to three, the other's to one.",
)

# %%
say(f"""
The dense solver took {seconds["dense"][-1]:.2f} s for 4,000 rows. The filter took {seconds["state_space"][-1]:.3f} s
for a million. For other kernels, or several inputs, `InducingPointGP` and `HilbertGP` trade a measured error for speed.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Estimate the dense solver's time and memory for a million rows.",
    f"""
    Multiply the time for 4,000 rows by 250³, which gives about {seconds["dense"][-1] * 250**3 / 86400:,.0f} days. The
    matrix alone needs {8 * 1e12 / 1e12:.0f} TB.
    """,
)

# %%
exercise(
    "How long would NUTS need here to reach an error of a millionth of an sd?",
    f"""
    Multiply the last run's time by the square of the ratio of the errors: about
    {times[-1] * (errors[-1] / 1e-6) ** 2 / 86400:,.0f} days.
    """,
)
