# %% [markdown]
# # Where conjugacy ends
#
# **You will learn** two ways in which a closed form is lost. After the first, the exact side can still help. After
# the second, sampling is all that is left.
#
# ## Priors on hyperparameters
#
# Give the precisions $\theta = (\alpha, \beta)$ priors of their own. The posterior of $(w, \theta)$ belongs to no
# standard family. But given $\theta$ the model is conjugate, so the weights still integrate out:
#
# $$p(\theta \mid y) \propto p(\theta) \int p(y \mid w, \theta)\, p(w \mid \theta)\, dw
# = p(\theta)\, p(y \mid \theta).$$
#
# The last factor is lesson 7's evidence. Only two dimensions remain, few enough for a grid. A prediction is a mixture
# of the Gaussians that we already know:
#
# $$p(f_* \mid y) = \int p(f_* \mid y, \theta)\, p(\theta \mid y)\, d\theta.$$

# %%
import numpy as np
import pymc as pm

import compare
from analytic import HyperpriorModel, LinearModel, bases, priors
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
rng = np.random.default_rng(5)
x = rng.uniform(0, 1, 12)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 12)
linear = LinearModel.from_precisions(basis=bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1), alpha=2, beta=25)
gammas = {"alpha": priors.Gamma(shape=2, rate=1), "beta": priors.Gamma(shape=2, rate=0.1)}
model = HyperpriorModel(model=linear, priors=gammas)
posterior = model.condition(x, y)
report = compare.run(model, x, y)
report

# %%
figure, axes = panels(1, 2, height=2.8)
for ax, name, symbol in zip(axes, gammas, "αβ", strict=True):
    plots.density(posterior.hyperparameters[name], report.draws.posterior[name], ax, label="quadrature").set_xlabel(
        symbol
    )
show(figure, "Quadrature of the exact evidence, against NUTS on the weights and precisions together.")

# %%
say(f"""
Twelve rows leave both precisions vague. Plugging in the best pair ignores that: at the worst input its 95% interval
holds {report.record["plug_in"]["coverage"]:.1%} of the full predictive. The grid took
{report.record["quadrature"]["nodes"]:,} nodes, and each further hyperparameter multiplies that by about thirty.
""")

# %% [markdown]
# ## Outliers
#
# Gaussian noise penalises a residual $r$ by $r^2/2\sigma^2$, so one wild row can drag the whole line. Student-t noise
# penalises it by
#
# $$\frac{\nu + 1}{2} \log\left(1 + \frac{r^2}{\nu\sigma^2}\right),$$
#
# which grows only slowly. This is not quadratic in $w$: there is no square to complete. Let us claim the Gaussian
# closed form anyway.

# %%
x = np.linspace(0, 1, 20)
y = 1 + 2 * x + rng.normal(0, 0.2, 20)
y[[16, 18]] -= 3
line = bases.Identity()
plain = LinearModel(basis=line, prior_sd=5.0, noise_sd=0.2)
gaussian = plain.condition(x, y)
with pm.Model() as robust:
    pm.StudentT("y", nu=3, mu=line(x) @ pm.Normal("w", 0, 5, shape=2), sigma=0.2, observed=y)

refuted = compare.check_posterior({"w": gaussian.weights}, robust)
print(refuted)

# %%
figure, ax = panels(height=3.6)
drawn = refuted.draws.posterior["w"].values
plots.band(x, gaussian.function(x), ax=ax)
plots.sampled_band(x, drawn @ line(x).T, ax=ax)
plots.data(x, y, ax).set(xlabel="x", ylabel="y")
show(
    figure, "The exact band has Gaussian noise, and PyMC's has Student-t noise. Here they should disagree, and they do."
)

# %%
say(f"""
The data were made with a slope of 2. The closed form gives {gaussian.weights.mean[1]:.2f} ±
{gaussian.weights.sd[1]:.2f}, and the robust model {drawn[..., 1].mean():.2f} ± {drawn[..., 1].std():.2f}.
The closed form is the exact answer to a different question.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Could the exact side have warned you about the outliers, without a sampler?",
    f"""
    Yes: predict each row from the others with `leave_one_out`. The worst row lies
    {np.max(np.abs(y - (loo := plain.leave_one_out(x, y)).mean) / loo.sd):.0f}
    predictive sds out. Every report shows these residuals beside its verdict.
    """,
)

# %%
exercise(
    "A Student-t is a Gaussian whose precision has a gamma prior. Why not use quadrature on that?",
    """
    Each row has a precision of its own, so the grid would have twenty dimensions. Given those precisions the weights
    are conjugate, and the reverse holds too, which gives a Gibbs sampler. `check_draws` and `check_calibration` can
    test one.
    """,
)
