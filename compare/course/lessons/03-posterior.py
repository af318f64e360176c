# %% [markdown]
# # The posterior, ridge regression and sequential learning
#
# **You will learn** to derive the posterior of a linear model, why its peak is ridge regression, and why data can
# arrive one row at a time.
#
# ## Completing the square
#
# The model is $y_n = \phi(x_n)^\top w + \epsilon_n$, with noise of known precision $\beta = 1/\sigma^2$ and the prior
# $w \sim \mathcal{N}(m_0, S_0)$. Stack the rows $\phi(x_n)^\top$ into $\Phi$. Up to a constant,
#
# $$\log p(w \mid y) = -\frac{\beta}{2} \|y - \Phi w\|^2 - \frac{1}{2} (w - m_0)^\top S_0^{-1} (w - m_0).$$
#
# Collect the terms that are quadratic and linear in $w$:
#
# $$-\frac{1}{2} w^\top (S_0^{-1} + \beta \Phi^\top \Phi)\, w + w^\top (S_0^{-1} m_0 + \beta \Phi^\top y).$$
#
# The log density of $\mathcal{N}(m_N, S_N)$ has the terms $-\frac{1}{2} w^\top S_N^{-1} w + w^\top S_N^{-1} m_N$.
# Matching them gives
#
# $$S_N^{-1} = S_0^{-1} + \beta \Phi^\top \Phi,$$
#
# $$m_N = S_N (S_0^{-1} m_0 + \beta \Phi^\top y).$$
#
# Precisions add. With $m_0 = 0$ and $S_0 = I/\alpha$, this is $S_N^{-1} = \alpha I + \beta \Phi^\top \Phi$ and
# $m_N = \beta S_N \Phi^\top y$.

# %%
import numpy as np
from scipy import stats

import compare
from analytic import Gaussian, LinearModel, bases, ridge
from compare import plots
from compare.teaching import exercise, panels, say, show, slider, use_style

use_style()
rng = np.random.default_rng(4)
alpha, beta, true_w = 2.0, 25.0, np.array([-0.3, 0.5])
line = bases.Identity()
x = rng.uniform(-1, 1, 20)
y = line(x) @ true_w + rng.normal(0, beta**-0.5, 20)
prior = LinearModel.from_precisions(basis=line, alpha=alpha, beta=beta)

cov = np.linalg.inv(alpha * np.eye(2) + beta * line(x).T @ line(x))
by_hand = Gaussian(mean=beta * cov @ line(x).T @ y, cov=cov)
compare.check_posterior({"w": by_hand}, compare.pymc_model(prior, x, y), sample=False)

# %% [markdown]
# ## The peak is ridge regression
#
# A Gaussian peaks at its mean. Under the isotropic prior, multiply the log posterior by $-2/\beta$:
#
# $$\|y - \Phi w\|^2 + \frac{\alpha}{\beta} \|w\|^2.$$
#
# So the most probable weights, the MAP estimate, are those of ridge regression with $\lambda = \alpha/\beta$.

# %%
print("ridge:         ", ridge(line, x, y, penalty=alpha / beta))
print("posterior mean:", by_hand.mean)

# %% [markdown]
# ## One row at a time
#
# The posterior is a Gaussian like the prior, so it can serve as the prior for the next row. Each row adds
# $\beta \phi \phi^\top$ to the precision, and sums do not care about order.

# %%
beliefs = [prior]
for row in range(len(x)):
    beliefs.append(beliefs[-1].condition(x[[row]], y[[row]]))
w, ends = np.linspace(-1, 1, 80), np.array([-1.0, 1.0])


# %%
def draw_step(axes: list, count: int) -> None:
    likelihood, belief, lines = axes
    if count:
        last = line(x[[count - 1]])[0]
        plots.surface(w, w, lambda grid: stats.norm.logpdf(y[count - 1], grid @ last, beta**-0.5), likelihood)
    plots.surface(w, w, beliefs[count].weights.logpdf, belief)
    drawn = compare.sample(prior, x[:count], y[:count], draws=60, chains=1)["w"][0] if count else np.empty((0, 2))
    plots.data(*drawn.T, belief, color=plots.SAMPLED, markersize=2, label="NUTS draws")
    for ax in (likelihood, belief):
        ax.plot(*true_w, "+", color=plots.DATA, markersize=9, label="true weights")
        ax.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[-1, 0, 1], yticks=[-1, 0, 1], xlabel="intercept", ylabel="slope")
    plots.curves(ends, beliefs[count].weights.sample(6, 0) @ line(ends).T, lines, label="lines from the posterior")
    plots.data(x[:count], y[:count], lines)
    lines.set(xlim=(-1, 1), ylim=(-1.1, 1), xticks=[-1, 0, 1], yticks=[-1, 0, 1], xlabel="x", ylabel="y")


figure, axes = panels(4, 3, height=8.4)
for row, count in zip(axes, (0, 1, 2, 20), strict=True):
    draw_step(row, count)
    for ax, title in zip(row, (f"likelihood of row {count}", f"after {count} of 20 rows", "six lines"), strict=True):
        ax.set_title(title)
axes[0, 0].remove()
show(figure, "After Figure 3.7. Each posterior is the one above it times the likelihood of the rows in between.")


# %%
def frame(count: int) -> object:
    figure, axes = panels(1, 3, height=2.9)
    draw_step(axes, count)
    for ax, title in zip(axes, ("the last row's likelihood", "posterior", "six lines"), strict=True):
        ax.set_title(title)
    return figure


slider("{} rows", [0, 1, 2, 3, 4, 6, 8, 11, 15, 20], frame, "Move the slider to let the rows arrive.", start=2)

# %%
say(f"""
One row pins down only one combination of the weights, which is the ridge in its likelihood. After all twenty, the
slope is {beliefs[-1].weights.mean[1]:.3f} ± {beliefs[-1].weights.sd[1]:.3f}. The twenty updates differ from the one
batch by {np.abs(beliefs[-1].weights.mean - by_hand.mean).max():.0e}, which is rounding.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "What does the posterior mean become as α tends to zero?",
    f"""
    Least squares. With `prior_sd=np.inf` the slope is
    {prior.replace(prior_sd=np.inf).condition(x, y).weights.mean[1]:.4f}, and `np.polyfit` gives
    {np.polyfit(x, y, 1)[0]:.4f}. That needs as many independent rows as weights; otherwise the posterior is improper.
    """,
)

# %%
exercise(
    "By accident you condition on the same twenty rows twice. What happens to the slope's sd?",
    f"""
    The data's precision doubles, so the sd shrinks by nearly √2: from {by_hand.sd[1]:.4f} to
    {beliefs[-1].condition(x, y).weights.sd[1]:.4f}. The mean hardly moves, so only a check of the spread sees it.
    """,
)
