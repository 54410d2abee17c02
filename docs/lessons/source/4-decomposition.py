# %% [markdown]
# # 4. One covariance, two domains
#
# Some data are explained by no single sparse graph, but by the sum of two. In this lesson you split
# a covariance into those two parts, and see that the second is a by-product of duality.
#
# We now leave Laplacians. The data are Gaussian with any *positive definite* covariance Σ, which is
# one whose eigenvalues are all positive. Its inverse is the *precision matrix*. A matrix is
# *sparse* if most of its entries are zero, and there are two kinds of sparse model:
#
# | Model | Its zeros are in | A zero at (i, j) says that xᵢ and xⱼ are |
# |---|---|---|
# | *Independence* | the covariance | independent |
# | *Markov* | the precision matrix | independent once all the other variables are known |
#
# Janzamin and Anandkumar add one of each:
#
# $$\Sigma = \Theta^{-1} + \Sigma_R .$$
#
# The *Markov part* Θ is a sparse precision matrix, which they call J. The *residual* $\Sigma_R$ is
# sparse too, and has a zero diagonal. In this example Θ is a 4 × 4 grid.

# %%
import checks
import matplotlib.pyplot as plt
import numpy as np

import cvxgraph as cg

p = 16
model = cg.generators.decomposition_model(side=4, seed=0)
matrices = {
    "Markov part Θ": model.markov,
    "residual": model.residual,
    "covariance Σ": model.covariance,
    "precision Σ⁻¹": np.linalg.inv(model.covariance),
}
pairs = np.triu_indices(p, 1)

figure, axes = plt.subplots(1, 4, figsize=(11, 2.9), layout="constrained")
for ax, (name, matrix) in zip(axes, matrices.items(), strict=True):
    image = ax.imshow(matrix - np.diag(matrix.diagonal()), cmap="RdBu_r", vmin=-0.4, vmax=0.4)
    ax.set(title=f"{name}: {np.sum(np.abs(matrix[pairs]) > 1e-9)} pairs", xticks=[], yticks=[])
figure.colorbar(image, ax=axes, extend="both", label="entry (diagonal not shown)")
plt.show()

# %% tags=["claim"]
assert [np.sum(np.abs(each[pairs]) > 1e-9) for each in matrices.values()] == [24, 5, 120, 95]

# %% [markdown]
# The titles count the nonzero pairs. The two parts are sparse, but Σ has all 120 and its inverse
# has most of them, though many are faint. Neither kind of sparse model is exact here.
#
# ## The program
#
# Given the sample covariance S, choose two numbers γ, λ ≥ 0 and solve
#
# $$\min_\Theta \; -\log\det\Theta + \operatorname{tr}(S\Theta)
# \; + \gamma \sum_{i \ne j} |\Theta_{ij}|
# \quad \text{subject to } |\Theta_{ij}| \le \lambda \text{ for } i \ne j .$$
#
# The first two terms are the Gaussian likelihood, as in lesson 1. The third is an ℓ1 penalty, which
# counts each pair twice. It does make Θ sparse here, unlike in lesson 3. Those three terms are the
# *graphical lasso*. Only the bound is new, and note that λ is now this bound, not a penalty's
# weight.
#
# But where is the residual? Call Θ⁻¹ − S the *slack*: it is how far the fitted covariance is from
# the observed one, and it is minus the gradient of the first two terms. At the minimum its diagonal
# is zero, and each pair is in one of three states.
#
# | Entry Θᵢⱼ | Its slack | Because |
# |---|---|---|
# | zero | is between −γ and γ | the gain from moving does not pay the penalty |
# | nonzero, within the bound | is γ times the entry's sign | the gain and the penalty balance |
# | at ±λ | has the entry's sign, and a size of γ or more | it would grow, but the bound holds it |
#
# So the entries, plotted against their slacks, must lie on a staircase. We draw n = 20,000
# observations, and let γ shrink like √(log p / n), which is how the largest error in S shrinks.

# %%
n = 20_000
S = cg.covariance(cg.generators.sample_gaussian(model.covariance, n, seed=0))
gamma, lam = 2 * np.sqrt(np.log(p) / n), 0.2
result = cg.decompose(S, gamma, lam)

ax = result.plot("slackness")
stairs = [-0.22, -gamma, -gamma, gamma, gamma, 0.22], [-lam, -lam, 0, 0, lam, lam]
ax.plot(*stairs, color="wheat", linewidth=8, zorder=0, label="the three states")
for sign in -1, 1:
    upright = ax.axvline(sign * gamma, color=cg.plots.RED, linestyle="--", linewidth=0.8)
    level = ax.axhline(sign * lam, color="black", linestyle=":", linewidth=0.8)
upright.set_label(f"±γ = ±{gamma:.3f}")
level.set_label(f"±λ = ±{lam}")
ax.legend(loc="upper left", bbox_to_anchor=(0, 0.93))
ax.set_title("The staircase: one dot for each pair")
plt.show()

# %% tags=["claim"]
slack, entries = (result.covariance - S)[pairs], result.precision[pairs]
assert np.sum(np.abs(slack) > 2 * gamma) == 5 == np.count_nonzero(result.residual[pairs])
assert np.diff(np.sort(slack[np.abs(slack) > 2 * gamma])).min() < 0.002
assert np.allclose(np.abs(entries[np.abs(slack) > 2 * gamma]), lam)

# %% [markdown]
# The grey pairs form the middle step, between the red lines. Most edges stand on those lines. Five
# are held at ±λ, and their slack runs far beyond ±γ. (Two of those five dots overlap.) Up to γ of a
# slack is put down to noise. The excess is covariance that Θ is not allowed to explain, and the
# residual is what cancels it.
#
# In the language of duality, the residual is the bound's *Lagrange multiplier*: its size is the
# rate at which the objective would fall if that entry's bound were loosened. It is a variable of
# the *dual problem*, which bounds the minimum from below as in lesson 2:
#
# $$\max_{\Sigma_M, \Sigma_R} \; \log\det\Sigma_M + p - \lambda \sum_{i \ne j} |(\Sigma_R)_{ij}|
# \quad \text{subject to } |(\Sigma_M + \Sigma_R - S)_{ij}| \le \gamma \text{ for } i \ne j ,$$
#
# where $\Sigma_M$ has S's diagonal. At the optimum $\Sigma_M = \Theta^{-1}$. Lesson 6 shows how to
# derive such duals.
#
# ### Exercise 4.1
#
# Read the residual off the staircase. Given the optimal Θ, find the smallest residual that brings
# every entry of $\Theta^{-1} + \Sigma_R$ within γ of S.


# %%
def residual_from(Theta, S, gamma):
    """The p × p residual that goes with the optimal Markov part Theta."""
    # BEGIN SOLUTION
    slack = np.linalg.inv(Theta) - S
    return slack.clip(-gamma, gamma) - slack
    # END SOLUTION


checks.residual_from(residual_from)

# %% [markdown] tags=["solution"]
# **Solution.** A slack within ±γ needs no residual. A larger one needs just enough to bring it back
# to ±γ. So a residual's sign is opposite to its slack's, and hence to its entry's in Θ.

# %% [markdown]
# ## Do we get both parts back?
#
# In these graphs a line's width is the size of the *partial correlation* −Θᵢⱼ / √(ΘᵢᵢΘⱼⱼ), the
# correlation of two variables once the others are known. Blue is positive, and red negative. A
# dotted arc is a residual. The left panel is the program's answer for the exact Σ, with a γ just
# large enough to keep rounding errors from becoming edges.

# %%
exact = cg.decompose(model.covariance, 1e-7, lam, tol=1e-14)
lasso = cg.glasso(S, gamma)
panels = {"from the exact Σ": exact, "from the sample": result, "graphical lasso": lasso}
grid = {k: (k % 4 + 0.25 * (k // 4 % 2), k // 4 + 0.25 * (k % 2)) for k in range(p)}
cg.plots.side_by_side(panels, positions=grid, groups=False, names=False)
plt.show()

for name, each in panels.items():
    error = np.abs(each.precision - model.markov).max()
    print(f"{name + ':':18} {len(each.edges())} edges, largest error in Θ {error:.3f}")

# %% tags=["claim"]
assert len(exact.edges()) == 24
assert np.allclose(exact.precision, model.markov, atol=1e-5)
assert np.allclose(exact.residual, model.residual, atol=1e-5)
assert cg.metrics.f_score(result.residual, model.residual) == 1
assert cg.metrics.tpr(result, model.markov) == 1 and len(result.edges()) == 24
assert len(lasso.edges()) > 24 and np.abs(lasso.precision - model.markov).max() > 0.1

# %% [markdown]
# From the exact Σ, both parts come back. From the sample, we get the grid's 24 edges and
# the five true residuals. The graphical lasso has no residual, so it overstates those five edges
# and adds false ones.
#
# This works because the example meets the theory's conditions: the residuals sit on the largest
# entries of Θ, with the opposite sign, and we gave the program their true size, λ = 0.2. With real
# data λ is unknown, and it decides how the covariance is shared between the parts.

# %%
bounds = np.linspace(0, 0.5, 26)
fits = [cg.decompose(S, gamma, bound) for bound in bounds]

plt.figure(figsize=(6, 3.6))
plt.plot(bounds, [len(fit.edges()) for fit in fits], ".-", label="Markov part")
plt.plot(bounds, [np.count_nonzero(fit.residual[pairs]) for fit in fits], ".-", label="residual")
plt.axvline(lam, color="black", linestyle=":", label="the true λ")
plt.xlabel("the bound λ")
plt.ylabel("nonzero pairs")
plt.legend()
plt.show()

# %% tags=["claim"]
assert not fits[0].edges() and not fits[-1].residual.any()
assert np.allclose(fits[-1].precision, lasso.precision, atol=1e-3)

# %% [markdown]
# At λ = 0 the Markov part has no edges, and we have an independence model. Once λ is so large that
# no entry reaches it, the residual is zero and we have the graphical lasso.
#
# ### Exercise 4.2
#
# Find the residual at λ = 0 without a solver. *Hint:* Θ is then diagonal. What is its slack?


# %%
def residual_at_zero(S, gamma):
    """The p × p residual when lam = 0."""
    # BEGIN SOLUTION
    off = S - np.diag(S.diagonal())
    return np.sign(off) * np.maximum(np.abs(off) - gamma, 0)
    # END SOLUTION


checks.residual_at_zero(residual_at_zero)

# %% [markdown] tags=["solution"]
# **Solution.** Off the diagonal Θ⁻¹ is zero, so the slack is −S. The residual is S with each entry
# moved towards zero by γ, and stopped there. This is called *soft thresholding*.

# %% [markdown]
# ### Exercise 4.3
#
# Find the least γ at which both parts have no pairs at all. It is the natural place to start a
# search for γ. *Hint:* on which step of the staircase must every pair lie?


# %%
def emptying_gamma(S):
    """The least gamma that gives a diagonal Theta and a zero residual."""
    # BEGIN SOLUTION
    return np.abs(S[np.triu_indices(len(S), 1)]).max()
    # END SOLUTION


checks.emptying_gamma(emptying_gamma)

# %% [markdown] tags=["solution"]
# **Solution.** Every pair must be on the middle step. Its slack is −Sᵢⱼ, so γ must be at least the
# largest |Sᵢⱼ| off the diagonal, whatever λ is.

# %% [markdown]
# ## What to remember
#
# - A covariance can be the sum of two simple parts, though neither it nor its inverse is sparse.
# - One bound on the graphical lasso splits it. The residual is that bound's multiplier.
# - γ says how much of a slack is noise, and λ where the Markov part ends and the residual begins.
#
# The method is from Janzamin and Anandkumar, *High-Dimensional Covariance Decomposition into Sparse
# Markov and Independence Domains*, ICML 2012. Next: [write a solver](5-solver.ipynb).
