# %% [markdown]
# # The equivalent kernel
#
# **You will learn** that a linear model predicts by a weighted sum of its targets, that the coefficients of this sum
# are also a covariance, and when they add up to one.
#
# **You should know** lessons 3 and 4: the posterior $\mathcal{N}(m_N, S_N)$ under the precisions $\alpha$ and $\beta$,
# and the prediction $\phi(x)^\top m_N$.
#
# ## Predictions as weighted sums
#
# Take a prior with mean zero, so that $m_N = \beta S_N \Phi^\top y$. Since $\Phi^\top y = \sum_n \phi(x_n)\, y_n$, the
# predicted mean is
#
# $$\phi(x)^\top m_N = \sum_n k(x, x_n)\, y_n,$$
#
# where, for any two inputs $x$ and $x'$,
#
# $$k(x, x') = \beta\, \phi(x)^\top S_N\, \phi(x').$$
#
# This $k$ is the *equivalent kernel*. It says how much a target at $x'$ counts in the prediction at $x$. A prior mean
# other than zero would add a term that does not depend on $y$.
#
# We try three bases, each with a constant: Gaussian bumps; the powers $x, x^2, \ldots, x^{10}$; and *sigmoids*, the
# smooth steps $1/(1 + e^{-(x - c)/s})$ with centres $c$ and width $s$.

# %%
import arviz_stats as azs
import numpy as np
import pandas as pd
import pymc as pm

from analytic import LinearModel, bases, effective_parameters, equivalent_kernel
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
alpha, beta = 2.0, 25.0
x, centers = np.linspace(-1, 1, 101), np.linspace(-1, 1, 11)
families = {
    "Gaussian": bases.Gaussian(centers=centers, width=0.2),
    "polynomial": bases.Polynomial(degree=10),
    "sigmoid": bases.Sigmoid(centers=centers, width=0.1),
}
models = {name: LinearModel.from_precisions(basis=basis, alpha=alpha, beta=beta) for name, basis in families.items()}
kernel = equivalent_kernel(models["Gaussian"], x, at=x)

# %%
figure, (left, right) = panels(1, 2, height=3.3)
for row, color in zip((20, 50, 80), plots.PALETTE[2:], strict=False):
    left.plot(x, kernel[row], color=color, label=f"x = {x[row]:.1f}")
    right.axhline(x[row], color=color)
right.imshow(kernel, origin="lower", extent=(-1, 1, -1, 1), aspect="auto", cmap="RdBu", vmin=-0.15, vmax=0.15)
left.set(xlabel="x′", ylabel="k(x, x′)")
right.set(title="k(x, x′)", xlabel="x′", ylabel="x")
show(
    figure,
    "The kernel of the Gaussian bumps, as three slices and as a whole, in which blue is positive and red negative. "
    "Nearby targets count most. After Bishop's Figure 3.10.",
)

# %% [markdown]
# ## The kernel is a covariance
#
# The function is $f(x) = \phi(x)^\top w$, and $w$ has the covariance $S_N$. So its values at two inputs have the
# posterior covariance
#
# $$\phi(x)^\top S_N\, \phi(x') = k(x, x')/\beta.$$
#
# PyMC can therefore estimate the kernel, as $\beta$ times the covariance of its draws of $f$. The targets are not in
# $S_N$, so any will do, and we use zeros.

# %%
traces = {}
for name, basis in families.items():
    Phi = basis(x)
    with pm.Model():
        w = pm.Normal("w", mu=0, tau=alpha, shape=Phi.shape[1])
        f = pm.Deterministic("f", Phi @ w)
        pm.Normal("y", mu=f, tau=beta, observed=np.zeros(len(x)))
        traces[name] = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

# %% [markdown]
# Start with the middle input, `x[50]`, which is 0. For each basis the sd of $f(0)$ should be $\sqrt{k(0, 0)/\beta}$.

# %%
summaries = {name: azs.summary(traces[name], var_names=["f"], round_to="none").loc["f[50]"] for name in models}
sds = [np.sqrt(equivalent_kernel(model, x, at=[0.0])[0, 50] / beta) for model in models.values()]
beside(pd.DataFrame(summaries).T, 0.0, sds)

# %%
figure, axes = panels(3, 1, height=5.0, sharex=True, sharey=True)
for ax, (name, model) in zip(axes, models.items(), strict=True):
    draws = traces[name].posterior["f"].values.reshape(-1, len(x))
    ax.plot(x, equivalent_kernel(model, x, at=[0.0])[0], color=plots.EXACT, label="exact")
    ax.plot(x[::2], beta * np.cov(draws.T)[50, ::2], ".", color=plots.SAMPLED, label="β × covariance of draws")
    ax.axhline(0, color=plots.GUIDE, linewidth=0.6)
    ax.set(title=f"{name} basis", ylabel="k(0, x′)")
axes[-1].set_xlabel("x′")
show(
    figure,
    "The kernel peaks at the input to predict, even for powers and sigmoids, which are not local themselves. It also "
    "dips below zero, so the prediction is no plain average.",
)

# %% [markdown]
# ## Does it sum to one?
#
# The sum $\sum_n k(x, x_n)$ is the prediction when every target is one. Let $e$ be the vector $(1, 0, \ldots, 0)$. The
# first basis function is the constant, so $\Phi e$ is such a column of ones, and the sum is
#
# $$\phi(x)^\top S_N\, \beta \Phi^\top \Phi\, e.$$
#
# Put in $\beta \Phi^\top \Phi = S_N^{-1} - \alpha I$:
#
# $$\sum_n k(x, x_n) = 1 - \alpha\, \phi(x)^\top S_N\, e.$$
#
# The prior pulls the intercept towards zero, so the sum misses one. It is exactly one if the intercept's prior is flat.

# %%
model, at = models["Gaussian"], np.array([0.0, 3.0])
S_N = model.condition(x, np.zeros(len(x))).weights.cov
sums = 1 - alpha * (model.basis(at) @ S_N)[:, 0]
flat = model.replace(prior_sd=[np.inf] + [alpha**-0.5] * len(centers))

print("sums at 0 and 3:", equivalent_kernel(model, x, at).sum(axis=1))
print("by the formula: ", sums)
print("flat intercept: ", equivalent_kernel(flat, x, at).sum(axis=1))

# %%
say(f"""
Among the data, at x = 0, the sum is {sums[0]:.4f}, which is why it is often said to be one. Outside them, at x = 3, it
is {sums[1]:.2f}.

Another sum has a meaning too. $k(x_n, x_n)$ is how much a target counts in its own fit. Summed over the rows, it is the
*effective number of parameters*: here {effective_parameters(model, x):.1f}, out of {len(centers) + 1} weights.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "You change from degrees Celsius to kelvins, adding 273.15 to every target. What happens to the prediction at 3?",
    f"""
    It should rise by 273.15. But the kernel's sum there is {sums[1]:.4f}, so it rises by only
    273.15 × {sums[1]:.4f} = {273.15 * sums[1]:.1f}. The answer depends on where the scale has its zero. Centre the
    targets, or give the intercept a flat prior.
    """,
)

# %%
exercise(
    "How does the effective number of parameters change as α goes from very small to very large?",
    f"""
    It is the sum of $v/(v+α)$ over the eigenvalues $v$ of $βΦ^⊤Φ$, so it falls from the number of weights to zero.
    It is {effective_parameters(model.replace(prior_sd=1e5), x):.2f} at $α = 10^{{-10}}$, and
    {effective_parameters(model.replace(prior_sd=1e-4), x):.2f} at $α = 10^8$.
    """,
)
