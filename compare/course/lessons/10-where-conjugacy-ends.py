# %% [markdown]
# # Where conjugacy ends
#
# **You will learn** two ways in which a closed form is lost. After the first, a sum over a grid still gives the
# answer. After the second, we turn to sampling.
#
# **You should know** lesson 4's model and predictions, and lesson 7's evidence, hyperparameters and Student-t.
#
# ## Priors on hyperparameters
#
# Lesson 7 picked the best hyperparameters. Instead, give the prior's precision $\alpha$ and the noise's precision
# $\beta$ priors of their own, and call the pair $\theta$. We use the gamma distribution, whose density at $\alpha$ is
# proportional to $\alpha^{a-1} e^{-b\alpha}$ for a *shape* $a$ and a *rate* $b$.
#
# The posterior of $w$ and $\theta$ together belongs to no standard family. But given $\theta$ the model is conjugate,
# so the weights still integrate out, and what they leave is lesson 7's evidence $p(y \mid \theta)$:
#
# $$p(\theta \mid y) \propto p(\theta)\, p(y \mid \theta).$$
#
# Only two dimensions remain. That is few enough for *quadrature*: evaluate the density at each point of a grid, called
# a *node*, and replace every integral by a weighted sum over the nodes. By hand it takes a few lines.

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import special, stats

import compare
from analytic import HyperpriorModel, LinearModel, bases, priors
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(5)
x = rng.uniform(0, 1, 12)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 12)
bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
Phi = bumps(x)


def log_posterior(alpha, beta):
    """Up to a constant."""
    log_prior = stats.gamma.logpdf(alpha, 2, scale=1) + stats.gamma.logpdf(beta, 2, scale=1 / 0.1)
    C = Phi @ Phi.T / alpha + np.eye(len(y)) / beta
    return log_prior + stats.multivariate_normal.logpdf(y, cov=C)


alphas, betas = np.linspace(0.2, 14, 40), np.linspace(2, 140, 40)
shares = special.softmax([[log_posterior(alpha, beta) for beta in betas] for alpha in alphas])  # These sum to one.
print(f"mean of α: {shares.sum(axis=1) @ alphas:.2f}, mean of β: {shares.sum(axis=0) @ betas:.1f}")

# %% [markdown]
# `HyperpriorModel` does the same, but finds where to put the grid and refines it until the answer settles. In PyMC the
# two precisions just become variables, and NUTS samples all twelve unknowns together.

# %%
linear = LinearModel.from_precisions(basis=bumps, alpha=2, beta=25)  # The priors below replace these two values.
gammas = {"alpha": priors.Gamma(shape=2, rate=1), "beta": priors.Gamma(shape=2, rate=0.1)}
posterior = HyperpriorModel(model=linear, priors=gammas).condition(x, y)
exact = posterior.hyperparameters

with pm.Model():
    alpha = pm.Gamma("alpha", alpha=2, beta=1)  # PyMC calls the shape alpha and the rate beta.
    beta = pm.Gamma("beta", alpha=2, beta=0.1)
    w = pm.Normal("w", mu=0, tau=alpha, shape=10)
    pm.Normal("y", mu=Phi @ w, tau=beta, observed=y)
    trace = pm.sample(draws=2000, chains=4, target_accept=0.95, nuts_sampler="nutpie", random_seed=1, quiet=True)

print("divergences:", int(trace.sample_stats["diverging"].sum()))
summary = azs.summary(trace, var_names=["alpha", "beta"], round_to="none")
beside(summary, [exact[name].mean() for name in summary.index], [exact[name].std() for name in summary.index])

# %%
figure, axes = panels(1, 2, height=2.8)
for ax, name, label in zip(axes, gammas, ("prior precision, α", "noise precision, β"), strict=True):
    plots.density(exact[name], trace.posterior[name], ax, label="quadrature")
    ax.set_xlabel(label)
show(figure, "Quadrature of the exact evidence, against NUTS. Twelve rows leave both precisions vague.")

# %% [markdown]
# A prediction is then a *mixture*: the average of lesson 4's Gaussians over the nodes, each counted by its share of the
# posterior. Compare it with *plugging in*, which uses the best pair alone.

# %%
grid = np.linspace(0, 1, 50)
mixture = posterior.predictive(grid)
lower, upper = posterior.plug_in.predictive(grid).interval(0.95)
held = mixture.marginal_cdf(upper) - mixture.marginal_cdf(lower)

# %%
say(f"""
Plugging in is too sure. Its 95% intervals hold between {held.min():.1%} and {held.max():.1%} of the mixture.

Quadrature has no Monte Carlo error, but it does not scale. Our grid of {len(alphas)} values a side has
{shares.size:,} nodes in two dimensions, and would have {len(alphas) ** 5:,} in five.
""")

# %% [markdown]
# ## Outliers
#
# Gaussian noise takes $r^2/(2\sigma^2)$ off the log joint for a residual $r$, so one wild row can drag the whole line.
# Student-t noise with $\nu$ degrees of freedom and scale $\sigma$ takes off
#
# $$\frac{\nu + 1}{2} \log\left(1 + \frac{r^2}{\nu\sigma^2}\right),$$
#
# which grows only slowly. But this is not quadratic in $w$: there is no square to complete, and nothing integrates out.
# In PyMC it is a change of one line. We spoil two of twenty rows, and sample under both kinds of noise.

# %%
x = np.linspace(0, 1, 20)
y = 1 + 2 * x + np.random.default_rng(0).normal(0, 0.2, 20)
y[[16, 18]] -= 3
line = bases.Identity()
plain = LinearModel(basis=line, prior_sd=5.0, noise_sd=0.2)
closed_form = plain.condition(x, y)

with pm.Model(coords={"weight": ["intercept", "slope"]}):
    w = pm.Normal("w", mu=0, sigma=5, dims="weight")
    pm.Normal("y", mu=w[0] + w[1] * x, sigma=0.2, observed=y)
    gaussian_trace = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

summary = azs.summary(gaussian_trace, var_names=["w"], round_to="none")
beside(summary, closed_form.weights.mean, closed_form.weights.sd)

# %%
with pm.Model(coords={"weight": ["intercept", "slope"]}) as robust:
    w = pm.Normal("w", mu=0, sigma=5, dims="weight")
    pm.StudentT("y", nu=3, mu=w[0] + w[1] * x, sigma=0.2, observed=y)
    robust_trace = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

robust_summary = azs.summary(robust_trace, var_names=["w"], round_to="none")
beside(robust_summary)

# %%
figure, axes = panels(1, 2, height=3.6, sharey=True)
traces = {"PyMC with Gaussian noise": gaussian_trace, "PyMC with Student-t noise": robust_trace}
for ax, (title, drawn) in zip(axes, traces.items(), strict=True):
    plots.band(x, closed_form.function(x), ax=ax)
    plots.sampled_band(x, drawn.posterior["w"].values @ line(x).T, ax=ax)
    plots.data(x, y, ax).set(title=title, xlabel="x")
axes[0].set_ylabel("y")
show(
    figure,
    "The shaded band is the Gaussian closed form in both panels. With Gaussian noise, NUTS is dragged down just as "
    "far. With Student-t noise it follows the other eighteen rows.",
)

# %%
say(f"""
The data were made with a slope of 2. Under Gaussian noise the closed form gives {closed_form.weights.mean[1]:.2f}, and
NUTS gives {summary.loc["w[slope]", "mean"]:.2f}. Under Student-t noise NUTS gives
{robust_summary.loc["w[slope]", "mean"]:.2f}. So the cure is the likelihood, not the sampler. The sampler only lets us
use that likelihood. The closed form is the exact answer to a different question, and the referee says so:
""")

# %%
compare.check_posterior({"w": closed_form.weights}, robust, sample=False)

# %% [markdown]
# ## Exercises

# %%
from_the_others = plain.leave_one_out(x, y)
distances = np.abs(y - from_the_others.mean) / from_the_others.sd
worst = np.argsort(-distances)
exercise(
    "Could the closed form have warned you about the outliers, without a sampler?",
    f"""
    Yes: predict each row from all the others, with `plain.leave_one_out(x, y)`, and measure each miss in predictive
    sds. A sound model seldom misses by more than 3. Here `y[{worst[0]}]` and `y[{worst[1]}]` are missed by
    {distances[worst[0]]:.0f} and {distances[worst[1]]:.0f}. They drag the line so far that
    {(distances > 3).sum() - 2} sound rows are missed by more than 3 as well, the worst by {distances[worst[2]]:.0f}.
    """,
)

# %%
exercise(
    "The robust line has only two unknowns. Would quadrature have done?",
    """
    Yes. Quadrature needs no conjugacy, only few dimensions, so a grid over intercept and slope would do. But with
    Student-t noise every weight needs a dimension of the grid, so ten bumps would be out of reach. With priors on α and
    β the grid has two dimensions however many weights there are.
    """,
)
