# %% [markdown]
# # Which method when
#
# **You will learn** to look at a model and choose between a closed form, quadrature, Gibbs sampling and NUTS.
#
# **You should know** lesson 10's quadrature, lesson 11's costs, and lesson 12's full conditionals and `derive`.
#
# ## Ask the model
#
# The choice turns on what is conjugate. Here are four models of a line, each a small change from the first, and what
# `compare.derive` finds in each.

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import special, stats

import compare
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(0)
x = np.linspace(0, 2, 20)
y = x - 0.5 + rng.normal(0, 0.8, 20)
Phi = np.column_stack([np.ones(20), x])

with pm.Model() as known_noise:
    w = pm.Normal("w", mu=0, sigma=2, shape=2)
    pm.Normal("y", mu=Phi @ w, sigma=0.8, observed=y)

compare.derive(known_noise)

# %% [markdown]
# The whole posterior is known: **use the closed form**. Now let the noise's sd be unknown, with a *log-normal* prior,
# which means that its log is Gaussian.

# %%
with pm.Model() as unknown_noise:
    w = pm.Normal("w", mu=0, sigma=2, shape=2)
    sigma = pm.LogNormal("sigma", mu=0, sigma=1)
    pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)

compare.derive(unknown_noise)

# %% [markdown]
# One number spoils the conjugacy, and given that number the rest has a closed form: **use quadrature** over it. Next,
# give each row a noise precision of its own, as lesson 12 did.

# %%
with pm.Model() as noise_by_row:
    w = pm.Normal("w", mu=0, sigma=2, shape=2)
    precision = pm.Gamma("precision", alpha=2, beta=1, shape=20)
    pm.Normal("y", mu=Phi @ w, tau=precision, observed=y)

compare.derive(noise_by_row)

# %% [markdown]
# Twenty precisions are too many for a grid, but every variable has a known conditional: **Gibbs sampling** is open to
# us. Last, suppose that we learn only whether each target is positive. *Logistic regression* says that it is, with
# probability $1/(1 + e^{-f})$, where $f$ is the line's value.

# %%
is_positive = (y > 0).astype(int)
with pm.Model() as logistic:
    w = pm.Normal("w", mu=0, sigma=2, shape=2)
    pm.Bernoulli("is_positive", logit_p=Phi @ w, observed=is_positive)

compare.derive(logistic)

# %% [markdown]
# Nothing is conjugate, so a grid would need a dimension for every weight. But the log joint is smooth: **use NUTS**,
# which would serve for two hundred weights too. Since we have only two, a grid can check it, and fills the table's
# exact columns.

# %%
with logistic:
    trace = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)


def log_joint(w):
    log_likelihood = stats.bernoulli.logpmf(is_positive, special.expit(w @ Phi.T)).sum(axis=-1)
    return stats.norm.logpdf(w, 0, 2).sum(axis=-1) + log_likelihood


span = np.linspace(-8, 8, 100)
nodes = np.stack(np.meshgrid(span, span), axis=-1).reshape(-1, 2)
shares = special.softmax(log_joint(nodes))
mean = shares @ nodes
sd = np.sqrt(shares @ (nodes - mean) ** 2)
beside(azs.summary(trace, var_names=["w"], round_to="none"), mean, sd)

# %%
figure, ax = panels(height=3.6)
intercepts, slopes = np.linspace(mean - 4.5 * sd, mean + 4.5 * sd, 100).T
plots.surface(intercepts, slopes, log_joint, ax)
some = trace.posterior["w"].values[:, ::10].reshape(-1, 2)
plots.data(*some.T, ax, color=plots.SAMPLED, markersize=2, label="NUTS draws").set(xlabel="intercept", ylabel="slope")
show(figure, "The logistic regression's posterior on a grid, shaded, under the draws.")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "A Gaussian process on 500 rows has Gaussian noise, and priors on its amplitude and its lengthscale. Which method?",
    """
    Quadrature. Given those two numbers the function's 500 values integrate out, so the grid has two dimensions. With a
    lengthscale for each of ten inputs, still integrate the function out, and give NUTS the hyperparameters alone.
    PyMC's `pm.gp.Marginal` does that.
    """,
)

# %%
exercise(
    "Each of 1,000 rows comes from one of three Gaussians with unknown means, and you do not know which. Which method?",
    """
    Each row's unknown group is *discrete*: it has no gradient, so NUTS cannot move it. Gibbs sampling can. Given the
    groups, each mean is conjugate; given the means, each group is a choice among three. Or sum the groups out of the
    likelihood, as `pm.NormalMixture` does, and give NUTS what is left.
    """,
)

# %% [markdown]
# ## The choice
#
# Go down the list, and take the first that fits.
#
# 1. **A closed form**, when the prior is conjugate for all the unknowns together. It is right to rounding, is by far
#    the fastest, and gives the evidence. Check it with `check_posterior`. Do not bend a model to get one: lesson 10's
#    Gaussian line was exact, and missed the slope.
# 2. **Quadrature**, when about three unknowns or fewer are left after the conjugate ones integrate out. It has no Monte
#    Carlo error, and gives the evidence too. Make sure that the grid covers the posterior, and that a finer one changes
#    nothing.
# 3. **Gibbs sampling**, when every variable has a known conditional, *and* you have a reason to write a sampler:
#    unknowns that are whole numbers or labels, which NUTS cannot move, or a model that you will fit many times. It
#    crawls when the variables that it draws in turn are strongly correlated. Check it with `check_conditionals` and
#    `check_step`.
# 4. **NUTS**, for any other model with continuous unknowns, and for any model that you are still changing. It asks for
#    no derivation, and gives no evidence. Read R-hat, the ESS and the divergences before you read anything else.
