# %% [markdown]
# # One conjugate pair
#
# **You will learn** what makes a prior conjugate, how to derive a posterior in three lines, and two ways to have
# PyMC check your answer.
#
# ## By hand
#
# A coin lands heads with an unknown probability $p$. We see $k$ heads in $n$ tosses, which has the likelihood
#
# $$P(k \mid p) = \binom{n}{k} p^k (1-p)^{n-k}.$$
#
# As a function of $p$, that is a power of $p$ times a power of $1-p$. So choose a prior of the same form, the beta
# distribution:
#
# $$P(p) = \frac{p^{a-1} (1-p)^{b-1}}{B(a, b)}.$$
#
# Bayes' rule multiplies the two, and the exponents add:
#
# $$P(p \mid k) \propto p^{a+k-1} (1-p)^{b+n-k-1}.$$
#
# We recognise $\text{Beta}(a+k,\ b+n-k)$ without doing an integral. A prior is *conjugate* when the posterior stays
# in its family like this. Every proper prior has a posterior; conjugacy only gives it a closed form.
#
# The constant that we dropped is the *evidence*, the probability of the data:
#
# $$P(k) = \binom{n}{k} \frac{B(a+k,\ b+n-k)}{B(a, b)}.$$

# %%
import numpy as np
import pymc as pm
from scipy import stats

import compare
from analytic import pairs
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
a, b, n, k = 2, 2, 16, 5
prior = pairs.BetaBinomial(alpha=a, beta=b, trials=n)
posterior = prior.condition([k]).parameters["p"]

# %%
say(f"""
With {k} heads in {n} tosses and a Beta({a}, {b}) prior, the posterior is Beta({a + k}, {b + n - k}). Its mean,
{posterior.mean():.3f}, lies between the prior's {a / (a + b):.3f} and the data's {k / n:.3f}.
""")

# %% [markdown]
# ## By NUTS
#
# PyMC is told the prior and the likelihood, and nothing about conjugacy. Its sampler, NUTS, uses only the log of
# their product and its gradient.

# %%
with pm.Model() as model:
    pm.Binomial("k", n, pm.Beta("p", a, b), observed=k)

report = compare.check_posterior({"p": posterior}, model, log_evidence=prior.log_evidence([k]))
print(report)

# %%
figure, ax = panels()
plots.density(posterior, report.draws.posterior["p"], ax, label="exact posterior")
grid = np.linspace(0, 1, 200)
ax.plot(grid, prior.parameters["p"].pdf(grid), color=plots.GUIDE, linestyle="--", label="prior")
ax.set_xlabel("probability of heads, p")
show(figure, "The histogram of NUTS draws fills the curve that we derived.")

# %% [markdown]
# ## A check without sampling
#
# Take logs in Bayes' rule:
#
# $$\log P(k \mid p) + \log P(p) - \log P(p \mid k) = \log P(k).$$
#
# The right side does not depend on $p$. So PyMC's log joint less our log posterior must be the same number at every
# $p$, and that number is the log evidence. This is the *identity* in the report. It has no Monte Carlo error, so it
# sees slips far too small for draws, such as this one:

# %%
compare.check_posterior({"p": stats.beta(a + k, b + n - k + 0.01)}, model, sample=False)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is the probability that the next toss lands heads?",
    f"""
    Average $p$ over the posterior: $(a+k)/(a+b+n)$, which is
    {prior.condition([k]).replace(trials=1).predictive().pmf(1):.3f}. The prior acts as $a+b$ earlier tosses.
    """,
)

# %%
exercise(
    "Counts 3, 5 and 2 are Poisson with a rate whose prior is a gamma with shape 2 and rate 1. Find the posterior.",
    f"""
    The likelihood is proportional to $λ^S e^{{-Nλ}}$, where $S$ is the sum of the $N$ counts, and the prior has the
    same form. So add $S$ to the shape and $N$ to the rate:
    `{pairs.GammaPoisson(shape=2, rate=1).condition([3, 5, 2])}`.
    SciPy wants a *scale*, which is one over that rate.
    """,
)
