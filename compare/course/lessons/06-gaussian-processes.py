# %% [markdown]
# # From weights to Gaussian processes
#
# **You will learn** what a Gaussian process is, that a Bayesian linear model already is one, and how choosing the
# kernel directly mends the false confidence of lesson 4.
#
# **You should know** lessons 3 and 4: a linear model's posterior, and its predictions.
#
# ## Random functions
#
# A *Gaussian process* (GP) is a random function $f$ whose values at any finite set of inputs are jointly Gaussian. It
# is fixed by its mean at each input, which we take to be zero, and by its *kernel* $k(x, x')$, the covariance of $f(x)$
# and $f(x')$. This is a prior covariance, where lesson 5's equivalent kernel was a posterior one.
#
# The simplest is a line of random slope: $f(x) = xZ$ with $Z \sim \mathcal{N}(0, 1)$. Its mean is zero, so
#
# $$k(x, x') = E[xZ \cdot x'Z] = xx'.$$
#
# Most kernels in use are *stationary*: they depend only on the distance $r$ from $x$ to $x'$. They have an *amplitude*
# $a$, the function's sd, and a *lengthscale* $\ell$, the distance over which it changes. Two common ones are
#
# | Kernel | $k$ | Its functions |
# |---|---|---|
# | RBF, for "radial basis function" | $a^2 e^{-(r/\ell)^2/2}$ | Perfectly smooth |
# | Matérn 1/2 | $a^2 e^{-r/\ell}$ | Continuous but jagged |
#
# The *Matérn* kernels are a family whose number sets the smoothness: 3/2 and 5/2 lie between these two.

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm

from analytic import GaussianProcess, LinearModel, bases, kernels
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, slider, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(3)
sigma = 0.2
x = rng.uniform(0, 1, 25)
y = np.sin(2 * np.pi * x) + rng.normal(0, sigma, 25)  # Lesson 4's data.
grid = np.linspace(-0.8, 1.8, 105).round(3)

examples = {
    "random slope": kernels.Linear(),
    "RBF, ℓ = 0.3": kernels.RBF(lengthscale=0.3),
    "Matérn 1/2, ℓ = 0.3": kernels.Matern12(lengthscale=0.3),
}

# %%
figure, axes = panels(3, 1, height=5.2, sharex=True, sharey=True)
for ax, (name, kernel) in zip(axes, examples.items(), strict=True):
    function = GaussianProcess(kernel=kernel, noise_sd=sigma).function(grid)
    plots.band(grid, function, ax=ax)
    plots.curves(grid, function.sample(3, rng), ax, color=plots.DATA, label="prior draws")
    ax.set(title=name, ylabel="f(x)")
axes[-1].set_xlabel("x")
show(figure, "Three draws from each of three priors. The kernel decides what kind of function is plausible.")

# %% [markdown]
# ## The weight-space view
#
# A linear model is a Gaussian process too. Let $f(x) = \phi(x)^\top w$ with $w \sim \mathcal{N}(0, S_0)$. Its kernel is
#
# $$k(x, x') = \phi(x)^\top S_0\, \phi(x').$$
#
# The $N$ *residuals* $y_n - \phi(x_n)^\top w$ are independent noise with sd $\sigma$, so the likelihood is
#
# $$(2\pi\sigma^2)^{-N/2} \exp\left(-\frac{\|y - \Phi w\|^2}{2\sigma^2}\right).$$
#
# By lesson 3 the posterior is Gaussian, with a precision that we now call $A$ and the mean $m_N$:
#
# $$A = \Phi^\top \Phi/\sigma^2 + S_0^{-1},$$
#
# $$m_N = A^{-1} \Phi^\top y/\sigma^2.$$
#
# A star marks a new input: $x_*$, with $\phi_* = \phi(x_*)$ and the noise-free value $f_* = f(x_*)$. By lesson 4,
#
# $$f_* \sim \mathcal{N}(\phi_*^\top m_N,\ \phi_*^\top A^{-1} \phi_*).$$
#
# ## The kernel trick
#
# Let $K = \Phi S_0 \Phi^\top$, the matrix of $k$ between every two rows' inputs, and $C = K + \sigma^2 I$. Let
# $k_* = \Phi S_0 \phi_*$, the vector of $k$ between each row's input and $x_*$. Multiplying out shows that
# $A S_0 \Phi^\top = \Phi^\top C/\sigma^2$, so
#
# $$A^{-1} \Phi^\top/\sigma^2 = S_0 \Phi^\top C^{-1}.$$
#
# Multiply the definition of $A$ by $A^{-1}$ on the left and $S_0$ on the right, and use the line above:
#
# $$A^{-1} = S_0 - S_0 \Phi^\top C^{-1} \Phi S_0.$$
#
# Put the first into the mean of $f_*$, and the second into its variance:
#
# $$E[f_*] = k_*^\top C^{-1} y,$$
#
# $$\text{var}[f_*] = k(x_*, x_*) - k_*^\top C^{-1} k_*.$$
#
# For a new observation, add $\sigma^2$. The basis functions have gone: only the kernel is left. Here are both routes
# for nine bumps and a constant, and PyMC on the weights.

# %%
bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
by_weights = LinearModel(basis=bumps, prior_sd=0.7, noise_sd=sigma).condition(x, y)
by_kernel = GaussianProcess(kernel=kernels.FromBasis(basis=bumps, prior_sd=0.7), noise_sd=sigma).condition(x, y)
gap = np.abs(by_weights.function(grid).cov - by_kernel.function(grid).cov).max()
print(f"largest gap between the two covariances: {gap:.0e}")

with pm.Model(coords={"x": grid}):
    w = pm.Normal("w", mu=0, sigma=0.7, shape=10)
    pm.Normal("y", mu=bumps(x) @ w, sigma=sigma, observed=y)
    pm.Deterministic("f", bumps(grid) @ w, dims="x")
    bumps_trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

at = [0.5, 1.1, 1.8]
exact = by_kernel.function(at)
beside(azs.summary(bumps_trace, var_names=["f"], coords={"x": at}, round_to="none"), exact.mean, exact.sd)

# %% [markdown]
# ## Infinitely many bumps
#
# So we may choose the kernel and skip the basis. The RBF kernel is the limit of Gaussian bumps placed *everywhere*. Far
# from the data $k_*$ vanishes, and the variance returns to the prior's $a^2$, as it should.
#
# PyMC's `pm.gp.Latent` makes the function's values the unknowns, at the rows' inputs and on the grid together. NUTS
# samples them with no use of the formulas above. PyMC calls the RBF kernel `ExpQuad`, and wants inputs as a column.

# %%
gp = GaussianProcess(kernel=kernels.RBF(lengthscale=0.2), noise_sd=sigma)
posterior = gp.condition(x, y)

with pm.Model(coords={"x": grid}):
    latent = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(input_dim=1, ls=0.2))
    values = latent.prior("values", X=np.concatenate([x, grid])[:, None])
    pm.Normal("y", mu=values[: len(x)], sigma=sigma, observed=y)
    pm.Deterministic("f", values[len(x) :], dims="x")
    rbf_trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

exact = posterior.function(at)
beside(azs.summary(rbf_trace, var_names=["f"], coords={"x": at}, round_to="none"), exact.mean, exact.sd)

# %%
figure, axes = panels(1, 2, height=3.6, sharey=True)
fits = {"nine bumps": (by_kernel, bumps_trace), "RBF kernel": (posterior, rbf_trace)}
for ax, (title, (fit, trace)) in zip(axes, fits.items(), strict=True):
    plots.band(grid, fit.function(grid), ax=ax)
    plots.sampled_band(grid, trace.posterior["f"], ax=ax)
    plots.data(x, y, ax).set(title=title, xlabel="x")
axes[0].set_ylabel("y")
show(figure, "Among the data the two models say much the same. Beyond them, only the RBF's band opens to its prior's.")

# %%
say(f"""
At x = 10 the function's sd is {by_kernel.function([10.0]).sd[0]:.2f} with nine bumps, and
{posterior.function([10.0]).sd[0]:.2f} with the RBF kernel, which is its amplitude. What remains to choose is the
lengthscale.
""")


# %%
def frame(lengthscale):
    function = gp.replace(kernel=kernels.RBF(lengthscale=lengthscale)).condition(x, y).function(grid)
    figure, ax = panels(height=3.4)
    plots.band(grid, function, ax=ax)
    plots.curves(grid, function.sample(3, 0), ax, color=plots.PALETTE[2], label="posterior draws")
    plots.data(x, y, ax).set(xlabel="x", ylabel="y", ylim=(-3.5, 3.5))
    return figure


slider(
    "ℓ = {:g}",
    [0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2],
    frame,
    "A short lengthscale follows the noise and forgets between rows. A long one is too stiff to follow the curve.",
    start=3,
    name="Lengthscale ℓ",
)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is the kernel of $f(x) = U + xZ$, where $U$ and $Z$ are independent and each is $\\mathcal{N}(0, 1)$?",
    f"""
    The cross terms have mean zero, so it is $1 + xx'$: kernels of independent terms add. At $x = 2$ and $x' = 3$,
    `kernels.Constant() + kernels.Linear()` gives {(kernels.Constant() + kernels.Linear())([2.0], [3.0])[0, 0]:g}.
    """,
)

# %%
exercise(
    "With $M$ weights and $N$ rows, how large are $A$ and $C$? Which view is cheaper?",
    """
    $A$ is $M × M$, and building it takes about $NM^2$ operations. $C$ is $N × N$, and solving with it takes about
    $N^3$. The kernel view wins only when $M$ exceeds $N$, as it does for the RBF, where $M$ is infinite.
    """,
)
