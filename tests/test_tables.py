import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables import blanks, find_column, numbers, parse_yaml, read_table, read_yaml, write_csv

CLEAN = "Länge,material,drag\n1250.5,steel,0.25\n980,aluminium,FAIL\n-0.003,steel,\n"
EUROPEAN = "Länge;material;drag\n1250,5;steel;0,25\n980;aluminium;FAIL\n-0,003;steel;\n"
SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u202f250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("Länge", "LÄNGE").replace("drag", "Drag"),
    "decomposed accent": CLEAN.replace("ä", "a\u0308"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Wing study, March\nMesh,32\n\n" + CLEAN,
    "padded title": "Wing study;;\n" + EUROPEAN,
    "units": CLEAN.replace("drag\n", "drag\nmm,-,1/s\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("980", "Länge,material,drag\n980"),
    "Fortran": CLEAN.replace("-0.003", "-3.0D-03"),
    "minus sign": CLEAN.replace("-", "−"),
}


def saved(folder, text):
    path = folder / "results (2).csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def assert_clean(frame):
    assert frame.shape == (3, 3)
    assert numbers(frame, find_column(frame, " länge")).tolist() == [1250.5, 980, -0.003]
    assert frame["material"].tolist() == ["steel", "aluminium", "steel"]
    drag = find_column(frame, "drag")
    np.testing.assert_array_equal(numbers(frame, drag), [0.25, np.nan, np.nan])
    assert blanks(frame, drag).tolist() == [False, False, True]


@pytest.mark.parametrize("kind", SAVED)
def test_every_way_of_saving_gives_the_same_table(tmp_path, kind):
    assert_clean(read_table(saved(tmp_path, SAVED[kind])))


@pytest.mark.parametrize("first", ["steel,FAIL,FAIL", "wood,12 kg,3 mm", "wood,1,FAIL"])
def test_a_first_run_is_not_taken_for_units(tmp_path, first):
    assert len(read_table(saved(tmp_path, f"material,mass,sag\n{first}\nsteel,2,3\nsteel,4,5\n"))) == 3


def test_other_formats(tmp_path):
    frame = read_table(saved(tmp_path, CLEAN))
    frame.to_excel(tmp_path / "a.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    frame.assign(drag=["0.25", "FAIL", None]).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("a.XLSX", "a.parquet", "a.csv.gz"):
        assert_clean(read_table(tmp_path / name))


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"x": [1], "y": [2]}).to_excel(book, sheet_name="old", index=False)
        pd.DataFrame({"x": [3], "y": ["#DIV/0!"]}).to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match=r"several sheets \(old, new\)"):
        read_table(tmp_path / "a.xlsx")
    frame = read_table(tmp_path / "a.xlsx", sheet="new")
    assert frame["x"].tolist() == [3]
    assert not blanks(frame, "y")[0]  # an error is a failure, and not a run in progress


def test_rows_keep_their_numbers_in_the_file(tmp_path):
    assert read_table(saved(tmp_path, "Title\n\nx,y\n1,2\n\n3,4\n")).index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1,250;3\n2,500;4\n", "Row 2 of 'x' holds 1,250"),
        ("x;y\n1.250;0,5\n2.500;4\n", "Row 2 of 'x' holds 1.250"),
        ("x,y\n1.5,2\n2,5,3\n4,1\n", "Row 3 has 3 cells"),
        ("x,y,z\n1,2,3\n4,5\n", "Row 3 has 2 cells"),
        ('x,y,note\n1,2,"open\n3,4,a\n5,6,b\n', "Row 2 opens a quote"),
        ("1,2\n3,FAIL\n5,6\n", "names the columns"),
        ("x,x\n1,2\n", "Two columns"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, text))


def test_missing_damaged_and_long_files(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "a.xlsx")
    (tmp_path / "a.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="more than 2 rows"):
        read_table(saved(tmp_path, CLEAN), max_rows=2)


def test_marks_are_missing_but_a_value_with_a_unit_is_refused():
    marks = pd.DataFrame({"y": [1, "2.5", "NaN", "inf", np.inf, None, "error 137", "#DIV/0!"]})
    np.testing.assert_array_equal(numbers(marks, "y"), [1, 2.5, *[np.nan] * 6])
    for text in ("12 kg", "<0.01", "1.2.3", "5%"):
        with pytest.raises(InputError, match="not a plain number"):
            numbers(pd.DataFrame({"y": [1, text]}), "y")


def test_find_column():
    frame = pd.DataFrame(columns=["T", "t", "Drag"])
    assert [find_column(frame, name) for name in ("T", "t", " drag ")] == ["T", "t", "Drag"]
    with pytest.raises(InputError, match="could be"):
        find_column(frame, " t")
    with pytest.raises(InputError, match="T, t, Drag"):
        find_column(frame, "lift")


TEXT = st.from_regex(r"['=+@-]{0,2}[gä<][gä<>,;\" ]{0,5}g", fullmatch=True)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(FLOATS, TEXT, FLOATS), min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    frame = pd.DataFrame(rows, columns=["=1+1", "Force, peak (kN)", "<b>"])
    write_csv(frame, path)
    pd.testing.assert_frame_equal(read_table(path).reset_index(drop=True), frame, check_exact=True)
    raw = pd.read_csv(path)
    assert raw.columns[0] == "'=1+1"
    assert not raw.iloc[:, 1].str.match("[=+@-]").any()


def test_yaml_keeps_what_the_user_wrote():
    levels = ["no", "on", "NO", "010", "1:2", "0x1F", "2024-01-02", "1_2", "${oc.env:HOME}"]
    assert parse_yaml("levels:\n" + "".join(f"- {level}\n" for level in levels)) == {"levels": levels}
    assert parse_yaml("[1e-3, 1E3, -.5, 2., 10_000, +4, true, null]") == [
        0.001,
        1e3,
        -0.5,
        2,
        10_000,
        4,
        True,
        None,
    ]
    assert parse_yaml("{on: 1, 2: 2, target: NO, maximise: yes}") == {
        "on": 1,
        "2": 2,
        "target": "NO",
        "maximise": True,
    }
    assert parse_yaml("a: &a {low: 1, high: 2}\nb: {<<: *a, high: 3}")["b"] == {"low": 1, "high": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_in_every_encoding(tmp_path, encoding):
    text = "inputs:\r\n  Länge: [1, 2]  # in µm\r\n"
    assert read_yaml(saved(tmp_path, text.encode(encoding))) == {"inputs": {"Länge": [1, 2]}}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 9}]\n" for k in range(9))
REFUSED_YAML = {
    "repeats the key 'a'": "a: 1\nb: 2\na: 3",
    "20,000 values": BOMB,
    "aliases written out": "&a [*a]",
    "30 deep": "[" * 5000 + "]" * 5000,
    "500 kB": "a: 1\n" * 200_000,
    "line 2": "a:\n\tb: 1",
    "not valid YAML": "a: !!python/name:os.getcwd",
    "brackets where a name belongs": "a: {{ span }}",
}


@pytest.mark.parametrize("message", REFUSED_YAML)
def test_doubtful_or_oversized_yaml_is_refused(tmp_path, message):
    with pytest.raises(InputError, match=message):
        read_yaml(saved(tmp_path, REFUSED_YAML[message]))
