import gzip
import re
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.tables import blanks, find_column, numbers, parse_yaml, read_table, read_yaml, write_csv
from metaeval_hydra.tables.text import decoded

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
    "full-width digits": CLEAN.replace("1250.5", "１２５０．５"),
    "minus sign": CLEAN.replace("-", "−"),
    "Windows": EUROPEAN.encode("cp1252"),
    "Windows with units": EUROPEAN.replace("drag\n", "drag\nµm;–;°C/m²\n").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "comments": "# \n# P1 - a, P2 - b, P3 - c, P4 - d, P5\n# bounds,1,2\n#The header follows\n" + CLEAN,
    "comments below a title": "Study\n#one, two, three, four\n" + CLEAN.replace("980", "# restarted\n980"),
    "header as a comment": "% Model, wing\n% " + CLEAN,
    "separators to the last row": CLEAN + ",,\n" * 1_048_000,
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


@pytest.mark.parametrize("start", ["%", "# ", "#", "  ", "# run of 3 May, by hand\n"])
def test_columns_lined_up_with_spaces(tmp_path, start):
    text = (
        start + "eval_id interface      x1     f \n1        NO_ID    0.5  -1e-3 \n  2      NO_ID   12.25  4\n"
    )
    clean = {"eval_id": [1, 2], "interface": ["NO_ID"] * 2, "x1": [0.5, 12.25], "f": [-0.001, 4]}
    assert read_table(saved(tmp_path, text)).to_dict("list") == clean


@pytest.mark.parametrize("first", ["#", "%Cr", "# of ribs"])
def test_a_name_or_a_level_is_not_taken_for_a_comment(tmp_path, first):
    frame = read_table(saved(tmp_path, f"{first},y\n#1,2\n#N/A,3\n#ff0000,4\n"))
    assert frame.to_dict("list") == {first: ["#1", "#N/A", "#ff0000"], "y": [2, 3, 4]}


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_alone(tmp_path, separator):
    frame = read_table(saved(tmp_path, f"wing span{separator}drag\n"), allow_empty=True)
    assert (list(frame), len(frame)) == (["wing span", "drag"], 0)


def workbook(path, cells, *edits):
    """With its sheet's XML edited as other programs would have written it."""
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            for old, new in edits if name.endswith("sheet1.xml") else ():
                data, count = re.subn(old, new, data, count=1)
                assert count
            archive.writestr(name, data)
    return path


def test_formulas_need_their_results(tmp_path):
    path, cells = tmp_path / "a.xlsx", {"A1": "x", "B1": "y", "A2": 3, "B2": "=A2*2", "A3": 4, "B3": "=A3*2"}
    empty = rb"<v ?/>|<v></v>"
    for edits in ([], [(empty, b"<v>0</v>")] * 2):
        with pytest.raises(InputError, match="B2 holds a formula that no spreadsheet has computed"):
            read_table(workbook(path, cells, *edits))
    frame = read_table(workbook(path, cells, (empty, b"<v>6</v>"), (b'r="B3"', b'r="B3" t="str"')))
    assert (frame.y[2], blanks(frame, "y").tolist()) == (6, [False, True])


OVERSIZED = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from metaeval_hydra.tables import read_table
for name in sys.argv[1:]:
    started = time.process_time()
    try:
        read_table(name)
    except ValueError as error:
        print(time.process_time() - started, error)
"""


def test_oversized_files_are_refused_quickly_and_in_little_memory(tmp_path):
    cells = {"A1": "x", "B1": "y", "A2": 1, "B2": 2}
    workbook(tmp_path / "stray.xlsx", cells | {"XFD1048576": 1})
    workbook(tmp_path / "packed.xlsx", cells, (b"<sheetData>", b"<sheetData>" + b" " * 40_000_000))
    with parquet.ParquetWriter(tmp_path / "long.parquet", pa.schema({"x": pa.int8()})) as writer:
        for _ in range(8):
            writer.write(pa.table({"x": pa.nulls(10**7, pa.int8())}))
    repeated = pa.DictionaryArray.from_arrays([0] * 5000, ["a" * 900_000])
    parquet.write_table(pa.table({"x": repeated}), tmp_path / "text.parquet", store_schema=False)
    texts = {"wide": (b"1," * 4000 + b"\n") * 5000, "full": (b"1," * 900 + b"\n") * 20_000}
    for name, data in (texts | {"blank": b"\n" * 9**8 + b"1", "huge": b"1" * 51_000_000}).items():
        (tmp_path / f"{name}.csv.gz").write_bytes(gzip.compress(data, 1))
    files = sorted(tmp_path.iterdir())
    done = subprocess.run(
        [sys.executable, "-c", OVERSIZED, *files], capture_output=True, text=True, check=True
    )
    for _, line in zip(files, done.stdout.splitlines(), strict=True):
        assert "the limit" in line and float(line.split()[0]) < 5, line


NAMES = [
    "Länge",
    "épaisseur",
    "µm",
    "°C",
    "m²",
    "±",
    "Δp",
    "σ",
    "温度",
    "Сила",
    "−x",
    "≤",
    "Ø",
    "é",
    "€",
    "año",
    "‰",
    "drag",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4), st.integers(0, 9))
def test_names_survive_every_encoding(names, rows):
    text = ",".join(names) + "\n" + "0.25,1.5\n" * rows
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        data = text.encode(encoding, "ignore")
        assert decoded(data) == data.decode(encoding)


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
        (bytes(range(256)) * 4, "not text"),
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
    for text in ("12 kg", "<0.01", "1.2.3", "5%", "about 3", "(3.5)", "3.5-"):
        with pytest.raises(InputError, match="not a plain number"):
            numbers(pd.DataFrame({"y": [1, text]}), "y")


def test_find_column():
    frame = pd.DataFrame(columns=["T", "t", "Drag"])
    assert find_column(pd.DataFrame(columns=["Wing span"]), "wing_span") == "Wing span"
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
