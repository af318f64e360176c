# %% [markdown]
# # Reading Monte Carlo error
#
# **You will learn** where ESS, MCSE and R-hat come from, why correct code looks wrong under the usual comparison, why
# broken chains look right, and what a verdict needs in order to avoid both.
#
# **You should know** lesson 1's chains and ArviZ's summary of them, and lesson 3's linear model.
#
# ## The error of an average
#
# Take $T$ draws of a quantity whose posterior sd is $s$. Each draw starts from the last, so they are not independent.
# Call the correlation between draws $j$ steps apart the *autocorrelation* $\rho_j$. The variance of their mean is the
# average of all $T^2$ covariances between pairs of them. For a long chain that is about
#
# $$\frac{s^2}{T} \left(1 + 2 \sum_{j \ge 1} \rho_j\right) = \frac{s^2}{\text{ESS}}.$$
#
# This defines the effective sample size, ESS. The square root, $s/\sqrt{\text{ESS}}$, is the Monte Carlo standard
# error, MCSE.
#
# Both suppose that the chains have *mixed*: that each has been all over the posterior. R-hat tests that. In essence it
# is the sd of all the draws together over the sd within one chain, so it exceeds 1 when the chains keep apart.
#
# ## Correct code looks wrong
#
# The usual comparison asks that every mean lie within two MCSE of the exact one. A right mean does so 95% of the time.
# But ten independent right means all do so with probability $0.95^{10}$, which is only 60%.
#
# Let us see, on a linear model with ten weights. Chains are independent, so 160 of them make forty runs of four.

# %%
import arviz_base as azb
import arviz_stats as azs
import numpy as np
import pymc as pm
from scipy import signal

import compare
from analytic import Gaussian, LinearModel, bases
from compare import plots
from compare.teaching import beside, exercise, hide_speed_warnings, panels, say, show, use_style

use_style()
hide_speed_warnings()
rng = np.random.default_rng(0)
x, y = rng.normal(size=(30, 9)), rng.normal(size=30)
basis = bases.Identity()  # A constant, and the nine inputs themselves.
exact = LinearModel(basis=basis, prior_sd=1.0, noise_sd=1.0).condition(x, y).weights

with pm.Model():
    w = pm.Normal("w", mu=0, sigma=1, shape=10)
    pm.Normal("y", mu=basis(x) @ w, sigma=1, observed=y)
    trace = pm.sample(tune=400, chains=160, nuts_sampler="nutpie", random_seed=1, quiet=True)

runs = trace.posterior["w"].values.reshape(40, 4, 1000, 10)  # Run, chain, draw, weight.


def summarise(draws):
    """ArviZ's summary of an array whose first axes are chain and draw."""
    return azs.summary(azb.from_dict({"posterior": {"w": draws}}), round_to="none")


summaries = [summarise(run) for run in runs]
beside(summaries[0][:3], exact.mean[:3], exact.sd[:3])  # The first run's first three weights.

# %% [markdown]
# Now judge each run twice: by the two-MCSE rule, and by `compare.check_draws`, which holds draws against a claim.

# %%
errors = np.array([(summary["mean"] - exact.mean) / summary["mcse_mean"] for summary in summaries])
verdicts = [compare.check_draws(exact, run).verdict for run in runs]

# %%
figure, ax = panels()
ax.axhspan(-2, 2, color=plots.GUIDE, alpha=0.2, label="within 2 MCSE")
numbers = np.repeat(np.arange(1, 41), 10)
plots.data(numbers, errors.ravel(), ax, color=plots.SAMPLED, markersize=3, label="one weight's mean")
ax.set(xlabel="run", ylabel="error, in MCSEs")
show(figure, "Every run is correct, yet many have a point outside the band.")

# %%
say(f"""
The two-MCSE rule rejects {(np.abs(errors) > 2).any(axis=1).sum()} of these {len(runs)} correct runs. `check_draws`
rejects {verdicts.count("disagree")}. It allows each run one small chance of a false alarm, and shares that among
everything it tests.
""")

# %% [markdown]
# ## Broken chains look right
#
# The rule fails the other way too. The worse a chain mixes, the larger its MCSE, and the easier it is to pass. We make
# forty runs by hand, with chains that crawl: $\rho_1$ is 0.999. They should follow $\mathcal{N}(0, 1)$, but we shift
# them all by 0.3. Here is the first run that the rule passes. Only its sd, ESS and R-hat give it away.

# %%
rho = 0.999
steps = np.sqrt(1 - rho**2) * rng.normal(size=(40, 4, 6000))
walks = signal.lfilter([1], [1, -rho], steps)  # Each value is rho times the last, plus a step.
broken = 0.3 + walks[..., -1000:]


def passes_the_rule(run):
    summary = summarise(run).loc["w"]
    return abs(summary["mean"]) < 2 * summary["mcse_mean"]


passing = [run for run in broken if passes_the_rule(run)]
crawling = passing[0]
beside(summarise(crawling), 0.0, 1.0)

# %%
figure, axes = panels(1, 2, height=3.0, sharey=True)
healthy = (runs[0, ..., 0] - exact.mean[0]) / exact.sd[0]
for ax, chains, title in zip(axes, (healthy, crawling), ("NUTS", "crawling"), strict=True):
    for index, chain in enumerate(chains):
        ax.plot(np.arange(0, 1000, 4), chain[::4], linewidth=0.6, label=f"chain {index}")
    ax.set(title=f"{title}: ESS {summarise(chains)['ess_bulk'].item():,.0f}", xlabel="draw")
axes[0].set_ylabel("value, in exact sds")
show(figure, "Both runs have 4,000 draws, of which every fourth is shown. The crawling ones are worth a handful.")

# %%
standard = Gaussian(mean=0.0, sd=1.0)
agreements = sum(bool(compare.check_draws({"w": standard}, {"w": run})) for run in broken)
compare.check_draws({"w": standard}, {"w": crawling})

# %%
say(f"""
The two-MCSE rule passes {len(passing)} of these {len(broken)} wrong runs. `check_draws` passes {agreements}. Failing to
find an error is not the same as showing that there is none, so read ESS and R-hat before you read a mean.
""")

# %% [markdown]
# ## Three verdicts
#
# So ask two questions. Is some error clearly not zero? Then *disagree*. Is every error clearly smaller than a
# *tolerance*, the largest error that we would not mind? Then *agree*. Otherwise the draws do not know, and the honest
# answer is *inconclusive*. Here is one of each, from the first NUTS run.

# %%
shifted = Gaussian(mean=exact.mean + 0.15 * exact.sd, cov=exact.cov)
print("right claim, 400 draws:    ", compare.check_draws(exact, runs[0, :, :100]).verdict)
print("right claim, 4,000 draws:  ", compare.check_draws(exact, runs[0]).verdict)
print("0.15 sd off, 4,000 draws:  ", compare.check_draws(shifted, runs[0]).verdict)

# %% [markdown]
# ## Exercises

# %%
exercise(
    "Can the ESS exceed the number of draws?",
    f"""
    Yes, when the autocorrelations sum to less than zero. NUTS tends to land on the far side of the mean from where it
    started, so that happens. Over the forty runs, the largest ESS of a weight from 4,000 draws was
    {max(summary["ess_bulk"].max() for summary in summaries):,.0f}.
    """,
)

# %%
exercise(
    "How many effective draws would show an error of 0.001 sd in a mean, at four standard errors?",
    f"""
    The MCSE is $1/\\sqrt{{\\text{{ESS}}}}$ sds, so {(4 / 0.001) ** 2:,.0f}. Lesson 1's identity sees that error with no
    draws at all, which is why `check_posterior` tries it first.
    """,
)
