# %% [markdown]
# # The posterior, ridge regression and sequential learning
#
# **You will learn** to derive the whole posterior of a linear model, why its peak is ridge regression, and why data
# can arrive one row at a time.
#
# **You should know** lesson 2's basis functions $\phi$, design matrix $\Phi$ and weights $w$, and what a covariance
# matrix is.
#
# ## Completing the square
#
# Write $\mathcal{N}(m, S)$ for the Gaussian with mean $m$ and covariance $S$. The inverse of a variance or of a
# covariance is a *precision*. Up to a constant, the Gaussian's log density at $w$ is
#
# $$-\frac{1}{2} w^\top S^{-1} w + w^\top S^{-1} m.$$
#
# Our model is $y_n = \phi(x_n)^\top w + \epsilon_n$, with Gaussian noise of known precision $\beta = 1/\sigma^2$. The
# prior is $w \sim \mathcal{N}(m_0, S_0)$, where $\sim$ reads "is distributed as". Up to a constant, the log joint is
#
# $$-\frac{\beta}{2} \|y - \Phi w\|^2 - \frac{1}{2} w^\top S_0^{-1} w + w^\top S_0^{-1} m_0.$$
#
# Multiply out the first term. What depends on $w$ is $-\frac{\beta}{2} w^\top \Phi^\top \Phi w$ and
# $\beta w^\top \Phi^\top y$, so the whole has a Gaussian's form. Matching the quadratic terms, and then the linear
# ones, is called *completing the square*. It shows that the posterior after $N$ rows is $\mathcal{N}(m_N, S_N)$, with
#
# $$S_N^{-1} = S_0^{-1} + \beta \Phi^\top \Phi,$$
#
# $$m_N = S_N (S_0^{-1} m_0 + \beta \Phi^\top y).$$
#
# Precisions add. The usual prior gives every weight mean zero and the same precision $\alpha$, independently:
# $m_0 = 0$ and $S_0 = I/\alpha$. Then
#
# $$S_N^{-1} = \alpha I + \beta \Phi^\top \Phi,$$
#
# $$m_N = \beta S_N \Phi^\top y.$$
#
# Take a straight line, so that $\phi(x) = (1, x)$ and the weights are its intercept and slope.

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import stats

import compare
from analytic import Gaussian, LinearModel, bases, ridge
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, slider, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(4)
alpha, beta, true_w = 2.0, 25.0, np.array([-0.3, 0.5])
line = bases.Identity()  # φ(x) = (1, x)
x = rng.uniform(-1, 1, 20)
Phi = line(x)
y = Phi @ true_w + rng.normal(0, beta**-0.5, 20)

S_N = np.linalg.inv(alpha * np.eye(2) + beta * Phi.T @ Phi)
by_hand = Gaussian(mean=beta * S_N @ Phi.T @ y, cov=S_N)

# %% [markdown]
# ## The same line in PyMC
#
# `pm.Normal` takes either an sd, as `sigma`, or a precision, as `tau`. Name the one that you mean: without a name,
# it is read as an sd. `coords` and `dims` give the weights names, which ArviZ then uses. We build the model in a
# function, so that we can give it fewer rows later.


# %%
def line_model(x, y):
    with pm.Model(coords={"weight": ["intercept", "slope"]}) as model:
        w = pm.Normal("w", mu=0, tau=alpha, dims="weight")
        pm.Normal("y", mu=w[0] + w[1] * x, tau=beta, observed=y)
    return model


with line_model(x, y) as model:
    trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

beside(azs.summary(trace, var_names=["w"], round_to="none"), by_hand.mean, by_hand.sd)

# %%
compare.check_posterior({"w": by_hand}, model, draws=trace)

# %% [markdown]
# ## The peak is ridge regression
#
# Under the usual prior, the log joint times $-2/\beta$ is, up to a constant,
#
# $$\|y - \Phi w\|^2 + \frac{\alpha}{\beta} \|w\|^2.$$
#
# So the most probable weights, the *maximum a posteriori* (MAP) estimate, are those of ridge regression with
# $\lambda = \alpha/\beta$. A Gaussian peaks at its mean, so they are $m_N$. What the posterior adds is $S_N$.

# %%
print("ridge:         ", ridge(line, x, y, penalty=alpha / beta))
print("posterior mean:", by_hand.mean)

# %% [markdown]
# ## One row at a time
#
# The posterior is a Gaussian like the prior, so it can serve as the prior for the next row. Row $n$ adds
# $\beta\, \phi(x_n) \phi(x_n)^\top$ to the precision, and sums do not care about order.

# %%
prior = LinearModel.from_precisions(basis=line, alpha=alpha, beta=beta)
beliefs = [prior]
for row in range(len(x)):
    beliefs.append(beliefs[-1].condition(x[[row]], y[[row]]))

# %% [markdown]
# MCMC has no such shortcut. Draws cannot be written into a model as its prior, so each new row means a new run.

# %%
traces = {20: trace}
for count in (1, 2):
    with line_model(x[:count], y[:count]):
        traces[count] = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

# %%
span, ends, ticks = np.linspace(-1, 1, 160), np.array([-1.0, 1.0]), [-1, 0, 1]


def draw_weights(ax, log_density, title):
    plots.surface(span, span, log_density, ax)
    ax.plot(*true_w, "+", color=plots.PALETTE[2], markersize=10, markeredgewidth=2, label="true weights")
    ax.set(title=title, xlim=(-1, 1), ylim=(-1, 1), xticks=ticks, yticks=ticks, xlabel="intercept", ylabel="slope")


def draw_lines(ax, count):
    plots.curves(ends, beliefs[count].weights.sample(6, 0) @ line(ends).T, ax, label="lines from the posterior")
    plots.data(x[:count], y[:count], ax)
    ax.set(title="six lines", xlim=(-1, 1), ylim=(-1.2, 1), xticks=ticks, yticks=ticks, xlabel="x", ylabel="y")


def likelihood_of(row):
    return lambda w: stats.norm.logpdf(y[row], w @ Phi[row], beta**-0.5)


figure, axes = panels(4, 3, height=8.4)
for (left, middle, right), count in zip(axes, (0, 1, 2, 20), strict=True):
    draw_weights(middle, beliefs[count].weights.logpdf, f"N = {count}")
    draw_lines(right, count)
    if count:
        draw_weights(left, likelihood_of(count - 1), f"row {count}")
        some = traces[count].posterior["w"].values[0, ::16]
        plots.data(*some.T, middle, color=plots.SAMPLED, markersize=2, label="NUTS draws")
for ax in axes[:-1].flat:
    ax.set(xlabel="", xticklabels=[])
for ax in axes[:, 1]:
    ax.set(ylabel="", yticklabels=[])
axes[0, 0].remove()
show(
    figure,
    "The first column shades the likelihood of the latest row alone. The second shades the posterior after N rows, "
    "which for N = 0 is the prior. Each posterior is the one above it times the likelihoods of the rows that came "
    "since. After Bishop's Figure 3.7.",
    phone_columns=3,
)

# %%
say(f"""
One row pins down only one combination of the weights, which is why its likelihood is a stripe. Two stripes cross in a
patch. After all twenty rows the slope has mean {by_hand.mean[1]:.3f} and sd {by_hand.sd[1]:.3f}; the data were made
with {true_w[1]}. The mean from twenty updates differs from the one-batch formula's by
{np.abs(beliefs[-1].weights.mean - by_hand.mean).max():.0e}, which is rounding.
""")


# %%
def frame(count):
    figure, (left, right) = panels(1, 2, height=3.2)
    draw_weights(left, beliefs[count].weights.logpdf, "posterior")
    draw_lines(right, count)
    return figure


slider(
    "N = {}",
    [0, 1, 2, 3, 5, 8, 12, 20],
    frame,
    "As the rows arrive, the posterior shrinks and its lines draw together.",
    start=2,
    name="Number of rows",
)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What does the posterior mean become as α tends to zero, so that the prior is *flat*?",
    f"""
    Least squares. With `prior.replace(prior_sd=np.inf)` the slope is
    {prior.replace(prior_sd=np.inf).condition(x, y).weights.mean[1]:.4f}, and `np.polyfit` gives
    {np.polyfit(x, y, 1)[0]:.4f}. That needs as many independent rows as weights. With fewer, $Φ^⊤Φ$ has no inverse
    and there is no posterior.
    """,
)

# %%
twice = beliefs[-1].condition(x, y).weights
exercise(
    "By accident you condition on the same twenty rows twice. What happens to the slope?",
    f"""
    The data's precision doubles, so the sd shrinks by nearly √2: from {by_hand.sd[1]:.4f} to {twice.sd[1]:.4f}. The
    mean hardly moves, from {by_hand.mean[1]:.3f} to {twice.mean[1]:.3f}, so comparing means alone would miss it.
    """,
)
