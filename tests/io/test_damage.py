import gzip
import os
import subprocess
import sys
import zipfile
from struct import pack

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from pmmbridge import PmmError
from pmmbridge.io import read, write

KINDS = [".rds", "plain.rds", ".csv.gz", ".parquet", ".sav", ".dta", ".xlsx", ".xpt", ".sas7bdat"]
WITH_CHECKSUM = [".rds", ".csv.gz", ".xlsx"]


def saved(folder, kind):
    rng, path = np.random.default_rng(1), folder / f"survey{kind}"
    frame = pd.DataFrame({"x": rng.normal(size=9), "sex": [1.0, 2, 1] * 3, "town": ["abc"] * 9})
    frame.attrs["value_labels"] = {"sex": {1: "F", 2: "M"}}
    others = {".xpt": pyreadstat.write_xport, ".sas7bdat": pyreadstat.write_sas7bdat}
    others.get(kind, write)(frame, path)
    if kind == "plain.rds":
        path.write_bytes(gzip.decompress(path.read_bytes()))
    assert read(path).shape == (9, 3)
    return path, path.read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_file_is_refused_by_name(tmp_path, kind):
    path, whole = saved(tmp_path, kind)
    sizes = [*np.linspace(0, len(whole) - 1, 40, dtype=int), *(len(whole) - 80 * np.arange(1, 3))]
    for size in sizes:
        path.write_bytes(whole[: max(size, 0)])
        with pytest.raises(PmmError, match=path.name):
            read(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_byte_is_refused_or_leaves_every_row(tmp_path, kind):
    path, whole = saved(tmp_path, kind)
    good, rng, refusals = read(path), np.random.default_rng(2), 0
    for place in rng.integers(min(len(whole), 6000), size=120):
        damaged = bytearray(whole)
        damaged[place] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            frame = read(path)
        except PmmError:
            refusals += 1
        else:
            assert frame.equals(good) if kind in WITH_CHECKSUM else frame.shape == good.shape
    assert refusals


def test_damage_that_would_crash_or_shorten_an_spss_file(tmp_path):
    path, whole = saved(tmp_path, ".sav")
    labelled = whole.index(pack("<3i", 4, 1, 2)) + 8
    for place, number in [(180, 205), (labelled, 60_000), (80, 5)]:  # a width, an index, the rows
        path.write_bytes(whole[:place] + pack("<i", number) + whole[place + 4 :])
        with pytest.raises(PmmError, match="damaged"):
            read(path)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != ".csv.gz"])
def test_a_file_of_another_kind_is_refused(tmp_path, kind):
    path = tmp_path / f"page{kind}"
    path.write_text("<html>Not found</html>\n" * 100)
    with pytest.raises(PmmError, match=path.name):
        read(path)


def test_paths_and_options(tmp_path):
    (tmp_path / "a.doc").write_text("a")
    (tmp_path / "a.csv").write_text("a")
    for path, options, cause in [
        (tmp_path / "absent.rds", {}, "no such file"),
        (tmp_path, {}, "folder"),
        (tmp_path / "a.doc", {}, "format is unknown"),
        (tmp_path / "a.csv", {"name": "D"}, "holds one table"),
        (tmp_path / "a.csv", {"encoding": "utf-9"}, "Unknown encoding"),
        (tmp_path / "a.csv", {"engine": "R"}, "rdata, pyreadr"),
        (7, {}, "not int"),
    ]:
        with pytest.raises(PmmError, match=cause):
            read(path, **options)


def past_the_limits(folder):
    def text(word):
        return pack(">ii", 9, len(word)) + word

    def pair(name):
        return pack(">ii", 0x402, 1) + text(name)

    start, end = b"X\n" + pack(">3i", 2, 0, 0), pack(">i", 254)
    sequence = pack(">3i", 238, 2, 1) + text(b"compact_intseq") + end
    sequence += pack(">ii3d", 14, 3, 2e9, 1, 1) + end  # 1:2e9, as R abridges it
    frame = pack(">ii", 0x313, 0) + pair(b"class") + pack(">ii", 16, 1) + text(b"data.frame")
    files = {
        "packed.csv.gz": gzip.compress(b"1" * 2**24) * 130,
        "deep.rds": start + pack(">ii", 19, 1) * 100_000 + end,
        "long.rds": start + frame + pair(b"row.names") + sequence + end,
        "wide.csv": b"a," * 60_000 + b"a\n",
        "line.csv": b"a" * 2**23,
    }
    stata = saved(folder, ".dta")[1]
    files["claimed.dta"] = stata.replace(b"<N>" + pack("<i", 9), b"<N>" + pack("<i", 2 * 10**9))
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with (folder / "large.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    pq.write_table(pa.table({"a": pa.nulls(60_000_000)}), folder / "long.parquet")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(folder / "sparse.xlsx")
    with zipfile.ZipFile(folder / "packed.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 3 * 2**30
    return [*files, "large.csv", "long.parquet", "sparse.xlsx", "packed.xlsx"]


def test_files_past_the_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    script = """
import resource, sys
from pmmbridge import PmmError, read
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name in sys.argv[1:]:
    try:
        read(name)
    except PmmError as error:
        print(error)
"""
    names = past_the_limits(tmp_path)
    command = [sys.executable, "-c", script, *names]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread's stack counts as memory
    messages = subprocess.check_output(command, cwd=tmp_path, env=one_thread, text=True)
    for name, message in zip(names, messages.splitlines(), strict=True):
        assert name in message
        assert "past the limit" in message
