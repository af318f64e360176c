# %% [markdown]
# # One conjugate pair
#
# **You will learn** what makes a prior conjugate, how to derive a posterior in three lines, how to get the same
# posterior from PyMC by MCMC, and how to tell whether the two agree.
#
# **You should know** Bayes' rule: the posterior is proportional to the prior times the likelihood.
#
# ## By hand
#
# A coin lands heads with an unknown probability $p$. We see $k$ heads in $n$ tosses, which has the likelihood
#
# $$P(k \mid p) = \binom{n}{k} p^k (1-p)^{n-k}.$$
#
# As a function of $p$, that is a power of $p$ times a power of $1-p$. So choose a prior of the same form. This is the
# beta distribution, $\text{Beta}(a, b)$, with two positive numbers $a$ and $b$ that we pick:
#
# $$P(p) = \frac{p^{a-1} (1-p)^{b-1}}{B(a, b)}.$$
#
# The *beta function* $B(a, b)$ is the integral of the numerator from 0 to 1, so the density integrates to one. Bayes'
# rule multiplies prior and likelihood, and the exponents add:
#
# $$P(p \mid k) \propto p^{a+k-1} (1-p)^{b+n-k-1}.$$
#
# We recognise $\text{Beta}(a+k,\ b+n-k)$ without doing an integral. A prior is *conjugate* when the posterior stays
# in its family like this. Any other prior distribution has a posterior too. What conjugacy adds is a *closed form*: a
# formula for it.
#
# The sign $\propto$ let us drop constants. One of them, the divisor in Bayes' rule, is the *evidence*: the probability
# of the data, averaged over the prior. Putting the constants back gives
#
# $$P(k) = \binom{n}{k} \frac{B(a+k,\ b+n-k)}{B(a, b)}.$$
#
# The package `analytic` holds closed forms like these. Its `condition` turns a prior into a posterior.

# %%
import arviz_plots as azp
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import stats

import compare
from analytic import pairs
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
a, b, n, k = 2, 2, 16, 5
prior = pairs.BetaBinomial(alpha=a, beta=b, trials=n)
posterior = prior.condition([k]).parameters["p"]

# %%
say(f"""
With {k} heads in {n} tosses and a Beta({a}, {b}) prior, the posterior is Beta({a + k}, {b + n - k}). Its mean,
{posterior.mean():.3f}, lies between the prior's {a / (a + b):.3f} and the data's {k / n:.3f}. Its standard deviation
(sd) is {posterior.std():.3f}.
""")

# %% [markdown]
# ## By MCMC
#
# Most models have no closed form. *Markov chain Monte Carlo* (MCMC) does without one. It takes a random walk over the
# values of $p$, built so that in the long run it visits each value in proportion to its posterior density. One walk is
# a *chain*, and each value that it records is a *draw*. An average over the draws estimates the posterior's average.
#
# The walk needs only the *log joint*, the log of prior times likelihood. A PyMC model states that, a line for each
# variable. Marking a variable `observed` makes it the data. Nothing here mentions conjugacy.

# %%
with pm.Model() as model:
    p = pm.Beta("p", alpha=a, beta=b)
    pm.Binomial("k", n=n, p=p, observed=k)

# %% [markdown]
# `pm.sample` runs the chains. Its method is *NUTS*, the No-U-Turn Sampler, which follows the gradient of the log joint
# to make long moves. It takes a few seconds, nearly all spent compiling the model.

# %%
with model:
    trace = pm.sample(draws=2000, tune=1000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

trace.posterior["p"].shape

# %% [markdown]
# | Argument | Meaning |
# |---|---|
# | `draws` | How many draws each chain keeps; 1,000 if left out |
# | `tune` | The *warm-up*: early steps, later thrown away, in which a chain finds the posterior and its step size |
# | `chains` | Independent walks from different starts, so that we can see whether they end up alike |
# | `nuts_sampler` | Whose code runs NUTS. We name nutpie, a fast one, since PyMC 5 and 6 default to different ones |
# | `random_seed` | Makes the run repeatable |
# | `quiet` | Hides the progress bars and messages. Leave it out in your own work |
#
# ## Reading the draws
#
# The result, or *trace*, holds an array for each variable, with a row for each chain. ArviZ is the library that reads
# it: `azp` is its plots and `azs` its statistics. Look at the chains first.

# %% tags=["unfolded"]
size = {"figsize": (7.2, 2.6), "layout": "constrained"}
chains = azp.plot_trace(trace, var_names=["p"], backend="matplotlib", figure_kwargs=size)
show(chains.get_viz("figure"), "Four healthy chains, one colour each: a single band, with no drift or long pause.")

# %%
summary = azs.summary(trace, var_names=["p"], ci_prob=0.95, round_to="none")
summary.drop(columns=["ess_tail", "mcse_sd"]).round(3)

# %% [markdown]
# | Column | Meaning |
# |---|---|
# | `mean`, `sd` | The draws' mean and sd, which estimate the posterior's |
# | `eti95_lb`, `eti95_ub` | The interval that holds 95% of the draws, with equal tails on either side |
# | `ess_bulk` | The *effective sample size* (ESS): how many independent draws these are worth. Ask for at least 400 |
# | `r_hat` | *R-hat* compares the chains with each other. It is 1 when they are alike; distrust a run above 1.01 |
# | `mcse_mean` | The *Monte Carlo standard error* (MCSE): how far the draws' mean typically is from the posterior's |
#
# NUTS also records each *divergence*, a move that it could not follow accurately. Divergences mean that part of the
# posterior may have been missed, so there should be none.

# %%
print("divergences:", int(trace.sample_stats["diverging"].sum()))

# %% [markdown]
# ## Do they agree?
#
# `beside` sets the exact mean and sd next to ArviZ's. The means should differ by no more than a few MCSE.

# %%
beside(summary, posterior.mean(), posterior.std())

# %%
figure, ax = panels()
plots.density(posterior, trace.posterior["p"], ax, label="exact posterior")
grid = np.linspace(0, 1, 200)
ax.plot(grid, prior.parameters["p"].pdf(grid), color=plots.GUIDE, linestyle="--", label="prior")
ax.set_xlabel("probability of heads, p")
show(figure, "The histogram of the draws fills the curve that we derived.")

# %% [markdown]
# There is a sharper test than draws. Take logs in Bayes' rule:
#
# $$\log P(k, p) - \log P(p \mid k) = \log P(k).$$
#
# The first term is the log joint, and the right side does not depend on $p$. So PyMC's log joint less our log
# posterior must be the same number at every $p$, and that number is the log evidence. We call this the *identity*.
#
# The package `compare` is the referee. Give `check_posterior` a *claim*, which is the distribution that you derived
# for each variable. It tests the identity, the evidence and the draws.

# %%
compare.check_posterior({"p": posterior}, model, draws=trace, log_evidence=prior.log_evidence([k]))

# %% [markdown]
# The identity needs no draws and has no Monte Carlo error. So it sees slips far too small for a histogram, such as a
# second parameter of 13.01 where 13 belongs:

# %%
compare.check_posterior({"p": stats.beta(7, 13.01)}, model, sample=False)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is the probability that the next toss lands heads? Find it by hand, and from the draws.",
    f"""
    Average $p$ over the posterior: $(a+k)/(a+b+n)$, which is {(a + k) / (a + b + n):.3f}. The prior acts as $a+b$
    earlier tosses. From the draws, `trace.posterior["p"].mean()` is {float(trace.posterior["p"].mean()):.3f}.
    """,
)

# %%
exercise(
    """
    Counts 3, 5 and 2 are Poisson with an unknown mean $λ$. Its prior is a gamma distribution, whose density is
    proportional to $λ^{a-1} e^{-bλ}$, with *shape* $a = 2$ and *rate* $b = 1$. Find the posterior, and write the model.
    """,
    f"""
    The likelihood is proportional to $λ^S e^{{-Nλ}}$, where $S$ is the sum of the $N$ counts, and the prior has the
    same form. So add $S$ to the shape and $N$ to the rate:
    `{pairs.GammaPoisson(shape=2, rate=1).condition([3, 5, 2])}`. SciPy wants a *scale*, which is one over the rate.

    ```python
    with pm.Model() as counts:
        mean = pm.Gamma("mean", alpha=2, beta=1)
        pm.Poisson("y", mu=mean, observed=[3, 5, 2])

    assert compare.check_posterior({{"mean": stats.gamma(12, scale=1 / 4)}}, counts)
    ```
    """,
)
