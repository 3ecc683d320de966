import datetime
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmmbridge import PmmError, PmmWarning
from pmmbridge.io import read

CLEAN = """id,town,visit,age,income
001,Århus,2024-01-15,34,41250.5
002,Bern,2024-02-03,,-320.25
003,,2024-03-28,29,
010,Cork,2024-11-05,62,1820.75
"""
HEADER, *ROWS = CLEAN.splitlines()
TABLE = pd.DataFrame(
    {
        "id": ["001", "002", "003", "010"],
        "town": ["Århus", "Bern", None, "Cork"],
        "visit": np.array(["2024-01-15", "2024-02-03", "2024-03-28", "2024-11-05"], "M8[s]"),
        "age": [34, np.nan, 29, 62],
        "income": [41250.5, -320.25, np.nan, 1820.75],
    }
)


def dated(layout):
    text = CLEAN
    for day in TABLE["visit"]:
        text = text.replace(f"{day:%Y-%m-%d}", f"{day:{layout}}")
    return text


def lines(*parts):
    return "\n".join(parts) + "\n"


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "Mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": semicolons(CLEAN),
    "thousands points": semicolons(CLEAN).replace("41250", "41.250"),
    "thousands commas": CLEAN.replace("41250.5", '"41,250.5"'),
    "stated delimiter": "sep=;\n" + semicolons(CLEAN),
    "title": "Survey, wave 2\n\n" + CLEAN,
    "padded title": "Survey,,,,\nYear,2024,,,\n,,,,\n" + CLEAN,
    "comments": "# exported 2024-12-01\n# by the agency\n" + CLEAN,
    "empty rows": lines(HEADER, "", ROWS[0], ",,,,", "  ", *ROWS[1:], ",,,,"),
    "R row names": lines(f'"",{HEADER}', *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))),
    "write.table": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))),
    "pandas index": lines(f",{HEADER}", *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n"),
    "points": CLEAN.replace(",,", ",.,").replace(",\n", ",.a\n"),
    "spaces": CLEAN.replace(",", ", ").replace("Bern", '"Bern"'),
    "spaces and NA": CLEAN.replace(",,", ",NA,").replace(",", ", "),
    "all quoted": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "minus sign": CLEAN.replace("-320.25", "\u2212320.25"),
    "brackets": CLEAN.replace("-320.25", "(320.25)"),
    **{d: dated(d) for d in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d%b%Y")},
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "survey.csv"

    def load(text, saved_as="utf-8", **options):
        path.write_bytes(text.encode(saved_as))
        return read(path, **options)

    return load


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(load, variant):
    pd.testing.assert_frame_equal(load(VARIANTS[variant]), TABLE)


@pytest.mark.parametrize(
    ("text", "option", "choices"),
    [
        ('a,b\nx,"1,234"\n', "decimal", {".": 1234, ",": 1.234}),
        ("a;b\nx;1.234\n", "decimal", {".": 1.234, ",": 1234}),
        ('a,b\n0.5,"1,2"\n', "decimal", {".": "1,2", ",": 1.2}),
        (
            "a,b\nx,01/02/2024\n",
            "date_order",
            {"dmy": pd.Timestamp("2024-02-01"), "mdy": pd.Timestamp("2024-01-02")},
        ),
        ("a,2019\nx,7\n", "header", {1: 7, False: 2019}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(load, text, option, choices):
    with pytest.raises(PmmError, match=f"{option}="):
        load(text)
    for choice, value in choices.items():
        assert load(text, **{option: choice}).iloc[0, 1] == value


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(load, encoding):
    with pytest.raises(PmmError, match="encoding="):
        load(CLEAN, encoding)
    pd.testing.assert_frame_equal(load(CLEAN, encoding, encoding=encoding), TABLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "011,Oslo,2024", "3 fields, not 5"),
        (CLEAN + '011,Oslo,2024-01-01,3,"4', "quotation mark"),
        ('a,b\n1,"x\n2,y\n3,z\n', "quotation mark"),
        ('a\n"x\ny\n', "quotation mark"),
        ('a,b,c\n1,"x,2\n3,y,4\n5,"z",6\n7,y,8\n', "at '\"x,2', a quotation mark"),
        ('a,b\n1,"p\nq"\n2,"x\n3,"y\n4,z\n', "at '\"x', a quotation mark"),
        ('"Survey\n' + CLEAN, "quotation mark"),
        pytest.param('a,b\n1,"x\n' + "2,y\n" * 3_000_000, "quotation mark", id="many blocks"),
        (CLEAN + "Total,,,125,42751\n", "like a total"),
        (CLEAN + "Source: the agency,,,,\n", "like a note"),
        (lines(HEADER, ",,,years,euro", *ROWS), "units"),
        (lines(HEADER, ",,,-,-", *ROWS), "units"),
        ("\n \n", "empty"),
    ],
)
def test_what_is_not_data_is_refused(load, text, cause):
    with pytest.raises(PmmError, match=cause):
        load(text)


@pytest.mark.parametrize("first", ["1.5,0,3", "NA,0,3", ",0,3", ",,3", "1,2,3"])
def test_a_first_row_of_numbers_may_be_names_or_data(load, first):
    text = lines(first, "2.5,1,4", "3.5,1,5")
    with pytest.raises(PmmError, match="header=1, or header=False"):
        load(text)
    assert load(text, header=1)["3"].tolist() == [4, 5]
    frame = load(text, header=False)
    assert list(frame) == ["V1", "V2", "V3"]
    assert frame["V3"].tolist() == [3, 4, 5]


def test_records_without_answers_are_kept(load):
    assert load("a,b\n1,2\nNA,NA\n,\n3,4\n")["a"].isna().tolist() == [False, True, False]
    assert load("a\n1\n\n3\n")["a"].isna().tolist() == [False, True, False]


def test_identifiers_and_answers_stay_as_typed(load):
    frame = load(
        lines(
            "long,longer,hex,answer,size",
            '9007199254740993,12345678901234567890123,0x1F,None,5" nail',
            ",12345678901234567890124,0x20,Some,small",
        )
    )
    assert frame.iloc[0].tolist() == [
        2**53 + 1,
        "12345678901234567890123",
        "0x1F",
        "None",
        '5" nail',
    ]


def test_spaces_are_kept_only_where_the_file_quotes_its_text(load):
    assert load('"name","n"\n"Elm ",1\n')["name"].item() == "Elm "
    assert load("name,n\nElm ,1\n")["name"].item() == "Elm"


def test_quotes_within_one_cell_change_no_other(load):
    frame = load(lines("n,text", '1,"he said, ""no"""', '2,"""no"""', '3," x"', '4,"NA"'))
    assert frame["text"].tolist() == ['he said, "no"', '"no"', " x", "NA"]
    frame = load(lines("n,text", '1,"two\nlines"', '2,5" nail', '3,"Big" one', '4,""'))
    assert frame["text"][:3].tolist() == ["two\nlines", '5" nail', '"Big" one']


@pytest.mark.parametrize("rows", [50, 500_000])
@pytest.mark.parametrize(
    ("usual", "code"),
    [("90210", "02134"), ("250.5", "01.10"), ("31", "0x1F"), ("12", "1234567890" * 3)],
)
def test_a_code_far_down_keeps_its_column_text(load, usual, code, rows):
    with warnings.catch_warnings(action="ignore"):
        frame = load("code,n\n" + f"{usual},0.25\n" * rows + f"{code},1\n")
    assert frame["code"].iloc[[0, -1]].tolist() == [usual, code]
    assert frame["n"].sum() == rows / 4 + 1


def test_a_fraction_far_down_shows_the_decimal_mark(load):
    text = "pay;share\n" + "0;1.234\n" * 50
    assert load(text + "2,5;1\n").iloc[[0, -1]].to_numpy().tolist() == [[0, 1234], [2.5, 1]]
    assert load(text + "2.5;1\n").iloc[[0, -1]].to_numpy().tolist() == [[0, 1.234], [2.5, 1]]


@pytest.mark.parametrize("last", ["2,Århus", "Källa: SCB"])
def test_a_bad_letter_far_down_names_the_encoding(load, last):
    with pytest.raises(PmmError, match="encoding="):
        load("n,town\n" + "1,Bern\n" * 50 + last, "cp1252")


def test_quoted_codes_far_down_stay_apart(load):
    with pytest.warns(PmmWarning, match="tells '2.10' from '2.1'"):
        frame = load("n,icd\n" + "1,\n" * 50 + '2,"2.10"\n3,"2.1"\n')
    assert frame["icd"].dropna().tolist() == ["2.10", "2.1"]


def test_a_stated_delimiter_above_three_columns(load):
    assert load("sep=;\na;b;c\n1;2;3\n").to_dict("list") == {"a": [1], "b": [2], "c": [3]}


def test_a_word_among_dates_is_pointed_out(load):
    with pytest.warns(PmmWarning, match="visit .* '2024-02-30' among dates"):
        assert load("n,visit\n1,2024-01-05\n2,2024-02-30\n")["visit"][0] == "2024-01-05"


def test_a_word_among_numbers_is_pointed_out(load):
    with pytest.warns(PmmWarning, match="income .* 'about 5' .* rows 4"):
        load("id,income\n1,1.5\n2,2.5\n3,3\n4,about 5\n")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["", ".15g", ".20e"]))
def test_numbers_are_rounded_correctly(load, numbers, layout):
    cells = [format(number, layout) for number in numbers]
    text = lines("k,x", *(f"0.5,{cell}" for cell in cells))
    for spelling in (text, semicolons(text)):
        assert load(spelling)["x"].tolist() == [float(cell) for cell in cells]


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Blank")
    for row in [
        [],
        ["Survey, wave 2"],
        HEADER.split(","),
        ["001", "Århus", datetime.date(2024, 1, 15), 34, 41250.5],
        [],
        ["002", "Bern ", datetime.date(2024, 2, 3), "NA", "-320.25"],
        ["003", None, datetime.date(2024, 3, 28), 29, "."],
        ["010", "Cork", datetime.date(2024, 11, 5), 62, 1820.75],
    ]:
        book.active.append(row)
    path = tmp_path / "survey.XLSX"
    book.save(path)
    pd.testing.assert_frame_equal(read(path), TABLE, check_dtype=False, check_exact=False)
    assert read(path, header=3).equals(read(path))

    book.create_sheet("Notes").append(["Collected in spring"])
    book.save(path)
    assert read(path).shape == TABLE.shape
    book["Notes"].append(["age", "In years"])
    book.save(path)
    with pytest.raises(PmmError, match="several sheets: Sheet, Notes"):
        read(path)
    assert read(path, "Sheet").shape == TABLE.shape


@pytest.mark.parametrize("number", [1.234, 2.5, -0.125, 1.5e-7])
@pytest.mark.parametrize("typed", ["1,5", "1.5"])
def test_a_number_cell_is_what_it_is_whatever_mark_was_typed(tmp_path, number, typed):
    book = openpyxl.Workbook()
    for row in [
        ["gaps", "typed", "both", "codes"],
        [number, typed, number, number],
        ["n/a", "3", typed, "007"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "survey.xlsx")
    frame = read(tmp_path / "survey.xlsx")
    assert frame.iloc[0].tolist() == [number, 1.5, number, str(number)]
    assert frame["both"][1] == 1.5


def test_line_breaks_in_text_survive_in_a_file_of_many_blocks(load):
    note = "a,b\n" * 50 + "c"
    frame = load("n,note\n" + f'1,"{note}"\n' * 50_000)
    assert frame["note"].value_counts().to_dict() == {note: 50_000}


@pytest.mark.parametrize(
    "above", [["Spring round", ",draft"], [",draft"], ["Spring round,2024"], ["Round,spring"]]
)
def test_a_note_above_the_table_is_not_its_header(load, above):
    text = lines(*above, "site,score", "n,4", "s,6", "e,5")
    with pytest.raises(PmmError, match="header="):
        load(text)
    assert list(load(text, header=len(above) + 1)) == ["site", "score"]


def test_quoted_cells_are_codes_where_a_number_would_merge_or_change_them(load):
    text = lines(
        "icd,lot,age,country,n", '"250.0","1E5","65-","NA","1"', '"250.00","2","9-",NA,"2"'
    )
    with pytest.warns(PmmWarning, match="icd .* '250.0' from '250.00'"):
        frame = load(text)
    assert frame.iloc[0].tolist() == ["250.0", "1E5", "65-", "NA", 1]
    assert pd.isna(frame["country"][1])


def test_another_delimiter(load):
    assert load("a^b\n1^x,y\n", delimiter="^").iloc[0].tolist() == [1, "x,y"]
    with pytest.raises(PmmError, match="one ASCII character"):
        load(CLEAN, delimiter="tab")


@pytest.mark.parametrize("twin", ["CAFÉ", "café.", "\uff43afé"])
def test_two_spellings_of_a_category_are_kept_and_pointed_out(load, twin):
    with pytest.warns(PmmWarning, match="column place, .* count as different"):
        assert load(lines("place,n", "café,1", f"{twin},2"))["place"].tolist() == ["café", twin]
