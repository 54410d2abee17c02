"""The commands, as a user runs them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import cvxgraph as cg
from cvxgraph.cli import run
from cvxgraph.files import read_table
from instances import near, observations, off

NAMES = ["=SUM(A1)", "[red]b[/x]", "$\\oops$", "<d>&", "é e"]
X = pd.DataFrame(observations(5, 60), columns=NAMES)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.to_csv("data.csv", index=False)
    cg.covariance(X).to_csv("S.csv")
    return lambda line: (run(shlex.split(line)), *capsys.readouterr())


def test_the_demo_runs_from_nothing(tmp_path):
    shown = subprocess.check_output([sys.executable, "-m", "cvxgraph", "demo"], cwd=tmp_path)
    assert b"passed" in shown
    assert (tmp_path / "cvxgraph-demo.png").stat().st_size > 10_000


@pytest.mark.parametrize("ending", ["csv", "tsv", "npy", "mat"])
@pytest.mark.parametrize(
    "model",
    [
        "",
        "--model mle",
        "--model gle --lam 0.1",
        "--model scad --lam 0.1",
        "--model glasso",
        "--model m-matrix --gamma 0",
        "--model decompose --gamma 0.1 --lam 0.1",
    ],
)
def test_certify_passes_what_fit_wrote(cli, model, ending):
    assert cli(f"fit data.csv {model} --out L.{ending}")[0] == 0
    for source in "data.csv", "S.csv --n 60":
        status, out, _ = cli(f"certify {source} L.{ending} {model} --json")
        assert status == 0 and json.loads(out)["verdict"] in ("optimal", "stationary")


def test_fit_writes_every_form_with_names_as_text(cli):
    status, out, _ = cli(
        "fit data.csv --model mle --out L.csv --edges e.csv --graphml g.xml --plot g.png"
    )
    expected = cg.mle(cg.covariance(X))
    assert status == 0 and "optimal" in out
    assert near(pd.read_csv("L.csv", index_col=0).to_numpy(), expected.precision, 1e-12)
    edges = pd.read_csv("e.csv")
    assert len(edges) == len(expected.edges()) and edges["source"][0] == "'=SUM(A1)"
    assert list(nx.read_graphml("g.xml")) == NAMES


def test_transforms_masks_and_weights(cli):
    np.exp(X.cumsum()).to_csv("prices.csv")
    weights = pd.DataFrame(off(np.add.outer(range(5), range(5)) / 4), NAMES, NAMES)
    weights.iloc[::-1, ::-1].to_csv("weights.csv")
    (weights != 1).iloc[::-1].to_csv("mask.csv")
    line = "--log-returns --standardise --model glasso --gamma 0.1"
    line += " --weights weights.csv --mask mask.csv"
    assert cli(f"fit prices.csv {line} --out J.npy")[0] == 0
    assert near(
        np.load("J.npy"),
        cg.glasso(X[1:].corr(), 0.1, weights=weights, mask=weights != 1).precision,
        1e-6,
    )


def test_a_wrong_candidate_fails_with_its_hint(cli):
    cli("fit data.csv --model gle --lam 0.2 --out L.csv")
    status, out, _ = cli("certify S.csv L.csv --model gle --lam 0.1")
    assert status == 1 and "twice the λ given" in out


def test_an_uncertified_fit_fails_and_spoils_no_file(cli, tmp_path):
    (tmp_path / "L.csv").write_text("old")
    status, out, _ = cli("fit data.csv --model mle --max-iter 0 --out L.csv")
    assert status == 1 and "suboptimal" in out
    assert (tmp_path / "L.csv").read_text() == "old"


def test_crosscheck_prints_and_writes_its_table(cli):
    assert cli("crosscheck S.csv --covariance --model glasso --gamma 0.1 --out t.csv")[0] == 0
    assert list(pd.read_csv("t.csv")["verdict"]) == ["optimal"] * 5


def test_verify_reports_a_failing_program(cli):
    status, out, _ = cli(
        f"""verify --model mle --case two-variables --command '"{sys.executable}" -c pass'"""
    )
    assert status == 1 and "--case two-variables" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit S.csv", "--covariance"),
        ("fit S.csv --covariance", "--n"),
        ("fit data.csv --covariance --model mle", "square"),
        ("fit nowhere.csv", "nowhere.csv"),
        ("fit data.csv --model mel", "'mle'"),
        ("fit data.csv --modle mle", "--model"),
        ("fit data.csv --model glasso --lam 1", "--gamma"),
        ("fit data.csv --model gle --lam -1", "non-negative"),
        ("fit data.csv --log-returns", "positive"),
        ("fit data.csv --out data.csv", "input"),
        ("fit data.csv --out missing/L.csv", "folder"),
        ("fit wide.csv", "GB"),
        ("verify --model mle --command no-such-program", "cannot find"),
        ("reproduce figure9", "'figure1'"),
    ],
)
def test_errors_are_one_line(cli, line, cause):
    if "wide" in line:
        np.savetxt("wide.csv", observations(200_000, 3), "%.3f", ",")
    status, out, error = cli(line)
    (said,) = [line for line in error.splitlines() if not line.startswith("cvxgraph: read ")]
    assert (status, out) == (2, "") and cause in said


@pytest.mark.parametrize("model", ["alpe", "mcp", "glasso", "decompose", "latent"])
def test_the_options_that_fit_prints_give_the_graph_again(cli, model):
    (X * [1, 2, 3, 4, 5]).to_csv("units.csv", index=False)
    out = cli(f"fit units.csv --model {model} --out first.npy")[1]
    again = next(line for line in out.splitlines() if "again" in line)
    options = f"--model {model} {again[again.index('--') :]}"
    assert cli(f"fit units.csv {options} --out second.npy")[0] == 0
    assert near(np.load("second.npy"), np.load("first.npy"), 1e-3)
    assert cli(f"certify units.csv first.npy {options}")[0] == 0


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (X, None),
        (X.mask(X.iloc[4, 4] == X, 9999), "row 6, column 'é e': this one cell"),
        (X * [1, 1, 1, 1, 1000], "--standardise"),
    ],
)
def test_fit_names_what_would_mislead(cli, table, note):
    table.to_csv("table.csv", index=False)
    error = cli("fit table.csv --model mle")[2]
    assert note in " ".join(error.split()) if note else "note" not in error


def test_drifting_levels_are_fitted_only_as_asked(cli):
    prices = np.exp(X.cumsum() / 20)
    prices.to_csv("prices.csv", index=False)
    for line in "fit", "fit --correlation spearman", "stability":
        status, out, error = cli(f"{line} prices.csv")
        assert (status, out) == (2, "") and "--log-returns" in error and "--levels" in error
    for option, rows in ("levels", prices), ("differences", prices.diff()[1:]):
        assert cli(f"fit prices.csv --model mle --out {option}.npy --{option}")[0] == 0
        assert near(np.load(f"{option}.npy"), cg.mle(cg.covariance(rows)).precision, 1e-6)
    assert cli("certify prices.csv levels.npy --model mle")[0] == 0


def test_a_series_that_returns_to_its_mean_is_fitted_with_a_note(cli):
    np.save("weather.npy", lfilter([1], [1, -0.97], observations(5, 2000), axis=0))
    status, _, error = cli("fit weather.npy --model mle")
    assert status == 0 and "nearly the one before" in error


def test_a_code_for_missing_values_is_not_fitted(cli):
    coded = X.copy()
    coded.iloc[[1, 4], 0] = coded.iloc[4, 2] = -99.99
    coded.to_csv("coded.csv", index=False)
    status, _, error = cli("fit coded.csv --model mle")
    assert status == 2 and "3 cells hold -99.99" in error and "--missing=-99.99" in error
    for options, rows in ("-99.99 --drop-missing", X.drop([1, 4])), ("none", coded):
        assert cli(f"fit coded.csv --model mle --out L.npy --missing={options}")[0] == 0
        assert near(np.load("L.npy"), cg.mle(cg.covariance(rows)).precision, 1e-9)
    pd.DataFrame({"a": [99, 60, 99, 85, 99, 70], "b": [3, 1, 4, 1, 5, 9]}).to_csv("marks.csv")
    assert cli("fit marks.csv --model mle")[0] == 0


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (X.to_csv(index=False), "", "60 rows of 5 variables; the header is '=SUM(A1)', "),
        (X.rename_axis("day").to_csv(), "", "column 1 ('day') is set aside"),
        (X.assign(k="x").to_csv(index=False), "--drop k", "'k' is dropped"),
        (X.T.to_csv(), "--transpose", "60 columns of 5 variables"),
        ("400.5,410.2,433.9\n1.5,2,3\n3,1.5,2\n2,3,5", "", "no header, so '400.5', '410.2' and"),
    ],
    ids=["header", "labels", "dropped", "transposed", "no header"],
)
def test_fit_says_what_it_read(cli, tmp_path, text, options, said):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    status, out, error = cli(f"fit t.csv --model mle --json {options}")
    assert status == 0 and json.loads(out) and said in error


def test_data_come_through_a_pipe(cli):
    line = [sys.executable, "-m", "cvxgraph", "fit", "-", "--model", "mle", "--out", "L.npy"]
    subprocess.run(line, input=X.to_csv().encode(), check=True, capture_output=True)
    assert near(np.load("L.npy"), cg.mle(cg.covariance(X)).precision, 1e-12)


def test_a_url_is_never_fetched(cli, tmp_path):
    url = (tmp_path / "data.csv").as_uri()  # pandas would open this one
    status, _, error = cli(f"fit {url}")
    assert status == 2 and "download the file first" in error
    with pytest.raises(ValueError, match="No such file"):
        read_table(Path(url))


def test_refits_ranks_and_missing_cells_match_the_functions(cli):
    gappy = X.mask(np.arange(300).reshape(60, 5) % 11 == 0)
    gappy.to_csv("gappy.csv", index=False)
    options = "--model glasso --gamma 0.2 --pairwise --correlation kendall --refit"
    assert cli(f"fit gappy.csv {options} --out J.npy --edges e.csv")[0] == 0
    expected = cg.glasso(cg.covariance(gappy, method="kendall", missing="pairwise"), 0.2).refit()
    assert near(np.load("J.npy"), expected.precision, 1e-6)
    partial = [edge[-1] for edge in expected.edges(partial_correlations=True)]
    assert near(pd.read_csv("e.csv")["partial_correlation"], partial, 1e-6)


def test_stability_writes_the_functions_table(cli):
    assert cli("stability data.csv --model glasso --gamma 0.2 --resamples 10 --out s.csv")[0] == 0
    expected = cg.stability(X, "glasso", gamma=0.2, resamples=10).to_frame()
    assert near(pd.read_csv("s.csv").iloc[:, 2:], expected.iloc[:, 2:], 1e-6)


def test_another_name_for_the_input_is_not_overwritten(cli):
    os.link("data.csv", "other.csv")
    status, _, error = cli("fit data.csv --model mle --out other.csv")
    assert status == 2 and "also an input" in error


def test_a_report_survives_an_output_encoding_without_greek(cli):
    cli("fit data.csv --model gle --lam 0.2 --out L.csv")
    line = [
        sys.executable,
        *["-m", "cvxgraph", "certify", "S.csv", "L.csv", "--model", "gle", "--lam", "0.1"],
    ]
    done = subprocess.run(
        line, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 1 and b"twice the" in done.stdout


SECTORS = dict(zip(NAMES, ["NA", "007", "NA", "007", "a, b"], strict=True))
PLACES = pd.DataFrame({"id": range(5), "lat": [59, 61, 60, 60, 60], "lon": [0, 2, 4, 6, -8]}, NAMES)


@pytest.fixture
def drawn(monkeypatch):
    """The options that reach the plot."""
    options, plot = {}, cg.Result.plot
    monkeypatch.setattr(cg.Result, "plot", lambda r, **given: options.update(given) or plot(r))
    return options


@pytest.mark.parametrize("form", [{}, {"header": False}, {"sep": ";"}, {"sep": "\t"}])
def test_groups_are_matched_by_name_and_stay_text(cli, drawn, form):
    pd.Series({"unused": "x"} | SECTORS, name="sector")[::-1].to_csv("g.csv", **form)
    assert cli("fit data.csv --model mle --plot g.png --groups g.csv")[0] == 0
    assert drawn == {"groups": SECTORS}


def test_one_file_gives_groups_and_a_map(cli, drawn):
    PLACES.assign(sector=SECTORS).reset_index()[::-1].to_csv("n.csv")
    line = "--groups n.csv --group-column sector --positions n.csv"
    assert cli(f"fit data.csv --model mle --plot g.png {line}")[0] == 0
    assert drawn["groups"] == SECTORS
    # At 60°, a degree of longitude is half as long as one of latitude.
    expected = np.column_stack([PLACES["lon"] / 2, PLACES["lat"]])
    assert near(np.array([drawn["positions"][name] for name in NAMES]), expected, 1e-12)


@pytest.mark.parametrize(
    ("option", "table", "cause"),
    [
        ("groups", PLACES[:4], "lack 'é e'"),
        ("groups", PLACES, "--group-column"),
        ("groups", pd.Series(SECTORS).replace("a, b", ""), "no group for 'é e'"),
        ("positions", pd.concat([PLACES, PLACES + 1]), "rows 2 and 7 differ"),
        ("positions", PLACES.set_axis([*"abc"], axis=1), "x and y"),
        ("positions", PLACES.replace(61, "61N"), "row 3, column 3: '61N'"),
    ],
)
def test_faulty_groups_and_positions_stop_before_the_solve(cli, monkeypatch, option, table, cause):
    monkeypatch.delattr("cvxgraph.models.fitting.fit")
    table.to_csv("n.csv")
    status, _, error = cli(f"fit data.csv --plot g.png --{option} n.csv")
    assert status == 2 and cause in error
