"""What was not imputed comes back as the file held it."""

import csv
import datetime
import pickle
import warnings
from decimal import Decimal
from io import StringIO
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pmmbridge as pb
from pmmbridge.cli.tables import join
from pmmbridge.io import carry, read, write

DATA = Path(__file__).parents[1] / "data"
ROWS = 24
TABLE = pd.DataFrame({"x": np.arange(ROWS) + 0.5, "y": np.resize([np.nan, 1, 2.5, 4, 7], ROWS)})
RAW = {"disable_datetime_conversion": True, "user_missing": True}

pytestmark = pytest.mark.filterwarnings("ignore::pmmbridge.PmmWarning")


def cycled(cells, dtype=None):
    return pd.Series(np.resize(np.array(cells, object), ROWS), dtype=dtype)


def through(source, target, options=None, **settings):
    frame = read(source, **options or {})
    pb.impute(frame, "y", predictors="x", learner="linear", **settings).write(target)
    return target


CODES = st.sampled_from(
    [
        ["250.00", "250.0", "250"],
        ["2,10", "2,1"],
        ["1E5", "12"],
        ["NA", "ZA", ""],
        ["65-", "18"],
        ["007", "1", ".", ".a", "n/a"],
        ["true", "False", "NA"],
        ["31/01/2024", "1/2/2024"],
        ["1,234.50", "(12)", " 7 "],
        ["12345678901234567890", "0.10000000000000000001"],
    ]
)
TEXT = st.text(st.sampled_from('019.,-eE "NA;é\n'), max_size=5)
COLUMNS = st.lists(CODES | st.lists(TEXT, min_size=1, max_size=4), min_size=1, max_size=3)
SETTLED = {"header": 1, "decimal": ".", "date_order": "dmy"}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(COLUMNS, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]))
@example([[";\n;0"]], csv.QUOTE_MINIMAL)
def test_every_cell_of_a_csv_file_keeps_its_text_and_quotes(tmp_path_factory, columns, quoting):
    folder = tmp_path_factory.getbasetemp()
    table = TABLE.assign(**{f"c{n}": cycled(cells) for n, cells in enumerate(columns)})
    text = table[["y", "x", *table.columns[2:]]].to_csv(index=False, quoting=quoting)
    (folder / "in.csv").write_text(text)
    written = through(folder / "in.csv", folder / "out.csv", SETTLED).read_text()
    # With each quote tripled, a reader gives the cells with their quotes.
    before, after = (list(csv.reader(StringIO(t.replace('"', '"""'))))[1:] for t in (text, written))
    assert [row[1:-2] for row in after] == [row[1:] for row in before]
    assert [row[0] for row in after] == [
        before[int(r[-1] or n) - 1][0] for n, r in enumerate(after, 1)
    ]


SHEET_CELLS = (
    TEXT.filter(str.strip)  # openpyxl does not mark spaces alone as ones to keep
    | st.sampled_from([None, True, 250, 0.1, "250.00", "#N/A", datetime.time(9, 30)])
    | st.sampled_from([datetime.datetime(2024, 1, 31, 12), datetime.timedelta(hours=37)])
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(CODES | st.lists(SHEET_CELLS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_every_cell_of_a_sheet_keeps_its_type_and_value(tmp_path_factory, columns):
    folder, book = tmp_path_factory.getbasetemp(), openpyxl.Workbook()
    table = TABLE.assign(**{f"c{n}": cycled(cells, object) for n, cells in enumerate(columns)})
    for row in [table.columns, *table.astype(object).where(table.notna(), None).to_numpy()]:
        book.active.append([None if cell == "" else cell for cell in row])
    book.save(folder / "in.xlsx")
    through(folder / "in.xlsx", folder / "out.xlsx", SETTLED)
    before, after = (
        [
            [(cell.value, cell.data_type, cell.number_format) for cell in row[2 : table.shape[1]]]
            for row in openpyxl.load_workbook(folder / name, data_only=True).active
        ]
        for name in ("in.xlsx", "out.xlsx")
    )
    assert after == before


def test_number_formats_of_a_sheet(tmp_path):
    formats = {"x": "0.0%", "y": "#,##0.00", "zip": "00000", "day": "dd/mm/yyyy"}
    table = TABLE.assign(zip=2134, day=datetime.datetime(2024, 1, 31))
    with pd.ExcelWriter(tmp_path / "in.xlsx", engine="openpyxl") as book:
        book.book.create_sheet("Blank")
        table.to_excel(book, sheet_name="Wave", index=False, startrow=2, startcol=1)
        for cells, code in zip(book.sheets["Wave"]["B:E"], formats.values(), strict=True):
            for cell in cells[3:]:
                cell.number_format = code
    for method in ("pmm", "regression"):
        out = through(tmp_path / "in.xlsx", tmp_path / "out.xlsx", method=method)
        for name, *cells in openpyxl.load_workbook(out).active["A:D"]:
            assert {cell.number_format for cell in cells} == {formats[name.value]}


@pytest.mark.parametrize("cells", [["250.00", "250.0"], ["2,10"], ["1E5", "12"], ["NA", "ZA"]])
@pytest.mark.parametrize(("first", "second"), [("csv", "xlsx"), ("xlsx", "csv")])
def test_codes_cross_between_csv_and_excel(tmp_path, first, second, cells):
    table = TABLE.assign(code=cycled(cells))
    table.to_csv(tmp_path / "in.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    table.to_excel(tmp_path / "in.xlsx", index=False)
    options = {"decimal": "." if first == "csv" else None}
    out = through(tmp_path / f"in.{first}", tmp_path / f"out.{second}", options)
    load = pd.read_csv if second == "csv" else pd.read_excel
    assert list(load(out, dtype=str, keep_default_na=False).code) == list(table.code)


def test_a_file_with_decimal_commas_stays_one(tmp_path):
    text = TABLE.assign(note="a,b").to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "in.csv").write_text(text, "utf-8-sig")
    for name in ("out.csv", "out.tsv"):
        out = through(tmp_path / "in.csv", tmp_path / name, method="regression")
        assert out.read_bytes().startswith(b"\xef\xbb\xbf")
        back = pd.read_csv(out, sep=";" if name == "out.csv" else "\t", decimal=",")
        assert back.x.equals(TABLE.x)
        assert (back.y.dtype, back.y.count(), set(back.note)) == (float, ROWS, {"a,b"})


def test_spss_variables(tmp_path):
    table = TABLE.assign(
        job=cycled(["cook", "DK", "RF", ""]),
        born=cycled([1.25e10, 99.0, 98.0, np.nan], float),
        slept=cycled([135_000.25, -60.0], float),
        pay=cycled([-9.0, -8.0, 12.5], float),
    )
    table.loc[0, "job"] = "cook".ljust(20)
    pyreadstat.write_sav(
        table,
        tmp_path / "in.sav",
        file_label="Wave 2",
        note=["Collected in spring"],
        missing_ranges={"job": ["DK", "RF"], "born": [98, 99], "pay": [{"lo": -np.inf, "hi": -1}]},
        variable_format={"born": "EDATE10", "slept": "DTIME14.2", "pay": "DOLLAR9.2", "y": "F3.1"},
        variable_value_labels={"job": {"DK": "Unsure"}, "born": {99: "?"}, "y": {50: "unused"}},
        variable_measure={"y": "ordinal", "pay": "scale"},
        variable_display_width={"pay": 14},
    )
    through(tmp_path / "in.sav", tmp_path / "out.sav")
    fields = ["missing_ranges", "variable_measure", "variable_display_width"]
    assert_same_variables(pyreadstat.read_sav, tmp_path / "in.sav", tmp_path / "out.sav", *fields)


def assert_same_variables(load, first, second, *fields):
    (before, was), (after, now) = load(first, **RAW), load(second, **RAW)
    pd.testing.assert_frame_equal(after[before.columns].drop(columns="y"), before.drop(columns="y"))
    assert after.y.notna().all()
    assert after.y.where(before.y.notna()).astype(float).equals(before.y.astype(float))
    assert (now.file_label, now.notes) == (was.file_label, was.notes)
    always = ["original_variable_types", "readstat_variable_types", "variable_storage_width"]
    for field in [*always, "variable_value_labels", "column_names_to_labels", *fields]:
        assert getattr(was, field).items() <= getattr(now, field).items(), field


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_storage_types(tmp_path, version):
    table = TABLE.assign(
        y=TABLE.y.astype("float32"),
        small=cycled([-127, 100], "int8"),
        medium=cycled([300, 32_740], "int16"),
        text=cycled(["é", "", "abc"]),
        essay=cycled(["a", "", "b"]),
        level=pd.Categorical(cycled(["lo", "hi"])),
    )
    long = {"convert_strl": ["essay"]} if version > 114 else {}
    table.to_stata(tmp_path / "in.dta", write_index=False, version=version, data_label="W", **long)
    out = through(tmp_path / "in.dta", tmp_path / "out.dta")
    assert_same_variables(pyreadstat.read_dta, tmp_path / "in.dta", out, "variable_to_label")
    pd.testing.assert_frame_equal(
        pd.read_stata(out).iloc[:, 2:7], pd.read_stata(tmp_path / "in.dta").iloc[:, 2:]
    )
    predicted = through(tmp_path / "in.dta", tmp_path / "wide.dta", method="regression")
    assert pd.read_stata(predicted).y.dtype == np.float64


def test_stata_formats_and_tags(tmp_path):
    pyreadstat.write_dta(
        TABLE.assign(day=cycled([22000.0, "a", "z"]), month=768.0, n=cycled([1, "b"])),
        tmp_path / "in.dta",
        variable_format={"day": "%tdDD/NN/CCYY", "month": "%tm", "y": "%5.1f"},
        missing_user_values={"day": ["a", "z"], "n": ["b", "c"]},
        variable_value_labels={"n": {1: "one", "c": "unused"}},
    )
    out = through(tmp_path / "in.dta", tmp_path / "out.dta")
    assert_same_variables(pyreadstat.read_dta, tmp_path / "in.dta", out, "variable_to_label")


def test_sas_formats_and_tags(tmp_path):
    path, formats = tmp_path / "in.xpt", {"day": "YYMMDD10.", "x": "DOLLAR8.2"}
    table = TABLE.assign(day=cycled([22000.0, np.nan], float))
    pyreadstat.write_xport(table, path, table_name="DEMO", variable_format=formats)
    # The missing days, each followed by the next row's x, become .R.
    tagged = path.read_bytes().replace(b".\0\0\0\0\0\0\0A", b"R\0\0\0\0\0\0\0A")
    path.write_bytes(tagged)
    out = through(path, tmp_path / "out.xpt")
    meta = pyreadstat.read_xport(out)[1]
    assert (meta.table_name, meta.original_variable_types["day"]) == ("DEMO", "YYMMDD10.")
    assert read(out).day.equals(read(path).day)
    assert out.read_bytes().count(b"R" + bytes(7)) == tagged.count(b"R" + bytes(7)) > 0


def test_parquet_types(tmp_path):
    columns = {
        "pay": pa.array([Decimal("1.10"), None] * 12, pa.decimal128(9, 2)),
        "day": pa.array([datetime.date(2024, 1, 31), None] * 12),
        "small": pa.array([1, None] * 12, pa.int8()),
        "visits": pa.array([[1, 2], None] * 12),
    }
    before = pa.table({"x": TABLE.x, "y": pa.array(TABLE.y, pa.float32()), **columns})
    pq.write_table(before, tmp_path / "in.parquet")
    after = pq.read_table(through(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert after.select(list(columns)).equals(
        pq.read_table(tmp_path / "in.parquet", columns=[*columns])
    )
    assert (after["y"].type, after["y"].null_count) == (pa.float32(), 0)


@pytest.fixture
def coded(tmp_path):
    """A file in which only the row tells the spelling, and a reader of that spelling."""
    rows = [f"{n},{n % 5},{n * n},2.5{'0' * (n % 3)}" for n in range(12)]
    (tmp_path / "in.csv").write_text("\n".join(["id,a,b,code", *rows]))

    def spellings(frame):
        write(frame, tmp_path / "out.csv")
        out = pd.read_csv(tmp_path / "out.csv", dtype=str)
        return [f"2.5{'0' * (int(n) % 3)}" for n in out.id], out.code.tolist()

    return read(tmp_path / "in.csv"), spellings


def test_cells_follow_their_rows(coded):
    frame, spellings = coded
    rows = np.array([7, 7, 0, 5, 11])
    derived = carry(pd.DataFrame(frame.to_dict("list")).iloc[rows].reset_index(), frame, rows)
    for table in [
        frame[frame.a > 1].sort_values("a"),
        frame.set_index("id"),
        frame.set_axis(list("abcdefghijkl")),
        frame.set_index(["a", "id"]),
        frame.assign(b=0),
        pd.concat([frame, frame]),
        derived,
        carry(pd.concat([derived] * 2, ignore_index=True), derived, np.tile(np.arange(5), 2)),
    ]:
        expected, written = spellings(table)
        assert written == expected


def test_an_edit_wins_and_lost_rows_borrow_no_spelling(coded):
    frame, spellings = coded
    assert set(spellings(frame.iloc[::-1].reset_index(drop=True))[1]) == {"2.5"}
    frame.loc[1, "code"], frame.loc[2, "code"] = 9.25, np.nan
    assert pd.Series(spellings(frame)[1][:5]).fillna("").tolist() == [
        "2.5",
        "9.25",
        "",
        "2.5",
        "2.50",
    ]


def test_a_joined_file_brings_its_cells(coded):
    frame, spellings = coded
    expected, written = spellings(
        join(pd.DataFrame({"id": [8, 1, 8, 3]}), frame, ["id"], "in.csv")[0]
    )
    assert written == expected


def test_a_pickle_holds_no_dropped_column():
    frame = read(DATA / "ids_as_text.rds").assign(n=1)[["n"]]
    assert b"2024010100000011" not in pickle.dumps(frame)
    assert pickle.loads(pickle.dumps(frame)).attrs == frame.attrs


def test_the_input_block_of_a_stacked_file_has_plain_gaps_and_the_flags(tmp_path):
    table = TABLE.assign(y=TABLE.y.fillna(99), job=cycled(["cook", "DK"]))
    pyreadstat.write_sav(table, tmp_path / "in.sav", missing_ranges={"y": [99], "job": ["DK"]})
    out = pyreadstat.read_sav(through(tmp_path / "in.sav", tmp_path / "out.sav", m=2), **RAW)[0]
    assert out.y[:ROWS].equals(TABLE.y)
    assert out.job.tolist() == table.job.tolist() * 3
    assert out.y_imputed.tolist() == TABLE.y.isna().tolist() * 3


def test_a_warning_names_what_another_format_loses(tmp_path):
    def told(frame, name):
        with warnings.catch_warnings(record=True, action="always") as caught:
            write(frame, tmp_path / name)
        return " ".join(str(warning.message) for warning in caught)

    frame = read(DATA / "column_kinds.rds")
    assert told(frame, "a.rds") == ""
    assert "the class of stay, clock, several; the missing codes of spss, stata" in told(
        frame, "a.sav"
    )
    assert "the value labels of spss, stata, sex" in told(frame, "a.csv")
    (tmp_path / "b.csv").write_text(
        'n,code,quoted,gaps\n1.50,250.0,"2.10",.a\n2,250.00,"3",.b\n3,1,"4",1\n'
    )
    assert told(read(tmp_path / "b.csv"), "b.dta").endswith(
        "the text of code, quoted; the missing codes of gaps."
    )
