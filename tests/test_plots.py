"""What the pictures show, read back from their artists."""

from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.text import Text

import cvxgraph as cg
from cvxgraph import plots
from instances import correlation, laplacian_covariance, observations

NAMES = list("abcd")
CHAIN = pd.DataFrame(nx.laplacian_matrix(nx.path_graph(4)).toarray(), NAMES, NAMES)
POINTS = np.array([[0.0, 0], [1, 0], [1, 2], [3, 1]])


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts() if text.get_text()]


def places(ax):
    return {text.get_text(): tuple(text.xy) for text in ax.texts}


def nodes(ax):
    return [each for each in ax.collections if isinstance(each, PathCollection)]


def members(ax):
    name = {place: name for name, place in places(ax).items()}
    return [{name[tuple(point)] for point in each.get_offsets()} for each in nodes(ax)]


def edges(ax, layer=0):
    """The width of the line between each two names."""
    name = {place: name for name, place in places(ax).items()}
    lines = [each for each in ax.collections if isinstance(each, LineCollection)][layer]
    ends = [frozenset(name[tuple(line[k])] for k in (0, -1)) for line in lines.get_segments()]
    return dict(zip(ends, np.resize(lines.get_linewidths(), len(ends)), strict=True))


def overlaps(ax):
    boxes = [Text.get_window_extent(text) for text in drawn(ax).texts if text.get_visible()]
    return sum(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_names_of_dense_sectors_are_all_shown_and_clear_of_each_other():
    sectors = nx.random_partition_graph([28, 31, 23], 0.5, 0.02, seed=0)
    ax = plots.graph(nx.relabel_nodes(sectors, "TCK{}".format))
    assert overlaps(ax) == 0
    assert sum(text.get_visible() and text.get_fontsize() >= 6 for text in ax.texts) == 82
    assert sorted(map(len, members(ax))) == [23, 28, 31]
    assert legend(ax) == ["community 1", "community 2", "community 3", "weight 1"]
    box = ax.get_legend().get_window_extent()
    assert (box.min >= 0).all() and (box.max <= ax.figure.bbox.max).all()


def test_a_crowd_names_its_hubs_or_whom_you_ask():
    tree = nx.relabel_nodes(nx.barabasi_albert_graph(400, 1, seed=0), "v{}".format)
    ax = plots.graph(tree)
    assert max(tree, key=tree.degree) in places(ax) and 5 < len(ax.texts) < 80
    assert overlaps(ax) == 0 and len(nodes(ax)) <= 12
    assert [*places(plots.graph(CHAIN, names=["c"]))] == ["c"]
    assert not plots.graph(CHAIN, names=False).texts


def test_one_huge_edge_leaves_the_others_their_widths():
    weights = np.diag([1000, 1, 2, 1, 2, 1, 2, 1.0], 1)
    ax = plots.graph(weights + weights.T)
    width = edges(ax)
    huge, one, two = (width[frozenset(pair)] for pair in ("01", "12", "23"))
    assert huge > two > one > huge / 4
    assert "weight ≥ 4" in legend(ax)
    sample = ax.get_legend().legend_handles[legend(ax).index("weight 2") - len(legend(ax))]
    assert sample.get_linewidth() == two


def test_units_do_not_change_the_picture_of_a_precision_matrix():
    S, units = correlation(10, 40), np.geomspace(1e-3, 1e3, 10)
    plain, scaled = (cg.glasso(each, 0.2, scaled=True) for each in (S, S * np.outer(units, units)))
    assert edges(scaled.plot()) == pytest.approx(edges(plain.plot()), rel=1e-4)
    assert edges(plain.plot()).keys() == {frozenset(map(str, e[:2])) for e in plain.edges()}
    assert edges(plots.graph(scaled.precision)) == pytest.approx(edges(scaled.plot()))


def test_signs_and_residuals_are_drawn_and_explained():
    model = cg.generators.decomposition_model(3, seed=0)
    ax = cg.decompose(model.covariance, 0, 0.2).plot(positions=[divmod(k, 3) for k in range(9)])
    truth = np.argwhere(np.triu(model.residual, 1))
    assert edges(ax, 1).keys() >= {frozenset(map(str, pair)) for pair in truth} != set()
    assert "residual edge" in legend(ax)
    ax = plots.graph([[1, -0.1, 0], [-0.1, 1, 0.4], [0, 0.4, 1]], groups=False)
    weak, strong = ax.collections[0].get_colors()
    assert weak[2] > weak[0] and strong[0] > strong[2]
    assert legend(ax)[-1] == "partial correlation −0.2"


def test_a_latent_part_is_mentioned():
    result = cg.latent_glasso(np.eye(6) + 1, 0.3, 0.1)
    assert legend(result.plot())[-1] == "not drawn: a latent part of rank 1"


def test_components_keep_apart_and_the_picture_repeats():
    parts = [nx.cycle_graph(9), nx.star_graph(5), nx.path_graph(2), nx.empty_graph(6)]
    whole = nx.disjoint_union_all(parts)
    at = plots.layout(whole)
    corners = [np.array([at[k] for k in part]) for part in nx.connected_components(whole)]
    for a, b in combinations(corners, 2):
        assert (a.min(0) > b.max(0)).any() or (b.min(0) > a.max(0)).any()
    ax = plots.graph(whole)
    assert places(ax) == {str(k): tuple(point) for k, point in at.items()}
    assert members(ax) == members(plots.graph(whole)) and len(members(ax)[-1]) == 6


def test_many_groups_all_look_different():
    ax = plots.graph(np.eye(30), groups=range(30))
    looks = {
        (*each.get_facecolor()[0], each.get_paths()[0].vertices.tobytes()) for each in nodes(ax)
    }
    assert len(looks) == 30 and legend(ax) == [str(k) for k in range(30)]


SERIES = pd.Series(["y", "x", "x", "y", "z"], list("dcabe"))
FRAME = pd.DataFrame(POINTS, NAMES, ["u", "v"])[::-1]


@pytest.mark.parametrize(
    ("groups", "positions"),
    [
        (dict(SERIES), dict(zip(NAMES, POINTS, strict=True))),
        (list("xyxy"), POINTS.tolist()),
        (np.array(list("xyxy")), POINTS),
        (SERIES, FRAME),
        (SERIES.astype("category").to_frame(), FRAME.apply(tuple, axis=1)),
        (SERIES.reset_index(), FRAME.reset_index()),
        (
            pd.Series(list("xyxy")),
            pd.DataFrame({"Lat": POINTS[:, 1], "id": 7, "Lon": POINTS[:, 0]}),
        ),
    ],
)
def test_groups_and_positions_come_in_any_form(groups, positions):
    ax = plots.graph(CHAIN, groups=groups, positions=positions)
    assert places(ax) == dict(zip(NAMES, map(tuple, POINTS), strict=True))
    assert members(ax) == [{"a", "c"}, {"b", "d"}] and legend(ax)[:2] == ["x", "y"]


def test_a_map_is_drawn_to_scale_until_limits_are_set():
    ax = drawn(plots.graph(CHAIN, plt.subplots(figsize=(8, 3))[1], POINTS))
    across, up = np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
    assert across == pytest.approx(up)
    assert all(ax.viewLim.contains(*point) for point in POINTS)
    ax.set_xlim(-9, 9)
    assert drawn(ax).get_xlim() == (-9, 9)


def test_variables_may_lack_a_group_and_numbers_match_their_text():
    ax = plots.graph(CHAIN.to_numpy(), groups={"0": "x", 1: "x", 2: np.nan})
    assert members(ax) == [{"0", "1"}, {"2", "3"}] and legend(ax)[:2] == ["x", "no group"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": ["x"]}, "1 entries for 4 variables"),
        ({"groups": {"A": 1}}, "names none of the variables"),
        ({"groups": "abcd"}, "must be a dict"),
        ({"groups": FRAME}, "pass one"),
        ({"groups": pd.Series([1, 2], ["a", "a"])}, "'a' is repeated"),
        ({"positions": FRAME[:3]}, "lacks 'a'"),
        ({"positions": FRAME.assign(w=1)}, "pass two"),
        ({"positions": FRAME.replace(3, np.nan)}, "position of 'd'"),
        ({"positions": np.ones((4, 3))}, "two finite numbers"),
        ({"names": ["z"]}, "'z'"),
        ({"scale": -1}, "scale"),
    ],
)
def test_bad_options_name_their_cause_and_leave_no_figure(options, cause):
    with pytest.raises(ValueError, match=cause):
        plots.graph(CHAIN, **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("kind", ["graph", "matrix"])
def test_names_stay_text(kind):
    names = [r"$\bad{$", "_hidden", "Ελλάδα 𝒜", "start" + "x" * 200 + "end"]  # DejaVu Sans lacks 𝒜
    table = pd.DataFrame(CHAIN.to_numpy(), names, names)
    (ax,) = plots.side_by_side({names[0]: table}, kind, groups=names[:2] * 2)
    shown = {text.get_text() for text in [*drawn(ax).texts, *ax.get_yticklabels()]}
    assert shown > {*names[:3]} and any(t.startswith("start") and t.endswith("end") for t in shown)
    assert legend(ax)[:2] == names[:2] and ax.get_title() == names[0]


def test_the_matrix_is_named_and_ordered_by_group():
    ax = plots.matrix(CHAIN, groups=SERIES)
    order = [text.get_text() for text in ax.get_yticklabels()]
    assert order == list("acbd") and legend(ax) == ["x", "y"]
    expected = CHAIN.loc[order, order].to_numpy().clip(max=0)
    assert np.array_equal(ax.images[0].get_array().filled(0), expected)
    assert np.array_equal(ax.images[0].get_array().mask, expected == 0)
    assert [t.get_text() for t in plots.matrix(CHAIN, groups=False).get_xticklabels()] == NAMES


def test_a_lone_entry_shows_in_a_large_matrix():
    theta = np.eye(1000)
    theta[1, 998] = theta[998, 1] = -0.5
    cells = plots.matrix(theta, groups=False).images[0].get_array()
    assert len(cells) <= 300 and cells[0, -1] == cells[-1, 0] == -0.5 and cells.count() == 2


def test_panels_share_positions_widths_and_one_legend():
    before, (_, axes) = dict(plt.rcParams), plt.subplots(1, 3)
    current, other = plt.subplots()
    shuffled = CHAIN.loc[list("cadb"), list("cadb")]
    plots.side_by_side({"truth": CHAIN.to_numpy(), "half": CHAIN / 2, "same": shuffled}, axes=axes)
    truth, half, same = map(edges, axes)
    assert places(axes[0]) == places(axes[1]) == places(axes[2])
    assert truth == same and all(half[pair] < 0.7 * truth[pair] for pair in truth)
    assert [ax.get_legend() is None for ax in axes] == [True, True, False]
    assert plt.gcf() is current and plt.gca() is other and dict(plt.rcParams) == before
    with pytest.raises(ValueError, match="share their variables"):
        plots.side_by_side([CHAIN, np.eye(3)])


def test_a_selection_shows_its_criterion_and_its_choice():
    chosen = cg.select(observations(8, 80), "glasso", [0.05, 0.4, 0.1, 0.2], criterion="bic")
    above, ax, right = drawn(chosen.plot()).figure.axes
    (x, y), gamma = above.lines[0].get_data(), chosen.parameters["gamma"]
    assert x.tolist() == [0.05, 0.1, 0.2, 0.4] and "BIC" in above.get_ylabel()
    assert y == pytest.approx((chosen.scores - chosen.scores.min())[[0, 2, 3, 1]])
    assert ax.lines[0].get_xdata()[0] == gamma and f"γ = {gamma:g}" in above.get_title()
    k = x.tolist().index(gamma)
    weights = sorted(line[k, 1] for line in ax.collections[-1].get_segments())
    assert weights == pytest.approx(sorted(e[2] for e in chosen.result.edges(True)))
    assert right.lines[0].get_ydata()[k] == chosen.result.edge_count


def test_a_path_with_two_parameters_follows_the_curve_through_the_choice():
    grid = [(gamma, lam) for lam in (1e-3, 5) for gamma in (0.05, 0.2)]
    chosen = cg.select(observations(8, 80), "decompose", grid, criterion="cv", folds=2)
    above, ax, _ = chosen.path.plot().figure.axes
    assert ax.get_xlabel() == f"γ, with λ = {chosen.parameters['lam']:g}"
    assert f"λ = {chosen.parameters['lam']:g}" in legend(above)


def test_the_slackness_plot_puts_edges_on_the_diagonal():
    others, edges = cg.gle(laplacian_covariance(), 0.1).plot("slackness").collections
    cost, resistance = edges.get_offsets().T
    np.testing.assert_allclose(resistance, cost, rtol=1e-4)
    assert (np.diff(others.get_offsets()) < 0).all()


@pytest.mark.parametrize("kind", ["graph", "matrix", "convergence", "slackness"])
def test_every_result_can_be_plotted(kind):
    S = correlation()
    for result in cg.alpe(S, 0.01), cg.ngl(S, 0.1), cg.decompose(S, 0.1, 0.1), cg.glasso(S, 5):
        ax = result.plot(kind)
        ax.figure.canvas.draw()
        assert ax.has_data()


def test_paths_and_reports_can_be_plotted():
    solved, report = cg.path(correlation(), "glasso", [0.5, 0.1]), cg.verify(cg.mle, "mle")
    assert len(solved.plot().collections[0].get_segments()) >= len(solved[1].result.edges())
    assert len(report.plot().patches) == len(report.outcomes)


def test_a_dense_graph_is_laid_out_by_its_strong_edges():
    weights = np.kron(np.eye(2), np.ones((40, 40))) + 1e-3
    np.fill_diagonal(weights, 0)
    weights[:20, :20] *= 2
    weights[20:40, 20:40] *= 2
    ax = plots.graph(weights)
    assert len(edges(ax)) == 80 * 79 / 2
    assert all(len({int(name) // 40 for name in part}) == 1 for part in members(ax))


def test_edges_left_out_are_announced():
    ax = plots.graph(1 - np.eye(202), positions=np.mgrid[:101, :2].reshape(2, -1).T, groups=False)
    assert len(ax.collections[0].get_segments()) == 20_000
    assert legend(ax)[-1] == "drawn: the 20,000 strongest edges"


def test_a_hundred_rows_are_named():
    assert len(plots.matrix(nx.path_graph(100)).get_yticklabels()) == 100


def test_a_curve_keeps_its_name_and_a_bare_line_gets_none():
    ax = plt.subplots()[1]
    ax.axhline(0)
    table = pd.DataFrame({"x": [1, 2], "y": 1, "y_sd": 0, "by": ["_mine", r"$\bad{$"]})
    plots.bands(ax, table, "x", "y", "by")
    assert legend(drawn(ax)) == table["by"].tolist()
