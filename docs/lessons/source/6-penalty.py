# %% [markdown]
# # 6. Invent a penalty
#
# In this lesson you go through a small piece of research: have an idea for a penalty, derive its
# dual, and test on real data whether it helps.
#
# As in lesson 4, Θ is a *precision matrix*, the inverse of a covariance, and its nonzero entries
# off the diagonal are a graph's edges. Given the sample covariance S of p variables, we minimise
#
# $$f(\Theta) = -\log\det\Theta + \operatorname{tr}(S\Theta) + \sum_{i \ne j} h(|\Theta_{ij}|) .$$
#
# The *penalty* h is what an entry of size t costs. The *graphical lasso* uses the ℓ1 penalty h(t) =
# γt.
#
# ## The data
#
# scikit-learn ships 13 chemical measurements of 178 Italian wines. They are from M. Forina and
# others (PARVUS, Institute of Pharmaceutical and Food Analysis and Technologies, Genoa), by way of
# the UCI Machine Learning Repository. The wines are of three kinds, which we pool, so a Gaussian is
# only a rough model of them.
#
# Penalties matter most when data are scarce. So we *train* on 20 wines, and *hold out* the rest to
# judge the result. The measurements have different units, so we *standardise* each: we subtract its
# mean and divide by its standard deviation, both taken from the training wines alone.

# %%
import checks
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

import cvxgraph as cg

wines = load_wine(as_frame=True).data.rename(
    columns={"od280/od315_of_diluted_wines": "od280/od315"}
)


def split(seed, n=20):
    """The second moments of n random wines, and of the others."""
    shuffled = wines.iloc[np.random.default_rng(seed).permutation(len(wines))]
    scaled = (shuffled - shuffled[:n].mean()) / shuffled[:n].std(ddof=0)
    return cg.covariance(scaled[:n]), cg.covariance(scaled[n:], center=False)


S, held_out = split(seed=0)
gamma = 0.1
lasso = cg.glasso(S, gamma)
print(f"graphical lasso: {len(lasso.edges())} edges among {len(S)} measurements")

# %% [markdown]
# ## The idea
#
# With so few wines, two measurements can look almost perfectly related by chance, and their entry
# in Θ is then far too large. Lesson 4 had a hard bound on the entries. Let us try a *soft cap*: ℓ1
# up to a size τ, and beyond it an extra charge that grows as a square, with a stiffness ρ > 0.
#
# $$h(t) = \gamma t + \frac{\rho}{2} \max(t - \tau, 0)^2 .$$
#
# To cvxgraph, a penalty is one CVXPY expression of t. This one is convex, so the answer comes with
# a proof that it is the global minimum.

# %%
rho, tau = 1.0, 0.5


def soft_cap(gamma):
    return cg.Penalty(lambda t: gamma * t + rho / 2 * cp.square(cp.pos(t - tau)))


problem = cg.Problem(S, "precision", soft_cap(gamma))
capped = cg.solve(problem, tol=1e-14)
print("soft cap:", capped.certificate.verdict)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
t = np.linspace(0, 1.2, 100)
left.plot(t, gamma * t, "--", color="black", label="ℓ1")
left.plot(t, soft_cap(gamma).value(t), color=cg.plots.BLUE, label="soft cap")
left.set(title="the penalties", xlabel="size t of an entry", ylabel="h(t)")
left.legend()

capped.plot("slackness", ax=right)
for sign in -1, 1:
    upright = right.axvline(sign * gamma, color=cg.plots.RED, linestyle="--", linewidth=0.8)
    level = right.axhline(sign * tau, color="black", linestyle=":", linewidth=0.8)
upright.set_label("±γ")
level.set_label("±τ")
right.set_title("the soft cap's staircase")
right.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% tags=["claim"]
assert capped.certificate.verdict == "optimal"
assert np.abs(np.triu(capped.precision, 1)).max() > tau

# %% [markdown]
# On the right, each pair's entry is plotted against its *slack* (Θ⁻¹ − S)ᵢⱼ. At the minimum, an
# edge's slack is the slope of the penalty there. Up to τ this is the staircase of lesson 4. Beyond
# τ the flat step has become a ramp: an entry may pass the cap, if the data push hard enough.
#
# ## The dual, for any penalty
#
# A *dual* gives lower bounds on the minimum, and so proves how good an answer is. Its key is the
# penalty's *conjugate*:
#
# $$h^*(s) = \max_{t \ge 0} \; \big( |s|\,t - h(t) \big) .$$
#
# Think of |s| as a price at which you can sell t, and h(t) as what it costs to make. Then h\*(s) is
# your best profit. In a picture, it is the most that the line |s|t rises above h. Here it is for
# h(t) = t²/2.

# %%
t, s = np.linspace(0, 2.4, 100), 1.0
best = np.argmax(s * t - t**2 / 2)

plt.figure(figsize=(6, 3.6))
plt.plot(t, t**2 / 2, color=cg.plots.BLUE, label="h(t) = t²/2")
plt.plot(t, s * t, "--", color="black", label="the line st, for s = 1")
plt.vlines(t[best], t[best] ** 2 / 2, s * t[best], cg.plots.RED, linewidth=3, label="h*(1) = 1/2")
plt.xlabel("t")
plt.ylabel("value")
plt.legend()
plt.show()

# %% [markdown]
# The profit is greatest where h's slope equals |s|. For t²/2 that is at t = |s|, so h\*(s) = s²/2.
# For ℓ1 the profit is (|s| − γ)t. If |s| ≤ γ the best t is 0, and h\*(s) = 0. Otherwise the profit
# has no limit, and h\*(s) = ∞.
#
# Now take any positive definite Z with the same diagonal as S. Three steps give the bound.
#
# 1. By the conjugate's definition, h(|Θᵢⱼ|) ≥ sΘᵢⱼ − h\*(s) for any s. Choose s = Zᵢⱼ − Sᵢⱼ.
# 2. Sum over i ≠ j. The terms sΘᵢⱼ add up to tr(ZΘ) − tr(SΘ), so
#    f(Θ) ≥ −log det Θ + tr(ZΘ) − Σ h\*(Zᵢⱼ − Sᵢⱼ).
# 3. The right side is least at Θ = Z⁻¹. So for every Θ,
#
# $$f(\Theta) \;\ge\; \log\det Z + p - \sum_{i \ne j} h^*(Z_{ij} - S_{ij}) .$$
#
# The right side is Z's *dual value*, and the *dual problem* is to maximise it. For ℓ1 the conjugate
# just forbids any Z that is further than γ from S. For a new penalty, only h\* changes.
#
# ### Exercise 6.1
#
# Derive the soft cap's conjugate. *Hint:* treat |s| ≤ γ first. Otherwise, at which t does h's slope
# equal |s|? The staircase shows you.


# %%
def conjugate(s, gamma, rho, tau):
    """The soft cap's h*, for each entry of the array s."""
    # BEGIN SOLUTION
    excess = np.maximum(np.abs(s) - gamma, 0)
    return tau * excess + excess**2 / (2 * rho)
    # END SOLUTION


checks.conjugate(conjugate)

# %% [markdown] tags=["solution"]
# **Solution.** If |s| ≤ γ, no t makes a profit. Otherwise let u = |s| − γ. The slope γ + ρ(t − τ)
# equals |s| at t = τ + u/ρ, where the profit is τu + u²/(2ρ). As ρ → ∞ only τu is left. That is the
# ℓ1 charge on the residual in lesson 4's dual, with τ as the bound.

# %% [markdown]
# ### Exercise 6.2
#
# Write the dual value, for any conjugate.


# %%
def dual_value(Z, S, h_star):
    """The lower bound from Z, an array with S's diagonal. h_star acts on each entry of an array."""
    # BEGIN SOLUTION
    slacks = (Z - S)[~np.eye(len(S), dtype=bool)]
    return np.linalg.slogdet(Z)[1] + len(S) - h_star(slacks).sum()
    # END SOLUTION


checks.dual_value(dual_value)

# %% [markdown]
# Now prove the solver's answer yourself. The best Z is the inverse of the optimal Θ. If your
# derivation is right, its dual value meets f(Θ), and the *duality gap* between them is almost zero.

# %%
if checks.conjugate(conjugate) and checks.dual_value(dual_value):
    Z = np.linalg.inv(capped.precision)
    np.fill_diagonal(Z, np.diag(S))  # the solver's is equal only to within its tolerance
    lower = dual_value(Z, S.to_numpy(), lambda s: conjugate(s, gamma, rho, tau))
    print(f"the solver's f(Θ): {capped.objective:.6f}")
    print(f"your lower bound:  {lower:.6f}")
else:
    print("This proof needs exercises 6.1 and 6.2.")

# %% tags=["claim"]
assert -1e-9 < capped.objective - lower < 1e-6

# %% [markdown]
# ## Does it help?
#
# First look at the graphs. A line's width is the size of the *partial correlation* −Θᵢⱼ /
# √(ΘᵢᵢΘⱼⱼ), the correlation of two measurements once the others are known. Blue is positive, and
# red negative.

# %%
panels = {"ℓ1": lasso, "soft cap": capped}
cg.plots.side_by_side(panels, groups=False)
plt.show()

for name, each in panels.items():
    largest = np.abs(np.triu(each.precision, 1)).max()
    print(f"{name + ':':9} {len(each.edges())} edges, largest entry off the diagonal {largest:.2f}")

# %% tags=["claim"]
assert len(capped.edges()) >= len(lasso.edges())
assert np.abs(np.triu(capped.precision, 1)).max() < 0.6 * np.abs(np.triu(lasso.precision, 1)).max()

# %% [markdown]
# The cap shrinks the largest entries, as we intended. The graph is no sparser, but that was not our
# aim.
#
# Real data have no true graph to compare with. But a good Θ should make unseen wines likely. The
# *held-out loss* is −log det Θ + tr(S′Θ), where S′ comes from the held-out wines, and lower is
# better. One split could be luck, so we average over ten. And to be fair to both penalties, we try
# each at several γ.

# %%
gammas, splits = [0.01, 0.03, 0.1, 0.15, 0.2, 0.3, 0.5], [split(seed) for seed in range(10)]


def held_out_losses(penalty):
    """The loss on each split."""
    losses = []
    for training, unseen in splits:
        Theta = cg.solve(cg.Problem(training, "precision", penalty)).precision
        losses.append(-np.linalg.slogdet(Theta)[1] + np.trace(unseen.to_numpy() @ Theta))
    return np.array(losses)


losses = {
    "ℓ1": np.array([held_out_losses(cg.L1(each)) for each in gammas]),
    "soft cap": np.array([held_out_losses(soft_cap(each)) for each in gammas]),
}
plt.figure(figsize=(6, 3.6))
for name, table in losses.items():
    means = table.mean(axis=1)
    plt.semilogx(gammas, means, "o-", label=name)
    print(f"{name + ':':9} least mean loss {means.min():.2f}, at γ = {gammas[means.argmin()]}")
plt.xlabel("γ")
plt.ylabel("mean held-out loss")
plt.legend()
plt.show()

# %% tags=["claim"]
plain, soft = (table.mean(axis=1) for table in losses.values())
assert plain[0] > soft[0] + 4 and abs(plain.min() - soft.min()) < 0.15

# %% [markdown]
# When γ is too small, the soft cap is far better than ℓ1. At each penalty's best γ, there is little
# between them. So on these data our idea protects against too small a γ, and does not clearly
# beat a well-tuned graphical lasso. Had we compared them only at γ = 0.01, we would have claimed
# far too much.
#
# These least losses also flatter both penalties, since the held-out wines chose γ. A paper would
# tune γ, ρ and τ within the training data.
#
# ### Exercise 6.3
#
# Invent a convex penalty of your own, with h(0) = 0, and derive its conjugate. You might use
# `cp.power`, `cp.huber`, `cp.exp` or `cp.maximum`. A positive slope at zero is what makes entries
# exactly zero. Use `np.inf` where the profit has no limit. The check compares your formula with a
# numerical search.


# %%
def my_penalty(t):
    """h(t), as a CVXPY expression of the vector t ≥ 0."""
    # BEGIN SOLUTION
    return 0.1 * t + 0.1 * cp.power(t, 3)
    # END SOLUTION


def my_conjugate(s):
    """Its h*, for each entry of the NumPy array s."""
    # BEGIN SOLUTION
    excess = np.maximum(np.abs(s) - 0.1, 0)
    return 2 / 3 * excess * np.sqrt(excess / 0.3)
    # END SOLUTION


checks.my_conjugate(my_penalty, my_conjugate)

# %% [markdown] tags=["solution"]
# **One solution.** Take h(t) = 0.1t + 0.1t³, a cap with no corner. With u = max(|s| − 0.1, 0), the
# profit ut − 0.1t³ is greatest at t = √(u/0.3), where it is 2ut/3.

# %%
if checks.my_conjugate(my_penalty, my_conjugate):
    mine = cg.solve(cg.Problem(S, "precision", cg.Penalty(my_penalty)))
    mine.plot(groups=False).set_title(f"your penalty: {mine.certificate.verdict}")
    plt.show()
    print(f"your mean held-out loss: {held_out_losses(cg.Penalty(my_penalty)).mean():.2f}")
    print(f"the best of ℓ1's:        {losses['ℓ1'].mean(axis=1).min():.2f}")
else:
    print("This trial needs exercise 6.3.")

# %% [markdown]
# ## What to remember
#
# - A convex penalty is one line of CVXPY, and its dual needs only its conjugate.
# - A certificate shows that you solved your program. Held-out data show whether it was a good
#   program.
# - Tune the rival as carefully as your own method, and report what you find.
