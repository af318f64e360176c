# %% [markdown]
# # Find the mistake
#
# **You will learn** to use the checks on a derivation of your own, and to read a mistake from its signature.
#
# **You should know** lesson 1's identity, lesson 3's posterior and lesson 7's evidence.
#
# ## The right answer
#
# The model is a line, with design matrix $\Phi$, the prior $w \sim \mathcal{N}(0, s^2 I)$ and noise sd $\sigma$. By
# lesson 3 the posterior is $\mathcal{N}(m, S)$, with
#
# $$S^{-1} = I/s^2 + \Phi^\top \Phi/\sigma^2,$$
#
# $$m = S\, \Phi^\top y/\sigma^2.$$

# %%
import arviz_stats as azs
import numpy as np
import pymc as pm
from numpy.linalg import inv

import compare
from analytic import Gaussian
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(2)
s, sigma, N = 0.6, 0.4, 8
x = rng.uniform(0, 2, N)
y = 1 - 0.8 * x + rng.normal(0, sigma, N)
Phi, eye = np.column_stack([np.ones(N), x]), np.eye(2)

S = inv(eye / s**2 + Phi.T @ Phi / sigma**2)
right = Gaussian(mean=S @ Phi.T @ y / sigma**2, cov=S)

with pm.Model(coords={"weight": ["intercept", "slope"]}) as model:
    w = pm.Normal("w", mu=0, sigma=s, dims="weight")
    pm.Normal("y", mu=w[0] + w[1] * x, sigma=sigma, observed=y)
    trace = pm.sample(chains=4, nuts_sampler="nutpie", random_seed=1, quiet=True)

beside(azs.summary(trace, var_names=["w"], round_to="none"), right.mean, right.sd)

# %% [markdown]
# Suppose that we claim $\mathcal{N}(u, U)$ instead. Up to a constant, PyMC's log joint less our log density is then
#
# $$-\frac{1}{2} w^\top (S^{-1} - U^{-1})\, w + w^\top (S^{-1} m - U^{-1} u).$$
#
# The identity says that this gap should be flat. A wrong covariance bends it, and a wrong mean tilts it. So its shape
# gives away the true $m$ and $S$, and a failed check can say what the claim should have been.


# %%
def check(claim, log_evidence=None):
    return compare.check_posterior({"w": claim}, model, log_evidence=log_evidence, sample=False)


check(right)

# %% [markdown]
# ## Three wrong answers
#
# Each has one slip. Study the code and the figure before you open the solution.

# %%
S_a = inv(eye / s**2 + Phi.T @ Phi / sigma)
a = Gaussian(mean=S_a @ Phi.T @ y / sigma, cov=S_a)

S_b = sigma**2 * inv(Phi.T @ Phi)
b = Gaussian(mean=S_b @ Phi.T @ y / sigma**2, cov=S_b)

variances = 1 / np.diag(eye / s**2 + Phi.T @ Phi / sigma**2)
c = Gaussian(mean=right.mean, sd=np.sqrt(variances))

# %%
some = trace.posterior["w"].values[:, ::10].reshape(-1, 2)
figure, axes = panels(2, 2, height=5.2, sharex=True, sharey=True)
intercepts, slopes = np.linspace(right.mean - 4.5 * right.sd, right.mean + 4.5 * right.sd, 80).T
claims = {"the right claim": right, "claim a": a, "claim b": b, "claim c": c}
for ax, (title, claim) in zip(axes.flat, claims.items(), strict=True):
    plots.surface(intercepts, slopes, claim.logpdf, ax)
    plots.data(*some.T, ax, color=plots.SAMPLED, markersize=1.6, label="NUTS draws from the model")
    ax.set(title=title, xlabel="intercept", ylabel="slope")
    ax.label_outer()
show(
    figure,
    "The same draws over each claim's density. Only the right claim has the cloud's place, size and tilt.",
    phone_columns=2,
)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is wrong with claims a, b and c? Run `check` on each once you have a guess.",
    f"""
    **a** divides by σ where σ² belongs, so it trusts the data too little and is too wide. The check says:

    > {"<br>".join(check(a).diagnosis)}

    **b** leaves out the prior, which makes it least squares.

    > {"<br>".join(check(b).diagnosis)}

    **c** inverts the precision's diagonal entry by entry, which loses the tilt and is too narrow. Its mean is right, so
    a comparison of means would pass it.

    > {"<br>".join(check(c).diagnosis)}
    """,
)

# %% [markdown]
# A fourth derivation has the right posterior, and gives this log evidence:

# %%
C = s**2 * Phi @ Phi.T + sigma**2 * np.eye(N)
log_evidence = -y @ inv(C) @ y / 2 - np.log(np.linalg.det(C)) / 2 - 2 / N * np.log(2 * np.pi)

# %%
exercise(
    "Find the slip. Could any number of draws reveal it?",
    f"""
    The last term has 2/N where N/2 belongs. No draws could show that, since a constant factor changes no
    distribution. Only the identity's constant does, in `check(right, log_evidence)`:

    > {"<br>".join(check(right, log_evidence).diagnosis)}

    For more practice, the command `conjugacy list` names many planted mistakes, and `conjugacy report` shows each.
    """,
)
