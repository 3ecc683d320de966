"""Values that a format's library alone would misread."""

import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from pmmbridge import PmmError, PmmWarning
from pmmbridge.io import read, write

DATA = Path(__file__).parents[1] / "data"
WRITERS = {
    ".sav": pyreadstat.write_sav,
    ".dta": pyreadstat.write_dta,
    ".xpt": pyreadstat.write_xport,
}


def formatted(path, numbers, display, **settings):
    frame = pd.DataFrame({"t": np.array(numbers, float)})
    WRITERS[path.suffix](frame, path, variable_format={"t": display}, **settings)
    return read(path)["t"]


@pytest.mark.parametrize(
    ("kind", "display"), [(".sav", "TIME8"), (".sav", "DTIME11"), (".xpt", "TIME8.")]
)
def test_durations_do_not_wrap(tmp_path, kind, display):
    hours = np.array([1, 37.5, -0.5])
    spans = formatted(tmp_path / f"a{kind}", hours * 3600, display)
    assert list(spans) == list(pd.to_timedelta(hours, "h"))
    write(pd.DataFrame({"t": spans.to_numpy()}), tmp_path / f"b{kind}")
    assert read(tmp_path / f"b{kind}")["t"].equals(spans)


@pytest.mark.parametrize(
    ("kind", "display", "count", "time"),
    [
        (".dta", "%tdDD/NN/CCYY", 22000, "2020-03-26"),
        (".dta", "%-tdMon_dd", -1, "1959-12-31"),
        (".dta", "%dD_m_Y", 22000, "2020-03-26"),
        (".dta", "%tcCCYY-NN-DD_HH:MM", 86_400_001, "1960-01-02 00:00:00.001"),
        (".sav", "SDATE10", 86_400 * 141_428, "1970-01-01"),
        (".sav", "DATETIME23.2", 86_400 * 141_428 + 0.25, "1970-01-01 00:00:00.25"),
        (".xpt", "DDMMYYP10.", 22000, "2020-03-26"),
        (".xpt", "E8601DT19.", 60, "1960-01-01 00:01"),
    ],
)
def test_any_format_of_a_date_is_a_date(tmp_path, kind, display, count, time):
    assert formatted(tmp_path / f"a{kind}", [count], display)[0] == pd.Timestamp(time)


def test_missing_codes_apply_to_dates(tmp_path):
    ranges = {"t": [99.0, {"lo": 1e15, "hi": 1e20}]}
    dates = formatted(tmp_path / "a.sav", [1.25e10, 99, 1e18], "DATE11", missing_ranges=ranges)
    assert (dates.dtype.kind, dates.isna().tolist()) == ("M", [False, True, True])


def test_a_wild_date_is_blamed_on_its_column(tmp_path):
    with pytest.warns(PmmWarning, match="'t' is read as numbers.* rows 2"):
        assert formatted(tmp_path / "a.sav", [1.38e10, 5.9e11], "DATE11")[1] == 5.9e11


@pytest.mark.parametrize("kind", [".sav", ".dta", ".rds", ".parquet"])
def test_a_bad_letter_is_blamed_on_its_column(tmp_path, kind):
    path = tmp_path / f"a{kind}"
    frame = pd.DataFrame({"a": ["x"], "n": [1], "town": ["Arhus"], "z": ["y"]})
    if kind == ".parquet":
        pq.write_table(pa.table(frame), path, compression="none")
    else:
        write(frame, path)
    content = gzip.decompress(path.read_bytes()) if kind == ".rds" else path.read_bytes()
    path.write_bytes(content.replace(b"Arhus", b"\xc5rhus"))
    with pytest.raises(PmmError, match="column 'town'") as refusal:
        read(path)
    assert refusal.value.column == "town"


@pytest.mark.parametrize(
    "encoding", ["latin_1", "L1", "Windows-1252", "iso8859_15", "mac_roman", "U8"]
)
def test_any_spelling_of_an_encoding(tmp_path, encoding):
    path, town = tmp_path / "a.xpt", "Århus".encode(encoding)
    write(pd.DataFrame({"town": ["#" * len(town)]}), path)
    path.write_bytes(path.read_bytes().replace(b"#" * len(town), town))
    assert read(path, encoding=encoding)["town"][0] == "Århus"


@pytest.mark.parametrize(
    ("first", "kind"),
    [
        (10**17, pa.decimal128(38, 0)),
        (10**17, pa.decimal128(38, 10)),
        (10**30, pa.decimal128(38, 0)),
        (2**63, pa.uint64()),
    ],
)
def test_long_ids_in_parquet(tmp_path, first, kind):
    ids = [first + n for n in range(40)]
    cells = ids if kind == pa.uint64() else map(Decimal, ids)
    pq.write_table(pa.table({"id": pa.array([*cells, None], kind)}), tmp_path / "a.parquet")
    assert [int(value) for value in read(tmp_path / "a.parquet").id.dropna()] == ids


def test_long_ids_that_r_made_from_numbers():
    assert list(read(DATA / "ids_as_text.rds").id) == ["2024010100000011", "2024010100000012"]


def test_zstd(tmp_path):
    assert len(read(DATA / "zstd.rds"))
    (tmp_path / "a.rds").write_bytes((DATA / "zstd.rds").read_bytes()[:-5])
    with pytest.raises(PmmError, match="cut short"):
        read(tmp_path / "a.rds")


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_with_several_tables(tmp_path, version):
    path, parts = tmp_path / "a.xpt", []
    for rows, name in enumerate(["ONE", "TWO"], 2):
        frame = pd.DataFrame({name: np.arange(rows) + 1.0})
        pyreadstat.write_xport(frame, path, table_name=name, file_format_version=version)
        parts.append(path.read_bytes())
    path.write_bytes(parts[0] + parts[1][240:])
    with pytest.raises(PmmError, match="several tables: ONE, TWO"):
        read(path)
    assert [read(path, name)[name].tolist() for name in ("ONE", "TWO")] == [[1, 2], [1, 2, 3]]


def test_transport_files_are_of_version_5_where_they_can_be(tmp_path):
    for name, mark in [("pay", b"LIBRARY"), ("_Imputation_", b"LIBV8")]:
        write(
            pd.DataFrame({name: [0.0, 0.1], "sex": pd.Categorical(["f", None])}), tmp_path / "a.xpt"
        )
        assert mark in (tmp_path / "a.xpt").read_bytes()[:80]
        assert pyreadstat.read_xport(tmp_path / "a.xpt")[0].to_dict("list") == {
            name: [0, 0.1],
            "sex": ["f", ""],
        }


def test_spss_portable(tmp_path):
    frame = pd.DataFrame({"PAY": [1.5, np.nan], "TOWN": ["Cork", "Bern"]})
    pyreadstat.write_por(frame, tmp_path / "a.por")
    pd.testing.assert_frame_equal(read(tmp_path / "a.por"), frame)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_long_file_reads_as_a_short_one(tmp_path, kind):
    """pyreadstat is asked for lists from one, and for a frame from the other."""
    short = pd.DataFrame({"n": [1, None, 3], "x": [0.5, np.nan, 2], "town": ["Bern", None, "Cork"]})
    tags = {".dta": {"missing_user_values": {"n": ["a"]}}}.get(kind, {})
    short["n"] = pd.Series([1, "a" if tags else None, 3], dtype=object)
    WRITERS[kind](short, tmp_path / f"a{kind}", **tags)
    WRITERS[kind](pd.concat([short] * 3000), tmp_path / f"b{kind}", **tags)
    first, second = read(tmp_path / f"a{kind}"), read(tmp_path / f"b{kind}")
    pd.testing.assert_frame_equal(second[-3:].reset_index(drop=True), first)
    assert second.attrs == first.attrs


def test_a_number_too_small_for_a_transport_file_is_named(tmp_path):
    with pytest.warns(PmmWarning, match="nearest to 0 of p\\.$"):
        write(pd.DataFrame({"p": [1e-100, 0.5], "q": [1e-78, 0]}), tmp_path / "a.xpt")
    assert read(tmp_path / "a.xpt").to_dict("list") == {"p": [0, 0.5], "q": [1e-78, 0]}
