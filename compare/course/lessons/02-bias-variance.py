# %% [markdown]
# # Bias and variance
#
# **You will learn** why a more flexible fit is not always better, how to split its error into three parts, and how
# to get those parts without simulating.
#
# ## The decomposition
#
# Targets are $y = h(x) + \epsilon$, with noise of variance $\sigma^2$. From a data set $D$ we fit $f_D$. Write
# $\bar f = E_D[f_D]$ for the average fit over all the data sets that we might have drawn. Then
#
# $$f_D - y = (\bar f - h) + (f_D - \bar f) - \epsilon.$$
#
# Square this and take expectations. The last two terms have mean zero and are independent, so the cross terms
# vanish:
#
# $$E[(f_D - y)^2] = (\bar f - h)^2 + E_D[(f_D - \bar f)^2] + \sigma^2.$$
#
# That is bias², variance and noise. Our fit is ridge regression on 24 Gaussian bumps: the weights minimise
# $\|y - \Phi w\|^2 + \lambda \|w\|^2$. The next lesson shows that this is a posterior mean with
# $\lambda = \alpha/\beta$.

# %%
import numpy as np

import compare
from analytic import LinearModel, bases, exact_bias_variance, simulate_bias_variance
from compare import plots
from compare.teaching import exercise, panels, say, show, slider, use_style

use_style()
rng = np.random.default_rng(0)
bumps = bases.Gaussian(centers=np.linspace(0, 1, 24), width=0.08)
x, grid, noise = np.linspace(0, 1, 25), np.linspace(0, 1, 60), 0.3


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * x)


def ridge(log_penalty: float) -> LinearModel:
    return LinearModel.from_precisions(basis=bumps, alpha=np.exp(log_penalty) / noise**2, beta=noise**-2)


setting = {"designs": [x], "at": grid, "noise_sd": noise}
logs = np.round(np.arange(-4.4, 3.7, 0.5), 1)
simulated = {log: simulate_bias_variance(ridge(log), truth, **setting, sets=100, rng=1) for log in logs}

# %%
figure, axes = panels(3, 2, height=5.6, sharex=True, sharey=True)
for (left, right), log in zip(axes, (2.6, -0.31, -2.4), strict=True):
    parts = simulate_bias_variance(ridge(log), truth, **setting, sets=100, rng=1)
    plots.curves(grid, parts.fits[:20], left, label="20 of the 100 fits", color=plots.SAMPLED, alpha=0.4)
    right.plot(grid, parts.average_fit, color=plots.EXACT, label="average fit")
    right.plot(grid, truth(grid), color=plots.DATA, linestyle="--", label="truth")
    left.set_ylabel(f"y, with ln λ = {log}")
for ax in axes[-1]:
    ax.set_xlabel("x")
show(
    figure,
    "After Figure 3.5. A large λ gives fits that agree with each other and miss the truth; a small λ the reverse.",
)

# %% [markdown]
# ## From L data sets
#
# With $L$ simulated fits, estimate $\bar f$ by their mean and the variance by their sample variance. The plain
# estimate of bias², the squared gap between that mean and $h$, is too high: the mean of $L$ fits still varies, by
# variance$/L$. `simulate_bias_variance` takes that off.
#
# ## Exactly
#
# A ridge fit is linear in the targets: $f_D(x) = \sum_n k(x, x_n)\, y_n$, with weights $k$ that depend on the inputs
# alone (lesson 5). So
#
# $$\bar f(x) = \sum_n k(x, x_n)\, h(x_n), \qquad \text{variance} = \sigma^2 \sum_n k(x, x_n)^2.$$

# %%
exact = {log: exact_bias_variance(ridge(log), truth, **setting) for log in logs}
best = min(logs, key=lambda log: exact[log].expected_loss)
test = truth(grid) + rng.normal(0, noise, (100, len(grid)))
test_error = [np.mean((simulated[log].fits - test) ** 2) for log in logs]


# %%
def trade_off(log: float) -> object:
    figure, (left, right) = panels(1, 2, height=3.4)
    plots.curves(grid, simulated[log].fits[:12], left, color=plots.GUIDE, label="fits")
    left.plot(grid, truth(grid), color=plots.DATA, linestyle="--", label="truth")
    left.set(xlabel="x", ylabel="y", ylim=(-1.7, 1.7))
    for name, color in zip(("bias_squared", "variance"), plots.PALETTE, strict=False):
        right.plot(logs, [getattr(exact[v], name) for v in logs], color=color, label=name.replace("_squared", "²"))
        right.plot(logs, [getattr(simulated[v], name) for v in logs], ".", color=color)
    right.plot(logs, [exact[v].expected_loss - noise**2 for v in logs], color=plots.PALETTE[2], label="their sum")
    right.plot(logs, test_error, ".-", color=plots.PALETTE[3], label="test error")
    right.axvline(log, color=plots.GUIDE, linewidth=1)
    right.set(xlabel="ln λ", ylabel="squared error", ylim=(0, 0.2))
    return figure


slider(
    "ln λ = {}",
    logs,
    trade_off,
    "After Figure 3.6. Move the slider. For bias² and variance, lines are exact and dots are simulated.",
    start=list(logs).index(best),
)

# %%
say(f"""
The expected loss is least at ln λ = {best}. There bias² is {exact[best].bias_squared:.4f} and the variance
{exact[best].variance:.4f}; the simulation gives {simulated[best].bias_squared:.4f} and {simulated[best].variance:.4f}.
The test error lies above their sum by the noise, {noise**2:.2f}, which no fit can remove.
""")

# %% [markdown]
# ## PyMC beside it
#
# Each of those fits is a posterior mean, so PyMC can check one.

# %%
compare.run(ridge(best), x, truth(x) + rng.normal(0, noise, len(x)))

# %% [markdown]
# ## Exercises

# %%
exercise(
    "At the best λ, how far too high is the plain estimate of bias² from five data sets?",
    f"""
    By variance/5 = {exact[best].variance / 5:.4f}, which is {exact[best].variance / 5 / exact[best].bias_squared:.1f}
    times the bias² itself.
    """,
)

# %%
exercise(
    "What do bias² and the variance tend to as λ grows without bound?",
    f"""
    The fit tends to zero whatever the data, so the variance vanishes and bias² tends to the mean of $h^2$, which is
    {np.mean(truth(grid) ** 2):.3f}. At ln λ = 20, `exact_bias_variance` gives
    {exact_bias_variance(ridge(20), truth, **setting).bias_squared:.3f}.
    """,
)
