# %% [markdown]
# # Prediction and false confidence
#
# **You will learn** to turn a posterior over weights into a prediction, to tell the function from a new observation,
# and where a model made of bumps is sure of itself for no reason.
#
# **You should know** lesson 3: with prior precision $\alpha$ and noise precision $\beta$, the weights' posterior after
# $N$ rows is $\mathcal{N}(m_N, S_N)$.
#
# ## The predictive distribution
#
# Take a new input $x$, and write $\phi$ for $\phi(x)$. The function's value there, $f = \phi^\top w$, is linear in the
# Gaussian $w$. So it is Gaussian too:
#
# $$f \sim \mathcal{N}(\phi^\top m_N,\ \phi^\top S_N \phi).$$
#
# A new observation adds independent noise, and independent variances add. This is the *predictive distribution*:
#
# $$y \sim \mathcal{N}\left(\phi^\top m_N,\ \frac{1}{\beta} + \phi^\top S_N \phi\right).$$
#
# Each row adds to $S_N^{-1}$, so the variance's second term never grows as rows arrive. It tends to zero only in the
# directions of $w$ that the rows inform. The first term stays, however much data there is.
#
# In `analytic` these two distributions are a posterior's `function` and `predictive`. Our basis is a constant and nine
# bumps between 0 and 1.

# %%
import logging

import arviz_stats as azs
import numpy as np
import pymc as pm

from analytic import LinearModel, bases
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(3)
alpha, beta = 2.0, 25.0
x = rng.uniform(0, 1, 25)
y = np.sin(2 * np.pi * x) + rng.normal(0, beta**-0.5, 25)
grid = np.linspace(-0.8, 1.8, 131).round(2)

bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
prior = LinearModel.from_precisions(basis=bumps, alpha=alpha, beta=beta)
posteriors = {count: prior.condition(x[:count], y[:count]) for count in (1, 2, 4, 25)}

# %% [markdown]
# ## Predicting in PyMC
#
# With draws, prediction needs no formula: for each draw of $w$, compute $f$ and add fresh noise. Sample the model
# first. Then add the quantities to predict, and `pm.sample_posterior_predictive` fills them in, once for each draw.

# %%
logging.getLogger("pymc").setLevel(logging.WARNING)  # Or each prediction announces itself.


def predict(x, y):
    with pm.Model(coords={"x": grid}):
        w = pm.Normal("w", mu=0, tau=alpha, shape=10)
        pm.Normal("y", mu=bumps(x) @ w, tau=beta, observed=y)
        trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

        f = pm.Deterministic("f", bumps(grid) @ w, dims="x")
        pm.Normal("y_new", mu=f, tau=beta, dims="x")
        return pm.sample_posterior_predictive(trace, var_names=["f", "y_new"], random_seed=1, progressbar=False)


predicted = {count: predict(x[:count], y[:count]) for count in posteriors}

# %% [markdown]
# Here is the prediction at $x = 0.5$ from all 25 rows. The function and a new observation have the same mean, and the
# observation has the larger sd.

# %%
summary = azs.summary(predicted[25], group="posterior_predictive", coords={"x": [0.5]}, round_to="none")
f, y_new = posteriors[25].function([0.5]), posteriors[25].predictive([0.5])
beside(summary.loc[["f[0.5]", "y_new[0.5]"]], [f.mean[0], y_new.mean[0]], [f.sd[0], y_new.sd[0]])

# %%
inside = grid[(grid >= 0) & (grid <= 1)]
figure, axes = panels(2, 2, height=5.2, sharex=True, sharey=True)
for ax, (count, posterior) in zip(axes.flat, posteriors.items(), strict=True):
    draws = predicted[count].posterior_predictive
    plots.band(inside, posterior.function(inside), posterior.predictive(inside), ax)
    plots.sampled_band(inside, draws["f"].sel(x=inside), draws["y_new"].sel(x=inside), ax)
    plots.data(x[:count], y[:count], ax).set(title=f"N = {count}", xlabel="x", ylabel="y")
    ax.label_outer()
show(
    figure,
    "Each band holds 95% of its distribution at each x, and pinches near the data. The shading comes from the "
    "formulas, and the broken lines from PyMC's draws. After Bishop's Figure 3.8.",
)

# %% [markdown]
# A band shows each input on its own. To see how the values at different inputs move together, draw weights from the
# *posterior* and plot the function that each draw stands for.

# %%
figure, axes = panels(2, 2, height=4.8, sharex=True, sharey=True)
for ax, (count, posterior) in zip(axes.flat, posteriors.items(), strict=True):
    plots.curves(inside, posterior.function(inside).sample(4, rng), ax, label="exact draws")
    last_draws = predicted[count].posterior_predictive["f"].sel(x=inside).values[:, -1]
    plots.curves(inside, last_draws, ax, color=plots.SAMPLED, linestyle="--", label="NUTS draws")
    plots.data(x[:count], y[:count], ax).set(title=f"N = {count}", xlabel="x", ylabel="f(x)")
    ax.label_outer()
show(figure, "Four functions from each method. All pass near the data, and part elsewhere. After Bishop's Figure 3.9.")

# %% [markdown]
# ## False confidence
#
# Far from the data we should know about as little as we did before we saw any. But far from their centres all the
# bumps are zero, whatever their weights. Only the constant is left. So the function's variance levels off at that of
# the constant's weight, the intercept, and a new observation adds only $1/\beta$ to it.

# %%
posterior, draws = posteriors[25], predicted[25].posterior_predictive
figure, ax = panels(height=3.8)
plots.band(grid, posterior.function(grid), posterior.predictive(grid), ax)
plots.sampled_band(grid, draws["f"], draws["y_new"], ax)
ax.plot(grid, np.sin(2 * np.pi * grid), color=plots.GUIDE, label="truth")
plots.data(x, y, ax).set(xlabel="x", ylabel="y")
show(figure, "The bands widen where the data end, but soon stop widening, and the truth leaves them.")

# %%
say(f"""
Among the data, at x = 0.5, the function's sd is {posterior.function([0.5]).sd[0]:.2f}; before any data it was
{prior.function([0.5]).sd[0]:.2f}. At x = 10, where we have seen nothing, it is only
{posterior.function([10.0]).sd[0]:.2f}, which is the intercept's sd. PyMC is just as sure, because the fault is in the
model that both methods were given. Agreement shows that a model was computed rightly, not that it is the right model.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Drop the constant from the basis. What is the sd of a new observation at x = 10?",
    f"""
    Only the noise remains:
    {prior.replace(basis=bumps.replace(intercept=False)).condition(x, y).predictive([10.0]).sd[0]:.3f}.
    The model claims to know the function exactly where it has seen nothing.
    """,
)

# %%
before = prior.function([0.2, 0.8]).sd
after = prior.condition(np.full(10_000, 0.2), np.zeros(10_000)).function([0.2, 0.8]).sd
exercise(
    "Starting from the prior, you take 10,000 rows, all at x = 0.2. How does the function's sd change at 0.2 and 0.8?",
    f"""
    At 0.2 it falls from {before[0]:.3f} to {after[0]:.3f}, but at 0.8 only from {before[1]:.3f} to {after[1]:.3f}.
    The rows inform one direction only, that of φ(0.2). The targets do not matter, since $S_N$ does not contain them.
    """,
)
