"""ALPE from another first estimate, and with another weight function."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import cvxgraph as cg
from instances import METHODS, connected_mask, laplacian_covariance, lgmrf, near, optimal

S = laplacian_covariance(8, 60)
INVERSE = np.linalg.pinv(S, 1e-10)  # dense, with entries of both signs
NAMES = list("abcdefgh")


def reference(lam, estimate, weigh, rounds, mask=None):
    """Every round by CVXPY, weighted by CVXPY's own last answer."""
    for _ in range(rounds):
        program = cg.reference.alpe_matrix(S, lam, weigh(np.abs(estimate)), mask)
        program.solve("CLARABEL")
        estimate = program.var_dict["Theta"].value
    return estimate


@pytest.mark.parametrize("rounds", [1, 3])
@pytest.mark.parametrize("mask", [None, connected_mask(8)], ids=["all", "masked"])
def test_another_first_estimate_matches_the_reference(rounds, mask):
    result = optimal(cg.alpe(S, 0.1, 1, 0.05, rounds, initial=INVERSE, mask=mask))
    expected = reference(0.1, INVERSE, lambda t: 1 / (t + 0.05), rounds, mask)
    assert len(result.rounds) == rounds
    assert near(result.precision, expected, 1e-3)
    assert not near(cg.alpe(S, 0.1, 1, 0.05, rounds, mask=mask).precision, expected, 1e-3)


@pytest.mark.parametrize(
    "weigh", [lambda t: np.exp(-t), lambda t: np.maximum(1 - t / 2, 0)], ids=["exp", "hinge"]
)
def test_another_weight_function_matches_the_reference(weigh):
    (mle := cg.reference.mle(S)).solve("CLARABEL")
    result = optimal(cg.alpe(S, 0.2, rounds=2, weight_function=weigh))
    assert near(result.precision, reference(0.2, mle.var_dict["Theta"].value, weigh, 2), 1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_an_infinite_weight_at_zero_keeps_to_a_tree_where_the_answer_is_known(method):
    tree = cg.generators.graph("tree", 8, 1)
    options = {"initial": tree, "weight_function": lambda t: 1 / t, "method": method}
    result = optimal(cg.alpe(S, 0.3, rounds=1, warm_start=cg.mle(S), **options))
    i, j = np.nonzero(np.triu(tree))
    costs = S[i, i] + S[j, j] - 2 * S[i, j] + 0.3 / tree[i, j]
    assert result.edge_count == 7
    assert near(-result.precision[i, j], 1 / costs, 1e-4)


def test_infinite_weights_that_disconnect_the_graph_are_an_error():
    pairs = np.kron(np.eye(4), np.ones((2, 2)))
    with pytest.raises(cg.NoSolutionError, match="in 4 parts"):
        cg.alpe(S, 0.1, initial=pairs, weight_function=np.reciprocal)


def test_the_defaults_can_be_spelt_out():
    spelt = cg.alpe(S, 0.02, initial=cg.mle(S), weight_function=lambda t: (t + 1e-3) ** -2)
    assert near(spelt.precision, cg.alpe(S, 0.02, eps=1e-3).precision, 1e-5)


def test_a_first_estimate_is_matched_by_name_and_may_be_sparse():
    named, first = (pd.DataFrame(M, NAMES, NAMES) for M in (S, cg.gle(S, 0.1).precision))
    expected, backwards = cg.alpe(S, 0.05, initial=first.to_numpy()), NAMES[::-1]
    refitted = cg.gle(named.loc[backwards, backwards], 0.1)
    for initial in first.loc[backwards, backwards], refitted, scipy.sparse.csr_array(first):
        assert near(cg.alpe(named, 0.05, initial=initial).precision, expected.precision, 1e-5)


def test_a_first_estimate_serves_where_there_is_no_mle():
    twins = cg.covariance(lgmrf(6, 50)[1][:, [0, 0, 1, 2, 3, 4, 5]])
    with pytest.raises(cg.NoSolutionError):
        cg.alpe(twins, 0.01)
    optimal(cg.alpe(twins, 0.01, rounds=1, initial=cg.gle(twins, 0.05)))


@pytest.mark.parametrize("weigh", [lambda t: np.exp(-t), lambda t: 1 / t], ids=["finite", "not"])
def test_the_proof_file_and_certify_hold_the_users_weights(weigh, tmp_path):
    first = cg.gle(S, 0.05).precision
    options = {"rounds": 1, "initial": first, "weight_function": weigh}
    result = cg.alpe(S, 0.2, **options)
    result.save(tmp_path / "proof.npz")
    with np.errstate(divide="ignore"):
        weights = weigh(np.abs(first))
    pairs = np.triu_indices(8, 1)
    with np.load(tmp_path / "proof.npz") as stored:
        np.testing.assert_allclose(stored["weights"][pairs], weights[pairs])
    for problem in (
        optimal(cg.load(tmp_path / "proof.npz")).problem,
        cg.problem_for(S, "alpe", lam=0.2, **options),
        cg.Problem(S, "laplacian", cg.L1(0.2, weights)),
    ):
        assert cg.certify(problem, result.precision).verdict == "optimal"
        assert not cg.certify(problem, cg.alpe(S, 0.2).precision).passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"initial": np.eye(7)}, "initial has shape .* 8 variables"),
        ({"initial": np.ones(8)}, "initial must be a square matrix"),
        ({"initial": "gle"}, "initial must be an array"),
        ({"initial": np.triu(INVERSE)}, "initial is not symmetric"),
        ({"initial": INVERSE * np.nan}, "initial must be finite"),
        ({"initial": INVERSE, "rounds": 0}, "rounds, with initial, must .* at least 1"),
        ({"weight_function": np.ones((8, 8))}, "must be a function"),
        ({"weight_function": np.reciprocal, "q": 1}, "leave them out"),
        ({"weight_function": np.reciprocal, "eps": 0.1}, "leave them out"),
        ({"weight_function": lambda t: math.exp(-t)}, "one NumPy array"),
        ({"weight_function": lambda t: 1 if t < 1 else 0}, "one NumPy array"),
        ({"weight_function": lambda t: 1 / t.sum()}, "a weight for each"),
        ({"weight_function": lambda t: 1 - t}, "non-negative, but is -"),
        ({"weight_function": lambda t: t / t**2}, "non-negative, but is nan at 0"),
        ({"weight_function": np.log1p}, "must not increase"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        cg.alpe(S, 0.1, **options)
