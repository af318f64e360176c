# %% [markdown]
# # Find the mistake
#
# **You will learn** to use the checks on a derivation of your own, and to read a mistake from its signature.
#
# ## The right answer
#
# The model is a line, with $w \sim \mathcal{N}(0, s^2 I)$ and noise sd $\sigma$. By lesson 3,
#
# $$S^{-1} = I/s^2 + \Phi^\top \Phi/\sigma^2, \qquad m = S\, \Phi^\top y/\sigma^2.$$
#
# Suppose that we claim $\mathcal{N}(m', S')$ instead. PyMC's log joint less our log density is then, up to a constant,
#
# $$-\frac{1}{2} w^\top (S^{-1} - S'^{-1})\, w + w^\top (S^{-1} m - S'^{-1} m').$$
#
# A wrong covariance bends this gap, and a wrong mean tilts it. From its shape the check recovers the true $m$ and $S$.
# It names a mistake only if undoing that mistake makes the gap flat.

# %%
import numpy as np
import pymc as pm
from numpy.linalg import inv

import compare
from analytic import Gaussian, LinearModel, bases
from compare import plots
from compare.teaching import exercise, panels, show, use_style

use_style()
rng = np.random.default_rng(2)
s, sigma = 0.6, 0.4
x = rng.uniform(0, 2, 8)
y = 1 - 0.8 * x + rng.normal(0, sigma, 8)
Phi, eye = np.column_stack([np.ones(8), x]), np.eye(2)
with pm.Model() as model:
    pm.Normal("y", Phi @ pm.Normal("w", 0, s, shape=2), sigma, observed=y)


def check(claim: Gaussian, **more: float) -> compare.Report:
    return compare.check_posterior({"w": claim}, model, sample=False, **more)


S = inv(eye / s**2 + Phi.T @ Phi / sigma**2)
right = Gaussian(mean=S @ Phi.T @ y / sigma**2, cov=S)
check(right)

# %% [markdown]
# ## Three wrong answers
#
# Each has one slip. Study the code and the figure before you open the solutions.

# %%
S_a = inv(eye / s**2 + Phi.T @ Phi / sigma)
a = Gaussian(mean=S_a @ Phi.T @ y / sigma, cov=S_a)

b = Gaussian(mean=inv(Phi.T @ Phi) @ Phi.T @ y, cov=sigma**2 * inv(Phi.T @ Phi))

c = Gaussian(mean=right.mean, sd=np.diag(eye / s**2 + Phi.T @ Phi / sigma**2) ** -0.5)

# %%
drawn = compare.sample(LinearModel(basis=bases.Identity(), prior_sd=s, noise_sd=sigma), x, y, draws=100)["w"]
figure, axes = panels(1, 3, height=2.9, sharex=True, sharey=True)
first, second = (right.mean[j] + right.sd[j] * np.linspace(-4.5, 4.5, 80) for j in (0, 1))
for ax, name, claim in zip(axes, "abc", (a, b, c), strict=True):
    plots.surface(first, second, claim.logpdf, ax)
    plots.data(*drawn.reshape(-1, 2).T, ax, color=plots.SAMPLED, markersize=1.8, label="NUTS draws from the model")
    ax.set(title=f"claim {name}", xlabel="intercept")
axes[0].set_ylabel("slope")
show(figure, "The shading is each claim's density. A right claim would sit under the cloud of draws.")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What is wrong with claims a, b and c? Run `check` on each once you have a guess.",
    f"""
    **a** divides by σ where σ² belongs. The check says: *{" ".join(check(a).diagnosis)}*

    **b** is least squares. *{" ".join(check(b).diagnosis)}*

    **c** inverts the precision entry by entry. Its mean is right, so a comparison of means would pass it.
    *{" ".join(check(c).diagnosis)}*
    """,
)

# %% [markdown]
# A fourth derivation has the right posterior, and gives this log evidence:

# %%
C = s**2 * Phi @ Phi.T + sigma**2 * np.eye(8)
log_evidence = -y @ inv(C) @ y / 2 - np.log(np.linalg.det(C)) / 2 - 2 / len(y) * np.log(2 * np.pi)

# %%
exercise(
    "Find the slip. Could any number of draws reveal it?",
    f"""
    The exponent of 2π is 2/n where n/2 belongs. No draws could: a constant factor changes no distribution. Only
    `check(right, log_evidence=log_evidence)` sees it. *{" ".join(check(right, log_evidence=log_evidence).diagnosis)}*

    `conjugacy list` names many more planted mistakes, and `conjugacy report` shows any of them.
    """,
)
