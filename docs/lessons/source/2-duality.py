# %% [markdown]
# # 2. Duality and effective resistance
#
# How can you prove that a graph is the best one, without trying all the others? In this lesson you
# find the conditions that the best graph meets, and turn them into a proof.
#
# From lesson 1: a graph with weights wᵢⱼ ≥ 0 has the *Laplacian* Θ, with −wᵢⱼ off the diagonal and
# rows that sum to zero. Given the sample covariance S of p variables, the *maximum-likelihood
# estimate* (MLE) minimises f(Θ) = −log det\*(Θ) + tr(SΘ), where det\* multiplies the nonzero
# eigenvalues.

# %%
import checks
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import cvxgraph as cg

p = 12
truth = cg.generators.laplacian(cg.generators.graph("ba2", p, seed=1))  # a graph with hubs
S = cg.covariance(cg.generators.sample_lgmrf(truth, 100, seed=1))
mle = cg.mle(S)

cg.plots.side_by_side({"truth": truth, "MLE from 100 signals": mle}, groups=False, names=True)
plt.show()

# %% [markdown]
# Why does the MLE have just these edges? To find out, we differentiate f in each weight.
#
# ## What an edge costs, and what it gains
#
# The second term of f is linear in the weights:
#
# $$\operatorname{tr}(S\Theta) = \sum_{i<j} c_{ij} w_{ij},
# \qquad c_{ij} = S_{ii} - 2 S_{ij} + S_{jj} .$$
#
# We call cᵢⱼ the pair's *cost*. It is the sample variance of xᵢ − xⱼ, so two variables that move
# together are cheap to join.
#
# For the first term, the derivative of log det at a matrix is its inverse. Θ has no inverse, and
# the *pseudo-inverse* Θ⁺ takes its place: it inverts the nonzero eigenvalues and keeps the zero.
# Raising wᵢⱼ raises Θᵢᵢ and Θⱼⱼ and lowers Θᵢⱼ and Θⱼᵢ, so
#
# $$\frac{\partial}{\partial w_{ij}} \log \operatorname{det}^*(\Theta)
# = \Theta^+_{ii} - 2\Theta^+_{ij} + \Theta^+_{jj} = R_{ij} .$$
#
# Rᵢⱼ is the *effective resistance*. Make each edge a wire with a resistance of 1/wᵢⱼ ohms, and Rᵢⱼ
# is what a meter reads between nodes i and j. Here it is on three circuits of one-ohm wires.

# %%
circuits = {
    "one wire": [(0, 1)],
    "two in series": [(0, 2), (2, 1)],
    "both routes": [(0, 1), (0, 2), (2, 1)],
}
corners = {0: (0, 0), 1: (2, 0), 2: (1, 1)}
figure, axes = plt.subplots(1, 3, figsize=(9, 2), sharex=True, sharey=True)
for ax, (name, wires) in zip(axes, circuits.items(), strict=True):
    circuit = nx.Graph(wires)
    nx.draw(circuit, corners, ax=ax, with_labels=True, node_color="lightblue", width=2)
    ax.set_title(f"{name}: R₀₁ = {nx.resistance_distance(circuit, 0, 1):.2f}")
    ax.margins(0.2)
plt.show()

# %% [markdown]
# Resistances in series add, and a second route lowers the resistance. In our model Rᵢⱼ has another
# meaning too: it is the variance of xᵢ − xⱼ that the graph predicts.
#
# ### Exercise 2.1
#
# Compute all the effective resistances at once. `np.linalg.pinv(Theta, rcond=1e-10)` gives Θ⁺.


# %%
def resistances(Theta):
    """The p × p matrix R of a connected graph's effective resistances."""
    # BEGIN SOLUTION
    inverse = np.linalg.pinv(Theta, rcond=1e-10)
    diagonal = inverse.diagonal()
    return diagonal[:, None] - 2 * inverse + diagonal[None, :]
    # END SOLUTION


checks.resistances(resistances)

# %% [markdown]
# ## The optimality conditions
#
# So the slope of f in wᵢⱼ is cᵢⱼ − Rᵢⱼ. At the minimum, no allowed move may lower f:
#
# - A positive weight can move both ways, so its slope is zero: **on an edge, Rᵢⱼ = cᵢⱼ**.
# - A zero weight can only rise, so its slope is not negative: **elsewhere, Rᵢⱼ ≤ cᵢⱼ**.
#
# These are the *Karush–Kuhn–Tucker (KKT) conditions*, and since f is convex they are also enough.
# That each pair has wᵢⱼ = 0 or Rᵢⱼ = cᵢⱼ is called *complementary slackness*. In this picture each
# dot is a pair of nodes.

# %%
mle.plot("slackness").set_title("The MLE meets the optimality conditions")
plt.show()

# %% [markdown]
# The edges lie on the line R = c. The other pairs lie below it, some only just: the rest of the
# graph already holds their ends together at least as tightly as the data ask.
#
# ### Exercise 2.2
#
# A *tree* is a connected graph with no cycle. Suppose that only the edges of a given tree are
# allowed. Find the MLE's weights without a solver. *Hint:* how many routes join the ends of an
# edge?


# %%
def tree_weights(S, edges):
    """The best weight for each (i, j) in the list of a tree's edges, in that order."""
    # BEGIN SOLUTION
    return [1 / (S[i, i] - 2 * S[i, j] + S[j, j]) for i, j in edges]
    # END SOLUTION


checks.tree_weights(tree_weights)

# %% [markdown] tags=["solution"]
# **Solution.** Every edge is needed to connect the tree, so R = c on each. The edge is the only
# route between its ends, so R = 1/w. Hence w = 1/c.

# %% [markdown]
# ## A lower bound
#
# A computer never meets those equations exactly. We want to know how far a nearly right answer can
# be from the *optimum*, the least value of f. That takes a number below the optimum.
#
# Take any symmetric Z whose rows sum to zero and whose other p − 1 eigenvalues are positive, as
# Θ⁺'s are. Call it *dual feasible* if Zᵢᵢ − 2Zᵢⱼ + Zⱼⱼ ≤ cᵢⱼ for every pair. Then for every
# Laplacian Θ:
#
# 1. No weight is negative, so tr(SΘ) ≥ tr(ZΘ).
# 2. Let μ₁, …, μₚ₋₁ be the nonzero eigenvalues of ZΘ. Each has μ ≥ 1 + log μ. Adding these gives
#    tr(ZΘ) ≥ p − 1 + log det\*(Z) + log det\*(Θ).
#
# Put the two together, and Θ drops out:
#
# $$f(\Theta) \;\ge\; \log \operatorname{det}^*(Z) + p - 1 .$$
#
# This is *weak duality*. The left side is the *primal value*, and the right side the *dual value*.
# The *dual problem* is to find the Z with the greatest dual value. The difference between the two
# values is the *duality gap*, and f(Θ) is at most that far above the optimum.
#
# At the MLE, Z = Θ⁺ is dual feasible by the KKT conditions, and both steps are equalities. So the
# gap can be closed, which is *strong duality*. Watch a simple solver close it. It is the projected
# gradient method, which you will write in lesson 5.

# %%
slow = cg.mle(S, method="pgd")
slow.plot("convergence")
plt.show()

print(f"primal value: {slow.objective:.8f}")
print(f"dual value:   {slow.certificate.lower_bound:.8f}")
print(f"duality gap:  {slow.certificate.gap:.1e}")

# %% tags=["claim"]
assert slow.certificate.gap < 1e-6 and len(slow.history) > 10

# %% [markdown]
# The optimum is trapped between the blue curve and the red one. They soon look equal, but the
# dashed gap, on the logarithmic axis at the right, shows them closing further. The pair (Θ, Z) is a
# *certificate*: anyone can check it with two determinants and some inequalities, and need not trust
# the solver.
#
# ### Exercise 2.3
#
# Make a certificate yourself. Given any connected graph's Laplacian Θ, try Z = tΘ⁺. Find the
# largest number t for which Z is dual feasible, and return Z's dual value. You may use
# `resistances`. *Hint:* `A[np.triu_indices(len(A), 1)]` lists a matrix's entries pair by pair.


# %%
def lower_bound(Theta, S):
    """The dual value of the best feasible multiple of Theta's pseudo-inverse."""
    # BEGIN SOLUTION
    p = len(S)
    i, j = np.triu_indices(p, 1)
    t = np.min((S[i, i] - 2 * S[i, j] + S[j, j]) / resistances(Theta)[i, j])
    return np.log(t / np.linalg.eigvalsh(Theta)[1:]).sum() + p - 1
    # END SOLUTION


checks.lower_bound(lower_bound)

# %% [markdown] tags=["solution"]
# **Solution.** Z is feasible if tRᵢⱼ ≤ cᵢⱼ for every pair, so t is the least of the ratios c/R. The
# nonzero eigenvalues of Z are t divided by those of Θ.

# %% [markdown]
# Once your function passes, the next cell tries it on graphs between the truth and the MLE. Before
# you run it: where must your curve lie, and where must it touch the optimum?

# %%
if checks.lower_bound(lower_bound):
    shares = np.linspace(0, 1, 21)
    blends = [(1 - share) * truth + share * mle.precision for share in shares]
    values = [cg.certify(mle.problem, blend).objective for blend in blends]
    bounds = [lower_bound(blend, S) for blend in blends]

    plt.figure(figsize=(6, 3.6))
    plt.plot(shares, values, color=cg.plots.BLUE, label="primal value")
    plt.plot(shares, bounds, color=cg.plots.RED, label="your lower bound")
    plt.axhline(mle.objective, color="black", linestyle=":", label="optimum")
    plt.xlabel("from the truth (0) to the MLE (1)")
    plt.ylabel("objective")
    plt.legend()
    plt.show()
else:
    print("This picture needs exercise 2.3.")

# %% tags=["claim"]
assert max(bounds) <= mle.objective + 1e-9 and bounds[-1] > mle.objective - 1e-3
assert mle.objective - bounds[0] > 3 * (values[0] - mle.objective)

# %% [markdown] tags=["solution"]
# The bound is never above the optimum, and meets it at the MLE. Elsewhere it is valid but loose: at
# the truth, most of the gap comes from the bound. So a large gap alone does not show that Θ is
# poor. That is why `cg.certify` searches for a good Z before it gives a verdict.

# %% [markdown]
# ## What to remember
#
# - In the MLE, each edge's resistance equals its cost, and no pair's resistance exceeds its cost.
# - Any dual feasible Z gives a number that the optimum cannot be below.
# - A small duality gap proves that an answer's objective is nearly the least.
#
# Next: [sparsity](3-sparsity.ipynb).
