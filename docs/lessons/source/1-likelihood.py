# %% [markdown]
# # 1. From likelihood to CVXPY
#
# You measure p quantities, such as the temperatures at p stations, n times over. Which of them are
# directly linked? In this lesson you turn that question into a convex program, solve it, and have
# the answer checked.
#
# Run the cells in order. In each exercise, replace the line `raise NotImplementedError` and run the
# cell again. Its last line checks your answer, and says what is wrong with it.

# %%
import checks
import cvxpy as cp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import cvxgraph as cg

# %% [markdown]
# ## A graph as a matrix
#
# A *graph* has p *nodes*, one for each quantity. Each pair of nodes i, j has a *weight* wᵢⱼ ≥ 0,
# and is an *edge* if that weight is positive. A node's *degree* is the sum of its weights. The
# graph is *connected* if edges lead from any node to any other.
#
# The *Laplacian* Θ is the p × p matrix with the degrees on its diagonal and −wᵢⱼ elsewhere. So it
# is symmetric, no entry off its diagonal is positive, and each row sums to zero. Here is a 3 × 3
# grid with random weights. We call it the *truth*, because we will make data from it and then try
# to get it back.

# %%
p = 9
W = cg.generators.graph("grid", p, seed=0)  # the symmetric matrix of weights
truth = cg.generators.laplacian(W)
grid = {k: (k % 3, -(k // 3)) for k in range(p)}  # where to draw each node

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
cg.plots.graph(truth, ax=left, positions=grid, groups=False, names=True)
left.set_title("the graph")
figure.colorbar(right.imshow(truth, cmap="RdBu_r", vmin=-15, vmax=15), label="Θᵢⱼ")
right.set(title="its Laplacian", xlabel="node j", ylabel="node i")
plt.show()

# %% [markdown]
# A wider line is a larger weight. Each edge is a pair of blue cells in the matrix, and the red
# diagonal holds the degrees.
#
# ### Exercise 1.1
#
# Build the Laplacian from the matrix of weights, with NumPy alone.


# %%
def laplacian(W):
    """The Laplacian of the symmetric p × p weights W, whose diagonal is zero."""
    # BEGIN SOLUTION
    return np.diag(W.sum(axis=1)) - W
    # END SOLUTION


checks.laplacian(laplacian)

# %% [markdown]
# ## Smooth signals
#
# A *signal* x gives a number to each node. The Laplacian measures its *roughness*:
#
# $$x^\top \Theta x = \sum_{i<j} w_{ij} (x_i - x_j)^2 .$$
#
# Our model is that rough signals are unlikely. Adding a constant to x changes no difference, so we
# keep to signals that sum to zero, and give them the density
#
# $$q(x) = (2\pi)^{-(p-1)/2} \, \operatorname{det}^*(\Theta)^{1/2} \, \exp(-x^\top \Theta x / 2) .$$
#
# This is a Gaussian, called the *Laplacian-constrained Gaussian Markov random field* (L-GMRF). The
# *pseudo-determinant* det\* is the product of the nonzero eigenvalues. The usual determinant would
# be zero, since Θ**1** = 0 for the vector **1** of ones. A connected graph has no other zero
# eigenvalue.
#
# Below is one draw on a larger grid, and then the same numbers dealt to the nodes at random.

# %%
field = cg.generators.graph("grid", 100, seed=0)
Theta_field = cg.generators.laplacian(field)
smooth = cg.generators.sample_lgmrf(Theta_field, 1, seed=0)[0]
shuffled = np.random.default_rng(0).permutation(smooth)

figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
places = {k: (k % 10, k // 10) for k in range(100)}
for ax, name, x in zip(axes, ["a draw", "shuffled"], [smooth, shuffled], strict=True):
    nx.draw(nx.Graph(field), places, ax=ax, node_color=x, node_size=130, edge_color="silver")
    ax.set_title(f"{name}: roughness {x @ Theta_field @ x:.0f}")
figure.colorbar(axes[0].collections[0], ax=axes, label="signal")
plt.show()

# %% tags=["claim"]
assert shuffled @ Theta_field @ shuffled > 2 * smooth @ Theta_field @ smooth

# %% [markdown]
# In the draw, neighbours tend to have like colours. Shuffling more than doubles the roughness. So
# signals carry information about the graph.
#
# ## The likelihood
#
# Given n independent signals x₁, …, xₙ, the *likelihood* of Θ is q(x₁) ⋯ q(xₙ). Take its logarithm,
# multiply by −2/n and drop the constant. What is left is our *objective*:
#
# $$f(\Theta) = -\log \operatorname{det}^*(\Theta) + \operatorname{tr}(S\Theta),
# \qquad S = \frac1n \sum_k x_k x_k^\top .$$
#
# S is the *sample covariance*, and the trace tr sums a diagonal. The Laplacian that minimises f is
# the *maximum-likelihood estimate* (MLE). The two terms pull against each other, as we can see by
# multiplying all the true weights by one number t.

# %%
X = cg.generators.sample_lgmrf(truth, 500, seed=0)  # one signal in each row
S = cg.covariance(X)  # this also subtracts each column's mean

t = np.linspace(0.15, 3, 100)
eigenvalues = np.linalg.eigvalsh(truth)[1:]  # all but the zero
spread = -np.log(np.outer(t, eigenvalues)).sum(axis=1)
roughness = t * np.trace(S @ truth)

plt.figure(figsize=(5, 3.6))
plt.plot(t, roughness, "--", label="tr(SΘ), the mean roughness")
plt.plot(t, spread, ":", label="−log det* Θ")
plt.plot(t, spread + roughness, color="black", label="their sum f")
plt.xlabel("t, where Θ = t × truth")
plt.ylabel("value")
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
print(f"f is least at t = {t[np.argmin(spread + roughness)]:.1f}")

# %% tags=["claim"]
assert abs(t[np.argmin(spread + roughness)] - 1) < 0.05

# %% [markdown]
# The roughness wants small weights and the log-determinant wants large ones. They balance near the
# true scale, t = 1. The curve is a bowl because f is *convex*: it lies below each of its chords, so
# any local minimum is the global one.
#
# ### Exercise 1.2
#
# You have found the MLE, and then learn that every measurement should be multiplied by a > 0, as
# when metres become feet. Give the new MLE without solving again. *Hint:* what happens to S? Which
# change in Θ restores tr(SΘ), and what does it do to the other term?


# %%
def in_new_units(Theta, a):
    """The MLE for the data a * X, if Theta is the MLE for X."""
    # BEGIN SOLUTION
    return Theta / a**2
    # END SOLUTION


checks.in_new_units(in_new_units)

# %% [markdown] tags=["solution"]
# **Solution.** S becomes a²S. The new objective at Θ/a² is the old one at Θ plus the constant
# (p − 1) log a², so the minimiser is divided by a². The edges stay the same. Since units shift f by
# any amount, an error in f should be judged by its size and not as a percentage of f.

# %% [markdown]
# ## The program in CVXPY
#
# CVXPY is a language for convex programs, which it hands to a general solver such as Clarabel. It
# has no pseudo-determinant, but we can do without. Let J be the matrix whose entries are all 1/p.
# Adding J turns the eigenvalue of **1** from zero into one and leaves the others, so
# det\*(Θ) = det(Θ + J).

# %%
Theta = cp.Variable((p, p), symmetric=True)
objective = -cp.log_det(Theta + 1 / p) + cp.trace(S @ Theta)
constraints = [Theta @ np.ones(p) == 0, Theta[np.triu_indices(p, 1)] <= 0]
program = cp.Problem(cp.Minimize(objective), constraints)
program.solve("CLARABEL")

print(f"least objective, by CVXPY:    {program.value:.5f}")
print(f"least objective, by cvxgraph: {cg.mle(S).objective:.5f}")

# %% tags=["claim"]
assert abs(program.value - cg.mle(S).objective) < 1e-5

# %% [markdown]
# `cg.mle` solves the same program by a faster method, and the two agree.
#
# ## Is it really the minimum?
#
# A solver can stop too early, or have a bug. `cg.certify` judges any matrix, wherever it came from.
# It returns a *certificate*, whose *gap* is a proved limit on how far the matrix's objective lies
# above the least possible. The verdict is "optimal" if the gap is at most 10⁻⁶ for each node.
# Lesson 2 shows how such a proof works.

# %%
problem = cg.Problem(S, "laplacian")
for name, candidate in {"CVXPY's answer": Theta.value, "the truth": truth}.items():
    certificate = cg.certify(problem, candidate)
    print(f"{name}: {certificate.verdict}, with a gap of {certificate.gap:.1e}")

# %% tags=["claim"]
assert cg.certify(problem, Theta.value).passed and not cg.certify(problem, truth).passed

# %% [markdown]
# The truth is not optimal! The MLE fits this sample, noise and all, better than the graph that made
# it. A certificate says that you solved the program, not that you found the truth. For that you
# need data. Here are the MLEs from 10 signals and from 10,000, with the grid bent into a circle so
# that no edge hides behind another.

# %%
panels = {"truth: 12 edges": truth}
for n in 10, 10_000:
    estimate = cg.mle(cg.covariance(cg.generators.sample_lgmrf(truth, n, seed=0)))
    error = cg.metrics.relative_error(estimate, truth)
    panels[f"n = {n}: {len(estimate.edges())} edges, error {error:.0%}"] = estimate

circle = nx.circular_layout([0, 1, 2, 5, 8, 7, 6, 3]) | {4: (0.3, 0.12)}
cg.plots.side_by_side(panels, positions=circle, scale=5, groups=False, names=True)
plt.show()

# %% tags=["claim"]
few, many = list(panels.values())[1:]
assert cg.metrics.relative_error(few, truth) > 0.3 and cg.metrics.relative_error(many, truth) < 0.05
assert len(many.edges()) > 12 == np.count_nonzero(W) / 2

# %% [markdown]
# The *relative error* is ‖estimate − truth‖ / ‖truth‖, where the norm is the root of the sum of the
# squared entries. With 10 signals the weights are far off. With 10,000 they are nearly right, but
# faint false edges remain. Lesson 3 removes them.
#
# ### Exercise 1.3
#
# Suppose you know that nodes i and j are not linked. Adapt the CVXPY program to find the MLE among
# the graphs without that edge. The function must work for an S of any size.


# %%
def mle_without(S, i, j):
    """The best Laplacian with no edge between i and j, as a NumPy array."""
    # BEGIN SOLUTION
    p = len(S)
    T = cp.Variable((p, p), symmetric=True)
    f = -cp.log_det(T + 1 / p) + cp.trace(S @ T)
    rules = [T @ np.ones(p) == 0, T[np.triu_indices(p, 1)] <= 0, T[i, j] == 0]
    cp.Problem(cp.Minimize(f), rules).solve("CLARABEL")
    return T.value
    # END SOLUTION


checks.mle_without(mle_without)

# %% [markdown] tags=["solution"]
# **Solution.** One more linear constraint keeps the program convex. Erasing the edge afterwards
# would not do: the rows would no longer sum to zero, and the other edges must take over its work.

# %% [markdown]
# ## What to remember
#
# - A Laplacian measures how rough a signal is on a graph.
# - If rough signals are unlikely, the most likely graph solves a convex program.
# - "Optimal" is about the program. Being near the truth also takes enough data.
#
# The model is that of Ying, Cardoso and Palomar, *Minimax Estimation of Laplacian Constrained
# Precision Matrices*, AISTATS 2021. Next: [duality](2-duality.ipynb).
