# %% [markdown]
# # Bias and variance
#
# **You will learn** to fit a curve by ridge regression, why a more flexible fit is not always better, and how to split
# its error into three parts, with and without simulating.
#
# **You should know** lesson 1, and how to multiply and invert matrices.
#
# ## A curve made of bumps
#
# We have $N$ rows of data, each an input $x_n$ and a *target* $y_n$. The targets are $y = h(x) + \epsilon$, where $h$
# is the true curve and the noise $\epsilon$ is Gaussian with mean zero and sd $\sigma$.
#
# We build a curve from $M$ fixed *basis functions*. Here they are a constant and 24 Gaussian bumps,
# $\exp(-(x - c)^2/(2s^2))$, each with its own centre $c$ and all of width $s$. Collect their values at $x$ in a vector
# $\phi(x)$, and their *weights* in a vector $w$. The curve is
#
# $$f(x) = \phi(x)^\top w.$$
#
# The *design matrix* $\Phi$ has $\phi(x_n)^\top$ as its row $n$, so $\Phi w$ is the curve at the $N$ inputs. *Ridge
# regression* picks the weights that minimise
#
# $$\|y - \Phi w\|^2 + \lambda \|w\|^2,$$
#
# where $\|w\|^2$ is the sum of the squares of $w$, and the *penalty* $\lambda$ holds the weights near zero. Setting the
# gradient to zero gives, with $I$ the identity matrix,
#
# $$\hat w = (\Phi^\top \Phi + \lambda I)^{-1} \Phi^\top y.$$

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import optimize

from analytic import LinearModel, bases, exact_bias_variance, simulate_bias_variance
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, slider, use_style


def truth(x):
    return np.sin(2 * np.pi * x)


use_style()
hide_speed_warnings()
rng = np.random.default_rng(0)
sigma, penalty = 0.3, 1.0
x, grid = np.linspace(0, 1, 25), np.linspace(0, 1, 60)
y = truth(x) + rng.normal(0, sigma, len(x))

bumps = bases.Gaussian(centers=np.linspace(0, 1, 24), width=0.08)
Phi = bumps(x)
w_hat = np.linalg.solve(Phi.T @ Phi + penalty * np.eye(25), Phi.T @ y)

# %% [markdown]
# ## The same fit in PyMC
#
# Give each weight a Gaussian prior with mean zero and sd $\sigma/\sqrt{\lambda}$. Up to a constant, the log joint is
#
# $$-\frac{\|y - \Phi w\|^2}{2\sigma^2} - \frac{\lambda \|w\|^2}{2\sigma^2},$$
#
# which is ridge regression's objective times $-1/(2\sigma^2)$. So the posterior peaks at $\hat w$. It is symmetric
# about that peak, because this is quadratic in $w$, so the mean of the draws should be $\hat w$ too.
#
# `pm.Deterministic` records a function of the variables with each draw: here, the curve.

# %%
with pm.Model():
    w = pm.Normal("w", mu=0, sigma=sigma / np.sqrt(penalty), shape=25)
    pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)
    pm.Deterministic("f", bumps(grid) @ w)
    trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

summary = azs.summary(trace, var_names=["w"], round_to="none")
beside(summary[::6], w_hat[::6])  # Every sixth weight.

# %%
figure, ax = panels()
plots.curves(grid, (bumps(grid) * w_hat).T, ax, color=plots.GUIDE, label="basis function × weight")
ax.plot(grid, bumps(grid) @ w_hat, color=plots.EXACT, linewidth=2, label="ridge fit")
ax.plot(grid, trace.posterior["f"].mean(("chain", "draw")), "--", color=plots.SAMPLED, label="mean of the draws")
plots.data(x, y, ax).set(xlabel="x", ylabel="y")
show(figure, "The thin curves add up to the ridge fit. The mean of PyMC's draws lies on top of it.")

# %% [markdown]
# ## Three kinds of error
#
# Other noise would have given another fit. Write $f_D$ for the fit to a data set $D$, and $g = E[f_D]$ for its
# expectation: the average over all the data sets that we might have drawn. At any input, the error in predicting a
# fresh target $y$ is
#
# $$f_D - y = (g - h) + (f_D - g) - \epsilon.$$
#
# Square this and take expectations. The last two terms have mean zero and are independent, so the cross terms
# vanish. The *expected loss* $E[(f_D - y)^2]$ is
#
# $$(g - h)^2 + E[(f_D - g)^2] + \sigma^2.$$
#
# These are *bias²*, how far the average fit is from the truth; *variance*, how much the fits differ; and *noise*. We
# average each over a grid of inputs.
#
# **By simulation.** Fit $L$ simulated data sets. Estimate $g$ by the fits' mean and the variance by their sample
# variance. The plain estimate of bias², the squared gap between that mean and $h$, is too high: the mean of $L$ fits
# still varies, by the variance over $L$. `simulate_bias_variance` takes that off. It wants the fit as a `LinearModel`,
# which is `analytic`'s name for the model that we just gave to PyMC. We vary $\lambda$ by its natural log.


# %%
def ridge(log_penalty):
    return LinearModel(basis=bumps, prior_sd=sigma / np.sqrt(np.exp(log_penalty)), noise_sd=sigma)


def simulate(log_penalty):
    return simulate_bias_variance(ridge(log_penalty), truth, designs=[x], at=grid, noise_sd=sigma, sets=100, rng=1)


# %%
figure, axes = panels(3, 2, height=5.6, sharex=True, sharey=True)
for (left, right), log_penalty in zip(axes, (2.6, -0.31, -2.4), strict=True):
    parts = simulate(log_penalty)
    plots.curves(grid, parts.fits[:20], left, label="20 of the 100 fits", color=plots.GUIDE)
    right.plot(grid, parts.average_fit, color=plots.EXACT, label="average fit")
    right.plot(grid, truth(grid), color=plots.DATA, linestyle="--", label="truth")
    for ax in (left, right):
        ax.set(title=f"log λ = {log_penalty}", xlabel="x", ylabel="y")
        ax.label_outer()
show(
    figure,
    "A large λ gives fits that agree with each other and miss the truth. A small λ gives fits that differ, and are "
    "right on average. After Bishop's Figure 3.5.",
    phone_columns=2,
)

# %% [markdown]
# **Exactly.** The formula for $\hat w$ is linear in the targets. So the fit is $f_D(x) = \sum_n k_n(x)\, y_n$, where
# $k_n(x)$ is entry $n$ of
#
# $$\phi(x)^\top (\Phi^\top \Phi + \lambda I)^{-1} \Phi^\top.$$
#
# With the inputs held fixed, only the $y_n$ vary, independently, with mean $h(x_n)$ and variance $\sigma^2$. So
#
# $$g(x) = \sum_n k_n(x)\, h(x_n),$$
#
# $$E[(f_D - g)^2] = \sigma^2 \sum_n k_n(x)^2.$$
#
# `exact_bias_variance` computes these, which lets us search for the best penalty.


# %%
def exact(log_penalty):
    return exact_bias_variance(ridge(log_penalty), truth, designs=[x], at=grid, noise_sd=sigma)


best = optimize.minimize_scalar(lambda log_penalty: exact(log_penalty).expected_loss, bounds=(-4, 3)).x

# %%
logs = np.arange(-4, 3.1, 0.5)
simulated = {log: simulate(log) for log in logs}
lines = np.array([[parts.bias_squared, parts.variance] for parts in map(exact, logs)])
dots = np.array([[parts.bias_squared, parts.variance] for parts in simulated.values()])
fresh = truth(grid) + rng.normal(0, sigma, (100, len(grid)))
test_error = [np.mean((parts.fits - fresh) ** 2) for parts in simulated.values()]


def trade_off(log_penalty):
    figure, (left, right) = panels(1, 2, height=3.4)
    plots.curves(grid, simulated[log_penalty].fits[:12], left, color=plots.GUIDE, label="fits")
    left.plot(grid, truth(grid), color=plots.DATA, linestyle="--", label="truth")
    left.set(xlabel="x", ylabel="y", ylim=(-1.7, 1.7))
    for column, name in enumerate(("bias²", "variance")):
        right.plot(logs, lines[:, column], color=plots.PALETTE[column], label=name)
        right.plot(logs, dots[:, column], ".", color=plots.PALETTE[column])
    right.plot(logs, lines.sum(axis=1), color=plots.PALETTE[2], label="their sum")
    right.plot(logs, test_error, ".-", color=plots.PALETTE[3], label="test error")
    right.axvline(log_penalty, color=plots.GUIDE, linewidth=1)
    right.set(xlabel="log λ", ylabel="squared error", ylim=(0, 0.2))
    return figure


slider(
    "log λ = {:g}",
    logs[::2],
    trade_off,
    "Bias² rises with λ and the variance falls: lines are exact, dots simulated. The test error is the fits' mean "
    "squared error on fresh targets. The vertical line marks the λ of the fits shown. After Bishop's Figure 3.6.",
    start=4,
    name="Log of the penalty λ",
)

# %%
say(f"""
The expected loss is least at log λ = {best:.2f}. There bias² is {exact(best).bias_squared:.4f} and the variance
{exact(best).variance:.4f}; the simulation gives {simulate(best).bias_squared:.4f} and {simulate(best).variance:.4f}.
The test error lies above their sum by about σ² = {sigma**2:.2f}, the noise, which no fit can remove.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "At the best λ, how far too high is the plain estimate of bias² from five data sets, on average?",
    f"""
    By variance/5 = {exact(best).variance / 5:.4f}, which is {exact(best).variance / 5 / exact(best).bias_squared:.1f}
    times the bias² itself.
    """,
)

# %%
exercise(
    "What do bias² and the variance tend to as λ grows without bound?",
    f"""
    The fit tends to zero whatever the data, so the variance vanishes and bias² tends to the mean of $h^2$ over the
    grid, which is {np.mean(truth(grid) ** 2):.3f}. Indeed `exact(20).bias_squared` is {exact(20).bias_squared:.3f}.
    """,
)
