# %% [markdown]
# # Evidence and unknown noise
#
# **You will learn** how the evidence chooses between models without a test set, and what becomes of the posterior
# when the noise is unknown too.
#
# ## The evidence
#
# Before we see them, the targets $y = \Phi w + \epsilon$ are a sum of two independent Gaussians. So they are
# $\mathcal{N}(0, C)$ with $C = \Phi S_0 \Phi^\top + \sigma^2 I$, and
#
# $$\log p(y) = -\frac{1}{2} y^\top C^{-1} y - \frac{1}{2} \log |C| - \frac{n}{2} \log 2\pi.$$
#
# The first term rewards fit. The second charges a flexible model for all the other data sets on which it spent
# probability. For a Gaussian process, put $K$ in place of $\Phi S_0 \Phi^\top$.

# %%
import numpy as np
from scipy import stats

import compare
from analytic import Gaussian, LinearModel, UnknownNoiseModel, bases, maximize_evidence, rank_models
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
rng = np.random.default_rng(1)
x = rng.uniform(-1, 1, 25)
y = np.sin(np.pi * x) + rng.normal(0, 0.2, 25)
models = {d: LinearModel(basis=bases.Polynomial(degree=d), prior_sd=5.0, noise_sd=0.2) for d in range(1, 10)}
ranked = rank_models({f"degree {degree}": model for degree, model in models.items()}, x, y)

# %%
figure, (left, right) = panels(1, 2, height=2.9)
errors = [np.std(y - model.condition(x, y).function(x).mean) for model in models.values()]
left.plot(list(models), errors, "o-", color=plots.DATA)
left.set(xlabel="degree", ylabel="training error (RMSE)", ylim=(0, None))
right.plot(list(models), [model.log_evidence(x, y) for model in models.values()], "o-", color=plots.EXACT)
right.set(xlabel="degree", ylabel="log evidence", ylim=(-25, -5))
show(figure, "The training error keeps falling, but the evidence peaks. For degrees 1 and 2 it is far off the scale.")

# %%
tuned = maximize_evidence(models[5].replace(noise_sd=1.0), x, y)
print(
    compare.check_posterior(
        {"w": tuned.condition(x, y).weights},
        compare.pymc_model(tuned, x, y),
        log_evidence=tuned.log_evidence(x, y),
        sample=False,
    )
)

# %%
say(f"""
The evidence gives {ranked[0].name} a probability of {ranked[0].probability:.0%} among these models. It can set
hyperparameters too: maximised above for degree 5, it chose a prior sd of {tuned.prior_sd:.2f} and a noise sd of
{tuned.noise_sd:.2f}. PyMC confirmed its value as the identity's constant.
""")

# %% [markdown]
# ## Unknown noise
#
# Rather than pick one $\sigma^2$, give it a prior. As a function of $\sigma^2$ the likelihood is a power times
# $\exp(-c/\sigma^2)$, which is the form of an inverse gamma. The conjugate prior is
#
# $$\sigma^2 \sim \text{InvGamma}(a, b), \qquad w \mid \sigma^2 \sim \mathcal{N}(0, \sigma^2 V_0).$$
#
# Every term in the exponent now carries $1/\sigma^2$, so the square completes as before:
#
# $$V_N^{-1} = V_0^{-1} + \Phi^\top \Phi, \qquad m_N = V_N \Phi^\top y.$$
#
# What is left over from completing it updates the inverse gamma:
#
# $$a_N = a + \frac{n}{2}, \qquad b_N = b + \frac{\|y - \Phi m_N\|^2 + m_N^\top V_0^{-1} m_N}{2}.$$
#
# Averaging a Gaussian over an inverse-gamma variance gives a Student-t. So $w$ is a t with $2a_N$ degrees of freedom,
# centre $m_N$ and scale matrix $(b_N/a_N) V_N$.

# %%
few = x[:6], 0.5 * x[:6] + rng.normal(0, 0.2, 6)
unknown = UnknownNoiseModel(basis=bases.Identity(), prior_sd=10.0, shape=1.0, scale=0.02)
posterior = unknown.condition(*few)
report = compare.run(unknown, *few)
report

# %%
weights, drawn = posterior.weights, report.draws.posterior
plugged = Gaussian(mean=weights.mean, cov=weights.scale)
figure, (left, right) = panels(1, 2, height=3.0)
plots.density(posterior.noise_variance, drawn["variance"], left).set(xlabel="noise variance", xlim=(0, 0.15))
plots.density(stats.t(weights.df, weights.mean[1], plugged.sd[1]), drawn["w"][..., 1], right)
grid = np.linspace(*right.get_xlim(), 200)
right.plot(
    grid, stats.norm.pdf(grid, plugged.mean[1], plugged.sd[1]), "--", color=plots.DATA, label="noise taken as known"
)
right.set(xlabel="slope", yscale="log", ylim=(0.003, 5))
show(figure, "Six rows leave the noise uncertain, which gives the slope heavy tails. Note the log scale on the right.")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "How much of the slope's posterior lies inside the 95% interval that takes the noise as known?",
    f"""
    The t with {weights.df:g} degrees of freedom puts {2 * weights.marginal_cdf(plugged.interval(0.95)[1])[1] - 1:.1%}
    there. The gap closes as rows are added.
    """,
)

# %%
exercise(
    "Widen the cubic's prior sd from 500 to 5,000. What happens to its posterior, and to its evidence?",
    f"""
    The posterior barely moves. The log evidence falls by
    {np.subtract(*(models[3].replace(prior_sd=sd).log_evidence(x, y) for sd in (500.0, 5000.0))):.2f}, which is
    log 10 for each of four weights. So a flat prior has no evidence, and asking for it is an error.
    """,
)
