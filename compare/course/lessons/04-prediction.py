# %% [markdown]
# # Prediction and false confidence
#
# **You will learn** to turn a posterior over weights into a prediction, to tell the function from a new observation,
# and where a model with local bases is sure of itself for no reason.
#
# ## The predictive distribution
#
# At a new input, $f = \phi^\top w$ is a linear function of the Gaussian $w$. So it is Gaussian too:
#
# $$f \sim \mathcal{N}(\phi^\top m_N,\ \phi^\top S_N \phi).$$
#
# A new observation adds independent noise, and independent variances add:
#
# $$y \sim \mathcal{N}\left(\phi^\top m_N,\ \frac{1}{\beta} + \phi^\top S_N \phi\right).$$
#
# Each row adds to $S_N^{-1}$, so the second term never grows. It tends to zero only in the directions that the rows
# inform. The first term stays, however much data there is.

# %%
import numpy as np

import compare
from analytic import LinearModel, bases
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
rng = np.random.default_rng(3)
x = rng.uniform(0, 1, 25)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 25)
bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
prior = LinearModel.from_precisions(basis=bumps, alpha=2.0, beta=25.0)
grid = np.linspace(0, 1, 100)
posteriors = {count: prior.condition(x[:count], y[:count]) for count in (1, 2, 4, 25)}

# %%
figure, axes = panels(2, 2, height=5.2, sharex=True, sharey=True)
for ax, (count, posterior) in zip(axes.flat, posteriors.items(), strict=True):
    drawn = compare.sample(prior, x[:count], y[:count], at=grid, draws=2000)
    plots.band(grid, posterior.function(grid), posterior.predictive(grid), ax)
    plots.sampled_band(grid, drawn["f"], drawn["y_new"], ax)
    plots.data(x[:count], y[:count], ax).set(title=f"N = {count}", xlabel="x", ylabel="y")
    ax.label_outer()
show(
    figure, "After Figure 3.8. The bands pinch near the data. PyMC's lines come from NUTS draws, not from the formula."
)

# %% [markdown]
# A band shows each input on its own. To see how the values at different inputs move together, draw weights from the
# *posterior* and plot the function that each draw stands for.

# %%
figure, axes = panels(2, 2, height=4.8, sharex=True, sharey=True)
for ax, (count, posterior) in zip(axes.flat, posteriors.items(), strict=True):
    plots.curves(grid, posterior.function(grid).sample(5, rng), ax, label="exact draws")
    drawn = compare.sample(prior, x[:count], y[:count], at=grid, draws=20, chains=3)["f"][:, -1]
    plots.curves(grid, drawn, ax, color=plots.SAMPLED, linestyle="--", label="NUTS draws")
    plots.data(x[:count], y[:count], ax).set(title=f"N = {count}", xlabel="x", ylabel="f(x)")
    ax.label_outer()
show(figure, "After Figure 3.9. Only the line style tells the exact draws from the sampled ones.")

# %% [markdown]
# ## False confidence
#
# Far from the data we should know less. But far from the *bumps*, every Gaussian basis function is zero, whatever its
# weight. Only the constant basis function is left, so the variance falls to $1/\beta + [S_N]_{00}$.

# %%
wide, posterior = np.linspace(-0.8, 1.8, 200), posteriors[25]
figure, ax = panels(height=3.6)
drawn = compare.sample(prior, x, y, at=wide, draws=2000)
plots.band(wide, posterior.function(wide), posterior.predictive(wide), ax)
plots.sampled_band(wide, drawn["f"], drawn["y_new"], ax)
ax.plot(wide, np.sin(2 * np.pi * wide), color=plots.GUIDE, label="truth")
plots.data(x, y, ax).set(xlabel="x", ylabel="y")
show(figure, "Beyond the bumps the band stops growing, and the truth leaves it. PyMC makes the same mistake.")

# %%
say(f"""
At x = 10, where we have seen nothing, the function's sd is only {posterior.function([10.0]).sd[0]:.2f}. That is the
intercept's sd, {posterior.weights.sd[0]:.2f}. At x = 0.5, before any data, it was {prior.function([0.5]).sd[0]:.2f}.
The two methods agree, because the fault is in the model that both were given. Lesson 6 mends it.
""")

# %%
compare.run(prior, x, y, at=[0.5, 1.1, 10.0])

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Drop the constant from the basis. What is the predictive sd at x = 10?",
    f"""
    Only the noise remains:
    {prior.replace(basis=bumps.replace(intercept=False)).condition(x, y).predictive([10.0]).sd[0]:.3f}.
    The model claims to know the function exactly where it has seen nothing.
    """,
)

# %%
exercise(
    "You take 10,000 rows, all at x = 0.2. How does the function's sd change at 0.2, and at 0.8?",
    f"""
    Before, the sds are {np.round(prior.function([0.2, 0.8]).sd, 3)}. After, they are
    {np.round(prior.condition(np.full(10_000, 0.2), np.zeros(10_000)).function([0.2, 0.8]).sd, 3)}. The rows inform
    one direction only, that of φ(0.2). The targets do not matter, since $S_N$ does not contain them.
    """,
)
