# %% [markdown]
# # 5. Write a solver, and debug it
#
# A wrong solver seldom crashes. It returns a plausible graph. In this lesson you catch one with
# three tools, and then write the projected gradient method of Ying, Cardoso and Palomar (AISTATS
# 2021) and put it to the same tests.
#
# ## The program, in terms of the weights
#
# List the weights of the p(p − 1)/2 pairs in a vector w, in the order (0, 1), (0, 2), …, (1, 2), ….
# SciPy's `squareform` turns such a vector into a symmetric matrix, and back. Write 𝓛w for the
# graph's Laplacian. *Graph Laplacian estimation* (GLE), from lesson 3, is then
#
# $$\min_{w \ge 0} \; F(w) = -\log\operatorname{det}^*(\mathcal{L}w)
# \, + \operatorname{tr}(S\,\mathcal{L}w) + \lambda \sum_k w_k ,$$
#
# where S is the sample covariance, and det\* multiplies all the eigenvalues but the first, which is
# zero. The paper also gives each pair its own multiple of λ, for ALPE. We leave that out.
#
# The *gradient* ∇F is the vector of F's slopes in the weights. *Projected gradient* steps downhill,
# and then *projects*: it moves to the nearest allowed point, by setting negative weights to zero.
#
# $$w \leftarrow \max(w - \eta \nabla F(w),\; 0) .$$
#
# The number η is the *step size*, and the successive w are the *iterates*.
#
# ## A first draft
#
# This draft takes a fixed step, and has SciPy estimate the gradient from nearby values of F. It has
# a bug. Read on even if you cannot see it.

# %%
import checks
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime
from scipy.spatial.distance import squareform

import cvxgraph as cg


def laplacian(w):
    return cg.generators.laplacian(squareform(w))


def draft_objective(w, S, lam):
    Theta = laplacian(w)
    penalty = lam * np.abs(Theta - np.diag(Theta.diagonal())).sum()
    return -np.log(np.linalg.eigvalsh(Theta)[1:]).sum() + np.trace(S @ Theta) + penalty


def draft_iterates(S, lam, steps):
    w = np.ones(len(S) * (len(S) - 1) // 2)
    for _ in range(steps):
        slopes = approx_fprime(w, draft_objective, 1e-7, S, lam)
        w = np.maximum(w - 0.25 * slopes, 0)
        yield laplacian(w)


truth = cg.generators.laplacian(cg.generators.graph("chain", 6, seed=0))
S, lam = cg.covariance(cg.generators.sample_lgmrf(truth, 200, seed=0)), 0.1
iterates = list(draft_iterates(S, lam, 300))

ring = {k: (np.cos(k * np.pi / 3), np.sin(k * np.pi / 3)) for k in range(6)}
panels = {"the draft's answer": iterates[-1], "the optimum": cg.gle(S, lam)}
cg.plots.side_by_side(panels, positions=ring, groups=False, names=True)
plt.show()

# %% [markdown]
# The draft's graph looks reasonable. Without the optimum beside it, you might well believe it.
#
# ### Tool 1: is it slow, or wrong?
#
# `cg.trace` shows how far each iterate's objective lies above the optimum. It uses the program as
# we state it in `cg.Problem`, and none of the draft's code. The *resolution* is how closely it
# knows the optimum, and lies far below this picture.

# %%
problem = cg.Problem(S, "laplacian", cg.L1(lam))
traced = cg.trace(problem, {"draft": iterates})
traced.plot().set_ylim(1e-2, 10)
plt.show()

# %% tags=["claim"]
gaps = traced.runs["draft"]
assert gaps[-1] > 0.05 and abs(gaps[-1] - gaps[-50]) < 1e-3 * gaps[-1]

# %% [markdown]
# A slow solver's curve keeps falling. This one goes flat, far above zero. The draft has converged,
# but to the wrong point, and more steps will not help.
#
# ### Tool 2: where is it wrong?
#
# `cg.certify` gives a verdict, and a *duality gap*: a proved limit on that distance from the
# optimum (lesson 2). It also lists the *violations*, the pairs that break the optimality
# conditions. An edge's effective resistance should exceed the variance of xᵢ − xⱼ by exactly λ, and
# the messages call the difference between the two the *slack*.

# %%
certificate = cg.certify(problem, iterates[-1])
print(f"verdict: {certificate.verdict}, with a gap of {certificate.gap:.3f}")
for violation in certificate.violations[:3]:
    print("violation:", violation)
for hint in certificate.hints:
    print("hint:", hint)

cg.plots.violations(certificate).set(title="The draft's violations", xlabel="node", ylabel="node")
plt.show()

# %% tags=["claim"]
assert certificate.hints and len(certificate.violations) >= 14
assert cg.certify(cg.Problem(S, "laplacian", cg.L1(2 * lam)), iterates[-1]).passed

# %% [markdown]
# The violations are spread over the whole graph. A slip in an index would more likely mark one row
# or one pair. And each slack listed is off by the same amount, 0.1, which is our λ. The *hint*
# names a nearby program that the matrix does solve: the draft acts as if λ were doubled.
#
# ### Exercise 5.1
#
# Find the bug in `draft_objective`, and write the right F. Also return `np.inf` if the graph is not
# connected, since a long step can cut it in two. Rounding blurs an eigenvalue of zero, so take the
# graph to be cut if its second eigenvalue is at most 10⁻¹² times its largest.


# %%
def objective(w, S, lam):
    """F(w), or np.inf if the graph is not connected."""
    # BEGIN SOLUTION
    Theta = laplacian(w)
    eigenvalues = np.linalg.eigvalsh(Theta)[1:]
    if eigenvalues[0] <= 1e-12 * eigenvalues[-1]:
        return np.inf
    return -np.log(eigenvalues).sum() + np.trace(S @ Theta) + lam * w.sum()
    # END SOLUTION


checks.objective(objective)

# %% [markdown] tags=["solution"]
# **Solution.** The draft summed over both triangles of Θ, so it charged each pair twice. The
# graphical lasso does count that way, which makes this an easy slip.

# %% [markdown]
# ### Tool 3: what else is wrong?
#
# One example finds one bug. `cg.verify` runs a solver on a *suite* of cases, and certifies each
# answer. Some cases have an optimum that is known by a formula, or *planted*: the data were made to
# fit it. Others have odd units, few observations, or weights of very different sizes. Here we hide
# the first bug by halving λ, to see what remains.


# %%
def patched_draft(S, lam):
    return list(draft_iterates(S, lam / 2, 40))[-1]


report = cg.verify(patched_draft, "gle", sizes=[6])
report.plot()
plt.show()
print(f"{len(report.failures)} of {len(report.outcomes)} cases fail")

# %% tags=["claim"]
assert len(report.failures) == len(report.outcomes)

# %% [markdown]
# A bar is a case's gap divided by p, and passes if it ends left of the black line. "Error" says
# that the solver crashed, or returned something that could not be judged. Every case fails, since a
# fixed step is too long for some data, and too short to solve others in 40 steps. `print(report)`
# gives each failure's details. It is time to write the method properly.
#
# ## The paper's method
#
# The *adjoint* of 𝓛 is the map 𝓛\* from matrices to vectors for which tr(Y 𝓛w) = wᵀ(𝓛\*Y). For the
# k-th pair (i, j),
#
# $$[\mathcal{L}^* Y]_k = Y_{ii} - Y_{ij} - Y_{ji} + Y_{jj} .$$
#
# ### Exercise 5.2
#
# Write the adjoint. `np.triu_indices(p, 1)` gives all the i and all the j, in the right order.


# %%
def adjoint(Y):
    """The vector 𝓛*Y, with one entry for each pair."""
    # BEGIN SOLUTION
    i, j = np.triu_indices(len(Y), 1)
    return Y[i, i] - Y[i, j] - Y[j, i] + Y[j, j]
    # END SOLUTION


checks.adjoint(adjoint)

# %% [markdown]
# ### Exercise 5.3
#
# Derive ∇F, and write it with `adjoint`. Three facts are enough:
#
# - det\*(𝓛w) = det(𝓛w + J), where every entry of J is 1/p.
# - The gradient of log det M, for a symmetric M, is M⁻¹.
# - If a function of Θ has the gradient G, then as a function of w it has the gradient 𝓛\*G.


# %%
def gradient(w, S, lam):
    """The vector of F's slopes at w."""
    # BEGIN SOLUTION
    return adjoint(S - np.linalg.inv(laplacian(w) + 1 / len(S))) + lam
    # END SOLUTION


checks.gradient(gradient)

# %% [markdown] tags=["solution"]
# **Solution.** ∇F = 𝓛\*(S − (𝓛w + J)⁻¹) + λ. In the words of lesson 2, that is each pair's cost,
# plus λ, less its effective resistance.

# %% [markdown]
# ### Exercise 5.4
#
# *Backtracking* finds a step size by trial. Take a projected step from w to w + d, and accept it if
#
# $$F(w + d) \le F(w) + \nabla F(w)^\top d + \frac{d^\top d}{2\eta} .$$
#
# Otherwise halve η and try again. The right side is a parabola that touches F at w, and the step
# goes to its lowest allowed point. If F is under the parabola there, F has fallen at least as far.
# Here is the idea with one weight, for F(w) = −log w + w.

# %%
w, start = np.linspace(0.02, 4, 200), 3.0
height, slope = -np.log(start) + start, 1 - 1 / start

plt.figure(figsize=(6, 3.6))
plt.plot(w, -np.log(w) + w, color="black", label="F")
for eta, colour, verdict in (4, cg.plots.RED, "rejected"), (2, cg.plots.BLUE, "accepted"):
    parabola = height + slope * (w - start) + (w - start) ** 2 / (2 * eta)
    plt.plot(w, parabola, "--", color=colour, label=f"η = {eta}: {verdict}")
    plt.plot(w[parabola.argmin()], parabola.min(), "o", color=colour)
plt.plot(start, height, "ko", label="the current w")
plt.gca().set(xlabel="w", ylabel="value", ylim=(0.8, 2.8))
plt.legend()
plt.show()

# %% [markdown]
# The red parabola's lowest point is below F, so it promises more than F gives. The blue one's is
# above F. Now write one step. If it never returns, interrupt the kernel and look at your test.


# %%
def step(w, S, lam, eta):
    """The next iterate and the accepted step size, trying eta, eta / 2, eta / 4, …"""
    # BEGIN SOLUTION
    value, slopes = objective(w, S, lam), gradient(w, S, lam)
    while True:
        new = np.maximum(w - eta * slopes, 0)
        d = new - w
        if objective(new, S, lam) <= value + slopes @ d + d @ d / (2 * eta):
            return new, eta
        eta /= 2
    # END SOLUTION


checks.step(step)

# %% [markdown]
# ## Test your solver
#
# This loop repeats your step until w stops moving. It doubles η each time, so that a step size can
# recover. Once your step passes, the cell traces your solver and runs the suite on it.


# %%
def my_iterates(S, lam):
    w, eta = np.ones(len(S) * (len(S) - 1) // 2), 1.0
    for _ in range(500):
        before, (w, eta) = w, step(w, S, lam, 2 * eta)
        yield laplacian(w)
        if np.linalg.norm(w - before) <= 1e-9 * np.linalg.norm(w):
            break


def my_solver(S, lam):
    return list(my_iterates(S, lam))[-1]


if checks.step(step):
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    cg.trace(problem, {"draft": iterates, "yours": my_iterates(S, lam)}).plot(ax=left)
    report = cg.verify(my_solver, "gle")
    report.plot(ax=right)
    plt.show()
    print("failing cases:", ", ".join(outcome.case.name for outcome in report.failures))
else:
    print("This test needs exercise 5.4.")

# %% tags=["claim"]
failing = {outcome.case.name for outcome in report.failures}
assert failing == {"weak-edge", "ill-conditioned", "large-units"}, failing
assert cg.certify(problem, my_solver(S, lam), tol=1e-10).passed

# %% [markdown] tags=["solution"]
# The solver now reaches the optimum of our example, and passes most of the suite. In `large-units`
# the right weights are tiny, and the start at w = 1 is far from them. In `weak-edge` and
# `ill-conditioned` the weights differ greatly in size.

# %% [markdown]
# ### Exercise 5.5
#
# Even a correct projected gradient fails some cases within 500 steps. A problem is *ill
# conditioned* if F curves far more in some directions than in others. The step size must then suit
# the sharpest direction, and progress in the others is slow.
#
# The cure is to give each weight its own scale. F's curvature in wₖ is that pair's squared
# effective resistance, and at the optimum an edge's resistance is its cost cₖ = [𝓛\*S]ₖ + λ. So
# write a solver with three changes, where operations on vectors are entry by entry:
#
# - Start from w = 1/(pc).
# - Step to max(w − η∇F(w)/c², 0).
# - In the test for a step, replace dᵀd by Σ (cₖdₖ)².
#
# Take up to 500 steps, and stop early when that sum is below 10⁻¹⁸. The check runs five cases of
# the suite.


# %%
def scaled_solver(S, lam):
    """The Laplacian that solves GLE."""
    # BEGIN SOLUTION
    c = adjoint(S) + lam
    w, eta = 1 / (len(S) * c), 1.0
    for _ in range(500):
        value, slopes, eta = objective(w, S, lam), gradient(w, S, lam), 2 * eta
        while True:
            d = np.maximum(w - eta * slopes / c**2, 0) - w
            length = np.sum((c * d) ** 2)
            if objective(w + d, S, lam) <= value + slopes @ d + length / (2 * eta):
                break
            eta /= 2
        w = w + d
        if length < 1e-18:
            break
    return laplacian(w)
    # END SOLUTION


checks.scaled_solver(scaled_solver)

# %%
if checks.scaled_solver(scaled_solver):
    report = cg.verify(scaled_solver, "gle")
    report.plot()
    plt.show()
    print("failing cases:", ", ".join(outcome.case.name for outcome in report.failures))
else:
    print("This test needs exercise 5.5.")

# %% tags=["claim"]
assert [outcome.case.name for outcome in report.failures] == ["weak-edge"]

# %% [markdown] tags=["solution"]
# **Solution.** This is projected gradient in the variables cₖwₖ, which have no units. Only
# `weak-edge` still fails. There one faint edge joins two groups of nodes, and all the pairs between
# the groups cost nearly the same. Moving weight from one of them to another barely changes F, and
# scaling each weight cannot speed that up. Newton's method, which `cg.gle` uses, also knows how the
# weights interact.

# %% [markdown]
# ## What to remember
#
# - `cg.trace` tells a slow solver from a wrong one.
# - A certificate's violations and hints say where an answer is wrong, and often why.
# - `cg.verify` finds what one example cannot. Test with other units and with ill-conditioned data.
#
# Next: [invent a penalty](6-penalty.ipynb).
