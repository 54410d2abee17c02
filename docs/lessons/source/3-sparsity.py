# %% [markdown]
# # 3. Why ℓ1 fails and ALPE works
#
# A *sparse* graph has few edges. The usual way to ask for a sparse answer is an ℓ1 penalty. In this
# lesson you see it do the opposite, find out why, and mend it.
#
# From lessons 1 and 2: the *maximum-likelihood estimate* (MLE) of a graph's Laplacian Θ minimises
#
# $$f(\Theta) = -\log \operatorname{det}^*(\Theta) + \sum_{i<j} c_{ij} w_{ij}$$
#
# over the weights wᵢⱼ = −Θᵢⱼ ≥ 0. A pair's *cost* cᵢⱼ is the sample variance of xᵢ − xⱼ. At the
# minimum, each edge's *effective resistance* Rᵢⱼ equals its cost, and no pair's exceeds it.
#
# Our truth is a *tree*, a connected graph with no cycle. It has 20 nodes, and joins 19 of their 190
# pairs.

# %%
import checks
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist

import cvxgraph as cg

p, n = 20, 200
truth = cg.generators.laplacian(cg.generators.graph("tree", p, seed=0))
X = cg.generators.sample_lgmrf(truth, n, seed=0)
S = cg.covariance(X)

# %% [markdown]
# ## The ℓ1 penalty adds edges
#
# A *penalty* is a term added to the objective to discourage what we do not want. The *ℓ1 penalty*
# is λ Σ |wᵢⱼ|, the sum of the weights' sizes times a number λ ≥ 0 that we choose. Minimising f plus
# this penalty is called *graph Laplacian estimation* (GLE), and λ = 0 gives the MLE.

# %%
estimates = {lam: cg.gle(S, lam) for lam in (0, 0.1, 10)}
panels = {f"λ = {lam}: {len(each.edges())} edges": each for lam, each in estimates.items()}
places = cg.plots.layout(truth)

figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="constrained")
for ax, (title, each) in zip(axes, panels.items(), strict=True):
    each.plot(ax=ax, positions=places, groups=False, names=False).set_title(title)
plt.show()

# %% tags=["claim"]
counts = [len(each.edges()) for each in estimates.values()]
assert 2 * 19 < counts[0] < counts[1] < counts[2] == 190

# %% [markdown]
# Each panel has its own scale of widths. The MLE already has over twice as many edges as the truth.
# The penalty adds more, and at λ = 10 the graph is *complete*: every pair is an edge.
#
# Here is why. No weight is negative, so the penalty is λ Σ wᵢⱼ, which just adds λ to every cost.
# Which pairs are edges depends only on the ratios of the costs, and adding the same amount to all
# brings those ratios closer to one.

# %%
costs = pdist((X - X.mean(axis=0)).T, "sqeuclidean") / n
is_edge = truth[np.triu_indices(p, 1)] != 0

figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), sharey=True, layout="constrained")
for ax, lam in zip(axes, (0, 1, 10), strict=True):
    relative = (costs + lam) / (costs + lam).mean()
    kinds = [relative[is_edge], relative[~is_edge]]
    colours, labels = [cg.plots.BLUE, "silver"], ["true edges", "other pairs"]
    ax.hist(kinds, np.linspace(0, 2.5, 51), stacked=True, color=colours, label=labels)
    ax.set(title=f"λ = {lam}", xlabel="cost + λ, over its mean")
axes[0].set_ylabel("number of pairs")
axes[0].legend()
plt.show()

# %% [markdown]
# With no penalty, the true edges stand out as the cheap pairs. With a large one, all pairs cost
# about the same, and the weight is shared among them all.
#
# ### Exercise 3.1
#
# For a very large λ, every cost is about λ, so by symmetry every pair gets about the same weight w.
# Find it. *Hint:* the complete graph with weight w has p − 1 eigenvalues equal to pw. Write the
# objective as a function of w, and minimise it.


# %%
def limit_weight(p, lam):
    """The weight that every pair approaches when lam is large."""
    # BEGIN SOLUTION
    return 2 / (p * lam)
    # END SOLUTION


checks.limit_weight(limit_weight)

# %% [markdown] tags=["solution"]
# **Solution.** There are p(p − 1)/2 pairs, so the objective is −(p − 1) log(pw) + λw p(p − 1)/2.
# Its derivative is zero at w = 2/(pλ). The penalty makes the weights small, but none of them zero.

# %% [markdown]
# ## Charge weak edges more
#
# To remove edges, a penalty must make the costs *less* alike. *Adaptive Laplacian-constrained
# precision matrix estimation* (ALPE) gives each pair its own price. It starts from the MLE, and in
# each *round* it minimises
#
# $$f(\Theta) + \lambda \sum_{i<j} A_{ij} w_{ij},
# \qquad A_{ij} = \frac{1}{(\tilde w_{ij} + \varepsilon)^q} ,$$
#
# where w̃ holds the weights from the round before. We use q = 2, and a small ε > 0 prevents a
# division by zero. A is fixed during a round, so each round is a convex program. This is what the
# first round adds to the costs of the MLE's edges:

# %%
lam, eps = 0.02, 1e-4
weights = -estimates[0].precision[np.triu_indices(p, 1)]

plt.figure(figsize=(6, 3.6))
for kind, colour, label in (is_edge, cg.plots.BLUE, "true"), (~is_edge, cg.plots.RED, "false"):
    w = weights[kind & (weights > 0)]
    plt.loglog(w, lam / (w + eps) ** 2, "o", color=colour, label=f"{label} edges of the MLE")
plt.axhline(lam, color="black", linestyle=":", label="what ℓ1 adds to every pair")
plt.xlabel("weight in the MLE")
plt.ylabel("added cost λA")
plt.legend()
plt.show()

# %% tags=["claim"]
assert weights[is_edge].min() > 1 > weights[~is_edge].max()

# %% [markdown]
# The false edges are weak, so they are charged heavily. The true ones are strong, and pay little.
#
# To score an estimate, count its *true positives* TP (true edges found), *false positives* FP
# (false edges) and *false negatives* FN (true edges missed). The *F-score* is 2TP / (2TP + FP +
# FN). It is 1 only if the edges are exactly right.

# %%
alpe = cg.alpe(S, lam, eps=eps)
for k, each in enumerate(alpe.rounds):
    name, score = f"round {k}" if k else "the MLE", cg.metrics.f_score(each, truth)
    print(f"{name}: {len(each.edges())} edges, F-score {score:.2f}, {each.certificate.verdict}")

panels = {"truth": truth, f"ℓ1, λ = {lam}": cg.gle(S, lam), f"ALPE, λ = {lam}": alpe}
cg.plots.side_by_side(panels, groups=False, names=False)
plt.show()

# %% tags=["claim"]
assert [cg.metrics.f_score(each, truth) == 1 for each in alpe.rounds] == [0, 0, 1, 1, 1]
assert len(cg.gle(S, lam).edges()) > 2 * 19

# %% [markdown]
# After two rounds ALPE has exactly the true edges, while ℓ1 has many false ones. "Optimal" says
# that each round's own program was solved. It says nothing about the truth: the MLE is optimal too.
#
# ### Exercise 3.2
#
# Write the F-score. An edge is a nonzero entry off the diagonal.


# %%
def f_score(estimate, truth):
    """The F-score of one Laplacian's edges against another's. Both are p × p arrays."""
    # BEGIN SOLUTION
    pairs = np.triu_indices(len(truth), 1)
    found, true = estimate[pairs] != 0, truth[pairs] != 0
    hits, mistakes = np.sum(found & true), np.sum(found != true)
    return 2 * hits / (2 * hits + mistakes)
    # END SOLUTION


checks.f_score(f_score)

# %% [markdown]
# ### Exercise 3.3
#
# Write ALPE with q = 2. `cg.mle(S).precision` is the MLE's Laplacian, and
# `cg.gle(S, lam, weights=A).precision` is the answer to one round, for a p × p array A.


# %%
def my_alpe(S, lam, eps, rounds):
    """The Laplacian after this many rounds, not counting the MLE."""
    # BEGIN SOLUTION
    Theta = cg.mle(S).precision
    for _ in range(rounds):
        Theta = cg.gle(S, lam, weights=1 / (np.abs(Theta) + eps) ** 2).precision
    return Theta
    # END SOLUTION


checks.my_alpe(my_alpe)

# %% [markdown] tags=["solution"]
# **Solution.** The entries of Θ off the diagonal are −w, hence the absolute value. A pair that
# falls to zero is charged λ/ε² in the next round, so with a small ε it seldom returns.

# %% [markdown]
# ## Choosing λ without the truth
#
# With real data there is no F-score to look at. The likelihood is no guide either, since it always
# prefers the MLE. The *extended Bayesian information criterion* (extended BIC) refits each graph's
# edges with no penalty, and adds a price for each edge to n times that fit's f. Lower is better.
# `cg.select` computes it along the *path*, the sequence of estimates as λ changes.

# %%
chosen = cg.select(X, "alpe")
chosen.plot()
plt.show()

print(f"chosen λ: {chosen.parameters['lam']:.2g}")
print(f"edges:    {len(chosen.result.edges())}")
print(f"F-score:  {cg.metrics.f_score(chosen.result, truth):.2f}")

# %% tags=["claim"]
assert cg.metrics.f_score(chosen.result, truth) == 1
assert len(cg.alpe(S, 10 * chosen.parameters["lam"]).edges()) == 19

# %% [markdown]
# The upper panel shows the criterion, with the choice marked. In the lower one each thin line is an
# edge's weight: as λ grows, the weak edges die and the strong ones shrink only slowly. Here the
# choice is exactly the true tree. Beyond it the criterion is flat, since a tree can lose no edge
# and stay connected. Set `n = 20` in the first cell and run the lesson again, to see what less data
# does.
#
# ## What to remember
#
# - On a Laplacian, ℓ1 adds the same amount to every cost, and that makes the graph denser.
# - ALPE charges weak edges more than strong ones, by a short sequence of convex programs.
# - A criterion such as the extended BIC chooses λ from the data alone.
#
# ALPE is from Ying, Cardoso and Palomar, *Minimax Estimation of Laplacian Constrained Precision
# Matrices*, AISTATS 2021. Next: [one covariance, two domains](4-decomposition.ipynb).
