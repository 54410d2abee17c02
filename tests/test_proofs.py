"""Proof files: what is saved comes back, a referee agrees, and nothing else gets through."""

import io
import json
import shlex
import zipfile
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.linalg

import check_proof
import cvxgraph as cg
from cvxgraph.checker.points import Anchored, Blocks
from cvxgraph.cli import run
from cvxgraph.models.catalogue import MODELS
from instances import (
    connected_mask,
    correlation,
    laplacian_objective,
    near,
    observations,
    off,
    precision_objective,
    symmetric,
)
from oracles import STRUCTURES

DATA = Path(__file__).parent / "data"
S, A, MASK = correlation(7), symmetric(7), connected_mask(7)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reloaded(result, penalty=None):
    result.save("proof.npz")
    back = cg.load("proof.npz", penalty)
    assert (back.certificate.verdict, back.method) == (result.certificate.verdict, result.method)
    assert back.certificate.tol == result.certificate.tol
    assert back.objective == pytest.approx(result.objective, rel=1e-12)
    for name in "precision", "covariance":
        np.testing.assert_array_equal(getattr(back, name), getattr(result, name))
    np.testing.assert_allclose(back.residual, result.residual, atol=1e-12)
    np.testing.assert_array_equal(back.problem.S, result.problem.S)
    return back


def arrays(path="proof.npz"):
    with np.load(path) as file:
        return dict(file)


def referee(path="proof.npz"):
    return check_proof.main([str(path)])


def stiff():
    """Two pairs of variables that nearly coincide."""
    X = observations(6, 30)
    X[:, 1::3] = X[:, 0::3] + 1e-6 * X[:, 1::3]
    return cg.mle(cg.covariance(X))


FITS = {
    "mle": lambda: cg.mle(S, mask=MASK),
    "gle": lambda: cg.gle(1e-9 * S, 1e-10, weights=A),
    "alpe": lambda: cg.alpe(S, 0.01),
    "glasso": lambda: cg.glasso(1e9 * S, 1e8, weights=np.where(MASK, A, np.inf)),
    "decompose": lambda: cg.decompose(S, 0.05, 0.1, weights=A, mask=MASK),
    "a bound of zero": lambda: cg.decompose(S, 0.05, 0),
    "m-matrix": lambda: cg.solve(cg.Problem(S, "m-matrix", cg.L1(0.02), bound=0.2), "scs", 1e-7),
    "a bounded Laplacian": lambda: cg.solve(cg.Problem(S, bound=0.2), "pgd"),
    "n < p": lambda: cg.glasso(correlation(12, 5), 0.1),
    "one variable": lambda: cg.glasso([[2.0]], 0.1),
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_the_papers_programs_come_back_and_the_referee_proves_them(fit):
    back = reloaded(fit())
    assert back.certificate.verdict == "optimal" and referee() == 0
    reloaded(back)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    "penalty",
    [
        cg.ElasticNet(0.05, 2, A),
        cg.LogSum(0.02, 0.1),
        cg.MCP(0.1, 3, A, unit=0.5),
        cg.SCAD(0.1, 3.7, unit=2),
    ],
    ids=repr,
)
def test_built_in_penalties_come_back(penalty, structure):
    back = reloaded(cg.solve(cg.Problem(S, structure, penalty, mask=MASK, bound=0.5)))
    assert back.certificate.passed and repr(back.problem.penalty) == repr(penalty)
    assert referee() == 1  # it covers only ℓ1
    with pytest.raises(ValueError, match="needs no custom penalty"):
        cg.load("proof.npz", penalty)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    "make",
    [
        lambda c: cg.Penalty(lambda t: c * t + cp.pos(t - 0.1), A),
        lambda c: cg.Penalty(lambda t: c * cp.sqrt(t)),
        lambda c: cg.Penalty.from_functions(lambda t: c * np.arctan(t), lambda t: c / (1 + t * t)),
    ],
)
def test_a_custom_penalty_is_asked_for_and_judged_afresh(make, structure):
    result = cg.solve(cg.Problem(S, structure, make(0.02)))
    assert reloaded(result, make(0.02)).certificate.passed
    with pytest.raises(ValueError, match="pass it as penalty="):
        cg.load("proof.npz")
    assert cg.load("proof.npz", make(0.04)).certificate.verdict == "suboptimal"


def test_blocks_come_back():
    result = cg.glasso(scipy.linalg.block_diag(*(correlation(130, 300, k) for k in (0, 1))), 0.4)
    assert isinstance(result.certificate.dual_point.slacks[0], Blocks)
    assert reloaded(result).certificate.passed and referee() == 0


def test_a_stiff_laplacian_comes_back():
    assert isinstance((result := stiff()).certificate.dual_point.slacks[0], Anchored)
    assert reloaded(result).certificate.passed


@pytest.mark.parametrize("floor", [0.01, 0.4])
def test_the_floor_comes_back(floor):
    back = reloaded(result := cg.decompose(S, 0.05, 0.1, floor=floor, weights=A))
    assert back.certificate.passed and near(
        back.overall_covariance, result.overall_covariance, 1e-9
    )
    least = np.linalg.eigvalsh(back.overall_covariance)[0]
    assert least >= floor * (1 - 1e-9) and (least < floor + 1e-5) == (floor > 0.1)


@pytest.mark.parametrize(
    "labels",
    [
        ["é\n", '"', "", "\0", "=1", "\ud800", " 1"],
        [1, "1", 2.5, None, ("a", (1, 2)), 10**30, np.inf],
        list(np.arange(7) * 2),
    ],
)
def test_labels_come_back(labels):
    assert reloaded(cg.solve(cg.Problem(S, labels=labels))).labels == labels


def test_other_labels_come_back_as_text():
    dates = pd.date_range("2020", periods=7)
    assert reloaded(cg.mle(pd.DataFrame(S, dates, dates))).labels == [*map(str, dates)]


@pytest.mark.parametrize("polish", [True, False])
@pytest.mark.parametrize("multiple", [1, 1.2, 50])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_certificate_saves_its_verdict_good_or_bad(structure, multiple, polish):
    problem = cg.Problem(S, structure, cg.L1(0.05))
    found = cg.certify(problem, multiple * cg.solve(problem).precision, polish=polish, hints=False)
    found.save("proof")
    back = cg.load("proof").certificate
    assert back.passed == found.passed == (multiple == 1) == (referee("proof") == 0)
    assert back.gap == pytest.approx(found.gap, rel=0.01, abs=1e-9)


def test_what_cannot_be_saved_says_why():
    with pytest.raises(ValueError, match="no proof"):
        cg.certify(cg.Problem(S), -np.eye(7)).save("proof.npz")
    with pytest.raises(ValueError, match="folder does not exist"):
        cg.mle(S).save("missing/proof.npz")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("model", [name for name in MODELS if not MODELS[name].groups])
def test_the_commands_write_proofs(model):
    pd.DataFrame(observations(5, 60), columns=list("abcde")).to_csv("X.csv", index=False)
    flags = f"--model {model}" + "".join(f" --{name} 0.1" for name in MODELS[model].parameters)
    assert run(shlex.split(f"fit X.csv {flags} --out T.csv --proof fit.npz")) == 0
    assert run(shlex.split(f"certify X.csv T.csv {flags} --proof certify.npz")) == 0
    for name in "fit.npz", "certify.npz":
        back = cg.load(name)
        assert back.certificate.passed and back.labels == list("abcde")
        assert near(back.precision, pd.read_csv("T.csv", index_col=0).to_numpy(), 1e-15)
        assert referee(name) == (back.certificate.verdict != "optimal" or not back.problem.plain)


def test_a_cut_or_flipped_file_is_refused_or_unharmed():
    (result := FITS["decompose"]()).save("proof.npz")
    good, rng, refused = Path("proof.npz").read_bytes(), np.random.default_rng(0), 0
    for length in range(0, len(good), 97):
        Path("bad.npz").write_bytes(good[:length])
        with pytest.raises(ValueError, match=r"bad\.npz is damaged"):
            cg.load("bad.npz")
    for place in range(0, len(good), 7):
        flipped = bytearray(good)
        flipped[place] ^= 1 << rng.integers(8)
        Path("bad.npz").write_bytes(flipped)
        try:
            back = cg.load("bad.npz")
        except ValueError as error:
            assert "bad.npz" in str(error)
            refused += 1
        else:  # the byte was one that no array depends on, such as a date
            assert (back.objective, back.labels) == (result.objective, result.labels)
            assert np.array_equal(back.problem.mask, result.problem.mask)
    assert refused > len(good) / 14


REQUIRED = "format version structure S labels penalty parameters bound tol method precision dual"


@pytest.mark.parametrize("name", REQUIRED.split())
def test_a_missing_or_malformed_array_is_refused(name):
    cg.glasso(S, 0.1).save("proof.npz")
    good = arrays()
    wrong = [] if name == "method" else ["nonsense", np.nan, np.ones((2, 3)), np.empty(0), -1]
    for bad in {k: v for k, v in good.items() if k != name}, *(good | {name: v} for v in wrong):
        np.savez("bad.npz", **bad)
        with pytest.raises(ValueError, match=r"(?s)bad\.npz.*(damaged|not a cvxgraph proof)"):
            cg.load("bad.npz")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "upgrade cvxgraph"),
        ({"format": "other"}, "not a cvxgraph proof"),
        ({"extra": 1}, "unknown array"),
        ({"labels": np.array([{}], object)}, "never unpickled"),
        ({"labels": json.dumps([{}] * 7)}, "damaged"),
        ({"labels": "[" * 100_000}, "damaged"),
        ({"penalty": "Penalty"}, "damaged"),
        ({"anchor": S}, "lacks 'correction'"),
        ({"dual": np.triu(S)}, "not finite and symmetric"),
        ({"weights": -A}, "non-negative"),
        ({"precision": -S}, "infeasible"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_foreign_newer_or_pickled_file_says_so(change, cause):
    cg.glasso(S, 0.1).save("proof.npz")
    np.savez("bad.npz", **arrays() | change)
    with pytest.raises(ValueError, match=cause):
        cg.load("bad.npz")


def test_other_kinds_of_file_are_refused():
    np.save("array.npy", S)
    np.savez("other.npz", S=S)
    np.savetxt("table.csv", S)
    with zipfile.ZipFile("archive.zip", "w") as archive:
        archive.write("table.csv")
    for name in "array.npy", "other.npz", "table.csv", "archive.zip":
        with pytest.raises(ValueError, match=r"not a (cvxgraph )?proof file"):
            cg.load(name)


def test_a_file_too_large_is_refused_before_it_is_unpacked(monkeypatch):
    np.savez_compressed("large.npz", S=np.zeros((2100, 2100)))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    with zipfile.ZipFile("boastful.npz", "w") as archive:
        archive.writestr("S.npy", header.getvalue())
    little = psutil.virtual_memory()._replace(available=10**8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: little)
    monkeypatch.setattr(np.lib.format, "read_array", lambda *_, **__: pytest.fail("unpacked"))
    with pytest.raises(cg.TooLargeError, match="GB of memory"):
        cg.load("large.npz")
    with pytest.raises(ValueError, match="not of the size that it states"):
        cg.load("boastful.npz")


@pytest.mark.parametrize("model", ["gle", "glasso"])
@pytest.mark.parametrize("size", [1e-2, 0.3])
def test_tampering_gets_no_wrong_answer_through(model, size):
    """The answer is made wrong, or the problem changed, and the dual point forged to match."""
    planted, parameters, optimum, _ = cg.planted(model, 7)
    (weight,), laplacian = parameters.values(), model == "gle"
    objective = laplacian_objective if laplacian else precision_objective
    getattr(cg, model)(planted, weight).save("proof.npz")
    good, wrong = arrays(), optimum * (1 + size)
    excess = objective(planted, wrong, weight) - objective(planted, optimum, weight)
    forged = {"precision": wrong, "dual": np.linalg.pinv(wrong, hermitian=True)}
    forged["dual"] = (forged["dual"] + forged["dual"].T) / 2
    for change in [
        {"precision": wrong},
        forged,
        forged | {"dual": 1e300 * planted},
        forged | {"anchor": wrong, "correction": 0 * wrong},
        forged | {"anchor": optimum, "correction": size * off(planted)},
        {"S": planted * (1 + size)},
        {"parameters": [weight + size]},
        {"weights": np.full((7, 7), 1 + size / weight)},
    ]:
        np.savez("bad.npz", **good | change)
        found = cg.load("bad.npz").certificate
        assert found.verdict == "suboptimal" and referee("bad.npz") == 1
        assert found.gap >= excess - 1e-12 or "precision" not in change
    for change in {"bound": np.abs(off(optimum)).max() / 2}, {"mask": optimum == 0}:
        np.savez("bad.npz", **good | change)
        with pytest.raises(ValueError, match="infeasible"):
            cg.load("bad.npz")


@pytest.mark.parametrize(
    ("name", "verdict", "described"),
    [
        (
            "lasso",
            "optimal",
            "Problem(p=5, 'precision', L1(lam=0.05, weights=…), bound=0.2, mask=…)",
        ),
        ("stiff", "optimal", "Problem(p=6, 'laplacian', L1(lam=0))"),
        ("mcp", "stationary", "Problem(p=5, 'laplacian', MCP(lam=0.1, gamma=3, unit=0.5))"),
    ],
)
def test_version_1_files_open_whole(name, verdict, described):
    """These files are kept as they were written. Do not make them again."""
    path = DATA / f"version1-{name}.npz"
    result, stored = cg.load(path), arrays(path)
    assert (result.certificate.verdict, repr(result.problem)) == (verdict, described)
    assert (
        result.labels
        == (["a", "é", 3, ("b", 1), "=e"] if name == "lasso" else [*range(6)])[: result.problem.p]
    )
    result.save("proof.npz")
    again = arrays()
    for key in stored.keys() - {"version", "dual"}:
        np.testing.assert_array_equal(again[key], stored[key])
    assert name != "lasso" or referee(path) == 0


def test_certify_reads_a_matrix_that_version_0_1_wrote():
    files = [str(DATA / name) for name in ("observations.csv", "fit-0.1.0.csv")]
    assert run(["certify", *files, "--model", "glasso", "--gamma", "0.1"]) == 0
    assert run(["certify", *files, "--model", "glasso", "--gamma", "0.2"]) == 1
