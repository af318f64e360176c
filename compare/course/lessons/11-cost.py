# %% [markdown]
# # What each costs
#
# **You will learn** how accuracy grows with time for a closed form and for NUTS, why Gaussian processes are called
# cubic, and when they need not be.
#
# **You should know** lesson 3's sequential update, lesson 6's kernels, lesson 7's evidence and lesson 8's ESS.
#
# ## Accuracy against time
#
# By lesson 8, a sampled mean is off by about $1/\sqrt{\text{ESS}}$ sds, and the ESS grows in proportion to the time.
# So each further digit costs a hundred times more. The closed form pays once, and is right to rounding. We time both on
# a linear model with 100 rows and 20 weights. Every time in this lesson was measured as it ran.

# %%
import time
import timeit

import arviz_stats as azs
import numpy as np
import nutpie
import pymc as pm

import compare
from analytic import GaussianProcess, LinearModel, bases, kernels
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(0)
x, y = rng.normal(size=(100, 19)), rng.normal(size=100)
linear = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)
exact = linear.condition(x, y).weights
closed_form_seconds = min(timeit.repeat(lambda: linear.condition(x, y).weights.sd, number=1))

start = time.perf_counter()
with pm.Model() as model:
    w = pm.Normal("w", mu=0, sigma=1, shape=20)
    pm.Normal("y", mu=linear.basis(x) @ w, sigma=1, observed=y)
    trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)
whole_seconds = time.perf_counter() - start

beside(azs.summary(trace, var_names=["w"], round_to="none")[:3], exact.mean[:3], exact.sd[:3])  # The first three.

# %% [markdown]
# `pm.sample` compiles the model each time that it is called. To time the sampling alone, we take its two steps
# ourselves: compile once with nutpie, then sample for longer and longer.

# %%
compiled = nutpie.compile_pymc_model(model)
times, errors = [], []
for draws in (100, 400, 1600, 6400, 25_600):
    start = time.perf_counter()
    trace = nutpie.sample(compiled, draws=draws, chains=4, seed=draws, progress_bar=False)
    times.append(time.perf_counter() - start)
    misses = (trace.posterior["w"].values.mean(axis=(0, 1)) - exact.mean) / exact.sd
    errors.append(np.sqrt(np.mean(misses**2)))

# %%
figure, ax = panels()
ax.loglog(times, errors, "o-", color=plots.SAMPLED, label="NUTS, after compiling")
ax.axvline(closed_form_seconds, color=plots.EXACT, linewidth=2, label="closed form")
ax.set(xlabel="seconds", ylabel="typical error of a mean, in sds", ylim=(0.001, 0.1))
show(
    figure,
    "Each run of NUTS has four times the draws of the last, which on average halves the error. The shortest runs are "
    "mostly warm-up. The closed form has only rounding error, so its line marks the time alone.",
)

# %%
say(f"""
The closed form took {1000 * closed_form_seconds:.2f} ms. `pm.sample` took {whole_seconds:.1f} s for 4,000 draws,
compiling included. The longest run took {times[-1]:.1f} s after compiling, and reached {errors[-1]:.4f} sd. What that
time buys is freedom to change the model: in lesson 10, NUTS took the Student-t likelihood that has no closed form.
""")

# %% [markdown]
# ## The cubic wall
#
# A Gaussian process on $N$ rows needs $C^{-1} y$, where $C = K + \sigma^2 I$ is $N \times N$. No inverse is formed. The
# *Cholesky factorisation* writes $C = LL^\top$ with $L$ triangular, and triangular systems are quick to solve. But
# finding $L$ takes $N^3/3$ operations, and $C$ has $N^2$ entries to store. We call this the *dense* solver.
#
# With one input there is a way round. Under the Matérn 1/2 kernel, with amplitude $a$ and lengthscale $\ell$, values a
# distance $\Delta$ apart have the correlation $\rho = e^{-\Delta/\ell}$. Given $f(x)$, the next value is
#
# $$f(x + \Delta) \sim \mathcal{N}(\rho f(x),\ a^2 (1 - \rho^2)),$$
#
# whatever came before $x$. A process that forgets its past like this is called *Markov*. For evenly spaced inputs PyMC
# has it as `pm.AR`, an *autoregression*. The model below has no kernel in it, yet its posterior should be the GP's.

# %%
inputs = np.arange(30) / 4
targets = np.sin(inputs) + rng.normal(0, 0.3, 30)
gp = GaussianProcess(kernel=kernels.Matern12(lengthscale=2.0), noise_sd=0.3)  # The amplitude is 1.
dense = gp.replace(solver="dense").condition(inputs, targets).function(inputs)

rho = np.exp(-0.25 / 2.0)
with pm.Model() as markov:
    f = pm.AR("f", rho=[rho], sigma=np.sqrt(1 - rho**2), init_dist=pm.Normal.dist(0, 1), shape=30)
    pm.Normal("y", mu=f, sigma=0.3, observed=targets)
    trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

summary = azs.summary(trace, var_names=["f"], round_to="none")
beside(summary[::10], dense.mean[::10], dense.sd[::10])  # Every tenth value.

# %% [markdown]
# Any evidence splits into predictions of each row from those before it:
#
# $$\log p(y) = \sum_n \log p(y_n \mid y_1, \ldots, y_{n-1}).$$
#
# For a Markov process each term is cheap. Carry a Gaussian belief about the current value alone. Move it along by
# $\Delta$, and condition it on the next row by lesson 3's update. That is a *Kalman filter*, and its time is linear in
# $N$. Nothing is approximated. The smoother Matérn kernels work too, by carrying a derivative or two as well.
#
# In `analytic` the filter is the solver `"state_space"`. One check ties the three together: the dense solver's
# posterior, the filter's evidence and PyMC's autoregression.

# %%
filtered = gp.replace(solver="state_space").log_evidence(inputs, targets)
compare.check_posterior({"f": dense}, markov, log_evidence=filtered, sample=False)

# %% [markdown]
# Now time the evidence as the rows grow, by both solvers, and by the weight-space view of a model with twenty bumps.

# %%
inputs = np.sort(rng.uniform(0, 1000, 1_000_000))
targets = np.sin(inputs) + rng.normal(0, 0.3, len(inputs))
bumps = bases.Gaussian(centers=np.linspace(0, 1000, 20), width=50)


def seconds_for(model, rows):
    every = len(inputs) // rows
    return min(timeit.repeat(lambda: model.log_evidence(inputs[::every], targets[::every]), number=1, repeat=3))


few, many = [250, 500, 1000, 2000, 4000], [250, 2000, 20_000, 200_000, 1_000_000]
seconds = {
    "dense GP": {rows: seconds_for(gp.replace(solver="dense"), rows) for rows in few},
    "twenty bumps": {rows: seconds_for(linear.replace(basis=bumps), rows) for rows in many},
    "Kalman filter": {rows: seconds_for(gp.replace(solver="state_space"), rows) for rows in many},
}

# %%
figure, ax = panels()
for (name, measured), marker in zip(seconds.items(), "os^", strict=True):
    ax.loglog(list(measured), list(measured.values()), marker=marker, label=name)
ax.set(xlabel="rows", ylabel="seconds for the evidence")
show(
    figure,
    "On log axes a power of N is a line with that power as its slope. As N grows, the dense solver's slope "
    "tends to three, and the others' to one.",
)

# %%
say(f"""
The dense solver took {seconds["dense GP"][4000]:.2f} s for 4,000 rows. The filter took
{seconds["Kalman filter"][1_000_000]:.2f} s for a million. For other kernels, or several inputs, `analytic` has
`InducingPointGP` and `HilbertGP`. They approximate the kernel by a limited number of basis functions, and so get the
weight-space view's cost.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Estimate the dense solver's time and memory for a million rows.",
    f"""
    Multiply the time for 4,000 rows by 250³, which gives up to {seconds["dense GP"][4000] * 250**3 / 86400:,.0f} days.
    The matrix has $10^{{12}}$ entries of 8 bytes, which is 8 TB.
    """,
)

# %%
exercise(
    "How long would NUTS need on the linear model to reach an error of a millionth of an sd?",
    f"""
    Multiply the longest run's time by the square of the ratio of the errors: about
    {times[-1] * (errors[-1] / 1e-6) ** 2 / 86400:,.0f} days.
    """,
)
