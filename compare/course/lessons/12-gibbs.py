# %% [markdown]
# # Conditional conjugacy and Gibbs sampling
#
# **You will learn** how a model with no closed form can still be conjugate one part at a time, how to make a sampler
# out of that, how to check its algebra and its code, and how it fares against NUTS.
#
# **You should know** lesson 3's posterior, lesson 8's ESS, and lesson 10's gamma distribution and robust line.
#
# ## Conjugate in parts
#
# Lesson 10's line with Student-t noise had no square to complete. But by lesson 7, a Student-t is a Gaussian whose
# variance is an inverse gamma, which is to say that its precision is a gamma. So, for a t with $\nu$ degrees of freedom
# and scale $\sigma$, give each row $n$ an unknown *trust* $u_n$, which multiplies its precision:
#
# $$u_n \sim \text{Gamma}(\nu/2,\ \nu/2),$$
#
# $$y_n \sim \mathcal{N}(\phi(x_n)^\top w,\ \sigma^2/u_n).$$
#
# The gamma's arguments are its shape and its rate. The weights keep their prior, $\mathcal{N}(0, s^2 I)$. Averaging
# over $u_n$ gives back the t, so $w$ has the same posterior as in lesson 10. We have added twenty unknowns, and it will
# make things easier.

# %%
import time

import arviz_base as azb
import arviz_stats as azs
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from scipy import stats

import compare
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
N, nu, sigma, s = 20, 3.0, 0.2, 5.0
x = np.linspace(0, 1, N)
y = 1 + 2 * x + np.random.default_rng(0).normal(0, sigma, N)
y[[16, 18]] -= 3  # Lesson 10's data.
Phi = np.column_stack([np.ones(N), x])

with pm.Model() as model:
    w = pm.Normal("w", mu=0, sigma=s, shape=2)
    u = pm.Gamma("u", alpha=nu / 2, beta=nu / 2, shape=N)
    pm.Normal("y", mu=Phi @ w, tau=u / sigma**2, observed=y)

# %% [markdown]
# A variable's *full conditional* is its distribution given the data and all the other variables. To find it, keep the
# terms of the log joint that contain that variable, and treat everything else as a constant.
#
# **The weights, given the trusts.** This is lesson 3 with a known precision for each row. With $U$ for the diagonal
# matrix of the $u_n$, the conditional is $\mathcal{N}(m, S)$:
#
# $$S^{-1} = I/s^2 + \Phi^\top U \Phi/\sigma^2,$$
#
# $$m = S\, \Phi^\top U y/\sigma^2.$$
#
# **The trusts, given the weights.** Write $r_n$ for the residual $y_n - \phi(x_n)^\top w$. The prior of $u_n$ is
# proportional to $u_n^{\nu/2 - 1} e^{-\nu u_n/2}$, and its row's likelihood to $u_n^{1/2} e^{-u_n r_n^2/(2\sigma^2)}$.
# The exponents add, as in lesson 1, so independently for each row,
#
# $$u_n \sim \text{Gamma}\left(\frac{\nu + 1}{2},\ \frac{\nu + r_n^2/\sigma^2}{2}\right).$$
#
# Each conditional is in its prior's family, though the joint posterior is in none. This is *conditional conjugacy*.


# %%
def weights_given(u, y):
    """The Gaussian's mean and covariance."""
    S = np.linalg.inv(np.eye(2) / s**2 + (Phi.T * u) @ Phi / sigma**2)
    return S @ Phi.T @ (u * y) / sigma**2, S


def trusts_given(w, y):
    """The gammas' shape and scales. SciPy and NumPy both take a scale, which is one over the rate."""
    residuals = y - Phi @ w
    return (nu + 1) / 2, 2 / (nu + residuals**2 / sigma**2)


# %% [markdown]
# ## The sampler
#
# Suppose that $(w, u)$ is a draw from the posterior. Replace $u$ by a fresh draw from its conditional, and the pair is
# still a draw from the posterior. The same goes for $w$. A *Gibbs sampler* does both in turn, which is one *sweep*, and
# repeats. It is MCMC with no gradient and nothing to tune. It does need a warm-up, to forget where it started.


# %%
def sweep(parameters, y, rng):
    u = rng.gamma(*trusts_given(parameters["w"], y))
    mean, cov = weights_given(u, y)
    w = mean + np.linalg.cholesky(cov) @ rng.normal(size=2)
    return {"w": w, "u": u}


# %% [markdown]
# ## Check the algebra
#
# Lesson 1's identity holds for conditionals too. The log joint less a right conditional's log density does not vary
# with that conditional's own variable, whatever the others are. `check_conditionals` tests this at many settings of the
# others. It takes a function for each variable, whose arguments name the variables that it depends on.


# %%
def gamma(shape, scale):
    return stats.gamma(shape, scale=scale)


conditionals = {
    "w": lambda u: stats.multivariate_normal(*weights_given(u, y)),
    "u": lambda w: gamma(*trusts_given(w, y)),
}
compare.check_conditionals(conditionals, model)

# %% [markdown]
# An easy slip is to forget the factor $u_n^{1/2}$ in front of the Gaussian, which leaves the shape at $\nu/2$.

# %%
compare.check_conditionals({"u": lambda w: gamma(nu / 2, trusts_given(w, y)[1])}, model)

# %% [markdown]
# ## Or read them off
#
# A gamma's log density is a multiple of $\log u$ plus a multiple of $u$, and other families have signatures of their
# own. `compare.derive` looks for these in the log joint. It finds which variables have a known conditional, and gives
# that conditional's numbers, though not its formula. `MvNormal` is its name for a Gaussian in several dimensions.

# %%
found = compare.derive(model)
found

# %% [markdown]
# Its numbers match ours. Here are the first three trusts' conditional means, at one value of the weights.

# %%
somewhere = np.array([1.0, 2.0])
print("derived:", found.conditionals["u"](w=somewhere).mean()[:3])
print("by hand:", conditionals["u"](w=somewhere).mean()[:3])

# %% [markdown]
# ## Check the code
#
# Right formulas can still be coded wrongly, and we have no closed form to hold the draws against. But we can make an
# exact draw from *some* posterior: draw the parameters from the prior, and then data given them. Those parameters are a
# draw from the posterior for those data, so after a right sweep they still are. `check_step` makes thousands of such
# pairs, sweeps each, and tests that their distribution has not changed.


# %%
def simulate(rng):
    w, u = rng.normal(0, s, 2), rng.gamma(nu / 2, 2 / nu, N)
    return {"w": w, "u": u}, rng.normal(Phi @ w, sigma / np.sqrt(u))


compare.check_step(simulate, sweep)

# %% [markdown]
# Here is a sweep that draws the new weights given the *old* trusts, but returns the new trusts. Each line uses a
# right conditional, so no check of the algebra could object. Nor could a table of means and sds: each variable keeps
# its right distribution, and only the tie between the two is lost. Given the trusts, the weights now vary too much.


# %%
def stale_sweep(parameters, y, rng):
    u = rng.gamma(*trusts_given(parameters["w"], y))
    mean, cov = weights_given(parameters["u"], y)
    w = mean + np.linalg.cholesky(cov) @ rng.normal(size=2)
    return {"w": w, "u": u}


compare.check_step(simulate, stale_sweep)

# %% [markdown]
# ## Run it
#
# `azb.from_dict` turns our own chains into a trace that ArviZ reads like any other. We set NUTS on the same model
# beside it. Both should find lesson 10's robust line.


# %%
def gibbs(draws, tune=200, chains=4):
    rng = np.random.default_rng(1)
    kept = {"w": np.empty((chains, draws, 2)), "u": np.empty((chains, draws, N))}
    for chain in range(chains):
        parameters = {"w": rng.normal(0, 1, 2)}
        for _ in range(tune):
            parameters = sweep(parameters, y, rng)
        for draw in range(draws):
            parameters = sweep(parameters, y, rng)
            kept["w"][chain, draw], kept["u"][chain, draw] = parameters["w"], parameters["u"]
    return azb.from_dict({"posterior": kept})


gibbs_trace = gibbs(draws=2000)
with model:
    nuts_trace = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

traces = {"Gibbs": gibbs_trace, "NUTS": nuts_trace}
summaries = {name: azs.summary(trace, var_names=["w"], round_to="none") for name, trace in traces.items()}
beside(pd.concat(summary.add_prefix(f"{name}: ", axis=0) for name, summary in summaries.items()))

# %%
figure, ax = panels(height=3.0)
trusts = {name: trace.posterior["u"].mean(("chain", "draw")) for name, trace in traces.items()}
ax.plot(x, trusts["Gibbs"], "o", color=plots.EXACT, fillstyle="none", markersize=8, label="Gibbs")
ax.plot(x, trusts["NUTS"], "x", color=plots.SAMPLED, label="NUTS")
ax.set(xlabel="x", ylabel="posterior mean of the trust, u", ylim=(-0.05, None))
show(figure, "Both samplers give the two spoiled rows almost no trust, which is how the robust line ignores them.")

# %% [markdown]
# ## The race
#
# Draws a second is the wrong score, since draws differ in worth. Count *effective* draws a second, for whichever weight
# has fewer. NUTS has no need of the trusts, so in fairness it also runs on lesson 10's Student-t model. The clock is
# processor time, so that running chains side by side earns nothing. It includes the warm-up.

# %%
with pm.Model() as student:
    w = pm.Normal("w", mu=0, sigma=s, shape=2)
    pm.StudentT("y", nu=nu, mu=Phi @ w, sigma=sigma, observed=y)


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def score(trace, sampling, compiling=0.0):
    ess = azs.summary(trace, var_names=["w"], round_to="none")["ess_bulk"].min()
    rates = {"ESS a second": round(ess / sampling), "with compiling": round(ess / (sampling + compiling))}
    return {"ESS": round(ess), "seconds": round(sampling, 2), **rates}


scores = {"Gibbs": score(*timed(gibbs, draws=5000))}
for name, contestant in {"NUTS, with trusts": model, "NUTS, Student-t": student}.items():
    compiled, compiling = timed(nutpie.compile_pymc_model, contestant)
    trace, sampling = timed(nutpie.sample, compiled, draws=5000, chains=4, seed=1, progress_bar=False)
    scores[name] = score(trace, sampling, compiling)

race = pd.DataFrame.from_dict(scores, orient="index")
race

# %%
say(f"""
Each took 20,000 draws. On this machine the most effective draws a second came from
**{race["ESS a second"].idxmax()}**, and with compiling counted, from **{race["with compiling"].idxmax()}**. Mind what
is being raced: our sweep is plain Python, where NUTS is compiled code. And Gibbs needed a derivation, which the next
change to the model may undo.
""")

# %% [markdown]
# ## Exercises

# %%
with pm.Model() as unknown_noise:
    w = pm.Normal("w", mu=0, sigma=s, shape=2)
    u = pm.Gamma("u", alpha=nu / 2, beta=nu / 2, shape=N)
    beta = pm.Gamma("beta", alpha=2, beta=0.1)
    pm.Normal("y", mu=Phi @ w, tau=beta * u, observed=y)

# %%
exercise(
    "The model above gives the noise's precision $β = 1/σ^2$ a gamma prior, with shape 2 and rate 0.1. Find its full "
    "conditional, and check it.",
    """
    Each row contributes $β^{1/2} e^{-β u_n r_n^2/2}$. So it is a gamma with shape $2 + N/2$ and rate
    $0.1 + \\sum_n u_n r_n^2/2$.

    ```python
    claim = {"beta": lambda w, u: gamma(2 + N / 2, 1 / (0.1 + u @ (y - Phi @ w) ** 2 / 2))}
    compare.check_conditionals(claim, unknown_noise)
    ```
    """,
)

# %%
correlation = np.corrcoef(gibbs_trace.posterior["w"].values.reshape(-1, 2).T)[0, 1]
exercise(
    "We drew the intercept and the slope together, as one *block*. What would drawing them one at a time cost?",
    f"""
    Given the other, each can move only a little, so the chain zigzags. For two Gaussians with correlation $c$,
    successive draws have the autocorrelation $c^2$, and each is worth $(1 - c^2)/(1 + c^2)$ of an independent one. Here
    $c$ is {correlation:.2f}, which gives {(1 - correlation**2) / (1 + correlation**2):.2f}. Put strongly correlated
    variables in one block.
    """,
)
