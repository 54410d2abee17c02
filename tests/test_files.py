"""Files as people save them give the clean file's numbers, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

from cvxgraph.files import Layout, read_matrix, read_table, write
from cvxgraph.saving import write_all
from instances import correlation, observations

NAMES = ["café", "two words", "c"]
FRAME = pd.DataFrame(observations(3, 9), columns=NAMES)
CLEAN = FRAME.to_csv(index=False)
DATES = pd.date_range("2020-01-01", periods=9, name="when")


def saved(folder, text, name="data.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


READABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Readings 2020\n\n" + CLEAN,
    "title and old Mac line ends": ("Readings\n\n" + CLEAN).replace("\n", "\r"),
    "padded title": "Readings,,\n,,\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "dates": FRAME.set_axis(DATES).to_csv(),
    "dates as numbers": FRAME.set_axis(DATES.strftime("%Y%m%d").rename("Date")).to_csv(),
    "pandas row numbers": FRAME.to_csv(),
    "named row numbers": FRAME.rename_axis("k").to_csv(),
    "R row names": FRAME.set_axis(list("rstuvwxyz")).to_csv(index_label=False),
}


@pytest.mark.parametrize("text", READABLE.values(), ids=READABLE)
def test_text_variants_read_as_the_clean_file(tmp_path, text):
    table = read_table(saved(tmp_path, text))
    assert list(table.columns) == NAMES
    assert np.array_equal(table, FRAME)


def test_numeric_names_on_both_sides_are_read_if_quoted_and_queried_if_not(tmp_path):
    text = '"","101","205","103"\n"5021",0,1,4\n"5007",2,0,1\n"5030",1,1,0\n"5011",0,3,2\n'
    table = read_table(saved(tmp_path, text))
    assert list(table.columns) == ["101", "205", "103"]
    assert table.to_numpy().tolist() == [[0, 1, 4], [2, 0, 1], [1, 1, 0], [0, 3, 2]]
    with pytest.raises(ValueError, match="--header"):
        read_table(saved(tmp_path, text.replace('"', "")), Layout(drop_missing=True))


def test_a_code_for_missing_values_is_not_fitted(tmp_path):
    coded = FRAME.copy()
    coded.iloc[[1, 4], 0] = coded.iloc[4, 2] = -99.99
    file = saved(tmp_path, coded.to_csv(index=False))
    with pytest.raises(ValueError, match=r"3 cells hold -99\.99.*--missing=-99\.99"):
        read_table(file)
    kept = read_table(file, Layout(missing="-99.99", drop_missing=True))
    assert np.array_equal(kept, FRAME.drop([1, 4]))
    assert np.array_equal(read_table(file, Layout(missing="none")), coded)
    marks = pd.DataFrame({"a": [99, 60, 99, 85, 99, 70], "b": [3, 1, 4, 1, 5, 9]})
    assert np.array_equal(read_table(saved(tmp_path, marks.to_csv(index=False))), marks)


def test_an_empty_column_is_named_as_such(tmp_path):
    with pytest.raises(ValueError, match=r"'later'.* is empty"):
        read_table(saved(tmp_path, FRAME.assign(later=None).to_csv(index=False)))


def test_files_without_names(tmp_path):
    np.save(tmp_path / "a.npy", FRAME)
    scipy.io.savemat(tmp_path / "a.mat", {"X": FRAME.to_numpy(), "n": 9})
    FRAME.to_csv(tmp_path / "a.csv", header=False, index=False)
    FRAME.to_csv(tmp_path / "b.csv", header=False)
    pd.DataFrame(FRAME.to_numpy()).to_csv(tmp_path / "c.csv", index=False)
    for path in tmp_path.iterdir():
        assert np.array_equal(read_table(path), FRAME), path


def test_a_workbook_with_a_title_and_dates(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.set_axis(DATES).to_excel(book, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Readings"
    table = read_table(tmp_path / "a.xlsx")
    assert list(table.columns) == NAMES
    np.testing.assert_allclose(table, FRAME, rtol=1e-14)


def test_repeated_names_are_numbered_and_noted(tmp_path):
    notes = []
    table = read_table(saved(tmp_path, CLEAN.replace("two words", "c")), note=notes.append)
    assert list(table.columns) == ["café", "c", "c (2)"] and "repeated" in notes[0]


def with_cell(value):
    frame = FRAME.astype(object)
    frame.iat[2, 1] = value
    return frame.to_csv(index=False)


REFUSED = [
    ("NO,a\n4,0.5\n9,0.1\n2,0.3\n", "'NO'.*--no-index", Layout(index=False)),
    (with_cell(""), r"row 4, column 2 \('two words'\).*missing", Layout(drop_missing=True)),
    (with_cell("NA"), "row 4, column 2.*missing", Layout(drop_missing=True)),
    (CLEAN + "nan,nan,nan\n", "row 11, column 1.*missing", Layout(drop_missing=True)),
    (with_cell("1.2.3"), "row 4, column 2.*'1.2.3'", Layout(drop=["two words"])),
    (with_cell("inf"), "row 4, column 2.*finite", Layout(drop=["two words"])),
    (FRAME.assign(kind="x").to_csv(index=False), "'kind'.*--drop", Layout(drop=["kind"])),
    ("a;b\n1,234;2,500\n7,100;1,001\n", "--decimal", Layout(decimal=",")),
    (CLEAN.encode("cp1252"), "--encoding", Layout(encoding="cp1252")),
    (CLEAN.replace(",".join(NAMES), "701,42,9000"), "--header", Layout(header=True)),
    (
        FRAME.set_axis(pd.Index(range(1900, 1990, 10), name="k")).to_csv(),
        "--index",
        Layout(index=True),
    ),
    (CLEAN.replace("\n", "\nkg,m,s\n", 1), "row 2, column 1", Layout(skip_rows=1)),
]


@pytest.mark.parametrize(("text", "cause", "remedy"), REFUSED)
def test_faults_are_named_and_an_option_settles_them(tmp_path, text, cause, remedy):
    path = saved(tmp_path, text)
    with pytest.raises(ValueError, match=cause):
        read_table(path)
    assert np.isfinite(read_table(path, remedy).to_numpy()).all()


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(ValueError, match="objects"):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "options", [{}, {"index_label": False}, {"index": False}, {"sep": ";", "decimal": ","}]
)
@pytest.mark.parametrize("names", [NAMES, ["7", "3", "12"]])
def test_labelled_square_matrices(tmp_path, names, options):
    matrix = read_matrix(
        saved(tmp_path, pd.DataFrame(correlation(3), names, names).to_csv(**options))
    )
    assert list(matrix.columns) == names
    assert np.array_equal(matrix, correlation(3))


def test_numbers_and_awkward_names_survive_a_round_trip(tmp_path):
    names, values = (
        ["=1+1", "'=x", 'a "b", c', "-", "NA", "@x"],
        correlation(6) * np.logspace(-200, 200, 6),
    )
    write.matrix(tmp_path / "m.csv", values, names)
    assert not pd.read_csv(tmp_path / "m.csv").columns.str.match("[=+@-]").any()
    matrix = read_matrix(tmp_path / "m.csv")
    assert list(matrix.columns) == names
    assert np.array_equal(matrix, values)


def test_an_interrupted_write_leaves_everything_as_it_was(tmp_path):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    old = saved(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt):
        write_all({old: lambda path: path.write_text("new"), tmp_path / "other": interrupted})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_target_that_cannot_be_replaced_restores_the_others(tmp_path):
    old, new, blocked = saved(tmp_path, "old"), tmp_path / "new.csv", tmp_path / "folder"
    blocked.mkdir()
    with pytest.raises(OSError, match="folder"):
        write_all(dict.fromkeys([old, new, blocked], lambda path: path.write_text("new")))
    assert old.read_text() == "old"
    assert set(tmp_path.iterdir()) == {old, blocked}
