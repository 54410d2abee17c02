"""Files as people save them give the clean file's numbers, or an error that names the cause."""

import gzip
import os
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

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
    "comments": "# made by a logger, model 7\n# rate: 5\n" + CLEAN,
    "numpy.savetxt": "# " + CLEAN,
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


@pytest.mark.parametrize(
    ("header", "delimiter"), [("a b c", " "), ("a b c", ","), ("a, b, c", ","), ("x\na,b,c", "\t")]
)
def test_numpy_names_the_columns_in_a_comment(tmp_path, header, delimiter):
    np.savetxt(tmp_path / "a.txt", FRAME, header=header, delimiter=delimiter)
    table = read_table(tmp_path / "a.txt")
    assert list(table.columns) == ["a", "b", "c"] and np.array_equal(table, FRAME)


OCTAVE = "# Created by Octave 8.4.0\n# name: X\n# type: matrix\n# rows: 3\n# columns: 2\n"
OCTAVE += " 1.5 2\n -3 4.25\n 7 0.5\n\n\n"


@pytest.mark.parametrize("name", ["X.txt", "X.mat"])
def test_octave_text_is_read_if_it_is_one_plain_matrix(tmp_path, name):
    table = read_table(saved(tmp_path, OCTAVE, name))
    assert table.to_dict("list") == {0: [1.5, -3, 7], 1: [2, 4.25, 0.5]}
    for other in OCTAVE.replace("matrix", "sparse matrix"), OCTAVE * 2:
        with pytest.raises(ValueError, match="-v7"):
            read_table(saved(tmp_path, other, name))


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_compressed_files_are_read_and_damaged_ones_named(tmp_path, ending):
    FRAME.to_csv(path := tmp_path / f"a.csv.{ending}", sep=";", decimal=",")
    assert read_table(path).to_dict("list") == FRAME.to_dict("list")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match=path.name):
        read_table(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert np.array_equal(read_table(pipe), FRAME)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize("name", ["S.mtx", "S.txt"])
def test_matrix_market(tmp_path, form, name):
    S = np.array([[2, -0.5, 0], [-0.5, 1, 0], [0, 0, 3]])
    scipy.io.mmwrite(tmp_path / "S.mtx", form(S))
    assert np.array_equal(read_matrix((tmp_path / "S.mtx").rename(tmp_path / name)), S)


@pytest.mark.parametrize("index", [range(9), DATES, [7, 3, 9, 1, 8, 2, 6, 4, 5]])
def test_parquet(tmp_path, index):
    pytest.importorskip("pyarrow")
    FRAME.set_axis(index).astype({"c": "Float64"}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").to_dict("list") == FRAME.to_dict("list")


def test_formats_that_are_not_read_say_how_to_save_them(tmp_path):
    scipy.io.savemat(tmp_path / "struct.mat", {"s": {"X": FRAME.to_numpy()}})
    saved(tmp_path, b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "new.mat")
    saved(tmp_path, gzip.compress(b"RDX3\nX\n"), "a.rda")
    advice = {"struct.mat": "structs.*-v7", "new.mat": "version 7 or.*-v7", "a.rda": "write.csv"}
    for name, how in advice.items():
        with pytest.raises(ValueError, match=how):
            read_table(tmp_path / name)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("columns", ["xy", "xyz", "vwxyz"])
def test_the_advice_on_a_second_table_reads_either(tmp_path, columns, dated):
    second = pd.DataFrame(observations(len(columns), 4), DATES[:4], list(columns))
    parts = [frame.to_csv(index=dated) for frame in (FRAME.set_axis(DATES), second)]
    path = saved(tmp_path, "\n".join(parts))
    with pytest.raises(ValueError, match=r"second table.*--last-row 10.*--skip-rows 10"):
        read_table(path, Layout(drop_missing=True))
    for layout, frame in (Layout(last_row=10), FRAME), (Layout(skip_rows=10), second):
        assert read_table(path, layout).to_dict("list") == frame.to_dict("list")


def test_variables_in_rows(tmp_path):
    gappy = FRAME.set_axis(DATES).mask(FRAME.to_numpy() == FRAME.iat[2, 1])
    path = saved(tmp_path, gappy.T.to_csv())
    with pytest.raises(ValueError, match=r"row 3, column 4 .*missing"):
        read_table(path, Layout(transpose=True))
    table = read_table(path, Layout(transpose=True, drop_missing=True, drop=["c"]))
    assert table.to_dict("list") == FRAME.drop(index=2, columns="c").to_dict("list")


def test_a_row_that_cannot_be_dropped_is_not_kept_silently(tmp_path):
    with pytest.raises(ValueError, match="--skip-rows"):
        read_table(saved(tmp_path, FRAME.to_csv(header=False)), Layout(drop_row=[1]))


def test_numbers_in_another_notation_are_not_taken_for_a_second_table(tmp_path):
    with pytest.raises(ValueError, match=r"row 11, column 1.*'\(1.5\)'"):
        read_table(saved(tmp_path, CLEAN + "(1.5),(2),3\n"))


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
    table = read_table(saved(tmp_path, CLEAN.replace("two words", "c")), tell=notes.append)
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
    (FRAME.set_axis([*"abcdefgh", "Total"]).to_csv(), "summary", Layout(drop_row=[10])),
    (CLEAN + "1,2,3,4\n", "row 11 has more cells", Layout(last_row=10)),
    (CLEAN.replace("\n", "\nkg,m,s\n", 1), "row 2.*units.*--drop-row 2", Layout(drop_row=[2])),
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
