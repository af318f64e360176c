# %% [markdown]
# # From weights to Gaussian processes
#
# **You will learn** what a Gaussian process is, that a Bayesian linear model already is one, and how choosing the
# kernel directly mends the false confidence of lesson 4.
#
# ## The simplest process
#
# A *Gaussian process* is a random function whose values at any finite set of inputs are jointly Gaussian. It is fixed
# by a mean function and a covariance function, the *kernel*. Take $X(t) = tA$ with $A \sim \mathcal{N}(0, 1)$: a line
# of random slope. Its mean is zero, and its kernel is
#
# $$k(t, s) = E[tA \cdot sA] = ts\, E[A^2] = ts.$$

# %%
import numpy as np

import compare
from analytic import GaussianProcess, LinearModel, bases, kernels
from compare import plots
from compare.teaching import exercise, panels, say, show, slider, use_style

use_style()
rng = np.random.default_rng(3)
x = rng.uniform(0, 1, 25)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 25)
grid = np.linspace(-0.8, 1.8, 150)

# %%
figure, axes = panels(1, 3, height=2.7, sharey=True)
examples = {"X(t) = tA": kernels.Linear(), "RBF": kernels.RBF(lengthscale=0.3), "Matérn 1/2": kernels.Matern12()}
for ax, (name, kernel) in zip(axes, examples.items(), strict=True):
    function = GaussianProcess(kernel=kernel, noise_sd=0.2).function(grid)
    plots.band(grid, function, ax=ax)
    plots.curves(grid, function.sample(4, rng), ax, color=plots.DATA, label="prior draws").set(title=name, xlabel="t")
axes[0].set_ylabel("X(t)")
show(figure, "Draws from three priors. The kernel decides what kind of function is plausible.")

# %% [markdown]
# ## The weight-space view
#
# Let $f(x) = \phi(x)^\top w$ with $w \sim \mathcal{N}(0, \Sigma)$. The residuals $y_i - \phi(x_i)^\top w$ are
# independent noise, so
#
# $$p(y \mid w) = (2\pi\sigma^2)^{-n/2} \exp\left(-\frac{\|y - \Phi w\|^2}{2\sigma^2}\right).$$
#
# As in lesson 3, the posterior is proportional to $\exp(-\frac{1}{2} (w - \bar w)^\top A (w - \bar w))$, where
#
# $$A = \Phi^\top \Phi/\sigma^2 + \Sigma^{-1}, \qquad \bar w = A^{-1} \Phi^\top y/\sigma^2.$$
#
# The noise-free value at a new input is $f_* \sim \mathcal{N}(\phi_*^\top \bar w,\ \phi_*^\top A^{-1} \phi_*)$.
#
# ## The kernel trick
#
# Define $k(x, x') = \phi(x)^\top \Sigma\, \phi(x')$, the prior covariance of $f$. Write $K = \Phi \Sigma \Phi^\top$ and
# $k_* = \Phi \Sigma \phi_*$. Multiplying out shows that $A \Sigma \Phi^\top = \Phi^\top (K + \sigma^2 I)/\sigma^2$, so
#
# $$A^{-1} \Phi^\top/\sigma^2 = \Sigma \Phi^\top (K + \sigma^2 I)^{-1}.$$
#
# Put that into the mean, and the matrix inversion lemma into the variance:
#
# $$E[f_*] = k_*^\top (K + \sigma^2 I)^{-1} y,$$
#
# $$\text{var}[f_*] = k(x_*, x_*) - k_*^\top (K + \sigma^2 I)^{-1} k_*.$$
#
# For a new observation, add $\sigma^2$. The features have gone: only the kernel is left.

# %%
bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
weights = LinearModel(basis=bumps, prior_sd=0.7, noise_sd=0.2).condition(x, y).function(grid)
same = GaussianProcess(kernel=kernels.FromBasis(basis=bumps, prior_sd=0.7), noise_sd=0.2)
print("largest gap in the covariance:", np.abs(weights.cov - same.condition(x, y).function(grid).cov).max())

# %% [markdown]
# ## Infinitely many bumps
#
# So we may choose the kernel and skip the features. The RBF kernel, $a^2 \exp(-(x - x')^2/2\ell^2)$, is the limit of
# Gaussian bumps placed *everywhere*. Far from the data $k_*$ vanishes, and the variance returns to the prior's $a^2$.

# %%
gp = GaussianProcess(kernel=kernels.RBF(lengthscale=0.2), noise_sd=0.2)
posterior = gp.condition(x, y)
compare.run(gp, x, y)

# %%
figure, axes = panels(1, 2, height=3.4, sharey=True)
for ax, model, title in zip(axes, (same, gp), ("nine bumps", "RBF kernel"), strict=True):
    plots.band(grid, model.condition(x, y).function(grid), ax=ax)
    plots.sampled_band(grid, compare.sample(model, x, y, at=grid)["f"], ax=ax)
    plots.data(x, y, ax).set(title=title, xlabel="x")
axes[0].set_ylabel("y")
show(figure, "PyMC samples the function's values, with no conditioning formula. The RBF's band opens where data end.")

# %%
say(f"""
At x = 10 the function's sd is {same.condition(x, y).function([10.0]).sd[0]:.2f} with nine bumps, and
{posterior.function([10.0]).sd[0]:.2f} with the RBF kernel. What remains to choose is the lengthscale ℓ.
""")


# %%
def frame(lengthscale: float) -> object:
    model = gp.replace(kernel=kernels.RBF(lengthscale=lengthscale))
    function = model.condition(x, y).function(grid)
    figure, ax = panels(height=3.4)
    plots.band(grid, function, ax=ax)
    plots.curves(grid, function.sample(3, 0), ax, color=plots.PALETTE[2], label="posterior draws")
    plots.data(x, y, ax).set(xlabel="x", ylabel="y", ylim=(-3, 3), title=f"log evidence {model.log_evidence(x, y):.1f}")
    return figure


slider(
    "ℓ = {:.2g}", np.geomspace(0.02, 2, 13), frame, "Move the slider. The next lesson explains the evidence.", start=6
)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is the kernel of $X(t) = B + tA$, with $A$ and $B$ independent standard normals?",
    f"""
    The cross terms have mean zero, so it is $1 + ts$: kernels of independent terms add. At $t = 2$ and $s = 3$,
    `kernels.Constant() + kernels.Linear()` gives {(kernels.Constant() + kernels.Linear())([2.0], [3.0])[0, 0]:g}.
    """,
)

# %%
exercise(
    "One view solves a system with a row for each weight, the other with a row for each observation. Which is cheaper?",
    """
    With $M$ weights and $n$ rows, the weight-space view costs about $nM^2$ and the kernel view $n^3$. The kernel view
    wins only when $M$ exceeds $n$, as it does for the RBF, where $M$ is infinite. Lesson 11 measures this.
    """,
)
