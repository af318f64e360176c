# %% [markdown]
# # The equivalent kernel
#
# **You will learn** that a linear model predicts by a weighted sum of its targets, that the weights are also a
# covariance, and when they sum to one.
#
# ## Predictions as weighted sums
#
# Take a prior with mean zero, so that $m_N = \beta S_N \Phi^\top y$. The predicted mean is
#
# $$\phi(x)^\top m_N = \sum_n \beta\, \phi(x)^\top S_N \phi(x_n)\, y_n = \sum_n k(x, x_n)\, y_n,$$
#
# $$k(x, x') = \beta\, \phi(x)^\top S_N\, \phi(x').$$
#
# This $k$ is the *equivalent kernel*. A prior mean other than zero adds a term that does not depend on $y$. The same
# expression is the posterior covariance of the function at two inputs:
#
# $$\text{cov}[f(x), f(x')] = \phi(x)^\top S_N\, \phi(x') = k(x, x')/\beta.$$
#
# So PyMC can estimate the kernel, from the covariance of its draws.

# %%
import numpy as np

import compare
from analytic import LinearModel, bases, effective_parameters, equivalent_kernel
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
x, alpha, beta = np.linspace(-1, 1, 101), 2.0, 25.0
centers = np.linspace(-1, 1, 11)
families = {
    "Gaussian": bases.Gaussian(centers=centers, width=0.2),
    "polynomial": bases.Polynomial(degree=10),
    "sigmoid": bases.Sigmoid(centers=centers, width=0.1),
}
models = {name: LinearModel.from_precisions(basis=basis, alpha=alpha, beta=beta) for name, basis in families.items()}
kernel = equivalent_kernel(models["Gaussian"], x, x)

# %%
figure, (left, right) = panels(1, 2, height=3.3)
for row, color in zip((20, 50, 80), plots.PALETTE[2:], strict=False):
    left.plot(x, kernel[row], color=color, label=f"x = {x[row]:.1f}")
    right.axhline(x[row], color=color)
image = right.imshow(kernel, origin="lower", extent=(-1, 1, -1, 1), cmap="RdBu", vmin=-0.15, vmax=0.15)
figure.colorbar(image, label="k(x, x′)")
left.set(xlabel="x′", ylabel="k(x, x′)")
right.set(xlabel="x′", ylabel="x")
show(figure, "After Figure 3.10: the kernel of Gaussian bases, with three slices. Nearby targets count most.")

# %%
figure, axes = panels(1, 3, height=2.8, sharey=True)
for ax, (name, model) in zip(axes, models.items(), strict=True):
    drawn = compare.sample(model, x, np.zeros(len(x)), at=x, draws=4000)["f"].reshape(-1, len(x))
    ax.plot(x, equivalent_kernel(model, x, [0.0])[0], color=plots.EXACT, label="exact")
    ax.plot(x[::3], beta * np.cov(drawn.T)[50, ::3], ".", color=plots.SAMPLED, label="β × covariance of NUTS draws")
    ax.axhline(0, color=plots.GUIDE, linewidth=0.6)
    ax.set(title=f"{name} bases", xlabel="x′")
axes[0].set_ylabel("k(0, x′)")
show(figure, "The kernel is local even when the bases are not. It dips below zero, so it is no plain average.")

# %% [markdown]
# ## Does it sum to one?
#
# The sum $\sum_n k(x, x_n)$ is the prediction when every target is one. Let the first basis function be the constant,
# so that $\Phi e_0$ is a column of ones. Using $\beta \Phi^\top \Phi = S_N^{-1} - \alpha I$,
#
# $$\sum_n k(x, x_n) = \phi(x)^\top S_N\, \beta \Phi^\top \Phi\, e_0 = 1 - \alpha\, [S_N \phi(x)]_0.$$
#
# The prior pulls the intercept towards zero, so the sum misses one. It is exactly one if the intercept's prior is flat.

# %%
model, places = models["Gaussian"], np.array([0.0, 3.0])
flat = model.replace(prior_sd=[np.inf] + [alpha**-0.5] * len(centers))
formula = 1 - alpha * (model.basis(places) @ model.condition(x, 0 * x).weights.cov)[:, 0]
print("sums at 0 and 3: ", equivalent_kernel(model, x, places).sum(axis=1))
print("by the formula:  ", formula)
print("flat intercept:  ", equivalent_kernel(flat, x, places).sum(axis=1))

# %%
say(f"""
Inside the data the sum is {formula[0]:.5f}, which is why it is often said to be one. Outside it is {formula[1]:.2f}.
The kernel's diagonal has a meaning too: its sum over the data, {effective_parameters(model, x):.1f}, is the
*effective number of parameters*, out of {len(centers) + 1} weights.
""")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "You change to kelvins, adding 273.15 to every target. What happens to the prediction at x = 3?",
    f"""
    It rises by 273.15 times the kernel's sum, which is {273.15 * formula[1]:.1f}. So the answer depends on the
    units. Centre the targets, or give the intercept a flat prior.
    """,
)

# %%
exercise(
    "How does the effective number of parameters change as α goes from very small to very large?",
    f"""
    It is the sum of $s/(s+α)$ over the eigenvalues $s$ of $βΦ^⊤Φ$, so it falls from the number of weights to zero:
    {effective_parameters(model.replace(prior_sd=1e5), x):.2f} with a prior sd of 100,000, and
    {effective_parameters(model.replace(prior_sd=1e-3), x):.2f} with 0.001.
    """,
)
