# %% [markdown]
# # Evidence and unknown noise
#
# **You will learn** how the evidence chooses between models without setting data aside, and what becomes of the
# posterior when the noise is unknown too.
#
# **You should know** lesson 1's evidence and identity, lesson 3's posterior, and lesson 6's matrix $K$.
#
# ## The evidence
#
# Before we see them, the $N$ targets $y = \Phi w + \epsilon$ are a sum of two independent Gaussians: one from the prior
# $w \sim \mathcal{N}(0, S_0)$, and the noise. So they are $\mathcal{N}(0, C)$ with
# $C = \Phi S_0 \Phi^\top + \sigma^2 I$. The log evidence $\log p(y)$ is
#
# $$-\frac{1}{2} y^\top C^{-1} y - \frac{1}{2} \log\, \text{det}\, C - \frac{N}{2} \log 2\pi.$$
#
# The first term rewards fit. The second charges a flexible model for all the other data sets on which it spent
# probability. For a Gaussian process, put $K$ in place of $\Phi S_0 \Phi^\top$.
#
# We fit polynomials of degree 1 to 9 to a noisy sine.

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from numpy.linalg import inv
from scipy import stats

import compare
from analytic import LinearModel, StudentT, bases, maximize_evidence, rank_models
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(1)
x = rng.uniform(-1, 1, 25)
y = np.sin(np.pi * x) + rng.normal(0, 0.2, 25)

degrees = range(1, 10)
models = {d: LinearModel(basis=bases.Polynomial(degree=d), prior_sd=5.0, noise_sd=0.2) for d in degrees}
ranked = rank_models({f"degree {d}": model for d, model in models.items()}, x, y)

# %%
figure, (left, right) = panels(1, 2, height=2.9)
errors = [np.sqrt(np.mean((y - model.condition(x, y).function(x).mean) ** 2)) for model in models.values()]
left.plot(degrees, errors, "o-", color=plots.DATA)
left.set(xlabel="degree", ylabel="typical residual", xticks=degrees, ylim=(0, None))
right.plot(degrees, [model.log_evidence(x, y) for model in models.values()], "o-", color=plots.EXACT)
right.set(xlabel="degree", ylabel="log evidence", xticks=degrees, ylim=(-17, -9))
show(
    figure,
    "From degree 3 on, the rows are fitted about equally well, and the evidence charges for each further weight. For "
    "degrees 1 and 2 it is far below the scale. The typical residual is the root of the mean square.",
)

# %%
say(f"""
If all nine degrees were equally likely beforehand, Bayes' rule makes their probabilities proportional to their
evidences. The best is {ranked[0].name}, with {ranked[0].probability:.0%}.

The evidence can also set *hyperparameters*: the numbers, such as the prior's sd and the noise's, that we have so far
taken as given. `maximize_evidence` does that. Here it starts from a poor guess at the noise.
""")

# %%
tuned = maximize_evidence(models[3].replace(noise_sd=1.0), x, y)
weights = tuned.condition(x, y).weights
print(f"prior sd {tuned.prior_sd:.2f}, noise sd {tuned.noise_sd:.2f}, log evidence {tuned.log_evidence(x, y):.3f}")

with pm.Model(coords={"power": range(4)}) as cubic:
    w = pm.Normal("w", mu=0, sigma=tuned.prior_sd, dims="power")
    pm.Normal("y", mu=tuned.basis(x) @ w, sigma=tuned.noise_sd, observed=y)
    trace = pm.sample(draws=2000, chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

beside(azs.summary(trace, var_names=["w"], round_to="none"), weights.mean, weights.sd)

# %% [markdown]
# ArviZ's table has no evidence in it. NUTS never needs that constant, and does not estimate it. But the identity's
# constant is the log evidence, so PyMC's log joint can still check our formula.

# %%
compare.check_posterior({"w": weights}, cubic, draws=trace, log_evidence=tuned.log_evidence(x, y))

# %% [markdown]
# ## Unknown noise
#
# Rather than pick one noise variance $v = \sigma^2$, give it a prior. As a function of $v$ the likelihood is a power of
# $v$ times the exponential of a multiple of $1/v$. So is the density of the *inverse gamma* distribution, with *shape*
# $a$ and *scale* $b$:
#
# $$p(v) \propto v^{-a-1} e^{-b/v}.$$
#
# Take that as the prior of $v$. For conjugacy the weights' prior must scale with the noise:
# $w \mid v \sim \mathcal{N}(0, v V_0)$, for a fixed matrix $V_0$. Every term in the exponent now carries $1/v$, so the
# square completes as before. Given $v$, the weights are $\mathcal{N}(m_N, v V_N)$, with
#
# $$V_N^{-1} = V_0^{-1} + \Phi^\top \Phi,$$
#
# $$m_N = V_N \Phi^\top y.$$
#
# What is left over makes $v$ an inverse gamma again, with shape $a_N = a + N/2$ and scale
#
# $$b_N = b + \frac{\|y - \Phi m_N\|^2 + m_N^\top V_0^{-1} m_N}{2}.$$
#
# Averaging a Gaussian over an inverse-gamma variance gives a *Student-t*: a bell with heavier tails, the heavier the
# fewer its *degrees of freedom*. So $w$ on its own is a t with $2a_N$ degrees of freedom, centre $m_N$ and scale matrix
# $(b_N/a_N) V_N$. `analytic` has all this as `UnknownNoiseModel`, but here we do it by hand.
#
# We fit a line to six rows, with $V_0 = 10^2 I$. The posterior narrows sharply where $v$ is small, which can make NUTS
# diverge. Raising `target_accept` from its usual 0.8 makes it take smaller steps.

# %%
x_few, y_few = x[:6], 0.5 * x[:6] + rng.normal(0, 0.2, 6)
Phi = np.column_stack([np.ones(6), x_few])
a, b, V_0 = 1.0, 0.02, 10**2 * np.eye(2)

V_N = inv(inv(V_0) + Phi.T @ Phi)
m_N = V_N @ Phi.T @ y_few
a_N = a + 6 / 2
b_N = b + (np.sum((y_few - Phi @ m_N) ** 2) + m_N @ inv(V_0) @ m_N) / 2
variance = stats.invgamma(a_N, scale=b_N)
t = StudentT(df=2 * a_N, mean=m_N, scale=b_N / a_N * V_N)

with pm.Model(coords={"weight": ["intercept", "slope"]}) as line:
    v = pm.InverseGamma("v", alpha=a, beta=b)
    w = pm.Normal("w", mu=0, sigma=10 * pm.math.sqrt(v), dims="weight")
    pm.Normal("y", mu=w[0] + w[1] * x_few, sigma=pm.math.sqrt(v), observed=y_few)
    trace = pm.sample(draws=5000, chains=4, target_accept=0.95, nuts_sampler="nutpie", random_seed=1, quiet=True)

print("divergences:", int(trace.sample_stats["diverging"].sum()))
summary = azs.summary(trace, var_names=["w", "v"], round_to="none")
beside(summary.loc[["w[intercept]", "w[slope]", "v"]], [*t.mean, variance.mean()], [*t.sd, variance.std()])

# %% [markdown]
# The weights and the variance are not independent. So we claim the variance, and then the weights as a function of it.

# %%
claim = {"v": variance, "w": lambda v: stats.multivariate_normal(m_N, v * V_N)}
compare.check_posterior(claim, line, draws=trace)

# %%
slope = stats.t(t.df, t.mean[1], np.sqrt(t.scale[1, 1]))
as_known = stats.norm(t.mean[1], np.sqrt(t.scale[1, 1]))
figure, (left, right) = panels(1, 2, height=3.0)
plots.density(variance, trace.posterior["v"], left).set(xlabel="noise variance, v")
plots.density(slope, trace.posterior["w"].sel(weight="slope"), right)
grid = np.linspace(*right.get_xlim(), 200)
right.plot(grid, as_known.pdf(grid), "--", color=plots.DATA, label="noise taken as known")
right.set(xlabel="slope", yscale="log", ylim=(0.003, 8))
show(
    figure,
    "Six rows leave the noise uncertain, which gives the slope heavy tails. The log scale shows them against the "
    "Gaussian that we would get by fixing v at the posterior's scale over its shape.",
)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "How much of the slope's posterior lies inside the 95% interval of the Gaussian that takes the noise as known?",
    f"""
    The t with {t.df:g} degrees of freedom puts {2 * slope.cdf(as_known.ppf(0.975)) - 1:.1%} there. The gap closes as
    rows are added.
    """,
)

# %%
wide, wider = (models[3].replace(prior_sd=sd).log_evidence(x, y) for sd in (500.0, 5000.0))
exercise(
    "Widen the cubic's prior sd from 500 to 5,000. What happens to its posterior, and to its evidence?",
    f"""
    The posterior barely moves. The log evidence falls by {wide - wider:.2f}, which is log 10 for each of four weights,
    and it goes on falling as the prior widens. So a flat prior has no evidence, and asking for it is an error.
    """,
)
