# %% [markdown]
# # Reading Monte Carlo error
#
# **You will learn** why correct code looks wrong under the usual comparisons, why broken chains look right, and what
# a verdict needs in order to avoid both.
#
# ## The error of an average
#
# The mean of $N$ draws with sd $\sigma$ and autocorrelations $\rho_k$ has variance
#
# $$\frac{1}{N^2} \sum_{i, j} \sigma^2 \rho_{|i-j|} \approx \frac{\sigma^2}{N} \left(1 + 2 \sum_{k \ge 1} \rho_k\right)
# = \frac{\sigma^2}{\text{ESS}}.$$
#
# That defines the *effective sample size*. The square root of the variance is the Monte Carlo standard error, or MCSE.
#
# ## Correct code looks wrong
#
# A right mean lies within two MCSE 95% of the time. But ten independent right means all do so only with probability
# $0.95^{10}$. Let us run NUTS forty times on a problem whose answer we know.

# %%
import numpy as np
from arviz_stats.base import array_stats
from scipy import signal

import compare
from analytic import Gaussian, LinearModel, bases
from compare import plots
from compare.teaching import exercise, panels, say, show, use_style

use_style()
rng = np.random.default_rng(0)
x, y = rng.normal(size=(30, 9)), rng.normal(size=30)
model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)
exact = model.condition(x, y).weights
runs = [compare.sample(model, x, y, seed=seed)["w"] for seed in range(40)]
errors = np.array([(w.mean(axis=(0, 1)) - exact.mean) / array_stats.mcse(w, chain_axis=0, draw_axis=1) for w in runs])
verdicts = [compare.check_draws(exact, w).verdict for w in runs]

# %%
figure, ax = panels()
ax.axhspan(-2, 2, color=plots.GUIDE, alpha=0.2, label="within 2 MCSE")
plots.data(
    np.repeat(np.arange(40), 10), errors.ravel(), ax, color=plots.SAMPLED, markersize=3, label="one weight's mean"
)
ax.set(xlabel="run", ylabel="error, in MCSEs")
show(figure, "Every run is correct, yet many have a point outside the band.")

# %%
say(f"""
The two-MCSE rule rejects {(np.abs(errors) > 2).any(axis=1).sum()} of these {len(runs)} correct runs.
`check_draws` shares one false-alarm rate among all its statistics, and rejects {verdicts.count("disagree")}.
""")

# %% [markdown]
# ## Broken chains look right
#
# The rule fails the other way too. The worse a chain mixes, the larger its MCSE, and the easier it is to pass. Here
# are a hundred runs whose chains crawl, around a mean that is wrong by 0.3 sd.

# %%
rho = 0.999
broken = 0.3 + signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(100, 4, 6000)))[..., -1000:]
crawling = broken[0]
standard = Gaussian(mean=0.0, sd=1.0)
compare.check_draws(standard, crawling)

# %%
figure, axes = panels(1, 2, height=2.8, sharey=True)
healthy = (runs[0][..., 0] - exact.mean[0]) / exact.sd[0]
for ax, chains, title in zip(axes, (healthy, crawling), ("NUTS", "crawling"), strict=True):
    for index, chain in enumerate(chains):
        ax.plot(np.arange(0, 1000, 4), chain[::4], linewidth=0.6, label=f"chain {index}")
    ax.set(title=f"{title}: ESS {array_stats.ess(chains):,.0f}", xlabel="draw")
axes[0].set_ylabel("value, in exact sds")
show(
    figure,
    "Both sides have 4,000 draws. NUTS can beat independent draws, since its successive values tend to alternate.",
)

# %%
say(f"""
The two-MCSE rule passes {(np.abs(broken.mean(axis=(1, 2))) < 2 * array_stats.mcse(broken)).sum()} of these
{len(broken)} wrong runs. `check_draws` passes {sum(bool(compare.check_draws(standard, run)) for run in broken)}.
Failing to find an error is not the same as showing that there is none.
""")

# %% [markdown]
# ## Three verdicts
#
# So ask two questions. Is some error clearly not zero? Then *disagree*. Is every error clearly smaller than a
# tolerance? Then *agree*. Otherwise the draws do not know, and the honest answer is *inconclusive*.

# %%
shifted = Gaussian(mean=exact.mean + 0.15 * exact.sd, cov=exact.cov)
for name, claim, length in (("right", exact, 100), ("right", exact, 1000), ("shifted", shifted, 1000)):
    print(f"{name} claim, 4 × {length} draws: {compare.check_draws(claim, runs[0][:, :length]).verdict}")

# %% [markdown]
# ## Exercises

# %%
exercise(
    "How often does the two-MCSE rule reject a correct run with 100 independent parameters?",
    f"With probability $1 - 0.9545^{{100}}$, which is {1 - 0.9545**100:.0%}.",
)

# %%
exercise(
    "How many effective draws would show an error of 0.001 sd in a mean, at four standard errors?",
    f"""
    The MCSE is $1/\\sqrt{{\\text{{ESS}}}}$ sds, so {(4 / 0.001) ** 2:,.0f}. The identity sees that error with no draws
    at all, which is why it comes first wherever a PyMC model is at hand.
    """,
)
